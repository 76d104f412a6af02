"""Word 97 to 2003 and RTF, through anydoc. It leaves out headers, footers and the text boxes of a .doc."""

import io
import re
import struct
from typing import Literal

import anydoc
import olefile

from docsluice.readers.decoding import decode
from docsluice.readers.layout import BULLET, Cell, one_section, running_text, table, text_block
from docsluice.readers.numbering import LOWER, UPPER, numeral
from docsluice.schemas.document import Block, Document, Paragraph, ReadOptions
from docsluice.schemas.states import Reason, Unreadable

LIST_STYLES = {"lower_alpha": LOWER, "upper_alpha": UPPER, "lower_roman": "i", "upper_roman": "I"}
WORD_97 = 0xC0
FAST_SAVED, SECOND_TABLE = 1 << 2, 1 << 9
HEADERS, TEXT_BOXES, HEADER_TEXT_BOXES = 2, 6, 7  # among the stories, which follow each other in the text
RUNNING_MARK = "@@running-text@@"


def read_doc(data: bytes, options: ReadOptions) -> Document:
    ole = olefile.OleFileIO(io.BytesIO(data))
    stream = ole.openstream("WordDocument").read()
    version, flags = struct.unpack_from("<2xH6xH", stream)
    if version < WORD_97:
        start, end = struct.unpack_from("<II", stream, 0x18)
        if flags & FAST_SAVED:
            raise Unreadable(Reason.UNSUPPORTED, "the file was fast-saved by Word 95 or older; save it again as .docx")
        if end > len(stream):
            raise EOFError
        lines = re.sub(rb"[\x00-\x06\x08]", b"", re.sub(rb"\x13[^\x13-\x15]*[\x14\x15]|\x15", b"", stream[start:end]))
        return one_section(_lines(decode(lines.replace(b"\x07\x07", b"\r").replace(b"\x07", b"\t"))))
    stories = _stories(stream, ole.openstream("1Table" if flags & SECOND_TABLE else "0Table").read())
    margins = running_text(_lines(stories[HEADERS] + "\r" + stories[HEADER_TEXT_BOXES]), set())
    return one_section(margins + _Converter(data, "doc").blocks() + _lines(stories[TEXT_BOXES]))


def read_rtf(data: bytes, options: ReadOptions) -> Document:
    data = data[data.index(b"{") :]
    unescaped = re.sub(rb"\\[\\{}]", b"", data)
    if unescaped.count(b"{") > unescaped.count(b"}") and not data.rstrip(b"\0\x1a \t\r\n").endswith(b"}"):
        raise Unreadable(Reason.CORRUPT, "the file is cut short")
    # Passed off as marked footnotes, headers and footers are read.
    data = re.sub(rb"\{\\(?:header|footer)[lrf]?(?![a-z])", rb"{\\footnote %b\\par " % RUNNING_MARK.encode(), data)
    return one_section(_Converter(data, "rtf").blocks())


def _stories(stream: bytes, tables: bytes) -> list[str]:
    """The text of a .doc lies in pieces, each either UTF-16 or one byte a character."""
    (offset,) = struct.unpack_from("<I", stream, 0x1A2)
    while tables[offset] == 1:
        offset += 3 + int.from_bytes(tables[offset + 1 : offset + 3], "little")
    count = (int.from_bytes(tables[offset + 1 : offset + 5], "little") - 4) // 12
    bounds = struct.unpack_from(f"<{count + 1}I", tables, offset + 5)
    units = bytearray()
    for index in range(count):
        (place,) = struct.unpack_from("<I", tables, offset + 9 + 4 * count + 8 * index + 2)
        length = bounds[index + 1] - bounds[index]
        if place >> 30 & 1:
            place = (place & 0x3FFFFFFF) // 2
            units += stream[place : place + length].decode("cp1252", "replace").encode("utf-16-le")
        else:
            units += stream[place : place + 2 * length]
    stories = []
    start = 0
    for length in struct.unpack_from("<8I", stream, 0x4C):
        stories.append(units[start : start + 2 * length].decode("utf-16-le", "replace"))
        start += 2 * length
    if start > len(units):
        raise Unreadable(Reason.CORRUPT, "the file holds less text than it declares")
    return stories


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
    return [Paragraph(line.strip()) for line in text.split("\r") if line.strip()]


class _Converter:
    def __init__(self, data: bytes, kind: Literal["doc", "rtf"]) -> None:
        try:
            self.document = anydoc.to_document(data, kind)
        except anydoc.EncryptedError:
            raise Unreadable(Reason.ENCRYPTED, "the file needs a password") from None
        except anydoc.ResourceLimitError as error:
            raise Unreadable(Reason.TOO_LARGE, f"the file is past the parser's limit {error.limit}") from None
        self.notes = {note.id: note for note in self.document.notes}
        self.cited: list[str] = []
        self.seen: set[str] = set()

    def blocks(self) -> list[Block]:
        blocks: list[Block] = []
        for block in self.document.blocks:
            blocks += self._convert([block])
            while self.cited:
                blocks += self._note(self.cited.pop(0))
        return blocks + [block for name in list(self.notes) for block in self._note(name)]

    def _note(self, name: str) -> list[Block]:
        note = self.notes.pop(name, None)
        blocks = self._convert(note.blocks) if note else []
        if blocks and getattr(blocks[0], "text", "") == RUNNING_MARK:
            return running_text(blocks[1:], self.seen)
        return blocks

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
                    pieces.append(inline.text or "")
        return "".join(pieces)
