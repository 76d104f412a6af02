"""Holds the rows that a model restored to the lines they came from: it may rearrange, but not add, move or lose."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from docsluice.gates.replies import Malformed, parse

Row = list[str]
Tokens = Counter[str]

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
# A whole number with its sign, a word, or any other character but the separators of a first pass.
_TOKEN = re.compile(rf"(?:(?<!\w)[-+])?\d+(?:[.,]\d+)*|[^\W\d{_UNSPACED}]+|[^\s|:]")


class Rows(Struct):
    columns: list[str]
    rows: list[Row]


class Restored(NamedTuple):
    columns: list[str]
    lines: list[list[Row] | None]  # each source line's rows; none if it is part of another; None if it was missed

    @property
    def missed(self) -> list[int]:
        return [position for position, rows in enumerate(self.lines) if rows is None]


def read_rows(reply: str, lines: Sequence[str], head: str) -> Restored:
    """`head` is how the table begins. Column names may come from it; values only from `lines`."""
    table = parse(reply, Rows)
    columns, *rows = ([" ".join(cell.split()) for cell in row] for row in [table.columns, *table.rows])
    if any(len(row) != len(columns) for row in rows):
        raise Malformed("a row has more or fewer cells than there are columns")
    if len(rows) > 2 * _tokens(lines).total():
        raise Malformed("far more rows than the source has values")
    if not (_stand_in([head, *lines], columns) and _stand_in(lines, (cell for row in rows for cell in row))):
        raise Malformed("a value is not in the source")
    restored = Restored(columns, _place([row for row in rows if any(row)], _tokens(columns), lines))
    if not any(restored.lines):
        raise Malformed("no whole row")
    return restored


def supplemented(first: Restored, rest: Restored) -> Restored:
    """`rest` answers for the lines that `first` missed. With other columns it is not the same table."""
    if rest.columns != first.columns:
        return first
    more = iter(rest.lines)
    return Restored(first.columns, [next(more) if rows is None else rows for rows in first.lines])


def _tokens(texts: Iterable[str]) -> Tokens:
    return Counter(_TOKEN.findall(unicodedata.normalize("NFKC", "\n".join(texts))))


def _stand_in(source: Sequence[str], cells: Iterable[str]) -> bool:
    """Word by word, as the words of a wrapped cell are not next to each other in the source."""
    words = unicodedata.normalize("NFKC", " ".join(cells)).split()
    squeezed = "".join(unicodedata.normalize("NFKC", " ".join(source)).split())
    return _tokens(words).keys() <= _tokens(source).keys() and all(word in squeezed for word in words)


def _place(rows: list[Row], names: Tokens, lines: Sequence[str]) -> list[list[Row] | None]:
    """A row holds one or more whole lines, or a part of one. Any other has taken values from its neighbours."""
    whole = [_tokens([line]) for line in lines]
    needs = [tokens - names for tokens in whole]
    spare = [_tokens(row) for row in rows]
    placed: list[list[Row] | None] = [None if need else [] for need in needs]
    loose = list(range(len(rows)))
    # Longest first, so that the short end of a wrapped cell takes nothing from another row.
    for line in sorted(range(len(lines)), key=lambda line: -needs[line].total()):
        holders = [row for row, tokens in enumerate(spare) if needs[line] and needs[line] <= tokens]
        if holders:
            row = min(holders, key=lambda row: spare[row].total())
            spare[row] -= needs[line]
            placed[line] = [rows[row]] if row in loose else []
            loose = [other for other in loose if other != row]
    if not all(any(spare[row] <= tokens for tokens in whole) for row in loose):
        raise Malformed("a row mixes the values of several lines")
    for line in [line for line, found in enumerate(placed) if found is None]:
        parts = [row for row in loose if spare[row] <= whole[line]]
        if needs[line] <= sum((spare[row] for row in parts), Counter()) <= whole[line]:
            placed[line] = [rows[row] for row in parts]
            loose = [row for row in loose if row not in parts]
    return placed
