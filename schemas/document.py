"""The one model that every reader returns, and the chunks made from it."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple

from msgspec import Struct


class Format(StrEnum):
    """What a file's bytes are, whatever its name says."""

    XLSX = "xlsx"
    XLSB = "xlsb"
    XLS = "xls"
    ODS = "ods"
    CSV = "csv"
    PDF = "pdf"
    HWP = "hwp"
    HWP3 = "hwp3"
    HWPX = "hwpx"
    DOCX = "docx"
    DOC = "doc"
    ODT = "odt"
    RTF = "rtf"
    PPTX = "pptx"
    PPT = "ppt"
    HTML = "html"
    MARKDOWN = "md"
    TEXT = "txt"


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """Every setting that changes what is read from a file. It is part of a build's fingerprint."""

    chunk_size: int = 2000  # characters
    dumps: Literal["all", "sample"] = "all"
    hidden: Literal["skip", "read"] = "skip"
    legibility: str = "default"  # the name of a profile
    ocr: Literal["auto", "off"] = "auto"
    ocr_languages: str = ""  # Tesseract's names, joined by "+"; empty chooses among those installed


class Heading(Struct, gc=False):
    text: str
    level: int  # 1 is the outermost


class Paragraph(Struct, gc=False):
    text: str
    tabular: bool = False  # laid out as a table, but its cells could not be told apart


class Merge(NamedTuple):
    """Merged cells, as inclusive indexes into `Grid.rows`. The text stands in the top left one."""

    top: int
    left: int
    bottom: int
    right: int


@dataclass(slots=True)
class Grid:
    """Cells as the source lays them out. Finding titles, headers and tables in them comes later."""

    rows: list[list[str]]  # "" is an empty cell; rows may differ in length
    merges: list[Merge] = field(default_factory=list)
    header_rows: int | None = None  # only where the file itself marks them
    row_numbers: list[int] | None = None  # a sheet's own numbers, where empty rows are left out
    continues: bool = False  # the rest of the last grid of the page before
    bold_rows: set[int] = field(default_factory=set)  # indexes of rows that end in a bold cell: a sign of a header


Block = Heading | Paragraph | Grid


class Condition(StrEnum):
    READ = "read"
    BLANK = "blank"  # empty, or only a picture: no text is lost
    HIDDEN = "hidden"  # left out on purpose
    SCANNED = "scanned"  # shows text that only OCR can read
    FAILED = "failed"


@dataclass(slots=True)
class Evidence:
    """What a page's own drawing says about the text extracted from it."""

    glyphs: int = 0  # characters extracted, white space aside
    unmapped: str = ""  # those whose font has no Unicode map: each is only its glyph's number, taken for a letter
    outlined: int = 0  # about how many more the page shows as shapes, which yield no text
    from_ocr: bool = False  # the text is invisible and lies over a scan: some program's guess at it


@dataclass(slots=True)
class Part:
    """A page, sheet or slide. A format without those has one `section`."""

    kind: Literal["page", "sheet", "slide", "section"]
    number: int  # from 1
    blocks: list[Block] = field(default_factory=list)
    name: str = ""
    condition: Condition = Condition.READ
    evidence: Evidence | None = None
    ocr: bool = False

    def text(self) -> str:
        """The source's words alone, with no column name repeated: what the legibility gate judges."""
        return "\n".join(
            "\n".join(map("\t".join, block.rows)) if isinstance(block, Grid) else block.text for block in self.blocks
        )


@dataclass(slots=True)
class Document:
    parts: list[Part]
    parts_in_source: int  # counted from the file's own structure, never from `parts`
    counts: dict[str, int] = field(default_factory=dict)  # shown in the status, such as "hidden_rows"


class Chunk(Struct):
    """`metadata` holds `kind` ("text" or "table") and, where they apply: `headings`; `page` and `page_end`;
    `sheet`, `row_start` and `row_end`; `table` (its number in the document); `dump` and `ocr` (true)."""

    content: str
    metadata: dict[str, Any]
