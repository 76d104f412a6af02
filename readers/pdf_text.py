"""A page's text layer: its characters, and the lines that they form."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import compress, repeat
from typing import Any

import numpy as np
import pypdfium2.raw as raw
from msgspec import Struct
from pypdfium2 import PdfiumError

from docsluice.readers import pdf_native as native
from docsluice.readers.pdf_exponents import with_exponents
from docsluice.readers.pdf_native import Floats
from docsluice.readers.pdf_rtl import part_scripts, repair_right_to_left

HYPHEN = "\ufffe"  # PDFium's mark for a hyphen that ends a line
WORD_BREAK = "\xad"  # stands for such a hyphen inside a word, until the whole document tells whether it belongs there
_LINE = re.compile(r"\S(?:[^\r\n\ufffe]*\S)?")
_PLAIN_LINE = re.compile(r"\S(?:.*\S)?")  # several times faster, for text whose lines all end alike
_UNMAPPED_STRIDE = 16
_STRAY_SYMBOLS = 4  # so few unmapped characters in the sample are a formula's, and not worth a full scan

# By quarter turns of the text: which of left, bottom, right, top becomes left, top, right, bottom, and its sign.
_UPRIGHT = [
    ((0, 3, 2, 1), np.array((1, -1, 1, -1))),
    ((1, 0, 3, 2), np.array((1, 1, 1, 1))),
    ((2, 1, 0, 3), np.array((-1, 1, -1, 1))),
    ((3, 2, 1, 0), np.array((-1, -1, -1, -1))),
]


class Line(Struct, gc=False):
    """Measured with the page turned so that its text is upright, and y growing downwards."""

    text: str  # with the space that follows it, if the file has one
    start: int  # character indexes
    end: int
    left: float
    right: float
    y: float  # the middle of its first character
    y_end: float  # and of its last
    size: float


class TextLayer:
    """`text[i]` is PDFium's character `i`, so a position in the text can be looked up on the page."""

    def __init__(self, text_page: Any) -> None:
        self.handle = native.handle(text_page)
        self.text = self._characters(text_page)
        self._turns = 0
        if not self.text.isascii():
            self.text = repair_right_to_left(self.text, self.handle)
            if "-" not in self.text:  # Some fonts map their hyphen to the soft one.
                self.text = self.text.replace("\xad", "-")
        self.lines = self._lines()
        if (raised := with_exponents(self.text, self.handle, self.boxes)) != self.text:
            self.text = raised
            self.lines = self._lines()

    def upright(self, boxes: Floats) -> Floats:
        """Boxes in PDF space as left, top, right and bottom in the space of `Line`."""
        order, signs = _UPRIGHT[self._turns]
        turned: Floats = boxes.take(order, axis=1) * signs
        return turned

    def boxes(self, indexes: Sequence[int]) -> Floats:
        return self.upright(native.char_boxes(self.handle, indexes))

    def unmapped(self) -> str:
        """The characters whose font gives no Unicode for them, so that PDFium put the glyph's number instead."""
        owner, count = repeat(self.handle), len(self.text)
        sample = range(0, count, 1 + min(count // 100, _UNMAPPED_STRIDE))
        if sum(map(native.char_is_unmapped, owner, sample)) <= min(len(sample) // 20, _STRAY_SYMBOLS):
            return ""
        return "".join(compress(self.text, map(native.char_is_unmapped, owner, range(count))))

    def _characters(self, text_page: Any) -> str:
        count = raw.FPDFText_CountChars(text_page)
        if count <= 0:
            return ""
        units = native.text_units(self.handle, count)
        text = units.decode("utf-16-le", "surrogatepass")
        if len(units) // 2 == len(text) == count:
            return text
        # The bulk call left out control characters or made pairs of surrogates, which shifts every index.
        codes = list(map(native.char_code, repeat(self.handle), range(count)))
        text = "".join([chr(code) if 0 < code < 0x110000 else "\ufffd" for code in codes])
        return re.sub("\x02", lambda at: HYPHEN if native.char_is_hyphen(self.handle, at.start()) else at[0], text)

    def _lines(self) -> list[Line]:
        text = self.text
        plain = HYPHEN not in text and text.count("\r") == text.count("\r\n")
        spans = [found.span() for found in (_PLAIN_LINE if plain else _LINE).finditer(text)]
        if not spans:
            return []
        starts, ends = zip(*spans, strict=True)
        # The middle speaks for the line better than a bullet or a footnote mark. A space has no size.
        middles = [start if text[(start + end) >> 1].isspace() else (start + end) >> 1 for start, end in spans]
        matrices = native.char_matrices(self.handle, middles)
        font_sizes = native.font_sizes(self.handle, middles)
        across, up = matrices[:, 0] * font_sizes, matrices[:, 1] * font_sizes
        if across.min() <= 0 or up.any():
            turns = np.rint(np.arctan2(up, across) / (np.pi / 2)).astype(int) % 4
            self._turns = int(np.bincount(turns, np.subtract(ends, starts)).argmax())
        boxes = self.boxes([*starts, *[end - 1 for end in ends]])
        first, last = boxes[: len(spans)], boxes[len(spans) :]
        sizes = np.hypot(matrices[:, 2], matrices[:, 3]) * np.abs(font_sizes)
        # A bitmap font's nominal size can be anything.
        sizes = np.where(sizes < 2, np.maximum(first[:, 3] - first[:, 1], 2), sizes)
        middle = ((boxes[:, 1] + boxes[:, 3]) / 2).tolist()
        return list(
            map(
                Line,
                [text[start : end + (text[end : end + 1] == " ")] for start, end in spans],
                starts,
                ends,
                np.minimum(first[:, 0], last[:, 0]).tolist(),
                np.maximum(first[:, 2], last[:, 2]).tolist(),
                middle[: len(spans)],
                middle[len(spans) :],
                sizes.tolist(),
            )
        )


@contextmanager
def text_layer(page: Any) -> Iterator[TextLayer]:
    if not (text_page := raw.FPDFText_LoadPage(page)):
        raise PdfiumError("the page's text did not load")
    try:
        yield TextLayer(text_page)
    finally:
        raw.FPDFText_ClosePage(text_page)


_UNSPACED = "\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff60"  # Chinese and Japanese
# Classes as wide as these take milliseconds to compile, so that is left until one is needed.
_LETTER_SPACED = f"(?: [{_UNSPACED}]){{4}}"
_SPACE_IN_UNSPACED = f"(?<=[{_UNSPACED}]) (?=[{_UNSPACED}])"
_WRAPS_ANYWHERE = f"[{_UNSPACED}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"
# Surrogates, and glyph variants that fonts map to in place of the letter: radicals, ligatures, Arabic forms.
_VARIANTS = re.compile("[\ud800-\udfff\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc\ufffe]+")
_UNTIDY = re.compile(f"[\u05d0-\u06d3\ud800-\udfff\ufb00-\ufffe{_UNSPACED}]")  # one scan spares most text the three


def tidy(text: str) -> str:
    """Extracted characters as someone would type them."""
    if text.isascii() or not _UNTIDY.search(text):
        return text.strip()
    if re.search(_LETTER_SPACED, text):
        text = re.sub(_SPACE_IN_UNSPACED, "", text)
    return part_scripts(_VARIANTS.sub(_plain, text)).strip()


def _plain(found: re.Match[str]) -> str:
    paired = found[0].replace(HYPHEN, "-").encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
    return unicodedata.normalize("NFKC", paired)


def join_wrapped(before: str, after: str, spaces_kept: bool) -> str:
    """`before`, ready to be followed by the next line of its paragraph.

    Korean may wrap inside a word. Where the file keeps the spaces at line ends, a line without one did.
    """
    last, first = before[-1], after[0]
    if last == " ":
        return before
    if last == HYPHEN:
        inside_a_word = before[-2:-1].islower() and first.islower() and "-" not in before.rpartition(" ")[2]
        return before[:-1] + (WORD_BREAK if inside_a_word else "-")
    if last < "\u0e00" or first < "\u0e00":
        return before + " "
    if "가" <= last <= "힣" or "가" <= first <= "힣":
        return before if spaces_kept else before + " "
    return before if re.match(_WRAPS_ANYWHERE, last) else before + " "
