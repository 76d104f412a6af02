"""What a zip archive or an OLE compound file holds, and whether it is locked."""

import io
import zipfile
from collections.abc import Callable
from typing import Any

from docsluice.schemas.document import Format
from docsluice.schemas.limits import MAX_EXPANDED_BYTES
from docsluice.schemas.states import Reason, Unreadable

MIME_TYPES = {
    b"application/hwp+zip": Format.HWPX,
    b"application/vnd.oasis.opendocument.text": Format.ODT,
    b"application/vnd.oasis.opendocument.spreadsheet": Format.ODS,
}
MAIN_PARTS = {
    "word/document.xml": Format.DOCX,
    "ppt/presentation.xml": Format.PPTX,
    "xl/workbook.xml": Format.XLSX,
    "xl/workbook.bin": Format.XLSB,
    "contents/content.hpf": Format.HWPX,
}
# For packages whose main part has an unusual name.
CONTENT_TYPES = {
    b"wordprocessingml.": Format.DOCX,
    b"presentationml.": Format.PPTX,
    b"ms-excel.sheet.binary": Format.XLSB,
    b"spreadsheetml.": Format.XLSX,
}
MANIFEST_BYTES = 4 << 20

HWP_PASSWORD = 1 << 1
HWP_RIGHTS = 1 << 4 | 1 << 8 | 1 << 10  # DRM, and the two kinds of certificate lock
WORD_ENCRYPTED = 1 << 8
POWERPOINT_ENCRYPTED = b"\xdf\xc4\xd1\xf3"

NEEDS_PASSWORD = "the file needs a password"
RIGHTS_MANAGED = "the file is locked by rights management"


def zip_format(data: bytes, extension: str) -> Format:
    return _look_inside("zip", extension, lambda: _package_format(zipfile.ZipFile(io.BytesIO(data))))


def ole_format(data: bytes, extension: str, may_be_workbook: bool) -> Format:
    import olefile

    return _look_inside(
        "OLE", extension, lambda: _compound_format(olefile.OleFileIO(io.BytesIO(data)), may_be_workbook)
    )


def _look_inside(container: str, extension: str, look: Callable[[], Format | None]) -> Format:
    try:
        kind = look()
    except (Unreadable, MemoryError):
        raise
    except Exception:
        raise Unreadable(Reason.CORRUPT, f"the file's {container} container is damaged or cut short") from None
    if kind is None:
        raise Unreadable(
            Reason.HEADER_MISMATCH, f"the file is named .{extension} but is another kind of {container} file"
        )
    return kind


def _package_format(archive: zipfile.ZipFile) -> Format | None:
    members = {member.filename.replace("\\", "/").lstrip("/").lower(): member for member in archive.infolist()}

    def head(name: str) -> bytes:
        return archive.open(members[name]).read(MANIFEST_BYTES) if name in members else b""

    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise Unreadable(Reason.ENCRYPTED, "the file's zip container needs a password")
    if sum(member.file_size for member in archive.infolist()) > MAX_EXPANDED_BYTES:
        raise Unreadable(Reason.TOO_LARGE, f"the file expands to more than {MAX_EXPANDED_BYTES >> 20} MiB")
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in archive.infolist()):
        raise Unreadable(Reason.UNSUPPORTED, "the file's zip container uses a compression that office files do not")
    if b"encryption-data" in head("meta-inf/manifest.xml"):
        raise Unreadable(Reason.ENCRYPTED, NEEDS_PASSWORD)
    for name, kind in MAIN_PARTS.items():
        if name in members:
            return kind
    # An ODF package names its type in either place; the first entry of its manifest is the document itself.
    mime_type = head("mimetype") or head("meta-inf/manifest.xml")
    for declared, signs in ((mime_type, MIME_TYPES), (head("[content_types].xml"), CONTENT_TYPES)):
        if found := [sign for sign in signs if sign in declared]:
            return signs[min(found, key=declared.find)]
    return None


def _compound_format(ole: Any, may_be_workbook: bool) -> Format | None:
    names = ole.root.kids_dict  # in lower case

    def head(name: str, size: int) -> bytes:
        return bytes(ole.openstream(name).read(size)) if name in names else b""

    if "\tdrmcontent" in names or ("encryptedpackage" in names and "encryptioninfo" not in names):
        raise Unreadable(Reason.ENCRYPTED, RIGHTS_MANAGED)
    if "encryptedpackage" in names:
        # Excel opens a workbook with its default password unasked, so the reader tries that.
        if may_be_workbook:
            return Format.XLSX
        raise Unreadable(Reason.ENCRYPTED, NEEDS_PASSWORD)
    if (header := head("fileheader", 40)).startswith(b"HWP Document File"):
        flags = int.from_bytes(header[36:], "little")
        if flags & (HWP_PASSWORD | HWP_RIGHTS):
            raise Unreadable(Reason.ENCRYPTED, NEEDS_PASSWORD if flags & HWP_PASSWORD else RIGHTS_MANAGED)
        return Format.HWP
    if "worddocument" in names:
        if int.from_bytes(head("worddocument", 12)[10:], "little") & WORD_ENCRYPTED:
            raise Unreadable(Reason.ENCRYPTED, NEEDS_PASSWORD)
        return Format.DOC
    if "powerpoint document" in names:
        if "encryptedsummary" in names or head("current user", 16)[12:] == POWERPOINT_ENCRYPTED:
            raise Unreadable(Reason.ENCRYPTED, NEEDS_PASSWORD)
        return Format.PPT
    if "workbook" in names or "book" in names:
        return Format.XLS
    if ole.parsing_issues or not names:
        raise ValueError("the directory is incomplete")
    return None
