"""The gates on model replies, and what failed chunks mean for their document."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docsluice.agents.models.tables import stitch
from docsluice.gates.card import read_card
from docsluice.gates.completeness import bitmap, judge
from docsluice.gates.replies import Malformed, unwrap
from docsluice.gates.restored_rows import read_rows
from docsluice.gates.review import read_review
from docsluice.schemas.states import Failure, State

HEAD = "품목 수량 단가"
LINES = ["육각 볼트 120 -3.50", "와셔 45 0.25", "(아연 도금)", "스프링 7 1,200"]
BOLT, WASHER, SPRING = ["육각 볼트", "120", "-3.50"], ["와셔 (아연 도금)", "45", "0.25"], ["스프링", "7", "1,200"]


def refined(rows, columns=("품목", "수량", "단가"), lines=LINES, size=500):
    reply = json.dumps({"columns": columns, "rows": rows})
    return stitch("\n".join(lines), read_rows(reply, lines, HEAD), size)


def test_rows_are_restored_in_source_order_with_wrapped_cells_joined():
    assert refined([SPRING, BOLT, WASHER, BOLT]).split("\n") == [
        "[Table] (품목, 수량, 단가)",
        "품목: 육각 볼트 | 수량: 120 | 단가: -3.50",
        "품목: 와셔 (아연 도금) | 수량: 45 | 단가: 0.25",
        "품목: 스프링 | 수량: 7 | 단가: 1,200",
    ]


def test_a_missed_row_or_cell_stays_as_it_was_read():
    assert refined([BOLT, ["스프링", "7", ""]]).split("\n")[2:] == LINES[1:]


def test_a_refined_chunk_keeps_to_the_size_limit():
    assert refined([BOLT, WASHER, SPRING], size=90).split("\n")[1] == "육각 볼트 | 120 | -3.50"
    assert refined([BOLT, WASHER, SPRING], size=40) is None


@pytest.mark.parametrize(
    "rows",
    [
        pytest.param([], id="none"),
        pytest.param([BOLT, SPRING[:2]], id="ragged"),
        pytest.param([WASHER, ["육각 볼트", "12", "-3.50"]], id="part-of-a-number"),
        pytest.param([WASHER, ["육각 볼트", "120", "3.50"]], id="sign-lost"),
        pytest.param([WASHER, ["스프링", "7", "1200"]], id="number-rewritten"),
        pytest.param([WASHER, ["볼링", "7", "1,200"]], id="word-made-of-its-letters"),
        pytest.param([WASHER, ["육각 볼트", "7", "-3.50"], ["스프링", "120", "1,200"]], id="values-swapped"),
    ],
)
def test_rows_that_are_not_the_sources_fail(rows):
    with pytest.raises(Malformed):
        refined(rows)


def test_an_invented_column_fails():
    with pytest.raises(Malformed):
        refined([BOLT], columns=["품목", "수량", "Price"])


CELLS = st.sampled_from(["a", "b", "7", "70", "가"])
ROWS = st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=5)


@given(ROWS, ROWS)
def test_whatever_a_model_answers_no_value_is_lost(source, answer):
    lines = [" ".join(row) for row in source]
    try:
        words = refined(answer, ["", ""], lines).split()
    except Malformed:
        return
    assert all(words.count(cell) >= " ".join(lines).split().count(cell) for row in source for cell in row)


@pytest.mark.parametrize(
    "reply", ['{"readable": "yes", "summary": "a"}', '{"readable": true, "summary": " "}', '{"summary": "a"}', "[]"]
)
def test_a_card_needs_an_explicit_answer(reply):
    with pytest.raises(Malformed):
        read_card(reply)


@pytest.mark.parametrize("ids", [[], [1], [1, 1], [0, 1], [1, 2, 3], [1, 2, 2]])
def test_a_review_needs_one_answer_for_each_item(ids):
    with pytest.raises(Malformed):
        read_review(json.dumps({"checked": True, "items": [{"id": id_, "verdict": "pass"} for id_ in ids]}), 2)


def test_reasoning_and_fences_are_not_the_answer():
    items = [{"id": 2, "verdict": "block"}, {"id": 1, "verdict": "pass"}]
    reply = json.dumps({"checked": True, "items": items})
    assert read_review(unwrap(f"<think>{{}}</think>\n```json\n{reply}\n```"), 2) == ["pass", "block"]
    assert unwrap(f"<think>{reply}") == ""


@pytest.mark.parametrize(
    ("failures", "standing"),
    [
        (["broken_text"] * 3, ("unreadable", "garbled")),
        (["broken_text"] * 2, ("held", "incomplete")),
        (["broken_text", "card_failed"], ("fallback", "chunk_failed")),
        (["broken_text", "review_unknown"], ("held", "review_unknown")),
        (["review_blocked", "review_unknown", "embedding_failed"], ("held", "review_blocked")),
    ],
)
def test_what_failures_among_four_chunks_mean(failures, standing):
    failed = {Failure(kind): bitmap([n for n, each in enumerate(failures, 1) if each == kind]) for kind in failures}
    status = judge(4, bitmap(range(len(failures) + 1, 5)), failed)
    assert (status.state, status.reason) == standing


@pytest.mark.parametrize("failure", Failure)
def test_no_failure_publishes(failure):
    assert judge(3, bitmap([1, 3]), {failure: bitmap([2])}).state is not State.PUBLISHED
