"""Word 2007 and later."""

import re
from collections.abc import Iterable, Iterator

from docsluice import readers
from docsluice.readers import exponents
from docsluice.readers.docx_styles import Style, Styles, value
from docsluice.readers.drawingml import graphic, paragraphs, shown_branch
from docsluice.readers.layout import BULLET, Cell, one_section, running_text, table, text_block
from docsluice.readers.package import NAME, Element, Package, attribute, whole_number
from docsluice.schemas.document import Block, Document, Format, Paragraph, ReadOptions
from docsluice.schemas.states import Reason, Unreadable

FORMATTING = re.compile(
    rb"<w:(?:rPr>(?:<w:(?!vanish|del |vertAlign w:val=.sup|position w:val=.[1-9])[^>]*/>)*</w:rPr>"
    rb"|pPr>(?:<w:(?!pStyle|outlineLvl|del )[^>]*/>|</?w:(?:rPr|tabs)>)*</w:pPr>"
    rb"|tcPr>(?:<w:(?!gridSpan|[vh]Merge)[^>]*/>|</?w:tc(?:Borders|Mar)>)*</w:tcPr>"
    rb"|(?:lsdException|proofErr|tcW|shd|top|left|bottom|right|spacing|ind|jc) [^<>]*/>)"
)
CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
NOT_SHOWN = frozenset({"del", "moveFrom", "rt", "sdtPr", "pPr", "instrText", "spPr", "pic"})
OFF = ("0", "false", "off")
PLAIN = Style()
SYMBOL_FONTS = {
    "Symbol": dict(
        zip(
            "abcdefghiklmnpqrstuwxyzDFGLPQSW£³±´¸¹°®¬·¥»-+=<>",
            "αβχδεφγηικλμνπθρστυωξψζΔΦΓΛΠΘΣΩ≤≥±×÷≠°→←•∞≈−+=<>",
            strict=True,
        )
    ),
    "Wingdings": dict(zip("þýüûo¨qàè", "☑☒✓✗☐☐☐→→", strict=True)),
    "Wingdings 2": dict(zip("RTPO£", "☑☒✓✗☐", strict=True)),
}
# How a formula reads on one line.
MATH = {"num": ("(", ")/"), "den": ("(", ")"), "sup": ("^", ""), "sub": ("_", ""), "rad": ("√(", ")"), "d": ("(", ")")}


def read(data: bytes, options: ReadOptions) -> Document:
    package = Package(data)
    main = package.main_part("word/document.xml")
    reader = _Reader(package, main, options)
    body = reader.story(main)
    seen: set[str] = set()
    headers, footers = (
        running_text((block for name in names for block in reader.story(name)), seen)
        for names in (package.targets(reader.main_links, "header"), package.targets(reader.main_links, "footer"))
    )
    document = one_section(headers + body + footers)
    if reader.hidden_runs:
        document.counts["hidden_text_runs"] = reader.hidden_runs
    return document


class _Reader:
    def __init__(self, package: Package, main: str, options: ReadOptions) -> None:
        self.package = package
        self.options = options
        self.main_links = self.links = package.links(main)
        self.styles = Styles(self._related("styles"), self._related("numbering"))
        self.notes = {
            (f"{kind}Reference", attribute(note, "id")): note
            for kind in ("footnote", "endnote")
            if (root := self._related(f"{kind}s")) is not None
            for note in root
        }
        self.cited: list[Element] = []
        self.hidden_runs = 0

    def _related(self, kind: str) -> Element | None:
        return next((self._parse(name) for name in self.package.targets(self.main_links, kind)), None)

    def _parse(self, name: str) -> Element:
        try:
            return self.package.xml(name, FORMATTING)
        except SyntaxError:
            raise Unreadable(Reason.CORRUPT, "a part of the document is not XML: damaged, or encrypted") from None

    def story(self, name: str) -> list[Block]:
        """The body, a header or a footer. A note follows the paragraph or table that cites it."""
        root = self._parse(name)
        self.links = self.package.links(name)
        blocks: list[Block] = []
        for container in root.findall("{*}body") or [root]:
            for element in container:
                self._block(element, blocks)
                while self.cited:
                    self._block(self.cited.pop(0), blocks)
        return blocks

    def _block(self, element: Element, blocks: list[Block]) -> None:
        name = NAME[element.tag]
        if name == "p":
            self._paragraph(element, blocks)
        elif name == "tbl":
            blocks += self._table(element)
        elif name == "altChunk":
            blocks += self._imported(self.package.read(self.links[attribute(element, "id")].target))
        elif name == "AlternateContent" and len(element):
            self._block(shown_branch(element), blocks)
        elif name in ("r", "oMath", "oMathPara"):
            self._paragraph(element, blocks)
        elif name not in NOT_SHOWN and not name.endswith("Pr"):
            for child in element:
                self._block(child, blocks)

    def _paragraph(self, element: Element, blocks: list[Block]) -> None:
        if not len(element):
            return
        first = element[0]
        style = self.styles.apply(first) if NAME[first.tag] == "pPr" else PLAIN
        pieces: list[str] = []
        floating: list[Block] = []
        self._inline(element, pieces, floating)
        text = exponents.settle("".join(pieces)).strip()
        label = self.styles.next_label(style) if style.list_id and first.find("{*}rPr/{*}del") is None else ""
        # A number alone matters: it is how a table's rows are often numbered.
        if text or label not in ("", BULLET):
            blocks.append(text_block((label + text).rstrip(), style.level if text else 0))
        blocks += floating

    def _inline(self, elements: Iterable[Element], pieces: list[str], floating: list[Block]) -> None:
        for element in elements:
            name = NAME[element.tag]
            if name == "t":
                pieces.append(element.text or "")
            elif name == "r":
                self._inline(element, pieces, floating)
            elif name == "rPr":
                if self.options.hidden == "skip" and _is_on(element.find("{*}vanish")):
                    self.hidden_runs += next(element.itersiblings("{*}t"), None) is not None
                    return
                if _is_raised(element):
                    first = len(pieces)
                    self._inline(element.itersiblings(), pieces, floating)
                    pieces[first:] = [exponents.mark("".join(pieces[first:]))]
                    return
            elif name in CHARACTERS:
                pieces.append(CHARACTERS[name])
            elif name not in NOT_SHOWN:
                self._special(name, element, pieces, floating)

    def _special(self, name: str, element: Element, pieces: list[str], floating: list[Block]) -> None:
        match name:
            case "txbxContent":
                self._block(element, floating)
            case "txBody":
                floating += map(Paragraph, paragraphs(element))
            case "textpath" if words := element.get("string", "").strip():
                floating.append(Paragraph(words))
            case "chart" | "relIds":
                floating += graphic(element, self.package, self.links)
            case "AlternateContent" if len(element):
                self._inline(shown_branch(element), pieces, floating)
            case "footnoteReference" | "endnoteReference":
                if (note := self.notes.pop((name, attribute(element, "id")), None)) is not None:
                    self.cited.append(note)
            case "sym":
                code = int(attribute(element, "char") or "20", 16)
                font = SYMBOL_FONTS.get(attribute(element, "font"), {})
                pieces.append(font.get(chr(code & 0xFF), " ") if font or code >> 8 == 0xF0 else chr(code))
            case "checkBox":
                state = element.find("{*}checked")
                pieces.append("☒" if _is_on(element.find("{*}default") if state is None else state) else "☐")
            case "ddList":
                choices = [attribute(entry, "val") for entry in element.iterchildren("{*}listEntry")]
                pieces += choices[whole_number(value(element, "{*}result"), 0) :][:1]
            case _ if name in MATH and len(element):
                pieces.append(MATH[name][0])
                self._inline(element, pieces, floating)
                pieces.append(MATH[name][1])
            case _:
                self._inline(element, pieces, floating)

    def _table(self, element: Element) -> list[Block]:
        cells: list[Cell] = []
        above: dict[int, int] = {}  # by column, the index of the last cell that began there
        header_rows = row = 0
        for line in _children(element, "tr"):
            settings = _row_settings(line)
            if "del" in settings:
                continue
            header_rows += header_rows == row and _is_on(settings.get("tblHeader"))
            column = whole_number(attribute(settings.get("gridBefore"), "val"), 0)
            for cell in _children(line, "tc"):
                blocks: list[Block] = []
                settings = {}
                for child in cell:
                    if (name := NAME[child.tag]) == "p":
                        self._paragraph(child, blocks)
                    elif name == "tcPr":
                        settings = {NAME[setting.tag]: setting for setting in child}
                    else:
                        self._block(child, blocks)
                width = 1
                joined = None
                if settings:
                    width = whole_number(attribute(settings.get("gridSpan"), "val"), 1) or 1
                    if _continues(settings.get("vMerge")):
                        joined = above.get(column)
                    elif _continues(settings.get("hMerge")) and column:
                        joined = above.get(column - 1)
                if joined is not None and not blocks and cells[joined].row + cells[joined].height >= row:
                    first = cells[joined]
                    first.height, first.width = row - first.row + 1, max(first.width, column + width - first.column)
                    above[column] = joined
                else:
                    above[column] = len(cells)
                    cells.append(Cell(row, column, 1, width, blocks))
                column += width
            row += 1
        return table(cells, header_rows)

    def _imported(self, data: bytes) -> list[Block]:
        """A whole file that Word merges in on opening. Web systems often export nothing else."""
        kind = Format.HTML if b"<" in data else Format.TEXT
        kind = {b"PK\x03\x04": Format.DOCX, b"{\\rt": Format.RTF}.get(data[:4], kind)
        return [block for part in readers.read(data, kind, self.options).parts for block in part.blocks]


def _children(parent: Element, name: str) -> Iterator[Element]:
    """Rows or cells, also those that a content control wraps."""
    for child in parent:
        found = NAME[child.tag]
        if found == name:
            yield child
        elif found in ("sdt", "sdtContent", "customXml", "ins", "moveTo"):
            yield from _children(child, name)


def _row_settings(row: Element) -> dict[str, Element]:
    return {NAME[setting.tag]: setting for child in row[:2] if NAME[child.tag] == "trPr" for setting in child}


def _is_raised(properties: Element) -> bool:
    settings = (attribute(setting, "val") for setting in properties.iterchildren("{*}vertAlign", "{*}position"))
    return any(each == "superscript" or whole_number(each, 0) >= exponents.MIN_HALF_POINTS for each in settings)


def _is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in OFF


def _continues(merge: Element | None) -> bool:
    return merge is not None and attribute(merge, "val") != "restart"
