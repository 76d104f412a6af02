"""Web pages, single-file web archives, and the HTML that web systems export as .xls or .doc."""

import codecs
import re
from contextlib import suppress
from dataclasses import dataclass, field

from lxml import etree

from docsluice.readers import exponents
from docsluice.readers.decoding import codec_for, decode
from docsluice.readers.layout import BULLET, Cell, check_table_size, one_section, table, text_block
from docsluice.readers.numbering import LOWER, UPPER, numeral
from docsluice.readers.package import raise_if_past_limit, whole_number
from docsluice.schemas.document import Block, Document, Heading, Paragraph, ReadOptions
from docsluice.schemas.limits import MAX_NESTING
from docsluice.schemas.states import Reason, Unreadable

NOT_SHOWN = frozenset("script style template noscript noframes iframe svg datalist rt rp xml annotation".split())  # noqa: SIM905
HEADINGS = {f"h{level}": level for level in range(1, 7)}
BLOCKS = frozenset(
    "address article aside blockquote body button caption center dd details dialog div dl dt fieldset figcaption "  # noqa: SIM905
    "figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol option p pre section summary table "
    "tbody td textarea tfoot th thead title tr ul".split()
)
LIST_STYLES = {"a": LOWER, "A": UPPER, "i": "i", "I": "I"}
DECLARED_CHARSET = re.compile(rb"<(?:meta\b[^<>]{0,300}?charset|\?xml\b[^<>]{0,50}?encoding)\s*=[\s\"']*([\w-]+)", re.I)
MAX_OPEN_TAGS = 10_000  # the parser searches them all for each stray end tag
LINE_BREAK = "\0"  # the parser lets none through, so it cannot be mistaken for the page's own


def read(data: bytes, options: ReadOptions) -> Document:
    if re.match(rb"(?:\xef\xbb\xbf)?\s*(?:[\w-]+:.*\n(?:[ \t].*\n)*){0,12}?mime-version:", data[:8192], re.I):
        return one_section([block for page in _archived_pages(data) for block in blocks_of(page)])
    return one_section(blocks_of(_text_of(data)))


def blocks_of(page: str) -> list[Block]:
    reader = _Reader()
    parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)  # type: ignore[call-overload]
    # Browsers go on after the end of the body; the parser does not always.
    page = re.sub(r"(?i)</(?:body|html)\s*>", "", page.replace("\0", "").lstrip("\ufeff"))
    etree.fromstring(page.encode("utf-8", "replace") + b" ", parser)
    raise_if_past_limit(parser)
    return reader.finish()


def _archived_pages(data: bytes) -> list[str]:
    from email import message_from_bytes

    archive = message_from_bytes(data.removeprefix(codecs.BOM_UTF8).lstrip())
    pages = [
        _text_of(body, part.get_content_charset(""))
        for part in archive.walk()
        if part.get_content_type() == "text/html" and isinstance(body := part.get_payload(decode=True), bytes)
    ]
    if any(type(defect).__name__ == "CloseBoundaryNotFoundDefect" for defect in archive.defects):
        raise EOFError
    return pages


def _text_of(data: bytes, charset: str = "") -> str:
    declared = DECLARED_CHARSET.search(data, 0, 1 << 16)
    try:
        codec = codec_for(declared[1].decode() if declared else charset)
    except LookupError:
        codec = "utf-8"
    codec = "utf-8" if codec.startswith(("utf-16", "utf-32")) else codec
    if b"\0" in data[:100] or (b"\x1b$" in data and codec == "utf-8"):
        return decode(data)
    # An editor that saves a page again leaves the old declaration in it, so valid UTF-8 outranks that.
    # But a few double-byte characters can be valid UTF-8 by chance.
    with suppress(UnicodeDecodeError):
        text = data.decode("utf-8")
        if not codec.startswith(("cp9", "gb", "euc", "iso2022")) or re.search("[^\0-\u07ff]", text):
            return text
    with suppress(LookupError, ValueError):
        text = data.decode(codec, "replace")
        # A few bad bytes, as where a script cut a character in half, do not disprove the declaration.
        if text.count("\ufffd") * 50 <= len(text) - len(text.encode("ascii", "ignore")):
            return text
    return decode(data)


@dataclass(slots=True)
class _Table:
    outside: list[Block]  # where the table goes, after its caption and any stray text
    for_layout: bool
    cells: list[Cell] = field(default_factory=list)
    row: int = -1
    column: int = 0
    in_row: bool = False
    in_head: bool = False
    first_body_row: int | None = None
    keys: list[Cell] = field(default_factory=list)  # header cells with a data cell on their right
    values: int = 0  # data cells
    after_header: bool = False
    taken_until: dict[int, int] = field(default_factory=dict)  # by column, the row at which a span from above ends

    def start_row(self) -> None:
        self.row, self.column, self.in_row, self.after_header = self.row + 1, 0, True, False

    def start_cell(self, tag: str, attributes: dict[str, str]) -> list[Block]:
        if not self.in_row:
            self.start_row()
        if self.first_body_row is None and tag == "td" and not self.in_head:
            self.first_body_row = self.row
        if tag == "td" and self.after_header:
            self.keys.append(self.cells[-1])
        self.values += tag == "td"
        self.after_header = tag == "th"
        while self.taken_until.get(self.column, 0) > self.row:
            self.column += 1
        height = width = 1
        if attributes:
            width = min(whole_number(attributes.get("colspan"), 1), 1000) or 1
            height = whole_number(attributes.get("rowspan"), 1) or 1 << 16
            if height > 1:
                self.taken_until |= dict.fromkeys(range(self.column, self.column + width), self.row + height)
        self.cells.append(Cell(self.row, self.column, height, width, []))
        self.column += width
        check_table_size(self.row * self.column)
        return self.cells[-1].blocks

    def blocks(self) -> list[Block]:
        if self.for_layout or any(len(cell.blocks) > 3 and _has_heading(cell.blocks) for cell in self.cells):
            return [block for cell in self.cells for block in cell.blocks]
        if self.keys and len(self.keys) == self.values and self.keys[0] in self.cells[:2]:
            _mark_keys(self.keys)
        return table(self.cells, self.first_body_row)


def _mark_keys(keys: list[Cell]) -> None:
    """Each value has its name beside it, and no row names the columns. A colon is how a form is told."""
    for key in keys:
        if key.blocks and isinstance(name := key.blocks[-1], Paragraph):
            name.text = name.text.rstrip(":：") + ":"


def _has_heading(blocks: list[Block]) -> bool:
    return any(isinstance(block, Heading) for block in blocks)


class _Reader:
    """Takes the parser's events, so no tree is built and unclosed tags cost nothing."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self.title: list[Block] = []
        self.pieces: list[str] = []
        self.tables: list[_Table] = []
        self.lists: list[tuple[int, str]] = []  # the next number and its style; no style means bullets
        self.marker = ""
        self.raised_from = -1  # the first piece of the open superscript
        self.level = self.hidden = self.preformatted = self.open_tags = 0

    def data(self, text: str) -> None:
        if not self.hidden:
            self.pieces.append(text)

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self.open_tags += 1
        if self.open_tags > MAX_OPEN_TAGS:
            raise Unreadable(Reason.TOO_LARGE, f"the page leaves more than {MAX_OPEN_TAGS:,} tags open")
        if tag in NOT_SHOWN:
            self.hidden += 1
        elif self.hidden:
            return
        elif tag in BLOCKS:
            self._flush()
            self._start_block(tag, attributes)
        elif tag == "br":
            self.pieces.append(LINE_BREAK)
        elif tag == "sup":
            self.raised_from = len(self.pieces)
        elif tag == "input" and attributes.get("type", "text").lower() == "text":
            self.pieces.append(f" {attributes.get('value', '')} ")

    def _start_block(self, tag: str, attributes: dict[str, str]) -> None:
        match tag:
            case "td" | "th" if self.tables:
                self.blocks = self.tables[-1].start_cell(tag, attributes)
            case "tr" if self.tables:
                self.tables[-1].start_row()
            case "thead" | "tbody" | "tfoot" if self.tables:
                self.tables[-1].in_head = tag == "thead"
            case "table":
                if len(self.tables) >= MAX_NESTING:
                    raise RecursionError
                self.tables.append(_Table(self.blocks, attributes.get("role") == "presentation"))
            case "ol":
                style = LIST_STYLES.get(attributes.get("type", ""), "1")
                self.lists.append((whole_number(attributes.get("start"), 1), style))
            case "ul":
                self.lists.append((1, ""))
            case "li" if self.lists:
                number, style = self.lists.pop()
                number = whole_number(attributes.get("value"), number)
                self.marker = f"{numeral(number, style)}. " if style else BULLET
                self.lists.append((number + 1, style))
            case "pre":
                self.preformatted += 1
            case _:
                # A heading ends at the next block after its text, even if its tag is never closed.
                self.level = HEADINGS.get(tag, self.level)

    def end(self, tag: str) -> None:
        self.open_tags -= 1
        if self.hidden:
            self.hidden -= tag in NOT_SHOWN
        elif tag == "sup" and 0 <= (first := self.raised_from) < len(self.pieces):
            self.pieces[first:] = [exponents.mark("".join(self.pieces[first:]))]
            self.raised_from = -1
        elif tag in BLOCKS:
            self._flush(self.title if tag == "title" else None)
            match tag:
                case "td" | "th" if self.tables:
                    self.blocks = self.tables[-1].outside
                case "tr" if self.tables:
                    self.tables[-1].in_row = False
                case "table" if self.tables:
                    self._end_table()
                case "ol" | "ul" if self.lists:
                    self.lists.pop()
                case "li":
                    self.marker = ""
                case "pre":
                    self.preformatted -= 1
                case _:
                    self.level = 0 if tag in HEADINGS else self.level

    def _end_table(self) -> None:
        ended = self.tables.pop()
        self.blocks = ended.outside
        self.blocks += ended.blocks()

    def _flush(self, into: list[Block] | None = None) -> None:
        if not self.pieces:
            return
        text = exponents.settle("".join(self.pieces))
        self.pieces.clear()
        if self.preformatted:
            text = text.replace(LINE_BREAK, "\n").strip("\n").rstrip()
        elif LINE_BREAK in text:
            text = "\n".join(" ".join(line.split()) for line in text.split(LINE_BREAK)).strip()
        else:
            text = " ".join(text.split())
        if text:
            (self.blocks if into is None else into).append(text_block(self.marker + text, self.level))
            self.marker, self.level = "", 0

    def close(self) -> None:
        """The parser calls this also when an event has raised, so the work is left to `finish`."""

    def finish(self) -> list[Block]:
        self._flush()
        while self.tables:
            self._end_table()
        headings = {block.text for block in self.blocks if isinstance(block, Heading)}
        title = [line for line in self.title[:1] if isinstance(line, Paragraph) and line.text not in headings]
        # A title alone is a page whose content a script would have fetched.
        return [*title, *self.blocks] if self.blocks else []
