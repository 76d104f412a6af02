"""Excel's binary workbooks ([MS-XLSB])."""

from collections.abc import Iterator
from functools import partial
from struct import Struct, iter_unpack, unpack_from

from docsluice.readers import exponents
from docsluice.readers.number_formats import BUILT_IN, Show, formatter, general
from docsluice.readers.package import Package
from docsluice.readers.sheet_notes import text_boxes, threaded_comments
from docsluice.readers.sheets import (
    ERRORS,
    MAX_COLUMNS,
    Listed,
    Sheet,
    assemble,
    packed_number,
    position,
    refusing_damage,
)
from docsluice.schemas.document import Document, Merge, ReadOptions

_ROW, _BLANK, _PACKED, _ERROR, _TRUTH, _NUMBER, _TEXT, _SHARED_TEXT = range(8)
_FORMULA_RESULTS = {8: _TEXT, 9: _NUMBER, 10: _TRUTH, 11: _ERROR}
_FIRST_SHORT_CELL, _LAST_SHORT_CELL = 12, 18  # the same as 1 to 7, without a column
_STRING, _FONT, _FORMAT, _STYLE, _COLUMNS, _RICH_TEXT = 19, 43, 44, 47, 60, 62
_END_OF_SHEET, _PROPERTIES, _SHEET, _FILTER, _MERGE = 130, 153, 156, 163, 176
_CELL_STYLES, _END_OF_CELL_STYLES, _COMMENT, _COMMENT_TEXT = 617, 618, 635, 637
_BOLD_WEIGHT, _SUPERSCRIPT = 700, b"\1\0"
_integer, _real, _cell = Struct("<i").unpack_from, Struct("<d").unpack_from, Struct("<IH").unpack_from


@refusing_damage()
def read(data: bytes, options: ReadOptions) -> Document:
    return assemble(_Workbook(Package(data)).listed, options)


class _Workbook:
    def __init__(self, package: Package) -> None:
        self._package = package
        path = package.main_part("xl/workbook.bin")
        paths = {key: link.target for key, link in package.links(path).items()}
        self.listed = []
        from_1904 = False
        for kind, body in _records(package.read(path)):
            if kind == _PROPERTIES:
                from_1904 = bool(body[0] & 1)
            elif kind == _SHEET:
                key_length = max(_integer(body, 8)[0], 0)
                fill = partial(self._fill, paths.get(_string(body, 8), "") if key_length else None)
                self.listed.append(Listed(_string(body, 12 + 2 * key_length), body[0] != 0, fill))
        self._shows: dict[int, Show] = {}
        self._bold: set[int] = set()
        self._raised_fonts: set[int] = set()
        self._read_styles(self._linked_records(path, "styles", "xl/styles.bin"), from_1904)
        strings = self._linked_records(path, "sharedStrings", "xl/sharedStrings.bin")
        self._strings = [self._rich_string(body, 0) for kind, body in strings if kind == _STRING]

    def _linked_records(self, path: str, kind: str, usual: str = "") -> Iterator[tuple[int, bytes]]:
        for part in self._package.linked(path, kind, usual):
            yield from _records(self._package.read(part))

    def _read_styles(self, records: Iterator[tuple[int, bytes]], from_1904: bool) -> None:
        codes, weights, of_cells = dict(BUILT_IN), list[int](), False
        for kind, body in records:
            if kind == _FORMAT:
                codes[unpack_from("<H", body)[0]] = _string(body, 2)
            elif kind == _FONT:
                if body[6:8] == _SUPERSCRIPT:
                    self._raised_fonts.add(len(weights))
                weights.append(unpack_from("<H", body, 4)[0])
            elif kind in (_CELL_STYLES, _END_OF_CELL_STYLES):
                of_cells = kind == _CELL_STYLES
            elif kind == _STYLE and of_cells:
                code, font = unpack_from("<HH", body, 2)
                if font < len(weights) and weights[font] >= _BOLD_WEIGHT:
                    self._bold.add(len(self._shows))
                self._shows[len(self._shows)] = formatter(codes.get(code, ""), from_1904)

    def _fill(self, path: str | None, sheet: Sheet) -> None:
        if path is None:  # a sheet of program code has no part
            return
        self._read_cells(self._package.read(path), sheet)
        sheet.filtered |= any(kind == _FILTER for kind, _ in self._linked_records(path, "table"))
        sheet.text_boxes = text_boxes(self._package, path)
        cell = 1, 0
        for kind, body in self._linked_records(path, "comments"):
            if kind == _COMMENT:
                top, _, left = unpack_from("<III", body, 4)
                cell = top + 1, left % MAX_COLUMNS
            elif kind == _COMMENT_TEXT:
                sheet.comments[cell] = _string(body, 1)
        for reference, text in threaded_comments(self._package, path).items():
            sheet.comments[position(reference)] = text

    def _read_cells(self, data: bytes, sheet: Sheet) -> None:
        number, column, style = 0, -1, -1
        for kind, body in _records(data):
            if (kind <= _LAST_SHORT_CELL and kind != _ROW) or kind == _RICH_TEXT:
                if _FIRST_SHORT_CELL <= kind <= _LAST_SHORT_CELL:
                    kind, body = kind - _FIRST_SHORT_CELL + _BLANK, (column + 1).to_bytes(4, "little") + body
                column, cell_style = _cell(body)
                if kind != _BLANK:
                    style = cell_style
                    sheet.put(number, column, self._value(_FORMULA_RESULTS.get(kind, kind), body, style))
            elif kind in (_ROW, _END_OF_SHEET):
                if style in self._bold:
                    sheet.bold_rows.add(number)
                if kind == _END_OF_SHEET:
                    return
                number, column, style = _integer(body)[0] + 1, -1, -1
                if body[11] & 0x17 == 0x10:  # hidden, and in no group
                    sheet.hidden_rows.add(number)
            elif kind == _COLUMNS:
                first, last, flags = unpack_from("<II8xH", body)
                if flags & 0x701 == 1:
                    sheet.hide_columns(first, last)
            elif kind == _MERGE:
                top, bottom, left, right = unpack_from("<4I", body)
                sheet.merges.append(Merge(top + 1, left, bottom + 1, right))
            elif kind == _FILTER:
                sheet.filtered = True
        raise EOFError("the sheet is cut short")

    def _value(self, kind: int, body: bytes, style: int) -> str:
        if kind == _SHARED_TEXT:
            index: int = _integer(body, 8)[0]
            return self._strings[index]
        if kind == _PACKED:
            return self._shows.get(style, general)(packed_number(_integer(body, 8)[0]))
        if kind == _NUMBER:
            return self._shows.get(style, general)(_real(body, 8)[0])
        if kind == _TRUTH:
            return "TRUE" if body[8] else "FALSE"
        if kind == _ERROR:
            return ERRORS.get(body[8], "#N/A")
        return self._rich_string(body, 8) if kind == _RICH_TEXT else _string(body, 8)

    def _rich_string(self, body: bytes, at: int) -> str:
        if self._raised_fonts and body[at] & 1:
            end = at + 5 + 2 * max(_integer(body, at + 1)[0], 0)
            size = 4 * int.from_bytes(body[end : end + 4], "little")
            if len(runs := body[end + 4 : end + 4 + size]) == size:
                return exponents.in_runs(body[at + 5 : end], iter_unpack("<HH", runs), self._raised_fonts)
        return _string(body, at + 1)


def _records(data: bytes) -> Iterator[tuple[int, bytes]]:
    at, end = 0, len(data)
    while at < end:
        kind = data[at]
        if kind > 127:
            at += 1
            kind += (data[at] << 7) - 128
        size = data[at + 1]
        at += 2
        if size > 127:
            size -= 128
            for shift in (7, 14, 21):
                size += (data[at] & 127) << shift
                at += 1
                if data[at - 1] < 128:
                    break
        if at + size > end:
            raise EOFError("a record is cut short")
        yield kind, data[at : at + size]
        at += size


def _string(body: bytes, at: int) -> str:
    return body[at + 4 : at + 4 + 2 * max(_integer(body, at)[0], 0)].decode("utf-16-le", "replace")
