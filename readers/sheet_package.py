"""The zip package of an xlsx or xlsb workbook."""

import io
import posixpath
from typing import IO, NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, fromstring
from zipfile import ZipFile


class Link(NamedTuple):
    kind: str  # the last word of the relationship's type, which strict and transitional files share
    path: str


class Package:
    def __init__(self, data: bytes) -> None:
        self._zip = ZipFile(io.BytesIO(data))
        self._names = {_key(name): name for name in self._zip.namelist()}

    def __contains__(self, path: str) -> bool:
        return _key(path) in self._names

    def open(self, path: str) -> IO[bytes]:
        return self._zip.open(self._names[_key(path)])

    def read(self, path: str) -> bytes:
        return self._zip.read(self._names[_key(path)])

    def xml(self, path: str) -> Element:
        return fromstring(self.read(path).lstrip())

    def links(self, path: str) -> dict[str, Link]:
        folder, name = posixpath.split(path)
        listing = posixpath.join(folder, "_rels", name + ".rels")
        return {
            link.get("Id", ""): Link(
                link.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, link.get("Target", "").replace("\\", "/"))).lstrip("/"),
            )
            for link in (self.xml(listing) if listing in self else ())
        }

    def linked(self, path: str, kind: str, usual: str = "") -> list[str]:
        """The parts of one kind that `path` links to, or else the usual one. Only those that exist."""
        paths = [link.path for link in self.links(path).values() if link.kind == kind]
        return [found for found in paths if found in self] or ([usual] if usual in self else [])

    def text_boxes(self, sheet_path: str) -> list[str]:
        texts = []
        for path in self.linked(sheet_path, "drawing"):
            drawing = self.xml(path)
            for fallback in drawing.findall(".//{*}Fallback"):  # says again what stands beside it
                fallback.clear()
            for box in drawing.iterfind(".//{*}txBody"):
                texts.append("\n".join(map(_drawn_line, box.iterfind("{*}p"))))
        return texts

    def threaded_comments(self, sheet_path: str) -> dict[str, str]:
        """By cell reference. The sheet's plain comments repeat these behind a notice for older programs."""
        threads: dict[str, list[str]] = {}
        for path in self.linked(sheet_path, "threadedComment"):
            for comment in self.xml(path).iterfind("{*}threadedComment[@ref]"):
                threads.setdefault(comment.attrib["ref"], []).append(comment.findtext("{*}text", ""))
        return {reference: "\n".join(texts) for reference, texts in threads.items()}


def _drawn_line(paragraph: Element) -> str:
    return "".join("\n" if run.tag.endswith("}br") else run.findtext("{*}t", "") for run in paragraph)


def _key(path: str) -> str:
    return unquote(path).replace("\\", "/").lstrip("/").lower()
