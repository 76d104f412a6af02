"""What PDFium doesn't tell about a file's structure. pypdf is slow to load, so this is imported only on suspicion."""

import logging
from collections.abc import Iterable, Iterator
from io import BytesIO
from typing import Any

from pypdf import PdfReader
from pypdf.generic import StreamObject

from docsluice.readers.pdf_streams import inflates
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
    """Those whose content or fonts are missing or won't decompress."""
    try:
        pages = _open(data).pages
        sound: set[int] = set()
        return {number for number in numbers if _is_damaged(pages[number - 1], sound)}
    except Exception:
        # With no second opinion, a file that ends properly is taken at its word.
        return set() if b"%%EOF" in data[-2048:] else set(numbers)


def _listed(entry: Any) -> list[Any]:
    if entry is None:
        return []
    target = entry.get_object()
    return target if isinstance(target, list) else [entry]


def _is_damaged(page: Any, sound: set[int]) -> bool:
    """`sound` gathers the ids of the streams that were checked, since pages share their fonts."""
    for reference in [*_listed(page.get("/Contents")), *_font_files(page)]:
        stream = reference.get_object()
        if not isinstance(stream, StreamObject):
            if reference is not stream:  # a reference to nothing, and not a plain null
                return True
        elif id(stream) not in sound:
            if stream.get("/Filter") in ("/FlateDecode", ["/FlateDecode"]) and not inflates(stream._data):
                return True
            sound.add(id(stream))
    return False


def _font_files(page: Any) -> Iterator[Any]:
    """PDFium drops the characters whose glyphs it can't load."""
    for font in _entry(_entry(page, "/Resources"), "/Font").values():
        for face in [font, *_listed(_entry(font, "/DescendantFonts") or None)]:
            yield from (file for key, file in _entry(face, "/FontDescriptor").items() if key.startswith("/FontFile"))


def _entry(owner: Any, key: str) -> Any:
    owner = owner.get_object() if hasattr(owner, "get_object") else owner
    value = owner[key] if isinstance(owner, dict) and key in owner else None
    return value if isinstance(value, dict | list) else {}
