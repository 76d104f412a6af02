"""Each step's particulars, on the embedded driver."""

import time
from itertools import pairwise

import pytest
from msgspec.structs import replace

from docsluice.agents import intake
from docsluice.agents.enrich import enrich
from docsluice.agents.search import search
from docsluice.schemas import settings
from docsluice.schemas.codec import encode
from docsluice.schemas.events import FileArrived, Job, Parsed, Rank
from docsluice.schemas.states import Failure, UsageError
from tests.fake_model import Reply, restored, reviewed
from tests.models.documents import exported, run, standings, table_pdf, unruled_pdf
from tests.samples import prose


def read(deployment, content, name="a.txt"):
    job = Job(FileArrived(deployment.write(name, content)), Rank(0, 1, 0, 0))
    return [event for event in intake.read(intake.Task(job), deployment.settings) if isinstance(event, Parsed)]


def failures(deployment, events, **changes):
    with deployment.index() as index:
        results = enrich(index, events, replace(deployment.settings, **changes))
    return {chunk.reason for each in results for chunk in each.failed}


def test_with_no_step_on_nothing_is_sent(embedded, model):
    embedded.values |= model.settings()
    [verdict] = run(embedded, {"a.pdf": table_pdf("plain")})["a.pdf"]
    assert {verdict["findings"]["gates"][step] for step in ("refine", "card", "review", "embedding")} == {
        "switched_off"
    }
    assert embedded.lines("search", "bolt") and model.calls == []


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"model_steps": "card"}, "needs `model_url` and `model_name`"),
        ({"model_steps": "card,reveiw", "model_url": "http://m/v1", "model_name": "m"}, "not reveiw"),
        ({"embedding_name": "e"}, "needs `model_url`"),
        ({"model_url": "m:8000/v1"}, "must look like"),
        ({"model_url": "http://user:password@m/v1"}, "no user"),
    ],
)
def test_a_misconfigured_step_is_refused_at_start(values, message):
    with pytest.raises(UsageError, match=message):
        settings.load(values)


def test_a_worker_without_the_step_does_not_pass_it(embedded, model):
    embedded.values |= model.settings("review")
    assert failures(embedded, read(embedded, prose("a")), model_steps="") == {Failure.SETTINGS_DIFFER}


def test_an_unruled_table_gets_its_column_names_and_keeps_its_prose(embedded, model):
    embedded.values |= model.settings("refine") | {"chunk_size": 600}
    names = {"columns": ["Part", "Code", "Stock", "Price"]}
    model.fault = lambda call: Reply(restored(call.data["lines"]) | names)
    assert standings(run(embedded, {"a.pdf": unruled_pdf()})["a.pdf"]) == ["published", "published"]
    chunks = [chunk.content for chunk in exported(embedded)["a.pdf"]]
    text = "\n".join(chunks)
    assert "\nPart: washer | Code: 101 | Stock: 8 | Price: 1.50\n" in text and text.count("Code: ") == 24
    assert "seven years" in chunks[0] and "thirty days" in chunks[-1] and max(map(len, chunks)) <= 600

    calls = len(model.calls)
    assert [verdict["unchanged"] for verdict in run(embedded, {"a.pdf": unruled_pdf()})["a.pdf"]] == [True]
    assert standings(run(embedded, {"small.pdf": unruled_pdf(rows=5)})["small.pdf"]) == ["published"]
    assert len(model.calls) == calls


def test_only_changed_chunks_are_sent_again(store, model):
    store.values |= model.settings("card,review", embeddings=True) | {"chunk_size": 200}
    run(store, {"a.txt": prose("a", 20)})
    assert [len(call.data) for call in model.asked("embedding")].count(8) == 2
    before, model.calls = exported(store)["a.txt"], []
    run(store, {"a.txt": prose("new") + "\n\n" + prose("a", 20)})
    assert [(call.step, call.text.count("Clause")) for call in model.calls] == [
        ("card", 1),
        ("review", 1),
        ("embedding", 1),
    ]
    assert [chunk.embedding for chunk in exported(store)["a.txt"][1:]] == [chunk.embedding for chunk in before]

    # A new policy judges all text again, withdrawing what it blocks. Vectors outlast it, but not a new model.
    store.values["review_prompt"], model.calls = "No talk of parcels.", []
    assert not run(store, {"a.txt": prose("a", 20)})["a.txt"][0]["unchanged"]
    assert model.asked("review")[0].body["messages"][0]["content"].endswith("No talk of parcels.")
    assert not model.asked("embedding")
    store.values["embedding_name"] = "another"
    run(store, {"a.txt": prose("a", 20)})
    assert sum(len(call.data) for call in model.asked("embedding")) == 20
    model.fault = lambda call: Reply(reviewed(call, "block")) if call.step == "review" else None
    assert [(line["reason"], line["live_chunks"]) for line in store.lines("retry", "a.txt")] == [("review_blocked", 0)]


def test_a_dump_is_reviewed_but_gets_no_cards_or_vectors(embedded, model):
    embedded.values |= model.settings("card,review", embeddings=True)
    run(embedded, {"a.csv": "id,reading,time\n" + "".join(f"{n},{n * 37 % 101}.5,{n * 60}\n" for n in range(300))})
    chunks = exported(embedded)["a.csv"]
    kinds = {("dump" in c.metadata, "card" in c.metadata, bool(c.embedding), c.metadata["review"]) for c in chunks}
    assert kinds == {(False, True, True, "pass"), (True, False, False, "pass")}


@pytest.mark.parametrize("vectors", [[[0, 0]], [[]], [[float("nan"), 1]], [["1"]], [[1e99]], [[1] * 4097], [[1], [1]]])
def test_a_bad_vector_fails(embedded, model, vectors):
    embedded.values |= model.settings(embeddings=True)
    model.fault = lambda call: Reply(vectors)
    assert failures(embedded, read(embedded, prose("a"))) == {Failure.EMBEDDING_FAILED}


def test_batches_stay_small_with_the_longest_vectors(embedded, model, monkeypatch):
    embedded.values |= model.settings("card", embeddings=True) | {"chunk_size": 8000}
    longest = {"readable": True, "summary": "요약" * 5000}
    model.fault = lambda call: Reply(longest if call.step == "card" else [[-1.23456789e-5] * 4096] * len(call.data))
    events, sizes = read(embedded, "창고는 모든 출하 기록을 칠 년 동안 보관하여야 한다. " * 4000), []
    with embedded.index() as index:
        monkeypatch.setattr(index, "stage", lambda batches: sizes.extend(map(len, map(encode, batches))) or set())
        enrich(index, events, embedded.settings)
    assert len(sizes) == len(events) > 1 and 600_000 < max(sizes) < 750_000


def test_retry_after_holds_back_every_call(embedded, model):
    embedded.values |= model.settings("card") | {"chunk_size": 200, "model_concurrency": 1}
    model.fault = lambda call: Reply(status=429, headers={"Retry-After": "1"}) if len(model.calls) == 1 else None
    assert failures(embedded, read(embedded, prose("a", 3))) == set()
    assert len(model.calls) == 4 and next(b.at - a.at for a, b in pairwise(model.calls)) >= 1


@pytest.mark.parametrize("status", [None, 401, 404, 429, 500])
def test_an_outage_ends_a_run_and_the_next_resumes_it(embedded, model, status):
    embedded.values |= model.settings("review") | {"model_patience_seconds": 0, "model_api_key": "hush"}
    embedded.write("a.txt", prose("a"))
    model.fault = lambda call: Reply(status=status, raw=b"zinnia")
    if status is None:
        model.stop()
    error = embedded.run("ingest", embedded.inbox, status=1).stderr
    assert f"the model at {model.url}" in error and "zinnia" not in error and "hush" not in error
    with embedded.index() as index:
        assert [(record.status.state, record.failures) for record in index.records()] == [("pending", 0)]
    model.fault = lambda call: None
    if status is None:
        model.start()
    assert standings(embedded.submit().values()) == ["published"]
    assert model.calls[-1].headers["Authorization"] == "Bearer hush"


def test_a_document_that_always_times_out_soon_stops_calling(embedded, model):
    embedded.values |= model.settings("card") | {"chunk_size": 200, "model_seconds": 0.1, "model_concurrency": 4}
    model.fault = lambda call: Reply(delay=1) if call.step == "card" else None
    assert failures(embedded, read(embedded, prose("a", 100))) == {Failure.CARD_FAILED}
    time.sleep(0.1)
    assert len(model.asked("card")) <= 3 * 8


def test_search_finds_by_meaning_and_by_keyword_alone_in_an_outage(store, model):
    store.values |= model.settings(embeddings=True)
    run(store, {"a.txt": "The heliotrope grows beside the gate.", "b.txt": "The marigold grows in a pot."})
    assert [hit["metadata"]["doc_id"] for hit in store.lines("search", "marigolds")] == ["b.txt", "a.txt"]
    model.stop()
    with store.index() as index:
        assert [len(search(index, store.settings, query)) for query in ("marigolds", "marigold")] == [0, 1]
