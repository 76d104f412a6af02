import pytest

from docsluice.agents.examine import examine, read_document
from docsluice.schemas.document import ReadOptions
from docsluice.schemas.states import GateResult, Reason, Unreadable
from tests.corpus import CASES, CORPUS, labels, needs_corpus
from tests.pdf_files import PROSE, lines, pdf, pixels_of, text
from tests.readers.workbooks import sheet_xml, xlsx_of

NO_OCR = ReadOptions(ocr="off")


def case(name, **arguments):
    return examine((CASES / name).read_bytes(), name, NO_OCR, **arguments)


def content(reading):
    return "\n".join(chunk.content for chunk in reading.chunks)


def agrees(label, reading):
    if label["expect"] == "readable":
        found = "".join(content(reading).split()).casefold()
        return bool(found) and all("".join(words.split()).casefold() in found for words in label.get("contains", []))
    reasons = [label["expect"].replace("partial", "incomplete"), *label.get("also", [])]
    return reading.reason in reasons and not reading.chunks


@pytest.mark.parametrize("label", [x for x in labels() if x["file"].endswith(".pdf")], ids=lambda label: label["file"])
def test_pdf_cases(label):
    assert agrees(label, case(label["file"]))


@needs_corpus
def test_corpus_pdfs():
    pdfs = [label for label in labels(CORPUS / "labels.jsonl") if label["file"].endswith(".pdf")]
    readings = [(label, examine((CORPUS / label["file"]).read_bytes(), label["file"], NO_OCR)) for label in pdfs]
    assert [label["file"] for label, reading in readings if not agrees(label, reading)] == []


def test_a_sound_file_records_each_gate():
    findings = case("picture-cover.pdf").findings
    assert findings.gates == dict.fromkeys(["header", "legibility", "coverage"], GateResult.PASSED)
    assert (findings.format, findings.counts, findings.missing) == ("pdf", {"parts": 4, "parts_read": 2}, "")


def test_a_gate_that_was_not_reached_is_absent():
    assert case("failed-download.pdf").findings.gates == {"header": GateResult.FAILED}
    assert "legibility" not in case("stamped-scan.pdf").findings.gates


def test_an_incomplete_file_names_its_pages_and_the_remedy():
    reading = case("one-scanned-page.pdf")
    assert reading.findings.missing == "page 2"
    assert reading.findings.gates["ocr"] is GateResult.OFF
    assert reading.detail == "page 2: a picture with no text layer; switching OCR on would help"


def test_a_short_text_publishes_unless_its_font_condemns_it():
    short = examine(pdf(text(60, 100, "Room 12")), "a.pdf", NO_OCR)
    assert (content(short), short.findings.gates["legibility"]) == ("Room 12", GateResult.TOO_SHORT)
    unmapped = examine(pdf(text(60, 100, "ĀĆĒĜĤĮĸŁ", font="Unmapped")), "a.pdf", NO_OCR)
    assert unmapped.reason is Reason.GARBLED
    assert "no Unicode map" in unmapped.detail


def test_letters_drawn_as_outlines_are_not_lost_quietly():
    ink = pixels_of(pdf(lines(PROSE * 2, size=14, step=20)), dpi=72) < 128
    shapes = "".join(
        "".join(f"{left + x} {842 - top - y} 1 1 re " for y, x in zip(*block.nonzero(), strict=True)) + "f\n"
        for top in range(88, 300, 20)
        for left in range(60, 520, 10)
        if (block := ink[top : top + 20, left : left + 10]).any()
    )
    reading = examine(pdf(shapes + text(60, 400, "2024. 5. 20. (044-201-0000)")), "a.pdf", NO_OCR)
    assert reading.reason is Reason.GARBLED
    assert "outlines" in reading.detail


def test_waiving_garbled_publishes_the_text_as_it_is():
    reading = case("wrong-font-map.pdf", waived=frozenset({Reason.GARBLED}))
    assert "Aol zbwwsply" in content(reading)
    assert reading.findings.gates["legibility"] is GateResult.WAIVED


def test_waiving_incomplete_publishes_only_the_readable_pages():
    reading = case("one-garbled-page.pdf", waived=frozenset({Reason.INCOMPLETE}))
    assert reading.findings.gates["coverage"] is GateResult.WAIVED
    assert {chunk.metadata["missing"] for chunk in reading.chunks} == {"page 4"}
    assert max(chunk.metadata["page_end"] for chunk in reading.chunks) == 3


@pytest.mark.parametrize(
    ("name", "waiver", "reason"),
    [
        ("wrong-font-map.pdf", Reason.INCOMPLETE, Reason.GARBLED),
        ("one-scanned-page.pdf", Reason.GARBLED, Reason.INCOMPLETE),
        ("stamped-scan.pdf", Reason.INCOMPLETE, Reason.NO_TEXT),
        ("user-password.pdf", Reason.ENCRYPTED, Reason.ENCRYPTED),
    ],
)
def test_a_waiver_covers_nothing_else(name, waiver, reason):
    reading = case(name, waived=frozenset({waiver}))
    assert (reading.reason, reading.chunks) == (reason, [])


def test_read_document_does_not_judge_but_refuses_a_wrapper():
    kind, document = read_document((CASES / "wrong-font-map.pdf").read_bytes(), "a.pdf", NO_OCR)
    assert (kind, len(document.parts)) == ("pdf", 1)
    with pytest.raises(Unreadable, match="wrapper"):
        read_document((CASES / "rights-wrapper.pdf").read_bytes(), "a.pdf", NO_OCR)


ROW = '<row r="1"{}><c r="A1" t="inlineStr"><is><t>bolt</t></is></c></row>'


def test_a_lost_sheet_is_named_in_the_status_but_not_in_the_error():
    reading = examine(xlsx_of(sheet_xml(ROW.format("")), None), "a.xlsx", NO_OCR)
    assert (reading.findings.missing, reading.detail) == ('sheet 2 ("S1")', "sheet 2: could not be read")


def test_a_file_whose_text_is_all_hidden_says_so():
    reading = examine(xlsx_of(sheet_xml(ROW.format(' hidden="1"'))), "a.xlsx", NO_OCR)
    assert reading.reason is Reason.NO_TEXT
    assert "hidden" in reading.detail
