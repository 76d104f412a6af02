"""HWP 3 (한글 3.0 to 97): one stream of paragraphs, with tables and notes stored in the middle of their text."""

import re
import struct
from contextlib import suppress

from docsluice.readers.expansion import inflate
from docsluice.readers.hwp_outline import Line, Outline
from docsluice.readers.layout import cells_of_boxes, one_section, table
from docsluice.readers.typed_headings import mark_typed_headings
from docsluice.schemas.document import Block, Document, ReadOptions

HEADER_BYTES = 30 + 128 + 1008
CHARACTER_SHAPE_BYTES, PARAGRAPH_SHAPE_BYTES = 31, 187
TAB, BOX, PICTURE, END, COMMENT, RUNNING_TEXT, NOTE, AUTO_NUMBER, OUTLINE = 9, 10, 11, 13, 15, 16, 17, 18, 28
# Controls of a fixed size: the bytes that follow the code. Any other gives its size, and counts as four characters.
FIXED = {7: 82, 8: 94, TAB: 6, 14: 90, AUTO_NUMBER: 6, 19: 6, 20: 6, 21: 6, 22: 22, 23: 8, 24: 4, 25: 4, 26: 244}
FIXED |= {OUTLINE: 62, 30: 2, 31: 2}
CHARACTERS = {TAB: "\t", 24: "-", 30: " ", 31: " "}
PLAIN_TEXT = re.compile(rb"(?:[^\0-\x1f].|.[^\0])*", re.DOTALL)
HOLE = bytes(1024)
FALSE_END = re.compile(rb"\0{4096}|\0{256,}+.", re.DOTALL)  # a little padding may end a file
HAS_TEXT_BOX = 1 << 19


class _Letters(dict[int, str]):
    """HWP's own character set: Johab for Hangul, and the hanja and symbols of KS X 1001 in their order."""

    def __missing__(self, code: int) -> str:
        letter = "\ufffd"
        with suppress(ValueError):
            letter = self._decode(code)
        self[code] = letter
        return letter

    @staticmethod
    def _decode(code: int) -> str:
        if code >= 0x8000:
            return code.to_bytes(2).decode("johab")
        if code >= 0x4000:
            row, place = divmod(code - 0x4000, 94)
            return bytes([0xCA + row, 0xA1 + place]).decode("euc-kr")
        if 0x3400 <= code < 0x3400 + 12 * 96:
            row, place = divmod(code - 0x3400, 96)
            return bytes([0xA1 + row, 0xA0 + place]).decode("euc-kr")
        if 0x1F00 <= code < 0x1FC0:
            row, place = divmod(code - 0x1F00, 96)
            return bytes([0xAA + row, 0xA0 + place]).decode("euc-kr")
        if code < 0x7F or 0xA0 <= code <= 0xFF:
            return chr(code)
        # What is left is mostly Hancom's own bullets and box-drawing pieces.
        return {0x81: "“", 0x82: "”", 0x83: "‘", 0x84: "’", 0x2022: "•"}.get(code, " " if code >= 0x2000 else "\ufffd")


LETTERS = _Letters()


def read(data: bytes, options: ReadOptions) -> Document:
    compressed, _, extra = struct.unpack_from("<BBH", data, 30 + 124)
    body = data[HEADER_BYTES + extra :]
    stream = _Stream(inflate(body, checked=True) if compressed else body, Outline())
    for _ in range(7):  # font names, for each script
        stream.take(40 * stream.number(2))
    stream.take((20 + CHARACTER_SHAPE_BYTES + PARAGRAPH_SHAPE_BYTES) * stream.number(2))  # styles
    start = stream.offset
    blocks = stream.paragraphs(outermost=True)
    # With no checksum, lost blocks would be skipped as formatting, or taken for the end of the text.
    if not compressed and (body.find(HOLE, start, stream.offset) >= 0 or FALSE_END.match(body, stream.offset)):
        raise ValueError("a hole in the text")
    return mark_typed_headings(one_section(blocks))


class _Stream:
    def __init__(self, data: bytes, outline: Outline) -> None:
        self.data = data
        self.offset = 0
        self.outline = outline

    def take(self, size: int) -> bytes:
        start, self.offset = self.offset, self.offset + size
        if self.offset > len(self.data):
            raise EOFError
        return self.data[start : self.offset]

    def number(self, size: int) -> int:
        return int.from_bytes(self.take(size), "little")

    def paragraphs(self, outermost: bool = False) -> list[Block]:
        """A list of paragraphs, which an empty one ends."""
        blocks: list[Block] = []
        while True:
            same_shape, length, lines, shaped = struct.unpack_from("<BHHB", self.take(12 + CHARACTER_SHAPE_BYTES))
            if not length:
                return blocks
            self.take((0 if same_shape else PARAGRAPH_SHAPE_BYTES) + 14 * lines)
            if shaped:
                self._skip_character_shapes(length)
            blocks += self._paragraph()
            if outermost:
                blocks += self.outline.take_asides()

    def _skip_character_shapes(self, length: int) -> None:
        """A byte for each character; a zero is followed by a new shape."""
        while (change := self.data.find(b"\0", self.offset, self.offset + length)) >= 0:
            length -= change + 1 - self.offset
            self.offset = change + 1 + CHARACTER_SHAPE_BYTES
        self.take(length)

    def _paragraph(self) -> list[Block]:
        line = Line()
        while True:
            plain = PLAIN_TEXT.match(self.data, self.offset)
            run = self.take(len(plain[0]) if plain else 0)
            line.pieces.append("".join(map(LETTERS.__getitem__, struct.unpack(f"<{len(run) // 2}H", run))))
            if (code := self.number(2)) == END:
                return self.outline.finish(line, 0)
            self._control(code, line)

    def _control(self, code: int, line: Line) -> None:
        if not code:
            raise ValueError("zeros in the middle of a paragraph")
        if code in FIXED:
            payload = self.take(FIXED[code])
            self._expect(code, payload[-2:] if code != 14 else payload[4:6])
            line.pieces.append(CHARACTERS.get(code, ""))
            if code == AUTO_NUMBER and payload[0] > 2:  # of a figure, table or equation
                line.pieces.append(str(int.from_bytes(payload[2:4], "little")))
            return
        size = self.number(4)
        self._expect(code, self.take(2))
        if code == BOX:
            line.attach(self._box(), in_line=True)
        elif code == PICTURE:
            header = self.take(348)
            drawing = self.take(int.from_bytes(header[:4], "little"))
            shapes = _Stream(drawing, self.outline).drawing() if header[74] == 3 and drawing else []
            line.attach(shapes + self.paragraphs(), in_line=False)
        elif code == COMMENT:
            self.take(8)
            self.paragraphs()
        elif code == RUNNING_TEXT:
            self.take(10)
            self.outline.add_running_text(self.paragraphs())
        elif code == NOTE:
            self.take(14)
            note = self.paragraphs()
            self.outline.asides += note
        else:
            self.take(size)

    @staticmethod
    def _expect(code: int, repeated: bytes) -> None:
        if int.from_bytes(repeated, "little") != code:
            raise ValueError("a control does not end as it began")

    def _box(self) -> list[Block]:
        """A table, text box or equation."""
        (count,) = struct.unpack_from("<H", self.take(84), 80)
        places = [struct.unpack_from("<4H", self.take(27), 4) for _ in range(count)]
        boxes = [(left, top, left + width, top + height, self.paragraphs()) for left, top, width, height in places]
        return self.paragraphs() + table(cells_of_boxes(boxes))

    def drawing(self) -> list[Block]:
        """The text in a group of shapes. Each has a common header, then two blocks that depend on its kind."""
        self.take(self.number(4))
        blocks: list[Block] = []
        pending = 1
        while pending and self.offset < len(self.data):
            size = self.number(4)
            start = self.offset
            kind, links = struct.unpack("<HH", self.take(4))
            (flags,) = struct.unpack_from("<I", self.take(84), 80)
            # Rotation, gradient, pattern and watermark settings are there only if their flag is set.
            own = 88 + sum(extra for bit, extra in ((17, 32), (16, 28), (18, 278), (20, 5)) if flags >> bit & 1)
            self.offset = start + min(own, size)
            if flags & HAS_TEXT_BOX and size > own:
                self.take(8)
                blocks += self.paragraphs()
            else:
                self.offset = start + size
            self.take(self.number(4))
            detail = self.take(self.number(4))
            if kind == 6 and detail:
                blocks += _Stream(detail, self.outline).paragraphs()
            pending += (links & 1) + (links >> 1 & 1) - 1
        return blocks
