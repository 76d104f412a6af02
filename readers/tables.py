"""The one table model, and the one way to write its rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import add

from docsluice.readers.cleaning import split

SEPARATOR = " | "


@dataclass(slots=True)
class Note:
    """Text that stands in a grid but in no table."""

    text: str
    number: int


@dataclass(slots=True)
class Table:
    columns: list[str]  # "" where a column has no name; no row is longer than this
    rows: list[list[str]] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)  # each row's number in its grid
    title: str = ""
    captions: set[int] = field(default_factory=set)  # the numbers of rows that label the rows below them

    def lines(self) -> list[str]:
        """One self-describing line for each row."""
        labels, join = self._labels(), SEPARATOR.join
        lines = [
            join(map(add, labels, row) if all(row) else [name + cell for name, cell in zip(labels, row) if cell])  # noqa: B905
            for row in self.rows
        ]
        if self.captions:
            for index, number in enumerate(self.numbers):
                if number in self.captions:
                    lines[index] = join(filter(None, self.rows[index]))
        return lines

    def pieces(self, index: int, size: int) -> Iterator[str]:
        """A row too long for one line. Each piece repeats the row's first cell and names its columns."""
        cells = [(label, cell) for label, cell in zip(self._labels(), self.rows[index], strict=False) if cell]
        key = "".join(cells[0]) + SEPARATOR
        if len(key) <= size // 4 and len(cells) > 1:
            del cells[0]
        else:
            key = ""
        room, line = size - len(key), ""
        for label, cell in cells:
            if len(label) > room // 2:
                label, cell = "", label + cell
            for piece in split(cell, room - len(label)):
                if line and len(line) + len(SEPARATOR) + len(label) + len(piece) > room:
                    yield key + line
                    line = ""
                line += (SEPARATOR if line else "") + label + piece
        yield key + line

    def _labels(self) -> list[str]:
        return [name and name + ": " for name in self.columns]
