"""Finds the runs of zeros that a failed disk or download leaves in a PDF. PDFium takes them for white space."""

import re
from functools import cache

from docsluice.readers.pdf_streams import inflates

_HOLE = bytes(512)
_ZEROS = re.compile(rb"\0*+")
_STREAM = re.compile(rb">>\s*+stream\r?\n?")
_STREAM_END = re.compile(rb"\s{0,4}endstream")
_LENGTH = re.compile(rb"/Length\s++(\d{1,10})(\s++\d++\s++R)?")
_NUMBER_OBJECT = re.compile(rb"(?<!\d)(\d{1,10})\s++\d++\s++obj\s*+(\d{1,10})\s*+endobj")
_HOLDS_NO_TEXT = re.compile(rb"/(?:Image|EmbeddedFile|Metadata|FunctionType|ShadingType|Width)\b")
_DEFLATED = re.compile(rb"/Filter\s*+\[?\s*+/Fl")
_WRITTEN_OUT = re.compile(rb"[\s -~]{32}")
_AFTER_PADDING = re.compile(rb"[\s\0]*+(?:\d++\s++\d++\s++obj|xref)")


def has_hole(data: bytes) -> bool:
    """Whether zeros stand where text, or what it needs, may have been. A picture or a font has zeros of its own."""

    mentions = cache(data.__contains__)

    @cache
    def numbers() -> dict[bytes, bytes]:
        return dict(_NUMBER_OBJECT.findall(data))

    def declared_end(dictionary: bytes, start: int) -> int | None:
        length = _LENGTH.search(dictionary)
        size = length and (numbers().get(length[1]) if length[2] else length[1])
        if length and not size and mentions(b"/ObjStm"):  # where the length may be, out of our sight
            return data.find(b"endstream", start)
        return start + int(size) if size and _STREAM_END.match(data, start + int(size)) else None

    done = max(data.find(b"%PDF", 0, 1024), 0)
    last_mark = data.rfind(b"%%EOF")
    stop = last_mark if last_mark > data.rfind(b"endobj") else len(data)  # anything may follow a file's end
    while (hole := data.find(_HOLE, done, stop)) >= 0:
        stream = _stream_around(data, done, hole)
        if stream is None:
            before, done = data[max(done, hole - 64) : hole].rstrip(), _end_of_zeros(data, hole)
            if not (before.endswith((b"endobj", b"%%EOF")) and _AFTER_PADDING.match(data, done)):
                return True
            continue
        dictionary, start = stream
        end, found_end = declared_end(dictionary, start), data.find(b"endstream", hole)
        done = end if end and end > hole else found_end
        if _DEFLATED.search(dictionary) and done > 0 and inflates(data[start:done], proven=True):
            continue
        if done != end:  # the zeros ran on into other objects
            return True
        coded = b"/Filter" in dictionary or mentions(b"/Encrypt")  # neither leaves so many zeros
        if not _HOLDS_NO_TEXT.search(dictionary) and (coded or _is_written_out(data[start:hole])):
            return True
    return False


def _end_of_zeros(data: bytes, start: int) -> int:
    zeros = _ZEROS.match(data, start)
    return zeros.end() if zeros else start


def _stream_around(data: bytes, position: int, hole: int) -> tuple[bytes, int] | None:
    """The dictionary of the stream in which a hole begins, and where its content starts."""
    while opening := _STREAM.search(data, position, hole):
        end = data.find(b"endstream", opening.end(), hole)
        if end < 0:
            return data[position : opening.start()].rpartition(b" obj")[2], opening.end()
        position = end
    return None


def _is_written_out(before_hole: bytes) -> bool:
    """Whether a stream is commands or a character map, and the hole lies in no picture among them."""
    in_picture = max(before_hole.rfind(b"ID "), before_hole.rfind(b"ID\n")) > before_hole.rfind(b"EI")
    return bool(_WRITTEN_OUT.match(before_hole)) and not in_picture
