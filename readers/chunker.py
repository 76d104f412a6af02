"""A document to chunks that follow its structure and never exceed the size limit."""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, dropwhile
from operator import attrgetter
from typing import Any

from docsluice.readers.cells import count_filled, share_of_values
from docsluice.readers.cleaning import clean, one_line, shorten, split
from docsluice.readers.shaping import shape
from docsluice.readers.tables import CAPTION, LONGEST_NAME, Note, Table
from docsluice.schemas.document import Block, Chunk, Condition, Document, Grid, Heading, Merge, Part, ReadOptions

DUMP_ROWS, DUMP_SHARE, SAMPLE_ROWS = 60, 0.6, 20
_ROWS_JUDGED, _HEADER_ROWS = 200, 6
_DEEPEST_PATH = 9


def chunk(document: Document, options: ReadOptions) -> list[Chunk]:
    """Also adds `dump_sheets` and `rows_left_out` to the document's counts, where there are any."""
    writer = _Writer(options)
    for part, blocks in _with_tables_joined(document.parts):
        writer.add_part(part, blocks)
    writer.flush()
    document.counts.update({name: count for name, count in writer.counts.items() if count})
    return writer.chunks


def sheet_rows(document: Document, sheet: str | None, first: int = 1, last: int | None = None) -> list[tuple[int, str]]:
    """Rows `first` to `last` of a sheet, as (row number, self-describing line).

    `sheet` is a name, or else a position from 1; None is the first sheet that was read.
    Raises LookupError, with a message for the user, if there is no such sheet or it was not read.
    """
    found: list[tuple[int, str]] = []
    for block in _find_sheet(document, sheet).blocks:
        for item in shape(block) if isinstance(block, Grid) else ():
            if isinstance(item, Note):
                found.append((item.number, one_line(item.text)))
            else:
                found += zip(item.numbers, item.lines(), strict=True)
    return sorted((row for row in found if first <= row[0] <= (last or row[0])), key=lambda row: row[0])


def _find_sheet(document: Document, wanted: str | None) -> Part:
    sheets = [part for part in document.parts if part.kind == "sheet"]
    if not sheets:
        raise LookupError("the file has no sheets")
    if wanted is None:
        matches = [part for part in sheets if part.condition is Condition.READ] or sheets
    else:
        matches = [part for part in sheets if one_line(part.name).casefold() == one_line(wanted).casefold()]
        matches += [part for part in sheets if str(part.number) == wanted]
    if not matches:
        raise LookupError("no such sheet; the file has: " + ", ".join(one_line(part.name) for part in sheets))
    if matches[0].condition not in (Condition.READ, Condition.BLANK):
        raise LookupError(f"sheet {matches[0].number} was not read: {matches[0].condition}")
    return matches[0]


@dataclass(slots=True)
class _Spread:
    """A grid, and the part on which each of its rows stands."""

    grid: Grid
    parts: list[Part]
    starts: list[int] = field(default_factory=lambda: [0])

    def part_of(self, row_number: int) -> Part:
        return self.parts[bisect_right(self.starts, row_number - 1) - 1]

    def extend(self, rest: Grid, part: Part) -> bool:
        if max(map(len, rest.rows), default=0) != max(map(len, self.grid.rows[-50:]), default=0):
            return False
        if len(self.parts) == 1:
            self.grid = replace(self.grid, rows=list(self.grid.rows), merges=list(self.grid.merges), row_numbers=None)
        # Only what opens the table can be a repeated header; any other row that comes again is data.
        opening = self.grid.rows[:_HEADER_ROWS]
        if rest.rows[:1] != opening[:1]:
            opening = list(dropwhile(lambda row: count_filled(row) < 2, opening))
        repeated = 0
        for ours, theirs in zip(opening, rest.rows, strict=False):
            if ours != theirs:
                break
            repeated += 1
        shift = len(self.grid.rows) - repeated
        self.parts.append(part)
        self.starts.append(len(self.grid.rows))
        self.grid.rows += rest.rows[repeated:]
        self.grid.merges += [
            Merge(top + shift, left, bottom + shift, right)
            for top, left, bottom, right in rest.merges
            if top >= repeated
        ]
        return True


def _with_tables_joined(parts: list[Part]) -> list[tuple[Part, list[Block | _Spread]]]:
    """The parts that were read, with each table that runs over a page break put together where it began."""
    joined: list[tuple[Part, list[Block | _Spread]]] = []
    last = None
    for part in parts:
        if part.condition is not Condition.READ:
            continue
        blocks: list[Block | _Spread] = []
        for block in part.blocks:
            if not isinstance(block, Grid):
                blocks.append(block)
            elif not (block.continues and last and last.extend(block, part)):
                last = _Spread(block, [part])
                blocks.append(last)
        joined.append((part, blocks))
    return joined


def _is_dump(tables: list[Table]) -> bool:
    rows = [row for table in tables for row in table.rows]
    # An odd step does not fall in with rows that alternate.
    return len(rows) > DUMP_ROWS and share_of_values(rows[:: len(rows) // _ROWS_JUDGED | 1]) > DUMP_SHARE


class _Writer:
    def __init__(self, options: ReadOptions) -> None:
        self.chunks: list[Chunk] = []
        self.counts = {"dump_sheets": 0, "rows_left_out": 0}
        self._size = options.chunk_size
        self._sample_only = options.dumps == "sample"
        self._path: list[Heading] = []
        self._tables = 0
        self._sheet_name = self._sheet_label = ""
        self._rows_before_dump: int | None = None
        # Text that waits for its chunk to fill.
        self._texts: list[str] = []
        self._length = 0
        self._parts: list[Part] = []
        self._row_numbers: list[int] = []
        self._has_body = False

    def add_part(self, part: Part, blocks: list[Block | _Spread]) -> None:
        if part.kind in ("sheet", "slide") or self._sheet_name:
            self.flush()
            self._path = []
        name = self._sheet_name = shorten(one_line(part.name), LONGEST_NAME) if part.kind == "sheet" else ""
        self._sheet_label = shorten(f"[Sheet: {name}]", self._size // 4) if name and self._size > 8 else ""
        shaped = [shape(block.grid) if isinstance(block, _Spread) else [] for block in blocks]
        dump = part.kind == "sheet" and _is_dump(
            [item for items in shaped for item in items if isinstance(item, Table)]
        )
        self.counts["dump_sheets"] += dump
        self._rows_before_dump = SAMPLE_ROWS if dump else None
        for block, items in zip(blocks, shaped, strict=True):
            if isinstance(block, _Spread):
                for item in items:
                    if isinstance(item, Table):
                        self._add_table(item, block)
                    else:
                        self._add_text(item.text, block.part_of(item.number), item.number)
            elif isinstance(block, Heading):
                self._add_heading(block, part)
            elif not isinstance(block, Grid):
                self._add_text(clean(block.text), part)

    def flush(self) -> None:
        if self._texts:
            lines = [self._sheet_label, *self._texts] if self._sheet_label else self._texts
            rows = (min(self._row_numbers), max(self._row_numbers)) if self._row_numbers else None
            self.chunks.append(Chunk("\n".join(lines), self._metadata("text", self._parts, rows)))
        self._texts, self._parts, self._row_numbers = [], [], []
        self._length, self._has_body = 0, False

    def _add_heading(self, heading: Heading, part: Part) -> None:
        if not (text := one_line(heading.text)):
            return
        if self._has_body:
            self.flush()
        outer = [above for above in self._path if above.level < heading.level][: _DEEPEST_PATH - 1]
        self._path = [*outer, Heading(shorten(text, LONGEST_NAME), heading.level)]
        self._add_text(text, part)
        self._has_body = False

    def _add_text(self, text: str, part: Part, row_number: int | None = None) -> None:
        if not text:
            return
        size = self._size - len(self._sheet_label) - bool(self._sheet_label)
        room = size - self._length
        if len(text) <= room:
            pieces = [text]
        else:
            # A paragraph is cut only if it is too long for any chunk, or would leave its heading alone.
            cut_here = room > size // 4 and (len(text) > size or not self._has_body)
            pieces = list(split(text, size, room if cut_here else size))
        for piece in pieces:
            if self._length + len(piece) > size:
                self.flush()
            self._texts.append(piece)
            self._length += len(piece) + 1
            if not self._parts or self._parts[-1] is not part:
                self._parts.append(part)
            if row_number:
                self._row_numbers.append(row_number)
        self._has_body = True

    def _add_table(self, table: Table, spread: _Spread) -> None:
        self._tables += 1
        lines = table.lines()
        opener = self._open_table(table, spread.part_of(table.numbers[0]), lines)
        sample = len(lines)
        if self._rows_before_dump is not None:
            sample = min(sample, self._rows_before_dump)
            self._rows_before_dump -= sample

        def emit(content: str, first: int, last: int, dump: bool = False) -> None:
            rows = table.numbers[first], table.numbers[last]
            parts = spread.parts if len(spread.parts) == 1 else [spread.part_of(number) for number in rows]
            metadata = self._metadata("table", parts, rows)
            metadata["table"] = self._tables
            if dump:
                metadata["dump"] = True
            self.chunks.append(Chunk(content, metadata))

        for packed in _pack(table, lines, opener, range(sample), self._size):
            emit(*packed)
        if not self._sample_only:
            for packed in _pack(table, lines, opener, range(sample, len(lines)), self._size):
                emit(*packed, dump=True)
        elif left_out := len(lines) - sample:
            self.counts["rows_left_out"] += left_out
            notice = f"({left_out} more rows are left out: rows {table.numbers[sample]} to {table.numbers[-1]})"
            if sample and len(self.chunks[-1].content) + len(notice) < self._size:
                self.chunks[-1].content += "\n" + notice
            else:
                for piece in split(f"{opener}\n{notice}", self._size):
                    emit(piece, sample, -1)

    def _open_table(self, table: Table, part: Part, lines: list[str]) -> str:
        """Ends the text before a table, and returns the line that opens each of the table's chunks."""
        title, waiting = table.title, " ".join(self._texts)
        taken = False
        if self._texts and not self._has_body and len(waiting) <= LONGEST_NAME:
            title, taken = f"{waiting} {title}".strip(), True  # headings with nothing below them but this table
        elif not title and self._texts and len(self._texts[-1]) <= LONGEST_NAME and CAPTION.match(self._texts[-1]):
            title, taken = one_line(self._texts[-1]), len(self._texts) == 1
        elif not title and self._path:
            title = self._path[-1].text
        names = ", ".join(dict.fromkeys(filter(None, table.columns)))
        words = " ".join(filter(None, [title, names and f"({names})"]))
        opener = f"{self._sheet_label or '[Table]'} {words}".rstrip()
        short = shorten(opener, self._size // 3) if self._size > 5 else ""
        gives_way = all(self._size - len(short) <= len(line) <= self._size for line in lines)
        title_is_kept = title in short and not gives_way
        if taken and title_is_kept:
            self._texts = []
        if short != opener or gives_way:  # What neither the opener nor any row will say stands once, as text.
            for text in ("" if title_is_kept else table.title, ", ".join(table.unused_names())):
                self._add_text(text, part, table.numbers[0])
        self.flush()
        return short

    def _metadata(self, kind: str, parts: list[Part], rows: tuple[int, int] | None) -> dict[str, Any]:
        metadata: dict[str, Any] = {"kind": kind}
        if self._path:
            metadata["headings"] = [heading.text for heading in self._path]
        first = parts[0]
        if first.kind in ("page", "slide"):
            metadata["page"], metadata["page_end"] = first.number, parts[-1].number
        elif first.kind == "sheet":
            if self._sheet_name:
                metadata["sheet"] = self._sheet_name
            if rows:
                metadata["row_start"], metadata["row_end"] = rows
        if any(map(attrgetter("ocr"), parts)):
            metadata["ocr"] = True
        return metadata


def _pack(table: Table, lines: list[str], opener: str, span: range, size: int) -> Iterator[tuple[str, int, int]]:
    """Yields each chunk's content, with the indexes of its first and last row."""
    ends = list(accumulate([len(line) + 1 for line in lines[span.start : span.stop]], initial=0))
    captions = (
        [index for index, number in enumerate(table.numbers) if number in table.captions] if table.captions else []
    )
    start = span.start
    while start < span.stop:
        head = opener
        above = bisect_right(captions, start)
        if above and captions[above - 1] < start and len(lines[captions[above - 1]]) < size // 10:
            head += "\n" + lines[captions[above - 1]]  # the label that these rows stand under
        stop = span.start + bisect_right(ends, ends[start - span.start] + size - len(head)) - 1
        if stop > start:
            if start < stop - 1 and stop < span.stop and table.numbers[stop - 1] in table.captions:
                stop -= 1
            yield "\n".join([head, *lines[start:stop]]).lstrip(), start, stop - 1
            start = stop
            continue
        room = size - len(lines[start]) - 1
        if room >= -1:  # The opener gives way, so that the row stays whole.
            yield f"{shorten(opener, room) if room > 1 else ''}\n{lines[start]}".lstrip(), start, start
        else:
            for piece in table.pieces(start, size - len(opener) - bool(opener)):
                yield f"{opener}\n{piece}".lstrip(), start, start
        start += 1
