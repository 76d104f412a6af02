"""Bytes to blocks, tables and chunks. This is the one dispatch table."""

from collections.abc import Callable
from importlib import import_module

from docsluice.schemas.document import Document, Format, ReadOptions

Reader = Callable[[bytes, ReadOptions], Document]

# Named, not imported: a process pays only for the formats that it meets.
READERS: dict[Format, str] = {
    Format.XLSX: "xlsx:read",
    Format.XLSB: "xlsb:read",
    Format.XLS: "xls:read",
    Format.ODS: "ods:read",
    Format.CSV: "delimited:read",
    Format.PDF: "pdf:read",
    Format.HWP: "hwp:read",
    Format.HWP3: "hwp3:read",
    Format.HWPX: "hwpx:read",
    Format.DOCX: "office:read_docx",
    Format.DOC: "office:read_doc",
    Format.ODT: "office:read_odt",
    Format.RTF: "office:read_rtf",
    Format.PPTX: "office:read_pptx",
    Format.PPT: "office:read_ppt",
    Format.HTML: "html:read",
    Format.MARKDOWN: "markdown:read",
    Format.TEXT: "text:read",
}


def reader_for(kind: Format) -> Reader:
    module, name = READERS[kind].split(":")
    reader: Reader = getattr(import_module(f"{__name__}.{module}"), name)
    return reader
