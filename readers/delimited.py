"""CSV and TSV, as people and spreadsheets save them."""

import csv
import io
import re
from collections import defaultdict
from functools import partial
from itertools import islice

from docsluice.readers.decoding import decode
from docsluice.schemas.document import Condition, Document, Grid, Part, ReadOptions
from docsluice.schemas.limits import MAX_FILE_BYTES
from docsluice.schemas.states import Reason, Unreadable

_SEPARATORS = "\t;,|"  # the earlier wins a tie: a comma is the likeliest to be part of a value
_DECLARED_SEPARATOR = re.compile(r'"?sep=([^"\r\n\0])"?[,;\t]*(?:\r\n?|\n)', re.I)
_ONE_NAME = re.compile(r"[^,\r\n]++[\r\n]++.")
_NO_DECIMAL = re.compile(r"[\r\n](?!(?:[-+]?[\d.]++(?:,\d++)?)?(?:[\r\n]|\Z))")  # a line that is neither one nor empty
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how exports stop a spreadsheet from dropping leading zeros
_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 1 << 18, 200


def read(data: bytes, options: ReadOptions) -> Document:
    text = decode(data).rstrip("\x1a\0").replace("\r\r\n", "\n")
    csv.field_size_limit(MAX_FILE_BYTES)
    if declared := _DECLARED_SEPARATOR.match(text):
        separator, text = declared[1], text[declared.end() :]
    elif _ONE_NAME.match(text) and not _NO_DECIMAL.search(text):
        separator = ";"
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text[:_SAMPLE_CHARACTERS], candidate))
    rows = _rows(io.StringIO(text, newline="").readlines(), separator)
    if '="' in text:
        rows = [[kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(cell)) else cell for cell in row] for row in rows]
    part = Part("sheet", 1, [Grid(rows)]) if any(map(any, rows)) else Part("sheet", 1, condition=Condition.BLANK)
    return Document([part], 1)


def _fit(sample: str, separator: str) -> tuple[float, int]:
    """How many rows agree on one number of columns, and that number."""
    votes: defaultdict[int, float] = defaultdict(float)
    undivided, packed = 0, False
    for row in islice(csv.reader(io.StringIO(sample, newline=""), delimiter=separator), _SAMPLE_ROWS):
        if len(row) > 1:  # a mark with a space after it is as likely to be punctuation
            votes[len(row)] += 0.5 if row[1].startswith(" ") else 1
            packed |= not row[1].startswith(" ")
        undivided += len(row) == 1
    if undivided > 2 * sum(votes.values()) and not packed:
        return 0, 0  # one column, some of whose cells have punctuation
    return max(((count, width) for width, count in votes.items()), default=(0, 0))


def _rows(lines: list[str], separator: str) -> list[list[str]]:
    """A line whose quotes do not pair up is read by itself, so that it swallows no others."""
    parse = partial(csv.reader, delimiter=separator, skipinitialspace=separator != " ")
    rows: list[list[str]] = []
    done = read_twice = 0
    while True:
        start, reader = done, parse(map(lines.__getitem__, range(done, len(lines))), strict=True)
        try:
            for row in reader:
                rows.append(row)
                done = start + reader.line_num
            return rows
        except csv.Error:
            read_twice += start + reader.line_num - done
        if read_twice > 10 * len(lines):
            raise Unreadable(Reason.CORRUPT, f"quotation marks do not pair up, on line {done + 1} and others")
        rows += parse([lines[done]], quoting=csv.QUOTE_NONE if lines[done].count('"') % 2 else csv.QUOTE_MINIMAL)
        done += 1
