"""Raised digits stay raised after a number, or else ten to the third would read as 103.

A reader marks whatever the file raises, and settles each paragraph or cell once it is whole.
"""

import re
from collections.abc import Container, Iterable

RISE, FALL = "\ufdd0", "\ufdd1"  # noncharacters, which Unicode leaves to programs
SIGNS = "-−–+"
PLAIN, RAISED = "0123456789" + SIGNS, "⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁻⁻⁺"
# Converters nudge text up by less than these, also in the middle of a number.
MIN_HALF_POINTS, MIN_PERCENT = 5, 20
_EXPONENT = re.compile(f"{RISE}(?<=\\d{RISE})([{SIGNS}]?[0-9]+)")
_RAISE = str.maketrans(PLAIN, RAISED)


def mark(text: str) -> str:
    return RISE + _unmarked(text) + FALL if text.strip() else text


def settle(text: str) -> str:
    if RISE not in text:
        return text
    return _unmarked(_EXPONENT.sub(lambda found: found[1].translate(_RAISE), text.replace(FALL + RISE, "")))


def in_runs(wide: bytes, runs: Iterable[tuple[int, int]], raised: Container[int]) -> str:
    """UTF-16 text, from the code unit at which each run begins, and its style."""
    pieces, done, is_up = [], 0, False
    for start, style in runs:
        if (style in raised) != is_up:
            pieces.append(wide[done : 2 * start])
            done, is_up = max(done, 2 * start), not is_up
    texts = [piece.decode("utf-16-le", "replace") for piece in (*pieces, wide[done:])]
    texts[1::2] = map(mark, texts[1::2])
    return settle("".join(texts))


def is_raised_position(position: str) -> bool:
    """Of OpenDocument's `text-position`, such as "super 58%" or "33% 80%"."""
    percent = re.match(r"\d{1,9}", position)
    return int(percent[0]) >= MIN_PERCENT if percent else position.startswith("super")


def _unmarked(text: str) -> str:
    return text.replace(RISE, "").replace(FALL, "")
