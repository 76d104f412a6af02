"""OpenDocument text."""

from collections.abc import Iterator

from msgspec.structs import replace

from docsluice.readers import exponents, numbering
from docsluice.readers.layout import BULLET, Cell, check_table_size, one_section, running_text, table, text_block
from docsluice.readers.numbering import Level, Numbering
from docsluice.readers.package import NAME, Element, Package, attribute, whole_number
from docsluice.schemas.document import Block, Document, ReadOptions

NOT_SHOWN = frozenset(
    {"annotation", "tracked-changes", "note-citation", "ruby-text", "desc", "binary-data", "forms", "page-number"}
)
NUMBER_FORMATS = {"a": numbering.LOWER, "A": numbering.UPPER, "i": "i", "I": "I", "0": "01"}
NUMBER_FORMATS |= {style[0]: style for style in (numbering.GANADA, numbering.CONSONANTS, numbering.CIRCLED)}


def read(data: bytes, options: ReadOptions) -> Document:
    package = Package(data)
    content = package.xml("content.xml")
    styles = package.xml("styles.xml") if "styles.xml" in package else content
    reader = _Reader([styles, content], options)
    body = reader.story(content.findall("{*}body/{*}text")[0])
    seen: set[str] = set()
    margins: dict[str, list[Block]] = {"header": [], "footer": []}
    for margin in styles.iterfind("{*}master-styles/{*}master-page/*"):
        if NAME[margin.tag][:6] in margins and attribute(margin, "display") != "false":
            margins[NAME[margin.tag][:6]] += running_text(reader.story(margin), seen)
    return one_section(margins["header"] + body + margins["footer"])


class _Reader:
    def __init__(self, roots: list[Element], options: ReadOptions) -> None:
        self.levels = {
            attribute(style, "name"): _levels(style) for root in roots for style in root.iterfind("*/{*}list-style")
        }
        outline = roots[0].find("*/{*}outline-style")
        self.outline = Numbering({} if outline is None else _levels(outline))
        self.hidden: set[str] = set()
        self.raised: set[str] = set()
        for looks in (looks for root in roots for looks in root.iterfind("*/{*}style/{*}text-properties")):
            if options.hidden == "skip" and attribute(looks, "display") == "none":
                self.hidden.add(attribute(looks.getparent(), "name"))
            if exponents.is_raised_position(attribute(looks, "text-position")):
                self.raised.add(attribute(looks.getparent(), "name"))
        self.lists: dict[str, Numbering] = {}  # by the id of a list, and by style for the latest list in it
        self.label = ""  # of a list item, until its first paragraph
        self.notes: list[Element] = []

    def story(self, parent: Element) -> list[Block]:
        blocks: list[Block] = []
        for element in parent:
            self._block(element, blocks)
            while self.notes:
                self._block(self.notes.pop(0), blocks)
        return blocks

    def _block(self, element: Element, blocks: list[Block], within: tuple[Numbering, int] | None = None) -> None:
        name = NAME[element.tag]
        if name in ("p", "h"):
            self._paragraph(element, blocks)
        elif name == "table":
            blocks += self._table(element)
        elif name == "list":
            self._list(element, blocks, within)
        elif name not in NOT_SHOWN and not name.endswith("-source"):
            for child in element:
                self._block(child, blocks)

    def _paragraph(self, element: Element, blocks: list[Block]) -> None:
        level = whole_number(attribute(element, "outline-level"), 1) if NAME[element.tag] == "h" else 0
        label, self.label = self.label, ""
        if level and not label and attribute(element, "is-list-header") != "true":
            label = self.outline.next_label(level - 1)
        floating: list[Block] = []
        text = exponents.settle(self._inline(element, floating)).strip()
        if text or label not in ("", BULLET):
            blocks.append(text_block((label + text).rstrip(), level if text else 0))
        blocks += floating

    def _inline(self, parent: Element, floating: list[Block]) -> str:
        style = attribute(parent, "style-name") if self.hidden or self.raised else None
        if style in self.hidden:
            return ""
        pieces = [parent.text or ""]
        for element in parent:
            name = NAME[element.tag]
            if name in ("s", "tab", "line-break"):
                pieces.append({"s": " ", "tab": "\t", "line-break": "\n"}[name])
            elif name == "note":
                self.notes.append(element)
            elif ":drawing:" in str(element.tag):
                self._block(element, floating)
            elif name not in NOT_SHOWN:
                pieces.append(self._inline(element, floating))
            pieces.append(element.tail or "")
        return exponents.mark("".join(pieces)) if style in self.raised else "".join(pieces)

    def _list(self, element: Element, blocks: list[Block], within: tuple[Numbering, int] | None) -> None:
        if within:
            counter, depth = within[0], within[1] + 1
        else:
            style = attribute(element, "style-name")
            goes_on = style if attribute(element, "continue-numbering") == "true" else None
            earlier = self.lists.get(attribute(element, "continue-list") or goes_on or "\0")
            counter, depth = earlier or Numbering(self.levels.get(style, {})), 0
            self.lists[style] = self.lists[attribute(element, "id")] = counter
        for item in element:
            if start := attribute(item, "start-value"):
                counter.counts[depth] = whole_number(start, 1) - 1
            if NAME[item.tag] == "list-item" and len(item) and NAME[item[0].tag] != "list":
                self.label = counter.next_label(depth)
            for child in item:
                self._block(child, blocks, (counter, depth))

    def _table(self, element: Element) -> list[Block]:
        cells: list[Cell] = []
        row = 0
        for line in _rows(element):
            own: list[Cell] = []
            column = 0
            for cell in line.iterchildren("{*}table-cell", "{*}covered-table-cell"):
                repeats = _count(cell, "number-columns-repeated")
                check_table_size(len(cells) + column + repeats)
                if NAME[cell.tag] == "table-cell":
                    blocks: list[Block] = []
                    self._block(cell, blocks)
                    spans = _count(cell, "number-rows-spanned"), _count(cell, "number-columns-spanned")
                    own += (Cell(row, column + copy, *spans, blocks) for copy in range(repeats))
                column += repeats
            repeats = _count(line, "number-rows-repeated")
            check_table_size((row + repeats) * max(column, 1))
            cells += (replace(cell, row=row + copy) for copy in range(repeats) for cell in own)
            row += repeats
        return table(cells, len(element.findall("{*}table-header-rows/{*}table-row")))


def _rows(parent: Element) -> Iterator[Element]:
    for child in parent:
        if NAME[child.tag] == "table-row":
            yield child
        else:
            yield from _rows(child)


def _count(element: Element, name: str) -> int:
    return whole_number(attribute(element, name), 1) or 1


def _levels(style: Element) -> dict[int, Level]:
    levels = {}
    for element in style:
        number = whole_number(attribute(element, "level"), 1)
        if NAME[element.tag].endswith(("bullet", "image")):
            levels[number - 1] = Level(BULLET)
        elif (shape := attribute(element, "num-format")) and number < 10:
            shown = range(max(number - _count(element, "display-levels"), 0) + 1, number + 1)
            template = ".".join(f"%{outer}" for outer in shown)
            template = attribute(element, "num-prefix") + template + attribute(element, "num-suffix")
            start = whole_number(attribute(element, "start-value"), 1)
            levels[number - 1] = Level(template, NUMBER_FORMATS.get(shape[0], "1"), start)
    return levels
