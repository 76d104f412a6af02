"""Which parts of a page layout are large tables, and how a chunk of one is written once its rows are restored."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from docsluice.gates.restored_rows import Restored
from docsluice.readers.cleaning import one_line
from docsluice.readers.tables import SEPARATOR, Table
from docsluice.schemas.document import Chunk, Document, Paragraph

LARGE_ROWS = 20
OPENER = "[Table]"
LINES_BETWEEN = 3  # that an unruled table may be broken by, as at the foot of a page; also shown above its first row
LONGEST_HEAD = 600
LONGEST_WRAPPED = 120  # a longer line between two rows is prose, not the rest of a cell
ROOM_FOR_NAME = 12  # characters for each word of a row


class Piece(NamedTuple):
    chunk: Chunk
    head: str | None  # how its table begins; None if the chunk stays as it is


class _Line(NamedTuple):
    chunk: int
    text: str


def unruled_lines(document: Document) -> set[str]:
    """The lines of tables whose cells the reader could not tell apart."""
    blocks = (block for part in document.parts for block in part.blocks)
    tabular = (block.text for block in blocks if isinstance(block, Paragraph) and block.tabular)
    return {one_line(line) for text in tabular for line in text.split("\n")}


def plan(chunks: Sequence[Chunk], unruled: Collection[str], size: int) -> list[Piece]:
    """The chunks of a refinement: a large unruled table is cut out of its prose, with room for its column names."""
    ruled: dict[int, list[Chunk]] = defaultdict(list)
    for chunk in chunks:
        if "table" in chunk.metadata and "page" in chunk.metadata:
            ruled[chunk.metadata["table"]].append(chunk)
    heads = {
        number: table[0].content[:LONGEST_HEAD]
        for number, table in ruled.items()
        if len(table) > 1 or len(split_opener(table[0].content)[1]) >= LARGE_ROWS
    }
    pieces: list[Piece] = []
    for is_text, run in groupby(chunks, lambda chunk: chunk.metadata["kind"] == "text"):
        if is_text:
            pieces += _cut_out_tables(list(run), unruled, size)
        else:
            pieces += (Piece(chunk, heads.get(chunk.metadata.get("table", 0))) for chunk in run)
    return pieces


def split_opener(content: str) -> tuple[str, list[str]]:
    lines = content.split("\n")
    return (lines[0], lines[1:]) if lines[0].startswith(OPENER) and len(lines) > 1 else ("", lines)


def stitch(content: str, restored: Restored, size: int) -> str | None:
    """A line that the model missed stays as it was read. None if the result cannot fit in a chunk."""
    opener, source = split_opener(content)
    names = ", ".join(dict.fromkeys(filter(None, restored.columns)))
    opener = opener or (f"{OPENER} ({names})" if names else OPENER)
    for named in (True, False):  # where each row cannot name its columns, its cells keep their places
        lines = [opener]
        for line, rows in zip(source, restored.lines, strict=True):
            if rows is None:
                lines.append(line)
            else:
                lines += Table(restored.columns, rows).lines() if named else map(SEPARATOR.join, rows)
        if len(text := "\n".join(lines)) <= size:
            return text
    return None


def _cut_out_tables(chunks: list[Chunk], unruled: Collection[str], size: int) -> Iterator[Piece]:
    lines = [_Line(number, text) for number, chunk in enumerate(chunks) for text in chunk.content.split("\n")]
    heads: dict[int, str] = {}  # by position in `lines`
    for table in _large_tables([at for at, line in enumerate(lines) if one_line(line.text) in unruled]):
        # The header has no figures, so the reader may have taken it for the end of the paragraph above.
        above = "\n".join(line.text for line in lines[max(0, table[0] - LINES_BETWEEN) : table[0]])
        opening = "\n".join(line.text for line in lines[table[0] : table[0] + LINES_BETWEEN])
        wrapped = [at for at in range(table[0], table[-1]) if len(lines[at].text) <= LONGEST_WRAPPED]
        heads |= dict.fromkeys(table + wrapped, f"{above[-LONGEST_HEAD // 2 :]}\n{opening[: LONGEST_HEAD // 2]}")
    for (number, head), run in groupby(range(len(lines)), lambda at: (lines[at].chunk, heads.get(at))):
        texts, metadata = [lines[at].text for at in run], chunks[number].metadata
        for group in _packed(texts, size) if head else [texts]:
            if head and any(one_line(text) in unruled for text in group):
                yield Piece(Chunk("\n".join(group), metadata | {"kind": "table"}), head)
            elif any(map(str.strip, group)):
                yield Piece(Chunk("\n".join(group), metadata), None)


def _large_tables(positions: list[int]) -> list[list[int]]:
    tables: list[list[int]] = []
    for at in positions:
        if not tables or at - tables[-1][-1] > LINES_BETWEEN + 1:
            tables.append([])
        tables[-1].append(at)
    return [table for table in tables if len(table) >= LARGE_ROWS]


def _packed(lines: list[str], size: int) -> Iterator[list[str]]:
    taken: list[str] = []
    used = 0
    for line in lines:
        names = ROOM_FOR_NAME * len(line.split())
        if taken and used + len(line) + 2 * names > size:  # once more for the opener
            yield taken
            taken, used = [], 0
        taken.append(line)
        used += len(line) + names
    yield taken
