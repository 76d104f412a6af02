import pytest

from docsluice.gates.notice import is_notice
from docsluice.schemas.document import Document, Paragraph, Part

NOTICE = "This document is protected by a rights management service. Open it with a viewer that supports it."


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (NOTICE, True),
        ("This PDF file is protected with Microsoft Information Protection. You need a supported reader.", True),
        ("Permission for this workbook is restricted by IRM. Use a later version of the program.", True),
        ("이 문서는 DRM으로 암호화되어 있습니다. 열람하려면 전용 뷰어를 설치하십시오.", True),
        ("Our DRM project ends in May. Install the new viewer before then.", False),
        ("This document is protected by copyright. Download more at our site.", False),
        ("문서보안(DRM) 프로그램 설치 안내: 다음 주까지 뷰어를 설치하십시오.", False),
        (NOTICE + " That is the message which users report." * 20, False),
    ],
)
def test_is_notice(text, expected):
    assert is_notice(Document([Part("section", 1, [Paragraph(text)])], 1)) is expected
