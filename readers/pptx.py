"""PowerPoint 2007 and later."""

import re
from functools import partial

from docsluice.readers.drawingml import graphic, paragraphs, shown_branch
from docsluice.readers.layout import document_of, read_part, running_text, text_block
from docsluice.readers.package import NAME, Element, Link, Package
from docsluice.schemas.document import Block, Document, Heading, Paragraph, ReadOptions

FORMATTING = re.compile(rb"<(p:spPr|p:style|p:timing|a:tcPr|a:lstStyle)(?: [^<>]*[^/<>])?>(?:<(?!/?\1)[^<>]*>)*</\1>")


def read(data: bytes, options: ReadOptions) -> Document:
    package = Package(data)
    main = package.main_part("ppt/presentation.xml")
    links = package.links(main)
    listed = package.xml(main).findall("{*}sldIdLst/{*}sldId")
    footers: set[str] = set()

    def slide(entry: Element) -> list[Block] | None:
        name = next(links[value].target for key, value in entry.items() if key.endswith("}id"))
        root = package.xml(name, FORMATTING)
        if root.get("show") in ("0", "false") and options.hidden == "skip":
            return None
        own = package.links(name)
        blocks = _shapes(root.findall("{*}cSld/{*}spTree")[0], package, own, footers)
        blocks.sort(key=lambda block: not isinstance(block, Heading))
        for notes in package.targets(own, "notesSlide"):
            for tree in package.xml(notes, FORMATTING).iterfind("{*}cSld/{*}spTree"):
                blocks += _shapes(tree, package, {}, footers)
        return blocks

    parts = [read_part("slide", number, partial(slide, entry)) for number, entry in enumerate(listed, 1)]
    return document_of(parts, len(listed))


def _shapes(group: Element, package: Package, links: dict[str, Link], footers: set[str]) -> list[Block]:
    blocks: list[Block] = []
    for shape in group:
        match NAME[shape.tag]:
            case "sp":
                blocks += _text(shape, footers)
            case "grpSp":
                blocks += _shapes(shape, package, links, footers)
            case "AlternateContent" if len(shape):
                blocks += _shapes(shown_branch(shape), package, links, footers)
            case "graphicFrame":
                for data in shape.iterfind("{*}graphic/{*}graphicData/*"):
                    blocks += graphic(data, package, links)
            case _:
                pass
    return blocks


def _text(shape: Element, footers: set[str]) -> list[Block]:
    lines = [line for body in shape.iterchildren("{*}txBody") for line in paragraphs(body)]
    if not lines:
        return []
    match next((placeholder.get("type") for placeholder in shape.iter("{*}ph")), None):
        case "title" | "ctrTitle":
            return [text_block("\n".join(lines), 1)]
        case "sldNum" | "dt" if shape.find(".//{*}fld") is not None:
            return []
        case "ftr" | "hdr" | "dt" | "sldNum":
            return running_text(map(Paragraph, lines), footers)
        case _:
            return list(map(Paragraph, lines))
