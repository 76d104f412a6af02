"""Rich Text Format: control words and text in nested groups, each with its own formatting."""

import codecs
import re
from dataclasses import dataclass, field
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from docsluice.readers import exponents
from docsluice.readers.layout import BULLET, RUBY_FIELD, cells_of_boxes, one_section, running_text, table, text_block
from docsluice.schemas.document import Block, Document, ReadOptions
from docsluice.schemas.limits import MAX_NESTING
from docsluice.schemas.states import Reason, Unreadable

WORD = re.compile(rb"\\([a-zA-Z]{1,32})(-?\d{1,10})? ?")
# Most of a file is the same few runs of control words, so a run is one token. Two words have content after them.
TOKEN = re.compile(
    rb"([{}])|\\(u|bin)(?![a-zA-Z])(-?\d{1,10})? ?"
    rb"|((?:\\(?!u[^a-zA-Z]|bin[^a-zA-Z])[a-zA-Z]{1,32}+(?:-?\d{1,10}+)? ?+[\r\n]*+){1,100})"
    rb"|((?:\\'[0-9a-fA-F]{2}){1,1000})|([^\\{}]++)|\\(.)",
    re.DOTALL,
)
CODE_PAGES = {0: 1252, 128: 932, 129: 949, 130: 1361, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258}
CODE_PAGES |= {177: 1255, 178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250, 254: 437, 255: 850}
CHARACTERS = {b"tab": "\t", b"line": "\n", b"emdash": "—", b"endash": "–", b"bullet": "•", b"_": "-", b"~": " "}
CHARACTERS |= {b"lquote": "‘", b"rquote": "’", b"ldblquote": "“", b"rdblquote": "”", b"emspace": " ", b"enspace": " "}
CHARACTERS |= {b"zwj": "\u200d", b"zwnj": "\u200c"}
MARGINS = {kind + side: kind for kind in (b"header", b"footer") for side in (b"", b"l", b"r", b"f")}
STORIES = {*MARGINS, b"footnote", b"shptxt", b"dptxbxtext", b"listtext", b"pntext", b"fldinst"}
# A group that opens with \* is for programs that know its control word.
KNOWN = {*STORIES, b"shpinst", b"nesttableprops", b"moMath", b"do"}
SKIPPED = {b"colortbl", b"info", b"pict", b"sp", b"shprslt", b"nonesttables", b"xe", b"tc", b"pntxta"}
SKIPPED |= {b"pntxtb", b"listtable", b"listoverridetable", b"revtbl", b"annotation", b"objdata", b"mmathPict"}
TEXT_WORDS = (
    b"f plain pard par sect page s outlinelevel v deleted uc fonttbl stylesheet ansicpg mac pc pca deff fcharset"
)
HEIGHT_WORDS = b"super sub nosupersub up dn"
TABLE_WORDS = b"intbl itap nesttableprops trowd clvmrg clmrg cellx cell nestcell row nestrow"
# The rest is only looks.
HEEDED = {*TEXT_WORDS.split(), *HEIGHT_WORDS.split(), *TABLE_WORDS.split(), *CHARACTERS, *STORIES, *SKIPPED}


class Style(Struct, frozen=True, gc=False):
    """What a group inherits from the one around it."""

    target: bytes = b""  # "skip", "fonttbl" or "stylesheet"; empty for text
    font: int = -1
    hidden: bool = False
    deleted: bool = False
    superscript: bool = False
    lifted: bool = False
    fallback_length: int = 1  # of the stand-in that follows a Unicode character
    table_depth: int = 0
    paragraph_style: int = 0
    level: int = 0


@dataclass(slots=True)
class _Table:
    boxes: list[tuple[int, int, int, int, list[Block]]] = field(default_factory=list)
    above: dict[int, int] = field(default_factory=dict)  # by left edge, the index of the last box there
    rows: int = 0
    cells: list[list[Block]] = field(default_factory=list)  # of the row being read
    blocks: list[Block] = field(default_factory=list)  # of the cell being read

    def end_row(self, left: int, edges: list[tuple[int, bytes]]) -> None:
        top = 2 * self.rows
        for index, blocks in enumerate(self.cells):
            right, joins = edges[index] if index < len(edges) else (left + 1000, b"")
            joined = {b"clvmrg": self.above.get(left), b"clmrg": len(self.boxes) - 1 if index else None}.get(joins)
            if joined is not None and not blocks:
                first_left, first_top, first_right, _, content = self.boxes[joined]
                self.boxes[joined] = (first_left, first_top, max(right, first_right), top + 2, content)
            else:
                self.above[left] = len(self.boxes)
                self.boxes.append((left, top, right, top + 2, blocks))
            left = max(right, left + 2)
        self.rows, self.cells = self.rows + 1, []


@dataclass(slots=True)
class _Story:
    """The body, or a note, header, text box or list label inside it."""

    kind: bytes
    group_depth: int
    blocks: list[Block] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)
    following: list[Block] = field(default_factory=list)  # notes and text boxes, until their paragraph ends
    tables: list[_Table] = field(default_factory=list)
    edges: dict[bool, list[tuple[int, bytes]]] = field(default_factory=dict)  # of an outer and of a nested row

    def at_depth(self, depth: int) -> list[Block]:
        """Open or close tables to reach this depth, and give the blocks that text goes to there."""
        if depth > MAX_NESTING:
            raise RecursionError
        while len(self.tables) > depth:
            ended = self.tables.pop()
            ended.end_row(0, [])
            outside = self.tables[-1].blocks if self.tables else self.blocks
            outside += table(cells_of_boxes(ended.boxes)) + ended.blocks
        self.tables += (_Table() for _ in range(depth - len(self.tables)))
        return self.tables[-1].blocks if self.tables else self.blocks

    def end_paragraph(self, depth: int, level: int) -> None:
        blocks = self.at_depth(depth)
        # A character beyond the first 65,536 is written as two surrogates.
        text = "".join(self.pieces).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        text = exponents.settle(text).strip()
        self.pieces.clear()
        if text and text != BULLET.strip():
            blocks.append(text_block(text, level))
        if not depth:
            blocks += self.following
            self.following = []


def read(data: bytes, options: ReadOptions) -> Document:
    reader = _Reader(options)
    body = reader.read(data)
    seen: set[str] = set()
    headers, footers = (running_text(reader.margins[kind], seen) for kind in (b"header", b"footer"))
    return one_section(headers + body + footers)


class _Reader:
    def __init__(self, options: ReadOptions) -> None:
        self.skip_hidden = options.hidden == "skip"
        self.style = Style()
        self.outer: list[Style] = []
        self.stories = [_Story(b"", 0)]
        self.margins: dict[bytes, list[Block]] = {b"header": [], b"footer": []}
        self.code_pages = {-1: 1252}  # by font; -1 is the document's own
        self.default_font = -1
        self.heading_levels: dict[int, int] = {}
        self.pending = bytearray()  # a double-byte character may be split between tokens
        self.to_skip = 0
        self.in_nested_row = False
        self.joins = b""

    def read(self, data: bytes) -> list[Block]:
        offset = data.index(b"{")
        optional = False
        while token := TOKEN.match(data, offset):
            offset = token.end()
            brace, word, number, run, escaped, text, symbol = token.groups()
            if word == b"bin":
                offset += max(int(number or 0), 0)
            elif brace:
                self._group(brace)
                if not self.outer and not data[offset : offset + 64].lstrip().startswith((b"\\", b"{", b"}")):
                    break
            elif self.style.target == b"skip":
                pass
            elif optional and (word or run) and not (run and _words(run)[0] in KNOWN):
                self._set(target=b"skip")
            elif run:
                self._follow(run)
            elif word:
                offset = self._unicode(data, token)
            elif symbol in (b"\n", b"\r"):
                self._word(b"par", None)
            elif symbol and symbol not in b"\\{}":
                self._word(symbol, None)
            else:
                raw = bytes.fromhex(escaped.replace(b"\\'", b"").decode()) if escaped else symbol or text
                if self.outer and bytes(256) in raw:
                    raise Unreadable(Reason.CORRUPT, "part of the file is overwritten with zeros")
                raw = raw.translate(None, b"\r\n\0") if text else raw
                self.pending += raw[self.to_skip :]
                self.to_skip = max(self.to_skip - len(raw), 0)
            optional = symbol == b"*" or (optional and bool(text) and text.isspace())
        # Programs that forget a closing brace still end with one.
        if self.outer and not (len(self.outer) == 1 and data.rstrip(b"\0\x1a \t\r\n").endswith(b"\\par}")):
            raise Unreadable(Reason.CORRUPT, "the file is cut short")
        return self._end_story()

    def _follow(self, run: bytes) -> None:
        for word, number in _words(run)[1]:
            if word in SKIPPED:
                self._set(target=b"skip")
                return
            self._word(word, number)

    def _unicode(self, data: bytes, first: re.Match[bytes]) -> int:
        """Takes all the characters in a row that are followed by plain stand-ins, or else the first. Gives the end."""
        self._decode()
        escapes = _escapes(self.style.fallback_length)
        if run := escapes.run.match(data, first.start()):
            self._add("".join(map(escapes.__getitem__, run[0].split(b"\\u")[1:])))
            self.to_skip = 0
            return run.end()
        self._add(chr(int(first[3] or 0) % 0x10000))
        self.to_skip = self.style.fallback_length
        return first.end()

    def _group(self, brace: bytes) -> None:
        self._decode()
        self.to_skip = 0
        if brace == b"{":
            self.outer.append(self.style)
            return
        while len(self.stories) > 1 and self.stories[-1].group_depth >= len(self.outer):
            kind, blocks = self.stories[-1].kind, self._end_story()
            if kind in MARGINS:
                self.margins[MARGINS[kind]] += blocks
            elif kind == b"fldinst":
                if ruby := RUBY_FIELD.fullmatch(_joined(blocks)):
                    self.stories[-1].pieces.append(ruby[1])
            elif kind in (b"listtext", b"pntext"):
                label = _joined(blocks)
                self.stories[-1].pieces.append(BULLET if len(label) == 1 and not label.isdigit() else f"{label} ")
            else:
                self.stories[-1].following += blocks
        if self.outer:
            self.style = self.outer.pop()

    def _end_story(self) -> list[Block]:
        self._decode()
        self.stories[-1].end_paragraph(0, 0)
        return self.stories.pop().blocks

    def _set(self, **changes: int | bytes) -> None:
        self._decode()
        self.style = replace(self.style, **changes)

    def _decode(self) -> None:
        if self.pending:
            font = self.default_font if self.style.font < 0 else self.style.font
            text = self.pending.decode(_codec(self.code_pages.get(font, self.code_pages[-1])), "replace")
            self.pending.clear()
            self._add(text)

    def _add(self, text: str) -> None:
        style = self.style
        if style.target == b"stylesheet" and (heading := re.match(r"(?i)\s*heading ([1-9])[;,]", text)):
            self.heading_levels[style.paragraph_style] = int(heading[1])
        elif not (style.target or style.deleted or (style.hidden and self.skip_hidden)):
            self.stories[-1].pieces.append(exponents.mark(text) if style.superscript or style.lifted else text)

    def _word(self, word: bytes, number: int | None) -> None:
        value = number or 0
        match word:
            case b"f":
                self._set(font=value)
            case b"plain":
                self._set(font=-1, hidden=False, deleted=False, superscript=False, lifted=False)
            case b"pard":
                self._set(table_depth=0, paragraph_style=0, level=0)
            case b"par" | b"sect" | b"page" if not self.style.target:
                self._end_paragraph(self.style.table_depth)
            case b"s":
                self._set(paragraph_style=value)
            case b"outlinelevel":
                self._set(level=value + 1 if 0 <= value < 9 else 0)
            case b"v":
                self._set(hidden=number != 0)
            case b"deleted":
                self._set(deleted=number != 0)
            case b"super" | b"sub" | b"nosupersub":
                self._set(superscript=word == b"super" and number != 0)
            case b"up" | b"dn":
                self._set(lifted=word == b"up" and (number is None or number >= exponents.MIN_HALF_POINTS))
            case b"uc":
                self._set(fallback_length=max(value, 0))
            case b"fonttbl" | b"stylesheet":
                self._set(target=word)
            case b"ansicpg":
                self.code_pages[-1] = value
            case b"mac" | b"pc" | b"pca":
                self.code_pages[-1] = {b"mac": 10000, b"pc": 437, b"pca": 850}[word]
            case b"deff":
                self.default_font = value
            case b"fcharset" if value in CODE_PAGES:
                self.code_pages[self.style.font] = CODE_PAGES[value]
            case _ if word in CHARACTERS:
                self._decode()
                self._add(CHARACTERS[word])
            case _ if word in STORIES:
                self._set(table_depth=0, paragraph_style=0, level=0)
                self.stories.append(_Story(word, len(self.outer)))
            case _:
                if not self.style.target:
                    self._table_word(word, value)

    def _end_paragraph(self, depth: int) -> None:
        self._decode()
        level = self.style.level or self.heading_levels.get(self.style.paragraph_style, 0)
        self.stories[-1].end_paragraph(depth, level)

    def _table_word(self, word: bytes, value: int) -> None:
        story = self.stories[-1]
        match word:
            case b"intbl":
                self._set(table_depth=self.style.table_depth or 1)
            case b"itap":
                self._set(table_depth=max(value, 0))
            case b"nesttableprops":
                self.in_nested_row = True
            case b"trowd":
                story.edges[self.in_nested_row] = []
            case b"clvmrg" | b"clmrg":
                self.joins = word
            case b"cellx":
                story.edges.setdefault(self.in_nested_row, []).append((value, self.joins))
                self.joins = b""
            case b"cell" | b"nestcell":
                self._end_paragraph(1 if word == b"cell" else max(self.style.table_depth, 2))
                story.tables[-1].cells.append(story.tables[-1].blocks)
                story.tables[-1].blocks = []
            case b"row" | b"nestrow":
                story.at_depth(1 if word == b"row" else max(len(story.tables), 2))
                story.tables[-1].end_row(-10_000, story.edges.get(word == b"nestrow", []))
                self.in_nested_row = False
            case _:
                pass


@lru_cache(4096)
def _words(run: bytes) -> tuple[bytes, list[tuple[bytes, int | None]]]:
    """A run's first word, and those that matter with their numbers."""
    found = WORD.findall(run)
    return found[0][0], [(word, int(number) if number else None) for word, number in found if word in HEEDED]


class _Escapes(dict[bytes, str]):
    """The text of a Unicode escape, its stand-in, and a little ASCII after it. Korean may be written all this way."""

    def __init__(self, fallback_length: int) -> None:
        stand_in = rb"(?:\\'[0-9a-fA-F]{2}|[^\\{}\r\n\0]){%d}" % min(fallback_length, 1 << 16)
        self._one = re.compile(rb"(-?\d{1,10}+) ?+%b([ ,.]{0,2}+)" % stand_in)
        self.run = re.compile(rb"(?:\\u-?\d{1,10}+ ?+%b[ ,.]{0,2}+){1,1000}" % stand_in)

    def __missing__(self, escape: bytes) -> str:
        if len(self) > 1 << 16:
            self.clear()
        [(code, following)] = self._one.findall(escape)
        self[escape] = chr(int(code) % 0x10000) + following.decode()
        return self[escape]


_escapes = lru_cache(8)(_Escapes)


def _joined(blocks: list[Block]) -> str:
    return "".join(getattr(block, "text", "") for block in blocks)


@lru_cache(64)
def _codec(code_page: int) -> str:
    try:
        return codecs.lookup({10000: "mac-roman", 65001: "utf-8"}.get(code_page, f"cp{code_page}")).name
    except LookupError:
        return "cp1252"
