"""PDF files, page by page: text, tables, and what each page's drawing says about its text."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from docsluice.readers import pdf_native as native
from docsluice.readers.pdf_annotations import annotations, wide_string
from docsluice.readers.pdf_drawing import Drawing, survey
from docsluice.readers.pdf_lattice import Lattice, find_lattices
from docsluice.readers.pdf_picture import writing_on
from docsluice.readers.pdf_prose import Typesetter, title_key
from docsluice.readers.pdf_tables import Table, fill, same_columns
from docsluice.readers.pdf_text import Line, TextLayer
from docsluice.schemas.document import Block, Condition, Document, Evidence, Part, ReadOptions
from docsluice.schemas.states import Reason, Unreadable

MAX_PAGES = 50_000
# Amounts of writing are in the units of `writing_on`; a full line of A4 is about 50.
MIN_WRITING = 25
MAX_COVER_WRITING = 120
MAX_STAMP_GLYPHS = 400  # a page with more text than this is no scan under a stamp
MIN_SCAN_SHARE = 0.35  # of the page; a smaller picture beside text is a figure
MAX_PAGE_NUMBER_GLYPHS = 12
_SEGMENTS_PER_GLYPH = 10  # the least that an outlined letter takes
_MARGIN = 0.08  # of the page's height, where running heads stand
_DIGITS = re.compile(r"\d+")


def read(data: bytes, options: ReadOptions) -> Document:
    with opened(data) as pdf:
        if len(pdf) > MAX_PAGES:
            raise Unreadable(Reason.TOO_LARGE, f"the PDF has more than {MAX_PAGES:,} pages")
        _refuse_placeholder(pdf, data)
        reader = _PageReader(pdf)
        parts = [reader.part(number) for number in range(1, len(pdf) + 1)]
        reader.typesetter.mark_headings(parts)
        sound = raw.FPDF_DocumentHasValidCrossReferenceTable(pdf)
    if suspects := reader.empty_pages if sound else range(1, len(parts) + 1):
        from docsluice.readers.pdf_structure import damaged_pages

        for number in damaged_pages(data, suspects):
            parts[number - 1] = Part("page", number, condition=Condition.FAILED)
    return Document(parts, reader.page_count)


@contextmanager
def opened(data: bytes) -> Iterator[Any]:
    with native.LOCK:
        try:
            pdf = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            if error.err_code == raw.FPDF_ERR_PASSWORD:
                raise Unreadable(Reason.ENCRYPTED, "the PDF needs a password") from None
            if error.err_code == raw.FPDF_ERR_SECURITY:
                raise Unreadable(Reason.ENCRYPTED, "the PDF is locked by a certificate or by DRM") from None
            raise Unreadable(Reason.CORRUPT, "the PDF is damaged or cut short") from None
        with closing(pdf):
            yield pdf


def _refuse_placeholder(pdf: Any, data: bytes) -> None:
    if pdf.get_formtype() == raw.FORMTYPE_XFA_FULL:
        raise Unreadable(Reason.UNSUPPORTED, "a dynamic XFA form, whose pages are only a notice: print it to PDF")
    if len(pdf) <= 2 and pdf.count_attachments():
        from docsluice.readers.pdf_structure import refuse_placeholder

        refuse_placeholder(data)


class _PageReader:
    def __init__(self, pdf: Any) -> None:
        self.page_count = len(pdf)
        self.typesetter = Typesetter()
        self.empty_pages: list[int] = []
        self._pdf = pdf
        self._titles = _outline(pdf)
        self._open_table: Lattice | None = None  # one that ran to the foot of the page before
        self._running_heads: set[tuple[str, int]] = set()
        self._form = None
        if pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM or pdf.get_formtype() == raw.FORMTYPE_XFA_FOREGROUND:
            pdf.init_forms()
            self._form = pdf.formenv

    def part(self, number: int) -> Part:
        continued, self._open_table = self._open_table, None
        try:
            with closing(self._pdf[number - 1]) as page, closing(page.get_textpage()) as text_page:
                return self._read(number, page, TextLayer(text_page.raw), continued)
        except pdfium.PdfiumError:
            return Part("page", number, condition=Condition.FAILED)

    def _read(self, number: int, page: Any, layer: TextLayer, continued: Lattice | None) -> Part:
        drawing = survey(native.handle(page.raw))
        if not drawing.objects:
            self.empty_pages.append(number)
        text = layer.text
        evidence = Evidence(len(text) - text.count(" ") - 2 * text.count("\r\n"), layer.unmapped())
        blocks = self._blocks(number, page, layer, drawing, continued) + annotations(page.raw, self._form)
        is_cover = self.page_count > 1 and number in (1, self.page_count)
        if _is_scan(page, drawing, evidence, MAX_COVER_WRITING if is_cover and number == 1 else MIN_WRITING):
            return Part("page", number, blocks, condition=Condition.SCANNED)
        return Part("page", number, blocks, condition=Condition.READ if blocks else Condition.BLANK, evidence=evidence)

    def _blocks(
        self, number: int, page: Any, layer: TextLayer, drawing: Drawing, continued: Lattice | None
    ) -> list[Block]:
        lines = layer.lines
        tables: list[Table] = []
        if lines and drawing.rules and (lattices := find_lattices(layer.upright(np.vstack(drawing.rules)))):
            tables, lines = fill(lattices, layer, continued)
        if tables:
            _, top, _, bottom = layer.upright(np.array([page.get_bbox()]))[0].tolist()
            self._link(tables, lines, top, bottom, continued)
        titles = self._titles.get(number, {})
        starts = [line.start for line in lines] if tables else []
        blocks: list[Block] = []
        done = 0
        for table in tables:
            until = bisect_left(starts, table.start)
            blocks += [*self.typesetter.blocks(lines[done:until], titles), table.grid]
            done = until
        return blocks + self.typesetter.blocks(lines[done:], titles)

    def _link(
        self, tables: list[Table], lines: list[Line], top: float, bottom: float, continued: Lattice | None
    ) -> None:
        """A table carries on from the page before if it has the same columns and only running heads lie between."""
        first, last = tables[0], tables[-1].lattice
        margin = top + _MARGIN * (bottom - top)
        heads = {
            (_DIGITS.sub("", line.text), round(line.y / 4)) for line in lines if margin < line.y < first.lattice.ys[0]
        }
        if continued and same_columns(continued, first.lattice):
            first.grid.continues = all(head in self._running_heads or len(head[0]) < 6 for head in heads)
        self._running_heads |= heads
        below = sum(line.y > last.ys[-1] for line in lines)
        if below <= 3 and last.ys[-1] > (top + bottom) / 2:
            self._open_table = last


def _is_scan(page: Any, drawing: Drawing, evidence: Evidence, least: int) -> bool:
    """Whether pictures or shapes show writing that the text layer lacks. Notes outlined text in `evidence`."""
    glyphs = evidence.glyphs
    outlines = drawing.shape_segments > _SEGMENTS_PER_GLYPH * max(least, glyphs // 2)
    pictures = False
    if drawing.pictures and glyphs <= MAX_STAMP_GLYPHS:
        boxes = np.vstack(drawing.pictures)
        width, height = page.get_size()
        share = np.prod(boxes[:, 2:] - boxes[:, :2], axis=1).sum() / (width * height)
        pictures = share >= (MIN_SCAN_SHARE if glyphs > MAX_PAGE_NUMBER_GLYPHS else 0.02)
    silent_glyphs = not glyphs and bool(drawing.texts)
    if not (outlines or pictures or silent_glyphs):
        return False
    if glyphs:
        for text in drawing.texts:
            native.set_active(text, 0)
    writing = writing_on(page)
    if writing < least:
        return False
    if not glyphs or (pictures and writing > 2 * glyphs):
        return True
    evidence.outlined = writing if outlines else 0
    return False


def _outline(pdf: Any) -> dict[int, dict[str, int]]:
    """For each page number, the level of each title that points there."""
    titles: dict[int, dict[str, int]] = defaultdict(dict)
    for bookmark in pdf.get_toc():
        destination = bookmark.get_dest()
        index = destination.get_index() if destination else None
        if index is not None and (key := title_key(wide_string(raw.FPDFBookmark_GetTitle, bookmark.raw))):
            titles[index + 1][key] = bookmark.level + 1
    return titles
