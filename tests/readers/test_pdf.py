import numpy as np
import pytest

from docsluice.readers.pdf import read
from docsluice.schemas.document import Condition, Heading, Paragraph, ReadOptions
from docsluice.schemas.states import Reason, Unreadable
from tests.corpus import CASES
from tests.pdf_files import LIGATURE, PROSE, cells, lines, pdf, picture, pixels_of, scan, stream, text


def blocks(*pages, **structure):
    return read(pdf(*pages, **structure), ReadOptions()).parts[0].blocks


def conditions(data):
    return [part.condition for part in read(data, ReadOptions()).parts]


def refusal(data):
    with pytest.raises(Unreadable) as raised:
        read(data, ReadOptions())
    return raised.value.reason


def test_wrapped_lines_are_joined_and_a_gap_ends_the_paragraph():
    assert blocks(lines(PROSE[:3]) + lines(PROSE[3:], y=160)) == [
        Paragraph(" ".join(PROSE[:3])),
        Paragraph(" ".join(PROSE[3:])),
    ]


def test_columns_are_read_one_after_the_other():
    page = lines(PROSE[:3], x=30, size=8, step=10) + lines(PROSE[3:], x=310, size=8, step=10)
    assert [block.text for block in blocks(page)] == [" ".join(PROSE[:3]), " ".join(PROSE[3:])]


@pytest.mark.parametrize(
    ("wrapped", "expected"),
    [
        pytest.param(["Each of the parcels is deli-", "vered within a week."], "delivered within", id="hyphen"),
        pytest.param(["Parcels go by way of Baden-", "Baden within a week."], "Baden-Baden", id="compound"),
        pytest.param(["Bring these things with you:", "1. a valid passport"], "you:\n1. a valid", id="list"),
        pytest.param(["所有货物都必须在五个工作日之内", "送达指定仓库"], "之内送达", id="chinese"),
        pytest.param(["모든 물품은 다섯 영업일 안에", "창고로 보낸다"], "안에 창고로", id="korean"),
        pytest.param(
            ["모든 물품은 다섯 영업일 안에 ", "지정한 창고로 보내고 기록을 보", "존한다"],
            "안에 지정한 창고로 보내고 기록을 보존한다",
            id="korean-inside-a-word",
        ),
        pytest.param(["所 有 货 物 都 必 须 送 达"], "所有货物都必须送达", id="letter-spaced"),
    ],
)
def test_line_ends(wrapped, expected):
    [paragraph] = blocks(lines(wrapped))
    assert expected in paragraph.text


def test_a_superscript_stays_in_its_line():
    page = text(60, 100, "An area of 12 m") + text(131, 95, "2", 6) + text(138, 100, "is enough.")
    assert blocks(page) == [Paragraph("An area of 12 m2 is enough.")]


@pytest.mark.parametrize(
    ("drawn", "logical"),
    [
        pytest.param("שלום עולם"[::-1], "שלום עולם", id="hebrew"),
        pytest.param(f"من خ{LIGATURE}ل"[::-1], "من خلال", id="ligature"),
        pytest.param("العالم"[::-1], "العالم", id="alef-then-lam"),
    ],
)
def test_right_to_left_text_is_in_logical_order(drawn, logical):
    assert blocks(text(60, 100, drawn)) == [Paragraph(logical)]


def test_large_type_makes_headings():
    page = text(60, 50, "Terms of supply", 20) + text(60, 80, "Delivery", 14) + lines()
    assert blocks(page)[:2] == [Heading("Terms of supply", 1), Heading("Delivery", 2)]


def test_a_running_head_is_no_heading():
    pages = [text(60, 50, f"Supply manual {number}", 14) + lines() for number in range(4)]
    assert blocks(*pages)[0] == Paragraph("Supply manual 0")


def test_the_outline_makes_headings_of_body_type():
    outline = [
        "<< /First 7 0 R /Last 7 0 R >>",
        "<< /Title (Delivery) /Parent 6 0 R /First 8 0 R /Last 8 0 R /Dest [9 0 R /Fit] >>",
        "<< /Title (Records) /Parent 7 0 R /Dest [9 0 R /Fit] >>",
    ]
    found = blocks(lines(["1. Delivery", "1.1 Records", *PROSE]), catalog="/Outlines 6 0 R", extra=outline)
    assert found == [Heading("1. Delivery", 1), Heading("1.1 Records", 2), Paragraph(" ".join(PROSE))]


def test_an_unruled_table_keeps_its_lines_and_is_marked():
    rows = [["Part", "Store", "State"], ["bolt", "north", "ordered"], ["nut", "south", "in stock"]]
    assert blocks(cells(rows)) == [Paragraph("\n".join(map(" ".join, rows)), tabular=True)]


def test_form_values_and_notes_are_read_but_passwords_and_hidden_notes_are_not():
    widget = "/Subtype /Widget /Rect [0 0 9 9]"
    annotations = [
        f"<< {widget} /FT /Tx /T (f1) /TU (Applicant) /V <feffd55cae00> >>",
        f"<< {widget} /FT /Tx /T (pin) /Ff 8192 /V (4711) >>",
        f"<< {widget} /FT /Btn /T (express) /V /Off >>",
        "<< /Subtype /Text /Rect [0 0 9 9] /Contents (Check the date) >>",
        "<< /Subtype /Text /Rect [0 0 9 9] /F 2 /Contents (Hidden) >>",
    ]
    found = blocks(
        "",
        catalog="/AcroForm << /Fields [6 0 R 7 0 R 8 0 R] >>",
        page="/Annots [6 0 R 7 0 R 8 0 R 9 0 R 10 0 R]",
        extra=annotations,
    )
    assert found == [Paragraph("Applicant: 한글"), Paragraph("Check the date")]


def test_a_password_is_needed():
    assert refusal((CASES / "user-password.pdf").read_bytes()) is Reason.ENCRYPTED


@pytest.mark.parametrize(
    ("catalog", "reason"),
    [
        pytest.param("/AF [6 0 R]", Reason.ENCRYPTED, id="encrypted-payload"),
        pytest.param("/Collection << >>", Reason.UNSUPPORTED, id="portfolio"),
        pytest.param("/NeedsRendering true /AcroForm << /Fields [] /XFA 7 0 R >>", Reason.UNSUPPORTED, id="xfa"),
        pytest.param("", None, id="ordinary-attachment"),
    ],
)
def test_pages_that_stand_in_for_other_content(catalog, reason):
    attachment = ["<< /Type /Filespec /F (a.pdf) /AFRelationship /EncryptedPayload /EF << /F 7 0 R >> >>", stream("x")]
    data = pdf(lines(), catalog=f"{catalog} /Names << /EmbeddedFiles << /Names [(a.pdf) 6 0 R] >> >>", extra=attachment)
    assert refusal(data) is reason if reason else conditions(data) == [Condition.READ]


def test_a_file_cut_short_is_corrupt():
    assert refusal(pdf(lines())[:200]) is Reason.CORRUPT


@pytest.mark.parametrize("marker", [b"stream\n", b" 0 obj\n"], ids=["content-overwritten", "object-overwritten"])
def test_a_damaged_page_is_not_taken_for_a_blank_one(marker):
    data = pdf(lines(), "", lines(PROSE[::-1]))
    at = data.rindex(marker, 0, data.rindex(b"endstream")) + (len(marker) if marker == b"stream\n" else -2)
    assert conditions(data[:at] + b"\xff" * 40 + data[at + 40 :]) == [Condition.READ, Condition.BLANK, Condition.FAILED]


def test_a_page_that_is_damaged_halfway_is_not_published_in_part():
    data = pdf(lines(), lines([f"Shipment {number * 7919} was received." for number in range(50)]))
    at = data.rindex(b"endstream") - 200
    assert conditions(data[:at] + bytes(60) + data[at + 60 :]) == [Condition.READ, Condition.FAILED]


def test_a_damaged_font_fails_the_page_that_lost_its_letters():
    font = stream(" ".join(str(number * 7919) for number in range(500)), "/Length1 9")
    letters = "".join(text(60 + 5 * index, 300, "가") for index in range(80))
    data = pdf(text(60, 100, "Form 1") + letters, extra=[font]).replace(b"/FontName /Wide ", b"/FontFile2 6 0 R")
    at = data.index(b"/Length1") + 300
    assert conditions(data) == [Condition.READ]
    assert conditions(data[:at] + bytes(60) + data[at + 60 :]) == [Condition.FAILED]


def test_a_number_out_of_range_costs_no_text():
    found = blocks(lines() + text(60, 300, "far", size="9" * 41 + ".0"))
    assert all(sentence in found[0].text for sentence in PROSE)


def photograph():
    coarse = np.random.default_rng(1).integers(0, 200, (28, 20))
    return np.kron(coarse, np.ones((30, 30))) + np.random.default_rng(2).integers(0, 55, (840, 600))


def skewed(pixels):
    return np.column_stack([np.roll(column, index // 25) for index, column in enumerate(pixels.T)])


LETTER = lines(PROSE * 4, step=15)


@pytest.mark.parametrize(
    ("page", "condition"),
    [
        pytest.param(lambda: scan(LETTER), Condition.SCANNED, id="scan"),
        pytest.param(lambda: scan(lines(PROSE[:2])), Condition.SCANNED, id="two-lines"),
        pytest.param(lambda: scan(LETTER) + text(290, 820, "- 2 -"), Condition.SCANNED, id="page-number"),
        pytest.param(lambda: scan(LETTER) + text(60, 40, PROSE[0]), Condition.SCANNED, id="stamp"),
        pytest.param(lambda: picture(skewed(pixels_of(pdf(LETTER)))), Condition.SCANNED, id="skewed"),
        pytest.param(lambda: picture(pixels_of(pdf(LETTER)).T), Condition.SCANNED, id="on-its-side"),
        pytest.param(lambda: picture(pixels_of(pdf(LETTER)) // 6 + 150), Condition.SCANNED, id="faded"),
        pytest.param(lambda: scan(LETTER) + lines(PROSE * 4, mode=3), Condition.READ, id="ocr-layer"),
        pytest.param(lambda: picture(photograph()), Condition.BLANK, id="photograph"),
        pytest.param(lambda: picture(photograph()) + lines(), Condition.READ, id="text-over-photograph"),
        pytest.param(lambda: scan(""), Condition.BLANK, id="scanned-blank"),
        pytest.param(lambda: "", Condition.BLANK, id="blank"),
    ],
)
def test_only_a_picture_of_writing_is_a_scan(page, condition):
    assert conditions(pdf(lines(), page()))[1] is condition


def test_a_cover_may_bear_a_title_unless_the_whole_file_is_scanned():
    cover = scan(lines(PROSE[:2]))
    assert conditions(pdf(cover, lines()))[0] is Condition.BLANK
    assert conditions(pdf(cover, scan(LETTER)))[0] is Condition.SCANNED
    assert conditions(pdf(scan(LETTER), lines()))[0] is Condition.SCANNED


def test_a_document_that_never_hyphenates_keeps_the_hyphens_of_its_compounds():
    wrapped = ["Each of these long-term loans is a long-", "term debt, and has been since the pre-", "war years."]
    (paragraph,) = blocks(lines(wrapped))
    assert paragraph.text == "Each of these long-term loans is a long-term debt, and has been since the pre-war years."


def test_a_font_that_maps_its_hyphen_to_the_soft_one():
    assert blocks(lines(["TH\xad001"]))[0].text == "TH-001"
