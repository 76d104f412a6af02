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
_FIGURES = re.compile(f"[0-9][{exponents.SIGNS}0-9\r\n]*[0-9]")
_SMALLER, _HIGHER, _LEVEL, _GAP = 0.9, 0.18, 0.05, 0.25  # of the size of the character before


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
    touches = np.abs(left[1:] - right[:-1]) < _GAP * height
    # Boxes cannot tell the rest: a minus sign often comes from a font that reaches far below its baseline.
    matrices = native.char_matrices(text_page, places)
    up, origins = matrices[:, 2:4], matrices[:, 4:]
    scale = np.maximum(np.hypot(*up.T), 1e-9)
    sizes = scale * native.font_sizes(text_page, places)
    rise = (np.diff(origins, axis=0) * up[:-1]).sum(axis=1) / scale[:-1]
    steps_up = (sizes[1:] < _SMALLER * sizes[:-1]) & (rise > _HIGHER * height) & (rise < height)
    level = np.abs(rise) < _LEVEL * height
    letters = list(text)
    for base in (touches & steps_up).nonzero()[0].tolist():
        end = base + 2
        while end < len(places) and places[end] == places[end - 1] + 1 and level[end - 1]:
            end += 1
        span = slice(places[base + 1], places[end - 1] + 1)
        if not text[places[base] + 1 : span.start].strip():
            letters[span] = exponents.settle(text[places[base]] + exponents.mark(text[span]))[1:]
    return "".join(letters)
