"""Workbooks that Excel encrypts with a built-in password, and opens without asking."""

import io
import struct
import zipfile

import olefile

from docsluice.schemas.document import Format
from docsluice.schemas.states import Reason, Unreadable

PASSWORD = "VelvetSweatshop"
FILE_PASS = 0x2F


def unlock(data: bytes, kind: Format) -> tuple[bytes, Format]:
    """The plain bytes of a workbook in an OLE container, and their format."""
    if kind is Format.XLS and not _is_encrypted_xls(data):
        return data, kind
    import msoffcrypto

    plain = io.BytesIO()
    try:
        workbook = msoffcrypto.OfficeFile(io.BytesIO(data))
        workbook.load_key(password=PASSWORD)
        workbook.decrypt(plain)
        if kind is Format.XLSX and "xl/workbook.bin" in zipfile.ZipFile(plain).namelist():
            kind = Format.XLSB
    except MemoryError:
        raise
    except Exception:
        raise Unreadable(Reason.ENCRYPTED, "the file needs a password") from None
    return plain.getvalue(), kind


def _is_encrypted_xls(data: bytes) -> bool:
    ole = olefile.OleFileIO(io.BytesIO(data))
    entry = ole.root.kids_dict.get("workbook") or ole.root.kids_dict["book"]
    if entry.size < ole.minisectorcutoff:
        head = ole.openstream(entry.name).read()
    else:  # the first sector is enough, and olefile would gather them all
        start = (entry.isectStart + 1) * ole.sectorsize
        head = data[start : start + ole.sectorsize]
    offset = 0
    while offset + 4 <= min(len(head), 512):
        record, size = struct.unpack_from("<HH", head, offset)
        if record == FILE_PASS:
            return True
        offset += 4 + size
    return False
