"""Scans the bulk of a workbook's XML with patterns, a block at a time.

A parser's call for each element costs several times as much. Callers count the tags that they
met against the tags that are there, so XML that the patterns cannot follow fails the sheet.
"""

import codecs
import re
from collections.abc import Iterator
from html import escape, unescape
from itertools import chain

_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)""")
_ROOT = re.compile(r"<(?:([\w.-]+):)?[\w.-]+[\s/>]")
_ASIDE = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)
_REMEMBERED_ENTITIES = 1 << 16


def content_pattern(name: str) -> str:
    """Matches up to the next tag of this name. In batches, because `re` keeps a record of every turn of a loop."""
    return rf"(?>(?:(?>(?:[^<]++|<(?!/?{name}\b)){{1,1000}}))*)"


def attributes(tag: str) -> dict[str, str]:
    return {name: double or single for name, double, single in _ATTRIBUTE.findall(tag)}


def is_set(value: str | None) -> bool:
    return value in ("1", "true")


class _Unescaped(dict[str, str]):
    """By what follows an ampersand. openpyxl writes every Korean letter as an entity, and `unescape` is slow."""

    def __missing__(self, piece: str) -> str:
        name, end, rest = piece.partition(";")
        text = self[name + end] + rest if rest else unescape("&" + piece)
        if len(piece) < 10 and len(self) < _REMEMBERED_ENTITIES:
            self[piece] = text
        return text


_unescaped = _Unescaped().__getitem__


def text_of(xml: str) -> str:
    if "&" not in xml:
        return xml
    pieces = iter(xml.split("&"))
    return next(pieces) + "".join(map(_unescaped, pieces))


def blocks(source: Iterator[bytes], boundary: str, *, drop_prefix: bool = True) -> Iterator[str]:
    """The XML in pieces that end with `boundary`. Raises EOFError if its root element is never closed."""
    head = next(source, b"")
    declared = _ENCODING.match(head)
    encoding = "utf-16" if head[:2] in (b"\xff\xfe", b"\xfe\xff") else declared[1].decode() if declared else "utf-8"
    encoding = "utf-8" if head[:2] == b"<?" and "16" in encoding else encoding
    b"<".decode(encoding, "replace")  # refuses a codec that is not for text, such as zlib
    # A writer that cuts a string inside a character costs that character; the legibility gate counts them.
    text = codecs.iterdecode(chain([head], source), encoding, "replace")
    first = next(text, "")
    root = _ROOT.search(first)
    if root is None:
        raise ValueError("not XML")
    name = root[0][1:-1]
    is_empty = re.match(r"<[^<>]*/>", first[root.start() :])
    prefix = f"{root[1]}:" if root[1] and drop_prefix else ""
    boundary = boundary.replace("</", "</" + prefix)
    waiting: list[str] = []
    for block in chain([first], text):
        done, found, rest = block.rpartition(boundary)
        if found:
            yield _plain("".join([*waiting, done, found]), prefix)
            waiting = []
        waiting.append(rest)
    rest = "".join(waiting)
    if f"</{name}" not in rest and not is_empty:
        raise EOFError("the XML is cut short")
    yield _plain(rest, prefix)


def _plain(xml: str, prefix: str) -> str:
    if "!" in xml and "<!" in xml:
        xml = _ASIDE.sub(lambda aside: escape(aside[1] or ""), xml)
    return xml.replace("<" + prefix, "<").replace("</" + prefix, "</") if prefix else xml
