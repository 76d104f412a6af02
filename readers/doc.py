"""Word 97 to 2003. anydoc reads the body; it skips headers, footers and text boxes, and shows deleted text."""

import io
import re
import struct
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import anydoc
import olefile

from docsluice.readers import exponents
from docsluice.readers.decoding import decode
from docsluice.readers.layout import BULLET, RUBY_FIELD, Cell, one_section, running_text, table, text_block
from docsluice.readers.numbering import LOWER, UPPER, numeral
from docsluice.schemas.document import Block, Document, Paragraph, ReadOptions
from docsluice.schemas.states import Reason, Unreadable

LIST_STYLES = {"lower_alpha": LOWER, "upper_alpha": UPPER, "lower_roman": "i", "upper_roman": "I"}
WORD_97 = 0xC0
FAST_SAVED, SECOND_TABLE = 1 << 2, 1 << 9
HEADERS, TEXT_BOXES, HEADER_TEXT_BOXES = 2, 6, 7  # among the stories, which follow each other in the text
DELETED, HIDDEN, SUPERSCRIPT, POSITION = 0x0800, 0x083C, 0x2A48, 0x4845  # character properties
WIDE_STAND_INS = range(0xFDD2, 0xFDF0)  # noncharacters
WIDE_EQUATION = re.compile(rb"\x13\0((?: \0)?E\0Q\0(?>(?:(?![\x13-\x15]\0)..){1,400}))(?:\x14\0)?\x15\0", re.DOTALL)


class Piece(NamedTuple):
    """The text of a document lies in pieces, each either UTF-16 or one byte a character."""

    start: int
    end: int
    width: int


def read(data: bytes, options: ReadOptions) -> Document:
    container = io.BytesIO(data)
    ole = olefile.OleFileIO(container)
    stream = ole.openstream("WordDocument").read()
    version, flags = struct.unpack_from("<2xH6xH", stream)
    if version < WORD_97:
        return _read_word_95(stream, flags)
    tables = ole.openstream("1Table" if flags & SECOND_TABLE else "0Table").read()
    pieces = _pieces(stream, tables)
    original, stream = stream, WIDE_EQUATION.sub(_without_reading_aid, stream)
    runs = list(_marked_runs(stream, tables))
    not_shown = {DELETED, HIDDEN} if options.hidden == "skip" else {DELETED}
    if unseen := [(start, end) for start, end, switches in runs if switches & not_shown]:
        stream = _blanked(stream, unseen, pieces)
    restore: dict[int, str] = {}
    if raised := [(start, end) for start, end, switches in runs if SUPERSCRIPT in switches]:
        stream, restore = _with_stand_ins(stream, raised, pieces)
    if stream != original:
        ole.write_stream("WordDocument", stream)  # in our copy only
    stories = [story.translate(restore) if restore else story for story in _stories(stream, pieces)]
    margins = running_text(_lines(stories[HEADERS] + "\r" + stories[HEADER_TEXT_BOXES]), set())
    return one_section(margins + _Converter(container.getvalue(), restore).blocks() + _lines(stories[TEXT_BOXES]))


def _read_word_95(stream: bytes, flags: int) -> Document:
    if flags & FAST_SAVED:
        raise Unreadable(Reason.UNSUPPORTED, "the file was fast-saved by Word 95 or older; save it again as .docx")
    start, end = struct.unpack_from("<II", stream, 0x18)
    if end > len(stream):
        raise EOFError
    text = re.sub(rb"\x13[^\x13-\x15]*[\x14\x15]|[\x00-\x06\x08\x15\x1f]", b"", stream[start:end])
    return one_section(_lines(decode(text.replace(b"\x07\x07", b"\r").replace(b"\x07", b"\t"))))


def _without_reading_aid(field: re.Match[bytes]) -> bytes:
    """The words alone, padded with optional hyphens so that no offset moves."""
    if not (ruby := RUBY_FIELD.fullmatch(field[1].decode("utf-16-le", "replace"))):
        return field[0]
    words = ruby[1].encode("utf-16-le")
    return b"\x1f\0" * ((len(field[0]) - len(words)) // 2 - 2) + words + b"\x1f\0" * 2


def _pieces(stream: bytes, tables: bytes) -> list[Piece]:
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


def _marked_runs(stream: bytes, tables: bytes) -> Iterator[tuple[int, int, set[int]]]:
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


def _blanked(stream: bytes, runs: list[tuple[int, int]], pieces: list[Piece]) -> bytes:
    """The stream with the letters of these runs turned into optional hyphens, which show as nothing."""
    blanked = bytearray(stream)
    for piece, start, end in _within(runs, pieces):
        for offset in range(start, min(end, len(stream) - 1), piece.width):
            if int.from_bytes(stream[offset : offset + piece.width], "little") >= 0x20:
                blanked[offset : offset + piece.width] = b"\x1f\0"[: piece.width]
    return bytes(blanked)


def _with_stand_ins(stream: bytes, runs: list[tuple[int, int]], pieces: list[Piece]) -> tuple[bytes, dict[int, str]]:
    """Carries raised digits through anydoc as characters that the text lacks. Also gives each one's marked digit."""
    used = set().union(*_stories(stream, pieces))
    # anydoc reads a narrow piece in the code page of the file's language, and those agree only on ASCII.
    spare = {1: (code for code in range(0x7E, 0x3A, -1) if chr(code) not in used), 2: iter(WIDE_STAND_INS)}
    stand_ins: dict[tuple[int, str], int | None] = {}
    changed = bytearray(stream)
    for (_, _, width), start, end in _within(runs, pieces):
        for offset in range(start, min(end, len(stream) - 1), width):
            letter = stream[offset : offset + width].decode("utf-16-le" if width == 2 else "cp1252", "replace")
            if letter in exponents.PLAIN:
                if (width, letter) not in stand_ins:
                    stand_ins[width, letter] = next(spare[width], None)
                if code := stand_ins[width, letter]:
                    changed[offset : offset + width] = code.to_bytes(width, "little")
    return bytes(changed), {code: exponents.mark(letter) for (_, letter), code in stand_ins.items() if code}


def _within(runs: Iterable[tuple[int, int]], pieces: list[Piece]) -> Iterator[tuple[Piece, int, int]]:
    """The runs, cut to the pieces that they lie in."""
    pieces = sorted(pieces)
    for start, end in runs:
        index = max(bisect_right(pieces, start, key=lambda piece: piece.start) - 1, 0)
        while index < len(pieces) and (piece := pieces[index]).start < end:
            if start < piece.end:
                yield piece, max(start, piece.start), min(end, piece.end)
            index += 1


def _stories(stream: bytes, pieces: list[Piece]) -> list[str]:
    units = b"".join(
        stream[start:end] if width == 2 else stream[start:end].decode("cp1252", "replace").encode("utf-16-le")
        for start, end, width in pieces
    )
    bounds = [0, *accumulate(2 * length for length in struct.unpack_from("<8I", stream, 0x4C))]
    if bounds[-1] > len(units) or bytes(128) in units[: bounds[1]]:
        raise Unreadable(Reason.CORRUPT, "the file holds less text than it declares")
    return [units[start:end].decode("utf-16-le", "replace") for start, end in pairwise(bounds)]


def _lines(story: str) -> list[Block]:
    shown = []
    fields: list[bool] = []  # for each open field, whether its instructions are still running
    for piece in re.split("([\x13-\x15])", story):
        if piece == "\x13":
            fields.append(True)
        elif piece in ("\x14", "\x15"):
            fields[-1:] = [False] if piece == "\x14" and fields else []
        elif not any(fields):
            shown.append(piece)
    text = re.sub("[\0-\x08\x1f]", "", "".join(shown).translate({7: "\r", 11: "\n", 12: "\r", 30: "-"}))
    return [Paragraph(line.strip()) for line in exponents.settle(text).split("\r") if line.strip()]


class _Converter:
    def __init__(self, data: bytes, restore: dict[int, str]) -> None:
        self.restore = restore
        try:
            self.document = anydoc.to_document(data, "doc")
        except anydoc.ResourceLimitError as error:
            raise Unreadable(Reason.TOO_LARGE, f"the file is past the parser's limit {error.limit}") from None
        self.notes = {note.id: note for note in self.document.notes}
        self.cited: list[str] = []

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for block in self.document.blocks:
            blocks += self._convert([block])
            while self.cited:
                blocks += self._note(self.cited.pop(0))
        return blocks + [block for name in list(self.notes) for block in self._note(name)]

    def _note(self, name: str) -> list[Block]:
        note = self.notes.pop(name, None)
        return self._convert(note.blocks) if note else []

    def _convert(self, sources: list[anydoc.Block], label: str = "") -> list[Block]:
        blocks: list[Block] = []
        for source in sources:
            if (grid := source.table) is not None:
                cells = [
                    Cell(row, column, cell.row_span, cell.col_span, self._convert(cell.blocks))
                    for row, slots in enumerate(grid.grid)
                    for column, slot in enumerate(slots)
                    if (cell := slot.cell) is not None
                ]
                blocks += table(cells)
            elif (listed := source.list) is not None:
                style = LIST_STYLES.get(listed.marker, "1")
                for number, item in enumerate(listed.items, listed.start):
                    marker = f"{item.marker_label or numeral(number, style) + '.'} "
                    blocks += self._convert(item.blocks, BULLET if listed.marker == "bullet" else marker)
            elif (quoted := source.blocks) is not None:
                blocks += self._convert(quoted)
            elif text := (source.text or self._inline(source.content or [])).strip():
                text = exponents.settle(text.translate(self.restore)) if self.restore else text
                blocks.append(text_block(label + text, source.level or 0))
                label = ""
        return blocks if blocks or label in ("", BULLET) else [Paragraph(label.rstrip())]

    def _inline(self, inlines: list[anydoc.Inline]) -> str:
        pieces = []
        for inline in inlines:
            match inline.kind:
                case "link":
                    pieces.append(self._inline(inline.content or []))
                case "line_break":
                    pieces.append("\n")
                case "checkbox":
                    pieces.append("☒" if inline.checked else "☐")
                case "note_ref":
                    self.cited.append(inline.note_id or "")
                case _:
                    pieces.append((inline.text or "").replace("\xad", ""))
        return "".join(pieces)
