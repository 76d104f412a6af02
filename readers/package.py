"""The parts of a zipped document or workbook."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from lxml import etree

from docsluice.readers.expansion import expand, too_large
from docsluice.schemas.limits import MAX_BODY_BYTES

Element = etree._Element

BLOCK = 1 << 18  # bytes; several passes go over each, so it should fit the processor's cache


class LocalNames(dict[object, str]):
    """Tags without their namespace, which differs between the strict and transitional forms of a format."""

    def __missing__(self, tag: object) -> str:
        if len(self) > 10_000:
            self.clear()
        name = self[tag] = tag.rpartition("}")[2] if isinstance(tag, str) else ""
        return name


NAME = LocalNames()


class Link(NamedTuple):
    kind: str  # the last word of the relationship's type
    target: str


class Package:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._links: dict[str, dict[str, Link]] = {}
        self.members = {_key(info.filename): info for info in zipfile.ZipFile(io.BytesIO(data)).infolist()}

    def __contains__(self, name: str) -> bool:
        return _key(name) in self.members

    def stream(self, name: str) -> Iterator[bytes]:
        return expand(self._data, self.members[_key(name)], BLOCK)

    def read(self, name: str) -> bytes:
        member = self.members[_key(name)]
        if member.file_size > MAX_BODY_BYTES:
            raise too_large(MAX_BODY_BYTES)
        return b"".join(expand(self._data, member, member.file_size + 1))

    def xml(self, name: str, formatting: re.Pattern[bytes] | None = None) -> Element:
        """Most of a part is formatting. Cutting that out first is several times quicker than parsing it."""
        data = self.read(name)
        return parse_xml(formatting.sub(b"", data) if formatting else data)

    def links(self, name: str) -> dict[str, Link]:
        """An Office part's relationships to other parts, by id. The package's own are those of ""."""
        if name in self._links:
            return self._links[name]
        folder, file = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        links = {}
        for link in self.xml(listing) if listing in self else ():
            if link.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join(folder, link.get("Target", "").replace("\\", "/")))
                links[link.get("Id", "")] = Link(link.get("Type", "").rpartition("/")[2], target.lstrip("/"))
        self._links[name] = links
        return links

    def targets(self, links: dict[str, Link], kind: str) -> list[str]:
        return [link.target for link in links.values() if link.kind == kind and link.target in self]

    def linked(self, name: str, kind: str, usual: str = "") -> list[str]:
        """The parts of one kind that a part links to, or else the usual one. Only those that exist."""
        return self.targets(self.links(name), kind) or ([usual] if usual in self else [])

    def main_part(self, usual: str) -> str:
        return next(iter(self.linked("", "officeDocument")), usual)


def _key(name: str) -> str:
    return unquote(name).replace("\\", "/").lstrip("/").lower()


def parse_xml(data: bytes, recover: bool = False) -> Element:
    parser = etree.XMLParser(
        resolve_entities=False,
        huge_tree=True,
        remove_comments=True,
        remove_pis=True,
        collect_ids=False,
        recover=recover,
    )
    try:
        return etree.fromstring(data.lstrip(), parser)
    except etree.XMLSyntaxError:
        raise_if_past_limit(parser)
        # Office takes any string for the name of a namespace.
        if not recover and {error.type_name for error in parser.error_log} == {"WAR_NS_URI"}:
            return parse_xml(data, recover=True)
        raise


def raise_if_past_limit(parser: etree.XMLParser | etree.HTMLParser) -> None:
    for error in parser.error_log:
        if error.type_name == "ERR_NO_MEMORY":
            raise MemoryError
        if error.message.startswith("Excessive depth"):
            raise RecursionError


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """An attribute in any namespace."""
    for key, value in element.items() if element is not None else ():
        if NAME[key] == name:
            return value
    return default


def whole_number(text: str | None, default: int) -> int:
    return int(text) if text and len(text) < 10 and text.strip().isdecimal() else default
