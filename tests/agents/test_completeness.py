import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from docsluice.agents.completeness import Entry, advance, expire
from docsluice.gates.completeness import MAX_LISTED
from docsluice.schemas.codec import decode, encode
from docsluice.schemas.events import ChunkResults, FailedChunk, Opened
from docsluice.schemas.states import Failure, Reason, State
from tests.samples import build, job

BUILD = build(job(10))
DEADLINE = 60


def result(number, failure=None, of=BUILD):
    failed = [FailedChunk(number, failure)] if failure else []
    return ChunkResults("doc", of.id, number, [] if failure else [number], failed)


def feed(events, entry=None):
    """A number among the events is the time up to which the stages have caught up."""
    outcomes = []
    for event in events:
        if not isinstance(event, int):
            entry, more = advance(entry, event, now=0)
        elif entry:
            entry, more = expire(entry, event, DEADLINE, now=event + 1)
        else:
            continue
        entry = entry and decode(encode(entry), Entry)
        outcomes += more
    return entry, outcomes


ERROR, MISSING = Failure.ERROR, Failure.MISSING


@pytest.mark.parametrize(
    ("events", "state", "reason", "succeeded", "failed"),
    [
        pytest.param([result(1), result(2), result(3)], State.PUBLISHED, None, 3, [], id="3-of-3"),
        pytest.param(
            [result(1, ERROR), result(2), result(3, Failure.INDEX_REJECTED)],
            *(State.FALLBACK, Reason.CHUNK_FAILED, 1, [(1, ERROR), (3, Failure.INDEX_REJECTED)]),
            id="1-of-3",
        ),
        pytest.param(
            [result(n, ERROR) for n in (1, 2, 3)],
            *(State.FALLBACK, Reason.CHUNK_FAILED, 0, [(1, ERROR), (2, ERROR), (3, ERROR)]),
            id="0-of-3",
        ),
        pytest.param([result(2), 61], State.FALLBACK, Reason.DEADLINE, 1, [(1, MISSING), (3, MISSING)], id="deadline"),
        pytest.param(
            [result(1, ERROR), result(1), result(2), result(3)],
            *(State.FALLBACK, Reason.CHUNK_FAILED, 2, [(1, ERROR)]),
            id="a-failure-sticks",
        ),
        pytest.param(
            [result(0), result(1), result(2), result(4), 61],
            *(State.FALLBACK, Reason.DEADLINE, 2, [(3, MISSING)]),
            id="numbers-out-of-range",
        ),
    ],
)
def test_verdicts(events, state, reason, succeeded, failed):
    _, [outcome] = feed([Opened(BUILD), *events])
    status = outcome.status
    assert (status.state, status.reason, status.total_chunks, status.succeeded_chunks) == (state, reason, 3, succeeded)
    assert [(chunk.number, chunk.reason) for chunk in status.failed_chunks] == failed


def test_no_verdict_before_the_deadline():
    assert feed([Opened(BUILD), result(1), DEADLINE])[1] == []


@pytest.mark.parametrize("closing", [result(3), 61])
def test_a_replayed_closing_event_gives_the_outcome_again(closing):
    _, outcomes = feed([Opened(BUILD), result(1), result(2), closing, result(1), closing])
    assert len(outcomes) == 2
    assert outcomes[0] == outcomes[1]


def test_an_entry_is_forgotten_once_the_stages_are_past_it():
    assert feed([Opened(BUILD), result(1), result(2), result(3), 1])[0] is None
    assert feed([result(1), 61]) == (None, [])


def test_two_readings_of_one_event_never_mix():
    other = build(job(10), "changed")
    assert feed([Opened(BUILD), result(1), Opened(other), result(2, of=other), result(3, of=other)])[1] == []


@pytest.mark.parametrize("order", [1, -1])
def test_an_outranked_build_is_superseded(order):
    _, [outcome] = feed([Opened(BUILD), Opened(build(job(11)))][::order])
    assert (outcome.build, outcome.status.state) == (BUILD, State.SUPERSEDED)


def test_entries_and_outcomes_stay_small_for_the_largest_document():
    huge, chance = build(job(10), total=1_000_000), random.Random(1)
    events = [Opened(huge)]
    for first in range(1, huge.total, 10_000):
        numbers = range(first, first + 10_000)
        failed = [FailedChunk(n, ERROR) for n in numbers if chance.random() < 0.1]
        events.append(ChunkResults("doc", huge.id, first, list(numbers), failed))
    entry, [outcome] = feed(events)
    assert len(outcome.status.failed_chunks) == MAX_LISTED
    assert max(len(encode(entry)), len(encode(outcome))) < 300_000


@given(st.lists(st.sampled_from([None, None, *Failure]), min_size=1, max_size=8), st.data())
def test_the_verdict_depends_on_neither_order_nor_duplicates(fates, data):
    of = build(job(10), total=len(fates))
    events = [Opened(of), *(result(number, fate, of) for number, fate in enumerate(fates, 1))]
    _, [expected] = feed(events)
    repeats = data.draw(st.lists(st.sampled_from(events), max_size=12))
    _, outcomes = feed(data.draw(st.permutations(events + repeats)))
    assert outcomes
    assert all(outcome == expected for outcome in outcomes)
    assert (expected.status.state is State.PUBLISHED) == (not any(fates))


BUILDS = [build(job(10), total=2), build(job(10), "changed", total=2), build(job(11), total=3)]
ANY_EVENT = st.one_of(
    st.sampled_from(BUILDS).map(Opened),
    st.builds(result, st.integers(0, 4), st.sampled_from([None, None, None, ERROR]), st.sampled_from(BUILDS)),
    st.sampled_from([0, 30, 61, 200]),
)


@given(st.lists(ANY_EVENT, min_size=10, max_size=60))
def test_no_sequence_publishes_with_a_chunk_missing(events):
    entry, succeeded = None, set()
    for event in events:
        if isinstance(event, ChunkResults):
            succeeded |= {(event.build_id, number) for number in event.succeeded}
        entry, outcomes = feed([event], entry)
        for whole in (outcome.build for outcome in outcomes if outcome.status.state is State.PUBLISHED):
            assert {(whole.id, number) for number in range(1, whole.total + 1)} <= succeeded
