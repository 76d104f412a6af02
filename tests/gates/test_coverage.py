import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docsluice.gates.coverage import Coverage, account
from docsluice.schemas.document import Condition, Document, Part
from docsluice.schemas.states import Reason

READ, BLANK, HIDDEN, SCANNED, FAILED = Condition


def document(conditions, absent=0):
    parts = [Part("page", number, condition=condition) for number, condition in enumerate(conditions, 1)]
    return Document(parts, len(parts) + absent)


@pytest.mark.parametrize(
    ("conditions", "absent", "legible", "reason"),
    [
        ([READ, BLANK, HIDDEN], 0, {1}, None),
        ([READ, READ], 0, {1}, Reason.INCOMPLETE),
        ([READ, SCANNED], 0, {1}, Reason.INCOMPLETE),
        ([READ, FAILED], 0, {1}, Reason.INCOMPLETE),
        ([READ], 1, {1}, Reason.INCOMPLETE),
        ([READ, SCANNED], 0, set(), Reason.GARBLED),
        ([SCANNED, BLANK], 0, set(), Reason.NO_TEXT),
        ([FAILED], 0, set(), Reason.CORRUPT),
        ([], 0, set(), Reason.NO_TEXT),
    ],
)
def test_reason(conditions, absent, legible, reason):
    assert account(document(conditions, absent), legible).reason is reason


@pytest.mark.parametrize(("numbers", "name"), [([3], "page 3"), ([7, 2, 5, 6], "pages 2, 5-7")])
def test_name(numbers, name):
    assert Coverage("page").name(numbers) == name


@settings(derandomize=True)
@given(st.lists(st.sampled_from(Condition), max_size=6), st.integers(0, 2), st.sets(st.integers(1, 8)))
def test_nothing_passes_with_a_part_unaccounted_for(conditions, absent, legible):
    coverage = account(document(conditions, absent), legible)
    assert sorted(coverage.readable + coverage.textless + coverage.lost) == list(range(1, len(conditions) + absent + 1))
    whole = all(c in (BLANK, HIDDEN) or (c is READ and n in legible) for n, c in enumerate(conditions, 1))
    assert (coverage.reason is None) == (whole and not absent and READ in conditions)
