"""Fills lattices with the words that stand in them."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import pairwise, repeat
from typing import NamedTuple

import numpy as np

from docsluice.readers import pdf_native as native
from docsluice.readers.pdf_lattice import Lattice
from docsluice.readers.pdf_native import Floats, Ints
from docsluice.readers.pdf_text import HYPHEN, Line, TextLayer, join_wrapped, tidy
from docsluice.schemas.document import Grid, Merge

MAX_CELL_CHARACTERS = 2500  # a larger "cell" is a frame round a column of prose
MIN_FILLED_SHARE = 0.1  # an emptier lattice is a chart's grid
_SAME_LINE = 3.0  # points
_THIN_COLUMN = 5.0
_FIGURE = re.compile(r"[^\w]*\d[\d\W]*")


@dataclass(slots=True)
class Table:
    grid: Grid
    lattice: Lattice
    start: int  # the index of its first character


class Piece(NamedTuple):
    """Neighbouring words of one line, in one cell of the lattice."""

    text: str
    row: int
    column: int
    y: float
    left: float
    right: float


Cells = dict[tuple[int, int], list[Piece]]


def fill(lattices: list[Lattice], layer: TextLayer, continued: Lattice | None) -> tuple[list[Table], list[Line]]:
    """The tables, and what is left of the lines. One row is a table only under the columns of `continued`."""
    top, bottom = min(lattice.ys[0] for lattice in lattices), max(lattice.ys[-1] for lattice in lattices)
    near = [line for line in layer.lines if top <= line.y <= bottom or top <= line.y_end <= bottom]
    if not near:
        return [], layer.lines
    starts, ends, boxes = _words(layer, near, lattices)
    x, y = (boxes[:, 0] + boxes[:, 2]) / 2, (boxes[:, 1] + boxes[:, 3]) / 2
    line_of = np.array([line.start for line in near]).searchsorted(starts, "right") - 1
    free = np.ones(len(starts), bool)
    tables = []
    for lattice in lattices:
        xs, ys = lattice.xs, lattice.ys
        inside = (free & (x > xs[0]) & (x < xs[-1]) & (y > ys[0]) & (y < ys[-1])).nonzero()[0]
        if len(inside) < 2:
            continue
        rows, columns = np.searchsorted(ys, y[inside]) - 1, np.searchsorted(xs, x[inside]) - 1
        keys = np.column_stack((rows, columns, line_of[inside], inside - np.arange(len(inside))))
        firsts = np.concatenate(([True], (keys[1:] != keys[:-1]).any(axis=1))).nonzero()[0]
        first, last = inside[firsts], inside[np.append(firsts[1:], len(inside)) - 1]
        text = layer.text
        spans = zip(starts[first].tolist(), ends[last].tolist(), strict=True)
        pieces = zip(
            [text[start : end + (text[end : end + 1] == " ")] for start, end in spans],
            rows[firsts].tolist(),
            columns[firsts].tolist(),
            y[first].tolist(),
            np.minimum(boxes[first, 0], boxes[last, 0]).tolist(),
            np.maximum(boxes[first, 2], boxes[last, 2]).tolist(),
            strict=True,
        )
        min_rows = 1 if continued and same_columns(continued, lattice) else 2
        if grid := _grid(lattice, list(map(Piece._make, pieces)), min_rows):
            tables.append(Table(grid, lattice, int(starts[inside[0]])))
            free[inside] = False
    if not tables:
        return [], layer.lines
    remains: dict[int, list[str]] = defaultdict(list)
    for number, start, end in zip(line_of[free].tolist(), starts[free].tolist(), ends[free].tolist(), strict=True):
        remains[near[number].start].append(layer.text[start:end])
    touched = {near[number].start for number in set(line_of[~free].tolist())}
    lines = [
        replace(line, text=" ".join(remains[line.start])) if line.start in touched else line
        for line in layer.lines
        if line.start not in touched or line.start in remains
    ]
    return sorted(tables, key=lambda table: table.start), lines


def same_columns(one: Lattice, other: Lattice) -> bool:
    """Facing pages may shift a table sideways."""
    shift = other.xs[0] - one.xs[0]
    return len(one.xs) == len(other.xs) and all(abs(b - a - shift) < 4 for a, b in zip(one.xs, other.xs, strict=True))


def _words(layer: TextLayer, lines: list[Line], lattices: list[Lattice]) -> tuple[Ints, Ints, Floats]:
    """Where each word of the lines starts and ends, and its box."""
    codes = np.frombuffer(layer.text.encode("utf-32-le", "surrogatepass"), np.uint32)
    wanted = bytearray(len(codes) + 2)
    for line in lines:
        wanted[line.start + 1 : line.end + 1] = b"\1" * (line.end - line.start)
    ink = np.frombuffer(wanted, bool)
    ink[1:-1] &= codes != 32
    begins, stops = ink[1:] & ~ink[:-1], ink[:-1] & ~ink[1:]
    if HYPHEN in layer.text:  # no space follows it
        after = (codes == ord(HYPHEN)).nonzero()[0] + 1
        begins[after], stops[after] = ink[after + 1], ink[after]
    starts, ends = begins.nonzero()[0], stops.nonzero()[0]
    first, last = layer.boxes(starts.tolist()), layer.boxes((ends - 1).tolist())
    # Text that fills its cell touches the next cell's with no space between. It is another text object, though.
    cuts = []
    for lattice in lattices:
        column, end_column = (np.searchsorted(lattice.xs, (box[:, 0] + box[:, 2]) / 2) for box in (first, last))
        astride = (column != end_column) & (first[:, 3] > lattice.ys[0]) & (first[:, 1] < lattice.ys[-1])
        for start, end in zip(starts[astride].tolist(), ends[astride].tolist(), strict=True):
            boxes = layer.boxes(range(start, end))
            columns = np.searchsorted(lattice.xs, (boxes[:, 0] + boxes[:, 2]) / 2)
            for cut in (np.diff(columns).nonzero()[0] + start + 1).tolist():
                before, after_cut = map(native.char_object, repeat(layer.handle), (cut - 1, cut))
                if before != after_cut:
                    cuts.append(cut)
    if cuts:
        begins[cuts] = stops[cuts] = True
        starts, ends = begins.nonzero()[0], stops.nonzero()[0]
        first, last = layer.boxes(starts.tolist()), layer.boxes((ends - 1).tolist())
    return starts, ends, np.hstack((np.minimum(first[:, :2], last[:, :2]), np.maximum(first[:, 2:], last[:, 2:])))


def _grid(lattice: Lattice, pieces: list[Piece], min_rows: int) -> Grid | None:
    cells: Cells = defaultdict(list)
    merges = lattice.merges()
    origin = _origins(merges)
    for piece in pieces:
        place = piece[1:3]
        cells[origin.get(place, place)].append(piece)
    merges = [merge for merge in merges if not _split_columns(merge, cells)]
    height, width = len(lattice.ys) - 1, len(lattice.xs) - 1
    covered = {place for place, corner in _origins(merges).items() if place != corner}
    if len(cells) < MIN_FILLED_SHARE * (height * width - len(covered)):
        return None
    by_row: dict[int, dict[int, list[Piece]]] = defaultdict(dict)
    for (row, column), content in cells.items():
        by_row[row][column] = content
    # Empty columns stay, so that a table has the same ones on each of its pages.
    filled = {column for _, column in cells}
    kept = [
        column
        for column, (left, right) in enumerate(pairwise(lattice.xs))
        if column in filled or (right - left > _THIN_COLUMN and any((r, column) not in covered for r in range(height)))
    ]
    spanned = {row for merge in merges if merge.bottom > merge.top for row in range(merge.top, merge.bottom + 1)}
    spaces_kept = any(a.text[-1] == " " and b.y - a.y > _SAME_LINE for c in cells.values() for a, b in pairwise(c))
    rows: list[list[str]] = []
    sources: list[int] = []  # the lattice row of each row
    for row, band in sorted(by_row.items()):
        for record in [band] if row in spanned else _split_rows(band, height):
            rows.append([_text(record[column], spaces_kept) if column in record else "" for column in kept])
            sources.append(row)
    if sum(len(row) - row.count("") > 1 for row in rows) < min_rows:
        return None
    if max(max(map(len, row)) for row in rows) > MAX_CELL_CHARACTERS:
        return None
    return Grid(rows, _renumber([merge for merge in merges if merge[:2] in cells], sources, kept))


def _origins(merges: list[Merge]) -> dict[tuple[int, int], tuple[int, int]]:
    return {
        (row, column): (top, left)
        for top, left, bottom, right in merges
        for row in range(top, bottom + 1)
        for column in range(left, right + 1)
    }


def _renumber(merges: list[Merge], sources: list[int], kept: list[int]) -> list[Merge]:
    renumbered = []
    for merge in merges:
        top, bottom = bisect_left(sources, merge.top), bisect_right(sources, merge.bottom) - 1
        left, right = bisect_left(kept, merge.left), bisect_right(kept, merge.right) - 1
        spans = [(top, bottom)] if merge.bottom > merge.top else [(row, row) for row in range(top, bottom + 1)]
        renumbered += [Merge(first, left, last, right) for first, last in spans if last > first or right > left]
    return renumbered


def _split_columns(merge: Merge, cells: Cells) -> bool:
    """Takes a merged cell apart if it holds figures under several columns: only the header has plumb rules."""
    content = cells.get(merge[:2], [])
    if len({piece.column for piece in content if _FIGURE.fullmatch(piece.text)}) < 2:
        return False
    if any(
        a.column != b.column and abs(a.y - b.y) < _SAME_LINE and max(b.left - a.right, a.left - b.right) < 6
        for a, b in pairwise(content)
    ):
        return False
    for piece in cells.pop(merge[:2]):
        cells[piece.row, piece.column].append(piece)
    return True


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
            texts.append(before.text if abs(after.left - before.right) < 1 else before.text.rstrip(" ") + " ")
    return tidy("".join(texts) + pieces[-1].text)
