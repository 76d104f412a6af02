"""Where a Word 97 file keeps its text and the text's looks, and how we change them in our copy for anydoc."""

import re
import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from docsluice.readers import exponents
from docsluice.schemas.states import Reason, Unreadable

DELETED, HIDDEN, STRUCK, SUPERSCRIPT, POSITION = 0x0800, 0x083C, 0x0837, 0x2A48, 0x4845  # character properties
STRUCK_ON, STRUCK_OFF = struct.pack("<HB", STRUCK, 1), struct.pack("<HB", STRUCK, 0)


class Piece(NamedTuple):
    """The text of a document lies in pieces, each either UTF-16 or one byte a character."""

    start: int
    end: int
    width: int


class Looks(NamedTuple):
    """A list of character properties: where it lies in the stream, what it switches on, and the text that has it."""

    place: int
    switches: set[int]
    runs: list[tuple[int, int]]


def pieces_of(stream: bytes, tables: bytes) -> list[Piece]:
    (offset,) = struct.unpack_from("<I", stream, 0x1A2)
    while tables[offset] == 1:
        offset += 3 + int.from_bytes(tables[offset + 1 : offset + 3], "little")
    count = (int.from_bytes(tables[offset + 1 : offset + 5], "little") - 4) // 12
    bounds = struct.unpack_from(f"<{count + 1}I", tables, offset + 5)
    pieces = []
    for index in range(count):
        (place,) = struct.unpack_from("<I", tables, offset + 9 + 4 * count + 8 * index + 2)
        start, width = ((place & 0x3FFFFFFF) // 2, 1) if place >> 30 & 1 else (place, 2)
        pieces.append(Piece(start, start + width * (bounds[index + 1] - bounds[index]), width))
    return pieces


def looks_of(stream: bytes, tables: bytes) -> Iterator[Looks]:
    """Those that delete, hide, strike or raise text."""
    offset, size = struct.unpack_from("<II", stream, 0xFA)
    count = max(size - 4, 0) // 8
    for number in struct.unpack_from(f"<{count}I", tables, offset + 4 + 4 * count) if count else ():
        page = stream[512 * number : 512 * number + 512]
        runs = page[511]
        bounds = struct.unpack_from(f"<{runs + 1}I", page)
        places = page[4 + 4 * runs : 4 + 5 * runs]
        for place in set(places):
            if place and (switches := _switched_on(page, 2 * place)):
                spans = [span for span, at in zip(pairwise(bounds), places, strict=False) if at == place]
                yield Looks(512 * number + 2 * place, switches, spans)


def _properties(stream: bytes, place: int) -> Iterator[tuple[int, int, bytes]]:
    """Each one's code, the first byte of its value, and the whole of it."""
    listed = stream[place + 1 : place + 1 + stream[place]]
    start = 0
    while start + 2 < len(listed):
        code, operand = struct.unpack_from("<HB", listed, start)
        end = start + 2 + (1, 1, 2, 4, 2, 2, 1 + operand, 3)[code >> 13]
        yield code, operand, listed[start:end]
        start = end


def _switched_on(page: bytes, place: int) -> set[int]:
    found = set()
    for code, operand, _ in _properties(page, place):
        if code in (DELETED, HIDDEN, STRUCK, SUPERSCRIPT) and operand & 1:
            found.add(code)
        elif code == POSITION and exponents.MIN_HALF_POINTS <= operand < 128:
            found.add(SUPERSCRIPT)
    return found


def blanked(stream: bytes, runs: list[tuple[int, int]], pieces: list[Piece]) -> bytes:
    """The stream with the letters of these runs turned into optional hyphens, which show as nothing."""
    changed = bytearray(stream)
    for piece, start, end in _within(runs, pieces):
        for offset in range(start, min(end, len(stream) - 1), piece.width):
            if int.from_bytes(stream[offset : offset + piece.width], "little") >= 0x20:
                changed[offset : offset + piece.width] = b"\x1f\0"[: piece.width]
    return bytes(changed)


def struck_where_raised(stream: bytes, tables: bytes, every: list[Looks]) -> tuple[bytes, bytes]:
    """Both streams, with the raised text struck and no other. anydoc reports what is struck, not what is raised."""
    changed = bytearray(stream)
    for place, switches, _ in every:
        kept = [whole for code, _, whole in _properties(stream, place) if code not in (STRUCK, SUPERSCRIPT, POSITION)]
        listed = STRUCK_ON * (SUPERSCRIPT in switches) + b"".join(kept)  # no longer than it was
        changed[place : place + 1 + len(listed)] = bytes([len(listed)]) + listed
    start, size = struct.unpack_from("<II", stream, 0xA2)
    styles = re.sub(rb"\x37\x08[\x01\x81]", STRUCK_OFF, tables[start : start + size])
    return bytes(changed), tables[:start] + styles + tables[start + size :]


def _within(runs: Iterable[tuple[int, int]], pieces: list[Piece]) -> Iterator[tuple[Piece, int, int]]:
    """The runs, cut to the pieces that they lie in."""
    pieces = sorted(pieces)
    for start, end in runs:
        index = max(bisect_right(pieces, start, key=lambda piece: piece.start) - 1, 0)
        while index < len(pieces) and (piece := pieces[index]).start < end:
            if start < piece.end:
                yield piece, max(start, piece.start), min(end, piece.end)
            index += 1


def stories_of(stream: bytes, pieces: list[Piece], raised: list[tuple[int, int]]) -> list[str]:
    """The texts that follow the body: notes, headers and so on. What is raised in them is marked."""
    units = b"".join(
        stream[start:end] if width == 2 else stream[start:end].decode("cp1252", "replace").encode("utf-16-le")
        for start, end, width in pieces
    )
    bounds = list(accumulate(struct.unpack_from("<8I", stream, 0x4C)))
    if 2 * bounds[-1] > len(units) or bytes(128) in units[: 2 * bounds[0]]:
        raise Unreadable(Reason.CORRUPT, "the file holds less text than it declares")
    in_stream = bytearray(len(stream))
    for start, end in raised:
        in_stream[start:end] = b"\1" * len(in_stream[start:end])
    is_raised = b"".join(in_stream[start:end:width] for start, end, width in pieces)
    return [_marked(units[2 * start : 2 * end], is_raised[start:end]) for start, end in pairwise(bounds)]


def _marked(units: bytes, is_raised: bytes) -> str:
    """No mark spans a control character, so fields can be cut out later."""
    texts = []
    for run in re.finditer(b"\0+|\1+", is_raised):
        text = units[2 * run.start() : 2 * run.end()].decode("utf-16-le", "replace")
        texts.append(re.sub("[^\0-\x1d]+", lambda words: exponents.mark(words[0]), text) if run[0][0] else text)
    return "".join(texts)
