"""Ruling lines to lattices: the rows, columns and merged cells that they enclose."""

from bisect import bisect_left
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from docsluice.readers.pdf_drawing import RULE_WIDTH
from docsluice.readers.pdf_native import Floats
from docsluice.schemas.document import Merge

SNAP = 2.5  # points: rules this close are one rule, or touch
_DASH_GAP = 3.5
_MIN_RULE = 6.0
_MAX_CROSSINGS = 4_000_000  # more is a map or a hatching
_MAX_CELLS = 40_000
_MAX_BAND = 60.0  # the height of a header of four lines

Rule = list[float]  # position, start, end


@dataclass(slots=True)
class Lattice:
    xs: list[float]  # the edges of its columns
    ys: list[float]
    level: list[Rule]
    plumb: list[Rule]

    @property
    def area(self) -> float:
        return (self.xs[-1] - self.xs[0]) * (self.ys[-1] - self.ys[0])

    def take_in_band(self, fills: Floats) -> None:
        """A header is often only a band of colour on top of the ruled rows."""
        left, right, roof = self.xs[0], self.xs[-1], self.ys[0]
        rests = (np.abs(fills[:, 3] - roof) <= SNAP) & (fills[:, 1] > roof - _MAX_BAND)
        band = fills[rests & (fills[:, 0] > left - 2 * SNAP) & (fills[:, 2] < right + 2 * SNAP)]
        if (band[:, 2] - band[:, 0]).sum() > 0.9 * (right - left) and (top := band[:, 1].min()) < roof - _MIN_RULE:
            self.ys.insert(0, float(top))
            self.level.append([roof, left, right])

    def merges(self) -> list[Merge]:
        """Rectangles of cells that no rule parts."""
        height, width = len(self.ys) - 1, len(self.xs) - 1
        left_walls = _walls(self.plumb, self.xs, self.ys)
        top_walls = _walls(self.level, self.ys, self.xs)
        if not any(0 in wall for wall in left_walls[1:-1]) and not any(0 in wall for wall in top_walls[1:-1]):
            return []
        merges = []
        taken = [bytearray(width) for _ in range(height)]
        for top in range(height):
            left = taken[top].find(0)
            while left >= 0:
                right, bottom = left + 1, top + 1
                while right < width and not left_walls[right][top] and not taken[top][right]:
                    right += 1
                while (
                    bottom < height
                    and 1 not in top_walls[bottom][left:right]
                    and not any(wall[bottom] for wall in left_walls[left + 1 : right])
                ):
                    taken[bottom][left:right] = b"\1" * (right - left)
                    bottom += 1
                if right - left > 1 or bottom - top > 1:
                    merges.append(Merge(top, left, bottom - 1, right - 1))
                left = taken[top].find(0, right)
        return merges


def find_lattices(boxes: Floats) -> list[Lattice]:
    """From thin boxes (left, top, right, bottom). Smallest first, so a nested table comes before its host."""
    if len(boxes) < 3:
        return []
    # Most pages with rules have only level ones: underlines, fraction bars, a line under the running head.
    plumb = _rules(boxes.take((1, 0, 3, 2), axis=1))
    if not len(plumb):
        return []
    level = _rules(boxes)
    if not 0 < len(level) * len(plumb) <= _MAX_CROSSINGS:
        return []
    y, left, right = level.T[:, :, None]
    x, top, bottom = plumb.T
    touching = (x >= left - SNAP) & (x <= right + SNAP) & (y >= top - SNAP) & (y <= bottom + SNAP)
    # Each group is a set of plumb rules, as bits, with the level rules that touch them.
    groups: dict[int, list[Rule]] = {}
    for rule, row in zip(level.tolist(), np.packbits(touching, axis=1, bitorder="little"), strict=True):
        if bits := int.from_bytes(row.tobytes(), "little"):
            members = [rule]
            for other in [other for other in groups if other & bits]:
                bits |= other
                members += groups.pop(other)
            groups[bits] = members
    plumb_rules = plumb.tolist()
    lattices = []
    for bits, across in groups.items():
        down = [rule for index, rule in enumerate(plumb_rules) if bits >> index & 1]
        if lattice := _lattice(across, down):
            lattices.append(lattice)
    return sorted(lattices, key=lambda lattice: lattice.area)


def _lattice(level: list[Rule], plumb: list[Rule]) -> Lattice | None:
    xs = _edges(plumb, level)
    if len(xs) < 3:
        return None
    level = _borders(level, xs)
    if not level:
        return None
    ys = _edges(level, plumb)
    plumb = _borders(plumb, ys)
    if not plumb:
        return None
    xs = _edges(plumb, level)
    return Lattice(xs, ys, level, plumb) if len(xs) > 2 and len(xs) * len(ys) <= _MAX_CELLS else None


def _borders(rules: list[Rule], crossing: list[float]) -> list[Rule]:
    """Those that run from one edge to another. An underline or a tick mark ends inside its cell."""
    return [r for r in rules if bisect_left(crossing, r[2] + 2 * SNAP) - bisect_left(crossing, r[1] - 2 * SNAP) > 1]


def _rules(boxes: Floats) -> Floats:
    """The level rules among the boxes, with dashes and the borders of neighbouring cells joined."""
    flat = boxes[boxes[:, 3] - boxes[:, 1] <= RULE_WIDTH]
    if not len(flat):
        return np.empty((0, 3))
    rules = np.column_stack(((flat[:, 1] + flat[:, 3]) / 2, flat[:, 0], flat[:, 2]))
    # Dots of a plumb dotted line would chain all positions together, so short rules go before snapping.
    if (rules[:, 2] - rules[:, 1] < _MIN_RULE).any():
        rules[:, 0] = np.rint(rules[:, 0] * 2) / 2
        rules = _join(rules)
        rules = rules[rules[:, 2] - rules[:, 1] >= _MIN_RULE]
    if len(rules) < 2:
        return rules
    rules = rules[rules[:, 0].argsort()]
    position = rules[:, 0]
    position[1:][position[1:] - position[:-1] <= SNAP] = -np.inf
    rules[:, 0] = np.maximum.accumulate(position)
    return _join(rules)


def _join(rules: Floats) -> Floats:
    # Laid end to end on one axis, the rules of all positions are joined in a single pass.
    offset = rules[:, 0] * 1e6
    order = (rules[:, 1] + offset).argsort()
    rules, offset = rules[order], offset[order]
    reach = np.maximum.accumulate(rules[:, 2] + offset)
    begins = np.ones(len(rules), bool)
    begins[1:] = rules[1:, 1] + offset[1:] > reach[:-1] + _DASH_GAP
    joined = rules[begins]
    joined[:, 2] = np.maximum.reduceat(rules[:, 2], begins.nonzero()[0])
    return joined


def _edges(rules: list[Rule], crossing: list[Rule]) -> list[float]:
    """Where the rules stand, and where the crossing ones end if the table is open at that side."""
    edges = sorted({rule[0] for rule in rules})
    first, last = min(rule[1] for rule in crossing), max(rule[2] for rule in crossing)
    return [first] * (first < edges[0] - _MIN_RULE) + edges + [last] * (last > edges[-1] + _MIN_RULE)


def _walls(rules: list[Rule], edges: list[float], crossing: list[float]) -> list[bytearray]:
    """For each edge, which of the cells along it a rule passes."""
    middles = [(before + after) / 2 for before, after in pairwise(crossing)]
    walls = [bytearray(len(middles)) for _ in edges]
    for position, start, end in rules:
        first, last = bisect_left(middles, start), bisect_left(middles, end)
        walls[bisect_left(edges, position)][first:last] = b"\1" * (last - first)
    return walls
