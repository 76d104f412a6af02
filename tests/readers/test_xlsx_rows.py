"""Rows that are read as arrays must come out as they do cell by cell."""

import math
import tracemalloc
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docsluice.readers import xlsx, xlsx_rows
from docsluice.readers.sheets import column_name
from docsluice.schemas.document import Condition, ReadOptions
from tests.readers.workbooks import cells_of, sheet_xml, xlsx_of

PARTS = {
    "xl/sharedStrings.xml": "<sst>" + "".join(f"<si><t>말 {number}</t></si>" for number in range(120)) + "</sst>",
    "xl/styles.xml": '<styleSheet><fonts><font/><font><b/></font></fonts><cellXfs><xf/><xf numFmtId="9" fontId="1"/>'
    '<xf numFmtId="14"/><xf numFmtId="49"/></cellXfs></styleSheet>',
}
USUAL = [
    '<c r="@"><v>7</v></c>',
    '<c r="@"><v>00123456</v></c>',
    '<c r="@" s="3"><v>123456789</v></c>',
    '<c r="@" t="n"><v>-0.50</v></c>',
    '<c r="@" s="1"><v>0.25</v></c>',
    '<c r="@" s="2"><v>45000</v></c>',
    '<c r="@" t="s"><v>0</v></c>',
    '<c r="@" s="1" t="s"><v>119</v></c>',
    '<c r="@" t="b"><v>1</v></c>',
    '<c r="@" t="str"><f>A1&amp;"/"</f><v>a&lt;b &#44032;&#x1F600; & c</v></c>',
    '<c r="@"><f t="shared" ref="A1:Z99" si="0">B1+1</f><v>2</v></c>',
    '<c r="@"><f t="shared" si="0"/><v>3</v></c>',
    '<c r="@" s="0" t="inlineStr"><is><t>가/></t></is></c>',
    '<c r="@" t="inlineStr"><is><t xml:space="preserve"> x_x000A_</t></is></c>',
    '<c r="@" t="str"><f>""</f><v></v></c>',
    '<c r="@" t="str"><f>""</f><v/></c>',
    '<c r="@" s="1"/>',
    '<c r="@" s="1"></c>',
]
UNUSUAL = [
    "<c><v>5</v></c>",
    '<c t="s" r="@"><v>3</v></c>',
    '<c r="A1"><v>9</v></c>',
    '<c r="@">\n<v>1</v>\n</c>',
    '<c r="@" t="s"><v> 4</v></c>',
    '<c r="@"><f>A1</f></c>',
    '<c r="@"><f>A1</f><v></v></c>',
    '<c r="@"><f t="shared" si="0"/><v/></c>',
    '<c r="@" t="inlineStr"><is><t></t></is></c>',
    '<c r="@" s="1" t="str"><is><t></t></is></c>',
    '<c r="@" t="inlineStr"><is><r><t>a</t></r><r><t>b</t></r></is></c>',
    '<c r="@" t="inlineStr"><is><t xml:space="default">c</t></is></c>',
    '<c r="@" s="1" t="str" cm="1" vm="1" ph="1" x:unknown="long"><v>far</v></c>',
]
DAMAGED = ['<c r="@" t="s"><v>120</v></c>', '<c r="@" t="s"><v>x</v></c>', '<c r="@"><v>1</v>', "</c>", "<v>1</v>"]
ROWS = ['<row r="#">'] * 6 + ['<row r="#" hidden="1">', '<row r="#" hidden="0" ht="9">', '<row ht="9" r="#">', "<row>"]


def rows_of(cells):
    cell = st.tuples(st.sampled_from([1, 1, 1, 2, 30, 700]), st.sampled_from(cells))
    row = st.tuples(st.sampled_from([1, 1, 1, 1, 3, 95]), st.sampled_from(ROWS), st.lists(cell, max_size=5))
    return st.lists(row, min_size=1, max_size=8)


def workbook(rows):
    xml, number = [], 0
    for down, opening, cells in rows:
        number, column = number + (1 if opening == "<row>" else down), -1
        xml.append(opening.replace("#", str(number)))
        for across, cell in cells:
            column += across
            xml.append(cell.replace("@", f"{column_name(column)}{number}"))
        xml.append("</row>")
    return xlsx_of(sheet_xml("".join(xml).replace('"></row>', '"/>')), **PARTS)


def read(data, *, arrays):
    with mock.patch.object(xlsx, "_WORTH_ARRAYS", 0 if arrays else math.inf):
        return xlsx.read(data, ReadOptions())


@settings(derandomize=True, max_examples=400, deadline=None)
@given(rows_of(USUAL) | rows_of(USUAL * 2 + UNUSUAL) | rows_of(USUAL + DAMAGED))
def test_both_ways_agree(rows):
    data = workbook(rows)
    assert read(data, arrays=True) == read(data, arrays=False)


@pytest.mark.parametrize("cell", USUAL)
def test_a_usual_cell_is_not_left_over(cell):
    data = workbook([(1, ROWS[0], [(1, cell), (1, USUAL[0])])] * 2)
    with mock.patch.object(xlsx._Scanner, "_scan_cells") as cell_by_cell:
        document = read(data, arrays=True)
    assert not any("<c " in call.args[0] for call in cell_by_cell.call_args_list)
    assert [row[1] for row in cells_of(document).values()] == ["7", "7"]


def test_styles_that_share_a_key_are_still_told_apart(monkeypatch):
    monkeypatch.setattr(xlsx_rows, "_MIXER", 0)
    cells = [f'<c r="@" s="{style}" t="n" cm="1"><v>1</v></c>' for style in (0, 1)]
    document = read(workbook([(1, ROWS[0], [(1, cell)]) for cell in cells]), arrays=True)
    assert cells_of(document) == {1: ["1"], 2: ["100%"]}


def test_a_sheet_that_fails_its_checksum_is_not_read():
    data = workbook([(1, ROWS[0], [(1, USUAL[0])])])
    entry = data.rindex(b"PK\1\2", 0, data.rindex(b"xl/s0.xml"))
    damaged = data[: entry + 16] + bytes(4) + data[entry + 20 :]
    assert read(damaged, arrays=True).parts[0].condition is Condition.FAILED


def test_one_huge_row_needs_little_more_memory_than_its_text():
    data = workbook([(1, ROWS[0], [(1, f'<c r="@" t="inlineStr"><is><t>{"word " * 2000}</t></is></c>')] * 500)])
    tracemalloc.start()
    read(data, arrays=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10 * 5_000_000


def test_a_string_of_very_many_tags_needs_little_more_memory_than_its_text():
    strings = f"<sst><si><r><rPr>{'<b/>' * 500_000}</rPr><t>word</t></r></si></sst>"
    data = xlsx_of(sheet_xml('<row r="1"><c r="A1" t="s"><v>0</v></c></row>'), **{"xl/sharedStrings.xml": strings})
    tracemalloc.start()
    found = cells_of(xlsx.read(data, ReadOptions()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found == {1: ["word"]}
    assert peak < 10 * len(strings)
