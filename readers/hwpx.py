"""HWPX: the zipped XML form of HWP."""

import re
from functools import partial

from docsluice.readers import exponents
from docsluice.readers.hwp_outline import NUMBER_FORMATS, Line, Numbered, Outline
from docsluice.readers.layout import Cell, document_of, read_part, table
from docsluice.readers.numbering import Level, Numbering
from docsluice.readers.package import NAME, Element, Package, whole_number
from docsluice.readers.typed_headings import mark_typed_headings
from docsluice.schemas.document import Block, Document, Paragraph, ReadOptions

FORMATTING = re.compile(
    rb"<hp:(?:linesegarray>(?:<hp:lineseg [^>]*/>)*</hp:linesegarray>"
    rb'|cell(?:Sz [^>]*|Margin [^>]*|Span colSpan="1" rowSpan="1")/>|run charPrIDRef="\d+"/>)'
)
HEADER_FORMATTING = re.compile(
    rb"<(hh:(?:fontfaces|borderFills|charProperties|tabProperties)|hp:switch)\b"
    rb"(?>(?:[^<]*+<(?!/?\1|hh:supscript))*)[^<]*</\1>"
)
SECTION = re.compile(r"contents/section(\d{1,5})\.xml")
CHARACTERS = {"tab": "\t", "lineBreak": "\n", "hyphen": "-", "nbSpace": " ", "fwSpace": " "}
NOT_SHOWN = frozenset({"linesegarray", "hiddenComment", "fieldBegin", "shapeComment", "subText"})


def read(data: bytes, options: ReadOptions) -> Document:
    package = Package(data)
    listed = package.xml("contents/content.hpf").iter("{*}item") if "contents/content.hpf" in package else ()
    names = {*package.members, *(item.get("href", "").lower() for item in listed)}
    numbers = {int(found[1]) for name in names if (found := SECTION.fullmatch(name))} or {0}
    outline = Outline()
    if "contents/header.xml" in package:
        outline = _outline(package.xml("contents/header.xml", HEADER_FORMATTING))

    def section(number: int) -> list[Block]:
        blocks: list[Block] = []
        for paragraph in package.xml(f"contents/section{number}.xml", FORMATTING).iterchildren("{*}p"):
            blocks += _paragraph(paragraph, outline) + outline.take_asides()
        return blocks

    parts = [read_part("section", place, partial(section, number)) for place, number in enumerate(sorted(numbers), 1)]
    for name in sorted(names & package.members.keys()):
        if name.startswith("contents/masterpage"):
            outline.add_running_text(_contents(package.xml(name, FORMATTING), outline))
    next((part for part in reversed(parts) if part.blocks), parts[-1]).blocks += outline.take_asides()
    return mark_typed_headings(document_of(parts, len(numbers)))


def _outline(header: Element) -> Outline:
    outline = Outline()
    for shape in header.iter("{*}paraPr"):
        for head in shape.iterchildren("{*}heading"):
            if head.get("type") in ("OUTLINE", "NUMBER"):
                outline.shapes[_number(shape, "id")] = Numbered(
                    head.get("type") == "OUTLINE", _number(head, "idRef"), _number(head, "level")
                )
    for numbering in header.iter("{*}numbering"):
        levels = {
            _number(head, "level") - 1: Level(
                head.text or "", NUMBER_FORMATS.get(head.get("numFormat", ""), "1"), _number(head, "start") or 1
            )
            for head in numbering.iterchildren("{*}paraHead")
        }
        outline.numberings[_number(numbering, "id")] = Numbering(levels)
    outline.raised = {_number(shape, "id") for shape in header.iterfind(".//{*}charPr[{*}supscript]")}
    return outline


def _number(element: Element, name: str) -> int:
    return whole_number(element.get(name), 0)


def _paragraph(element: Element, outline: Outline) -> list[Block]:
    line = Line()
    _inline(element, line, outline)
    return outline.finish(line, _number(element, "paraPrIDRef") if outline.shapes else 0)


def _inline(parent: Element, line: Line, outline: Outline) -> None:
    for element in parent:
        match NAME[element.tag]:
            case "t":
                _text(element, line)
            case "run" if outline.raised and _number(element, "charPrIDRef") in outline.raised:
                first = len(line.pieces)
                _inline(element, line, outline)
                line.pieces[first:] = [exponents.mark("".join(line.pieces[first:]))]
            case "run" | "ctrl":
                _inline(element, line, outline)
            case "tbl":
                line.attach(_table(element, outline), _is_in_line(element))
            case "footNote" | "endNote":
                note = _contents(element, outline)
                outline.asides += note
            case "header" | "footer":
                outline.add_running_text(_contents(element, outline))
            case "secPr":
                outline.outline_numbering = _number(element, "outlineShapeIDRef")
            case "autoNum" if element.get("numType") in ("PICTURE", "TABLE", "EQUATION"):
                line.pieces.append(element.get("num", ""))
            case "equation":
                line.pieces.append(f" {' '.join(element.findtext('{*}script', '').split())} ")
                line.attach(_contents(element, outline), in_line=False)
            case "compose":
                line.pieces.append(element.get("composeText", ""))
            case "dutmal":
                line.pieces.append(element.findtext("{*}mainText", ""))
            case "switch" if len(element):
                _inline(element[0], line, outline)
            case name if name in CHARACTERS:
                line.pieces.append(CHARACTERS[name])
            case name if name in NOT_SHOWN:
                pass
            case _:
                line.attach(_contents(element, outline), _is_in_line(element))


def _text(element: Element, line: Line) -> None:
    line.pieces.append(element.text or "")
    deleted = False
    for mark in element:
        name = NAME[mark.tag]
        deleted = name == "deleteBegin" or (deleted and name != "deleteEnd")
        if not deleted:
            line.pieces += CHARACTERS.get(name, ""), mark.text or "", mark.tail or ""


def _is_in_line(element: Element) -> bool:
    return any(position.get("treatAsChar") in ("1", "true") for position in element.iterchildren("{*}pos"))


def _contents(parent: Element, outline: Outline) -> list[Block]:
    """The paragraphs anywhere in a drawing, note or cell."""
    blocks: list[Block] = []
    if NAME[parent.tag] == "textart" and (words := parent.get("text", "").replace("␍␊", " ").strip()):
        blocks.append(Paragraph(words))
    for element in parent:
        blocks += _paragraph(element, outline) if NAME[element.tag] == "p" else _contents(element, outline)
    return blocks


def _table(element: Element, outline: Outline) -> list[Block]:
    caption = [block for child in element.iterchildren("{*}caption") for block in _contents(child, outline)]
    cells = []
    for row, line in enumerate(element.iterchildren("{*}tr")):
        for column, cell in enumerate(line):
            blocks: list[Block] = []
            height = width = 1
            for child in cell:
                match NAME[child.tag]:
                    case "cellAddr":
                        column = whole_number(child.get("colAddr"), column)
                    case "cellSpan":
                        height, width = _number(child, "rowSpan") or 1, _number(child, "colSpan") or 1
                    case _:
                        for paragraph in child:
                            blocks += _paragraph(paragraph, outline)
            cells.append(Cell(row, column, height, width, blocks))
    return caption + table(cells)
