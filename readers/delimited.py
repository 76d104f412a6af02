"""CSV and TSV, as people and spreadsheets save them."""

import csv
import io
import re
from collections import Counter
from itertools import islice

from docsluice.readers.decoding import decode
from docsluice.schemas.document import Condition, Document, Grid, Part, ReadOptions
from docsluice.schemas.limits import MAX_FILE_BYTES
from docsluice.schemas.states import Reason, Unreadable

_SEPARATORS = "\t;,|"  # the earlier wins a tie: a comma is the likeliest to be part of a value
_DECLARED_SEPARATOR = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n?|\n)', re.I)
_SAMPLE_CHARACTERS, _SAMPLE_ROWS = 1 << 16, 200


def read(data: bytes, options: ReadOptions) -> Document:
    text = decode(data)
    csv.field_size_limit(MAX_FILE_BYTES)
    if declared := _DECLARED_SEPARATOR.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text[:_SAMPLE_CHARACTERS], candidate))
    try:
        rows = list(csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True))
    except (csv.Error, ValueError):
        raise Unreadable(Reason.CORRUPT, "the text cannot be divided into rows and columns") from None
    part = Part("sheet", 1, [Grid(rows)]) if any(map(any, rows)) else Part("sheet", 1, condition=Condition.BLANK)
    return Document([part], 1)


def _fit(sample: str, separator: str) -> int:
    """How many rows agree on one number of columns, if that is more than one."""
    rows = islice(csv.reader(io.StringIO(sample, newline=""), delimiter=separator), _SAMPLE_ROWS)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
