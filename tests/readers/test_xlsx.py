import datetime
import io

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl.comments import Comment

from docsluice.readers import package, sheets
from docsluice.readers.xlsx import read
from docsluice.schemas.document import Condition, ReadOptions
from docsluice.schemas.states import Reason, Unreadable
from tests.readers.workbooks import MAIN, book_of, cells_of, links, saved, sheet_xml, text_of, xlsx_of

OPTIONS = ReadOptions()
ONE_ROW = '<row r="1"><c r="A1"><v>1</v></c></row>'


@pytest.mark.parametrize(
    ("xml", "expected"),
    [
        pytest.param(
            '<row><c><v>1</v></c><c/><c t="b"><v>0</v></c></row>', {1: ["1", "", "FALSE"]}, id="no-references"
        ),
        pytest.param('<row r="2"><c r="B2" s="0"/><c><v>5</v></c></row>', {2: ["", "", "5"]}, id="after-an-empty-cell"),
        pytest.param(
            "<row spans='1:1' r='3'>\n <c t='n' r='B3'>\n <v>7</v>\n </c>\n</row>", {3: ["", "7"]}, id="spelling"
        ),
        pytest.param(
            '<row r="1"><c r="B1"><v>2</v></c><c r="A1"><v>1</v></c></row>', {1: ["1", "2"]}, id="out-of-order"
        ),
        pytest.param(f'<row r="9"/><!-- <row r="5"> -->{ONE_ROW}', {1: ["1"]}, id="comment"),
        pytest.param('<row><c t="inlineStr"><is><t><![CDATA[a<b]]></t></is></c></row>', {1: ["a<b"]}, id="cdata"),
        pytest.param(
            '<row r="1"><c r="A1" t="str"><v>a&amp;b_x000A__x005F_x1_</v></c></row>', {1: ["a&b\n_x1_"]}, id="escapes"
        ),
        pytest.param('<row r="1"><c r="A1" t="d"><v>2025-04-14T00:00:00Z</v></c></row>', {1: ["2025-04-14"]}, id="iso"),
        pytest.param(
            '<row><c t="d"><v>2020&#45380;</v></c><c><f>A1</f><v>&#12288;</v></c></row>',
            {1: ["2020년", "=A1"]},
            id="entities",
        ),
        pytest.param('<row r="1"><c r="A1" t="e"><f>1/0</f><v>#DIV/0!</v></c></row>', {1: ["#DIV/0!"]}, id="error"),
        pytest.param(
            '<row r="1"><c r="A1" t="str"><f>""</f><v></v></c><c r="B1"><f>A1&amp;2</f><v></v></c></row>',
            {1: ["", "=A1&2"]},
            id="empty-result-and-no-result",
        ),
        pytest.param(
            '<row r="1"><c r="A1"><f t="shared" ref="A1:A2" si="0">B1+$C$1</f></c></row>'
            '<row r="2"><c r="A2"><f t="shared" si="0"/></c></row>',
            {1: ["=B1+$C$1"], 2: ["=B2+$C$1"]},
            id="shared-formula",
        ),
        pytest.param(
            '<row><c t="inlineStr"><is><r><t>東</t></r><r><t>京</t></r><rPh><t>トウキョウ</t></rPh></is></c></row>',
            {1: ["東京"]},
            id="reading-aid",
        ),
    ],
)
def test_cells_however_they_are_written(xml, expected):
    assert cells_of(read(xlsx_of(sheet_xml(xml)), OPTIONS)) == expected


def test_a_prefix_and_utf16():
    rows = '<x:sheetData><x:row><x:c t="str"><x:v>값</x:v></x:c></x:row></x:sheetData>'
    xml = f'<x:worksheet xmlns:x="{MAIN}">{rows}</x:worksheet>'
    assert cells_of(read(xlsx_of(xml.encode("utf-16")), OPTIONS)) == {1: ["값"]}


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.lists(st.sampled_from([None, 1, 12, 0.5, True, "a", "1", "<v>&", "=A1"]), max_size=4), max_size=3),
    st.sampled_from([1, 63, 900]),
)
def test_repeating_rows_read_as_openpyxl_reads_them(shapes, step):
    book = book_of([["top"]])
    for number, row in enumerate(shapes * 8, 2):
        for index, value in enumerate(row):
            book.active.cell(number, 1 + index * step, value + number if type(value) is int else value)
    data = saved(book)
    expected = {}
    for (number, _), cell in sorted(openpyxl.load_workbook(io.BytesIO(data)).active._cells.items()):
        if cell.value is not None:
            expected.setdefault(number, []).append("TRUE" if cell.value is True else str(cell.value))
    assert {number: list(filter(None, row)) for number, row in cells_of(read(data, OPTIONS)).items()} == expected


def test_a_style_number_that_equals_the_row_number_is_still_a_style():
    formats = "".join(f'<xf numFmtId="{9 if number % 2 else 0}"/>' for number in range(20))
    rows = "".join(f'<row r="{n}"><c r="A{n}" s="{n}"><v>1</v></c></row>' for n in range(1, 20))
    data = xlsx_of(sheet_xml(rows), **{"xl/styles.xml": f"<styleSheet><cellXfs>{formats}</cellXfs></styleSheet>"})
    assert cells_of(read(data, OPTIONS)) == {n: ["100%" if n % 2 else "1"] for n in range(1, 20)}


def test_rows_that_straddle_blocks(monkeypatch):
    monkeypatch.setattr(package, "BLOCK", 301)
    rows = [[f"가나다 {number}", number, datetime.date(2025, 1, 1)] for number in range(60)]
    found = cells_of(read(saved(book_of(rows)), OPTIONS))
    assert list(found.values()) == [[text, str(number), "2025-01-01"] for text, number, _ in rows]


@pytest.mark.parametrize(
    "broken",
    [
        pytest.param(None, id="part-missing"),
        pytest.param(sheet_xml(ONE_ROW * 2)[:-30], id="cut-short"),
        pytest.param(sheet_xml('<row r="1"><c r="A1" t="s"><v>4</v></c></row>'), id="no-such-string"),
        pytest.param(sheet_xml('<row r="1"><c r="A1"><v>1</v><c r="B1"><v>2</v></c></c></row>'), id="cell-in-cell"),
        pytest.param(b"\x00\x01", id="not-xml"),
    ],
)
def test_a_damaged_sheet_fails_alone(broken):
    document = read(xlsx_of(sheet_xml(ONE_ROW), broken, sheet_xml("")), OPTIONS)
    assert [part.condition for part in document.parts] == [Condition.READ, Condition.FAILED, Condition.BLANK]
    assert document.parts_in_source == 3


@pytest.mark.parametrize("data", [b"PK\x03\x04", xlsx_of()])
def test_a_damaged_workbook_is_corrupt(data):
    with pytest.raises(Unreadable) as refusal:
        read(data, OPTIONS)
    assert refusal.value.reason is Reason.CORRUPT


def test_far_columns_are_packed_in_order():
    book = book_of([["near"]])
    book.active["XFD1"], book.active["ZZ1048576"], book.active["XFD1048576"] = "c", "a", "b"
    rows = cells_of(read(saved(book), OPTIONS))
    assert [cell for cell in rows[1048576] if cell] == ["a", "b"]
    assert rows[1].index("c") == rows[1048576].index("b") < 100


def test_a_sheet_that_is_mostly_empty_space_is_refused(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_UNSTORED_CELLS", 1000)
    with pytest.raises(Unreadable) as refusal:
        read(saved(book_of([[None] * 50 + [1]] * 30)), OPTIONS)
    assert refusal.value.reason is Reason.TOO_LARGE


@pytest.fixture
def with_hidden():
    book = book_of([["Name", "Pay", "Team"], ["Ann", "wage", "red"], ["unseen", "x", "y"], ["folded", "z", "blue"]])
    sheet = book.active
    sheet.row_dimensions[3].hidden = sheet.column_dimensions["B"].hidden = True
    sheet.row_dimensions.group(4, 4, hidden=True)
    sheet["A3"].comment = Comment("aside", "")
    book.create_sheet("Back").append(["backstage"])
    book["Back"].sheet_state = "veryHidden"
    return book


def test_what_a_person_hid_is_left_out_and_counted(with_hidden):
    document = read(saved(with_hidden), OPTIONS)
    assert text_of(document) == "[Sheet: Sheet] (Name, Team)\nName: Ann | Team: red\nName: folded | Team: blue"
    assert document.parts[1].condition is Condition.HIDDEN
    assert document.counts == {"rows": 4, "rows_read": 3, "hidden_rows": 1, "hidden_columns": 1, "hidden_sheets": 1}


def test_hidden_things_can_be_read(with_hidden):
    text = text_of(read(saved(with_hidden), ReadOptions(hidden="read")))
    assert all(word in text for word in ("Pay: wage", "Name: unseen", "[Comment on A3] aside", "backstage"))


def test_filtered_rows_are_data(with_hidden):
    with_hidden.active.auto_filter.ref = "A1:C4"
    assert "unseen" not in text_of(read(saved(with_hidden), OPTIONS))
    with_hidden.active.auto_filter.add_filter_column(0, ["Ann"])
    assert "Name: unseen" in text_of(read(saved(with_hidden), OPTIONS))


def test_a_merged_label_outlives_its_hidden_first_row():
    book = book_of([["Group", "Part"], ["metal", "bolt"], [None, "nut"], [None, "pin"]])
    book.active.merge_cells("A2:A4")
    book.active.row_dimensions[2].hidden = True
    assert text_of(read(saved(book), OPTIONS)).splitlines()[1:] == [
        "Group: metal | Part: nut",
        "Group: metal | Part: pin",
    ]


def test_text_boxes_and_threaded_comments():
    box = "<txBody><p><r><t>see</t></r><br/><r><t>annex</t></r></p></txBody>".replace("<txBody", '<txBody xmlns="a"')
    members = {
        "xl/_rels/s0.xml.rels": links(("drawing", "d.xml"), ("threadedComment", "t.xml")),
        "xl/d.xml": f"<wsDr><Choice>{box}</Choice><Fallback>{box}</Fallback></wsDr>",
        "xl/t.xml": '<all><threadedComment ref="B2"><text>why?</text></threadedComment></all>',
    }
    document = read(xlsx_of(sheet_xml(""), **members), OPTIONS)
    assert [block.text for block in document.parts[0].blocks] == ["see\nannex", "[Comment on B2] why?"]


@pytest.mark.parametrize(("build", "expected"), [("4505", "=A1+1"), ("27425", "0")])
def test_the_zero_that_xlsxwriter_stores_for_a_formula_is_no_result(build, expected):
    workbook = f'<workbook xmlns:r="r"><fileVersion rupBuild="{build}"/><sheets><sheet name="S" r:id="r0"/></sheets>'
    data = xlsx_of(
        sheet_xml('<row r="1"><c r="A1"><v>0</v></c><c r="B1"><f>A1+1</f><v>0</v></c></row>'),
        **{"xl/workbook.xml": workbook + '<calcPr fullCalcOnLoad="1"/></workbook>'},
    )
    assert cells_of(read(data, ReadOptions())) == {1: ["0", expected]}


def test_a_namespace_that_is_no_valid_uri():
    data = xlsx_of(sheet_xml(ONE_ROW), **{"xl/styles.xml": '<styleSheet xmlns:x="our own {tool}"/>'})
    assert cells_of(read(data, OPTIONS)) == {1: ["1"]}
