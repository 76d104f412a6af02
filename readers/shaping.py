"""Finds the tables, and the text around them, in a grid. Every filled cell ends up in one or the other."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import islice, pairwise

from docsluice.readers.cells import count_filled, is_code, is_value, is_words
from docsluice.readers.cleaning import clean, one_line, shorten
from docsluice.readers.forms import are_usual_names, fields, is_form, pairs
from docsluice.readers.headers import (
    column_names,
    could_name_columns,
    header_rows,
    holds_values,
    is_preamble,
    stands_out,
    words_over_values,
)
from docsluice.readers.regions import LOOK_AHEAD, Region, divide
from docsluice.readers.tables import CAPTION, LONGEST_NAME, SEPARATOR, Note, Table
from docsluice.schemas.document import Grid

_UNITS = re.compile(
    r"[(\[（]?\s?(?:단위|units?|単位|单位)\s?[:：].{1,40}|\(.{0,30}(?:thousand|million|billion|percent).{0,30}\)", re.I
)
_LONG_LIST = 20


def shape(grid: Grid) -> list[Note | Table]:
    whole = Region.of(grid)
    numbers = grid.row_numbers or range(1, len(grid.rows) + 1)
    marked = numbers[min(grid.header_rows, len(numbers)) - 1] if grid.header_rows and numbers else 0
    found: list[Note | Table] = []
    for region in [whole] if marked else divide(whole):
        found += _Shaper(region, marked).walk()
    for item in found:
        if isinstance(item, Note):  # A cell that stands alone is prose, and keeps its line breaks.
            row = grid.rows[bisect_left(numbers, item.number)]
            if count_filled(row) == 1 and one_line(text := "".join(row)) == item.text:
                item.text = clean(text)
    return found


class _Shaper:
    def __init__(self, region: Region, marked: int) -> None:
        self._region = region
        self._marked = marked  # the number of the last row that the file calls a header
        self._lone = {
            index
            for index, row in enumerate(region.rows)
            if len(row) == 1 or (not (row[0] and row[-1]) and count_filled(row) == 1)
        }
        turning_bold = (
            [
                bisect_left(region.numbers, n)
                for n in region.bold.intersection(region.numbers)
                if n - 1 not in region.bold
            ]
            if region.bold
            else []
        )
        # The only rows at which one table can give way to another.
        breaks = {*region.gaps(), *turning_bold, *(index + 1 for index in self._lone)}
        self._breaks = sorted(breaks - self._lone - {0, len(region.rows)})

    def walk(self) -> Iterator[Note | Table]:
        region, done, index = self._region, 0, 0
        while index < len(region.rows):
            table, start, stop = self._table_at(index, done)
            if table:
                notes = [self._note(above) for above in range(done, start)]
                table.title = _take_title(notes, at_top=not done)
                yield from notes
                yield from _with_short_names(table, region.numbers[start])
                done = stop
            index = stop
        yield from map(self._note, range(done, index))

    def _table_at(self, index: int, earliest: int) -> tuple[Table | None, int, int]:
        """The table that begins at a row, if any; its first row; and the row to go on from."""
        region = self._region
        nothing = None, index, index + 1
        if index in self._lone and not self._names_one_column(index):
            return self._list_at(index) or nothing
        if region.numbers[index] <= self._marked < region.numbers[-1]:
            header = range(index, bisect_right(region.numbers, self._marked))
            if len(header) == 1 and not is_form(region, index):
                header = header_rows(region, index, earliest) or header
            elif len(header) == 1:
                return self._form_at(index)
        elif is_form(region, index):
            form, _, stop = self._form_at(index)
            return nothing if stop - index < 3 and is_preamble(region, index) else (form, index, stop)
        elif index + 1 == len(region.rows) or is_preamble(region, index):
            return nothing
        else:
            header = header_rows(region, index, earliest)
        stop = self._end(header)
        if stop <= header.stop or (not header and stop == index + 1):
            return nothing
        rows = self._filled_down(header.stop, stop)
        width = max(map(len, region.rows[header.start : header.stop] + rows))
        table = Table(column_names(region, header, width), rows, region.numbers[header.stop : stop])
        table.captions = {
            region.numbers[at]
            for at in self._lone.intersection(range(header.stop, stop) if self._lone else ())
            if self._is_caption(at, rows[at - header.stop], header)
        }
        return table, header.start, stop

    def _names_one_column(self, index: int) -> bool:
        """The file's own header, of one name beside an empty corner."""
        region = self._region
        if region.numbers[index] != self._marked or region.spans(index):
            return False
        return any(column < min(region.cells(index)) for column in region.cells(index + 1))

    def _end(self, header: range) -> int:
        region, body = self._region, header.stop
        stop = len(region.rows)
        for position in range(bisect_left(self._breaks, body + (not header)), len(self._breaks)):
            if self._begins_another(self._breaks[position], header):
                stop = self._breaks[position]
                break
        # Lone cells at the end are notes, or the next table's title, unless they go straight on from the rows.
        last = stop
        while last > body and last - 1 in self._lone:
            last -= 1
        if stop < len(region.rows) and not region.follows_gap(stop) and last < stop:
            stop -= 1
        while last < stop and not region.follows_gap(last) and self._is_sparse_row(last, header):
            last += 1
        return last

    def _is_sparse_row(self, index: int, header: range) -> bool:
        region = self._region
        ((column, cell),) = region.cells(index).items()
        above = region.column(column, max(header.stop, index - LOOK_AHEAD), index)
        if column != min(next(iter(region.cells(at))) for at in header or [header.start]):
            return True
        if region.spans(index) or cell.startswith(("※", "*", "주)", "주:", "자료:", "출처", "Source", "Note")):
            return False
        return (
            is_value(cell)
            or not above
            or (len(cell) <= 2 * max(map(len, above)) + 10 and not all(map(is_value, above)))
        )

    def _is_caption(self, index: int, row: list[str], header: range) -> bool:
        """A lone cell that labels the rows below it, and is not a row whose other cells are empty."""
        region = self._region
        ((column, cell),) = region.cells(index).items()
        if count_filled(row) > 1 or not is_words(cell) or index + 1 == len(region.rows):
            return False
        if region.spans(index).get(column, column) >= next(reversed(region.cells(header.start))) > column:
            return True
        below = region.cells(index + 1)
        measured = sum(map(is_value, below.values())) * 2 >= len(below) > 2
        return column <= min(below) and (
            region.is_bold(index) or measured or (column in below and is_value(below[column]))
        )

    def _begins_another(self, index: int, header: range) -> bool:
        region, body = self._region, header.stop
        cells = region.cells(index)
        if header and region.rows[index] == region.rows[header.start]:
            return index + 1 < len(region.rows)
        start = max(body, index - LOOK_AHEAD)
        recent = [at for at in range(start, index) if at not in self._lone]
        if recent and not region.is_bold(index):
            previous = region.cells(recent[-1])
            same_kinds = all(
                column in previous and is_value(cell) == is_value(previous[column]) for column, cell in cells.items()
            )
            if same_kinds and any(map(is_value, cells.values())) and not could_name_columns(region, index):
                return False
        reach = len(region.rows[index]) + LOOK_AHEAD  # so that a narrow row costs little under a very wide header
        known = set[int]().union(*(islice(region.cells(at), reach) for at in (*header, *recent)))
        apart, titled = region.follows_gap(index), index - 1 in self._lone
        if titled:
            apart = any(map(region.follows_gap, range(recent[-1] + 1 if recent else start, index + 1)))
        if apart and recent and (known.isdisjoint(cells) or _is_new_form(region, index, known)):
            return True
        if index + 1 == len(region.rows) or not could_name_columns(region, index):
            return False
        if not recent:  # So far there is only a header. This row is a better one, or the first of the body.
            return (
                (apart or titled)
                and len(cells) >= len(known)
                and (words_over_values(region, index) > 0 or stands_out(region, index))
            )
        measured = [column for column in cells if holds_values(region, column, start, index)]
        if any(map(is_value, cells.values())):
            return apart and (stands_out(region, index) or titled or not measured or min(cells) > min(known))
        if measured and sum(is_words(cells[column]) for column in measured) * 2 > len(measured):
            return apart or words_over_values(region, index) > 0
        if not apart:
            return titled and words_over_values(region, index) > 1 and not measured
        if words_over_values(region, index) > 0 and not measured:
            return True
        if stands_out(region, index) and not any(map(region.is_bold, recent)):
            return True
        names = list(cells.values())
        shared = any(name in region.rows[level][:reach] for name in names for level in header)
        return shared or are_usual_names(names) or self._differs_from_rows(index, recent, known, titled)

    def _differs_from_rows(self, index: int, recent: list[int], known: set[int], titled: bool) -> bool:
        """Among words alone, a header is short and has nothing in common with the rows before or after it."""
        region = self._region
        cells = region.cells(index)
        if any(
            len(cell) > 30 or is_code(cell) or cell in region.column(at, recent[0], index) for at, cell in cells.items()
        ):
            return False
        below = region.cells(index + 1)
        if not cells.keys() <= known:
            return len(below) > 1
        if len(cells) < min(count_filled(region.rows[at]) for at in recent):
            return below.keys() == cells.keys() and (titled or max(cells) < max(known) - 1)
        capitals = [all(cell[0].isupper() for cell in row.values()) for row in (region.cells(recent[-1]), cells, below)]
        return capitals == [False, True, False]

    def _form_at(self, index: int) -> tuple[Table, int, int]:
        region, stop = self._region, index + 1
        while stop < len(region.rows) and not region.follows_gap(stop):
            if count_filled(region.rows[stop]) > 2 and self._heads_table(stop):
                stop -= stop - 1 in self._lone
                break
            stop += 1
        filled = Region(self._filled_down(index, stop), region.numbers[index:stop], region.merges)
        rows = []
        for at in range(stop - index):
            first = min(filled.cells(at))
            grouped = first not in region.cells(index + at) or filled.extent(at, first)[0] > filled.numbers[at]
            rows.append(pairs(fields(filled, at), grouped))
        return Table([], rows, filled.numbers, keyed=True), index, stop

    def _heads_table(self, index: int) -> bool:
        region = self._region
        columns = region.cells(index).keys()
        if len(region.cells(index + 1)) < 2 or not could_name_columns(region, index) or is_form(region, index):
            return False
        alike = region.cells(index + 1).keys() == columns and (len(columns) > 4 or not region.merges)
        return alike or stands_out(region, index) or words_over_values(region, index) > 1

    def _list_at(self, index: int) -> tuple[Table, int, int] | None:
        """A table of one column: a short name over values, or over a long run of short entries."""
        region = self._region
        if index and not region.follows_gap(index):
            return None
        ((column, name),) = region.cells(index).items()
        stop = region.band_end(index, len(region.rows))
        entries = region.column(column, index + 1, stop)
        if (
            not is_words(name)
            or len(name) > 40
            or len(entries) < max(2, stop - index - 1)
            or not self._lone.issuperset(range(index, stop))
        ):
            return None
        measured = all(is_value(entry) or is_code(entry) for entry in entries[:LOOK_AHEAD]) and not is_code(name)
        named = (
            region.numbers[index] <= self._marked
            or stands_out(region, index)
            or (len(entries) >= _LONG_LIST and not index)
        )
        if not measured and not (named and max(map(len, entries)) <= 40):
            return None
        return Table([name], [[entry] for entry in entries], region.numbers[index + 1 : stop]), index, stop

    def _filled_down(self, start: int, stop: int) -> list[list[str]]:
        """The rows, with a cell that is merged downwards repeated in each."""
        region = self._region
        rows = region.rows[start:stop]
        if not region.merges:
            return rows
        for index, number in enumerate(region.numbers[start:stop]):
            for column, (last, _) in region.merges.get(number, {}).items():
                source = region.rows[start + index]
                if last == number or column >= len(source) or not source[column]:
                    continue
                text = shorten(source[column], LONGEST_NAME)
                for lower in range(index + 1, bisect_right(region.numbers, last, start, stop) - start):
                    if rows[lower] is region.rows[start + lower]:
                        rows[lower] = list(rows[lower])
                    row = rows[lower]
                    row += [""] * (column + 1 - len(row))
                    if row[column]:
                        break
                    row[column] = text
        return rows

    def _note(self, index: int) -> Note:
        region = self._region
        cells = list(region.cells(index).values())
        if len(cells) > 1 and is_form(region, index):
            return Note(Table([], [pairs(fields(region, index))], [0], keyed=True).lines()[0], region.numbers[index])
        return Note(SEPARATOR.join(cells), region.numbers[index])


def _is_new_form(region: Region, index: int, known: set[int]) -> bool:
    """Two cells after a gap may as well be a total under the table above."""
    narrow = len(known) > 3 and max(region.cells(index)) < max(known) - 1
    return narrow and len(region.cells(index + 1)) == 2 and is_form(region, index)


def _take_title(notes: list[Note], at_top: bool) -> str:
    """Removes the lines that title a table from the notes above it: its caption or first line, and its units."""
    near = [note for note in notes[-LOOK_AHEAD:] if len(note.text) <= LONGEST_NAME]
    units = [note for note in near if _UNITS.fullmatch(note.text)][-1:]
    lines = [note for note in near if note not in units and is_words(note.text) and SEPARATOR not in note.text]
    if not at_top:  # The first notes may belong to the table before.
        gaps = [at for at, (above, note) in enumerate(pairwise(lines), 1) if note.number > above.number + 1]
        lines = [note for note in lines[gaps[-1] if gaps else 0 :] if note.text[0] != "*"]
    lines = [note for note in lines if not is_code(note.text) and note.text[0] != "※"]
    first = max((at for at, note in enumerate(lines) if CAPTION.match(note.text)), default=0)
    only_a_number = any(CAPTION.match(note.text) and len(note.text) < 12 for note in lines[first : first + 1])
    taken = lines[first : first + 1 + only_a_number] + units
    notes[:] = [note for note in notes if note not in taken]
    return " ".join(note.text for note in taken)


def _with_short_names(table: Table, number: int) -> Iterator[Note | Table]:
    """A name too long to repeat in every row stands once in full."""
    yield from (Note(name, number) for name in dict.fromkeys(table.columns) if len(name) > LONGEST_NAME)
    for column, name in enumerate(table.columns):
        if len(name) > LONGEST_NAME:
            table.columns[column] = shorten(name, LONGEST_NAME // 2) + name[-LONGEST_NAME // 2 :]
    yield table
