"""Text as the index stores it: NFC, with no control characters or lone surrogates, in pieces of a bounded size."""

import re
from collections.abc import Iterator
from unicodedata import is_normalized, normalize

_LINE_BREAK = re.compile("\r\n?|[\v\f\x1c-\x1e\x85\u2028\u2029]")
# A colour code, a soft hyphen, a zero-width space or a byte order mark would hide a word from search.
_UNSEEN = re.compile(
    "\x1b\\[[0-9;]{0,20}m|[\x00-\x08\x0e-\x1b\x1f\x7f-\x84\x86-\x9f\xad\u200b\ud800-\udfff\ufeff\ufffe\uffff]"
)
_BREAKS_BY_PREFERENCE = (("\n\n",), ("\n",), (". ", "? ", "! ", "。", "？", "！", "। "), (" ",))
_ROWS_CHECKED_AT_ONCE, _CELLS_REMEMBERED = 32, 1 << 16


def clean(text: str) -> str:
    """Keeps line breaks."""
    if not text.replace("\n", "").isprintable():
        text = _LINE_BREAK.sub("\n", _UNSEEN.sub("", text)).replace("\t", " ")
    return normalize("NFC", text).strip()


def one_line(text: str) -> str:
    return " ".join((normalize("NFC", text) if text.isprintable() else clean(text)).split())


class _OneLines(dict[str, str]):
    def __missing__(self, text: str) -> str:
        if len(self) > _CELLS_REMEMBERED:
            self.clear()
        line = self[text] = one_line(text)
        return line


def one_line_cells(rows: list[list[str]]) -> list[list[str]]:
    """`one_line` for every cell. Rows that need no change, which is nearly all, are shared and not copied."""
    cleaned: list[list[str]] = []
    tidy = _OneLines().__getitem__
    for start in range(0, len(rows), _ROWS_CHECKED_AT_ONCE):
        batch = rows[start : start + _ROWS_CHECKED_AT_ONCE]
        if not _are_clean("|".join(map("|".join, batch))):
            batch = [row if _are_clean("|".join(row)) else list(map(tidy, row)) for row in batch]
        cleaned += batch
    return cleaned


def _are_clean(cells: str) -> bool:
    if " " in cells and ("  " in cells or " |" in cells or "| " in cells or cells[0] == " " or cells[-1] == " "):
        return False
    return cells.isprintable() and is_normalized("NFC", cells)


def shorten(text: str, size: int) -> str:
    return text if len(text) <= size else text[: size - 1].rstrip() + "…"


def split(text: str, size: int, first_size: int | None = None) -> Iterator[str]:
    """Pieces of at most `size` characters, each ending at the strongest break in its second half."""
    start, room = 0, first_size or size
    while len(text) - start > room:
        end = start + room
        for breaks in _BREAKS_BY_PREFERENCE:
            found = max(text.rfind(mark, start + room // 2, end) for mark in breaks)
            if found >= 0:
                end = found + 1
                break
        if piece := text[start:end].strip():
            yield piece
        start, room = end, size
    if piece := text[start:].strip():
        yield piece
