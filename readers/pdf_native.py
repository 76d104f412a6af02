"""PDFium's per-character and per-object functions, called in bulk.

pypdfium2's bindings convert and check every argument, which costs three times the call itself. These
prototypes check nothing: pass only a `Handle`, a Python int for a C int, or a reference.
"""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2.raw as raw
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]

# PDFium, and the buffer below, serve one thread at a time.
LOCK = threading.RLock()


class Handle(ctypes.c_void_p):
    """A pointer that PDFium owns. As a subclass, ctypes returns it as it is and not as an int."""


def handle(pointer: Any) -> Handle:
    return ctypes.cast(pointer, Handle)


def _unchecked(function: Any, returns: Any = ctypes.c_int) -> Callable[..., Any]:
    bare: Any = ctypes.PYFUNCTYPE(returns)(handle(function).value or 0)
    bare.argtypes = None
    return bare  # type: ignore[no-any-return]


char_code = _unchecked(raw.FPDFText_GetUnicode)
char_is_hyphen = _unchecked(raw.FPDFText_IsHyphen)
char_is_unmapped = _unchecked(raw.FPDFText_HasUnicodeMapError)
char_object = _unchecked(raw.FPDFText_GetTextObject, ctypes.c_void_p)
page_object = _unchecked(raw.FPDFPage_GetObject, Handle)
page_object_count = _unchecked(raw.FPDFPage_CountObjects)
form_object = _unchecked(raw.FPDFFormObj_GetObject, Handle)
form_object_count = _unchecked(raw.FPDFFormObj_CountObjects)
object_type = _unchecked(raw.FPDFPageObj_GetType)
text_render_mode = _unchecked(raw.FPDFTextObj_GetTextRenderMode)
set_active = _unchecked(raw.FPDFPageObj_SetIsActive)
segment_count = _unchecked(raw.FPDFPath_CountSegments)
segment = _unchecked(raw.FPDFPath_GetPathSegment, Handle)
segment_type = _unchecked(raw.FPDFPathSegment_GetType)
_text = _unchecked(raw.FPDFText_GetText)
_char_box = _unchecked(raw.FPDFText_GetLooseCharBox)
_char_font_size = _unchecked(raw.FPDFText_GetFontSize, ctypes.c_double)
_char_matrix = _unchecked(raw.FPDFText_GetMatrix)
_object_bounds = _unchecked(raw.FPDFPageObj_GetBounds)
_object_matrix = _unchecked(raw.FPDFPageObj_GetMatrix)
_segment_point = _unchecked(raw.FPDFPathSegment_GetPoint)
_draw_mode = _unchecked(raw.FPDFPath_GetDrawMode)

_FAR = 1e5
_BATCH = 512
_WIDTH = 6  # the widest result is a matrix
_RECTANGLE_ORDER = np.array((0, 3, 2, 1))
_buffer = (ctypes.c_float * (_BATCH * _WIDTH))()
_results = np.ctypeslib.as_array(_buffer).reshape(_BATCH, _WIDTH)
_columns = [[ctypes.byref(_buffer, 4 * (row * _WIDTH + column)) for row in range(_BATCH)] for column in range(4)]


def bounded(numbers: Floats) -> Floats:
    """A damaged page may place things at infinity, or nowhere."""
    np.fmin(np.fmax(numbers, -_FAR, numbers), _FAR, numbers)
    return numbers


def _gather(function: Callable[..., Any], owner: Handle | None, items: Sequence[Any], outs: int, width: int) -> Floats:
    """One row of `width` floats for each item, which `function` writes through `outs` pointers."""
    rows = np.empty((len(items), width))
    first = () if owner is None else (repeat(owner),)
    for start in range(0, len(items), _BATCH):
        batch = items[start : start + _BATCH]
        deque(map(function, *first, batch, *_columns[:outs]), 0)
        rows[start : start + _BATCH] = _results[: len(batch), :width]
    return bounded(rows)


def text_units(text_page: Handle, count: int) -> bytearray:
    """The first `count` characters, in UTF-16."""
    units = bytearray(4 * count + 2)
    written = _text(text_page, 0, count, ctypes.byref(ctypes.c_char.from_buffer(units)))
    return units[: 2 * max(written - 1, 0)]


def char_boxes(text_page: Handle, indexes: Sequence[int]) -> Floats:
    """Left, bottom, right and top of each character's line box."""
    return _gather(_char_box, text_page, indexes, 1, 4).take(_RECTANGLE_ORDER, axis=1)


def char_matrices(text_page: Handle, indexes: Sequence[int]) -> Floats:
    return _gather(_char_matrix, text_page, indexes, 1, 6)


def font_sizes(text_page: Handle, indexes: Sequence[int]) -> Floats:
    """As the page names them, before each character's matrix scales them."""
    return bounded(np.array(list(map(_char_font_size, repeat(text_page), indexes))))


def object_boxes(objects: Sequence[Handle]) -> Floats:
    """Left, bottom, right and top, in the space of the page or form that holds them."""
    return _gather(_object_bounds, None, objects, 4, 4)


def object_matrices(objects: Sequence[Handle]) -> Floats:
    return _gather(_object_matrix, None, objects, 1, 6)


def segment_points(segments: Sequence[Handle]) -> Floats:
    return _gather(_segment_point, None, segments, 2, 2)


def are_stroked(paths: Sequence[Handle]) -> NDArray[np.bool_]:
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    outs = ctypes.byref(fill), ctypes.byref(stroke)
    return np.array([_draw_mode(path, *outs) and stroke.value for path in paths], bool)
