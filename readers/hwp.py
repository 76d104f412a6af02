"""HWP 5: streams of tagged records in an OLE container. A record belongs to the last one of a lower level."""

import io
import re
import struct
from functools import partial

import olefile

from docsluice.readers import exponents
from docsluice.readers.expansion import inflate
from docsluice.readers.hwp_outline import NUMBER_FORMATS, Line, Numbered, Outline
from docsluice.readers.layout import Cell, document_of, read_part, table
from docsluice.readers.numbering import Level, Numbering
from docsluice.readers.typed_headings import mark_typed_headings
from docsluice.schemas.document import Block, Document, Paragraph, ReadOptions
from docsluice.schemas.limits import MAX_BODY_BYTES

COMPRESSED, DISTRIBUTION = 1, 4
PROPERTIES, CHARACTER_SHAPE, NUMBERING, PARAGRAPH_SHAPE = 16, 21, 23, 25
PARAGRAPH, TEXT, RUNS, CONTROL, LIST, SHAPE, TABLE, EQUATION, WORD_ART = 66, 67, 68, 71, 72, 76, 77, 88, 90
OF_DOCUMENT = frozenset({PROPERTIES, CHARACTER_SHAPE, NUMBERING, PARAGRAPH_SHAPE})
OF_SECTION = frozenset({PARAGRAPH, TEXT, CONTROL, LIST, SHAPE, TABLE, EQUATION, WORD_ART})
SUPERSCRIPT = 1 << 15

# A control takes eight code units, and ends with the code that it began with.
CONTROL_CHARACTER = re.compile(r"([\x01-\x09\x0b\x0c\x0e-\x17])(?:.{6}|.{3,5})\1|([\x00-\x1f])", re.DOTALL)
HAS_RECORD = frozenset("\x01\x02\x03\x0b\x0c\x0e\x0f\x10\x11\x12\x15\x16\x17")
CHARACTERS = {"\t": "\t", "\n": "\n", "\x18": "-", "\x1e": " ", "\x1f": " "}

Record = tuple[int, bytes, list["Record"]]  # tag, payload, children


def read(data: bytes, options: ReadOptions) -> Document:
    ole = olefile.OleFileIO(io.BytesIO(data))
    flags = ole.openstream("FileHeader").read()[36]
    room = MAX_BODY_BYTES

    def records(name: str, kept: frozenset[int], scrambled: bool = False) -> list[Record]:
        nonlocal room
        stream = ole.openstream(name).read()
        if len(stream) < ole.get_size(name):
            raise EOFError
        stream = _unscramble(stream) if scrambled else stream
        stream = inflate(stream, room) if flags & COMPRESSED else stream
        room -= len(stream)
        return _records(stream, kept)

    information = [record for top in records("DocInfo", OF_DOCUMENT) for record in (top, *top[2])]
    outline = _outline(information)
    storage = "ViewText" if flags & DISTRIBUTION else "BodyText"
    stored = [name for name in ole.root.kids_dict[storage.lower()].kids_dict if name.startswith("section")]
    declared = [_word(payload, 0) for tag, payload, _ in information if tag == PROPERTIES]
    count = max(len(stored), *declared[:1], 1)
    of_section = OF_SECTION | {RUNS} if outline.raised else OF_SECTION

    def section(number: int) -> list[Block]:
        blocks: list[Block] = []
        for record in records(f"{storage}/Section{number}", of_section, bool(flags & DISTRIBUTION)):
            if record[0] == PARAGRAPH:
                blocks += _paragraph(record, outline) + outline.take_asides()
        return blocks

    parts = [read_part("section", number + 1, partial(section, number)) for number in range(count)]
    return mark_typed_headings(document_of(parts, count))


def _unscramble(stream: bytes) -> bytes:
    """A distribution-only section carries its own AES key, masked by the C library's `rand`. It has no password."""
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

    state = seed = int.from_bytes(stream[4:8], "little")

    def draw() -> int:
        nonlocal state
        state = (state * 214013 + 2531011) % 2**32
        return state >> 16

    mask: list[int] = []
    while len(mask) < 36:
        mask += [draw() % 256] * (draw() % 16 + 1)
    start = 4 + seed % 16
    key = bytes(stream[4 + index] ^ mask[index] for index in range(start, start + 16))
    return Cipher(algorithms.AES(key), modes.ECB()).decryptor().update(stream[260:])


def _records(stream: bytes, kept: frozenset[int]) -> list[Record]:
    top: list[Record] = []
    levels, families = [-1], [top]
    unpack = struct.Struct("<I").unpack_from
    offset, end = 0, len(stream)
    while offset + 4 <= end:
        (header,) = unpack(stream, offset)
        offset += 4
        size = header >> 20
        if size == 0xFFF:
            (size,) = unpack(stream, offset)
            offset += 4
        tag = header & 0x3FF
        if tag in kept and (tag != RUNS or size > 8):  # a single run raises nothing above the rest
            level = header >> 10 & 0x3FF
            while levels[-1] >= level:
                del levels[-1], families[-1]
            children: list[Record] = []
            families[-1].append((tag, stream[offset : offset + size], children))
            if tag != TEXT and tag != LIST:
                levels.append(level)
                families.append(children)
        elif not header:
            if stream[offset:].strip(b"\0"):
                raise ValueError("a hole in the middle of the records")
            break  # padding
        offset += size
    if offset > end or not top:
        raise EOFError
    return top


def _word(payload: bytes, offset: int) -> int:
    return int.from_bytes(payload[offset : offset + 2], "little")


def _string(payload: bytes, offset: int) -> str:
    return payload[offset + 2 : offset + 2 + 2 * _word(payload, offset)].decode("utf-16-le", "replace")


def _outline(information: list[Record]) -> Outline:
    outline = Outline()
    for shape, payload in enumerate(payload for tag, payload, _ in information if tag == PARAGRAPH_SHAPE):
        kind, depth = _word(payload, 2) >> 7 & 3, _word(payload, 2) >> 9 & 7
        if kind in (1, 2):
            outline.shapes[shape] = Numbered(kind == 1, _word(payload, 30), depth)
    looks = enumerate(payload for tag, payload, _ in information if tag == CHARACTER_SHAPE)
    outline.raised = {shape for shape, payload in looks if _word(payload, 46) & SUPERSCRIPT}
    styles = dict(enumerate(NUMBER_FORMATS.values()))
    for number, payload in enumerate((payload for tag, payload, _ in information if tag == NUMBERING), 1):
        heads = []
        offset = 0
        for _ in range(7):
            heads.append((_string(payload, offset + 12), styles.get(_word(payload, offset) >> 5 & 15, "1")))
            offset += 14 + 2 * _word(payload, offset + 12)
        levels = {depth: Level(*head, _word(payload, offset + 2 + 4 * depth) or 1) for depth, head in enumerate(heads)}
        outline.numberings[number] = Numbering(levels)
    return outline


def _paragraph(record: Record, outline: Outline) -> list[Block]:
    _, header, children = record
    shape = header[8] | header[9] << 8
    if not children:
        return outline.text("", shape) if shape in outline.shapes else []
    text = children[0][1].decode("utf-16-le", "replace") if children[0][0] == TEXT else ""
    if text and len(children) > 1 and children[1][0] == RUNS:
        runs = children.pop(1)[1]
        text = exponents.in_runs(children[0][1], struct.iter_unpack("<II", runs[: len(runs) & ~7]), outline.raised)
    if len(children) == 1 and text and (plain := text.rstrip("\r")).isprintable():
        return outline.text(plain, shape)
    controls = (child for child in children if child[0] == CONTROL)
    line = Line()
    pieces = CONTROL_CHARACTER.split(text)
    line.pieces.append(pieces[0])
    for wide, narrow, following in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if wide in HAS_RECORD and (control := next(controls, None)):
            _control(control, line, outline)
        line.pieces += CHARACTERS.get(wide or narrow, ""), following
    for control in controls:
        _control(control, line, outline)
    return outline.finish(line, shape)


def _control(record: Record, line: Line, outline: Outline) -> None:
    _, payload, children = record
    match payload[3::-1]:
        case b"tbl ":
            line.attach(_table(children, outline), in_line=bool(_word(payload, 4) & 1))
        case b"eqed":
            line.pieces += (f" {' '.join(_string(body, 4).split())} " for tag, body, _ in children if tag == EQUATION)
            line.attach(_contents(children, outline), in_line=False)
        case b"fn  " | b"en  ":
            note = _contents(children, outline)
            outline.asides += note
        case b"head" | b"foot":
            outline.add_running_text(_contents(children, outline))
        case b"secd":
            outline.outline_numbering = _word(payload, 18)
            outline.add_running_text(_contents(children, outline))  # the master page
        case b"atno" if _word(payload, 4) & 15 > 2:  # of a figure, table or equation, not of a page or note
            line.pieces.append(str(_word(payload, 8)))
        case b"tcps" | b"tdut":  # overlapping letters, and text with a gloss above it
            line.pieces.append(_string(payload, 4))
        case b"tcmt":  # a hidden comment
            pass
        case _:
            line.attach(_contents(children, outline), in_line=bool(_word(payload, 4) & 1))


def _contents(records: list[Record], outline: Outline) -> list[Block]:
    blocks: list[Block] = []
    for record in records:
        if record[0] == PARAGRAPH:
            blocks += _paragraph(record, outline)
        elif record[0] == WORD_ART and (words := _string(record[1], 32).strip()):
            blocks.append(Paragraph(" ".join(words.split())))
        else:
            blocks += _contents(record[2], outline)
    return blocks


def _table(records: list[Record], outline: Outline) -> list[Block]:
    caption: list[Block] = []
    blocks = caption
    cells: list[Cell] = []
    in_cells = False
    for record in records:
        if record[0] == PARAGRAPH:
            blocks += _paragraph(record, outline)
        elif record[0] == TABLE:
            in_cells = True
        elif record[0] == LIST and in_cells:
            column, row, width, height = struct.unpack_from("<4H", record[1], 8)
            blocks = []
            cells.append(Cell(row, column, height or 1, width or 1, blocks))
    return caption + table(cells)
