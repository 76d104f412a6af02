"""Excel workbooks up to 2003 ([MS-XLS]), and the bare record streams of older programs."""

import codecs
import io
from collections.abc import Collection, Iterator
from functools import lru_cache, partial
from struct import Struct, iter_unpack, unpack_from

import olefile

from docsluice.readers import exponents
from docsluice.readers.decoding import detect
from docsluice.readers.number_formats import BUILT_IN, Show, formatter, general
from docsluice.readers.sheets import ERRORS, Listed, Sheet, assemble, packed_number, refusing_damage
from docsluice.schemas.document import Document, Merge, ReadOptions
from docsluice.schemas.states import Reason, Unreadable

# A record's body, and the bodies of the records that continue it.
Record = tuple[int, bytes, list[bytes]]

_BEGIN, _END, _CONTINUE = (0x809, 0x409, 0x209, 0x009), 0x0A, 0x3C
_PASSWORD, _CODE_PAGE, _DATE_MODE, _FONT, _SHEET, _STRINGS = 0x2F, 0x42, 0x22, 0x31, 0x85, 0xFC
_FORMAT, _OLD_FORMAT, _STYLE, _OLD_STYLES = 0x41E, 0x1E, 0xE0, (0x243, 0x443)
_SHARED_TEXT, _NUMBER, _PACKED, _PACKED_RUN, _TRUTH_OR_ERROR = 0xFD, 0x203, 0x27E, 0xBD, 0x205
_TEXTS, _FORMULAS, _FORMULA_TEXTS = (0x204, 0xD6), (0x06, 0x206, 0x406), (0x207, 0x07)
_OLD_INTEGER, _OLD_NUMBER, _OLD_TEXT, _OLD_TRUTH_OR_ERROR = 2, 3, 4, 5
_ROW, _COLUMNS, _MERGES, _FILTERED, _OBJECT, _OBJECT_TEXT, _COMMENT = 0x208, 0x7D, 0xE5, 0x9B, 0x5D, 0x1B6, 0x1C
_BLANKS = (0x201, 0xBE)
_WORKBOOK, _CODE_SHEET, _CHART, _COMMENT_OBJECT, _BOLD_WEIGHT = 5, 6, 0x20, 0x19, 700
_SUPERSCRIPT = b"\1\0"
_CODE_PAGES = {367: "cp1252", 1200: "cp1252", 10000: "mac_roman", 32768: "mac_roman", 32769: "cp1252"}
_LOST_SECTOR = bytes(256)  # what a failed disk or download leaves behind. It would read as empty records.
_two, _cell = Struct("<HH").unpack_from, Struct("<HHH").unpack_from
_integer_cell, _real_cell = Struct("<HHHi").unpack_from, Struct("<HHHd").unpack_from


def read(data: bytes, options: ReadOptions) -> Document:
    with refusing_damage():
        if data.startswith(olefile.MAGIC):
            container = olefile.OleFileIO(io.BytesIO(data))
            data = container.openstream("Workbook" if container.exists("Workbook") else "Book").read()
        listed = _Workbook(data).listed
    return assemble(listed, options)


class _Workbook:
    def __init__(self, data: bytes) -> None:
        self._data = data
        kind, _, version, content = unpack_from("<4H", data)
        self._version = {0x009: 2, 0x209: 3, 0x409: 4}.get(kind, 8 if version == 0x600 else 5)
        if self._version == 4 and content == 0x100:
            raise Unreadable(Reason.UNSUPPORTED, "an Excel 4 workbook: save it again in a newer format")
        self._encoding = ""
        self._strings: list[str] = []
        self._shows: dict[int, Show] = {}
        self._bold: set[int] = set()
        self.listed: list[Listed] = []
        self._read_globals()
        if content != _WORKBOOK:
            self.listed = [Listed("", False, partial(self._fill, 0))]

    def _read_globals(self) -> None:
        codes, from_1904, old_formats = dict(BUILT_IN), False, 0
        weights: list[int] = []
        raised_fonts: set[int] = set()
        styles: list[tuple[int, ...]] = []
        old_texts = []
        for kind, body, more in _records(self._data, 0):
            if kind == _PASSWORD:
                raise Unreadable(Reason.ENCRYPTED, "the workbook needs a password")
            if kind == _CODE_PAGE:
                page = unpack_from("<H", body)[0]
                self._encoding = codecs.lookup(_CODE_PAGES.get(page, f"cp{page}")).name if self._version < 8 else ""
            elif kind == _DATE_MODE:
                from_1904 = bool(body[0])
            elif kind == _FONT and len(body) >= 8:
                if body[8:10] == _SUPERSCRIPT:
                    raised_fonts.add(len(weights))
                weights += [unpack_from("<H", body, 6)[0]] * (2 if len(weights) == 3 else 1)  # there is no font 4
            elif kind == _FORMAT and self._version >= 5:
                codes[unpack_from("<H", body)[0]] = self._text(body, more, 2, 2 if self._version == 8 else 1)
            elif kind in (_FORMAT, _OLD_FORMAT):
                codes[old_formats] = self._text(body, more, 2 if kind == _FORMAT else 0, 1)
                old_formats += 1
            elif kind == _STYLE or kind in _OLD_STYLES:
                styles.append(_two(body) if kind == _STYLE else (body[0], body[1]))
            elif kind == _SHEET and body[5] != _CODE_SHEET:
                fill = partial(self._fill, unpack_from("<I", body)[0])
                self.listed.append(Listed(self._text(body, more, 6, 1), bool(body[4] & 3), fill))
            elif kind == _STRINGS:
                if any(2 * _LOST_SECTOR in piece for piece in (body, *more)):
                    raise ValueError("strings are overwritten with zeros")
                self._strings = _Pieces([body, *more], 8, raised_fonts).shared_strings(unpack_from("<I", body, 4)[0])
            elif kind in (_OLD_TEXT, *_TEXTS):
                old_texts.append(body[8:])
        if old_texts and not self._encoding:
            self._encoding = detect(b" ".join(old_texts))
        if self._version == 2:  # a cell names its format itself
            styles = [(0, code) for code in range(64)]
        remembering = lru_cache(None)(lambda code: lru_cache(1 << 14)(formatter(code, from_1904)))
        for style, (font, code) in enumerate(styles):
            self._shows[style] = remembering(codes.get(code, ""))
            if font < len(weights) and weights[font] >= _BOLD_WEIGHT:
                self._bold.add(style)

    def _text(self, body: bytes, more: list[bytes], at: int, length_bytes: int) -> str:
        length = int.from_bytes(body[at : at + length_bytes], "little")
        at += length_bytes
        if self._version == 8:
            return _Pieces([body, *more], at).string(length) if length else ""
        return b"".join([body, *more])[at : at + length].decode(self._encoding or "cp1252", "replace")

    def _fill(self, start: int, sheet: Sheet) -> None:
        put, strings, shows = sheet.put, self._strings, self._shows
        last_styles: dict[int, int] = {}
        drawn = _Drawn(sheet)
        row = column = style = 0
        is_chart = _two(self._data, start + 4)[1] == _CHART
        for kind, body, more in _records(self._data, start):
            if kind == _SHARED_TEXT:
                row, column, style, index = _integer_cell(body)
                text = strings[index]
            elif kind == _NUMBER:
                row, column, style, value = _real_cell(body)
                text = shows.get(style, general)(value)
            elif kind == _PACKED:
                row, column, style, bits = _integer_cell(body)
                text = shows.get(style, general)(packed_number(bits))
            elif kind == _PACKED_RUN:
                row, first = _two(body)
                for column, (style, bits) in enumerate(iter_unpack("<Hi", body[4:-2]), first):
                    put(row + 1, column, shows.get(style, general)(packed_number(bits)))
                text = ""
            elif kind in _FORMULA_TEXTS:  # the result of the formula before it
                text = self._text(body, more, 0, 1 if self._version == 2 else 2)
            elif (rare := self._rare_value(kind, body, more)) is not None:
                (row, column, style), text = _cell(body), rare
            else:
                _read_layout(kind, body, sheet)
                if self._version == 8:
                    drawn.read(kind, body, more)
                elif kind == _COMMENT:
                    top, left = _two(body)
                    sheet.comments[top + 1, left] = self._text(body, more, 4, 2)
                continue
            put(row + 1, column, text)
            last_styles[row] = style
        if is_chart:  # its cells are only a copy of what it draws
            sheet.rows.clear()
        sheet.bold_rows = {row + 1 for row, style in last_styles.items() if style in self._bold}

    def _rare_value(self, kind: int, body: bytes, more: list[bytes]) -> str | None:
        if kind in _TEXTS:
            return self._text(body, more, 6, 2)
        if kind == _OLD_TEXT:
            return self._text(body, more, 7, 1)
        if kind in (_TRUTH_OR_ERROR, _OLD_TRUTH_OR_ERROR):
            at = 6 if kind == _TRUTH_OR_ERROR else 7
            return _truth_or_error(body[at], body[at + 1] != 0)
        if kind not in (*_FORMULAS, _OLD_NUMBER, _OLD_INTEGER):
            return None
        is_old = self._version == 2 or kind not in _FORMULAS
        at, show = (
            (7, self._shows.get(body[5] & 63, general)) if is_old else (6, self._shows.get(_cell(body)[2], general))
        )
        if kind in _FORMULAS and body[at + 6 : at + 8] == b"\xff\xff":
            return _truth_or_error(body[at + 2], body[at] == 2) if body[at] in (1, 2) else ""
        return show(unpack_from("<H" if kind == _OLD_INTEGER else "<d", body, at)[0])


def _truth_or_error(value: int, is_error: bool) -> str:
    return ERRORS.get(value, "#N/A") if is_error else "TRUE" if value else "FALSE"


def _read_layout(kind: int, body: bytes, sheet: Sheet) -> None:
    if kind == _ROW and len(body) > 12 and body[12] & 0x27 == 0x20:  # hidden, and in no group
        sheet.hidden_rows.add(_two(body)[0] + 1)
    elif kind == _COLUMNS and unpack_from("<H", body, 8)[0] & 0x701 == 1:
        sheet.hide_columns(*_two(body))
    elif kind == _MERGES:
        areas = iter_unpack("<4H", body[2 : 2 + (len(body) - 2) // 8 * 8])
        sheet.merges += [Merge(top + 1, left, bottom + 1, right) for top, bottom, left, right in areas]
    elif kind == _FILTERED:
        sheet.filtered = True


class _Drawn:
    """Text boxes and comments: an object's record, then its text, and for a comment a later record with its cell."""

    def __init__(self, sheet: Sheet) -> None:
        self._sheet = sheet
        self._kind = self._number = 0
        self._comments: dict[int, str] = {}

    def read(self, kind: int, body: bytes, more: list[bytes]) -> None:
        if kind == _OBJECT and len(body) >= 8:
            self._kind, self._number = _two(body, 4)
        elif kind == _OBJECT_TEXT and more and (length := unpack_from("<H", body, 10)[0]):
            text = _Pieces(more, 0).string(length)
            if self._kind == _COMMENT_OBJECT:
                self._comments[self._number] = text
            else:
                self._sheet.text_boxes.append(text)
        elif kind == _COMMENT:
            row, column, _, number = unpack_from("<4H", body)
            self._sheet.comments[row + 1, column] = self._comments.get(number, "")


def _records(data: bytes, at: int) -> Iterator[Record]:
    """The records of the workbook or sheet that begins at `at`, without those of the charts inside it."""
    if _two(data, at)[0] not in _BEGIN:
        raise ValueError("nothing begins here")
    depth, no_more = 0, list[bytes]()
    kind, size = _two(data, at)
    while True:
        depth += kind in _BEGIN
        if kind == _END:
            depth -= 1
            if not depth:
                return
        start, more = at + 4, no_more
        end = at = start + size
        following, size = _two(data, at)
        while following == _CONTINUE:
            more = more or []
            more.append(data[at + 4 : at + 4 + size])
            at += 4 + size
            following, size = _two(data, at)
        if not kind and data.startswith(_LOST_SECTOR, start):
            raise ValueError("records are overwritten with zeros")
        if kind not in _BLANKS and (depth == 1 or kind in (_OBJECT, _OBJECT_TEXT)):
            yield kind, data[start:end], more
        kind = following


class _Pieces:
    """Strings that run on from one record into the next, where they may change between one and two bytes a letter."""

    def __init__(self, pieces: list[bytes], at: int, raised_fonts: Collection[int] = ()) -> None:
        self._rest = iter(pieces)
        self._piece, self._at = next(self._rest), at
        self._raised_fonts = raised_fonts

    def shared_strings(self, count: int) -> list[str]:
        strings: list[str] = []
        while len(strings) < count:
            while self._at >= len(self._piece):
                self._at -= len(self._piece)
                if (piece := next(self._rest, None)) is None:
                    return strings  # the count may be false; a cell that needs a missing string fails its sheet
                self._piece = piece
            self._at += 2
            strings.append(self.string(self._piece[self._at - 2] | self._piece[self._at - 1] << 8))
        return strings

    def string(self, length: int) -> str:
        piece, flags, at, runs, trailer = self._piece, self._piece[self._at], self._at + 1, 0, 0
        if flags & 8:  # runs of formatting
            runs, at = 4 * unpack_from("<H", piece, at)[0], at + 2
        if flags & 4:  # a reading aid
            trailer, at = unpack_from("<I", piece, at)[0], at + 4
        wide = b""
        while True:
            width = 1 + (flags & 1)
            letters = piece[at : at + length * width]
            wide += letters if width == 2 else letters.decode("latin-1").encode("utf-16-le")
            length -= len(letters) // width
            if not length:
                break
            piece = next(self._rest, b"")
            flags, at = piece[0], 1
        at += len(letters)
        if runs and self._raised_fonts:
            while at + runs > len(piece) and (following := next(self._rest, None)) is not None:
                piece, at = piece[at:] + following, 0
            fonts = piece[at : at + runs]
            text = exponents.in_runs(wide, iter_unpack("<HH", fonts[: len(fonts) & ~3]), self._raised_fonts)
        else:
            text = wide.decode("utf-16-le", "replace")
        self._piece, self._at = piece, at + runs + trailer
        return text
