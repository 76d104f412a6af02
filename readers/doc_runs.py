"""Where a Word 97 file keeps its text and the text's looks, and how we change the text in our copy for anydoc."""

import struct
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from docsluice.readers import exponents
from docsluice.schemas.states import Reason, Unreadable

DELETED, HIDDEN, SUPERSCRIPT, POSITION = 0x0800, 0x083C, 0x2A48, 0x4845  # character properties
ENCODINGS = {1: "cp1252", 2: "utf-16-le"}
ENGLISH = struct.pack("<H", 0x409)
WIDE_STAND_INS = [chr(code) for code in range(0xFDD2, 0xFDF0)]  # noncharacters
NARROW_STAND_INS = "¤¦¨¯´¸¬ƒˆ˜‰‚÷¢¼½¾±µ¿¡®©™¥£"  # none is likely in a heading's automatic label, which anydoc adds


class Piece(NamedTuple):
    """The text of a document lies in pieces, each either UTF-16 or one byte a character."""

    start: int
    end: int
    width: int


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


def marked_runs(stream: bytes, tables: bytes) -> Iterator[tuple[int, int, set[int]]]:
    """Where in the stream the text is that is deleted, hidden or raised, and which of those it is."""
    offset, size = struct.unpack_from("<II", stream, 0xFA)
    count = max(size - 4, 0) // 8
    for number in struct.unpack_from(f"<{count}I", tables, offset + 4 + 4 * count) if count else ():
        page = stream[512 * number : 512 * number + 512]
        runs = page[511]
        bounds = struct.unpack_from(f"<{runs + 1}I", page)
        places = page[4 + 4 * runs : 4 + 5 * runs]
        marked = {place: found for place in set(places) if place and (found := _switched_on(page, 2 * place))}
        yield from (
            (bounds[run], bounds[run + 1], marked[place]) for run, place in enumerate(places) if place in marked
        )


def _switched_on(page: bytes, start: int) -> set[int]:
    properties = page[start + 1 : start + 1 + page[start]]
    found = set()
    offset = 0
    while offset + 2 < len(properties):
        code, operand = struct.unpack_from("<HB", properties, offset)
        if code in (DELETED, HIDDEN, SUPERSCRIPT) and operand & 1:
            found.add(code)
        elif code == POSITION and exponents.MIN_HALF_POINTS <= operand < 128:
            found.add(SUPERSCRIPT)
        offset += 2 + (1, 1, 2, 4, 2, 2, 1 + operand, 3)[code >> 13]
    return found


def blanked(stream: bytes, runs: list[tuple[int, int]], pieces: list[Piece]) -> bytes:
    """The stream with the letters of these runs turned into optional hyphens, which show as nothing."""
    changed = bytearray(stream)
    for piece, start, end in _within(runs, pieces):
        for offset in range(start, min(end, len(stream) - 1), piece.width):
            if int.from_bytes(stream[offset : offset + piece.width], "little") >= 0x20:
                changed[offset : offset + piece.width] = b"\x1f\0"[: piece.width]
    return bytes(changed)


def with_stand_ins(stream: bytes, runs: list[tuple[int, int]], pieces: list[Piece]) -> tuple[bytes, dict[int, str]]:
    """Carries raised digits through anydoc as characters that the text lacks. Also gives each one's marked digit."""
    used = set().union(*stories_of(stream, pieces))
    spare = {1: [sign for sign in NARROW_STAND_INS if sign not in used], 2: WIDE_STAND_INS}
    changed, restore = bytearray(stream), {}
    for width, encoding in ENCODINGS.items():
        places: defaultdict[str, list[int]] = defaultdict(list)
        for _, start, end in _within(runs, [piece for piece in pieces if piece.width == width]):
            for offset in range(start, min(end, len(stream) - 1), width):
                letter = stream[offset : offset + width].decode(encoding, "replace").replace("\x1e", "-")
                if letter in exponents.PLAIN:
                    places[letter].append(offset)
        if len(places) <= len(spare[width]):  # or else only a part of a number would be raised
            for (letter, offsets), stand_in in zip(places.items(), spare[width], strict=False):
                restore[ord(stand_in)] = exponents.mark(letter)
                for offset in offsets:
                    changed[offset : offset + width] = stand_in.encode(encoding)
    return bytes(changed), restore


def in_english(stream: bytes) -> bytes:
    """Text of one byte a character is always Western, but anydoc takes the code page of the Word that saved it."""
    return stream[:6] + ENGLISH + stream[8:0x3C] + ENGLISH + stream[0x3E:]


def _within(runs: Iterable[tuple[int, int]], pieces: list[Piece]) -> Iterator[tuple[Piece, int, int]]:
    """The runs, cut to the pieces that they lie in."""
    pieces = sorted(pieces)
    for start, end in runs:
        index = max(bisect_right(pieces, start, key=lambda piece: piece.start) - 1, 0)
        while index < len(pieces) and (piece := pieces[index]).start < end:
            if start < piece.end:
                yield piece, max(start, piece.start), min(end, piece.end)
            index += 1


def stories_of(stream: bytes, pieces: list[Piece]) -> list[str]:
    units = b"".join(
        stream[start:end] if width == 2 else stream[start:end].decode("cp1252", "replace").encode("utf-16-le")
        for start, end, width in pieces
    )
    bounds = [0, *accumulate(2 * length for length in struct.unpack_from("<8I", stream, 0x4C))]
    if bounds[-1] > len(units) or bytes(128) in units[: bounds[1]]:
        raise Unreadable(Reason.CORRUPT, "the file holds less text than it declares")
    return [units[start:end].decode("utf-16-le", "replace") for start, end in pairwise(bounds)]
