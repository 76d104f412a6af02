"""Keyword search in scripts where spaces don't mark the end of a word: 제출 must find 제출하여야."""

import re
import unicodedata
from itertools import pairwise

HANGUL = "\uac00-\ud7a3"
SOUTHEAST_ASIAN = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
UNSPACED = f"{HANGUL}{SOUTHEAST_ASIAN}\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af"
MAX_PHRASES = 200

_LETTER = re.compile(f"([{UNSPACED}])")
_RUN = re.compile(f"([{UNSPACED}]+)")


def spaced(text: str) -> str:
    """Make each such letter a word of its own, so that a phrase search finds any run of them."""
    return text if text.isascii() else " ".join(_LETTER.split(unicodedata.normalize("NFKC", text)))


def phrases(query: str) -> list[str]:
    """What a query looks for: its words, and overlapping pairs of letters in unspaced scripts."""
    found: list[str] = []
    for position, piece in enumerate(_RUN.split(unicodedata.normalize("NFKC", query))):
        found += map("".join, pairwise(piece)) if position % 2 and len(piece) > 1 else piece.split()
    return list(dict.fromkeys(found))[:MAX_PHRASES]
