"""Finds compressed page content and fonts that are damaged. PDFium reads them as far as it can, and reports nothing."""

import re

from zlib_ng import zlib_ng

from docsluice.readers.expansion import InflateError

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
    inflater = zlib_ng.decompressobj(-zlib_ng.MAX_WBITS)
    rest, checksum = compressed[2:], 1
    try:
        while not inflater.eof and (content := inflater.decompress(rest, _STEP)):
            rest, checksum = inflater.unconsumed_tail, zlib_ng.adler32(content, checksum)
    except InflateError:
        return not proven and compressed.rstrip(b"\r\n").endswith(b"\0\0\xff\xff")
    if proven:
        return inflater.unused_data[:4] == checksum.to_bytes(4) and not inflater.unused_data[4:].strip()
    if not inflater.eof:
        return len(compressed) < 8 or b"\0\0\xff\xff" in compressed[-10:]
    stored = inflater.unused_data[:4]
    return len(stored) < 4 or int.from_bytes(stored, "big") in (checksum, 0)
