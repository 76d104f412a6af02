"""HTML, Markdown, plain text, and the markup that web systems export as .xls."""

import quopri

import pytest

from tests.readers.prose import outline, read, refusal
from tests.readers.workbooks import text_of

GRID = ([["a", "b"], ["c", "d"]], [])
TABLE = "<table><tr><th>a<th>b<tr><td>c<td>d</table>"


@pytest.mark.parametrize(
    ("page", "expected"),
    [
        (
            "<title>T</title><style>p{}</style><h2>A\n b</h2><script>x()</script>c<br>d &amp;<!-- e -->",
            ["T", "## A b", "c\nd &"],
        ),
        ("<title>A</title><h1>A</h1>b", ["# A", "b"]),
        ("<title>App</title><noscript>Enable scripts</noscript><div id=root></div>", []),
        ("<ol start=3><li>a<ul><li><p>b</ul><li>c</ol>", ["3. a", "• b", "4. c"]),
        ("10<sup>-3</sup> on the 1<sup>st</sup>, 2<sup>10</sup>", ["10⁻³ on the 1st, 2¹⁰"]),
        ("<pre>a\n  b</pre>", ["a\n  b"]),
        ("<html><body>a</body></html><p>b", ["a", "b"]),
        ("<table><caption>T</caption><td>a<td><div>b<tr><td><font>c<td>d</table>", ["T", GRID]),
        (f"<table><tr><td>menu<td>{TABLE}</table>", ["menu", GRID]),
        (
            "<table><tr><td rowspan=2>a<td colspan=2>b<tr><td>c<td>d</table>",
            [([["a", "b", ""], ["", "c", "d"]], [(0, 0, 1, 0), (0, 1, 0, 2)])],
        ),
        pytest.param("<font>a<br>" * 5000 + "<p>end", ["\n".join("a" * 5000), "end"], id="unclosed-tags"),
    ],
)
def test_html(page, expected):
    assert outline(*read(page, "a.html").parts) == expected


def test_header_cells_beside_their_values_make_a_form():
    page = "<table><tr><th>색상<td>빨강<th>재질<td>면<tr><th>크기<td>대<th>원산지<td>한국</table>"
    assert text_of(read(page, "a.html")).splitlines()[1:] == ["색상: 빨강 | 재질: 면", "크기: 대 | 원산지: 한국"]


def test_header_cells_mark_the_header():
    assert read(TABLE, "a.html").parts[0].blocks[0].header_rows == 1


@pytest.mark.parametrize(
    ("declared", "actual", "text"),
    [
        ("euc-kr", "cp949", "똠얌"),
        ("ks_c_5601-1987", "cp949", "똠얌"),
        ("x-windows-949", "cp949", "똠얌"),
        ("euc-kr", "utf-8", "똠얌"),
        ("euc-kr", "utf-16", "똠얌"),
        ("iso-8859-1", "cp1252", "3 €"),
        ("Shift_JIS", "cp932", "①番"),
        ("koi8-r", "koi8-r", "да"),
        ("utf-8", "cp949", "신청인은 구비 서류를 갖추어 접수 창구에 제출하여야 한다."),
    ],
)
def test_html_charsets(declared, actual, text):
    page = f'<meta http-equiv="Content-Type" content="text/html; charset={declared}"><p>{text}'
    assert outline(*read(page.encode(actual), "a.html").parts) == [text]


def test_tables_nested_past_the_limit_are_too_large():
    assert refusal("<table><tr><td>" * 201, "a.html").reason == "too_large"


def test_tags_left_open_past_the_limit_are_too_large():
    assert "10,000" in refusal("<b>a" * 10_001 + "</i>" * 100, "a.html").detail


def test_a_web_archive_named_xls():
    archive = b'MIME-Version: 1.0\nContent-Type: multipart/related; boundary="b"\n\n--b\n'
    archive += b"Content-Type: text/html; charset=euc-kr\nContent-Transfer-Encoding: quoted-printable\n\n"
    archive += quopri.encodestring(f"<p>표{TABLE}".encode("cp949"))
    assert outline(*read(archive + b"\n--b--\n", "a.xls").parts) == ["표", GRID]
    assert refusal(archive, "a.xls").reason == "corrupt"


def test_an_xml_spreadsheet_named_xls():
    workbook = """<?xml version="1.0"?><Workbook xmlns="urn:s" xmlns:ss="urn:s">
    <Styles><Style ss:ID="p"><NumberFormat ss:Format="0.0%"/></Style></Styles><Worksheet ss:Name="Fees"><Table>
    <Row><Cell ss:MergeAcross="1"><Data ss:Type="String">a</Data></Cell>
    <Cell><Data ss:Type="Boolean">0</Data></Cell></Row>
    <Row ss:Index="5"><Cell ss:Index="2" ss:StyleID="p"><Data ss:Type="Number">0.075</Data></Cell>
    <Cell><Data ss:Type="DateTime">2025-04-14T00:00:00.000</Data></Cell></Row></Table></Worksheet></Workbook>"""
    (sheet,) = read(workbook, "a.xls").parts
    assert outline(sheet) == [([["a", "", "FALSE"], ["", "7.5%", "2025-04-14"]], [(0, 0, 0, 1)])]
    assert (sheet.name, sheet.blocks[0].row_numbers) == ("Fees", [1, 5])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# A\r\n\r\n**b** [c](http://d)\r\n\r\n- e", ["# A", "b c", "• e"]),
        ("| a | b |\n|---|---|\n| c | d |", [GRID]),
        (TABLE, [GRID]),
        ("```\n# a <b>\n```", ["# a <b>"]),
        ("---\ntitle: A\n---\nb", ["title: A", "b"]),
        ("3~5일, 7~9일", ["3~5일, 7~9일"]),
        ("a[^1]\n\n[^1]: note", ["a[^1]", "[^1] note"]),
        ("A <script> or <template> tag\n\nb", ["A <script> or <template> tag", "b"]),
        ("A List<String> of <file name>", ["A List<String> of <file name>"]),
        ("a\n\n<style>\np {}\n</style>\n\nb", ["a", "b"]),
    ],
)
def test_markdown(text, expected):
    assert outline(*read(text, "a.md").parts) == expected


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_plain_text_paragraphs(ending):
    text = "\ufeffa\n  \x1b[32mb\x1b[0m\n \n\nc\n\x1a".replace("\n", ending)
    assert outline(*read(text, "a.txt").parts) == ["a\n  b", "c"]
