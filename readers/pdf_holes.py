"""Finds the runs of zeros that a failed disk or download leaves in a PDF. PDFium takes them for white space."""

import re
from functools import cached_property

from docsluice.readers.pdf_streams import inflates

_HOLE = bytes(512)
_RUN = re.compile(_HOLE + rb"\0*+")
_DISK_BLOCK = 4096
_ZEROS_BESIDE = 8  # the bytes next to a lost block may happen to be zeros too
_LENGTH_ERROR = 32  # too few bytes to hide another object
_STREAM = re.compile(rb">>\s*+stream\r?\n?")
_STREAM_END = re.compile(rb"\s{0,4}endstream")
_LENGTH = re.compile(rb"/Length\s++(\d{1,10})(\s++\d++\s++R)?")
_NUMBER_OBJECT = re.compile(rb"(?<!\d)(\d{1,10})\s++\d++\s++obj\s*+(\d{1,10})\s*+endobj")
_DEFLATED = re.compile(rb"/Filter\s*+\[?\s*+/Fl")
_FORM = re.compile(rb"/Subtype\s*+/Form\b")
_PICTURE = re.compile(rb"/Width\b")
_HOLDS_NO_TEXT = re.compile(rb"/(?:EmbeddedFile|Metadata|FunctionType|ShadingType)\b")
_WRITTEN_OUT = re.compile(rb"[\s -~]{32}")
_PALETTE = re.compile(rb"/Indexed[^()]{1,200}+\((?:[^\\]|\\.){3,1100}?\)\s*+\]", re.DOTALL)
# Pixels may spell the closing word too, but commands follow only the real one. Without it, the next picture ends this.
_INLINE_PICTURE = re.compile(
    rb"\bBI\s*+/.{0,2000}?(?<![A-Z/])ID\s.*?(?:(EI)(?!\S|.{0,8}[^\s -~])|(?=\sBI\s*+/[A-Z])|\Z)", re.DOTALL
)
_AFTER_PADDING = re.compile(rb"[\s\0]*+(?:\d++\s++\d++\s++obj|xref)")


def has_hole(data: bytes, *, scans: bool) -> bool:
    """Whether zeros stand where text, or what it needs, may have been. `scans`: a picture may hold the text."""
    file = _File(data)
    done = max(data.find(b"%PDF", 0, 1024), 0)
    last_mark = data.rfind(b"%%EOF")
    stop = last_mark if last_mark > data.rfind(b"endobj") else len(data)  # anything may follow a file's end
    last_hole = data.rfind(_HOLE, done, stop)
    while done <= last_hole:
        opening = _STREAM.search(data, done, stop)
        objects = _PALETTE.sub(b"", data[done : opening.start() if opening else stop])
        if _has_hole_in_objects(objects):
            return True
        if not opening:
            break
        dictionary, start = objects.rpartition(b" obj")[2], opening.end()
        done, as_declared = file.end_of_stream(dictionary, start)
        if data.find(_HOLE, start, done) < 0 or file.is_proven_sound(dictionary, start, done):
            continue
        # Where the end is not as declared, the zeros ran on into other objects.
        if not as_declared or file.lost_text(dictionary, start, done, scans):
            return True
    return False


def _has_hole_in_objects(objects: bytes) -> bool:
    done = 0
    while run := _RUN.search(objects, done):
        padding = objects[done : run.start()].rstrip().endswith((b"endobj", b"%%EOF"))
        if not (padding and (following := _AFTER_PADDING.match(objects, run.end()))):
            return True
        done = following.end()
    return False


class _File:
    def __init__(self, data: bytes) -> None:
        self._data = data

    @cached_property
    def _numbers(self) -> dict[bytes, bytes]:
        return dict(_NUMBER_OBJECT.findall(self._data))

    @cached_property
    def _packs_objects(self) -> bool:
        return b"/ObjStm" in self._data

    @cached_property
    def _encrypted(self) -> bool:
        return b"/Encrypt" in self._data

    def end_of_stream(self, dictionary: bytes, start: int) -> tuple[int, bool]:
        """Where a stream ends, and whether its dictionary agrees."""
        length = _LENGTH.search(dictionary)
        size = length and (self._numbers.get(length[1]) if length[2] else length[1])
        if size and _STREAM_END.match(self._data, start + int(size)):
            return start + int(size), True
        if (end := self._data.find(b"endstream", start)) < 0:
            return len(self._data), False
        if size:
            return end, end <= start + int(size) + _LENGTH_ERROR
        return end, bool(length) and self._packs_objects  # where the length may be, out of our sight

    def is_proven_sound(self, dictionary: bytes, start: int, end: int) -> bool:
        return bool(_DEFLATED.search(dictionary)) and inflates(self._data[start:end], proven=True)

    def lost_text(self, dictionary: bytes, start: int, end: int, scans: bool) -> bool:
        """For a stream with zeros in it. A picture or a font has zeros of its own."""
        form = _FORM.search(dictionary)
        if not form and _PICTURE.search(dictionary):
            return scans and self._is_damaged_picture(dictionary, start, end)
        if not form and _HOLDS_NO_TEXT.search(dictionary):
            return False
        if b"/Filter" in dictionary or self._encrypted:  # neither leaves so many zeros
            return True
        content = self._data[start:end]
        if not (form or _WRITTEN_OUT.match(_RUN.sub(b"", content))):
            return False  # it is neither commands nor a character map
        return _HOLE in _INLINE_PICTURE.sub(lambda picture: b"" if picture[1] else picture[0], content)

    def _is_damaged_picture(self, dictionary: bytes, start: int, end: int) -> bool:
        if _DEFLATED.search(dictionary):
            return not inflates(self._data[start:end])
        # With no checksum, only their place tells lost blocks from an even margin, which JPEG too writes as zeros.
        runs = _RUN.finditer(self._data, start, end)
        return any(max(-run.start() % _DISK_BLOCK, run.end() % _DISK_BLOCK) <= _ZEROS_BESIDE for run in runs)
