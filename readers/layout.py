"""What the readers of text documents and slides share: cells to grids, and blocks to parts."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import Struct

from docsluice.schemas.document import Block, Condition, Document, Grid, Heading, Merge, Paragraph, Part
from docsluice.schemas.limits import MAX_TABLE_CELLS
from docsluice.schemas.states import Reason, Unreadable

BULLET = "• "
LONGEST_HEADING = 200  # characters; people give whole paragraphs a heading style for its looks
# Word 97 and RTF keep words that have a reading aid above them only in a field's instructions.
RUBY_FIELD = re.compile(r"\s*EQ [^()]{0,200}\\o[^()]{0,20}\(\\s\\(?:up|do) ?\d+\([^()]*\)[,;]([^()]*)\)\s*")


class Cell(Struct):
    row: int
    column: int
    height: int
    width: int
    blocks: list[Block]


def text_block(text: str, level: int = 0) -> Block:
    """A heading of that level, or a paragraph if the level is 0."""
    return Heading(" ".join(text.split()), level) if level and len(text) <= LONGEST_HEADING else Paragraph(text)


def table(cells: list[Cell], header_rows: int | None = None) -> list[Block]:
    """A grid, followed by the grids nested in it. A table that only frames its content gives that content."""
    filled = [cell for cell in cells if cell.blocks]
    if _is_frame(cells, filled):
        return [block for cell in filled for block in cell.blocks]
    # A span may reach past the last cell, and then covers nothing.
    height = max([cell.row for cell in cells]) + 1
    width = max([cell.column for cell in cells]) + 1
    check_table_size(height * width)
    rows = [[""] * width for _ in range(height)]
    merges = []
    nested: list[Block] = []
    for cell in cells:
        row, column, blocks = cell.row, cell.column, cell.blocks
        if cell.height > 1 or cell.width > 1:
            bottom, right = min(row + cell.height, height) - 1, min(column + cell.width, width) - 1
            if bottom != row or right != column:
                merges.append(Merge(row, column, bottom, right))
        if len(blocks) == 1 and not isinstance(blocks[0], Grid) and not rows[row][column]:
            rows[row][column] = blocks[0].text
        elif blocks:
            # In a file whose cells overlap, neither is lost.
            lines = [rows[row][column]] if rows[row][column] else []
            for block in blocks:
                if isinstance(block, Grid):
                    nested.append(block)
                else:
                    lines.append(block.text)
            rows[row][column] = "\n".join(lines)
    # A header is marked so that it repeats on each page, and people mark whole tables too.
    marked = header_rows if header_rows and header_rows < height else None
    return [Grid(rows, merges, marked), *nested] if any(map(any, rows)) else nested


def _is_frame(cells: list[Cell], filled: list[Cell]) -> bool:
    if len(filled) < 2 or not any(cell.column for cell in cells):
        return True
    # A table of data has at least two rows that set cells side by side.
    if sum(count > 1 for count in Counter([cell.row for cell in filled]).values()) > 1:
        return False
    return any(len(cell.blocks) > 3 or not all(isinstance(b, Paragraph) for b in cell.blocks) for cell in filled)


def check_table_size(cells: int) -> None:
    if cells > MAX_TABLE_CELLS:
        raise Unreadable(Reason.TOO_LARGE, f"a table has more than {MAX_TABLE_CELLS:,} cells")


def cells_of_boxes(boxes: list[tuple[int, int, int, int, list[Block]]]) -> list[Cell]:
    """Cells for a format that stores only where each is drawn: left, top, right, bottom and content."""
    lefts = sorted({box[0] for box in boxes})
    tops = sorted({box[1] for box in boxes})
    cells = []
    for left, top, right, bottom, blocks in boxes:
        row, column = bisect_left(tops, top), bisect_left(lefts, left)
        # Edges are rounded, so neighbours may overlap by a unit.
        height, width = bisect_left(tops, bottom - 1) - row, bisect_left(lefts, right - 1) - column
        cells.append(Cell(row, column, max(height, 1), max(width, 1), blocks))
    return sorted(cells, key=lambda cell: (cell.row, cell.column))


def running_text(blocks: Iterable[Block], seen: set[str]) -> list[Block]:
    """Headers and footers: each line once in a document, and no bare page number."""
    kept: list[Block] = []
    for block in blocks:
        text = "\t".join(map("\t".join, block.rows)) if isinstance(block, Grid) else block.text
        if text not in seen and (sum(map(str.isdigit, text)) > 4 or any(map(str.isalpha, text))):
            seen.add(text)
            kept.append(block if isinstance(block, Grid) else Paragraph(text))
    return kept


def read_part(kind: Literal["slide", "section"], number: int, read: Callable[[], list[Block] | None]) -> Part:
    """One slide or section, whose damage costs no other. `read` gives None for one that is hidden."""
    try:
        blocks = read()
    except (Unreadable, MemoryError, RecursionError, ImportError):
        raise
    except Exception:
        return Part(kind, number, condition=Condition.FAILED)
    if blocks is None:
        return Part(kind, number, condition=Condition.HIDDEN)
    return Part(kind, number, blocks, condition=Condition.READ if blocks else Condition.BLANK)


def document_of(parts: list[Part], parts_in_source: int) -> Document:
    if parts and all(part.condition is Condition.FAILED for part in parts):
        raise Unreadable(Reason.CORRUPT, f"every {parts[0].kind} of the file is damaged or missing")
    hidden = sum(part.condition is Condition.HIDDEN for part in parts)
    return Document(parts, parts_in_source, {"hidden_slides": hidden} if hidden else {})


def one_section(blocks: list[Block]) -> Document:
    return Document([Part("section", 1, blocks, condition=Condition.READ if blocks else Condition.BLANK)], 1)
