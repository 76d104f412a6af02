import pytest

from docsluice.gates.evidence import objection
from docsluice.schemas.document import Evidence, Paragraph, Part
from tests.pdf_files import PROSE

TEXT = " ".join(PROSE)
GLYPH_NUMBERS = "".join(chr(ord(letter) - 29) for letter in TEXT)
NOISE = "qtS{fi l<r~ltf Hanoro,nnare cfi}tt rnTIfr sFr \\ots xc;rftrt " * 3


@pytest.mark.parametrize(
    ("text", "evidence", "cause"),
    [
        pytest.param(TEXT, Evidence(300, GLYPH_NUMBERS), "no Unicode map", id="glyph-numbers"),
        pytest.param("short", Evidence(9, "\1\2\3\4\5\6\7\2\1"), "no Unicode map", id="short"),
        pytest.param(TEXT, Evidence(3000, bytes(range(1, 250)).decode("latin-1")), "no Unicode map", id="passage"),
        pytest.param(TEXT, Evidence(300, TEXT), "", id="glyphs-numbered-as-ascii"),
        pytest.param(TEXT, Evidence(300, "\x0f\x10\x11\x12\x13b6r" * 4), "", id="formula"),
        pytest.param("• • •", Evidence(30, "\x0f" * 20), "", id="bullets"),
        pytest.param("1. (2)", Evidence(60, outlined=300), "outlines", id="outlines"),
        pytest.param(TEXT, Evidence(900, outlined=120), "", id="outlined-labels"),
        pytest.param(NOISE, Evidence(150, from_ocr=True), "wrong language", id="bad-ocr-layer"),
        pytest.param(TEXT, Evidence(300, from_ocr=True), "", id="good-ocr-layer"),
        pytest.param(NOISE, Evidence(150), "", id="visible-code"),
    ],
)
def test_objection(text, evidence, cause):
    found = objection(Part("page", 1, [Paragraph(text)], evidence=evidence))
    assert cause in found if cause else found == ""
