"""Excel 2003's XML spreadsheet, which web systems export as .xls."""

from functools import partial

from docsluice.readers import exponents
from docsluice.readers.number_formats import formatter, iso_moment
from docsluice.readers.package import NAME, Element, attribute, parse_xml, whole_number
from docsluice.readers.sheets import Listed, Sheet, assemble
from docsluice.schemas.document import Document, Merge, ReadOptions

NAMED_FORMATS = {"Percent": "0.00%", "Fixed": "0.00", "Standard": "#,##0.00", "Scientific": "0.00E+00"}
NAMED_FORMATS |= dict.fromkeys(("General Number", "Currency", "Euro Currency", "Yes/No", "True/False", "On/Off"), "")


def read(data: bytes, options: ReadOptions) -> Document:
    workbook = parse_xml(data)
    formats = {
        attribute(style, "ID"): attribute(style.find("{*}NumberFormat"), "Format")
        for style in workbook.iterfind("{*}Styles/{*}Style")
    }
    listed = [
        Listed(
            attribute(worksheet, "Name"),
            worksheet.findtext("{*}WorksheetOptions/{*}Visible", "").endswith("Hidden"),
            partial(_fill, worksheet, formats),
        )
        for worksheet in workbook.iterchildren("{*}Worksheet")
    ]
    return assemble(listed, options)


def _fill(worksheet: Element, formats: dict[str, str], sheet: Sheet) -> None:
    sheet.filtered = worksheet.find("{*}AutoFilter") is not None
    column = number = 0
    for element in worksheet.iterfind("{*}Table/{*}Column"):
        first = _count(element, "Index") or column + 1
        column = first + _count(element, "Span")
        if _count(element, "Hidden"):
            sheet.hide_columns(first - 1, column - 1)
    for row in worksheet.iterfind("{*}Table/{*}Row"):
        number = _count(row, "Index") or number + 1
        if _count(row, "Hidden"):
            sheet.hidden_rows.add(number)
        column = 0
        for cell in row.iterchildren("{*}Cell"):
            first = _count(cell, "Index") or column + 1
            column, down = first + _count(cell, "MergeAcross"), _count(cell, "MergeDown")
            if down or column > first:
                sheet.merges.append(Merge(number, first - 1, number + down, column - 1))
            sheet.put(number, first - 1, _shown(cell, formats.get(attribute(cell, "StyleID"), "")))
        number += _count(row, "Span")


def _count(element: Element, name: str) -> int:
    return whole_number(attribute(element, name), 0)


def _shown(cell: Element, code: str) -> str:
    data = cell.find("{*}Data")
    if data is None:
        return attribute(cell, "Formula")
    text = exponents.settle(_marked_text(data))
    match attribute(data, "Type"):
        case "DateTime":
            return iso_moment(text)
        case "Boolean":
            return "FALSE" if text == "0" else "TRUE"
        case "Number" if text.lstrip("-").replace(".", "", 1).replace("E-", "", 1).replace("E+", "", 1).isdecimal():
            return formatter(NAMED_FORMATS.get(code, code))(float(text))
        case _:
            return text


def _marked_text(element: Element) -> str:
    text = "".join([element.text or "", *(_marked_text(child) + (child.tail or "") for child in element)])
    return exponents.mark(text) if NAME[element.tag] == "Sup" else text
