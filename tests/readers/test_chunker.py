import itertools
import re
import unicodedata

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docsluice.readers.chunker import chunk, sheet_rows
from docsluice.schemas.document import Condition, Document, Grid, Heading, Merge, Paragraph, Part, ReadOptions


def chunks_of(*parts, **options):
    return chunk(Document(list(parts), len(parts)), ReadOptions(**options))


def dump(rows=100):
    return Part("sheet", 1, [Grid([["Id", "Code"]] + [[str(n), f"K{n:05}"] for n in range(1, rows + 1)])], name="Log")


def test_a_table_chunk():
    grid = Grid(
        [["시스템 요건 정의서"], ["순번", "항목명", "자료형"], ["18", "처리 결과\n조회", "VARCHAR"], ["19", "", "100%"]]
    )
    (only,) = chunks_of(Part("sheet", 1, [grid], name="요건정의"))
    assert only.content == (
        "[Sheet: 요건정의] 시스템 요건 정의서 (순번, 항목명, 자료형)\n"
        "순번: 18 | 항목명: 처리 결과 조회 | 자료형: VARCHAR\n"
        "순번: 19 | 자료형: 100%"
    )
    assert only.metadata == {"kind": "table", "sheet": "요건정의", "row_start": 3, "row_end": 4, "table": 1}


def test_prose_keeps_its_headings_and_pages():
    chunks = chunks_of(
        Part("page", 1, [Heading("Rules", 1), Heading("Scope", 2), Paragraph("One.")]),
        Part("page", 2, [Paragraph("lost")], condition=Condition.FAILED),
        Part("page", 3, [Paragraph("Two."), Heading("Fees", 2), Grid([["Kind", "Fee"], ["copy", "5"]])], ocr=True),
    )
    assert [(piece.content, piece.metadata) for piece in chunks] == [
        (
            "Rules\nScope\nOne.\nTwo.",
            {"kind": "text", "headings": ["Rules", "Scope"], "page": 1, "page_end": 3, "ocr": True},
        ),
        (
            "[Table] Fees (Kind, Fee)\nKind: copy | Fee: 5",
            {"kind": "table", "headings": ["Rules", "Fees"], "page": 3, "page_end": 3, "ocr": True, "table": 1},
        ),
    ]


def test_long_prose_is_cut_between_sentences():
    chunks = chunks_of(Part("section", 1, [Paragraph("The gate is shut. " * 30)]), chunk_size=100)
    assert all(piece.content.endswith("shut.") for piece in chunks)


@pytest.mark.parametrize("repeated", [[], [["Part", "Size"]]])
def test_a_table_runs_over_a_page_break(repeated):
    first = Grid([["Part", "Size"], ["bolt", "5"]])
    table, footer = chunks_of(
        Part("page", 1, [first, Paragraph("- 1 -")]), Part("page", 2, [Grid([*repeated, ["nut", "6"]], continues=True)])
    )
    assert table.content.splitlines()[1:] == ["Part: bolt | Size: 5", "Part: nut | Size: 6"]
    assert (table.metadata["page"], table.metadata["page_end"], footer.content) == (1, 2, "- 1 -")
    assert len(first.rows) == 2


def test_a_row_like_the_first_of_its_table_is_no_repeated_header():
    pages = [[["Part", "Size"], ["bolt", "5"], ["nut", "6"]], [["bolt", "5"], ["pin", "7"]]]
    (table,) = chunks_of(*(Part("page", n, [Grid(rows, continues=n > 1)]) for n, rows in enumerate(pages, 1)))
    assert table.content.count("Part: bolt") == 2


def test_a_row_too_long_for_a_chunk_repeats_its_key_and_column():
    grid = Grid([["No", "Text"], ["18", "word " * 100]], header_rows=1)
    chunks = chunks_of(Part("section", 1, [grid]), chunk_size=200)
    assert all(piece.content.startswith("[Table] (No, Text)\nNo: 18 | Text: word") for piece in chunks)
    assert sum(piece.content.count("word") for piece in chunks) == 100


def test_rows_keep_the_label_that_they_stand_under():
    grid = Grid([["Part", "In", "Out"], ["Metal"]] + [["bolt", "1", "2"]] * 20)
    chunks = chunks_of(Part("sheet", 1, [grid]), chunk_size=200)
    assert len(chunks) > 1 and all(piece.content.splitlines()[1] == "Metal" for piece in chunks)


def test_a_dump_is_marked_after_twenty_rows():
    document = Document([dump()], 1)
    first, *rest = chunk(document, ReadOptions())
    assert (first.metadata["row_end"], "dump" in first.metadata) == (21, False)
    assert all(piece.metadata["dump"] for piece in rest) and rest[-1].content.endswith("Id: 100 | Code: K00100")
    assert document.counts == {"dump_sheets": 1}


def test_a_sampled_dump_says_what_is_left_out():
    document = Document([dump()], 1)
    (only,) = chunk(document, ReadOptions(dumps="sample"))
    assert only.content.endswith("Code: K00020\n(80 more rows are left out: rows 22 to 101)")
    assert document.counts == {"dump_sheets": 1, "rows_left_out": 80}


@pytest.mark.parametrize("part", [dump(60), Part("sheet", 1, [Grid([["No", "Text"]] + [["1", "some words"]] * 99)])])
def test_short_or_wordy_sheets_are_no_dumps(part):
    assert not any("dump" in piece.metadata for piece in chunks_of(part))


def test_any_rows_of_a_sheet():
    document = Document([dump(), Part("sheet", 2, name="Back", condition=Condition.HIDDEN)], 2)
    assert sheet_rows(document, "log", 51, 52) == [(51, "Id: 50 | Code: K00050"), (52, "Id: 51 | Code: K00051")]
    assert sheet_rows(document, "1", 101) == sheet_rows(document, None, 101, 999) == [(101, "Id: 100 | Code: K00100")]
    with pytest.raises(LookupError, match="Log, Back"):
        sheet_rows(document, "other")
    with pytest.raises(LookupError, match="hidden"):
        sheet_rows(document, "Back")


# In each of these, {} becomes a number that no other cell has.
CELLS = [
    "",
    "",
    "",
    " ",
    "{}",
    "{}",
    "w{}",
    "w{}",
    "K-{}",
    "name {}:",
    "표 {}",
    "(단위: {})",
    "성명",
    "2020",
    "{} " + "long " * 60,
]


@st.composite
def documents(draw):
    serial = itertools.count(700_000)

    def text():
        return draw(st.sampled_from(CELLS)).format(next(serial))

    def block():
        kind = draw(st.integers(0, 5))
        if kind < 2:
            return Heading(text(), draw(st.integers(1, 3))) if kind else Paragraph(text())
        width, index = draw(st.integers(1, 7)), st.integers(0, 7)
        widths = draw(st.lists(st.sampled_from([0, 1, width, width, width]), max_size=9))
        corners = draw(st.lists(st.tuples(index, index, st.integers(0, 2), st.integers(0, 3)), max_size=5))
        return Grid(
            [[text() for _ in range(cells)] for cells in widths],
            [Merge(top, left, top + down, left + across) for top, left, down, across in corners],
            header_rows=draw(st.sampled_from([None, None, 1, 2])),
            continues=draw(st.booleans()),
            bold_rows={row for row in draw(st.sets(index, max_size=2)) if row < len(widths)},
        )

    kind = draw(st.sampled_from(["page", "sheet", "slide"]))
    return [Part(kind, n, [block() for _ in range(draw(st.integers(1, 3)))], name="S") for n in (1, 2)]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(documents(), st.sampled_from([100, 250, 2000]))
def test_nothing_is_lost_and_nothing_is_too_long(parts, size):
    chunks = chunks_of(*parts, chunk_size=size)
    assert all(0 < len(piece.content) <= size for piece in chunks)
    source, kept = "\n".join(part.text() for part in parts), "\n".join(piece.content for piece in chunks)
    assert set(re.findall(r"7\d{5}", source)) <= set(re.findall(r"7\d{5}", kept))
    assert kept.count("long") >= source.count("long")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.integers(1, 120), min_size=1, max_size=20), st.integers(100, 200))
def test_a_row_that_fits_is_never_split(lengths, size):
    grid = Grid([["No", "Text"]] + [[str(n), "x" * length] for n, length in enumerate(lengths)], header_rows=1)
    lines = [
        line for piece in chunks_of(Part("section", 1, [grid]), chunk_size=size) for line in piece.content.split("\n")
    ]
    rows = [f"No: {number} | Text: {text}" for number, text in grid.rows[1:]]
    assert all(lines.count(row) == 1 for row in rows if len(row) <= size)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(
    st.text(st.characters(exclude_categories=()) | st.sampled_from("\0\r\x85\ud800\u1100\u1161\u0344e "), max_size=150)
)
def test_content_is_safe_to_store(text):
    blocks = [Heading(text, 1), Paragraph(text), Grid([["a", text], [text, "b"]])]
    for piece in chunks_of(Part("sheet", 1, blocks, name=text), chunk_size=100):
        assert unicodedata.is_normalized("NFC", piece.content) and len(piece.content) <= 100
        assert not {"Cc", "Cs"} & set(map(unicodedata.category, piece.content.replace("\n", "")))
        assert len(orjson.dumps(piece.metadata)) < 2000
