"""Limits on what compressed data may grow to, whatever sizes it declares."""

import io
import struct
import zipfile
import zlib

from docsluice.schemas.limits import MAX_BODY_BYTES, MAX_EXPANDED_BYTES
from docsluice.schemas.states import Reason, Unreadable

DEFLATE_BEST_RATIO = 1032
STEP = 1 << 14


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
        # zipfile stops at the declared size, so it would never see a lie.
        start = member.header_offset + 30 + sum(struct.unpack_from("<HH", data, member.header_offset + 26))
        packed = memoryview(data)[start : start + member.compress_size]
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        for offset in range(0, len(packed), STEP):
            try:
                room -= len(inflater.decompress(packed[offset : offset + STEP]))
            except zlib.error:
                break  # the reader knows whether this member matters
            if room < 0:
                raise too_large(MAX_EXPANDED_BYTES)
            if inflater.eof:
                break


def inflate(packed: bytes, limit: int = MAX_BODY_BYTES) -> bytes:
    """Expand a raw deflate stream, which must be whole."""
    inflater = zlib.decompressobj(-zlib.MAX_WBITS)
    data = inflater.decompress(packed, limit + 1)
    if len(data) > limit:
        raise too_large(MAX_BODY_BYTES)
    if not inflater.eof:
        raise zlib.error("the stream is cut short")
    return data


def too_large(limit: int) -> Unreadable:
    return Unreadable(Reason.TOO_LARGE, f"the file's content expands to more than {limit >> 20} MiB")
