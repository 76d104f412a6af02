"""Reads the rows of a sheet that are written in the usual way, thousands at a time.

Tags are found and compared as arrays, eight bytes to a number. A row with anything else in it is left over, for the
reader that goes cell by cell.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from docsluice.readers.sheets import NEAR_COLUMNS, Sheet

Convert = Callable[[str], str]
Ints = NDArray[np.intp]
Flags = NDArray[np.bool_]

# How each tag begins, and the tags that may follow it. A name that ends in / is a tag that closes itself.
_AFTER_CELL = "c c/ /row"
_GRAMMAR = {
    "other": (b"", ""),
    "row": (b'<row r="', _AFTER_CELL),
    "row/": (b"", "row row/"),
    "/row": (b"</row>", "row row/"),
    "c": (b'<c r="', "v v/ f f= f/ is /c"),
    "c/": (b"", _AFTER_CELL),
    "/c": (b"</c>", _AFTER_CELL),
    "f": (b"<f>", "/f"),
    "f=": (b"<f ", "/f"),
    "f/": (b"", "v v/"),
    "/f": (b"</f>", "v v/"),
    "v": (b"<v>", "/v"),
    "v/": (b"<v/>", "/c"),
    "/v": (b"</v>", "/c"),
    "is": (b"<is>", "t t="),
    "t": (b"<t>", "/t"),
    "t=": (b"<t xml:s", "/t"),
    "/t": (b"</t>", "/is"),
    "/is": (b"</is>", "/c"),
}
_TAG = {name: code for code, name in enumerate(_GRAMMAR)}
_TEXT_OFFSETS = {"v": 3, "v/": 4, "t": 3, "t=": len('<t xml:space="preserve">')}
_LONGEST_ATTRIBUTES = 40
_PADDING = bytes(2 * _LONGEST_ATTRIBUTES)
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def _word(text: bytes) -> np.uint64:
    return np.uint64(int.from_bytes(text, "little"))


def _by_tag(values: dict[str, int]) -> NDArray[np.uint8]:
    return np.array([values.get(name, 0) for name in _TAG], np.uint8)


_FIRST_BYTES = np.array([_word(b"\xff" * count) for count in range(9)])
_OPENINGS = np.array([_word(opening) for opening, _ in _GRAMMAR.values()])
_OPENING_MASKS = _FIRST_BYTES[[len(opening) for opening, _ in _GRAMMAR.values()]]
_BY_TWO_LETTERS = np.zeros(1 << 16, np.intp)
_BY_TWO_LETTERS[(_OPENINGS >> 8) & 0xFFFF] = list(_TAG.values())
_BY_TWO_LETTERS[0] = _TAG["other"]
_CLOSING_ITSELF = _by_tag({"row": 1, "c": 1, "f=": 1})  # each stands just before its closed form in the grammar
_TEXT_OFFSET = _by_tag(_TEXT_OFFSETS)
_MAY_FOLLOW = np.array([name in following.split() for _, following in _GRAMMAR.values() for name in _TAG])


class Rows(NamedTuple):
    left_over: str
    last_number: int  # 0 if the last row is left over


class UsualRows:
    def __init__(
        self, style: Callable[[str], tuple[Convert, bool]], strings: list[str], shared: Convert, plain_number: Convert
    ) -> None:
        """`style` takes a cell's attributes. The two converters are those whose work can be done in bulk."""
        self._style, self._shared, self._plain_number = style, shared, plain_number
        self._strings = np.array(strings, object)

    def read(self, xml: str, sheet: Sheet) -> Rows | None:
        """Puts the usual rows into the sheet. None if it took nothing."""
        before, opening, rest = xml.partition('<row r="')
        if not rest.endswith("</row>"):
            return None
        block = _Block((opening + rest).encode(errors="replace"))
        numbers = block.numbers
        if not (numbers[1:] > numbers[:-1]).all() or not sheet.rows.keys().isdisjoint(numbers.tolist()):
            return None
        converters, bold = zip(*map(self._style, block.attributes or [""]), strict=True)
        distinct = list(dict.fromkeys([self._shared, self._plain_number, *converters]))
        ways = np.array(list(map(distinct.index, converters)))[block.styles]
        indexes, are_digits = block.integers(block.starts, block.sizes)
        block.leave((ways == 0) & ~are_digits)

        kept = (block.usual[block.row_of] & (block.sizes > 0)).nonzero()[0]
        ways, texts = ways[kept], np.empty(len(kept), object)
        is_shared = ways == 0
        texts[is_shared] = self._strings[indexes[kept[is_shared]]]
        ways[(ways == 1) & are_digits[kept]] = len(distinct)  # these are shown as they are stored
        others = (~is_shared).nonzero()[0]
        others = others[ways[others].argsort(kind="stable")]
        values = block.texts(kept[others])
        edges = ways[others].searchsorted(range(len(distinct) + 1)).tolist()
        for convert, (start, stop) in zip(distinct, pairwise(edges), strict=True):
            values[start:stop] = map(convert, values[start:stop])
        texts[others] = np.fromiter(values, object, len(values))
        if len(kept):
            _place(sheet, numbers[block.row_of[kept]], block.columns[kept], texts, np.array(bold)[block.styles[kept]])
        return Rows(before + block.left_over(), int(numbers[-1]) if block.usual[-1] else 0)


class _Block:
    """Whole rows of XML. `row_of`, `columns`, `styles`, `starts` and `sizes` are of the cells that store a value."""

    def __init__(self, xml: bytes) -> None:
        self._xml = xml
        padded = xml + b"<" + _PADDING
        self._bytes = np.frombuffer(padded, np.uint8)
        self._words: NDArray[np.uint64] = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
        edges = (self._bytes == ord("<")).nonzero()[0]
        opens, ends = edges[:-1], edges[1:]  # a tag ends, with any text after it, where the next opens
        tags = self._tags(opens, ends)

        is_row = (tags == _TAG["row"]) | (tags == _TAG["row/"])
        self._rows, row_of_tag = opens[is_row], is_row.cumsum() - 1
        self.usual = np.ones(len(self._rows), bool)
        self.usual[row_of_tag[:-1][~_MAY_FOLLOW[tags[:-1] * len(_TAG) + tags[1:]]]] = False
        digits = (self._words[self._rows + 8].view(np.uint8).reshape(-1, 8) == ord('"')).argmax(axis=1)
        self.numbers, are_digits = self.integers(self._rows + 8, digits)
        self.usual &= are_digits

        offsets = _TEXT_OFFSET[tags]
        values, cells = offsets.nonzero()[0], (tags == _TAG["c"]).nonzero()[0]
        if len(cells) != len(values) or not (cells[1:] > values[:-1]).all() or not (cells < values).all():
            cells = np.append(0, cells)[cells.searchsorted(values)]
        self.row_of, self.starts = row_of_tag[values], opens[values] + offsets[values]
        self.sizes = ends[values] - self.starts
        self.leave((self.sizes < 0) | (self._bytes[self.starts - 1] != ord(">")))
        self.leave((tags[values] == _TAG["v/"]) & (self.sizes > 0))
        # Only a formula's text result may be empty. Any other cell then shows its formula.
        is_result = (self._words[ends[cells] - 8] == _word(b't="str">')) & (tags[values] < _TAG["is"])
        self.leave((self.sizes == 0) & ~is_result)

        self.columns, letters = self._columns(opens[cells] + 6)
        quotes = opens[cells] + 6 + letters + digits[self.row_of]
        self.leave((letters == 0) | (self._bytes[quotes] != ord('"')) | (self._bytes[ends[cells] - 1] != ord(">")))
        in_order = (self.columns[1:] > self.columns[:-1]) | (self.row_of[1:] != self.row_of[:-1])
        self.usual[self.row_of[1:][~in_order]] = False
        self.attributes, self.styles = self._distinct(quotes + 1, ends[cells] - quotes - 2)

    def leave(self, cells: Flags) -> None:
        self.usual[self.row_of[cells]] = False

    def left_over(self) -> str:
        edges = [*self._rows.tolist(), len(self._xml)]
        return b"".join([self._xml[edges[row] : edges[row + 1]] for row in (~self.usual).nonzero()[0]]).decode()

    def texts(self, cells: Ints) -> list[str]:
        sizes = self.sizes[cells] + 1  # with the < that follows, which no text holds
        positions = np.arange(sizes.sum()) + (self.starts[cells] - sizes.cumsum() + sizes).repeat(sizes)
        return str(self._bytes[positions].data, "utf-8").split("<")[:-1]

    def integers(self, starts: Ints, sizes: Ints) -> tuple[Ints, Flags]:
        """The number at each place, and whether one to eight digits are all that is there."""
        fits = (sizes > 0) & (sizes <= 8)
        unused = np.where(fits, 64 - 8 * sizes, 0).astype(np.uint64)
        digits = (self._words[starts] ^ _word(b"0" * 8)) << unused
        fits &= ((digits + _word(b"\x76" * 8)) | digits) & _word(b"\x80" * 8) == 0
        for scale, bits, mask in ((10, 8, b"\xff\0" * 4), (100, 16, b"\xff\xff\0\0" * 2), (10_000, 32, b"\xff" * 4)):
            digits = (digits * scale + (digits >> bits)) & _word(mask)  # each step joins neighbours in pairs
        return digits.astype(np.intp), fits

    def _tags(self, opens: Ints, ends: Ints) -> Ints:
        words = self._words[opens]
        tags: Ints = _BY_TWO_LETTERS[(words.view(np.intp) >> 8) & 0xFFFF]
        tags[words & _OPENING_MASKS[tags] != _OPENINGS[tags]] = _TAG["other"]
        tags += _CLOSING_ITSELF[tags] * (self._bytes[ends - 2] == ord("/"))
        return tags

    def _columns(self, starts: Ints) -> tuple[Ints, Ints]:
        """Each reference's column, and how many letters name it."""
        columns, letters = np.zeros((2, len(starts)), np.intp)
        for place in range(3):
            letter = self._bytes[starts + place] - np.uint8(ord("A"))
            goes_on = (letter < 26) & (letters == place)
            if not goes_on.any():
                break
            columns = np.where(goes_on, columns * 26 + letter + 1, columns)
            letters += goes_on
        return columns - 1, letters

    def _distinct(self, starts: Ints, sizes: Ints) -> tuple[list[str], Ints]:
        """The different texts at these places, and which of them each place has."""
        self.leave((sizes < 0) | (sizes > _LONGEST_ATTRIBUTES))
        sizes = np.where(self.usual[self.row_of], sizes, 0)
        words = [
            self._words[starts + at] & _FIRST_BYTES[np.minimum(np.maximum(sizes - at, 0), 8)]
            for at in range(0, sizes.max(initial=0), 8)
        ]
        keys = np.zeros(len(starts), np.uint64)
        for word in words:
            keys = keys * _MIXER + word
        known = np.sort(keys)
        known = np.append(known[:1], known[1:][known[1:] != known[:-1]])
        which = known.searchsorted(keys)
        examples = np.empty(len(known), np.intp)
        examples[which] = np.arange(len(which))
        for word in words:  # different texts can share a key
            self.leave(word != word[examples][which])
        spans = zip(starts[examples].tolist(), sizes[examples].tolist(), strict=True)
        return [self._xml[start : start + size].decode() for start, size in spans], which


def _place(sheet: Sheet, numbers: Ints, columns: Ints, texts: NDArray[np.object_], bold: Flags) -> None:
    """Cells come row by row, from the left."""
    if (far := columns >= NEAR_COLUMNS).any():
        columns[far] = list(map(sheet.slot, columns[far].tolist()))
    begins_row = np.append(True, numbers[1:] != numbers[:-1])
    firsts = begins_row.nonzero()[0]
    lasts = np.append(firsts[1:], len(numbers)) - 1
    widths = np.maximum.reduceat(columns, firsts) + 1
    ends = widths.cumsum()
    sheet.spend(int(ends[-1]) - len(texts))
    cells = np.full(ends[-1], "", object)
    cells[(ends - widths)[begins_row.cumsum() - 1] + columns] = texts
    rows = map(cells.tolist().__getitem__, map(slice, (ends - widths).tolist(), ends.tolist()))
    sheet.rows.update(zip(numbers[firsts].tolist(), rows, strict=True))
    sheet.bold_rows.update(numbers[lasts[bold[lasts]]].tolist())
