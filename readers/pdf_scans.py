"""Finds pages that show writing which their text layer lacks. Only a page that looks suspect is rendered."""

from typing import Any, NamedTuple

import numpy as np
import pypdfium2.raw as raw

from docsluice.readers import pdf_native as native
from docsluice.readers.pdf_drawing import Drawing
from docsluice.readers.pdf_picture import writing_on

# Amounts of writing are in the units of `writing_on`; a full line of A4 is about 50.
MIN_WRITING = 25
MIN_OUTLINED_WRITING = 100  # less, beside real text, is a logo or a chart's labels
MAX_STAMP_GLYPHS = 400  # a page with more text than this is no scan under a stamp
MAX_PAGE_NUMBER_GLYPHS = 12
MIN_SCAN_SHARE = 0.35  # of the page; a smaller picture beside text is a figure
_MIN_PICTURE_SHARE = 0.02
_SEGMENTS_PER_GLYPH = 10  # the least that an outlined letter takes


class Unread(NamedTuple):
    scanned: int = 0  # the writing on a page whose text layer is at most a stamp
    outlined: int = 0  # the writing drawn as shapes among real text
    may_be_scan: bool = False  # it has large pictures and little text, whatever the pictures show


def unread_writing(page: Any, drawing: Drawing, glyphs: int) -> Unread:
    """`glyphs` is the number of characters in the text layer. This hides the page's text, so call it last."""
    bare = glyphs <= MAX_PAGE_NUMBER_GLYPHS
    least_outlined = MIN_WRITING if bare else max(MIN_OUTLINED_WRITING, glyphs // 2)
    outlines = drawing.shape_segments > _SEGMENTS_PER_GLYPH * least_outlined
    least_share = _MIN_PICTURE_SHARE if bare else MIN_SCAN_SHARE
    pictures = glyphs <= MAX_STAMP_GLYPHS and _share_in_pictures(page, drawing) >= least_share
    silent = bare and len(drawing.texts) > glyphs  # text that is drawn, yet yields no characters
    if not (outlines or pictures or silent):
        return Unread()
    for text in () if silent else drawing.texts:
        native.set_active(text, 0)
    writing = writing_on(page)
    if (bare or pictures) and writing >= max(MIN_WRITING, 2 * glyphs):
        return Unread(scanned=writing, may_be_scan=pictures)
    return Unread(outlined=writing if outlines and writing >= least_outlined else 0, may_be_scan=pictures)


def has_ocr_layer(page: Any, drawing: Drawing) -> bool:
    """Whether the text is invisible and lies over a scan, as OCR programs leave it."""
    if not drawing.texts or not drawing.pictures:
        return False
    mode = native.text_render_mode(drawing.texts[len(drawing.texts) // 2])
    return mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE and _share_in_pictures(page, drawing) >= MIN_SCAN_SHARE


def _share_in_pictures(page: Any, drawing: Drawing) -> float:
    if not drawing.pictures:
        return 0.0
    boxes = np.vstack(drawing.pictures)
    width, height = page.get_size()
    return float(np.prod(boxes[:, 2:] - boxes[:, :2], axis=1).sum() / max(width * height, 1))
