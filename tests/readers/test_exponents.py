"""Raised digits must not run on from the number before them, in any format."""

import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docsluice.readers import exponents, xls, xlsb
from docsluice.schemas.document import ReadOptions
from tests.containers import compound, zipped
from tests.pdf_files import pdf, table, text
from tests.readers import test_hwp as hwp
from tests.readers.prose import SAMPLES, outline, read
from tests.readers.test_word import docx
from tests.readers.test_workbooks import xls_of
from tests.readers.workbooks import cells_of, links, text_of, xls_record, xlsb_record, xlsb_string

SUPERSCRIPT = '<w:vertAlign w:val="superscript"/>'


def lines(data, name):
    return outline(*read(data, name).parts)


@pytest.mark.parametrize("extension", ["docx", "doc", "odt", "rtf", "pptx", "ppt", "xlsx", "xls", "ods"])
def test_files_that_an_office_program_saved(extension):
    sample = SAMPLES / f"powers.{extension}"
    found = text_of(read(sample.read_bytes(), sample.name))
    assert "The tank holds 2.5×10⁶ litres and leaks 10⁻¹² of that." in found
    assert "In 2019¹) 탱크 had 12 m2 and log102." in found


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ([("10", ""), ("–", SUPERSCRIPT), ("3", SUPERSCRIPT), ("7", "")], "10⁻³7"),
        ([("10", ""), ("3", '<w:position w:val="8"/>')], "10³"),
        ([("20", ""), ("19", '<w:position w:val="1"/>')], "2019"),
        ([("20", ""), ("19", '<w:position w:val="-8"/>')], "2019"),
        ([("20", '<w:position w:val="8"/>'), ("19", '<w:position w:val="8"/>')], "2019"),
        ([("1", ""), ("st", SUPERSCRIPT)], "1st"),
    ],
)
def test_docx(runs, expected):
    body = "".join(f"<w:r><w:rPr>{looks}</w:rPr><w:t>{words}</w:t></w:r>" for words, looks in runs)
    assert lines(docx(f"<w:p>{body}</w:p>"), "a.docx") == [expected]


def test_doc_text_of_one_byte_a_letter():
    """Its letters cannot be raised digits. Those that stand in for them must not be taken from the text's own."""
    words = "Àlex pays Á10-45 or 10 euros.\r"
    start, first = 0x800, words.index("-")
    header = bytearray(0x800)
    struct.pack_into("<HHxxH", header, 0, 0xA5EC, 0xC1, 0x409)
    struct.pack_into("<I", header, 0x4C, len(words))
    struct.pack_into("<II", header, 0xFA, 0, 12)
    struct.pack_into("<II", header, 0x1A2, 12, 21)
    bounds = [start, start + first, start + first + 3, start + len(words)]
    page = struct.pack("<4I3B", *bounds, 0, 100, 0).ljust(200, b"\0") + struct.pack("<BHB", 3, 0x2A48, 1)
    stream = bytes(header) + words.encode("cp1252").ljust(512, b"\0") + page.ljust(511, b"\0") + b"\3"
    tables = struct.pack("<3I", start, bounds[-1], 5) + struct.pack(
        "<B3I2xI2x", 2, 16, 0, len(words), 2 * start | 1 << 30
    )
    assert lines(compound({"WordDocument": stream, "0Table": tables}), "a.doc") == ["Àlex pays Á10⁻⁴⁵ or 10 euros."]


def test_rtf():
    source = rb"{\rtf1 10\super 3\nosupersub 4, 10\up8 5\up0 6, 10\super 7\plain 8, 20\up1 19, 1\super 2\sub 3\par}"
    assert lines(source, "a.rtf") == ["10³4, 10⁵6, 10⁷8, 2019, 1²3"]


def test_html():
    assert lines("<p><b>10</b><sup>-</sup><sup><i>3</i></sup> m<sup>2</sup></p>", "a.html") == ["10⁻³ m2"]


def test_hwp5():
    shapes = b"".join(hwp.record(21, 1, struct.pack("<46xI22x", flags)) for flags in (0, 1 << 15, 1 << 16))
    runs = hwp.record(68, 1, struct.pack("<12I", 0, 0, 13, 1, 15, 0, 19, 2, 20, 1, 900, 0))
    body = hwp.paragraph(0, f"𠮷{hwp.anchor(9)}약10-3개 102") + runs + hwp.paragraph(0, "106")
    assert lines(hwp.hwp5(body, shapes=shapes), "a.hwp") == ["𠮷\t약10⁻³개 102", "106"]


def test_hwpx():
    header = '<hh:head xmlns:hh="urn:hh"><hh:charProperties><hh:charPr id="0"/>'
    header += '<hh:charPr id="7"><hh:supscript/></hh:charPr></hh:charProperties></hh:head>'
    runs = [(0, "약 10"), (7, "-"), (7, "3"), (0, "5개")]
    body = "".join(f'<hp:run charPrIDRef="{shape}"><hp:t>{words}</hp:t></hp:run>' for shape, words in runs)
    assert lines(zipped({"Contents/header.xml": header}, hwp.hwpx(f"<hp:p>{body}</hp:p>")), "a.hwpx") == ["약 10⁻³5개"]


@pytest.mark.parametrize("cut", range(9))
def test_xls_runs_that_go_on_in_the_next_record(cut):
    fonts = b"".join(xls_record(0x31, "6xHH", 400, script) for script in (0, 0, 0, 2, 1))
    runs = struct.pack("<4H", 2, 5, 3, 3)
    shared = xls_record(0xFC, "IIHBH", 2, 2, 4, 8, 2, tail=b"1067" + runs[:cut])
    shared += xls_record(0x3C, tail=runs[cut:] + struct.pack("<HB", 2, 0) + b"ok")
    cells = xls_record(0xFD, "HHHI", 0, 0, 0, 0) + xls_record(0xFD, "HHHI", 0, 1, 0, 1)
    assert cells_of(xls.read(xls_of(cells, shared=fonts + shared), ReadOptions())) == {1: ["10⁶7", "ok"]}


def test_xlsb():
    rich = b"\1" + xlsb_string("1067") + struct.pack("<I4H", 2, 2, 1, 3, 0)
    cells = xlsb_record(0, "I8x", 0) + xlsb_record(7, "III", 0, 0, 0) + xlsb_record(62, "II", 1, 0, tail=rich)
    members = {
        "xl/workbook.bin": xlsb_record(156, "II", 0, 0, tail=xlsb_string("r0") + xlsb_string("S")),
        "xl/_rels/workbook.bin.rels": links(("worksheet", "sheet.bin")),
        "xl/sharedStrings.bin": xlsb_record(19, tail=rich),
        "xl/styles.bin": b"".join(xlsb_record(43, "4xHH", 400, script) for script in (0, 1)),
        "xl/sheet.bin": cells + xlsb_record(130),
    }
    assert cells_of(xlsb.read(zipped(members), ReadOptions())) == {1: ["10⁶7", "10⁶7"]}


@pytest.mark.parametrize(
    ("following", "expected"),
    [
        pytest.param(text(102.5, 96, "-3", 6), "Take 1010⁻³", id="raised"),
        pytest.param(text(102.5, 93.5, "12", 6), "Take 1010¹²", id="raised-high"),
        pytest.param(text(102.5, 96, "2", 6) + text(106, 100, "-20"), "Take 1010²-20", id="and-on"),
        pytest.param(text(102.5, 102, "2", 6), "Take 10102", id="lowered"),
        pytest.param(text(102.5, 100, "2", 6), "Take 10102", id="only-small"),
        pytest.param(text(102.5, 99.5, "2"), "Take 10102", id="uneven"),
    ],
)
@pytest.mark.parametrize("turn", ["", "0 1 -1 0 850 0 cm\n"], ids=["upright", "sideways"])
def test_pdf(following, expected, turn):
    assert lines(pdf(turn + text(55.2, 100, "Take 1010") + following), "a.pdf") == [expected]


def test_pdf_table():
    page = table([["Pier", "Tonnes"], ["North", "10"]]) + text(175.2, 130, "5", 6)
    assert lines(pdf(page), "a.pdf") == [([["Pier", "Tonnes"], ["North", "10⁵"]], [])]


def test_pdf_small_figures_of_another_column_are_no_exponent():
    assert "⁵" not in "".join(lines(pdf(text(60, 100, "Take 10") + text(300, 93, "55", 6)), "a.pdf"))


@settings(derandomize=True, deadline=None)
@given(st.text("10-m가 "), st.lists(st.tuples(st.integers(0, 30), st.integers(0, 1))))
def test_no_runs_however_wrong_lose_or_repeat_text(words, runs):
    found = exponents.in_runs(words.encode("utf-16-le"), runs, {1})
    assert found.translate(str.maketrans("¹⁰⁻", "10-")) == words
