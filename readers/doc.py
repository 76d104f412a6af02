"""Word 97 to 2003. anydoc reads the body; it skips headers, footers and text boxes, and shows deleted text."""

import io
import re
import struct
from collections.abc import Sequence

import anydoc
import olefile

from docsluice.readers import doc_runs, exponents
from docsluice.readers.decoding import decode
from docsluice.readers.doc_runs import DELETED, HIDDEN, SUPERSCRIPT
from docsluice.readers.layout import BULLET, RUBY_FIELD, Cell, one_section, running_text, table, text_block
from docsluice.readers.numbering import LOWER, UPPER, numeral
from docsluice.schemas.document import Block, Document, Paragraph, ReadOptions
from docsluice.schemas.states import Reason, Unreadable

LIST_STYLES = {"lower_alpha": LOWER, "upper_alpha": UPPER, "lower_roman": "i", "upper_roman": "I"}
WORD_97 = 0xC0
FAST_SAVED, SECOND_TABLE = 1 << 2, 1 << 9
HEADERS, TEXT_BOXES, HEADER_TEXT_BOXES = 2, 6, 7  # among the stories, which follow each other in the text
WIDE_EQUATION = re.compile(rb"\x13\0((?: \0)?E\0Q\0(?>(?:(?![\x13-\x15]\0)..){1,400}))(?:\x14\0)?\x15\0", re.DOTALL)


def read(data: bytes, options: ReadOptions) -> Document:
    container = io.BytesIO(data)
    ole = olefile.OleFileIO(container)
    stream = ole.openstream("WordDocument").read()
    version, flags = struct.unpack_from("<2xH6xH", stream)
    if version < WORD_97:
        return _read_word_95(stream, flags)
    tables = ole.openstream("1Table" if flags & SECOND_TABLE else "0Table").read()
    pieces = doc_runs.pieces_of(stream, tables)
    original, stream = stream, WIDE_EQUATION.sub(_without_reading_aid, stream)
    runs = list(doc_runs.marked_runs(stream, tables))
    not_shown = {DELETED, HIDDEN} if options.hidden == "skip" else {DELETED}
    if unseen := [(start, end) for start, end, switches in runs if switches & not_shown]:
        stream = doc_runs.blanked(stream, unseen, pieces)
    restore: dict[int, str] = {}
    if raised := [(start, end) for start, end, switches in runs if SUPERSCRIPT in switches]:
        stream, restore = doc_runs.with_stand_ins(stream, raised, pieces)
    if any(width == 1 and not stream[start:end].isascii() for start, end, width in pieces):
        stream = doc_runs.in_english(stream)
    if stream != original:
        _replace_text(ole, stream)  # in our copy only
    stories = [story.translate(restore) if restore else story for story in doc_runs.stories_of(stream, pieces)]
    margins = running_text(_lines(stories[HEADERS] + "\r" + stories[HEADER_TEXT_BOXES]), set())
    return one_section(margins + _Converter(container.getvalue(), restore).blocks() + _lines(stories[TEXT_BOXES]))


def _replace_text(ole: olefile.OleFileIO, stream: bytes) -> None:
    entry = ole.root.kids_dict["worddocument"]
    # To write a small stream, olefile follows two chains of sectors without looking for a loop.
    if entry.is_minifat and not (_ends(ole.minifat, entry.isectStart) and _ends(ole.fat, ole.root.isectStart)):
        raise Unreadable(Reason.CORRUPT, "the file's sectors form a loop")
    ole.write_stream("WordDocument", stream)


def _ends(following: Sequence[int], sector: int) -> bool:
    return any((sector := following[sector]) == olefile.ENDOFCHAIN for _ in following)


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
