import pytest

from docsluice.readers.pdf import read
from docsluice.schemas.document import Grid, Merge, Paragraph, ReadOptions
from tests.pdf_files import HEIGHT, PROSE, cells, lines, pdf, rule, stream, table, text

ROWS = [["Part", "Store", "Count"], ["hex bolt", "north", "12"], ["nut", "", "7"], ["washer", "south", "30"]]


def pages(*contents, **structure):
    return [part.blocks for part in read(pdf(*contents, **structure), ReadOptions()).parts]


def bar(x0, y0, x1, y1):
    return f"{x0} {HEIGHT - y1} {x1 - x0 or 0.5} {y1 - y0 or 0.5} re f\n"


def dashes(x0, y0, x1, y1):
    across = [rule(x, y0, x + 1, y0) for x in range(x0, x1, 2)]
    return "".join(across + [rule(x0, y, x0, y + 1) for y in range(y0, y1, 2)])


BOXES = "".join(f"{x} {HEIGHT - y} 100 20 re S\n" for x in (60, 160, 260) for y in (120, 140, 160, 180))


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(table(ROWS), id="strokes"),
        pytest.param(table(ROWS, draw=bar), id="filled-bars"),
        pytest.param(table(ROWS, draw=dashes), id="dashes"),
        pytest.param(table(ROWS, sides=False), id="open-sides"),
        pytest.param(BOXES + cells(ROWS), id="a-box-per-cell"),
        pytest.param(table(ROWS).replace(" l S\n0.5 w", " l"), id="one-path"),
        pytest.param(table(ROWS, draw=bar).replace("re f\n", "re\n", 8), id="one-filled-path"),
        pytest.param("0 1 -1 0 900 0 cm\n" + table(ROWS), id="turned"),
        pytest.param(table(ROWS) + rule(62, 136, 110, 136), id="underline"),
    ],
)
def test_however_the_rules_are_drawn(page):
    assert pages(page) == [[Grid(ROWS)]]


def test_a_table_inside_a_scaled_form_object():
    form = stream(table(ROWS), "/Subtype /Form /BBox [0 0 595 842] /Resources 3 0 R /Matrix [1 0 0 1 20 0]")
    assert pages("0.8 0 0 0.8 10 30 cm /Extra Do", extra=[form]) == [[Grid(ROWS)]]


def test_text_round_a_table_keeps_its_place():
    page = text(60, 80, "Stock") + table(ROWS) + text(400, 134, "a note") + text(60, 220, "Counted in May")
    assert pages(page) == [[Paragraph("Stock"), Grid(ROWS), Paragraph("a note"), Paragraph("Counted in May")]]


def test_merged_cells():
    rows = [["구분", "수량", ""], ["", "입고", "출고"], ["나사", "5", "3"]]
    level = rule(60, 100, 360, 100) + rule(160, 120, 360, 120) + rule(60, 140, 360, 140) + rule(60, 160, 360, 160)
    plumb = rule(160, 100, 160, 160) + rule(260, 120, 260, 160)
    assert pages(level + plumb + cells(rows)) == [[Grid(rows, [Merge(0, 0, 1, 0), Merge(0, 1, 0, 2)])]]


def test_a_wrapped_cell_is_one_cell():
    page = table([["Part", "Use"], ["bolt", "holds the"]], height=40) + text(164, 166, "lid down")
    assert pages(page)[0][0].rows == [["Part", "Use"], ["bolt", "holds the lid down"]]


def test_rows_with_no_rule_between_them():
    rules = "".join(rule(60, y, 360, y) for y in (100, 120, 180)) + rule(160, 100, 160, 180) + rule(260, 100, 260, 180)
    assert pages(rules + cells(ROWS)) == [[Grid(ROWS)]]


def test_text_that_touches_the_next_cell_is_parted_from_it():
    page = table([["앞말", "뒷말"], ["", ""]]) + text(110, 134, "하나둘셋넷") + text(160, 134, "다섯")
    assert pages(page)[0][0].rows[1] == ["하나둘셋넷", "다섯"]


def test_a_right_to_left_table_starts_at_the_right():
    assert pages(table([["ריחמ", "םש"], ["12", "גרוב"]]))[0][0].rows == [["שם", "מחיר"], ["בורג", "12"]]


@pytest.mark.parametrize(
    ("second", "continues"),
    [
        pytest.param(table(ROWS[1:]), True, id="rest"),
        pytest.param(table(ROWS[1:2]), True, id="one-row"),
        pytest.param(text(60, 40, "Stock report, page 2") + table(ROWS[1:]), True, id="running-head"),
        pytest.param(text(60, 90, "Goods on order") + table(ROWS), False, id="caption"),
        pytest.param(table(ROWS, width=120), False, id="other-columns"),
    ],
)
def test_a_table_across_a_page_break(second, continues):
    assert pages(table(ROWS, y=700) + text(290, 820, "1"), second)[1][-1].continues is continues


def test_a_frame_round_prose_is_no_table():
    frame = f"40 {HEIGHT - 400} 500 340 re S\n" + rule(400, 60, 400, 400)
    assert pages(frame + lines()) == [[Paragraph(" ".join(PROSE))]]


def test_a_chart_is_no_table():
    labels = [[""] * 6 for _ in range(4)]
    labels[0][1], labels[0][4], labels[2][0], labels[2][3] = "50", "59", "41", "12"
    assert not any(isinstance(block, Grid) for block in pages(table(labels, width=60))[0])


FILL = f"0.8 g 60 {HEIGHT - 120} 300 20 re f 0 g\n"
FILLS = "".join(f"0.8 g {x} {HEIGHT - 120} 100 20 re f 0 g\n" for x in (60, 160, 260))
FRAME = rule(60, 100, 360, 100) + rule(60, 100, 60, 120) + rule(360, 100, 360, 120)


@pytest.mark.parametrize("band", [FRAME, FILL, FILLS], ids=["framed", "one-fill", "a-fill-per-cell"])
def test_a_header_with_no_rules_between_its_names(band):
    assert pages(band + cells(ROWS[:1]) + table(ROWS[1:], y=120)) == [[Grid(ROWS)]]


def test_a_title_band_stays_whole():
    ((grid,),) = pages(FRAME + text(130, 114, "Parts that are kept in the two stores") + table(ROWS, y=120))
    assert grid.rows == [["Parts that are kept in the two stores", "", ""], *ROWS]
