"""The one table model, and the one way to write its rows."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import compress, count
from operator import add

from docsluice.readers.cleaning import split

SEPARATOR = " | "
LONGEST_NAME = 200  # of anything that is repeated: a column, a title, a heading, a sheet
CAPTION = re.compile(r"\W{0,2}(?:table|tab\.|tabl[ae]a?u?|tabel+[ae]|cuadro|таблица|표|별표|表)\s?[\dIVXⅠ-Ⅻ]", re.I)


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
    keyed: bool = False  # a form: it has no columns, and each row is key, value, key, value

    def lines(self) -> list[str]:
        """One self-describing line for each row."""
        join = SEPARATOR.join
        if self.keyed:
            return [join(map(add, _labels(row[::2]), row[1::2])) for row in self.rows]
        labels = _labels(self.columns)
        # For a full row, the cells are laid into the gaps between the labels.
        full = [piece for column, label in enumerate(labels) for piece in (SEPARATOR * bool(column) + label, "")]
        lines = []
        for row in self.rows:
            if len(row) == len(labels) and all(row):
                full[1::2] = row
                lines.append("".join(full))
            else:
                lines.append(join(map(add, compress(labels, row), filter(None, row))))
        if self.captions:
            for index, number in enumerate(self.numbers):
                if number in self.captions:
                    lines[index] = join(filter(None, self.rows[index]))
        return lines

    def unused_names(self) -> list[str]:
        """The names that no line holds."""
        used: set[int] = set()
        for number, row in zip(self.numbers, self.rows, strict=True):
            if number not in self.captions and len(used) < len(self.columns):
                used.update(compress(count(), row))
        return list({name: None for column, name in enumerate(self.columns) if name and column not in used})

    def pieces(self, index: int, size: int) -> Iterator[str]:
        """A row too long for one line. Each piece repeats the row's first cell and names its columns."""
        row = self.rows[index]
        names, row = (row[::2], row[1::2]) if self.keyed else (self.columns, row)
        cells = [(label, cell) for label, cell in zip(_labels(names), row, strict=False) if cell]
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


def _labels(names: list[str]) -> list[str]:
    return [name and name + ": " for name in names]
