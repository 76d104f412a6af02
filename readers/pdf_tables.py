"""Finds the words that stand in each lattice, and takes them out of the page's prose."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import repeat

import numpy as np
from msgspec.structs import replace

from docsluice.readers import pdf_native as native
from docsluice.readers.pdf_cells import Pieces, to_grid
from docsluice.readers.pdf_lattice import Lattice
from docsluice.readers.pdf_native import Floats, Ints
from docsluice.readers.pdf_text import HYPHEN, Line, TextLayer
from docsluice.schemas.document import Grid


@dataclass(slots=True)
class Table:
    grid: Grid
    lattice: Lattice
    start: int  # the index of its first character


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
        left, right = np.minimum(boxes[first, 0], boxes[last, 0]), np.maximum(boxes[first, 2], boxes[last, 2])
        pieces = Pieces(rows[firsts], columns[firsts], y[first], left, right, starts[first], ends[last])
        min_rows = 1 if continued and same_columns(continued, lattice) else 2
        if grid := to_grid(lattice, layer.text, pieces, min_rows):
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
