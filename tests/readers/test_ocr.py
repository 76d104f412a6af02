import os
import subprocess
import sys

import numpy as np
import pytest

from docsluice.agents.examine import examine
from docsluice.readers import ocr
from docsluice.schemas.document import Paragraph, Part, ReadOptions
from docsluice.schemas.states import GateResult, Reason
from tests.corpus import CASES
from tests.pdf_files import PROSE, lines, pdf, picture, pixels_of

AUTO = ReadOptions()
KOREAN = "관련 기록은 다섯 해 동안 문서고에 보존한다"


@pytest.fixture
def tesseract():
    if "kor" not in ocr.setup(AUTO):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Tesseract with its Korean language data")


def case(name, options=AUTO, **arguments):
    return examine((CASES / name).read_bytes(), name, options, **arguments)


def korean_scan():
    return picture(pixels_of((CASES / "owner-password.pdf").read_bytes(), dpi=200))


def content(reading):
    return "\n".join(chunk.content for chunk in reading.chunks)


@pytest.mark.parametrize("name", ["one-scanned-page.pdf", "wrong-font-map.pdf"])
def test_only_the_lost_page_is_recovered(tesseract, name):
    reading = case(name)
    assert PROSE[0] in content(reading)
    assert "Aol" not in content(reading)
    assert any(chunk.metadata.get("ocr") for chunk in reading.chunks)
    assert reading.findings.counts["ocr_pages"] == 1
    assert set(reading.findings.gates.values()) == {GateResult.PASSED}


def test_a_korean_scan(tesseract):
    assert KOREAN in content(examine(pdf(korean_scan()), "a.pdf", AUTO))


def test_the_script_chooses_among_many_languages(tesseract, monkeypatch):
    monkeypatch.setattr(ocr, "_installed", lambda: ("ara", "deu", "eng", "jpn", "kor", "osd", "rus"))
    assert KOREAN in content(examine(pdf(korean_scan()), "a.pdf", AUTO))


def test_a_scan_that_is_upside_down(tesseract):
    page = picture(np.rot90(pixels_of(pdf(lines(PROSE * 2, step=15)), dpi=200), 2))
    assert PROSE[0] in content(examine(pdf(page), "a.pdf", ReadOptions(ocr_languages="eng")))


@pytest.mark.parametrize(
    ("languages", "cause"), [("eng", "low confidence"), ("kor+xyz", "lacks the language data xyz")]
)
def test_the_wrong_language_publishes_nothing(tesseract, languages, cause):
    reading = examine(pdf(lines(), korean_scan()), "a.pdf", ReadOptions(ocr_languages=languages))
    assert (reading.reason, reading.chunks, reading.findings.missing) == (Reason.INCOMPLETE, [], "page 2")
    assert reading.findings.gates["ocr"] is GateResult.FAILED
    assert cause in reading.detail


def test_a_page_that_takes_too_long_publishes_nothing(tesseract, monkeypatch):
    monkeypatch.setattr(ocr, "PAGE_SECONDS", 0.01)
    reading = case("one-scanned-page.pdf")
    assert (reading.reason, reading.chunks) == (Reason.INCOMPLETE, [])
    assert "took more than" in reading.detail


def test_ocr_text_must_pass_the_gate_whatever_is_waived(tesseract, monkeypatch):
    junk = Part("page", 2, [Paragraph("\ufffd\ue001\ue002 " * 100)], ocr=True)
    monkeypatch.setattr(ocr, "recognise", lambda *_: [(2, junk)])
    reading = case("one-scanned-page.pdf", waived=frozenset({Reason.GARBLED}))
    assert (reading.reason, reading.chunks) == (Reason.INCOMPLETE, [])
    assert "OCR gave garbled text" in reading.detail


def test_deferring(tesseract):
    deferred = case("one-scanned-page.pdf", defer_ocr=True)
    assert (deferred.needs_ocr, deferred.chunks) == (True, [])
    assert not case("picture-cover.pdf", defer_ocr=True).needs_ocr
    assert not case("one-scanned-page.pdf", ReadOptions(ocr="off"), defer_ocr=True).needs_ocr


def test_without_tesseract_the_detail_says_to_install_it(tmp_path):
    script = (
        "import sys; from docsluice.agents.examine import ReadOptions, examine;"
        "print(examine(sys.stdin.buffer.read(), 'a.pdf', ReadOptions(), defer_ocr=True).detail)"
    )
    data = (CASES / "one-scanned-page.pdf").read_bytes()
    environment = os.environ | {"PATH": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", script], input=data, env=environment, capture_output=True, check=True)
    assert b"installing Tesseract would help" in done.stdout
