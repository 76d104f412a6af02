"""What a cell's text looks like."""

import re
from collections.abc import Iterable

_UNIT = r"[%‰$€£¥₩₹₽*원円元명개건]"
_VALUE = re.compile(
    rf"""
      [-+−△▲▼(<>~\s$€£¥₩₹₽]*[.,]?\d[-+−\d.,:/'’\s]*(?:[eE][-+]?\d+)?\s?{_UNIT}*\)?  # numbers, dates and times
    | \d{{4}}-\d\d-\d\dT[-+\d:.Z]+
    | \d+\s?[년年]\s?\d+\s?[월月](?:\s?\d+\s?[일日])?
    | TRUE|FALSE|True|False|true|false|\#[A-Z/0]+[!?]?
    """,
    re.VERBOSE,
)
_CODE = re.compile(r"(?=\D*\d)[-\w.:/]+", re.ASCII)
_LONGEST_VALUE = 40


def is_value(cell: str) -> bool:
    """A number, date, time, truth value or error: something that is measured, not named."""
    return len(cell) <= _LONGEST_VALUE and _VALUE.fullmatch(cell) is not None


def share_of_values(rows: Iterable[list[str]]) -> float:
    """Among filled cells. Codes such as K00300 count as values here."""
    cells = [cell for row in rows for cell in row if cell]
    values = sum(
        len(cell) <= _LONGEST_VALUE and bool(_VALUE.fullmatch(cell) or _CODE.fullmatch(cell)) for cell in cells
    )
    return values / max(len(cells), 1)
