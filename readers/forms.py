"""Key-value forms, whose names stand beside their values and not above them."""

import re

from docsluice.readers.cells import count_filled, is_code, is_period, is_value, is_words
from docsluice.readers.headers import heads_figures, stands_out, words_over_values
from docsluice.readers.regions import LOOK_AHEAD, Region

_LONGEST_KEY = 40
_COLONS = (":", "：")
# Where nothing else tells a form from a table with few columns, the words that each is wont to use do.
_COLUMN_NAME = re.compile(
    r"구분|순번|번호|연번|項目|项目|区分|no\.?|#|item|key|field|property|parameter|setting|option|attribute|term"
    r"|column|필드명?|컬럼명?|타입|자료형"
    r"|.{0,6}(?:내용|설명|비고|항목|여부|内容|説明|说明)|값|값의의미|의미|values?|description|details?|meaning|definition|remarks?",
    re.I,
)
_FIELD_NAME = re.compile(
    r".{0,8}(?:성명|이름|주소|연락처|번호|전화|메일|생년월일|소속|직위|직급|부서|담당자|대표자|작성자|일시|일자|작성일|장소|기간|제목"
    r"|명칭|사업명|과제명|기관명|업체명|회사명|목적"
    r"|(?:한글|영문|국문|논리|물리|용어|속성|테이블)명|약어명?|氏名|住所|電話|姓名|地址|电话|日期"
    r"|name|address|phone|e-?mail|date|title|author|subject|department|company|status|version|owner)",
    re.I,
)


def is_form(region: Region, index: int) -> bool:
    """Whether a form begins at this row."""
    first = fields(region, index)
    if not 2 <= len(first) <= 8 or not _is_key(first[0]):
        return False
    if len(first) > 2 and words_over_values(region, index) > 1 and not any(map(is_value, first)):
        return False
    if first[0].endswith(_COLONS) and not all(cell.endswith(_COLONS) for cell in first if cell):
        return True
    band = range(index, region.band_end(index, LOOK_AHEAD))
    if _ignores_columns(region, band) and not _COLUMN_NAME.fullmatch(first[0].replace(" ", "")):
        return True
    if len(first) % 2 and region.extent(index, min(region.cells(index)))[0] == region.numbers[index]:
        return False
    rows = [row for lower in band if len(row := fields(region, lower)) > 1]
    keys = [key for row in rows for key in row[len(row) % 2 : -1 : 2]]
    if sum(map(_is_key, keys)) < len(keys) * 0.9 or len(set(keys)) < len(keys) * 0.7:
        return False
    answers = [cell for cell in first[len(first) % 2 + 1 :: 2] if cell]
    if len(first) == 2 and _is_answer(first[1]):
        return not heads_figures(region, index) and not words_over_values(region, index)
    if stands_out(region, index) or _count(_COLUMN_NAME, [first[0], *answers]) or _count(_FIELD_NAME, answers):
        return False
    if len(first) > 2:
        second_keys = [key for row in rows for key in row[len(row) % 2 + 2 : -1 : 2]]
        uneven = any(len(row) != len(first) for row in rows) and bool(region.merges)
        known = _count(_FIELD_NAME, keys) > 1 and (_count(_FIELD_NAME, second_keys) > 0 or uneven)
        return len(rows) > 1 and (known or (uneven and any(is_value(cell) and not is_period(cell) for cell in answers)))
    if _count(_FIELD_NAME, keys) > 1:
        return True
    uneven = len({tuple(region.spans(at).items()) for at in band if count_filled(region.rows[at]) > 1}) > 1
    return uneven and len(rows) > 2 and not words_over_values(region, index) and all(len(row) <= 4 for row in rows)


def _ignores_columns(region: Region, band: range) -> bool:
    """Most rows have a cell that runs across the first row's columns, so that row names nothing below it."""
    starts = sorted(region.cells(band.start))
    rows = [lower for lower in band[1:] if count_filled(region.rows[lower]) > 1]
    crossing = sum(
        any(left < start <= right for left, right in region.spans(lower).items() for start in starts) for lower in rows
    )
    ruled_freely = bool(region.spans(band.start)) and all(min(region.cells(lower)) >= starts[0] for lower in rows)
    return ruled_freely and crossing > 1 and crossing * 2 > len(rows)


def are_usual_names(cells: list[str]) -> bool:
    return (_count(_COLUMN_NAME, cells) + _count(_FIELD_NAME, cells)) * 2 >= len(cells)


def _count(names: re.Pattern[str], cells: list[str]) -> int:
    return sum(bool(names.fullmatch(cell.replace(" ", ""))) for cell in set(cells))


def _is_answer(cell: str) -> bool:
    """Something that would hardly name a column."""
    is_long = len(cell) > _LONGEST_KEY and not cell.endswith(("?", "？"))
    return is_value(cell) or is_long or (is_code(cell) and not cell.isidentifier())


def fields(region: Region, index: int) -> list[str]:
    """A row's cells as a reader counts them: a merged cell is one, and an empty one between others is a blank field."""
    row, merges = region.rows[index], region.merges.get(region.numbers[index], {})
    filled = region.cells(index)
    found: list[str] = []
    column, last = min(filled), max(filled)
    while column <= last:
        if row[column] or found[-1]:
            found.append(row[column])
        following = merges.get(column, (0, column))[1] + 1
        column = next((at for at in range(column + 1, min(following, last + 1)) if row[at]), following)
    return found


def pairs(cells: list[str], grouped: bool = False) -> list[str]:
    """Key, value, key, value. Text that has no partner is a value without a key.

    In a `grouped` row the first cell spans several rows, so it may label a group of fields.
    """
    if grouped and len(cells) % 2 and len(cells) > 1 and all(cells) and all(map(_is_key, [cells[0], *cells[1::2]])):
        cells = [f"{cells[0]} / {cells[1]}", *cells[2:]]
    found: list[str] = []
    waiting = list(reversed(cells))
    while waiting:
        cell = waiting.pop()
        if cell.endswith(_COLONS) and waiting[-1:] == [""] and not waiting[-2].endswith(_COLONS):
            waiting.pop()
        if waiting and waiting[-1] and _is_key(cell.rpartition(" / ")[2]) and not waiting[-1].endswith(_COLONS):
            found += [cell.rstrip(":： ") or cell, waiting.pop()]
        elif cell:
            found += ["", cell]
    return found


def _is_key(cell: str) -> bool:
    return len(cell) <= _LONGEST_KEY and is_words(cell)
