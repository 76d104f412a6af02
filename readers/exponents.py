"""Raised digits stay raised after a number, or else ten to the third would read as 103.

A reader marks whatever the file raises, and settles each paragraph or cell once it is whole.
"""

import re
from collections.abc import Container, Iterable

RISE, FALL = "\ufdd0", "\ufdd1"  # noncharacters, which Unicode leaves to programs
SIGNS, NUMBER_ENDINGS = "-−–‐‑－+＋", ".,)%"
PLAIN, RAISED = "0123456789０１２３４５６７８９" + SIGNS, "⁰¹²³⁴⁵⁶⁷⁸⁹" * 2 + "⁻⁻⁻⁻⁻⁻⁺⁺"
BASE = f"\\d[{NUMBER_ENDINGS}]{{0,2}}"
# Converters nudge text up by less than these, also in the middle of a number.
MIN_HALF_POINTS, MIN_PERCENT = 5, 20
_JOINT = re.compile(f"{FALL}([.,)/]?){RISE}")
_EXPONENT = re.compile(f"({BASE}){RISE}([{SIGNS}]?\\d[^{FALL}]*)")
_RAISE, _LOWER = str.maketrans(PLAIN, RAISED), str.maketrans(RAISED + SIGNS, "0123456789" * 2 + "------++" * 2)


def mark(text: str) -> str:
    return RISE + _unmarked(text) + FALL if text.strip() else text


def settle(text: str) -> str:
    if RISE not in text:
        return text
    joined = _JOINT.sub(r"\1", text)
    return _unmarked(_EXPONENT.sub(lambda found: found[1] + found[2].translate(_RAISE), joined))


def lowered(text: str) -> str:
    """For comparing with text that cannot be raised."""
    return text.translate(_LOWER)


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
