"""xls, xlsb and ods, and all formats against the labelled cases and a second reader."""

import re
import struct

import pytest
from python_calamine import CalamineError, CalamineWorkbook

from docsluice.readers import ods, reader_for, xls, xlsb
from docsluice.schemas.document import Condition, Format, Grid, Merge, ReadOptions
from docsluice.schemas.states import Reason, Unreadable
from tests.corpus import CASES, CORPUS, labels, needs_corpus
from tests.readers.workbooks import cells_of, links, text_of, xls_record, xlsb_record, xlsb_string, zipped

OPTIONS = ReadOptions()
LOWERED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹", "0123456789")  # calamine runs exponents on
SHEET_CASES = [
    label for label in labels() if label["expect"] == "readable" and label["file"].lower().endswith((".xlsx", ".csv"))
]


@pytest.mark.parametrize("label", SHEET_CASES, ids=lambda label: label["file"])
def test_labelled_cases(label):
    path = CASES / label["file"]
    text = text_of(reader_for(Format(path.suffix[1:].lower()))(path.read_bytes(), OPTIONS))
    rows = [set(line.split(" | ")) for line in text.splitlines()]
    for row in label.get("rows", []):
        assert any({f"{name}: {value}" for name, value in row["cells"].items()} <= found for found in rows)
    assert all(wanted in text for wanted in label.get("contains", []))
    assert not any(unwanted in text for unwanted in label.get("absent", []))


@needs_corpus
@pytest.mark.parametrize("kind", [Format.XLSX, Format.XLSB, Format.XLS, Format.ODS])
def test_text_cells_agree_with_calamine(kind):
    compared = 0
    for path in CORPUS.glob(f"real/*/*.{kind}"):
        if path.stat().st_size > 200_000:
            continue
        try:
            other = CalamineWorkbook.from_path(path)
        except CalamineError:
            continue
        document = reader_for(kind)(path.read_bytes(), ReadOptions(hidden="read"))
        assert [part.name for part in document.parts] == other.sheet_names
        for index, part in enumerate(document.parts):
            ours = cells_of(document, index) if part.blocks and isinstance(part.blocks[0], Grid) else {}
            theirs = other.get_sheet_by_index(index, load_merged_cells=False).to_python(skip_empty_area=False)
            for number, row in enumerate(theirs, 1):
                for column, cell in enumerate(row[:64]):
                    if isinstance(cell, str) and cell.strip():
                        flat = [text.translate(LOWERED).split() for text in (ours[number][column], cell)]
                        assert flat[0] == flat[1], (path.name, number, column)
                        compared += 1
    assert compared


def xls_of(*sheets, shared=b""):
    def wrapped(content, records):
        return xls_record(0x809, "HH", 0x600, content) + records + xls_record(0x0A)

    def head(offsets):
        listed = b"".join(xls_record(0x85, "IBBBB", offset, 0, 0, 1, 0, tail=b"S") for offset in offsets)
        styles = b"".join(xls_record(0xE0, "HH", 0, code) for code in (0, 10, 31))
        return wrapped(5, xls_record(0x22, "H", 1) + styles + listed + shared)

    bodies = [wrapped(0x10, sheet) for sheet in sheets]
    start = len(head([0] * len(sheets)))
    return head([start + sum(map(len, bodies[:index])) for index in range(len(sheets))]) + b"".join(bodies) + bytes(4)


def test_xls_with_a_sector_of_zeros_has_lost_cells():
    number = xls_record(0x203, "HHHd", 0, 0, 0, 5)
    parts = xls.read(xls_of(number, number + bytes(512) + number), OPTIONS).parts
    assert [part.condition for part in parts] == [Condition.READ, Condition.FAILED]
    with pytest.raises(Unreadable):
        xls.read(xls_of(number, shared=xls_record(0xFC, "II", 9, 9, tail=bytes(512))), OPTIONS)


def test_xls_values():
    # The string changes from one byte a letter to two where its record is continued.
    shared = xls_record(0xFC, "IIHB", 1, 1, 4, 0, tail=b"ab") + xls_record(
        0x3C, "B", 1, tail="가나".encode("utf-16-le")
    )
    sheet = [
        xls_record(0xFD, "HHHI", 0, 0, 0, 0),
        xls_record(0x203, "HHHd", 0, 1, 1, 0.075),
        xls_record(0xBD, "HHHiHiH", 0, 2, 2, 366 << 2 | 2, 0, -150 << 2 | 3, 3),
        xls_record(0x205, "HHHBB", 1, 0, 0, 0, 0),
        xls_record(0x06, "HHHB5xH", 1, 1, 0, 0, 0xFFFF) + xls_record(0x207, "HB", 2, 0, tail=b"ok"),
        xls_record(0x06, "HHHBxB3xH", 1, 2, 0, 2, 7, 0xFFFF),
        xls_record(0x208, "H10xI", 2, 0x20) + xls_record(0x203, "HHHd", 2, 0, 0, 9),
        xls_record(0x809, "HH", 0x600, 0x20) + xls_record(0x203, "HHHd", 0, 0, 0, 5) + xls_record(0x0A),  # a chart
        xls_record(0x5D, "4xHH", 0x19, 1) + xls_record(0x1B6, "10xH", 4) + xls_record(0x3C, "B", 0, tail=b"note"),
        xls_record(0x5D, "4xHH", 6, 2) + xls_record(0x1B6, "10xH", 3) + xls_record(0x3C, "B", 0, tail=b"box"),
        xls_record(0x1C, "4H", 0, 1, 0, 1),
    ]
    document = xls.read(xls_of(b"".join(sheet), xls_record(0xFD, "HHHI", 0, 0, 0, 7), shared=shared), OPTIONS)
    assert cells_of(document) == {1: ["ab가나", "7.50%", "1905-01-01", "-1.5"], 2: ["FALSE", "ok", "#DIV/0!"]}
    assert [block.text for block in document.parts[0].blocks[1:]] == ["box", "[Comment on B1] note"]
    assert document.parts[1].condition is Condition.FAILED
    assert document.counts["hidden_rows"] == 1


def test_a_bare_sheet_from_an_old_export():
    word = "계약 금액".encode("cp949")
    cells = xls_record(0x204, "4H", 0, 0, 0, len(word), tail=word) + xls_record(0x203, "HHHd", 0, 1, 0, 2.5)
    data = xls_record(0x809, "HH", 0, 0x10) + cells + xls_record(0x0A)
    assert cells_of(xls.read(data, OPTIONS)) == {1: ["계약 금액", "2.5"]}
    with pytest.raises(Unreadable) as refusal:
        xls.read(data[:-6], OPTIONS)
    assert refusal.value.reason is Reason.CORRUPT


def test_xlsb_values():
    sheet = [
        xlsb_record(0, "I8x", 0),
        xlsb_record(7, "III", 0, 0, 0),
        xlsb_record(5, "IId", 2, 1, 0.075),
        xlsb_record(15, "IB", 0, 0),  # a short cell follows the one before
        xlsb_record(0, "I7xB", 1, 0x10),
        xlsb_record(2, "IIi", 0, 0, 6),
        xlsb_record(0, "I7xB", 2, 0x11),
        xlsb_record(8, "II", 0, 0, tail=xlsb_string("x" * 200)),
        xlsb_record(176, "4I", 0, 0, 0, 1),
    ]
    styles = [xlsb_record(44, "H", 164, tail=xlsb_string("0.0%")), xlsb_record(617)]
    listed = [xlsb_record(156, "II", 0, 0, tail=xlsb_string(key) + xlsb_string("표")) for key in ("r0", "r1")]
    members = {
        "xl/workbook.bin": b"".join(listed),
        "xl/_rels/workbook.bin.rels": links(("worksheet", "whole.bin"), ("worksheet", "cut.bin")),
        "xl/sharedStrings.bin": xlsb_record(19, "B", 0, tail=xlsb_string("비율")),
        "xl/styles.bin": b"".join(styles + [xlsb_record(47, "3H", 0, code, 0) for code in (0, 164)]),
        "xl/whole.bin": b"".join(sheet) + xlsb_record(130),
        "xl/cut.bin": b"".join(sheet),
    }
    document = xlsb.read(zipped(members), OPTIONS)
    assert cells_of(document) == {1: ["비율", "", "7.5%", "FALSE"], 3: ["x" * 200]}
    assert document.parts[0].blocks[0].merges == [Merge(0, 0, 0, 1)]
    assert document.parts[1].condition is Condition.FAILED


def ods_of(*sheets, cut=None, styles=""):
    """In the rows, `t:`, `o:` and `p:` stand for the usual prefixes."""
    hiding = '<style:style style:name="s1"><style:table-properties t:display="false"/></style:style>'
    tables = "".join(f'<t:table t:name="S" t:style-name="s{n}">{rows}</t:table>' for n, rows in enumerate(sheets))
    xml = f"<o:document-content>{hiding}{styles}{tables}</o:document-content>"
    xml = re.sub(r"\b([top]):(?=[a-z])", lambda found: {"t": "table:", "o": "office:", "p": "text:"}[found[1]], xml)
    return zipped({"content.xml": xml[:cut]})


def ods_row(*cells, attributes=""):
    return f"<t:table-row{attributes}>{''.join(cells)}</t:table-row>"


def ods_cell(shown, attributes='o:value-type="string"'):
    return f"<t:table-cell {attributes}><p:p>{shown}</p:p></t:table-cell>"


@pytest.mark.parametrize(
    ("attributes", "shown", "expected"),
    [
        ('o:value-type="float" o:value="4521"', "04521", "04521"),
        ('o:value-type="float" o:value="1234.567"', "1.234,57", "1.234,567"),
        ('o:value-type="float" o:value="0.999"', "1.0", "0.999"),
        ('o:value-type="currency" o:value="-1234.5"', "$1,234.50", "-$1,234.50"),
        ('o:value-type="percentage" o:value="0.075"', "8%", "7.5%"),
        ('o:value-type="date" o:date-value="2025-04-14"', "14.04.25", "2025-04-14"),
        ('o:value-type="time" o:time-value="PT13H05M00S"', "1:05 PM", "13:05"),
        ('o:value-type="boolean" o:boolean-value="false"', "FALSCH", "FALSE"),
        ('o:value-type="float" o:value="1"', "TRUE", "TRUE"),
        ('o:value-type="string"', "a<p:s/><p:span>b &amp; c</p:span>", "a b & c"),
    ],
)
def test_ods_values(attributes, shown, expected):
    assert cells_of(ods.read(ods_of(ods_row(ods_cell(shown, attributes))), OPTIONS)) == {1: [expected]}


def test_ods_formulas_with_no_result_and_with_an_empty_one():
    formula = '<t:table-cell t:formula="of:=SUM([.A1:.B2])"'
    row = ods_row(f"{formula}/>", f"{formula}><p:p/></t:table-cell>", ods_cell("end"))
    assert cells_of(ods.read(ods_of(row), OPTIONS)) == {1: ["=SUM(A1:B2)", "", "end"]}


def test_ods_repeats_merges_comments_and_hidden_things():
    rest = '<t:table-cell t:number-columns-repeated="16000"/>'
    noted = "<t:table-cell><o:annotation><p:p>why?</p:p></o:annotation><p:p>b</p:p></t:table-cell>"
    rows = [
        ods_row(ods_cell("a", 't:number-columns-spanned="2"'), "<t:covered-table-cell/>", noted, rest),
        ods_row(ods_cell("c", 't:number-columns-repeated="2"'), attributes=' t:number-rows-repeated="2"'),
        ods_row(rest, attributes=' t:number-rows-repeated="1000000"'),
        ods_row(ods_cell("usual"), rest),
        ods_row(ods_cell("unseen"), attributes=' t:visibility="collapse"'),
        ods_row(ods_cell("filtered"), attributes=' t:visibility="filter"'),
    ]
    document = ods.read(ods_of("".join(rows), ods_row(ods_cell("backstage"))), OPTIONS)
    expected = {1: ["a", "", "b"], 2: ["c", "c"], 3: ["c", "c"], 1_000_004: ["usual"], 1_000_006: ["filtered"]}
    assert cells_of(document) == expected
    assert document.parts[0].blocks[0].merges == [Merge(0, 0, 0, 1)]
    assert document.parts[0].blocks[1].text == "[Comment on C1] why?"
    assert document.parts[1].condition is Condition.HIDDEN


def test_ods_cells_keep_their_columns_after_empty_and_repeated_ones():
    gap, gaps = '<t:table-cell t:style-name="c"/>', '<t:table-cell t:number-columns-repeated="3"/>'
    twice = ods_cell("x", 't:number-columns-repeated="2"')
    failed = ods_cell("#DIV/0!", 't:formula="of:=1/0" o:value-type="float" o:value="0" calcext:value-type="error"')
    rows = ods_row(gap, ods_cell("a"), gaps, twice, failed, gap, gaps) + ods_row(gap, gaps) + ods_row(gaps, twice)
    expected = {1: ["", "a", "", "", "", "x", "x", "#DIV/0!"], 3: ["", "", "", "x", "x"]}
    assert cells_of(ods.read(ods_of(rows), OPTIONS)) == expected


def test_ods_that_repeats_without_end_is_refused():
    row = ods_row(ods_cell("a", 't:number-columns-repeated="1000"'), attributes=' t:number-rows-repeated="1000000"')
    with pytest.raises(Unreadable) as refusal:
        ods.read(ods_of(row), OPTIONS)
    assert refusal.value.reason is Reason.TOO_LARGE


def test_ods_cut_short():
    document = ods.read(ods_of(ods_row(ods_cell("a")) * 3, cut=-90), OPTIONS)
    assert [part.condition for part in document.parts] == [Condition.FAILED]


def test_packed_numbers_keep_the_top_of_a_double():
    bits = struct.unpack("<ii", struct.pack("<d", 1.5))[1]
    assert cells_of(xls.read(xls_of(xls_record(0x27E, "HHHi", 0, 0, 0, bits)), OPTIONS)) == {1: ["1.5"]}
