"""PowerPoint 97 to 2003: a tree of records, to which each save appends the objects that changed."""

import io
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import olefile

from docsluice.readers.layout import cells_of_boxes, document_of, read_part, running_text, table, text_block
from docsluice.readers.ppt_runs import with_exponents
from docsluice.schemas.document import Block, Document, Heading, Paragraph, ReadOptions
from docsluice.schemas.states import Reason, Unreadable

DOCUMENT, SLIDE, SLIDE_ATOM, NOTES, SLIDE_ENTRY, SHOW_SETTINGS, DRAWING = 1000, 1006, 1007, 1008, 1011, 1017, 1036
PLACEHOLDER, OUTLINE_REFERENCE, TEXT_HEADER, WIDE_TEXT, NARROW_TEXT = 3011, 3998, 3999, 4000, 4008
STRING, HEADERS_FOOTERS, SLIDE_LIST, USER_EDIT, DIRECTORY = 4026, 4057, 4080, 4085, 6002
SHAPES, GROUP, SHAPE, OPTIONS, TEXT_BOX, ANCHOR, CLIENT_DATA = 0xF002, 0xF003, 0xF004, 0xF00B, 0xF00D, 0xF00F, 0xF011
MORE_OPTIONS, TEXT_STYLE = 0xF122, 4001
WORD_ART, IS_TABLE = 0xC0, 0x39F  # shape options
TITLES = (0, 6)  # kinds of text
FIELDS = (4056, 4087, 4088, 4089, 4090, 4117)  # slide number, dates, header and footer
RUNNING = (b"\x07", b"\x08", b"\x09", b"\x0a")  # placeholders for the date, slide number, footer and header


class Record(NamedTuple):
    kind: int
    instance: int
    body: memoryview

    def children(self, *kinds: int) -> Iterator["Record"]:
        offset = 0
        while offset + 8 <= len(self.body):
            child = _record(self.body, offset)
            offset += 8 + len(child.body)
            if not kinds or child.kind in kinds:
                yield child

    def number(self, offset: int) -> int:
        return int.from_bytes(self.body[offset : offset + 4], "little")


@dataclass(slots=True)
class _Entry:
    """A slide or notes page in the document's list, with the text of its placeholders."""

    object_id: int
    slide_id: int
    texts: list[list[Block]] = field(default_factory=list)


def read(data: bytes, options: ReadOptions) -> Document:
    ole = olefile.OleFileIO(io.BytesIO(data))
    if ole.exists("Header") and ole.exists("PersistentStorage Directory"):
        raise Unreadable(Reason.UNSUPPORTED, "the file is from PowerPoint 95; save it again as .pptx")
    stream = memoryview(ole.openstream("PowerPoint Document").read())
    (last_edit,) = struct.unpack_from("<I", ole.openstream("Current User").read(), 16)
    offsets = _object_offsets(stream, last_edit)
    document = _record(stream, offsets[_record(stream, last_edit).number(16)], DOCUMENT)
    lists = {listing.instance: _entries(listing) for listing in document.children(SLIDE_LIST)}
    notes = {entry.slide_id: entry for entry in lists.get(2, [])}
    seen: set[str] = set()

    def slide(entry: _Entry) -> list[Block] | None:
        page = _record(stream, offsets[entry.object_id], SLIDE)
        if options.hidden == "skip" and any(show.number(10) & 4 for show in page.children(SHOW_SETTINGS)):
            return None
        blocks = sorted(_page(page, entry, seen), key=lambda block: not isinstance(block, Heading))
        for atom in page.children(SLIDE_ATOM):
            if note := notes.get(atom.number(16)):
                blocks += _page(_record(stream, offsets[note.object_id], NOTES), note, seen)
        for settings in (*page.children(HEADERS_FOOTERS), *document.children(HEADERS_FOOTERS)):
            lines = (_decoded(line.body).strip() for line in settings.children(STRING))
            blocks += running_text(map(Paragraph, lines), seen) if blocks else []
        return blocks

    slides = lists.get(0, [])
    parts = [read_part("slide", number, partial(slide, entry)) for number, entry in enumerate(slides, 1)]
    return document_of(parts, len(slides))


def _record(data: memoryview, offset: int, expected: int | None = None) -> Record:
    version, kind, size = struct.unpack_from("<HHI", data, offset)
    if offset + 8 + size > len(data) or expected not in (None, kind):
        raise ValueError("a record is cut short, or not where it should be")
    return Record(kind, version >> 4, data[offset + 8 : offset + 8 + size])


def _object_offsets(stream: memoryview, edit_offset: int) -> dict[int, int]:
    """Where each object's latest copy is. Older copies, and deleted slides, are still in the stream."""
    offsets: dict[int, int] = {}
    visited = set()
    while edit_offset and edit_offset not in visited:
        visited.add(edit_offset)
        edit = _record(stream, edit_offset, USER_EDIT)
        words = (word for (word,) in struct.iter_unpack("<I", _record(stream, edit.number(12), DIRECTORY).body))
        for run in words:
            first = run & 0xFFFFF
            for object_id, offset in zip(range(first, first + (run >> 20)), words, strict=False):
                offsets.setdefault(object_id, offset)
        edit_offset = edit.number(8)
    return offsets


def _entries(listing: Record) -> list[_Entry]:
    groups: list[tuple[Record, list[Record]]] = []
    for record in listing.children():
        if record.kind == SLIDE_ENTRY:
            groups.append((record, []))
        elif groups:
            groups[-1][1].append(record)
    return [_Entry(entry.number(0), entry.number(12), _texts(records)) for entry, records in groups]


def _texts(records: list[Record]) -> list[list[Block]]:
    texts: list[tuple[int, list[str]]] = []
    for record in records:
        if record.kind == TEXT_HEADER:
            texts.append((record.number(0), []))
        elif texts and record.kind in (WIDE_TEXT, NARROW_TEXT):
            texts[-1][1].extend(_decoded(record.body) if record.kind == WIDE_TEXT else str(record.body, "latin-1"))
        elif texts and record.kind == TEXT_STYLE:
            texts[-1][1][:] = with_exponents("".join(texts[-1][1]), record.body)
        elif texts and record.kind in FIELDS and record.number(0) < len(texts[-1][1]):
            texts[-1][1][record.number(0)] = ""  # an asterisk stands in for the slide number or date
    blocks = []
    for kind, characters in texts:
        text = "".join(characters).replace("\v", "\n")
        lines = [text] if kind in TITLES else text.split("\r")
        blocks.append([text_block(line.strip(), kind in TITLES) for line in lines if line.strip()])
    return blocks


def _decoded(body: memoryview) -> str:
    return str(body, "utf-16-le", "replace").rstrip("\0")


def _page(page: Record, entry: _Entry, seen: set[str]) -> list[Block]:
    unplaced = dict(enumerate(entry.texts))

    def shape_text(shape: Record) -> list[Block]:
        blocks: list[Block] = []
        for box in shape.children(TEXT_BOX):
            for reference in box.children(OUTLINE_REFERENCE):
                blocks += unplaced.pop(reference.number(0), [])
            blocks += (block for text in _texts(list(box.children())) for block in text)
        if words := _decoded(_options(shape).get(WORD_ART, memoryview(b""))).strip():
            blocks.append(Paragraph(words))
        roles = (role.body[4:5] for data in shape.children(CLIENT_DATA) for role in data.children(PLACEHOLDER))
        return running_text(blocks, seen) if blocks and any(role in RUNNING for role in roles) else blocks

    def group_text(group: Record) -> list[Block]:
        members = list(group.children(GROUP, SHAPE))
        anchors = [anchor.body for member in members[1:] for anchor in member.children(ANCHOR)]
        if len(anchors) == len(members) - 1 > 0 and any(_options(members[0]).get(IS_TABLE, b"")):
            boxes = []
            for member, anchor in zip(members[1:], anchors, strict=True):
                content = text(member)
                left, top, right, bottom = struct.unpack_from("<4i", anchor)
                if content or (right > left and bottom > top):  # the rules are shapes too
                    boxes.append((left, top, right, bottom, content))
            return table(cells_of_boxes(boxes))
        return [block for member in members for block in text(member)]

    def text(member: Record) -> list[Block]:
        return group_text(member) if member.kind == GROUP else shape_text(member)

    drawings = [shapes for drawing in page.children(DRAWING) for shapes in drawing.children(SHAPES)]
    placed = [block for shapes in drawings for block in group_text(shapes)]
    return placed + [block for blocks in unplaced.values() for block in blocks]


def _options(shape: Record) -> dict[int, memoryview]:
    """A shape's word art and table flag. A long value follows the list of options, in the same order."""
    found = {}
    for options in shape.children(OPTIONS, MORE_OPTIONS):
        following = 6 * options.instance
        for index, (key, size) in enumerate(struct.iter_unpack("<HI", options.body[:following])):
            if key & 0x8000:
                found[key & 0x3FFF] = options.body[following : following + size]
                following += size
            elif key == IS_TABLE:
                found[key] = options.body[6 * index + 2 : 6 * index + 6]
    return found
