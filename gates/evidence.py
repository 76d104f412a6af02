"""Judges a page by what the file itself says about its text, however plausible that text looks."""

import re

from docsluice.schemas.document import Evidence

MAX_UNMAPPED_SHARE = 0.25  # dense formulas reach a tenth
MIN_DISTINCT_GLYPHS = 6  # fewer are bullets, leaders or the parts of a bracket
PASSAGE_GLYPHS = 200  # this many, and as varied as an alphabet, are a passage on a page of any length
ALPHABET = 30
MAX_OUTLINED_SHARE = 0.5

_ORDINARY = re.compile(r"[A-Za-z0-9.,:;()=+/\-]")
_LETTER = re.compile("[A-Za-z]")
_VOWEL = re.compile("[aeiouyAEIOUY]")


def objection(evidence: Evidence) -> str:
    """Why the page's text can't be what the page shows, or "" if the file gives no cause for doubt."""
    if evidence.outlined > MAX_OUTLINED_SHARE * evidence.glyphs:
        return "text drawn as outlines, which yield no characters"
    unmapped = evidence.unmapped.replace(" ", "")
    distinct = len(set(unmapped))
    much = len(unmapped) > MAX_UNMAPPED_SHARE * evidence.glyphs and distinct >= MIN_DISTINCT_GLYPHS
    passage = len(unmapped) >= PASSAGE_GLYPHS and distinct >= ALPHABET
    if (much or passage) and not _numbered_as_ascii(unmapped):
        return "fonts with no Unicode map"
    return ""


def _numbered_as_ascii(glyphs: str) -> bool:
    """Old TeX fonts and the like have no map, but number their glyphs as ASCII does, so their text is right."""
    if len(_ORDINARY.findall(glyphs)) < 0.8 * len(glyphs):
        return False
    letters = len(_LETTER.findall(glyphs))
    return letters < 40 or 0.25 <= len(_VOWEL.findall(glyphs)) / letters <= 0.6
