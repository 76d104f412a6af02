"""The request list as a CSV file or a workbook, with only what a customer should see."""

import csv
import io
import re
import unicodedata
from collections.abc import Sequence
from datetime import date

from docsluice.request_list import Request
from docsluice.request_wording import HEADINGS, Language

Row = list[str | date]

# XML cannot hold most of these, and the rest would break a line or disguise a name.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
# Also after a semicolon, where Excel cuts the line in countries that separate by it.
_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")
_EXCEL_ESCAPE = re.compile(r"_(?=x[0-9A-Fa-f]{4}_)")
WIDEST = 56
HEADER_ROW = 4


def printable(name: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", name)


def table(requests: Sequence[Request], language: Language) -> list[Row]:
    """The header, then a row for each. The project has a column only where there are several."""
    headings = HEADINGS[language]
    rows: list[Row] = [[headings.project, *headings.columns]]
    for request in requests:
        texts = request.project, request.file, request.problem, request.send
        rows.append([*map(printable, texts), request.since.date()])
    return rows if len({request.project for request in requests}) > 1 else [row[1:] for row in rows]


def as_csv(requests: Sequence[Request], language: Language) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([_FORMULA.sub(r"\1'", str(cell)) for cell in row] for row in table(requests, language))
    return text.getvalue().encode("utf-8-sig")  # without the mark, Korean Excel reads it as CP949


def as_xlsx(requests: Sequence[Request], language: Language) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.properties import PageSetupProperties

    headings, rows = HEADINGS[language], table(requests, language)
    book = Workbook(write_only=True)
    book.properties.creator, book.properties.title = "docsluice", headings.title
    face = "맑은 고딕" if language == "ko" else "Calibri"
    plain, white = Font(face, 11), Font(face, 11, bold=True, color="FFFFFF")
    wrapped, ruled = Alignment("left", "center", wrap_text=True, indent=1), Border(bottom=Side("thin", color="D0D5DD"))
    for style in (
        NamedStyle("List title", Font(face, 16, bold=True)),
        NamedStyle("List note", plain),
        NamedStyle("List header", white, PatternFill("solid", "1F3A5F"), ruled, wrapped),
        NamedStyle("List text", plain, border=ruled, alignment=wrapped, number_format="@"),
        NamedStyle("List date", plain, border=ruled, alignment=wrapped, number_format="yyyy-mm-dd"),
    ):
        book.add_named_style(style)

    sheet = book.create_sheet(headings.title)
    widths = [min(WIDEST, max(map(_width, column)) + 5) for column in zip(*rows, strict=True)]
    for number, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(number)].width = width
    sheet.freeze_panes = f"A{HEADER_ROW + 1}"
    sheet.auto_filter.ref = f"A{HEADER_ROW}:{get_column_letter(len(widths))}{HEADER_ROW + len(requests)}"
    sheet.sheet_view.showGridLines = False
    sheet.sheet_properties.pageSetUpPr = PageSetupProperties(fitToPage=True)
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.print_title_rows = f"{HEADER_ROW}:{HEADER_ROW}"

    def styled(value: str | date, style: str) -> object:
        cell = WriteOnlyCell(sheet)
        if isinstance(value, date):
            cell.style, cell.value = "List date", value
        else:
            cell.style, cell.value = style, _EXCEL_ESCAPE.sub("_x005F_", value)
            cell.data_type = "s"  # openpyxl takes "=1+1" for a formula
        return cell

    sheet.append([styled(headings.title, "List title")])
    sheet.append([styled(headings.request if requests else headings.nothing, "List note")])
    sheet.append([])
    for number, row in enumerate(rows, HEADER_ROW):
        lines = max(_width(value) // (width - 4) + 1 for value, width in zip(row, widths, strict=True))
        sheet.row_dimensions[number].height = min(16 * lines + 8, 409)  # the most that Excel allows
        sheet.append([styled(value, "List header" if number == HEADER_ROW else "List text") for value in row])
    saved = io.BytesIO()
    book.save(saved)
    return saved.getvalue()


def _width(value: str | date) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in str(value))
