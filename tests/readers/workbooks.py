"""Small workbooks, written byte by byte where no library writes the format."""

import io
import struct
import zipfile

import openpyxl

from docsluice.readers.chunker import chunk
from docsluice.schemas.document import Grid, ReadOptions

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def links(*targets):
    listed = "".join(
        f'<Relationship Id="r{number}" Type="{LINKS}/{kind}" Target="{path}"/>'
        for number, (kind, path) in enumerate(targets)
    )
    return f"<Relationships>{listed}</Relationships>"


def xlsx_of(*sheets, **members):
    """From each sheet's whole XML; None lists a sheet whose part is missing."""
    listed = "".join(f'<sheet name="S{number}" r:id="r{number}"/>' for number in range(len(sheets)))
    return zipped(
        {
            "xl/workbook.xml": f'<workbook xmlns="{MAIN}" xmlns:r="{LINKS}"><sheets>{listed}</sheets></workbook>',
            "xl/_rels/workbook.xml.rels": links(*(("worksheet", f"s{number}.xml") for number in range(len(sheets)))),
            **{f"xl/s{number}.xml": sheet for number, sheet in enumerate(sheets) if sheet is not None},
            **members,
        }
    )


def sheet_xml(rows):
    return f'<worksheet xmlns="{MAIN}"><sheetData>{rows}</sheetData></worksheet>'


def book_of(rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book):
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


def cells_of(document, sheet=0):
    """Row number to cells."""
    grid = next(block for block in document.parts[sheet].blocks if isinstance(block, Grid))
    return {number: row for number, row in zip(grid.row_numbers, grid.rows, strict=True) if any(row)}


def text_of(document):
    return "\n".join(piece.content for piece in chunk(document, ReadOptions()))


def xls_record(kind, layout="", *values, tail=b""):
    body = struct.pack("<" + layout, *values) + tail
    return struct.pack("<HH", kind, len(body)) + body


def xlsb_record(kind, layout="", *values, tail=b""):
    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    body = struct.pack("<" + layout, *values) + tail
    return number(kind) + number(len(body)) + body


def xlsb_string(text):
    return struct.pack("<I", len(text)) + text.encode("utf-16-le")
