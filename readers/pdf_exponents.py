"""Finds exponents on a page: the end of a number, set smaller and higher than its start."""

import re
from collections.abc import Callable, Sequence
from itertools import compress, repeat
from operator import ne

import numpy as np

from docsluice.readers import exponents
from docsluice.readers import pdf_native as native
from docsluice.readers.pdf_native import Floats, Handle

# PDFium may end a line before an exponent that stands high.
_FIGURES = re.compile(f"[0-9][{exponents.SIGNS}{exponents.NUMBER_ENDINGS}0-9\r\n]*[0-9]")
# Of the size of the character before. The boxes of slanted characters overlap.
_SMALLER, _HIGHER, _LEVEL, _GAP, _OVERLAP = 0.9, 0.18, 0.05, 0.25, 0.6


def with_exponents(text: str, text_page: Handle, upright_boxes: Callable[[Sequence[int]], Floats]) -> str:
    """The text keeps its length."""
    spans = [found.span() for found in _FIGURES.finditer(text)]
    # A change of size begins a new text object. Asking for that is cheap, and most numbers lie in one.
    firsts = map(native.char_object, repeat(text_page), [start for start, _ in spans])
    lasts = map(native.char_object, repeat(text_page), [end - 1 for _, end in spans])
    suspects = compress(spans, map(ne, firsts, lasts))
    places = [place for start, end in suspects for place in range(start, end) if text[place] not in "\r\n"]
    if not places:
        return text
    left, top, right, bottom = upright_boxes(places).T
    height = (bottom - top)[:-1]
    gaps = left[1:] - right[:-1]
    touches = (gaps < _GAP * height) & (-gaps < _OVERLAP * height)
    # Boxes cannot tell the rest: a minus sign often comes from a font that reaches far below its baseline.
    a, b, c, d, x, y = native.char_matrices(text_page, places).T
    width, area = np.maximum(np.hypot(a, b), 1e-9), a * d - b * c
    sizes = np.abs(area) / width * native.font_sizes(text_page, places)
    rise = (np.diff(y) * a[:-1] - np.diff(x) * b[:-1]) * (np.sign(area) / width)[:-1]  # square to the baseline
    steps_up = (sizes[1:] < _SMALLER * sizes[:-1]) & (rise > _HIGHER * height) & (rise < height)
    level = np.abs(rise) < _LEVEL * height
    letters = list(text)
    for base in (touches & steps_up).nonzero()[0].tolist():
        end = base + 2
        while end < len(places) and places[end] == places[end - 1] + 1 and level[end - 1]:
            end += 1
        span = slice(places[base + 1], places[end - 1] + 1)
        if not text[places[base] + 1 : span.start].strip():
            before = text[max(places[base] - 2, 0) : places[base] + 1]
            settled = exponents.settle(before + exponents.mark(text[span]))
            letters[span] = settled[span.start - span.stop :]
    return "".join(letters)
