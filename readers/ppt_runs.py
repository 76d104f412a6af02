"""The runs of a PowerPoint 97 text ([MS-PPT] StyleTextPropAtom), read only to find what is raised."""

import re
import struct
from collections.abc import Iterator

from docsluice.readers import exponents

# A run has a field of two bytes for each of these masks that shares a bit with its own. A colour takes four.
BEFORE_TABS = (0xF, 0x10, 0x20, 0x20, 0x40, 0x80, 0x100, 0x400, 0x800, 0x1000, 0x2000, 0x4000, 0x8000)
TABS, AFTER_TABS = 0x100000, (0x10000, 0xE0000, 0x200000)
BEFORE_POSITION = (0xFFFF, 0x10000, 0x20000, 0x40000, 0x40000, 0x200000, 0x400000, 0x800000)
POSITION = 0x80000
_TWO_FIGURES = re.compile(f"{exponents.BASE}[{exponents.SIGNS}]?\\d")


def with_exponents(text: str, style: memoryview) -> str:
    if not _TWO_FIGURES.search(text):
        return text
    wide = text.encode("utf-16-le")
    try:
        return exponents.in_runs(wide, _runs(style, len(wide) // 2), {True})
    except struct.error:  # some writers describe only the start of the text
        return text


def _runs(style: memoryview, length: int) -> Iterator[tuple[int, bool]]:
    """Where each run of characters begins, and whether it is raised. The paragraphs' runs stand before them."""
    at = covered = 0
    while covered <= length:  # they cover a closing return too
        count, mask = struct.unpack_from("<I2xI", style, at)
        at += 10 + _size(mask, BEFORE_TABS)
        if mask & TABS:
            at += 2 + 4 * struct.unpack_from("<H", style, at)[0]
        at += _size(mask, AFTER_TABS)
        covered += count
    start = 0
    while start < length:
        count, mask = struct.unpack_from("<II", style, at)
        at += 8 + _size(mask, BEFORE_POSITION)
        yield start, bool(mask & POSITION) and struct.unpack_from("<h", style, at)[0] >= exponents.MIN_PERCENT
        at += _size(mask, (POSITION,))
        start += count


def _size(mask: int, fields: tuple[int, ...]) -> int:
    return sum([2 for field in fields if mask & field])
