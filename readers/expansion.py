"""Expanding compressed data, within limits that hold whatever sizes it declares."""

import io
import struct
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from typing import cast

from zlib_ng import zlib_ng

from docsluice.schemas.limits import MAX_BODY_BYTES, MAX_EXPANDED_BYTES
from docsluice.schemas.states import Reason, Unreadable

DEFLATE_BEST_RATIO = 1032
STEP = 1 << 16

InflateError = cast(type[Exception], zlib_ng.error)  # its stubs call it an instance


def refuse_zip_bomb(data: bytes) -> None:
    """Measure members, largest first, until the rest could not reach the limit even at deflate's best ratio."""
    if len(data) * DEFLATE_BEST_RATIO <= MAX_EXPANDED_BYTES or not zipfile.is_zipfile(io.BytesIO(data)):
        return
    members = [
        member
        for member in zipfile.ZipFile(io.BytesIO(data)).infolist()
        if member.compress_type == zipfile.ZIP_DEFLATED
    ]
    unmeasured = sum(member.compress_size for member in members)
    room = MAX_EXPANDED_BYTES
    for member in sorted(members, key=lambda member: -member.compress_size):
        if unmeasured * DEFLATE_BEST_RATIO <= room:
            return
        unmeasured -= member.compress_size
        with suppress(InflateError, zipfile.BadZipFile):  # the reader knows whether this member matters
            for piece in _pieces(data, member, STEP):
                room -= len(piece)
                if room < 0:
                    raise too_large(MAX_EXPANDED_BYTES)


def expand(archive: bytes, member: zipfile.ZipInfo, size: int) -> Iterator[bytes]:
    """A member of a zip archive, in pieces of at most `size` bytes. `zipfile` takes three times as long."""
    left, checksum = member.file_size, 0
    for piece in _pieces(archive, member, size):
        piece = piece[:left]
        left, checksum = left - len(piece), zlib_ng.crc32(piece, checksum)
        yield piece
        if not left:
            break
    if checksum != member.CRC:
        raise zipfile.BadZipFile("a member does not match its checksum")


def _pieces(archive: bytes, member: zipfile.ZipInfo, size: int) -> Iterator[bytes]:
    if member.header_offset < 0 or not archive.startswith(b"PK\3\4", member.header_offset):
        raise zipfile.BadZipFile("a member is not where the directory says")
    start = member.header_offset + 30 + sum(struct.unpack_from("<HH", archive, member.header_offset + 26))
    packed = memoryview(archive)[start : start + member.compress_size]
    if member.compress_type == zipfile.ZIP_STORED:
        yield from (bytes(packed[at : at + size]) for at in range(0, len(packed), size))
        return
    yield from Inflation(packed, size)


class Inflation:
    """A raw deflate stream, in pieces of at most `size` bytes."""

    def __init__(self, packed: memoryview, size: int) -> None:
        self._packed, self._size = packed, size
        self.after: memoryview | None = None  # what follows the stream, once it has ended properly

    def __iter__(self) -> Iterator[bytes]:
        inflater = zlib_ng.decompressobj(-zlib_ng.MAX_WBITS)
        # A little at a time, as each call copies all the input that it leaves.
        for at in range(0, len(self._packed), self._size):
            rest: bytes | memoryview = self._packed[at : at + self._size]
            taken = at + len(rest)
            while not inflater.eof and (piece := inflater.decompress(rest, self._size)):
                yield piece
                rest = inflater.unconsumed_tail
            if inflater.eof:
                self.after = self._packed[taken - len(inflater.unused_data) :]
                return


def inflate(packed: bytes, limit: int = MAX_BODY_BYTES, *, checked: bool = False) -> bytes:
    """Expand a raw deflate stream, which must be whole. `checked`: a checksum may follow it, as in gzip."""
    inflater = zlib_ng.decompressobj(-zlib_ng.MAX_WBITS)
    data = inflater.decompress(packed, limit + 1)
    if len(data) > limit:
        raise too_large(MAX_BODY_BYTES)
    if not inflater.eof:
        raise InflateError("the stream is cut short")
    if checked and int.from_bytes(inflater.unused_data[:4], "little") not in (0, zlib_ng.crc32(data)):
        raise InflateError("the stream does not match its checksum")
    return data


def too_large(limit: int) -> Unreadable:
    return Unreadable(Reason.TOO_LARGE, f"the file's content expands to more than {limit >> 20} MiB")
