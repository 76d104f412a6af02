import random
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docsluice.gates.header import DRM_MARKERS, EXTENSIONS, OLE, identify
from docsluice.schemas.document import Format
from docsluice.schemas.states import Unreadable
from tests.containers import compound, zipped

XLSX = zipped({"xl/workbook.xml": "<workbook/>"})
DOCX = zipped({"word/document.xml": "<document/>"})
HWPX = zipped({"mimetype": "application/hwp+zip"})
TABLE = b"<html><table><tr><td>a</td><td>b</td></tr></table></html>"
LOGIN = b"<!DOCTYPE html><form><table><tr><td><input name=p type='password'></table></form>"
LOCKED_MANIFEST = {"META-INF/manifest.xml": "<manifest><odf:encryption-data/></manifest>"}
HWP3 = b"HWP Document File V3.00 \x1a\x01\x02\x03\x04\x05"


def hwp(flags):
    return compound({"FileHeader": b"HWP Document File".ljust(36, b"\0") + struct.pack("<I", flags)})


def patched(archive, offset, value):
    """The archive with a field of its first directory entry changed."""
    start = archive.index(b"PK\x01\x02") + offset
    return archive[:start] + value + archive[start + len(value) :]


def named(value):
    return value if isinstance(value, str) else ""


@pytest.mark.parametrize(
    ("name", "data", "kind"),
    [
        ("a.XLS", XLSX, Format.XLSX),
        ("a.xlsx", zipped({"XL\\Workbook.bin": ""}), Format.XLSB),
        ("a.xlsx", compound({"WORKBOOK": b""}), Format.XLS),
        ("a.xls", TABLE, Format.HTML),
        ("a.xls", TABLE.decode().encode("utf-16"), Format.HTML),
        ("a.xls", b"MIME-Version: 1.0\r\nContent-Type: multipart/related", Format.HTML),
        ("a.xls", b'<?xml version="1.0"?><ss:Workbook><Table>', Format.XLS),
        ("a.xls", "품목\t수량\n".encode("cp949"), Format.CSV),
        ("a.csv", b"<id>,<name>\n1,a\n", Format.CSV),
        ("a.doc", b"{\\rtf1 a}", Format.RTF),
        ("a.doc", b"\xef\xbb\xbf\n<HTML><p>a", Format.HTML),
        ("a.doc", b"<html><title>Login policy</title>a", Format.HTML),
        ("a.doc", DOCX, Format.DOCX),
        ("a.docx", zipped({"[Content_Types].xml": "wordprocessingml.document.main"}), Format.DOCX),
        ("a.hwp", HWPX, Format.HWPX),
        ("a.hwpx", hwp(0b101), Format.HWP),
        ("a.hwp", HWP3 + bytes(200), Format.HWP3),
        ("a.pdf", b"\n" * 1000 + b"%PDF-1.4", Format.PDF),
        ("a.txt", b"Files that begin with SCDSA or %PDF-1.4", Format.TEXT),
        ("a.txt", TABLE, Format.TEXT),
        ("a.html", LOGIN, Format.HTML),
        ("v1.2/a.b.Md", b"# a", Format.MARKDOWN),
    ],
    ids=named,
)
def test_content_that_fits_the_extension_passes(name, data, kind):
    assert identify(data, name) is kind


@pytest.mark.parametrize(
    ("name", "data", "reason", "cause"),
    [
        ("a.pdf", LOGIN, "header_mismatch", "web page"),
        ("a.pdf", b"\n" * 1024 + b"%PDF-1.4", "header_mismatch", "plain text"),
        ("a.xls", LOGIN, "header_mismatch", "login page"),
        ("a.doc", LOGIN, "header_mismatch", "login page"),
        ("a.doc", b"<html><title>404 Not Found</title>nginx", "header_mismatch", "error page"),
        ("a.csv", b"<html><h1>404</h1></html>", "header_mismatch", "no table"),
        ("a.xls", b'{"error": 401, "path": "/"}', "header_mismatch", "plain text"),
        ("a.csv", b'{"error": 401, "path": "/"}', "header_mismatch", "JSON"),
        ("a.xlsx", DOCX, "header_mismatch", "DOCX"),
        ("a.txt", b"%PDF-1.4\n", "header_mismatch", "PDF"),
        ("a.xls", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "header_mismatch", "picture"),
        ("a.docx", zipped({"photo.jpg": ""}), "header_mismatch", "zip file"),
        ("a.txt", bytes(5000), "header_mismatch", "zeros"),
        ("a.docx", DOCX[:-30], "corrupt", "cut short"),
        ("a.doc", compound({"WordDocument": b""})[:2000], "corrupt", "cut short"),
        ("a.docx", b"", "no_text", "empty"),
        ("a.exe", b"MZ", "unsupported", ".exe"),
        ("a.d/README", b"text", "unsupported", "no extension"),
        ("a.hwp", b'<?xml version="1.0"?><HWPML>', "unsupported", "HWPML"),
        ("a.docx.pfile", b".pfile\3", "encrypted", "Microsoft"),
        ("a.docx", compound({"EncryptionInfo": b"", "EncryptedPackage": b""}), "encrypted", "password"),
        ("a.xlsx", compound({"EncryptedPackage": b""}), "encrypted", "rights"),
        ("a.xls", compound({"Workbook": b"", "\tDRMContent": b""}), "encrypted", "rights"),
        ("a.doc", compound({"WordDocument": bytes(11) + b"\1"}), "encrypted", "password"),
        ("a.ppt", compound({"PowerPoint Document": b"", "EncryptedSummary": b""}), "encrypted", "password"),
        ("a.hwp", hwp(0b11), "encrypted", "password"),
        ("a.hwp", hwp(1 << 4), "encrypted", "rights"),
        ("a.hwp", HWP3 + bytes(96) + b"\2\0", "encrypted", "password"),
        ("a.hwpx", zipped(LOCKED_MANIFEST, HWPX), "encrypted", "password"),
        ("a.odt", zipped(LOCKED_MANIFEST), "encrypted", "password"),
        ("a.docx", patched(DOCX, 8, b"\1"), "encrypted", "password"),
        ("a.xlsx", patched(XLSX, 24, struct.pack("<I", 3 << 30)), "too_large", "expands"),
    ],
    ids=named,
)
def test_refusals_name_their_cause(name, data, reason, cause):
    with pytest.raises(Unreadable) as refusal:
        identify(data, name)
    assert refusal.value.reason == reason
    assert cause in refusal.value.detail


@pytest.mark.parametrize("extension", sorted(EXTENSIONS))
def test_drm_and_ciphertext_are_refused_under_every_extension(extension):
    for seed, size in enumerate((256, 1000, 20_000) * 5):
        ciphertext = random.Random(seed).randbytes(size)
        for marker, reason in (*((marker, "encrypted") for marker in DRM_MARKERS), (b"", "header_mismatch")):
            with pytest.raises(Unreadable) as refusal:
                identify(marker + ciphertext, f"a.{extension}")
            assert refusal.value.reason == reason


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gb18030"])
@pytest.mark.parametrize("text", ["Plain words.", "서류를제출한다", "Договор подписан", "สวัสดี", "契約書に署名"])
def test_text_passes_in_any_encoding(text, encoding):
    assert identify((text * 900).encode(encoding), "a.txt") is Format.TEXT


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.sampled_from([b"", OLE, b"PK\x03\x04", HWP3, b"<"]),
    st.binary(max_size=2000),
    st.sampled_from(sorted(EXTENSIONS)),
)
def test_any_bytes_get_a_format_or_a_reason(start, rest, extension):
    try:
        assert isinstance(identify(start + rest, f"a.{extension}"), Format)
    except Unreadable as refusal:
        assert refusal.detail
