"""Words placed in a lattice to a grid of cell texts, or the verdict that the lattice is no table."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from docsluice.readers.exponents import RAISED
from docsluice.readers.pdf_lattice import Lattice
from docsluice.readers.pdf_native import Floats, Ints
from docsluice.readers.pdf_rtl import runs_right_to_left
from docsluice.readers.pdf_text import join_wrapped, tidy
from docsluice.schemas.document import Grid, Merge

MAX_CELL_CHARACTERS = 2500  # a larger "cell" is a frame round a column of prose
MIN_FILLED_SHARE = 0.1  # an emptier lattice is a chart's grid
_SAME_LINE = 3.0  # points
_THIN_COLUMN = 5.0
_FIGURE = re.compile(rf"\W*\d[\d\W{RAISED}]*")


class Piece(NamedTuple):
    """Neighbouring words of one line, in one cell of the lattice."""

    text: str
    row: int
    column: int
    y: float
    left: float
    right: float
    start: int  # character indexes
    end: int


class Pieces(NamedTuple):
    """The same for all of a table's pieces, as arrays."""

    rows: Ints
    columns: Ints
    ys: Floats
    lefts: Floats
    rights: Floats
    starts: Ints
    ends: Ints


Cells = dict[tuple[int, int], list[Piece]]


def to_grid(lattice: Lattice, text: str, pieces: Pieces, min_rows: int) -> Grid | None:
    height, width = len(lattice.ys) - 1, len(lattice.xs) - 1
    merges = lattice.merges()
    # Most cells hold one line and are not merged. Their rows are filled in bulk.
    counts = np.bincount(pieces.rows * width + pieces.columns, minlength=height * width).reshape(height, width)
    intricate = counts.max(axis=1) > 1
    for merge in merges:
        intricate[merge.top : merge.bottom + 1] = True
    singly = intricate[pieces.rows]
    cells = _cells(text, Pieces._make(field[singly] for field in pieces), merges)
    merges = [merge for merge in merges if not _split_columns(merge, cells, lattice.xs)]

    exists = np.ones((height, width), bool)
    for top, left, bottom, right in merges:
        exists[top : bottom + 1, left : right + 1] = False
        exists[top, left] = True
    filled = (counts > 0) & ~intricate[:, None]
    for place in cells:
        filled[place] = True
    in_row = filled.sum(axis=1)
    # A table has at least one row that is mostly filled. The bars of a chart have none.
    if in_row.sum() < MIN_FILLED_SHARE * exists.sum() or not (in_row > np.maximum(exists.sum(axis=1) // 2, 1)).any():
        return None
    # Empty columns stay, so that a table has the same ones on each of its pages.
    kept = (filled.any(axis=0) | (exists.any(axis=0) & (np.diff(lattice.xs) > _THIN_COLUMN))).nonzero()[0].tolist()

    plain = _plain_rows(text, Pieces._make(field[~singly] for field in pieces), (height, width), kept)
    others = _intricate_rows(cells, merges, height, kept)
    numbered = [(row, texts) for row in in_row.nonzero()[0].tolist() for texts in others.get(row) or [plain[row]]]
    sources, rows = [row for row, _ in numbered], [texts for _, texts in numbered]
    if sum(len(row) - row.count("") > 1 for row in rows) < min_rows:
        return None
    if any(len(cell) > MAX_CELL_CHARACTERS for band in others.values() for row in band for cell in row):
        return None
    grid = Grid(rows, _renumber([merge for merge in merges if merge[:2] in cells], sources, kept))
    return _mirrored(grid) if runs_right_to_left("".join(map("".join, rows[:20]))) else grid


def _plain_rows(text: str, pieces: Pieces, shape: tuple[int, int], kept: list[int]) -> list[list[str]]:
    texts = [text[start:end] for start, end in zip(pieces.starts.tolist(), pieces.ends.tolist(), strict=True)]
    table = np.full(shape, "", object)
    table[pieces.rows, pieces.columns] = np.array(texts if text.isascii() else list(map(tidy, texts)), object)
    rows: list[list[str]] = table[:, kept].tolist()
    return rows


def _cells(text: str, pieces: Pieces, merges: list[Merge]) -> Cells:
    """The pieces of each cell, under the place of its top left corner."""
    corner = {
        (row, column): (top, left)
        for top, left, bottom, right in merges
        for row in range(top, bottom + 1)
        for column in range(left, right + 1)
    }
    fields = [field.tolist() for field in pieces]
    texts = [text[start : end + (text[end : end + 1] == " ")] for start, end in zip(*fields[-2:], strict=True)]
    cells: Cells = defaultdict(list)
    for piece in map(Piece, texts, *fields):
        place = piece[1:3]
        cells[corner.get(place, place)].append(piece)
    return cells


def _intricate_rows(cells: Cells, merges: list[Merge], height: int, kept: list[int]) -> dict[int, list[list[str]]]:
    """For each row of the lattice, the rows of text that it holds."""
    bands: dict[int, dict[int, list[Piece]]] = defaultdict(dict)
    for (row, column), content in cells.items():
        bands[row][column] = content
    spanned = {row for merge in merges if merge.bottom > merge.top for row in range(merge.top, merge.bottom + 1)}
    spaces_kept = any(a.text[-1] == " " and b.y - a.y > _SAME_LINE for c in cells.values() for a, b in pairwise(c))
    return {
        row: [
            [_text(record[column], spaces_kept) if column in record else "" for column in kept]
            for record in ([band] if row in spanned else _split_rows(band, height))
        ]
        for row, band in bands.items()
    }


def _mirrored(grid: Grid) -> Grid:
    """With the rightmost column first."""
    last = len(grid.rows[0]) - 1
    for top, left, _, right in grid.merges:
        row = grid.rows[top]
        row[left], row[right] = row[right], row[left]
    merges = [Merge(top, last - right, bottom, last - left) for top, left, bottom, right in grid.merges]
    return Grid([row[::-1] for row in grid.rows], merges)


def _renumber(merges: list[Merge], sources: list[int], kept: list[int]) -> list[Merge]:
    renumbered = []
    for merge in merges:
        top, bottom = bisect_left(sources, merge.top), bisect_right(sources, merge.bottom) - 1
        left, right = bisect_left(kept, merge.left), bisect_right(kept, merge.right) - 1
        spans = [(top, bottom)] if merge.bottom > merge.top else [(row, row) for row in range(top, bottom + 1)]
        renumbered += [Merge(first, left, last, right) for first, last in spans if last > first or right > left]
    return renumbered


def _split_columns(merge: Merge, cells: Cells, xs: list[float]) -> bool:
    """Takes apart what only looks like a merged cell, since the header alone has plumb rules, or the body alone."""
    content = cells.get(merge[:2], [])
    has_figures = len({piece.column for piece in content if _FIGURE.fullmatch(piece.text)}) > 1
    if not has_figures and not _names_each_column(merge, content, xs):
        return False
    if any(
        a.column != b.column and abs(a.y - b.y) < _SAME_LINE and max(b.left - a.right, a.left - b.right) < 6
        for a, b in pairwise(content)
    ):
        return False
    for piece in cells.pop(merge[:2]):
        cells[piece.row, piece.column].append(piece)
    return True


def _names_each_column(merge: Merge, content: list[Piece], xs: list[float]) -> bool:
    """A row at the top with words inside every column but perhaps the corner. Single letters are a spaced-out title."""
    last = len(xs) - 2
    if merge.bottom > 1 or merge.left or merge.right < last:
        return False
    columns = {piece.column for piece in content}
    return (
        len(columns) > 1
        and columns.issuperset(range(1, last + 1))
        and all(xs[piece.column] <= piece.left and piece.right <= xs[piece.column + 1] for piece in content)
        and any(len(piece.text.strip()) > 1 for piece in content)
    )


def _split_rows(band: dict[int, list[Piece]], bands: int) -> list[dict[int, list[Piece]]]:
    """Many tables rule only their header and foot. Between those rules, each line is a row."""
    if len(band) < 2 or len(band[min(band)]) < 2:
        return [band]
    heights = {column: _distinct([piece.y for piece in content]) for column, content in band.items()}
    labels = heights[min(band)]
    figures = [
        heights[column]
        for column, content in band.items()
        if sum(bool(_FIGURE.fullmatch(piece.text)) for piece in content) >= 0.8 * len(content)
    ]
    in_step = [ys for ys in figures if ys is not labels and sum(_near(labels, y) for y in ys) >= max(2, 0.8 * len(ys))]
    listed = any(len(ys) > 2 for ys in in_step) or (len(in_step) > 1 and bands <= 3)
    even = bands <= 3 and len(labels) > 4 and all(len(ys) == len(labels) for ys in heights.values())
    if not listed and not even:
        return [band]
    lines = _distinct([y for ys in heights.values() for y in ys])
    records: list[dict[int, list[Piece]]] = [{} for _ in lines]
    for column, content in band.items():
        for piece in content:
            records[bisect_right(lines, piece.y + _SAME_LINE) - 1].setdefault(column, []).append(piece)
    return [record for record in records if record]


def _distinct(ys: list[float]) -> list[float]:
    ys.sort()
    return ys[:1] + [after for before, after in pairwise(ys) if after - before > _SAME_LINE]


def _near(ordered: list[float], y: float) -> bool:
    return bisect_left(ordered, y - _SAME_LINE) < bisect_right(ordered, y + _SAME_LINE)


def _text(pieces: list[Piece], spaces_kept: bool) -> str:
    if len(pieces) == 1:
        return tidy(pieces[0].text)
    texts = []
    for before, after in pairwise(pieces):
        if abs(after.y - before.y) > _SAME_LINE:
            texts.append(join_wrapped(before.text, after.text, spaces_kept))
        else:
            touching = before.end == after.start or abs(after.left - before.right) < 1
            texts.append(before.text if touching else before.text.rstrip(" ") + " ")
    return tidy("".join(texts) + pieces[-1].text)
