"""PDF files, page by page: text, tables, and what each page's drawing says about its text."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from docsluice.readers import pdf_native as native
from docsluice.readers.pdf_annotations import annotations, wide_string
from docsluice.readers.pdf_drawing import Drawing, survey
from docsluice.readers.pdf_holes import has_hole
from docsluice.readers.pdf_lattice import Lattice, find_lattices
from docsluice.readers.pdf_prose import Typesetter, settle_hyphens, title_key
from docsluice.readers.pdf_scans import has_ocr_layer, unread_writing
from docsluice.readers.pdf_streams import has_damaged_stream
from docsluice.readers.pdf_tables import Table, fill, same_columns
from docsluice.readers.pdf_text import Line, TextLayer, text_layer
from docsluice.schemas.document import Block, Condition, Document, Evidence, Part, ReadOptions
from docsluice.schemas.states import Reason, Unreadable

MAX_PAGES = 50_000
MAX_COVER_WRITING = 150  # about three lines of body text
_MARGIN = 0.08  # of the page's height, where running heads stand
_BLANK_RUNS = 50  # each empty line may be a run of text
_LOST_SECTOR = bytes(256)  # what a failed disk or download leaves behind
_HEADER_GAP = 8.0  # points; too little for a line of text
_DIGITS = re.compile(r"\d+")


def read(data: bytes, options: ReadOptions) -> Document:
    with opened(data) as pdf:
        if len(pdf) > MAX_PAGES:
            raise Unreadable(Reason.TOO_LARGE, f"the PDF has more than {MAX_PAGES:,} pages")
        _refuse_placeholder(pdf, data)
        reader = _PageReader(pdf)
        parts = [reader.part(number) for number in range(1, len(pdf) + 1)]
        settle_hyphens(parts)
        reader.typesetter.mark_headings(parts)
        sound = raw.FPDF_DocumentHasValidCrossReferenceTable(pdf)
    has_zeros = _LOST_SECTOR in data
    sound = sound and not has_damaged_stream(data, fonts=reader.drops_glyphs or has_zeros)
    if suspects := reader.empty_pages if sound else range(1, len(parts) + 1):
        from docsluice.readers.pdf_structure import damaged_pages

        for number in damaged_pages(data, suspects):
            parts[number - 1] = Part("page", number, condition=Condition.FAILED)
    conditions = {part.condition for part in parts}
    if has_zeros and Condition.FAILED not in conditions and has_hole(data, scans=reader.may_have_scans):
        raise Unreadable(Reason.CORRUPT, "part of the PDF is overwritten with zeros, as by a failed copy or download")
    if reader.cover and Condition.READ in conditions and parts[0].condition is Condition.SCANNED:
        parts[0].condition = Condition.READ if parts[0].blocks else Condition.BLANK
    elif conditions == {Condition.BLANK}:
        # A file of nothing but pictures may hold a few large words. There is nothing to lose by trying OCR.
        for number in reader.pictures:
            parts[number - 1].condition = Condition.SCANNED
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
            if pdf.get_formtype() in (raw.FORMTYPE_ACRO_FORM, raw.FORMTYPE_XFA_FOREGROUND):
                pdf.init_forms()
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
        self.pictures: list[int] = []  # pages with nothing else
        self.drops_glyphs = False  # some page draws more runs of text than it yields characters
        self.may_have_scans = False
        self.cover = False  # the first page is a picture with no more writing than a title
        self._pdf = pdf
        self._titles = _outline(pdf)
        self._open_table: Lattice | None = None  # one that ran to the foot of the page before
        self._running_heads: set[tuple[str, int]] = set()

    def part(self, number: int) -> Part:
        continued, self._open_table = self._open_table, None
        try:
            with closing(self._pdf[number - 1]) as page, text_layer(page.raw) as layer:
                return self._read(number, page, layer, continued)
        except pdfium.PdfiumError:
            return Part("page", number, condition=Condition.FAILED)

    def _read(self, number: int, page: Any, layer: TextLayer, continued: Lattice | None) -> Part:
        drawing = survey(native.handle(page.raw))
        if not drawing.objects:
            self.empty_pages.append(number)
        text = layer.text
        evidence = Evidence(len(text) - text.count(" ") - 2 * text.count("\r\n"), layer.unmapped())
        self.drops_glyphs |= len(drawing.texts) > evidence.glyphs + _BLANK_RUNS
        blocks = self._blocks(number, page, layer, drawing, continued) + annotations(page.raw, self._pdf.formenv)
        evidence.from_ocr = has_ocr_layer(page, drawing)
        unread = unread_writing(page, drawing, evidence.glyphs)
        self.may_have_scans |= unread.may_be_scan
        if unread.scanned:
            if number == 1 and unread.scanned < MAX_COVER_WRITING:
                self.cover = True
            return Part("page", number, blocks, condition=Condition.SCANNED)
        evidence.outlined = unread.outlined
        if drawing.pictures and not blocks:
            self.pictures.append(number)
        return Part("page", number, blocks, condition=Condition.READ if blocks else Condition.BLANK, evidence=evidence)

    def _blocks(
        self, number: int, page: Any, layer: TextLayer, drawing: Drawing, continued: Lattice | None
    ) -> list[Block]:
        lines = layer.lines
        tables: list[Table] = []
        if lines and drawing.rules and (lattices := find_lattices(layer.upright(np.vstack(drawing.rules)))):
            if drawing.fills:
                fills = layer.upright(np.vstack(drawing.fills))
                for lattice in lattices:
                    lattice.take_in_band(fills)
            tables, lines = fill(lattices, layer, continued)
        if tables:
            _, top, _, bottom = layer.upright(np.array([page.get_bbox()]))[0].tolist()
            self._link(tables, lines, top, bottom, continued)
        if not layer.text.isascii():
            self.typesetter.study_wrapping(lines)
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
        for upper, lower in pairwise(tables):  # a header is often drawn as a box of its own
            gap = lower.lattice.ys[0] - upper.lattice.ys[-1]
            lower.grid.continues = 0 <= gap < _HEADER_GAP and same_columns(upper.lattice, lower.lattice)
        below = sum(line.y > last.ys[-1] for line in lines)
        if below <= 3 and last.ys[-1] > (top + bottom) / 2:
            self._open_table = last


def _outline(pdf: Any) -> dict[int, dict[str, int]]:
    """For each page number, the level of each title that points there."""
    titles: dict[int, dict[str, int]] = defaultdict(dict)
    for bookmark in pdf.get_toc():
        destination = bookmark.get_dest()
        index = destination.get_index() if destination else None
        if index is not None and (key := title_key(wide_string(raw.FPDFBookmark_GetTitle, bookmark.raw))):
            titles[index + 1][key] = bookmark.level + 1
    return titles
