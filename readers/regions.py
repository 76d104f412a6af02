"""A grid's filled rows, and their division where tables stand side by side."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, count, groupby, pairwise

from docsluice.readers.cells import count_filled, is_value, is_words
from docsluice.readers.cleaning import one_line_cells
from docsluice.schemas.document import Grid

LOOK_AHEAD = 12  # rows that any one decision looks at
_MOST_SIDE_BY_SIDE, _ROWS_REMEMBERED = 50, 1000


@dataclass(slots=True)
class Region:
    """Each row has at least one filled cell. Merges and bold are by row number, so that parts can share them."""

    rows: list[list[str]]
    numbers: list[int]
    merges: dict[int, dict[int, tuple[int, int]]] = field(default_factory=dict)  # row, left: last row, right
    bold: set[int] = field(default_factory=set)
    _cells: dict[int, dict[int, str]] = field(default_factory=dict)  # of the rows lately asked for

    @classmethod
    def of(cls, grid: Grid) -> "Region":
        rows, numbers = one_line_cells(grid.rows), grid.row_numbers or range(1, len(grid.rows) + 1)
        filled = list(map(any, rows))
        region = cls(list(compress(rows, filled)), list(compress(numbers, filled)))
        region.bold = {numbers[index] for index in grid.bold_rows}
        for top, left, bottom, right in grid.merges:
            if 0 <= top < len(rows) and top <= bottom and 0 <= left <= right:
                region.merges.setdefault(numbers[top], {})[left] = numbers[min(bottom, len(rows) - 1)], right
        return region

    def cells(self, index: int) -> dict[int, str]:
        """A row's filled cells by column; none past the last row."""
        if index not in self._cells:
            if len(self._cells) > _ROWS_REMEMBERED:
                self._cells.clear()
            row = self.rows[index] if index < len(self.rows) else []
            self._cells[index] = dict(zip(compress(count(), row), filter(None, row), strict=True))
        return self._cells[index]

    def under_spans(self, index: int) -> list[list[int]]:
        """For each cell that is merged across, the filled columns beneath it."""
        below = list(self.cells(index + 1))
        return [
            below[bisect_left(below, left) : bisect_right(below, right)] for left, right in self.spans(index).items()
        ]

    def column(self, column: int, start: int, stop: int) -> list[str]:
        return [row[column] for row in self.rows[start:stop] if column < len(row) and row[column]]

    def extent(self, index: int, column: int) -> tuple[int, int]:
        """The last row number and the last column that a cell covers."""
        number = self.numbers[index]
        return self.merges.get(number, {}).get(column, (number, column))

    def spans(self, index: int) -> dict[int, int]:
        """The first and last column of each filled cell that is merged across."""
        merges, row = self.merges.get(self.numbers[index], {}), self.rows[index]
        return {left: right for left, (_, right) in merges.items() if left < right and left < len(row) and row[left]}

    def is_bold(self, index: int) -> bool:
        return index < len(self.rows) and self.numbers[index] in self.bold

    def follows_gap(self, index: int) -> bool:
        return index > 0 and self.numbers[index] > self.numbers[index - 1] + 1

    def gaps(self) -> list[int]:
        """The index of each row that follows an empty one."""
        if not self.rows or self.numbers[-1] - self.numbers[0] < len(self.rows):
            return []
        return [index for index, (above, number) in enumerate(pairwise(self.numbers), 1) if number > above + 1]

    def band_end(self, start: int, limit: int) -> int:
        """The index after the unbroken run of rows at `start`, looking at no more than `limit` rows."""
        stop = min(start + limit, len(self.rows))
        return next((index for index in range(start + 1, stop) if self.follows_gap(index)), stop)

    def part(self, start: int, stop: int, left: int = 0, right: int | None = None) -> "Region":
        rows, numbers = self.rows[start:stop], self.numbers[start:stop]
        if right is None:
            return Region(rows, numbers, self.merges, self.bold)
        rows = [row[left:right] for row in rows]
        filled = list(map(any, rows))
        merges = {
            number: {
                at - left: (last, end - left) for at, (last, end) in self.merges[number].items() if left <= at < right
            }
            for number in numbers
            if number in self.merges
        }
        return Region(list(compress(rows, filled)), list(compress(numbers, filled)), merges, self.bold)


def divide(region: Region) -> Iterator[Region]:
    """Parts in reading order, none of which holds tables side by side."""
    if sides := _sides(region):
        yield from sides
        return
    gaps = region.gaps()
    done = 0
    for start, stop in pairwise([0, *gaps, len(region.rows)] if gaps else []):
        # A few rows of words above a gap may be no more than a header.
        is_header = stop - start < 4 and stop < len(region.rows) and not any(map(is_value, region.rows[stop - 1]))
        if stop - start > 1 and not is_header and (sides := _sides(region.part(start, stop))):
            yield region.part(done, start)
            yield from sides
            done = stop
    yield region.part(done, len(region.rows)) if done else region


def _sides(region: Region) -> list[Region]:
    width = max(map(len, region.rows), default=0)
    if width < 5:
        return []
    used: set[int] = set()
    for index, row in enumerate(region.rows):
        used.update(compress(count(), row))
        if region.numbers[index] in region.merges and count_filled(row) > 1:
            used.update(
                column for left, right in region.spans(index).items() for column in range(left, min(right + 1, width))
            )
        if index % 64 == 0 and len(used) == max(used) - min(used) + 1 and max(used) >= width - 2:
            return []
    runs = [
        [column for _, column in run] for _, run in groupby(enumerate(sorted(used)), lambda pair: pair[1] - pair[0])
    ]
    runs = [run for run in runs if len(run) > 1 or run is runs[0]]
    if not 1 < len(runs) <= _MOST_SIDE_BY_SIDE:
        return []
    edges, height = [runs[0][0]], len(region.rows)
    for before, run in pairwise(runs):
        left, right = region.part(0, height, edges[-1], before[-1] + 1), region.part(0, height, run[0], run[-1] + 1)
        if _stand_apart(left, right, run[0] - before[-1] - 1):
            edges.append(run[0])
    return [region.part(0, height, left, right) for left, right in pairwise([*edges, width])] if edges[1:] else []


def _stand_apart(left: Region, right: Region, empty_columns: int) -> bool:
    """Two tables, and not one with a spacer column. In doubt it is one, since every cell then keeps its row."""
    ours, theirs = ([index for index, row in enumerate(side.rows) if count_filled(row) > 1] for side in (left, right))
    if len(ours) < 2 or len(theirs) < 2:
        return False
    our_top, their_top = ours[0], theirs[0]
    corner = right.rows[their_top][0]
    labels = right.column(0, their_top + 1, their_top + LOOK_AHEAD)
    has_labels = len(set(filter(is_words, labels))) > len(labels) * 0.7
    if (
        is_words(corner)
        and corner == left.rows[our_top][0]
        and (has_labels or left.rows[our_top] == right.rows[their_top])
    ):
        return True
    if not {right.numbers[index] for index in theirs[1:]} <= set(left.numbers):
        return has_labels or (bool(labels) and right.numbers[-1] > left.numbers[-1])
    unbroken = right.numbers[theirs[-1]] - right.numbers[their_top] < len(right.rows)
    other_rows = (left.numbers[our_top], left.numbers[ours[-1]]) != (
        right.numbers[their_top],
        right.numbers[theirs[-1]],
    )
    both_measure = all(
        is_value(list(side.cells(rows[1]).values())[-1]) for side, rows in ((left, ours), (right, theirs))
    )
    both_titled = our_top > 0 and their_top > 0
    return has_labels and ((unbroken and other_rows) or both_measure or both_titled or empty_columns > 1)
