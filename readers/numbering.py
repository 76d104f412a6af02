"""The numbers that a word processor puts before paragraphs, which no file stores as text."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

# A style is "1", "01", "i", "I", or the characters that it counts through.
LOWER = "abcdefghijklmnopqrstuvwxyz"
UPPER = LOWER.upper()
CIRCLED = "①②③④⑤⑥⑦⑧⑨⑩⑪⑫⑬⑭⑮⑯⑰⑱⑲⑳"
GANADA = "가나다라마바사아자차카타파하"
CONSONANTS = "ㄱㄴㄷㄹㅁㅂㅅㅇㅈㅊㅋㅌㅍㅎ"
HANJA = "一二三四五六七八九十"
SINO_KOREAN = "일이삼사오육칠팔구십"
ROMAN = (
    ("", "m", "mm", "mmm"),
    ("", "c", "cc", "ccc", "cd", "d", "dc", "dcc", "dccc", "cm"),
    ("", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"),
    ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"),
)
PLACEHOLDER = re.compile(r"[%^]([1-9])")


def numeral(number: int, style: str) -> str:
    if style == "01":
        return f"{number:02}"
    if style in ("i", "I") and 0 < number < 4000:
        roman = "".join(place[int(digit)] for place, digit in zip(ROMAN, f"{number:04}", strict=True))
        return roman if style == "i" else roman.upper()
    return style[number - 1] if len(style) > 2 and 0 < number <= len(style) else str(number)


class Level(NamedTuple):
    template: str  # "%1.%2" in Word, "^1.^2" in HWP
    style: str = "1"
    start: int = 1


@dataclass(slots=True)
class Numbering:
    levels: dict[int, Level]  # from 0
    counts: dict[int, int] = field(default_factory=dict)

    def next_label(self, depth: int) -> str:
        """Count one paragraph, and give its label with a space after it."""
        if depth not in self.levels:
            return ""
        count = self.counts.get(depth, self.levels[depth].start - 1) + 1
        self.counts = {outer: value for outer, value in self.counts.items() if outer < depth} | {depth: count}
        label = PLACEHOLDER.sub(self._fill, self.levels[depth].template).strip()
        return label and label + " "

    def _fill(self, placeholder: re.Match[str]) -> str:
        depth = int(placeholder[1]) - 1
        level = self.levels.get(depth)
        return numeral(self.counts.get(depth, level.start), level.style) if level else ""
