"""What all workbook formats share: gathering cells, leaving out what is hidden, and accounting for the rest."""

import struct
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import compress
from typing import NamedTuple
from zipfile import BadZipFile

from docsluice.readers.expansion import InflateError
from docsluice.schemas.document import Block, Condition, Document, Grid, Merge, Paragraph, Part, ReadOptions
from docsluice.schemas.states import Reason, Unreadable

MAX_COLUMNS = 16_384
MAX_UNSTORED_CELLS = 50_000_000  # in a workbook: empty cells left of filled ones, and cells that are only repeats
ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}
NEAR_COLUMNS = 64  # these stand in a row's list at their own number
_DAMAGE = (
    ValueError,
    LookupError,
    ArithmeticError,
    SyntaxError,
    EOFError,
    OSError,
    NotImplementedError,
    BadZipFile,
    InflateError,
    struct.error,
)


class Sheet:
    """Rows are numbered from 1 and columns from 0. Far columns are packed together, so a far corner costs nothing."""

    def __init__(self, counts: Counter[str]) -> None:
        self.rows: dict[int, list[str]] = {}
        self.merges: list[Merge] = []  # in the sheet's own numbers
        self.bold_rows: set[int] = set()
        self.hidden_rows: set[int] = set()  # not those folded into a group
        self.hidden_columns: set[int] = set()
        self.filtered = False  # a file does not tell rows that a filter hides from rows that a person hid
        self.comments: dict[tuple[int, int], str] = {}
        self.text_boxes: list[str] = []
        self._far_slots: dict[int, int] = {}
        self._counts = counts

    def slot(self, column: int) -> int:
        """Where in a row's list a column's cells stand."""
        if column < NEAR_COLUMNS:
            return column
        return self._far_slots.setdefault(column, NEAR_COLUMNS + len(self._far_slots))

    def put(self, row_number: int, column: int, text: str) -> None:
        if text:
            row = self.rows.get(row_number)
            if row is None:
                row = self.rows[row_number] = []
            if column == len(row) < NEAR_COLUMNS:
                row.append(text)
            else:
                self.place(row, self.slot(column), text)

    def place(self, row: list[str], slot: int, text: str) -> None:
        gap = slot - len(row)
        if gap < 0:
            row[slot] = text
        else:
            self.spend(gap)
            row += [""] * gap
            row.append(text)

    def spend(self, cells: int) -> None:
        self._counts["unstored"] += cells
        if self._counts["unstored"] > MAX_UNSTORED_CELLS:
            raise Unreadable(Reason.TOO_LARGE, f"the sheets span over {MAX_UNSTORED_CELLS:,} empty or repeated cells")

    def hide_columns(self, first: int, last: int) -> None:
        self.hidden_columns.update(range(max(first, 0), min(last + 1, MAX_COLUMNS)))

    def blocks(self, read_hidden: bool) -> list[Block]:
        columns = self._put_columns_in_order()
        numbers, rows = list(self.rows), list(self.rows.values())
        if not all(map(any, rows)) or numbers != sorted(numbers):
            numbers = sorted(compress(numbers, map(any, rows)))
            rows = list(map(self.rows.__getitem__, numbers))
        self._counts["rows"] += len(numbers)
        if self.filtered or read_hidden:
            self.hidden_rows.clear()
        if read_hidden:
            self.hidden_columns.clear()
        grid = Grid(rows, row_numbers=numbers)
        for top, left, bottom, right in self.merges:
            merge = Merge(
                bisect_left(numbers, top),
                bisect_left(columns, left),
                bisect_right(numbers, bottom) - 1,
                bisect_right(columns, right) - 1,
            )
            if (
                top in self.rows
                and merge.top <= merge.bottom
                and merge.left <= merge.right
                and numbers[merge.top] == top
            ):
                grid.merges.append(merge)
        if self.hidden_rows or self.hidden_columns:
            self._blank_hidden(grid, numbers, columns)
        if self.bold_rows:
            grid.bold_rows = {bisect_left(numbers, number) for number in self.bold_rows.intersection(numbers)}
        self._counts["rows_read"] += len(numbers) - (
            len(self.hidden_rows.intersection(numbers)) if self.hidden_rows else 0
        )
        texts = self.text_boxes + [
            f"[Comment on {column_name(column)}{number}] {text}"
            for (number, column), text in sorted(self.comments.items())
            if text.strip() and number not in self.hidden_rows and column not in self.hidden_columns
        ]
        blocks: list[Block] = [grid] if any(map(any, grid.rows)) else []
        return blocks + [Paragraph(text) for text in texts if text.strip()]

    def _put_columns_in_order(self) -> list[int]:
        """Returns the sheet's column for each slot. One empty column stands for each run of them."""
        columns = list(range(NEAR_COLUMNS))
        moves = {}
        for column in sorted(self._far_slots):
            if column > columns[-1] + 1:
                columns.append(columns[-1] + 1)
            moves[self._far_slots[column]] = len(columns)
            columns.append(column)
        if any(old != new for old, new in moves.items()):
            for row in self.rows.values():
                far = row[NEAR_COLUMNS:]
                del row[NEAR_COLUMNS:]
                self._counts["unstored"] -= far.count("")
                for slot, text in enumerate(far, NEAR_COLUMNS):
                    if text:
                        self.place(row, moves[slot], text)
        return columns

    def _blank_hidden(self, grid: Grid, numbers: list[int], columns: list[int]) -> None:
        hidden_slots = {slot for slot, column in enumerate(columns) if column in self.hidden_columns}
        for index, (top, left, bottom, right) in enumerate(grid.merges):
            # A merged cell shows its text as long as any of it is in sight.
            row = next((row for row in range(top, bottom + 1) if numbers[row] not in self.hidden_rows), top)
            slot = next((slot for slot in range(left, right + 1) if slot not in hidden_slots), left)
            if (row, slot) != (top, left) and left < len(grid.rows[top]):
                self.place(grid.rows[row], slot, grid.rows[top][left])
                grid.merges[index] = Merge(row, slot, bottom, right)
        emptied = set()
        for number, cells in zip(numbers, grid.rows, strict=True):
            if number in self.hidden_rows:
                self._counts["hidden_rows"] += 1
                cells.clear()
            elif hidden_slots:
                for slot in hidden_slots.intersection(range(len(cells))):
                    if cells[slot]:
                        emptied.add(slot)
                        cells[slot] = ""
        self._counts["hidden_columns"] += len(emptied)


class Listed(NamedTuple):
    """A sheet as the workbook's own list names it."""

    name: str
    hidden: bool
    fill: Callable[[Sheet], None]


def assemble(listed: Iterable[Listed], options: ReadOptions) -> Document:
    counts: Counter[str] = Counter()
    parts, number = [], 0
    for number, (name, hidden, fill) in enumerate(listed, 1):
        part = Part("sheet", number, name=name)
        parts.append(part)
        if hidden and options.hidden == "skip":
            part.condition = Condition.HIDDEN
            counts["hidden_sheets"] += 1
            continue
        sheet = Sheet(counts)
        try:
            fill(sheet)
        except _DAMAGE:
            part.condition = Condition.FAILED
        else:
            part.blocks = sheet.blocks(read_hidden=options.hidden == "read")
            part.condition = Condition.READ if part.blocks else Condition.BLANK
    if not number:
        raise Unreadable(Reason.CORRUPT, "the workbook lists no sheets")
    del counts["unstored"]
    return Document(parts, number, dict(+counts))


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE:
        raise Unreadable(
            Reason.CORRUPT, "the workbook's list of sheets, its strings or its styles are damaged"
        ) from None


def packed_number(bits: int) -> float:
    """The 30-bit "RK" number of the binary formats, from its bits as a signed integer."""
    value: float = bits >> 2 if bits & 2 else struct.unpack("<d", struct.pack("<ii", 0, bits & ~3))[0]
    return value / 100 if bits & 1 else value


def column_name(column: int) -> str:
    return (column_name(column // 26 - 1) if column >= 26 else "") + chr(65 + column % 26)


def position(reference: str) -> tuple[int, int]:
    """`B3` is row 3 of column 1."""
    letters = reference.rstrip("0123456789")
    column = 0
    for letter in letters.replace("$", "").upper()[:4]:
        column = column * 26 + ord(letter) - 64
    if column < 1:
        raise ValueError("not a cell reference")
    return int(reference[len(letters) :] or 0), column - 1
