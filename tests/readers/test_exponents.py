"""Raised digits must not run on from the number before them, in any format."""

import io
import struct
from itertools import accumulate

import olefile
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docsluice.readers import doc, drawingml, exponents, ods, spreadsheet_xml, xls, xlsb
from docsluice.readers.package import parse_xml
from docsluice.schemas.document import Heading, Paragraph, ReadOptions
from docsluice.schemas.states import Reason, Unreadable
from tests.containers import compound, zipped
from tests.pdf_files import HEIGHT, cells, pdf, rule, table, text
from tests.readers import test_hwp as hwp
from tests.readers.prose import SAMPLES, outline, read
from tests.readers.test_word import docx
from tests.readers.test_workbooks import ods_cell, ods_of, ods_row, xls_of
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
        ([("10", ""), ("-0.5", SUPERSCRIPT), (" 7", "")], "10⁻⁰.⁵ 7"),
        ([("2019", ""), ("12", SUPERSCRIPT), (",", ""), ("13", SUPERSCRIPT)], "2019¹²,¹³"),
        ([("(1+5%)", ""), ("10", SUPERSCRIPT)], "(1+5%)¹⁰"),
        ([("in 2019.", ""), ("12", SUPERSCRIPT)], "in 2019.¹²"),
        ([("１０", ""), ("－３", SUPERSCRIPT)], "１０⁻³"),
        ([("10", ""), ("\u20113", SUPERSCRIPT)], "10⁻³"),
        ([("It cost $500.", ""), ("12", SUPERSCRIPT)], "It cost $500.¹²"),
    ],
)
def test_docx(runs, expected):
    body = "".join(f"<w:r><w:rPr>{looks}</w:rPr><w:t>{words}</w:t></w:r>" for words, looks in runs)
    assert lines(docx(f"<w:p>{body}</w:p>"), "a.docx") == [expected]


def doc_of(before, raised, after, language=0x409, encoding="cp1252", looks=b"\x48\x2a\1", far_east=False):
    """A text of one piece. The default looks are those of a superscript."""
    texts = [words.encode(encoding) for words in (before, raised, after + "\r")]
    length, bounds = len(before + raised + after) + 1, [*accumulate(map(len, texts), initial=0x800)]
    header = bytearray(0x800)
    struct.pack_into("<HHxxHxxH48xH", header, 0, 0xA5EC, 0xC1, language, far_east << 14, language)
    struct.pack_into("<I", header, 0x4C, length)
    struct.pack_into("<II", header, 0xFA, 0, 12)
    struct.pack_into("<II", header, 0x1A2, 12, 21)
    page = struct.pack("<4I3B", *bounds, 0, 100, 0).ljust(200, b"\0") + bytes([len(looks)]) + looks
    stream = bytes(header) + b"".join(texts).ljust(512, b"\0") + page.ljust(511, b"\0") + b"\3"
    place = bounds[0] if encoding == "utf-16-le" else 2 * bounds[0] | 1 << 30
    tables = struct.pack("<3I", bounds[0], bounds[-1], 5) + struct.pack("<B3I2xI2x", 2, 16, 0, length, place)
    return compound({"WordDocument": stream, "0Table": tables})


@pytest.mark.parametrize("language", [0x409, 0x412, 0x411, 0x804, 0x419, 0x415], ids=hex)
def test_doc_text_of_one_byte_a_letter(language):
    every_letter = bytes(range(0x21, 0x7F)).decode()
    data = doc_of("Pay 10", "-45", f" or {every_letter}", language)
    assert lines(data, "a.doc") == [f"Pay 10⁻⁴⁵ or {every_letter}"]


@pytest.mark.parametrize("language", [0x409, 0x412, 0x411, 0x804, 0x419, 0x415], ids=hex)
@pytest.mark.parametrize("far_east", [False, True])
def test_doc_text_of_one_byte_a_letter_is_western_whichever_word_saved_it(language, far_east):
    words = "It’s the “café” – £5"
    assert lines(doc_of(words, "", "", language, looks=b"", far_east=far_east), "a.doc") == [words]


def test_doc_that_leaves_too_few_stand_ins_raises_no_half_of_a_number():
    signs = "".join(sign for sign in bytes(range(0x80, 0x100)).decode("cp1252", "ignore") if sign.isprintable())
    (line,) = lines(doc_of("2", "64", " " + signs.replace("¤", "")), "a.doc")
    assert line.split()[0] in ("264", "2⁶⁴")


@pytest.mark.parametrize(
    ("looks", "expected"),
    [
        pytest.param(struct.pack("<Hh", 0x4845, 8), "2⁶⁴", id="moved-up"),
        pytest.param(struct.pack("<Hh", 0x4845, -8), "264", id="moved-down"),
        pytest.param(struct.pack("<HB", 0x2A48, 2), "264", id="subscript"),
    ],
)
def test_doc_looks(looks, expected):
    assert lines(doc_of("2", "64", "", looks=looks), "a.doc") == [expected]


def test_doc_with_powers_in_every_place_and_struck_numbers_among_them():
    sample = SAMPLES / "powers-everywhere.doc"
    found = text_of(read(sample.read_bytes(), sample.name))
    assert "𠮷𠮷 Head 10⁻⁴5 end" in found
    assert "Title 2⁶⁴ bits" in found
    assert "Body 10⁻³7, pos 10⁶, struck 1020 double 1030 styled 1040 link 10⁹ note 2019." in found
    assert "All struck 10⁵ and 2019." in found
    assert all(words in found for words in ("Foot 10²", "Box 10⁸", "Typed 10⁷", "Tonnes: 10⁵"))


@pytest.mark.timeout(5)
def test_doc_whose_sectors_form_a_loop():
    data = bytearray((SAMPLES / "powers.doc").read_bytes())
    ole = olefile.OleFileIO(io.BytesIO(data))
    ole.loadminifat()
    first = last = ole.root.kids_dict["worddocument"].isectStart
    while ole.minifat[last] != olefile.ENDOFCHAIN:
        last = ole.minifat[last]
    struct.pack_into("<I", data, 512 * (ole.first_mini_fat_sector + 1) + 4 * last, first)
    with pytest.raises(Unreadable) as refusal:
        doc.read(bytes(data), ReadOptions())
    assert refusal.value.reason is Reason.CORRUPT


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16-le"])
@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        (("In 2019\x13 NOTEREF a \x14", "12", "\x15 it rose"), "In 2019¹² it rose"),
        (("10", "-0.5", " m"), "10⁻⁰.⁵ m"),
        (("10", "\x1e3", " m"), "10⁻³ m"),
        (("5 m² or m", "2", ""), "5 m² or m2"),
    ],
)
def test_doc(runs, expected, encoding):
    assert lines(doc_of(*runs, encoding=encoding), "a.doc") == [expected]


def test_slide_text_that_is_raised_as_a_whole():
    runs = "".join(f'<r><rPr baseline="30000"/><t>{words}</t></r>' for words in ("In 20", "19"))
    assert drawingml.paragraphs(parse_xml(f"<txBody><p>{runs}</p></txBody>".encode())) == ["In 2019"]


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


@pytest.mark.parametrize(("kept", "expected"), [(12, "10⁶7"), (10, "1067"), (2, "1067"), (0, "1067")])
def test_xlsb_with_its_runs_whole_or_cut(kept, expected):
    rich = b"\1" + xlsb_string("1067") + struct.pack("<I4H", 2, 2, 1, 3, 0)[:kept]
    cells = xlsb_record(0, "I8x", 0) + xlsb_record(7, "III", 0, 0, 0) + xlsb_record(62, "II", 1, 0, tail=rich)
    members = {
        "xl/workbook.bin": xlsb_record(156, "II", 0, 0, tail=xlsb_string("r0") + xlsb_string("S")),
        "xl/_rels/workbook.bin.rels": links(("worksheet", "sheet.bin")),
        "xl/sharedStrings.bin": xlsb_record(19, tail=rich),
        "xl/styles.bin": b"".join(xlsb_record(43, "4xHH", 400, script) for script in (0, 1)),
        "xl/sheet.bin": cells + xlsb_record(130),
    }
    assert cells_of(xlsb.read(zipped(members), ReadOptions())) == {1: [expected, expected]}


def test_ods_span_with_a_space():
    style = '<style:style style:name="T1"><style:text-properties style:text-position="super 58%"/></style:style>'
    row = ods_row(ods_cell('10<p:span p:style-name="T1">6<p:s/></p:span>litres'))
    assert cells_of(ods.read(ods_of(row, styles=style), ReadOptions())) == {1: ["10⁶ litres"]}


def test_xml_spreadsheet():
    cell = '<Cell><Data Type="String"><Font>10</Font><Sup><B>-6</B></Sup>7</Data></Cell>'
    book = f'<Workbook><Worksheet Name="S"><Table><Row>{cell}</Row></Table></Worksheet></Workbook>'
    assert cells_of(spreadsheet_xml.read(book.encode(), ReadOptions())) == {1: ["10⁻⁶7"]}


@pytest.mark.parametrize(
    ("following", "expected"),
    [
        pytest.param(text(102.5, 96, "-3", 6), "Take 1010⁻³", id="raised"),
        pytest.param(text(102.5, 93.5, "12", 6), "Take 1010¹²", id="raised-high"),
        pytest.param(text(102.5, 96, "2", 6) + text(106, 100, "-20"), "Take 1010²-20", id="and-on"),
        pytest.param(text(102.5, 96, "-0.5", 6), "Take 1010⁻⁰.⁵", id="a-fraction"),
        pytest.param(text(102.5, 100, ")") + text(105.9, 96, "12", 6), "Take 1010)¹²", id="after-a-bracket"),
        pytest.param(text(102.5, 102, "2", 6), "Take 10102", id="lowered"),
        pytest.param(text(102.5, 100, "2", 6), "Take 10102", id="only-small"),
        pytest.param(text(102.5, 99.5, "2"), "Take 10102", id="uneven"),
    ],
)
@pytest.mark.parametrize("turn", ["", "0 1 -1 0 850 0 cm\n"], ids=["upright", "sideways"])
def test_pdf(following, expected, turn):
    assert lines(pdf(turn + text(55.2, 100, "Take 1010") + following), "a.pdf") == [expected]


def slanted(x, y, words, size=10):
    return text(x, y, words, size).replace(f"{x} {HEIGHT - y} Td", f"1 0 0.33 1 {x} {HEIGHT - y} Tm")


def test_pdf_text_that_is_slanted_for_want_of_an_italic_font():
    page = slanted(55.2, 100, "Take 1010") + slanted(102.5, 96, "-12", 6)
    assert lines(pdf(page), "a.pdf") == ["Take 1010⁻¹²"]


def test_pdf_heading_that_the_outline_spells_on_the_line():
    entries = ["<< /First 7 0 R /Last 7 0 R >>", "<< /Title (Take 1010-3) /Parent 6 0 R /Dest [8 0 R /Fit] >>"]
    page = text(55.2, 100, "Take 1010") + text(102.5, 96, "-3", 6) + text(55.2, 113, "Then stir it well")
    (part,) = read(pdf(page, catalog="/Outlines 6 0 R", extra=entries), "a.pdf").parts
    assert part.blocks[0] == Heading("Take 1010⁻³", 1)


def test_pdf_rows_of_powers_with_no_rule_between_them():
    rules = "".join(rule(60, y, 260, y) for y in (100, 120, 180)) + rule(160, 100, 160, 180)
    page = rules + cells([["Pier", "Tonnes"]])
    for y, name in zip((134, 154, 174), "ABC", strict=True):
        page += text(64, y, name) + text(164, y, "10") + text(175.2, y - 4, "5", 6)
    assert lines(pdf(page), "a.pdf") == [([["Pier", "Tonnes"], ["A", "10⁵"], ["B", "10⁵"], ["C", "10⁵"]], [])]


def test_pdf_lines_that_end_in_powers_are_rows():
    page = "".join(
        text(55.2, y, "Take 1010") + text(102.5, y - 4, "2", 6) + text(106, y, " 20 30") for y in (100, 113, 126)
    )
    (part,) = read(pdf(page), "a.pdf").parts
    assert part.blocks == [Paragraph("\n".join(["Take 1010² 20 30"] * 3), tabular=True)]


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
