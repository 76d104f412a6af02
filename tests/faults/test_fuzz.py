"""Whatever arrives, our own parsing code answers with a value or with its one declared error."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from docsluice.agents.examine import examine
from docsluice.agents.labels import labels
from docsluice.gates import header
from docsluice.gates.card import read_card
from docsluice.gates.replies import Malformed
from docsluice.gates.review import read_review
from docsluice.readers.chunker import chunk
from docsluice.schemas.codec import Undecodable, decode, encode
from docsluice.schemas.document import Document, Grid, Merge, Part, ReadOptions
from docsluice.schemas.events import ChunkResults, FileArrived, Job, Opened, Outcome, Parsed, Rank, Tick
from docsluice.schemas.states import Unreadable
from tests.corpus import CASES
from tests.samples import build, complete, job, parsed

OPTIONS = ReadOptions(chunk_size=200, ocr="off")
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())


def json_values(keys=()):
    names = st.sampled_from(keys) | st.text() if keys else st.text()
    return st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(names, inner), max_leaves=12)


@st.composite
def damaged(draw, originals):
    data = bytearray(draw(originals))
    for _ in range(draw(st.integers(1, 4))):
        at = draw(st.integers(0, len(data)))
        data[at : at + draw(st.sampled_from((0, 1, 4, 64, 10**6)))] = draw(st.binary(max_size=4))
    return bytes(data)


FIELDS = {"doc_id": SCALARS, "sequence": SCALARS, "project": SCALARS, "metadata": json_values()}
ARRIVALS = st.fixed_dictionaries({"uri": st.text(st.characters(), min_size=1)}, optional=FIELDS)


@settings(max_examples=300)
@given(st.binary() | (ARRIVALS | json_values()).map(lambda value: json.dumps(value).encode()))
def test_an_accepted_event_can_travel_through_every_topic(raw):
    with contextlib.suppress(Undecodable):
        event = decode(raw, FileArrived)
        ranked = Job(event, Rank(event.sequence, 0, 0, 0))
        encode(labels(event))
        assert decode(encode(ranked), Job) == ranked


BUILD = build(job(1))
INTERNAL = [job(1), Opened(BUILD), parsed(BUILD)[0], ChunkResults("doc", BUILD.id, 1, [1]), complete(BUILD)]


@given(damaged(st.sampled_from(INTERNAL).map(encode)))
def test_a_damaged_internal_event_is_undecodable_or_whole(raw):
    with contextlib.suppress(Undecodable):
        encode(decode(raw, Job | Opened | Parsed | ChunkResults | Tick | Outcome))


SMALL_CASES = sorted(path for path in CASES.iterdir() if path.stat().st_size < 40_000)


@settings(max_examples=500)
@given(
    damaged(st.sampled_from(SMALL_CASES).map(lambda path: path.read_bytes())),
    st.sampled_from(sorted(header.EXTENSIONS)),
)
def test_the_header_gate_names_a_format_or_refuses(data, extension):
    with contextlib.suppress(Unreadable):
        assert header.identify(data, f"a.{extension}")


@settings(max_examples=300)
@given(st.sampled_from(SMALL_CASES), st.data())
def test_a_damaged_file_has_chunks_or_a_reason_and_never_both(path, data):
    reading = examine(data.draw(damaged(st.just(path.read_bytes()))), path.name, OPTIONS)
    assert bool(reading.chunks) != bool(reading.reason)


CELLS = st.sampled_from(["", "", "7", "2025-01-01", "합계", "Name:", "a | b"]) | st.text(max_size=300)
SPANS = st.tuples(*[st.integers(0, 3)] * 4).map(lambda at: Merge(at[0], at[1], at[0] + at[2], at[1] + at[3]))


@settings(max_examples=300)
@given(st.lists(st.lists(CELLS, max_size=6), max_size=8), st.lists(SPANS, max_size=3), st.none() | st.integers(0, 9))
def test_any_grid_is_shaped_into_chunks_within_the_limit(rows, merges, header_rows):
    document = Document([Part("sheet", 1, [Grid(rows, merges, header_rows)], "Sheet")], 1)
    assert all(0 < len(each.content) <= OPTIONS.chunk_size for each in chunk(document, OPTIONS))


REPLY_KEYS = ("checked", "items", "id", "verdict", "summary", "text", "broken")
REPLIES = (
    st.text()
    | json_values(REPLY_KEYS).map(json.dumps)
    | json_values(REPLY_KEYS).map(lambda v: f"```json\n{json.dumps(v)}\n```")
)


@pytest.mark.parametrize("read", [read_card, lambda reply: read_review(reply, 2)], ids=["card", "review"])
@given(reply=REPLIES)
def test_a_random_model_reply_never_passes(read, reply):
    with pytest.raises(Malformed):
        read(reply)
