"""A quick look that clears ordinary text, so that the signals run only on the little that is left."""

import re
from collections.abc import Iterator
from functools import cache

from docsluice.gates.language_data import language_data

_BLOCK = 384
_LONGEST_PASSAGE = 6 * _BLOCK

_NEUTRAL = b" \t\n\r0123456789.,-:%|_=*\xa0\xb7"
_COMMON = b"aeiounrstlmdchAEIOUNRSTLMDC"
_ACCENTED = bytes(range(0xDF, 0x100))
_MARKS = bytes(
    ord("c" if byte in _COMMON else "e" if byte in _ACCENTED else "o" if 32 < byte < 127 else "x")
    for byte in range(256)
)
_USUAL = (
    "\x00-\xff"  # judged as bytes
    "āăąćčďđēėęěğīıįľłńňőřśşšťūůűźżžơưșț\u1ea1-\u1ef9"
    "абвгдезиклмнопрстучыьяіαάεέηήιίκλμνοόπρςστυύωώ"
    "\u2010-\u2015\u2018\u2019\u201c\u201d\u2022-\u2027\u203b\u2160-\u27bf"  # punctuation, arrows, maths, shapes
    "\u3000-\u30ff\u3200-\u33ff\uff01-\uff5e"
)


@cache
def _unusual() -> re.Pattern[str]:
    data = language_data()
    return re.compile(f"[^{_USUAL}{data.common_hangul}{data.common_han}]")


def is_doubtful(text: str, enough: int = 10) -> bool:
    """Whether any signal might object. It takes `enough` odd characters to raise a doubt."""
    narrow = text.encode("latin-1", "ignore")
    marks = narrow.translate(_MARKS, _NEUTRAL)
    wide = len(text) - len(narrow)
    size = len(marks) + wide
    common = marks.count(b"c")
    if len(marks) - common >= enough:
        stray = marks.count(b"x")
        if len(marks) - common > 0.4 * size or (stray >= enough / 2 and stray > 0.04 * size):
            return True
        if b"uni0" in narrow or b"uniA" in narrow:
            return True
    if common < 10 and narrow.count(b" ,") > 2:
        return True
    return wide >= enough and len(_unusual().findall(text)) >= max(enough, 0.14 * size)


def doubtful_passages(text: str) -> Iterator[tuple[int, int]]:
    """Where the doubtful stretches start and end. A long one comes in several pieces."""
    start = end = 0
    for at in range(0, len(text), _BLOCK):
        if is_doubtful(text[at : at + _BLOCK]):
            if at > end or end - start >= _LONGEST_PASSAGE:
                if end:
                    yield start, end
                start = at
            end = min(at + _BLOCK, len(text))
    if end:
        yield start, end


def fit_to_lines(text: str, start: int, end: int) -> tuple[int, int]:
    """Take in the doubtful lines next to a passage and drop the ordinary ones at its ends, which would dilute it."""
    start, end = max(0, start - _BLOCK // 2), end + _BLOCK // 2
    lines = text[start:end].splitlines(keepends=True)
    first = next((n for n, line in enumerate(lines) if is_doubtful(line, 4)), 0)
    last = next((n for n in reversed(range(len(lines))) if is_doubtful(lines[n], 4)), len(lines) - 1)
    start += sum(map(len, lines[:first]))
    return start, start + sum(map(len, lines[first : last + 1]))
