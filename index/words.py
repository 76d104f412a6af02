"""Keyword search in scripts where spaces don't mark the end of a word: 제출 must find 제출하여야."""

import re
import sys
import unicodedata
from functools import cache
from itertools import pairwise
from typing import Any

HANGUL = "\uac00-\ud7a3"
SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED = f"{HANGUL}{SOUTHEAST_ASIAN}\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
MAX_PHRASES = 200

_RUN = re.compile(f"([{UNSPACED}]+)")


def spaced(text: str) -> str:
    """Make each such letter a word of its own, so that a phrase search finds any run of them."""
    if text.isascii():
        return text
    import numpy as np  # four times as fast as a pattern, and the store's one writer waits for this

    codes = np.frombuffer(unicodedata.normalize("NFKC", text).encode("utf-32-le"), "<u4")
    apart = _unspaced_codes().take(codes)
    with_spaces, kept = np.full((len(codes), 2), ord(" "), "<u4"), np.ones((len(codes), 2), bool)
    with_spaces[:, 0], kept[:-1, 1] = codes, apart[:-1] | apart[1:]
    return str(with_spaces.compress(kept.ravel()).data, "utf-32-le")


@cache
def _unspaced_codes() -> Any:
    import numpy as np

    flags = np.zeros(sys.maxunicode + 1, bool)
    for first, last in zip(UNSPACED[::3], UNSPACED[2::3], strict=True):
        flags[ord(first) : ord(last) + 1] = True
    return flags


def spelt_out(phrase: str) -> str:
    """One of `phrases`, as it stands in spaced text."""
    return " ".join(phrase) if _RUN.match(phrase) else phrase


def phrases(query: str) -> list[str]:
    """What a query looks for: its words, and overlapping pairs of letters in unspaced scripts."""
    found: list[str] = []
    for position, piece in enumerate(_RUN.split(unicodedata.normalize("NFKC", query))):
        found += map("".join, pairwise(piece)) if position % 2 and len(piece) > 1 else piece.split()
    return list(dict.fromkeys(found))[:MAX_PHRASES]
