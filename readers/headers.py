"""Which rows name a table's columns, and what the names are."""

import re
from collections import Counter
from itertools import pairwise

from docsluice.readers.cells import count_filled, exponent_of, has_raised, is_code, is_period, is_value, is_words
from docsluice.readers.regions import LOOK_AHEAD, Region

_MOST_LEVELS = 6
_SENTENCE = 120  # characters
_DIGIT = re.compile(r"\d")
_NUMBER = re.compile(r"\d+(?:,\d{3})*")
_STATED_UNITS = re.compile(r"[(\[（]?\s?(?:단위|units?|単位|单位)\s?[:：].*", re.I)
_ASIDE = re.compile(rf"[(\[（※*].*|.*[:：]|{_STATED_UNITS.pattern}", re.I)


def holds_values(region: Region, column: int, start: int, stop: int) -> bool:
    cells = region.column(column, start, stop)
    return sum(map(is_value, cells)) > sum(map(is_words, cells))


def words_over_values(region: Region, index: int) -> int:
    """In how many columns a row has words while the rows below it have values."""
    stop = _end_of_evidence(region, index)
    return sum(is_words(cell) and holds_values(region, at, index + 1, stop) for at, cell in region.cells(index).items())


def stands_out(region: Region, index: int) -> bool:
    return region.is_bold(index) and index + 1 < len(region.rows) and not region.is_bold(index + 1)


def could_name_columns(region: Region, index: int) -> bool:
    cells = region.cells(index)
    values = {column: cell for column, cell in cells.items() if is_value(cell)}
    if values and _is_scale(region, index, values):
        return True
    below = region.cells(index + 1)
    if all(sum(": " in cell for cell in row.values()) * 2 > len(row) for row in (cells, below)):
        return False  # each cell names itself
    # Cells that are of one kind with the cells below them.
    alike = sum(not is_words(below.get(column, "")) for column in values) + sum(
        is_code(cell) and _DIGIT.sub("0", cell) == _DIGIT.sub("0", below.get(column, ""))
        for column, cell in cells.items()
        if column not in values
    )
    if len(values) * 2 >= len(cells) or alike * 3 > len(cells):
        return False
    if alike:
        return words_over_values(region, index) > alike or (alike * 5 <= len(cells) and stands_out(region, index))
    if stands_out(region, index) or words_over_values(region, index):
        return True
    lower = [row for row in region.rows[index + 1 : index + LOOK_AHEAD] if row != region.rows[index]]
    repeated = sum(any(row[column : column + 1] == [cell] for row in lower) for column, cell in cells.items())
    return repeated * 2 < len(cells) and not _has_prose(cells) and any(map(is_words, cells.values()))


def _has_prose(cells: dict[int, str]) -> bool:
    """A survey's question names its column, however long it is."""
    return any(len(cell) >= _SENTENCE and "?" not in cell and "？" not in cell for cell in cells.values())


def _is_scale(region: Region, index: int, values: dict[int, str]) -> bool:
    """Values that head a cross-tab's columns: years, dates, dilutions, or 1, 2, 3."""
    below, row = region.cells(index + 1), region.rows[index]
    if not below:
        return False
    under = [below[column] for column in values if column in below]
    if all(map(is_period, values.values())):
        among_names = words_over_values(region, index) > 0 or bool(region.spans(index)) or not row[0]
        in_series = len(values) > 1 or among_names or heads_figures(region, index)
        first_is_period = min(values) == min(below) and is_period(below[min(below)])
        return in_series and not first_is_period and sum(map(is_period, under)) * 2 < max(len(under), 1)
    if _are_successive_powers(list(values.values())) and not any(map(has_raised, under)):
        return True
    numbers = [int(cell) for cell in values.values() if cell.isdecimal()]
    steps = {after - before for before, after in pairwise(numbers)}
    if len(numbers) == len(values) >= 3 and len(steps) == 1 and steps != {0} and min(values) > min(below):
        return len(values) > 3 or numbers[0] == 1 or stands_out(region, index)
    # An empty corner above a column of labels.
    label = min(below)
    labels = region.column(label, index + 1, index + 4)
    return len(values) > 1 and label < min(region.cells(index)) and len(labels) > 1 and all(map(is_words, labels))


def _are_successive_powers(cells: list[str]) -> bool:
    powers = [power for cell in cells if (power := exponent_of(cell)) is not None]
    steps = {after - before for before, after in pairwise(powers)}
    even = len(powers) == len(cells) and len(steps) == 1 and steps != {0}
    return even and (len(powers) > 2 or max(powers) < 0)  # two are enough for dilutions, but not for limits


def heads_figures(region: Region, index: int) -> bool:
    """A label and one year, over a column of figures that are not years."""
    cells = region.cells(index)
    under = region.column(max(cells), index + 1, _end_of_evidence(region, index))
    figures = len(under) > 1 and all(is_value(cell) and not is_period(cell) for cell in under)
    return len(cells) == 2 and is_period(cells[max(cells)]) and figures


def _end_of_evidence(region: Region, index: int) -> int:
    """Rows further down may belong to another table."""
    return region.band_end(index + 1, LOOK_AHEAD // 2)


def is_preamble(region: Region, index: int) -> bool:
    """A few cells, such as an author and a date, above a header that is much wider. Or totals just above a header."""
    cells = region.cells(index)
    if _stands_above_header(region, index):
        return True
    width = len(cells) - (len(cells) == 2 and bool(_STATED_UNITS.fullmatch(cells[max(cells)])))
    if not any(": " in cell or _ASIDE.fullmatch(cell) for cell in cells.values()):
        width += sum(right - left for left, right in region.spans(index).items())
    stop = region.band_end(index, LOOK_AHEAD)
    if stop - index <= 2 and not words_over_values(region, index):
        stop = region.band_end(stop, LOOK_AHEAD)
    for lower in range(index + 1, stop):
        filled = count_filled(region.rows[lower])
        if filled > width and could_name_columns(region, lower):
            widths = sorted(map(count_filled, region.rows[lower : lower + LOOK_AHEAD]))
            typical = widths[len(widths) // 2]  # `statistics` is slow to import
            plain_header = words_over_values(region, lower) or stands_out(region, lower)
            if lower + 1 < len(region.rows) and typical > width and (plain_header or width * 2 <= filled):
                return True
    return False


def _stands_above_header(region: Region, index: int) -> bool:
    cells, below = region.cells(index), region.cells(index + 1)
    figures = [column for column, cell in cells.items() if is_value(cell)]
    return (
        len(figures) * 2 >= len(cells) > 2
        and index + 3 < len(region.rows)
        and cells.keys() <= below.keys()
        and all(map(is_words, below.values()))
        and words_over_values(region, index + 1) > 0
        and not region.spans(index)
        and not could_name_columns(region, index)
    )


def header_rows(region: Region, index: int, earliest: int) -> range:
    """The header that has row `index` in it, with the levels above and below that row. Empty if there is none."""
    if not any(heads(region, index) for heads in (could_name_columns, _heads_merged_columns, _heads_cross_tab)):
        return range(index, index)
    start, stop = index, index + 1
    while start > earliest and stop - start < _MOST_LEVELS and _is_level_above(region, start - 1, stop):
        start -= 1
    while stop + 1 < len(region.rows) and stop - start < _MOST_LEVELS and _is_level_below(region, start, stop):
        stop += 1
    return range(start, stop)


def _heads_merged_columns(region: Region, index: int) -> bool:
    cells = region.cells(index)
    divided = any(len(columns) > 1 for columns in region.under_spans(index))
    merged = all(region.extent(index, at) != (region.numbers[index], at) for at in cells)
    return divided and merged and not _has_prose(cells)


def _heads_cross_tab(region: Region, index: int) -> bool:
    """A label, then rising times, shares or sizes that are bold or written unlike anything below them."""
    (_, label), *others = region.cells(index).items()
    if len(others) < 2 or not is_words(label) or not all(is_value(cell) for _, cell in others):
        return False
    numbers = [[int(number.replace(",", "")) for number in _NUMBER.findall(cell)] for _, cell in others]
    patterns = {_NUMBER.sub("0", cell) for _, cell in others}
    if len(patterns) > 1 or any(before >= after for before, after in pairwise(numbers)):
        return False
    stop = _end_of_evidence(region, index)
    under = [_NUMBER.sub("0", cell) for column, _ in others for cell in region.column(column, index + 1, stop)]
    return stands_out(region, index) or (len(under) > len(others) and patterns.isdisjoint(under))


def _is_level_above(region: Region, index: int, stop: int) -> bool:
    cells, below = region.cells(index), region.cells(index + 1)
    if region.follows_gap(index + 1) or any(_ASIDE.fullmatch(cell) or ": " in cell for cell in cells.values()):
        return False
    if not all(is_words(cell) or is_period(cell) for cell in cells.values()):
        return False
    if any(region.extent(index, column)[0] > region.numbers[index] for column in cells) and len(cells) > 1:
        return True
    first = min([*below, *region.cells(stop)])
    if len(cells) == 1:
        return min(cells) > first and (bool(region.spans(index)) or _repeats_names(below))
    if _stands_over_groups(region, cells, below, stop):
        return True
    return bool(region.spans(index)) or _repeats_names(below) or (min(cells) > first and cells.keys() <= below.keys())


def _is_level_below(region: Region, start: int, index: int) -> bool:
    cells, number = region.cells(index), region.numbers[index]
    above = {column: level for level in range(start, index) for column in region.cells(level)}
    reaching = sum(region.extent(level, column)[0] >= number for column, level in above.items())
    spans = region.under_spans(index - 1)
    divided = sum(map(len, spans))
    divides = divided > sum(left in cells for left in region.spans(index - 1))
    if reaching and (divides or reaching * 2 >= len(above)):
        return True
    if region.follows_gap(index) or not could_name_columns(region, index):
        return False
    contrast = words_over_values(region, index)
    if divides and (contrast or (divided == len(cells) and min(cells) > min(above)) or stands_out(region, index)):
        return True
    if divides and (
        len(spans) == len(region.cells(index - 1)) > 1 or _repeats_names(cells) or all(map(is_period, cells.values()))
    ):
        return True
    if len(cells) < 2:
        return False
    if cells.keys().isdisjoint(above) and cells.keys() <= region.cells(index + 1).keys():
        return True  # the names of a pivot table's row labels
    lower = region.cells(index + 1)
    if min(cells) == min(lower) <= min(above) and not any(map(is_value, lower.values())):
        return False  # one of several labelled rows of words
    if contrast and contrast * 2 >= len(cells) - 1 and not any(map(is_value, cells.values())):
        upper, first = region.cells(index - 1), min(cells)
        complete = cells.keys() <= upper.keys() and len(set(upper.values())) == len(upper)
        labelled = first == min(upper) and is_words(lower.get(first, "")) and not _ASIDE.fullmatch(cells[first])
        if complete and labelled and not region.is_bold(index):
            return False  # a labelled row that has words where the others have figures
        return contrast > 1 or stands_out(region, index) or not cells.keys() <= above.keys()
    return stands_out(region, index) and region.is_bold(index - 1) and not cells.keys() <= above.keys()


def _repeats_names(cells: dict[int, str]) -> bool:
    return len(set(cells.values())) * 4 <= len(cells) * 3 + 1 and 1 < len(set(cells.values())) < len(cells)


def _stands_over_groups(region: Region, cells: dict[int, str], below: dict[int, str], body: int) -> bool:
    if len(cells) < 2 or not all(
        column in below and column + 1 in below and column + 1 not in cells for column in cells
    ):
        return False
    return min(cells) - 1 not in below or not holds_values(region, min(cells) - 1, body, body + LOOK_AHEAD)


def column_names(region: Region, header: range, width: int) -> list[str]:
    levels: list[list[str]] = [[] for _ in range(width)]
    for index in header:
        cells, spans = region.cells(index), region.spans(index)
        below = region.cells(index + 1) if index + 1 in header else {}
        # Without merges, a name at the start of a group of columns belongs to the whole group.
        repeated = Counter(below.values()) if not spans and _repeats_names(below) else Counter()
        grouped = not spans and _stands_over_groups(region, cells, below, header.stop)
        for column, following in pairwise([*cells, width]):
            if grouped or repeated[below.get(column, "")] > 1:
                covered = [at for at in range(column, following) if at in below or at == column]
            else:
                covered = list(range(column, min(spans.get(column, column) + 1, following)))
            for at in covered:
                if levels[at][-1:] != [cells[column]]:
                    levels[at].append(cells[column])
    return [" / ".join(names).rstrip(":： ") or "".join(names) for names in levels]
