"""Scans the bulk of a workbook's XML with patterns, a block at a time.

A parser's call for each element costs several times as much. Callers count the tags that they
met against the tags that are there, so XML that the patterns cannot follow fails the sheet.
"""

import io
import re
from collections.abc import Iterator
from html import escape, unescape
from typing import IO

_BLOCK = 1 << 20
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_ENCODING = re.compile(rb"""<\?xml[^>]*encoding=["']([\w-]+)""")
_ROOT = re.compile(r"<(?:([\w.-]+):)?[\w.-]+[\s/>]")
_ASIDE = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.S)
_LETTER_BY_NUMBER = re.compile("&#([1-9][0-9]{3}|[1-4][0-9]{4}|5[0-4][0-9]{3}|55[01][0-9]{2});")  # never markup


def attributes(tag: str) -> dict[str, str]:
    return {name: double or single for name, double, single in _ATTRIBUTE.findall(tag)}


def is_set(value: str | None) -> bool:
    return value in ("1", "true")


def text_of(xml: str) -> str:
    return unescape(xml) if "&" in xml else xml


def blocks(source: IO[bytes], boundary: str, *, drop_prefix: bool = True) -> Iterator[str]:
    """The XML in pieces that end with `boundary`. Raises EOFError if its root element is never closed."""
    stream = io.BufferedReader(source)  # type: ignore[type-var]
    head = stream.peek(200)
    declared = _ENCODING.match(head)
    encoding = "utf-16" if head[:2] in (b"\xff\xfe", b"\xfe\xff") else declared[1].decode() if declared else "utf-8"
    # A writer that cuts a string inside a character costs that character; the legibility gate counts them.
    text = io.TextIOWrapper(stream, "utf-8" if head[:2] == b"<?" and "16" in encoding else encoding, "replace", "")
    block = text.read(_BLOCK)
    root = _ROOT.search(block)
    if root is None:
        raise ValueError("not XML")
    name = root[0][1:-1]
    is_empty = re.match(r"<[^<>]*/>", block[root.start() :])
    prefix = f"{root[1]}:" if root[1] and drop_prefix else ""
    boundary = boundary.replace("</", "</" + prefix)
    waiting: list[str] = []
    while block:
        done, found, rest = block.rpartition(boundary)
        if found:
            yield _plain("".join([*waiting, done, found]), prefix)
            waiting = []
        waiting.append(rest)
        block = text.read(_BLOCK)
    rest = "".join(waiting)
    if f"</{name}" not in rest and not is_empty:
        raise EOFError("the XML is cut short")
    yield _plain(rest, prefix)


def _plain(xml: str, prefix: str) -> str:
    if "!" in xml and "<!" in xml:
        xml = _ASIDE.sub(lambda aside: escape(aside[1] or ""), xml)
    if "&" in xml and "&#" in xml:  # openpyxl writes every Korean letter this way, and `unescape` is slow
        pieces = _LETTER_BY_NUMBER.split(xml)
        pieces[1::2] = map(chr, map(int, pieces[1::2]))
        xml = "".join(pieces)
    return xml.replace("<" + prefix, "<").replace("</" + prefix, "</") if prefix else xml
