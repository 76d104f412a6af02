"""Bytes to blocks, tables and chunks. This is the one dispatch table."""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, cast

from docsluice.schemas.document import Document, Format, ReadOptions
from docsluice.schemas.limits import MAX_NESTING
from docsluice.schemas.states import Reason, Unreadable

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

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
    Format.DOCX: "docx:read",
    Format.DOC: "doc:read",
    Format.ODT: "odt:read",
    Format.RTF: "rtf:read",
    Format.PPTX: "pptx:read",
    Format.PPT: "ppt:read",
    Format.HTML: "html:read",
    Format.MARKDOWN: "markdown:read",
    Format.TEXT: "text:read",
}


def read(data: bytes, kind: Format | str, options: ReadOptions) -> Document:
    """Read a file that passed the header gate. `kind` is its format, or the extension of a plug-in."""
    try:
        if kind in (Format.XLSX, Format.XLS) and data.startswith(b"\xd0\xcf"):
            from docsluice.readers.default_password import unlock

            data, kind = unlock(data, Format(kind))
        elif kind == Format.XLS and not data.startswith(b"\x09"):  # which begins a bare binary worksheet
            from docsluice.readers import spreadsheet_xml

            return spreadsheet_xml.read(data, options)
        if data.startswith(b"PK"):
            from docsluice.readers.expansion import refuse_zip_bomb

            refuse_zip_bomb(data)
        return reader_for(kind)(data, options)
    except (Unreadable, ImportError):  # a broken installation is not the file's fault
        raise
    except MemoryError:
        raise Unreadable(Reason.TOO_LARGE, "reading the file needs more memory than is allowed") from None
    except RecursionError:
        raise Unreadable(Reason.TOO_LARGE, f"the content is nested more than {MAX_NESTING} deep") from None
    except BaseException as error:
        # A panic in a Rust library is no Exception.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        # Only the type: a parser's message may quote the file.
        raise Unreadable(Reason.CORRUPT, f"the {kind} content is damaged ({type(error).__name__})") from None


def reader_for(kind: Format | str) -> Reader:
    if kind in READERS:
        module, name = READERS[Format(kind)].split(":")
        return cast(Reader, getattr(import_module(f"{__name__}.{module}"), name))
    if kind not in _plugins():
        raise Unreadable(Reason.UNSUPPORTED, f"there is no reader for .{kind} files")
    return cast(Reader, _plugins()[kind].load())


def plugin_extensions() -> frozenset[str]:
    return frozenset(_plugins())


@cache
def _plugins() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {entry.name.lower().lstrip("."): entry for entry in entry_points(group="docsluice.readers")}
