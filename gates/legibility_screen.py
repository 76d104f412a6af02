"""A quick look that clears ordinary text, so that the signals run only on the little that is left."""

import re
from collections.abc import Iterator
from functools import cache

from docsluice.gates.language_data import language_data

_BLOCK = 384
_LONGEST_PASSAGE = 6 * _BLOCK

_NEUTRAL = b" \t\n\r0123456789.,-:%|_=*\xa0\xb7"
_MARKS = bytes(
    ord("v" if byte in b"aeiouAEIOU" else "c" if byte in b"nrstlmdchNRSTLMDCH" else "o" if usual else "x")
    for byte in range(256)
    for usual in [32 < byte < 127 or byte >= 0xDF]
)
_USUAL = (
    "\x00-\xff"  # judged as bytes
    "āăąćčďđēėęěğīıįľłńňőřśşšťūůűźżžơưșț\u1ea1-\u1ef9"
    "абвгдезийклмнопрстучыьяіαάεέηήιίκλμνοόπρςστυύωώ"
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
    vowels = marks.count(b"v")
    common = vowels + marks.count(b"c")
    if len(marks) - common >= enough / 2:
        if len(marks) - common > max(2 * enough, 0.34 * size) or b"(cid:" in narrow or b"/uni" in narrow:
            return True
        if marks.count(b"x") >= max(enough / 2, 0.04 * size):
            return True
        if vowels < 0.22 * len(marks) and len(marks) > max(wide, 5 * enough):
            return True
    if common + wide < 40 and (text.count(" ,") + text.count("  .") > 2 or text.count("??") > 2):
        return True
    return wide >= enough and len(_unusual().findall(text)) >= max(enough, 0.14 * size)


def doubtful_passages(text: str, looks: int | None = None) -> Iterator[tuple[int, int]]:
    """Where the doubtful stretches start and end; a long one comes in pieces. `looks` limits how many blocks are
    examined, evenly spread."""
    # In a long text, blocks overlap, so that a short passage cut in two is still seen.
    step = _BLOCK if len(text) < 2 * _LONGEST_PASSAGE else _BLOCK * 2 // 3
    if looks:
        step = max(_BLOCK, len(text) // looks)
    start = end = 0
    for at in range(0, len(text), step):
        if is_doubtful(text[at : at + _BLOCK]):
            if at > end or end - start >= _LONGEST_PASSAGE:
                if end:
                    yield start, end
                start = at
            end = min(at + _BLOCK, len(text))
    if end:
        yield start, end


def fit_to_lines(text: str, start: int, end: int) -> tuple[int, int]:
    """The run of lines in and around a passage where doubtful text most outweighs the rest, which would dilute it."""
    at = run_start = max(0, start - _BLOCK // 2)
    best, weight, heaviest = (start, end), 0, 0
    for line in text[at : end + _BLOCK // 2].split("\n"):
        at += len(line) + 1
        weight += len(line) if is_doubtful(line, 4) else -len(line)
        if weight <= 0:
            run_start, weight = at, 0
        elif weight > heaviest:
            best, heaviest = (run_start, at - 1), weight
    return best
