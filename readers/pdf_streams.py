"""Finds compressed page content and fonts that are damaged. PDFium reads them as far as it can, and reports nothing."""

import re

from zlib_ng import zlib_ng

from docsluice.readers.expansion import InflateError, Inflation

_STREAM = re.compile(rb"stream\r?\n(?=x[\x01\x5e\x9c\xda]|H[\x0d\x4b\x89\xc7]|h\xde)")
_NOT_CONTENT = re.compile(rb"/(?:Subtype|Type|Length1|N)\b")
_FONT = re.compile(rb"/(?:Length1|Type1C|CIDFontType0C|OpenType)\b")
_STEP = 1 << 20


def has_damaged_stream(data: bytes, *, fonts: bool) -> bool:
    """A quick look at the bytes, which parses nothing and so is only a suspicion."""
    position = 0
    while found := _STREAM.search(data, position):
        start = found.end()
        position = data.find(b"endstream", start)
        if position < 0:
            return True
        dictionary = data[max(start - 1000, 0) : start].rpartition(b"obj")[2]
        wanted = not _NOT_CONTENT.search(dictionary) or (fonts and _FONT.search(dictionary))
        if wanted and not inflates(data[start:position]):
            return True
    return False


def inflates(compressed: bytes, *, proven: bool = False) -> bool:
    """Sound files may leave out the checksum or the last block, but do not get the checksum wrong.

    With `proven`, only a checksum that is right, and ends the data, will do.
    """
    inflation, checksum = Inflation(memoryview(compressed)[2:], _STEP), 1
    try:
        for content in inflation:
            checksum = zlib_ng.adler32(content, checksum)
    except InflateError:
        return not proven and compressed.rstrip(b"\r\n").endswith(b"\0\0\xff\xff")
    if inflation.after is None:
        return not proven and (len(compressed) < 8 or b"\0\0\xff\xff" in compressed[-10:])
    stored = bytes(inflation.after[:4])
    if proven:
        return stored == checksum.to_bytes(4) and not bytes(inflation.after[4:]).strip(b"\0\t\n\r ")
    return len(stored) < 4 or int.from_bytes(stored) in (checksum, 0)
