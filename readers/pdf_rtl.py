"""PDFium puts right-to-left text in logical order, but for three slips that are repaired here."""

import re

from docsluice.readers import pdf_native as native

_LETTERS = "\u05d0-\u05ea\u0620-\u064a\u066e-\u06d3"
_WORD = re.compile(f"[{_LETTERS}][{_LETTERS}]+")  # found faster than with {2,}
_LINE = re.compile(r"[^\r\n]+")
_ALEF_LAM = re.compile("[\u0622\u0623\u0625\u0627]\u0644")
_LATE_SPACE = re.compile(f"(?<=[A-Za-z0-9])[{_LETTERS}]")
_BRACKETS = re.compile(r"[()]")
_MIRROR = str.maketrans("()", ")(")


def repair_right_to_left(text: str, text_page: native.Handle) -> str:
    """The result has the same length, so that indexes still find their place on the page."""
    if not _WORD.search(text):
        return text
    return _LINE.sub(_unmirror, _restore_ligatures(text, text_page))


def runs_right_to_left(text: str) -> bool:
    letters = sum(map(len, _WORD.findall(text)))
    return letters > 0 and 2 * letters > sum(map(str.isalpha, text))


def part_scripts(text: str) -> str:
    """The space after a Latin word or a number in a right-to-left line comes out before it."""
    return _LATE_SPACE.sub(r" \g<0>", text)


def _restore_ligatures(text: str, text_page: native.Handle) -> str:
    """A glyph that maps to several letters has them reversed with the line, unless PDFium itself split it.

    No font joins alef to a following lam, so one glyph that yields them shows which case this is.
    """
    pairs = [index for found in _ALEF_LAM.finditer(text) for index in range(*found.span())]
    boxes = native.char_boxes(text_page, pairs)
    if not (boxes[::2] == boxes[1::2]).all(axis=1).any():
        return text

    def restore(word: re.Match[str]) -> str:
        places = native.char_boxes(text_page, range(*word.span())).tolist()
        glyphs: list[str] = []
        for letter, place, previous in zip(word[0], places, [None, *places], strict=False):
            glyphs.append(letter + glyphs.pop() if place == previous else letter)
        return "".join(glyphs)

    return _WORD.sub(restore, text)


def _unmirror(line: re.Match[str]) -> str:
    """Brackets are mirrored twice where the file has mirrored them already."""
    brackets = "".join(_BRACKETS.findall(line[0]))
    inside_out = brackets and brackets == ")(" * (len(brackets) // 2) and _WORD.search(line[0])
    return line[0].translate(_MIRROR) if inside_out else line[0]
