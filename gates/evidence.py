"""Judges a page by what the file itself says about its text, however plausible that text looks."""

import re

from docsluice.schemas.document import Part

MAX_UNMAPPED_SHARE = 0.25  # dense formulas reach a tenth
MIN_DISTINCT_GLYPHS = 6  # fewer are bullets, leaders or the parts of a bracket
PASSAGE_GLYPHS = 200  # this many, and as varied as an alphabet, are a passage on a page of any length
ALPHABET = 30
MAX_OUTLINED_SHARE = 0.5
MAX_MALFORMED_SHARE = 0.45  # of the letters in an OCR layer
MIN_OCR_LETTERS = 50

_ORDINARY = re.compile(r"[A-Za-z0-9.,:;()=+/\-]")
# Inside a word: a capital after a small letter, a digit between letters, or a sign that no spelling uses.
_MALFORMED = re.compile(
    r"""[a-z][A-Z].?[a-z]?[A-Z]|[a-z]{2}[A-Z]|[a-z]\d+[a-z]|[A-Za-z][{}<>\[\]\\|~^*"!;,]+[A-Za-z]|[{}<>\\~^]"""
)
_LETTER = re.compile("[A-Za-z]")
_VOWEL = re.compile("[aeiouyAEIOUY]")


def objection(part: Part) -> str:
    """Why the page's text can't be what the page shows, or "" if the file gives no cause for doubt."""
    if not (evidence := part.evidence):
        return ""
    if evidence.from_ocr and _malformed_share(part.text()) > MAX_MALFORMED_SHARE:
        return "a text layer of noise over a scan, as from OCR in the wrong language"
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


def _malformed_share(text: str) -> float:
    """Of all letters, those in words that no language in Latin script would spell so."""
    letters = sum(map(str.isalpha, text))
    if letters < MIN_OCR_LETTERS:
        return 0.0
    malformed = "".join(word for word in text.split() if word.isascii() and _MALFORMED.search(word))
    return len(_LETTER.findall(malformed)) / letters
