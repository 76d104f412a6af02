import pytest

from tests.containers import zipped
from tests.readers.prose import SAMPLES, outline, read, refusal

DECK = (SAMPLES / "deck.pptx").read_bytes()


def conditions(document):
    return [part.condition for part in document.parts]


@pytest.mark.parametrize("name", ["deck.pptx", "deck.ppt"])
def test_each_slide_is_a_part_with_its_notes(name):
    document = read((SAMPLES / name).read_bytes(), name)
    assert [outline(part) for part in document.parts[:2]] == [
        ["# 정박 안내", "Call ahead", "Mention the tide."],
        [([["Pier", "Berth"], ["North", "N1"], ["", "N2"]], [(1, 0, 2, 0)])],
    ]
    assert conditions(document) == ["read", "read", "hidden", "blank"]
    assert (document.parts_in_source, document.counts) == (4, {"hidden_slides": 1})
    assert outline(read((SAMPLES / name).read_bytes(), name, hidden="read").parts[2]) == ["# Draft prices"]


@pytest.mark.parametrize(
    "change",
    [{"ppt/slides/slide1.xml": None}, {"ppt/slides/slide1.xml": "<p:sld"}, {"ppt/notesSlides/notesSlide1.xml": "x"}],
    ids=["missing", "damaged", "damaged-notes"],
)
def test_a_slide_that_cannot_be_read_has_failed(change):
    assert conditions(read(zipped(change, DECK), "a.pptx")) == ["failed", "read", "hidden", "blank"]


def test_a_damaged_slide_of_a_ppt_has_failed():
    data = (SAMPLES / "deck.ppt").read_bytes().replace(b"\x0f\0\xee\x03", b"\xff" * 4, 1)
    assert conditions(read(data, "a.ppt")) == ["failed", "read", "hidden", "blank"]


def test_a_deck_with_no_readable_slide_is_corrupt():
    assert refusal(zipped({f"ppt/slides/slide{n}.xml": None for n in "1234"}, DECK), "a.pptx").reason == "corrupt"


def test_charts_and_smartart_give_their_text():
    def points(*values):
        return "".join(f'<pt idx="{index}"><v>{value}</v></pt>' for index, value in enumerate(values))

    frames = "".join(
        f"<graphicFrame><graphic><graphicData>{data}</graphicData></graphic></graphicFrame>"
        for data in ('<chart id="chart"/>', '<relIds dm="art"/>')
    )
    links = "".join(f'<Relationship Id="{name}" Target="/{name}.xml"/>' for name in ("chart", "art"))
    series = f"<tx><v>Ships</v></tx><cat>{points('May', 'June')}</cat><val>{points(3, '4.4000000000000004')}</val>"
    change = {
        "ppt/slides/slide4.xml": f"<sld><cSld><spTree><grpSp>{frames}</grpSp></spTree></cSld></sld>",
        "ppt/slides/_rels/slide4.xml.rels": f"<Relationships>{links}</Relationships>",
        "chart.xml": f"<chart><title><rich><p><t>Arrivals</t></p></rich></title><ser>{series}</ser></chart>",
        "art.xml": "<data><pt><t><p><t>Dock</t></p></t></pt></data>",
    }
    assert outline(read(zipped(change, DECK), "a.pptx").parts[3]) == [
        "Arrivals",
        ([["", "Ships"], ["May", "3"], ["June", "4.4"]], []),
        "Dock",
    ]
