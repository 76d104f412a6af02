"""What a cell's text looks like."""

import re
from collections.abc import Iterable
from functools import lru_cache

from docsluice.readers.exponents import RAISED, lowered

_RAISED = re.compile(f"[{RAISED}][{RAISED}.,)]*")  # an exponent, or a note's mark
_VALUE = re.compile(
    r"""
      [-+−△▲▼(<>~\s$€£¥₩₹₽]*+[.,]?\d[-+−~\d.,:/'’\s]*+(?:[eE][-+]?\d+)?[%‰$€£¥₩₹₽*원円元명개건]*\)?
    | \d{4}-\d\d-\d\dT[-+\d:.Z]+
    | \d+\s?[년年]\s?\d+\s?[월月]\s?\d+\s?[일日]
    | TRUE|FALSE|True|False|true|false|\#[A-Z/0]{3,}[!?A]
    """,
    re.VERBOSE,
)
_CODE = re.compile(r"(?=\D*\d)[-\w.:/]+|\S+@\S+\.\w+|https?://\S+", re.ASCII)
_PERIOD = re.compile(
    r"\d{1,3}\s?[-~]\s?\d{1,3}|(?:19|20)\d\d(?:\s?[-./~]\s?\d{1,4}){0,2}[.*]?|\d{1,2}[-./]\d{1,2}[-./](?:19|20)\d\d"
)
_POWER = re.compile("(?:10|2)(⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]{1,3})")
_NO_DATA = re.compile(r"[-–—.…*x?\s]+|n\.?[/ ]?[ap]\.?|\(\w{1,2}\)|null|none|nan|nil|tbd|없음|해당\s?없음|미정", re.I)
_LONGEST_VALUE = 40


@lru_cache(4096)
def is_value(cell: str) -> bool:
    """A number, date, time, truth value or error: something that is measured, not named."""
    return len(cell) <= _LONGEST_VALUE and _VALUE.fullmatch(_without_raised(cell)) is not None


def is_code(cell: str) -> bool:
    """Such as K00300, or an address on the web."""
    return 4 <= len(cell) <= 2 * _LONGEST_VALUE and _CODE.fullmatch(cell) is not None


def is_period(cell: str) -> bool:
    """A year, a date or a range such as 15-24: the kind of value that also heads columns."""
    return _PERIOD.fullmatch(_without_raised(cell)) is not None


def exponent_of(cell: str) -> int | None:
    """Of a power of ten or two."""
    return int(lowered(power[1])) if (power := _POWER.fullmatch(cell)) else None


def has_raised(cell: str) -> bool:
    return _RAISED.search(cell) is not None


@lru_cache(4096)
def is_words(cell: str) -> bool:
    """Neither empty, nor a value, nor a stand-in for one such as n/a."""
    return bool(cell) and not is_value(cell) and not _NO_DATA.fullmatch(cell[:20])


def count_filled(row: list[str]) -> int:
    return len(row) - row.count("")


def share_of_values(rows: Iterable[list[str]]) -> float:
    """Among filled cells, with codes counted as values."""
    cells = [cell for row in rows for cell in row if cell]
    return sum(is_value(cell) or is_code(cell) for cell in cells) / max(len(cells), 1)


def _without_raised(cell: str) -> str:
    return cell if cell.isascii() else _RAISED.sub("", cell)
