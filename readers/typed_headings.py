"""Headings of Korean documents, whose authors type the numbers and draw the banners in place of using styles."""

import re

from docsluice.schemas.document import Block, Document, Grid, Heading, Paragraph

_LONGEST = 60  # characters
_ANNEX = r"(?:붙\s?임|별\s?첨|별\s?지|별\s?표|첨\s?부)"
# Each group is a level.
_TYPED = re.compile(
    rf"(제\s?\d+\s?편\s)|(제\s?\d+\s?장\s|[Ⅰ-Ⅻ][.\s]\s*\w|[\[<【]\s?{_ANNEX}|부\s*칙\s*(?:$|[<(]))"
    r"|(제\s?\d+\s?절\s)|(제\s?\d+\s?관\s)"
)
_BANNER_LABEL = re.compile(rf"([Ⅰ-Ⅻ]\.?|{_ANNEX}\s?\d*)|(\d\d?(?:-\d\d?)?\.?|참\s?고\s?\d*)")
# A line of the table of contents, or a sentence.
_NO_HEADING = re.compile(r"(?:\t|[.·…-]{2}|\s\s)\s*\d+$|다\.$|\n")


def mark_typed_headings(document: Document) -> Document:
    """Only where the file marks none itself."""
    if not any(isinstance(block, Heading) for part in document.parts for block in part.blocks):
        for part in document.parts:
            part.blocks = [_heading(block) or block for block in part.blocks]
    return document


def _heading(block: Block) -> Heading | None:
    if isinstance(block, Paragraph):
        text, found, outermost = block.text, _TYPED.match(block.text), 0
    elif isinstance(block, Grid) and len(block.rows) <= 3 and len(cells := _only_row(block)) == 2:
        text, found, outermost = " ".join(cells), _BANNER_LABEL.fullmatch(cells[0]), 1
        if not any(map(str.isalpha, cells[1])):
            return None
    else:
        return None
    if not found or len(text) > _LONGEST or _NO_HEADING.search(text):
        return None
    return Heading(" ".join(text.split()), outermost + (found.lastindex or 1))


def _only_row(grid: Grid) -> list[str]:
    rows = list(filter(any, grid.rows))
    return list(filter(None, rows[0])) if len(rows) == 1 else []
