"""Generated inputs, the same on every run, cached outside the checkout."""

import csv
import datetime
import random
import textwrap
from collections.abc import Iterator
from pathlib import Path

import openpyxl

from benchmarks.audit_speed import KOREAN, english, korean
from tests import pdf_files
from tests.containers import zipped
from tests.readers.workbooks import LINKS
from tests.servers import installed

PAGES = 20_000
LONG_PDF = "manual.pdf"
WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
HANCOM = "http://www.hancom.co.kr/hwpml/2011"


def large_files() -> Path:
    """A 2,000-page PDF, 100,000 rows as a workbook and as CSV, and 10,000 paragraphs as docx, HWPX and Markdown."""

    def write(home: Path) -> None:
        rng, folder = random.Random(1), home / "files"
        folder.mkdir()
        (folder / LONG_PDF).write_bytes(pdf_files.pdf(*(_pdf_page(rng) for _ in range(2000))))
        _write_tables(folder, "orders", list(_rows(rng, 100_000)))
        _write_prose(folder, "terms", _paragraphs(rng, 10_000))

    return installed("benchmark-large-1", write) / "files"


def small_files() -> Path:
    """A small file of each type that `large_files` has."""

    def write(home: Path) -> None:
        rng, folder = random.Random(2), home / "files"
        folder.mkdir()
        (folder / "page.pdf").write_bytes(pdf_files.pdf(_pdf_page(rng)))
        _write_tables(folder, "table", list(_rows(rng, 20)))
        _write_prose(folder, "page", _paragraphs(rng, 3))

    return installed("benchmark-small-1", write) / "files"


def one_page_files() -> Path:
    """PDF, docx and text in turn, a thousand to a folder."""

    def write(home: Path) -> None:
        rng = random.Random(3)
        makers = [
            ("pdf", lambda: pdf_files.pdf(_pdf_page(rng))),
            ("docx", lambda: _docx(_paragraphs(rng, 3))),
            ("txt", lambda: "\n\n".join(_paragraphs(rng, 3)).encode()),
        ]
        for number in range(PAGES):
            suffix, make = makers[number % len(makers)]
            path = home / f"files/{number // 1000:02}/page-{number:05}.{suffix}"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(make())

    return installed("benchmark-pages-1", write) / "files"


def files_in(*folders: Path) -> list[Path]:
    return sorted(path for folder in folders for path in folder.rglob("*") if path.is_file())


def _english(rng: random.Random) -> str:
    """The language reference has rules and tables drawn in ASCII, which are no prose."""
    words = (word for word in english(rng).split() if word.isascii() and word.rstrip(".,").isalpha())
    return " ".join(words) or _english(rng)


def _paragraphs(rng: random.Random, count: int) -> list[str]:
    return [rng.choice((_english, korean))(rng) for _ in range(count)]


def _pdf_page(rng: random.Random) -> str:
    lines = [line for _ in range(4) for line in [*textwrap.wrap(_english(rng), 95), ""]]
    return pdf_files.lines(lines)


def _rows(rng: random.Random, count: int) -> Iterator[list[object]]:
    yield ["번호", "Order date", "Item", "비고", "Quantity", "Unit price"]
    items = [_english(rng)[:30] for _ in range(2000)]
    for number in range(1, count + 1):
        day = datetime.date(2020, 1, 1) + datetime.timedelta(rng.randrange(2000))
        yield [number, day, rng.choice(items), rng.choice(KOREAN)[:20], rng.randrange(500), rng.randrange(10**6) / 100]


def _write_tables(folder: Path, stem: str, rows: list[list[object]]) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Orders")
    for row in rows:
        sheet.append(row)
    book.save(folder / f"{stem}.xlsx")
    with (folder / f"{stem}.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def _write_prose(folder: Path, stem: str, paragraphs: list[str]) -> None:
    (folder / f"{stem}.docx").write_bytes(_docx(paragraphs))
    (folder / f"{stem}.hwpx").write_bytes(_hwpx(paragraphs))
    (folder / f"{stem}.md").write_text("\n\n".join(paragraphs), encoding="utf-8")


def _docx(paragraphs: list[str]) -> bytes:
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in paragraphs)
    return zipped(
        {
            "[Content_Types].xml": f'<Types xmlns="{PACKAGE}/content-types">'
            '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
            f'<Override PartName="/word/document.xml" ContentType="{WORD}"/></Types>',
            "_rels/.rels": f'<Relationships xmlns="{PACKAGE}/relationships">'
            f'<Relationship Id="r1" Type="{LINKS}/officeDocument" Target="word/document.xml"/></Relationships>',
            "word/document.xml": '<w:document xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
            f"<w:body>{body}</w:body></w:document>",
        }
    )


def _hwpx(paragraphs: list[str]) -> bytes:
    body = "".join(f"<hp:p><hp:run><hp:t>{text}</hp:t></hp:run></hp:p>" for text in paragraphs)
    return zipped(
        {
            "mimetype": "application/hwp+zip",
            "Contents/content.hpf": '<opf:package xmlns:opf="http://www.idpf.org/2007/opf/"><opf:manifest>'
            '<opf:item id="section0" href="Contents/section0.xml" media-type="application/xml"/></opf:manifest>'
            '<opf:spine><opf:itemref idref="section0"/></opf:spine></opf:package>',
            "Contents/header.xml": f'<hh:head xmlns:hh="{HANCOM}/head"/>',
            "Contents/section0.xml": f'<hs:sec xmlns:hs="{HANCOM}/section" xmlns:hp="{HANCOM}/paragraph">'
            f"{body}</hs:sec>",
        }
    )
