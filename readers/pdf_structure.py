"""What PDFium doesn't tell about a file's structure. pypdf is slow to load, so this is imported only on suspicion."""

import logging
import zlib
from collections.abc import Iterable
from io import BytesIO
from typing import Any

from pypdf import PdfReader
from pypdf.generic import StreamObject

from docsluice.schemas.states import Reason, Unreadable

# Its warnings quote the file.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def _open(data: bytes) -> PdfReader:
    return PdfReader(BytesIO(data[max(data.find(b"%PDF-", 0, 1024), 0) :]))


def refuse_placeholder(data: bytes) -> None:
    """Raises if the pages only stand in for content that lies elsewhere in the file."""
    try:
        reader = _open(data)
        root: Any = reader.root_object
        associated = [file.get_object() for file in _listed(root.get("/AF"))]
        wrapped = any(file.get("/AFRelationship") == "/EncryptedPayload" for file in associated) or any(
            "MicrosoftIRMServices" in name for name in reader.attachments
        )
        portfolio = "/Collection" in root
    except Exception:  # pypdf raises anything on files that PDFium reads well
        return
    if wrapped:
        raise Unreadable(Reason.ENCRYPTED, "a rights-management wrapper: the real PDF is an encrypted attachment")
    if portfolio:
        raise Unreadable(Reason.UNSUPPORTED, "a PDF portfolio: save the files in it one by one")


def damaged_pages(data: bytes, numbers: Iterable[int]) -> set[int]:
    """Those whose content is missing or won't decompress. PDFium shows what it can of them, and reports nothing."""
    try:
        pages = _open(data).pages
        return {number for number in numbers if _is_damaged(pages[number - 1])}
    except Exception:
        # With no second opinion, a file that ends properly is taken at its word.
        return set() if b"%%EOF" in data[-2048:] else set(numbers)


def _listed(entry: Any) -> list[Any]:
    if entry is None:
        return []
    target = entry.get_object()
    return target if isinstance(target, list) else [entry]


def _is_damaged(page: Any) -> bool:
    for reference in _listed(page.get("/Contents")):
        stream = reference.get_object()
        if not isinstance(stream, StreamObject):
            return reference is not stream  # a reference to nothing, and not a plain null
        if stream.get("/Filter") in ("/FlateDecode", ["/FlateDecode"]) and not _inflates(stream._data):
            return True
    return False


def _inflates(compressed: bytes) -> bool:
    """Without the header and the checksum, which sound files get wrong."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    rest = compressed[2:]
    try:
        while rest and not inflater.eof:
            inflater.decompress(rest, 1 << 20)
            rest = inflater.unconsumed_tail
    except zlib.error:
        return False
    return True
