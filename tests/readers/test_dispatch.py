import io
import struct
import sys
import zlib

import pytest
from msoffcrypto.format.ooxml import OOXMLFile
from zlib_ng import zlib_ng

from docsluice import readers
from docsluice.readers import expansion
from docsluice.schemas.document import Format, ReadOptions
from docsluice.schemas.states import Unreadable
from tests.containers import compound, zipped
from tests.corpus import CASES, CORPUS, labels, needs_corpus
from tests.readers.prose import outline, read, refusal

WORKBOOK = (CASES / "two-tables.xlsx").read_bytes()


@pytest.mark.parametrize("kind", Format)
def test_every_format_has_a_reader(kind):
    assert callable(readers.reader_for(kind))


@pytest.mark.parametrize(
    ("error", "reason"), [(ValueError, "corrupt"), (MemoryError, "too_large"), (RecursionError, "too_large")]
)
def test_a_parsers_error_becomes_a_reason_that_quotes_nothing(monkeypatch, error, reason):
    def fail(data, options):
        raise error(data.decode())

    monkeypatch.setattr("docsluice.readers.text.read", fail)
    refused = refusal("heliotrope", "a.txt")
    assert refused.reason == reason
    assert "heliotrope" not in refused.detail


def test_a_plugin_reads_its_extension(tmp_path, monkeypatch):
    (tmp_path / "logs-1.dist-info").mkdir()
    (tmp_path / "logs-1.dist-info/METADATA").write_text("Name: logs\nVersion: 1\n")
    (tmp_path / "logs-1.dist-info/entry_points.txt").write_text(
        "[docsluice.readers]\nLOG = docsluice.readers.text:read\n"
    )
    monkeypatch.setattr(sys, "path", [str(tmp_path), *sys.path])
    monkeypatch.setattr(readers, "_plugins", readers._plugins.__wrapped__)
    assert "log" in readers.plugin_extensions()
    assert outline(*readers.read(b"one\r\n \r\ntwo", "log", ReadOptions()).parts) == ["one", "two"]
    with pytest.raises(Unreadable, match="no reader"):
        readers.read(b"one", "other", ReadOptions())


def encrypted(password):
    locked = io.BytesIO()
    OOXMLFile(io.BytesIO(WORKBOOK)).encrypt(password, locked)
    return locked.getvalue()


def test_a_workbook_with_the_default_password_is_read():
    assert read(encrypted("VelvetSweatshop"), "a.xlsx") == read(WORKBOOK, "a.xlsx")


def test_a_workbook_with_another_password_is_encrypted():
    records = struct.pack("<HH16xHH6x", 0x809, 16, 0x2F, 6)
    assert refusal(encrypted("other"), "a.xlsx").reason == "encrypted"
    assert refusal(compound({"Workbook": records}), "a.xls").reason == "encrypted"


def test_an_archive_that_understates_its_size_is_too_large(monkeypatch):
    monkeypatch.setattr(expansion, "MAX_EXPANDED_BYTES", 1 << 20)
    archive = bytearray(zipped({"word/document.xml": bytes(2 << 20)}))
    for offset in (22, archive.index(b"PK\x01\x02") + 24):
        struct.pack_into("<I", archive, offset, 100)
    assert refusal(bytes(archive), "a.docx").reason == "too_large"
    assert read(WORKBOOK, "a.xlsx").parts


def test_a_stream_expands_only_up_to_its_limit():
    packed = zlib.compress(bytes(1000), wbits=-15)
    assert expansion.inflate(packed, 1000) == bytes(1000)
    with pytest.raises(Unreadable, match="expands"):
        expansion.inflate(packed, 999)
    with pytest.raises(zlib_ng.error):
        expansion.inflate(packed[:-2])


@needs_corpus
def test_the_corpus_is_read_or_refused_as_labelled():
    misses = []
    for label in labels(CORPUS / "labels.jsonl"):
        name = label["file"]
        if name.startswith("languages/") or name.endswith(".pdf"):
            continue
        data = (CORPUS / name).read_bytes()
        if label["expect"] in ("encrypted", "header_mismatch", "corrupt"):
            if refusal(data, name).reason not in (label["expect"], *label.get("also", [])):
                misses.append(name)
        elif label["expect"] == "readable" and name.endswith(("hwp", "hwpx", "doc", "docx", "ppt", "pptx", "html")):
            text = "".join("".join(part.text() for part in read(data, name).parts).split()).casefold()
            misses += [name for words in label.get("contains", []) if "".join(words.split()).casefold() not in text]
    assert not misses
