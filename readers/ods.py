"""OpenDocument spreadsheets."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from itertools import chain, groupby
from operator import itemgetter
from typing import NamedTuple

from docsluice.readers import exponents
from docsluice.readers.number_formats import clock, general, iso_moment
from docsluice.readers.package import Package
from docsluice.readers.sheet_xml import attributes, blocks, content_pattern, is_set, text_of
from docsluice.readers.sheets import MAX_COLUMNS, NEAR_COLUMNS, Listed, Sheet, assemble, refusing_damage
from docsluice.schemas.document import Document, Merge, ReadOptions

_SHEET = re.compile(r"(<table:table\s[^<>]*+>)")
_STYLE = re.compile(rf"<style:style\b([^<>]*+)(?<!/)>({content_pattern('style:style')})")
_CELL_START, _CELL_END, _ROW_END = "<table:table-cell", "</table:table-cell>", "</table:table-row>"
_LAYOUT = re.compile(
    r"<(/?)table:(table-row|table-column|covered-table-cell|table-(?:row|column)-group)(\s[^<>]*+|/)?>"
)
_PLAIN_CELL = re.compile(
    r'(?: table:style-name="([^"]*+)")?(?: table:formula="[^"]*+")? office:value-type="'
    r'(?:string|(float|percentage|currency|date)"(?: office:currency="\w++")? office:(?:date-)?value="([^"]++))"'
    r'(?: table:style-name="([^"]*+)")?(?: calcext:value-type="(?!error)\w++")?'
    r"><text:p>([^<]*+)</text:p></table:table-cell>"
)
_FILLER = re.compile(r'(?: table:(?:style-name|number-columns-repeated)="[^"]*+")*/>')  # empty, to the row's end
_COMMENT = re.compile(r"<office:annotation\b.*?(?:</office:annotation>|\Z)", re.S)
_DRAWING = re.compile(r"<(draw:[\w-]+)[^<>]*+(?<!/)>.*?(?:</\1>|\Z)", re.S)
_PARAGRAPH = re.compile(r"<text:[ph]\b[^<>]*+(?<!/)>(.*?)(?:</text:[ph]>|\Z)", re.S)
_SPAN = re.compile(r'<text:span text:style-name="([^"<]*+)">([^<]*+)')
_SPACE, _TAG = re.compile(r"<text:(?:s|tab|line-break)\b[^<>]*+>"), re.compile(r"<[^<>]*+>")
_DURATION = re.compile(r"(-?)P(?:(\d+)D)?T?(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")
_SHOWN_NUMBER = re.compile(r"\d(?:[\d.,'\s]*\d)?(?:E[-+]?\d+)?")
_REMEMBERED_CELLS = 1 << 15
_UNUSUAL = "\0"  # XML cannot hold it

Layout = tuple[tuple[str, int, str], ...]  # tags between cells, each with its repeats and visibility


class _Cell(NamedTuple):
    text: str
    bold: bool = False
    repeats: int = 1
    rows: int = 1
    columns: int = 1
    comment: str = ""
    drawn: str = ""


def read(data: bytes, options: ReadOptions) -> Document:
    with refusing_damage():
        return assemble(_Workbook(Package(data).stream("content.xml")).listed(), options)


class _Workbook:
    """All sheets stand in one stream, so each must be filled before the next is listed."""

    def __init__(self, content: Iterator[bytes]) -> None:
        self._blocks = blocks(content, _ROW_END, drop_prefix=False)
        self._hidden_styles: set[str] = set()
        self._bold_styles: set[str] = set()
        self._raised_styles: set[str] = set()

    def listed(self) -> Iterator[Listed]:
        for (_, tag), pieces in groupby(self._pieces(), itemgetter(0)):
            found = attributes(tag)
            hidden = found.get("table:style-name") in self._hidden_styles
            yield Listed(text_of(found.get("table:name", "")), hidden, partial(self._fill, map(itemgetter(1), pieces)))

    def _pieces(self) -> Iterator[tuple[tuple[int, str], str]]:
        """The XML in pieces, each with its sheet's number and opening tag."""
        sheet = 0, ""
        for block in self._blocks:
            for index, piece in enumerate(
                _SHEET.split(block) if "<table:table " in block or not sheet[0] or "\n" in block else [block]
            ):
                if index % 2:
                    sheet = sheet[0] + 1, piece
                elif sheet[0]:
                    yield sheet, piece
                else:
                    self._read_styles(piece)

    def _read_styles(self, xml: str) -> None:
        for tag, body in _STYLE.findall(xml):
            name, properties = attributes(tag).get("style:name", ""), attributes(body)
            if properties.get("table:display") == "false":
                self._hidden_styles.add(name)
            if properties.get("fo:font-weight") == "bold":
                self._bold_styles.add(name)
            if exponents.is_raised_position(properties.get("style:text-position", "")):
                self._raised_styles.add(name)

    def _fill(self, pieces: Iterator[str], sheet: Sheet) -> None:
        scanner = _Scanner(sheet, self._bold_styles)
        for xml in pieces:
            scanner.scan(_SPAN.sub(self._marked, xml) if self._raised_styles else xml)

    def _marked(self, span: re.Match[str]) -> str:
        return f"<text:span>{exponents.mark(span[2])}" if span[1] in self._raised_styles else span[0]


class _UsualCells(dict[str, str]):
    """By its XML, a cell's text if there is nothing more to the cell, or else ""."""

    def __init__(self, parse: Callable[[str], tuple[_Cell, Layout]], bold_styles: set[str]) -> None:
        self._parse, self._bold_styles = parse, bold_styles
        self.bold: set[str] = set()
        self.fillers: set[str] = set()
        self.columns: dict[str, tuple[str, ...]] = {}  # the same for each column, so also if it is empty or repeated

    def __missing__(self, source: str) -> str:
        columns: tuple[str, ...]
        if plain := _PLAIN_CELL.fullmatch(source):
            text, is_bold = _plain_text(plain), (plain[1] or plain[4]) in self._bold_styles
            columns = (text,)
        else:
            cell, layout = self._parse(source)
            usual = not layout and 0 < cell.repeats <= NEAR_COLUMNS and cell == _Cell(*cell[:3])
            text, is_bold = cell.text if usual and cell.repeats == 1 else "", cell.bold
            columns = (cell.text,) * cell.repeats if usual else (_UNUSUAL,)
            if _FILLER.fullmatch(source):
                self.fillers.add(source)
        if is_bold:
            self.bold.add(source)
        self[source], self.columns[source] = text, columns
        return text

    def make_room(self) -> None:
        if len(self) > _REMEMBERED_CELLS:
            for remembered in (self, self.bold, self.fillers, self.columns):
                remembered.clear()


class _Scanner:
    def __init__(self, sheet: Sheet, bold_styles: set[str]) -> None:
        self._sheet, self._bold_styles = sheet, bold_styles
        self._parse = lru_cache(1 << 12)(self._parse_cell)
        self._usual = _UsualCells(self._parse, bold_styles)
        self._number, self._repeats, self._column = 0, 1, 0
        self._columns_declared = self._groups = 0

    def scan(self, xml: str) -> None:
        self._usual.make_room()
        sheet, parse, usual = self._sheet, self._parse, self._usual.__getitem__
        bold, fillers = self._usual.bold, self._usual.fillers
        for row in xml.split(_ROW_END):
            sources = row.split(_CELL_START)
            before = sources.pop(0)
            if 0 < len(sources) <= NEAR_COLUMNS and _opens_one_row(before):
                texts = list(map(usual, sources))
                while len(sources) > 1 and sources[-1] in fillers:
                    del sources[-1], texts[-1]
                if all(texts) or (texts := self._with_gaps(sources)):
                    self._number += self._repeats
                    self._repeats = 1
                    sheet.rows[self._number] = texts
                    if sources[-1] in bold:
                        sheet.bold_rows.add(self._number)
                    continue
            self._follow(_layout(before))
            sheet.text_boxes.append(_drawn_text(before))
            for source in sources:
                cell, layout = parse(source)
                self._put(cell, self._column)
                self._column += cell.repeats
                self._follow(layout)
            if sources:
                self._repeat_row()

    def _with_gaps(self, sources: list[str]) -> list[str]:
        """A row whose cells may also be empty or repeated; nothing, if there is more to any of them."""
        texts = list(chain.from_iterable(map(self._usual.columns.__getitem__, sources)))
        if not texts[-1] or len(texts) > NEAR_COLUMNS or _UNUSUAL in texts:
            return []
        if len(texts) > len(sources):
            self._sheet.spend(len(texts) - len(sources))
        return texts

    def _repeat_row(self) -> None:
        sheet = self._sheet
        if self._repeats > 1 and (row := sheet.rows.get(self._number)):
            sheet.spend((self._repeats - 1) * (len(row) + 50))  # a row costs as much as 50 cells
            copies = range(self._number + 1, self._number + self._repeats)
            sheet.rows.update((number, list(row)) for number in copies)
            sheet.hidden_rows.update(copies if self._number in sheet.hidden_rows else ())

    def _put(self, cell: _Cell, column: int) -> None:
        sheet, number = self._sheet, self._number
        if cell.text:
            for repeat in range(column, min(column + cell.repeats, MAX_COLUMNS)):
                sheet.spend(repeat > column)
                sheet.put(number, repeat, cell.text)
            (sheet.bold_rows.add if cell.bold else sheet.bold_rows.discard)(number)
        if cell.rows > 1 or cell.columns > 1:
            sheet.merges.append(Merge(number, column, number + cell.rows - 1, column + cell.columns - 1))
        if cell.comment:
            sheet.comments[number, column] = cell.comment
        if cell.drawn:
            sheet.text_boxes.append(cell.drawn)

    def _follow(self, layout: Layout) -> None:
        sheet = self._sheet
        for tag, repeats, visibility in layout:
            hidden = visibility == "collapse" and not self._groups
            if tag == "table-row":
                self._number, self._repeats, self._column = self._number + self._repeats, repeats, 0
                if hidden:
                    sheet.hidden_rows.add(self._number)
            elif tag == "covered-table-cell":
                self._column += repeats
            elif tag == "table-column":
                if hidden:
                    sheet.hide_columns(self._columns_declared, self._columns_declared + repeats - 1)
                self._columns_declared += repeats
            elif tag.endswith("group"):
                self._groups += -1 if tag[0] == "/" else 1

    def _parse_cell(self, source: str) -> tuple[_Cell, Layout]:
        """From a cell's start up to the next cell's: the cell, and the tags that follow it."""
        if plain := _PLAIN_CELL.fullmatch(source):
            return _Cell(_plain_text(plain), (plain[1] or plain[4]) in self._bold_styles), ()
        tag, _, rest = source.partition(">")
        body = ""
        if not tag.endswith("/"):
            body, closed, rest = rest.partition(_CELL_END)
            if not closed:
                raise ValueError("a cell is not closed")
        found = attributes(tag)
        comment = "\n".join(map(_paragraphs, _COMMENT.findall(body)))
        body = _COMMENT.sub("", body)
        cell = _Cell(
            _value(found, _DRAWING.sub("", body)),
            found.get("table:style-name") in self._bold_styles,
            int(found.get("table:number-columns-repeated", 1)),
            int(found.get("table:number-rows-spanned", 1)),
            int(found.get("table:number-columns-spanned", 1)),
            comment,
            _drawn_text(body + rest),
        )
        return cell, _layout(rest)


def _plain_text(plain: re.Match[str]) -> str:
    _, kind, stored, _, shown = plain.groups()
    return _typed(kind, stored, text_of(shown)) if kind else text_of(shown)


def _typed(kind: str, stored: str, shown: str) -> str:
    if kind == "date":
        return iso_moment(stored)
    if kind == "percentage":
        return _unrounded(shown or "0%", float(stored) * 100)
    return shown if stored == shown.replace(",", "") else _unrounded(shown, float(stored))


@lru_cache(256)
def _opens_one_row(xml: str) -> bool:
    return xml.count("<") == 1 and _layout(xml) in ((("table-row", 1, ""),), (("table-row", 1, "visible"),))


@lru_cache(256)
def _layout(xml: str) -> Layout:
    tags = []
    for closing, name, tag in _LAYOUT.findall(xml):
        found = attributes(tag)
        repeats = found.get("table:number-rows-repeated") or found.get("table:number-columns-repeated") or 1
        tags.append((closing + name, int(repeats), found.get("table:visibility", "")))
    return tuple(tags)


def _paragraphs(xml: str) -> str:
    lines = (text_of(_TAG.sub("", _SPACE.sub(" ", paragraph))) for paragraph in _PARAGRAPH.findall(xml))
    return exponents.settle("\n".join(lines))


def _drawn_text(xml: str) -> str:
    return "\n".join(_paragraphs(drawing[0]) for drawing in _DRAWING.finditer(xml)).strip()


def _value(found: dict[str, str], body: str) -> str:
    shown = _paragraphs(body)
    kind = found.get("office:value-type") if found.get("calcext:value-type") != "error" else None
    stored = found.get("office:date-value" if kind == "date" else "office:value")
    if kind in ("float", "currency", "percentage", "date") and stored:
        return _typed(kind, stored, shown)
    if kind == "time" and (duration := _DURATION.fullmatch(found.get("office:time-value", ""))):
        days, hours, minutes, seconds = (float(part or 0) for part in duration.groups()[1:])
        days += hours / 24 + minutes / 1440 + seconds / 86_400
        return clock(-days if duration[1] else days, with_seconds=shown.count(":") != 1)
    if kind == "boolean":
        return "TRUE" if is_set(found.get("office:boolean-value")) else "FALSE"
    # An empty paragraph is a stored result too.
    if "<text:p" not in body and "office:value-type" not in found and "table:formula" in found:
        return "=" + re.sub(r"\[\.?|\]|(?<=:)\.", "", text_of(found["table:formula"]).partition("=")[2])
    return shown or text_of(found.get("office:string-value", ""))


def _unrounded(shown: str, value: float) -> str:
    """The file holds each number as it was shown. Puts back the digits that this lost."""
    exact = general(abs(value))
    number = _SHOWN_NUMBER.search(shown)
    if number is None:
        return shown if any(map(str.isalpha, shown)) else general(value)
    digits = re.sub(r"\D", "", shown.partition("E")[0] if "E" in number[0] else shown)
    whole, _, decimals = exact.partition(".")
    if digits.strip("0") == (whole + decimals).strip("0"):
        text = shown
    else:
        # The sheet's own separators stay, unless rounding changed the whole part.
        kept = re.match(rf"((?:\D?\d){{{len(whole)}}})(?:([.,])\d+)?$", number[0])
        if kept and decimals and re.sub(r"\D", "", kept[1]) == whole:
            exact = kept[1] + (kept[2] or ("," if "." in kept[1] else ".")) + decimals
        text = shown[: number.start()] + exact + shown[number.end() :]
    return "-" + text if value < 0 and not any(sign in text for sign in "-−(△▲") else text
