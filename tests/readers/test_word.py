"""docx, doc, odt and RTF."""

import pytest

from tests.containers import compound, zipped
from tests.readers.prose import SAMPLES, outline, read, refusal

NOTICES = ["notice.docx", "notice.doc", "notice.odt", "notice.rtf"]
NAMESPACES = 'xmlns:w="urn:w" xmlns:r="urn:r" xmlns:mc="urn:mc" xmlns:m="urn:m"'


def docx(body, **parts):
    links = "".join(f'<Relationship Id="{name}" Type="x/{name}" Target="{name}.xml"/>' for name in parts)
    return zipped(
        {
            "word/document.xml": f"<w:document {NAMESPACES}><w:body>{body}</w:body></w:document>",
            "word/_rels/document.xml.rels": f"<Relationships>{links}</Relationships>",
            **{f"word/{name}.xml": content for name, content in parts.items()},
        }
    )


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def paragraph(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{run(text)}</w:p>"


def table(*rows):
    lines = ("".join(f"<w:tc>{cell if '<' in cell else paragraph(cell)}</w:tc>" for cell in row) for row in rows)
    return "<w:tbl>" + "".join(f"<w:tr>{line}</w:tr>" for line in lines) + "</w:tbl>"


@pytest.mark.parametrize("name", NOTICES)
def test_one_document_reads_the_same_in_every_format(name):
    assert outline(*read((SAMPLES / name).read_bytes(), name).parts) == [
        "Harbour office",
        "# 정박 안내",
        "The fee is forty euros.",
        "Tax is included.",
        "## Berths",
        "1. Call ahead",
        "2. Tie up",
        ([["Pier", "Berth"], ["North", "N1"], ["", "N2"]], [(1, 0, 2, 0)]),
        "See the box.",
        "Closed on Sundays",
    ]


@pytest.mark.parametrize("name", NOTICES)
def test_hidden_text_is_read_on_request_and_deleted_text_never(name):
    document = read((SAMPLES / name).read_bytes(), name, hidden="read")
    assert "The fee is forty euros. Ask for more." in outline(*document.parts)


@pytest.mark.parametrize("name", NOTICES)
def test_a_file_cut_short_is_corrupt(name):
    data = (SAMPLES / name).read_bytes()
    assert refusal(data[: len(data) * 4 // 5], name).reason == "corrupt"


@pytest.mark.parametrize(("name", "encoding"), [("notice.doc", "utf-16-le"), ("notice.rtf", "ascii")])
def test_text_overwritten_with_zeros_is_corrupt(name, encoding):
    data = (SAMPLES / name).read_bytes()
    start = data.index("The fee".encode(encoding))
    assert refusal(data[:start] + bytes(260) + data[start + 260 :], name).reason == "corrupt"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        pytest.param(f"<w:sdt><w:sdtContent>{paragraph('a')}</w:sdtContent></w:sdt>", ["a"], id="content-control"),
        pytest.param(
            f"<w:p><w:r><w:instrText>REF x</w:instrText></w:r><w:ins>{run('a')}</w:ins>"
            f"<w:moveFrom>{run('b')}</w:moveFrom></w:p>",
            ["a"],
            id="field-and-revisions",
        ),
        pytest.param(
            f"<w:p><w:r><w:ruby><w:rt>{run('とう')}</w:rt><w:rubyBase>{run('東')}</w:rubyBase></w:ruby></w:r></w:p>",
            ["東"],
            id="ruby",
        ),
        pytest.param(
            f'<w:p><w:r><w:sym w:font="Symbol" w:char="F0A3"/></w:r><m:oMath><m:f><m:num>{run(1)}</m:num>'
            f"<m:den>{run(2)}</m:den></m:f></m:oMath></w:p>",
            ["≤(1)/(2)"],
            id="symbol-and-formula",
        ),
        pytest.param(
            table(["a", "b"], ["c", paragraph("d") + table("ef", "gh")]),
            [([["a", "b"], ["c", "d"]], []), ([["e", "f"], ["g", "h"]], [])],
            id="nested-table",
        ),
        pytest.param(
            table([paragraph("a") + table("ef", "gh") + paragraph("b")]),
            ["a", ([["e", "f"], ["g", "h"]], []), "b"],
            id="table-as-frame",
        ),
        pytest.param(paragraph("a" * 300, '<w:pStyle w:val="Heading1"/>'), ["a" * 300], id="too-long-for-a-heading"),
    ],
)
def test_docx(body, expected):
    assert outline(*read(docx(body), "a.docx").parts) == expected


def test_docx_numbers_count_by_level():
    levels = "".join(
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="1"/><w:numFmt w:val="{shape}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for depth, (shape, text) in enumerate([("decimal", "제%1조"), ("ganada", "%1-%2")])
    )
    numbering = (
        f'<w:numbering {NAMESPACES}><w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
        '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num></w:numbering>'
    )
    body = "".join(paragraph("x", f'<w:numPr><w:ilvl w:val="{d}"/><w:numId w:val="1"/></w:numPr>') for d in "01101")
    document = read(docx(body, numbering=numbering), "a.docx")
    assert outline(*document.parts) == ["제1조 x", "1-가 x", "1-나 x", "제2조 x", "2-가 x"]


def test_docx_reads_an_imported_page():
    document = read(docx('<w:altChunk r:id="aFChunk"/>', aFChunk="<h1>a</h1><p>b"), "a.docx")
    assert outline(*document.parts) == ["# a", "b"]


@pytest.mark.parametrize("part", ["footnotes", "header"])
def test_a_damaged_part_of_a_docx_is_not_skipped(part):
    assert refusal(docx(paragraph("a"), **{part: "<w:p>b"}), "a.docx").reason == "corrupt"


def test_docx_entities_are_not_resolved(tmp_path):
    (tmp_path / "secret").write_text("heliotrope")
    declaration = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    data = zipped({"word/document.xml": f"{declaration}<w:document {NAMESPACES}>{paragraph('a&e;')}</w:document>"})
    assert outline(*read(data, "a.docx").parts) == ["a"]


@pytest.mark.parametrize(
    "body",
    ["<w:sdt>" * 5000 + "</w:sdt>" * 5000, table(['<w:tcPr><w:gridSpan w:val="99999999"/></w:tcPr>', "a"], "bc")],
    ids=["nesting", "span"],
)
def test_docx_past_a_limit_is_too_large(body):
    assert refusal(docx(body), "a.docx").reason == "too_large"


def test_word_95_gives_its_text():
    text = b"The first paragraph.\rPage \x13PAGE\x142\x15 follows.\r"
    header = b"\xdc\xa5\x65\0".ljust(0x18, b"\0") + (64).to_bytes(4, "little") + (64 + len(text)).to_bytes(4, "little")
    document = read(compound({"WordDocument": header.ljust(64, b"\0") + text}), "a.doc")
    assert outline(*document.parts) == ["The first paragraph.", "Page 2 follows."]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (r"\ansicpg949 \'c7\'d1\'b1" "\r\n" r"\'db", ["한글"]),
        (r"{\fonttbl{\f0\fcharset128 a;}{\f1\fcharset204 b;}}\f0\'83A{\f1\'c4}", ["アД"]),
        (r"\uc2\u-10916\'c7\'d1 \uc1\u-10179?\u-8704?\{\\", ["한 😀{\\"]),
        (r"{\field{\*\fldinst PAGE}{\fldrslt a}}{\pict\bin2 }}}{\*\other b}\par c", ["a", "c"]),
        (
            r"\trowd\cellx9\cellx20\intbl a\cell b\cell\row\intbl c\cell\itap2 e\nestcell f\nestcell"
            r"{\*\nesttableprops\trowd\cellx3\cellx6\nestrow}{\nonesttables\par}\itap1\cell\row\pard z",
            [([["a", "b"], ["c", ""]], []), ([["e", "f"]], []), "z"],
        ),
    ],
)
def test_rtf(body, expected):
    assert outline(*read(r"{\rtf1" + body + "}", "a.rtf").parts) == expected


@pytest.mark.parametrize(
    "body",
    [
        r"\u51648?\u47532?, \u51201?",
        r"\uc2\u51648\'c1\'f6\u47532\'b8\'ae, \u51201\'c0\'fb",
        r"\uc0\u-13888 \u47532 , \u51201",
        "\\u51648\r\n?\\u47532,, {\\u51201}",
    ],
)
def test_rtf_unicode_escapes_lose_only_their_stand_ins(body):
    assert outline(*read(r"{\rtf1" + body + "}", "a.rtf").parts) == ["지리, 적"]


def test_rtf_keeps_the_words_under_a_reading_aid():
    field = r"{\field{\*\fldinst EQ \\* jc2 \\o\\ad(\\s\\up 9(\u12392?\u12358?),\u26481?\u20140?)}{\fldrslt}}"
    link = r'{\field{\*\fldinst HYPERLINK "a"}{\fldrslt b}}'
    assert outline(*read(rf"{{\rtf1 a{field}{link}\par}}", "a.rtf").parts) == ["a東京b"]


def test_doc_keeps_the_words_under_a_reading_aid():
    assert outline(*read((SAMPLES / "ruby.doc").read_bytes(), "a.doc").parts) == ["船は桟橋に着く。"]
