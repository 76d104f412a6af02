"""Excel workbooks in Office Open XML, transitional or strict: xlsx and xlsm."""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial

from docsluice.readers import exponents
from docsluice.readers.number_formats import BUILT_IN, Show, formatter, general, iso_moment
from docsluice.readers.package import Element, Package
from docsluice.readers.sheet_notes import text_boxes, threaded_comments
from docsluice.readers.sheet_xml import attributes, blocks, content_pattern, is_set, text_of
from docsluice.readers.sheets import Listed, Sheet, assemble, column_name, position, refusing_damage
from docsluice.schemas.document import Document, Merge, ReadOptions

Convert = Callable[[str], str]

_ROWS_AND_CELLS = re.compile(
    rf"""<(?:
        c\ r="([A-Z]++)\d++"([^<>]*+)>                      # a cell with a value, as nearly every program writes it
        (?:<v>|<is><t[^<>/]*+>|<f[^<>]*+>(?:[^<]*+</f>)?<v>)([^<]++)(?:</v>|</t></is>)</c>
      | row\ r="(\d++)"                                     # and its row
      | ( row\b[^<>]*+>                                     # any other row
        | c\b(?!\ r="[^<>]*+(?<=/)>(?:<c\ r=|</row))        # any other cell, unless it is empty and places no other
          [^<>]*+>(?:(?<=/>)|{content_pattern("c")}</c>)
        )
    )""",
    re.VERBOSE,
)
_EMPTY_CELL = re.compile(
    r'c r="([A-Z]++)\d++"(?:[^<>]*+>|(?: s="\d++")? t="str"><f[^<>]*+>(?:[^<]*+</f>)?<v(?:/|></v)>)</c>'
)
_SHARED_STRING = re.compile(rf"<si\b[^<>]*+>(?:(?<=/>)|<t[^<>/]*+>([^<]*+)</t></si>|({content_pattern('si')})</si>)")
_RUN = re.compile(rf"<rPh\b{content_pattern('rPh')}</rPh>|<t\b[^<>]*+>([^<]*+)")  # rPh is a reading aid, not the text
_SUPERSCRIPT = re.compile(r"<vertAlign\s+val=.sup")
_VALUE = re.compile(r"<v\b[^<>]*+(?<!/)>([^<]*+)")
_FORMULA = re.compile(r"<f\b([^<>]*+)>([^<]*+)")
_SHARED_FORMULA = re.compile(r"<f ([^<>]*\bref=[^<>]*+)(?<!/)>([^<]++)")
_NUMBERED_ROW = re.compile(r'<row r="(\d++)"[^<>]*+>')
_ROW_IN_REFERENCE = re.compile(r"""(?<=[A-Z])\d++(?=["'])""")
_COLUMNS = re.compile(r"<col\s[^<>]*+>")
_MERGE = re.compile(r"""<mergeCell\s+ref=["']([\w$]+):([\w$]+)""")
_FILTER = re.compile(r"""<filterColumn\b[^<>]*+(?<!/)>|<sheetPr\b[^<>]*filterMode=["'][1t]""")
_ESCAPE = re.compile("(?:_x[0-9A-Fa-f]{4}_)+")
_XLSXWRITER = "{*}fileVersion[@rupBuild='4505']", "{*}calcPr[@fullCalcOnLoad='1']"
_REMEMBERED_VALUES = 1 << 16
_WORTH_ARRAYS, _TOO_LONG_FOR_ARRAYS = 1 << 15, 1 << 21  # characters of XML; arrays take 20 bytes for each


@refusing_damage()
def read(data: bytes, options: ReadOptions) -> Document:
    return assemble(_Workbook(Package(data)).listed, options)


class _Workbook:
    def __init__(self, package: Package) -> None:
        self.package = package
        # A small workbook is read before numpy has loaded. A large one must load it before its strings fill the memory.
        is_large = any(
            member.file_size >= _WORTH_ARRAYS and name.endswith(".xml") for name, member in package.members.items()
        )
        if is_large:
            from docsluice.readers.xlsx_rows import UsualRows
        path = package.main_part("xl/workbook.xml")
        root = package.xml(path)
        self._from_1904 = any(is_set(found.get("date1904")) for found in root.iterfind("{*}workbookPr"))
        # XlsxWriter calculates nothing. It stores 0 for each formula, and leaves the rest to Excel.
        self.uncalculated = all(root.find(sign) is not None for sign in _XLSXWRITER)
        self._strings: list[str] = []
        for strings in package.linked(path, "sharedStrings", "xl/sharedStrings.xml"):
            self._read_strings(strings)
        self._codes: list[str] = []
        self._bold: set[int] = set()
        for styles in package.linked(path, "styles", "xl/styles.xml"):
            self._read_styles(package.xml(styles))
        self._converter = cache(self._new_converter)
        self.style = cache(self._find_style)
        bulk = self._converter("s", ""), self._converter("n", "")
        self.usual_rows = UsualRows(self.style, self._strings, *bulk) if is_large else None
        paths = {key: link.target for key, link in package.links(path).items()}
        self.listed = []
        for sheet in root.iterfind("{*}sheets/{*}sheet"):
            key = next((value for name, value in sheet.items() if name.endswith("}id")), "")
            hidden = sheet.get("state") in ("hidden", "veryHidden")
            self.listed.append(
                Listed(_unescape(sheet.get("name", "")), hidden, partial(self._fill, paths.get(key, "")))
            )

    def _read_strings(self, path: str) -> None:
        for block in blocks(self.package.stream(path), "</si>"):
            found = _SHARED_STRING.findall(block)
            if len(found) != block.count("<si"):
                raise ValueError("a shared string is not closed")
            self._strings += [
                _string(plain or _runs(rich)) if rich or "&" in plain or "_x" in plain else plain
                for plain, rich in found
            ]

    def _read_styles(self, styles: Element) -> None:
        codes = dict(BUILT_IN)
        for custom in styles.iterfind("{*}numFmts/{*}numFmt"):
            codes[int(custom.get("numFmtId", -1))] = custom.get("formatCode", "")
        bold_fonts = {
            str(number)
            for number, font in enumerate(styles.iterfind("{*}fonts//{*}font"))
            if any(is_set(bold.get("val", "1")) for bold in font.iterfind("{*}b"))
        }
        for style in styles.iterfind("{*}cellXfs/*"):
            # Hancom's Hancell wraps some styles in a choice between two spellings.
            style = next(style.iterfind(".//{*}xf"), style)
            if style.get("fontId") in bold_fonts:
                self._bold.add(len(self._codes))
            self._codes.append(codes.get(int(style.get("numFmtId") or 0), ""))

    def _find_style(self, tag: str) -> tuple[Convert, bool]:
        """From a cell's attributes: how to show its value, and whether it is bold."""
        found = attributes(tag)
        style, kind = int(found.get("s") or 0), found.get("t", "n")
        code = self._codes[style] if kind == "n" and 0 <= style < len(self._codes) else ""
        return self._converter(kind, code), style in self._bold

    def _new_converter(self, kind: str, code: str) -> Convert:
        strings = self._strings
        if kind == "s":
            return lambda index: strings[int(index)]
        if kind == "n":
            show = formatter(code, self._from_1904)
            if show is general and code:
                return self._converter(kind, "")
            return lru_cache(_REMEMBERED_VALUES)(partial(_number, show))
        if kind == "b":
            return lambda value: "TRUE" if is_set(value.strip().lower()) else "FALSE"
        return lru_cache(_REMEMBERED_VALUES)(_date if kind == "d" else _string)

    def _fill(self, path: str, sheet: Sheet) -> None:
        scanner = _Scanner(self, sheet)
        for block in blocks(self.package.stream(path), "</row>"):
            scanner.scan(block)
        package = self.package
        if sheet.hidden_rows:
            sheet.filtered |= any(
                _FILTER.search(package.read(t).decode(errors="replace")) for t in package.linked(path, "table")
            )
        sheet.text_boxes = text_boxes(package, path)
        comments = {}
        for part in package.linked(path, "comments"):
            for comment in package.xml(part).iterfind(".//{*}comment[@ref]"):
                runs = comment.findall("{*}text/{*}t") + comment.findall("{*}text/{*}r/{*}t")
                comments[comment.attrib["ref"]] = _unescape("".join(run.text or "" for run in runs))
        for reference, text in (comments | threaded_comments(package, path)).items():
            sheet.comments[position(reference.partition(":")[0])] = text


class _Scanner:
    """Reads one sheet's XML into a Sheet."""

    def __init__(self, workbook: _Workbook, sheet: Sheet) -> None:
        self._workbook, self._sheet = workbook, sheet
        self._number = 0
        self._formulas: dict[str, tuple[str, str]] = {}  # a shared formula's first cell and its text there
        self._converters: dict[str, Convert] = {}
        self._slots: dict[str, int] = {}

    def scan(self, xml: str) -> None:
        self._scan_layout(xml)
        if self._workbook.uncalculated and xml.count("</f>") == xml.count("</f><v>0</v>"):
            xml = xml.replace("</f><v>0</v>", "</f>")
        usual = self._workbook.usual_rows if _WORTH_ARRAYS <= len(xml) <= _TOO_LONG_FOR_ARRAYS else None
        if not usual or not (rows := usual.read(xml, self._sheet)):
            self._scan_cells(xml)
            return
        self._scan_cells(rows.left_over)
        self._number = rows.last_number or self._number

    def _scan_cells(self, xml: str) -> None:
        sheet, converters, slots, style = self._sheet, self._converters, self._slots, self._workbook.style
        row: list[str] = []
        last_letters = last_tag = ""
        found = _ROWS_AND_CELLS.findall(xml)
        if found and not (found[0][3] or found[0][4].startswith("row")):
            raise ValueError("a cell stands in no row")
        rows = empty_cells = 0
        for letters, tag, value, number, other in found:
            if value:
                try:
                    text, slot = converters[tag](value), slots[letters]
                except KeyError:
                    converters[tag], slots[letters] = style(tag)[0], sheet.slot(position(letters)[1])
                    text, slot = converters[tag](value), slots[letters]
                if slot == len(row):
                    row.append(text)
                else:
                    sheet.place(row, slot, text)
                last_letters, last_tag = letters, tag
            elif number or other[0] == "r":
                if last_tag and style(last_tag)[1]:
                    sheet.bold_rows.add(self._number)
                self._number = int(number) if number else self._unusual_row(other)
                row = sheet.rows.setdefault(self._number, [])
                last_letters = last_tag = ""
                rows += 1
            elif empty := _EMPTY_CELL.fullmatch(other):
                last_letters = empty[1]
            else:
                empty_cells += other.endswith("/>")
                last_letters, filled_tag = self._unusual_cell(other, row, last_letters)
                last_tag = filled_tag or last_tag
        if last_tag and style(last_tag)[1]:
            sheet.bold_rows.add(self._number)
        if len(found) - rows - empty_cells != xml.count("</c>") or rows < xml.count("</row>"):
            raise ValueError("not every row and cell was read")

    def _scan_layout(self, xml: str) -> None:
        sheet = self._sheet
        if not sheet.rows or not xml.endswith("</row>"):  # what stands before and after the rows
            xml_around = xml.partition("</row>")[0] + xml.rpartition("</row>")[2] if "</row>" in xml else xml
            for columns in map(attributes, _COLUMNS.findall(xml_around)):
                if _is_hidden(columns):
                    sheet.hide_columns(int(columns["min"]) - 1, int(columns["max"]) - 1)
            sheet.merges += [Merge(*position(first), *position(last)) for first, last in _MERGE.findall(xml_around)]
            sheet.filtered |= bool(_FILTER.search(xml_around))
        for tag in _tags_with("ref=", xml) if "f" in xml else ():  # one letter is found many times faster
            if formula := _SHARED_FORMULA.match(xml, tag):
                found = attributes(formula[1])
                self._formulas[found.get("si", "")] = found.get("ref", "").partition(":")[0], formula[2]
        for tag in _tags_with("hidden=", xml) if "h" in xml else ():
            if (row := _NUMBERED_ROW.match(xml, tag)) and _is_hidden(attributes(row[0])):
                sheet.hidden_rows.add(int(row[1]))

    def _unusual_row(self, tag: str) -> int:
        found = attributes(tag)
        number = int(found.get("r") or self._number + 1)
        if _is_hidden(found):
            self._sheet.hidden_rows.add(number)
        return number

    def _unusual_cell(self, xml: str, row: list[str], last_letters: str) -> tuple[str, str]:
        """Returns the cell's column and, if it has text, its attributes."""
        tag, _, body = xml.partition(">")
        column, letters, kind, tag = _describe(_ROW_IN_REFERENCE.sub("", tag), last_letters)
        value = _VALUE.search(body)
        if "<is" in body:
            text = _string(_runs(body))
        elif value and text_of(value[1]).strip():
            text = self._workbook.style(tag)[0](value[1])
        elif (formula := _FORMULA.search(body)) and not (kind == "str" and "<v" in body):  # "" is a stored result
            text = "=" + self._formula(formula, f"{letters}{self._number}")
        else:
            return letters, ""
        self._sheet.place(row, self._sheet.slot(column), text)
        return letters, tag

    def _formula(self, formula: re.Match[str], reference: str) -> str:
        shared = self._formulas.get(attributes(formula[1]).get("si", "none"))
        if formula[2].strip() or not shared:
            return text_of(formula[2]).removeprefix("=")
        from openpyxl.formula.tokenizer import TokenizerError
        from openpyxl.formula.translate import Translator, TranslatorError

        origin, text = shared[0], text_of(shared[1])
        try:
            return str(Translator("=" + text, origin).translate_formula(reference))[1:]
        except (TokenizerError, TranslatorError):
            return f"{text} (as in {origin})"


@lru_cache(4096)
def _describe(tag: str, last_letters: str) -> tuple[int, str, str, str]:
    """A cell's column, by number and by name; its type; and the attributes that tell how to show it."""
    found = attributes(tag)
    column = position(found["r"])[1] if found.get("r") else position(last_letters)[1] + 1 if last_letters else 0
    kind = found.get("t", "n")
    return column, column_name(column), kind, f's="{found.get("s", "")}" t="{kind}"'


def _tags_with(attribute: str, xml: str) -> Iterator[int]:
    """Where the tags begin that may have an attribute."""
    done = 0
    while (found := xml.find(attribute, done)) >= 0:
        if (tag := xml.rfind("<", done, found)) >= 0:
            yield tag
        done = found + 1


def _is_hidden(found: dict[str, str]) -> bool:
    return is_set(found.get("hidden")) and found.get("outlineLevel", "0") == "0"


def _number(show: Show, stored: str) -> str:
    if show is general and stored.isdigit():
        return stored
    try:
        return show(float(stored))
    except ValueError:  # some writers store text in a cell that they call a number
        return _string(stored)


def _date(xml: str) -> str:
    return iso_moment(text_of(xml))


def _runs(xml: str) -> str:
    if "vertAlign" not in xml:
        return "".join(_RUN.findall(xml))
    runs = (("".join(_RUN.findall(run)), _SUPERSCRIPT.search(run)) for run in xml.split("</r>"))
    return exponents.settle("".join(exponents.mark(text) if is_up else text for text, is_up in runs))


def _string(xml: str) -> str:
    return _unescape(text_of(xml)) if "&" in xml or "_x" in xml else xml


def _unescape(text: str) -> str:
    return _ESCAPE.sub(lambda run: bytes.fromhex(re.sub("[_x]", "", run[0])).decode("utf-16-be", "replace"), text)
