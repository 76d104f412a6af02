"""Finds the tables, and the text around them, in a grid."""

from docsluice.readers.cleaning import one_line_cells
from docsluice.readers.tables import Note, Table
from docsluice.schemas.document import Grid


def shape(grid: Grid) -> list[Note | Table]:
    numbers = grid.row_numbers or range(1, len(grid.rows) + 1)
    found: list[Note | Table] = []
    table = None
    for number, row in zip(numbers, one_line_cells(grid.rows), strict=True):
        cells = [cell for cell in row if cell]
        if table and cells:
            table.rows.append(row)
            table.numbers.append(number)
        elif len(cells) > 1:
            table = Table(row + [""] * (max(map(len, grid.rows)) - len(row)))
            found.append(table)
        elif cells:
            found.append(Note(cells[0], number))
    if table and not table.rows:
        found[-1] = Note(" | ".join(filter(None, table.columns)), numbers[-1])
    return found
