"""Both indexes, held to the same tests."""

import threading
import unicodedata

import pytest
from msgspec.structs import replace

from docsluice.agents import records, sweep
from docsluice.agents.labels import OUR_KEYS
from docsluice.index import opensearch_layout
from docsluice.schemas.codec import Undecodable, convert
from docsluice.schemas.events import FileArrived, Status
from docsluice.schemas.records import Batch, BatchKey, IndexedChunk, chunk_id
from docsluice.schemas.states import Reason, State
from tests.samples import build, job


@pytest.fixture
def index(store):
    with store.index() as index:
        yield index


def stage(index, doc_id, contents, version=1, **metadata):
    """Stage a build, and return the record that would make it live."""
    for_job = job(version, doc_id, project=metadata.get("project", ""))
    staged = build(for_job, total=len(contents))
    staged.id = for_job.rank.build_id(str(abs(hash(doc_id))))
    shared = {"doc_id": doc_id, "file_name": "a.txt", **metadata}
    chunks = [IndexedChunk(chunk_id(staged.id, n), text, shared | {"chunk": n}) for n, text in enumerate(contents, 1)]
    batches = [Batch(BatchKey(doc_id, staged.id, at + 1), chunks[at : at + 200]) for at in range(0, len(chunks), 200)]
    assert index.stage(batches) == set()
    return replace(records.claim(None, for_job, 0), status=Status(State.PUBLISHED), live=staged, version=version)


def found(index, query, **options):
    return [hit.chunk.content for hit in index.search(query, **options)]


def test_staged_chunks_are_unseen_until_their_record_is_written(index):
    record = stage(index, "a", ["heliotrope"])
    index.put([stage(index, "b", ["marigold"])], wait=True)
    assert found(index, "heliotrope marigold") == [chunk.content for chunk in index.export()] == ["marigold"]
    assert list(index.hidden()) == [("a", record.live.id, 1)]
    index.put([record], wait=True)
    assert [chunk.content for chunk in index.export()] == ["heliotrope", "marigold"]
    assert list(index.hidden()) == []


def test_a_stale_writer_loses(index):
    first, rival = stage(index, "a", ["one"]), stage(index, "b", ["two"])
    assert index.put([first]) == set()
    assert index.put([replace(first, live=None), rival]) == {"a"}
    assert index.get(["a", "b", "c"]) == {"a": first, "b": rival}


def test_a_chunk_never_changes(index):
    record = stage(index, "a", ["first"])
    stage(index, "a", ["second"])
    assert [chunk.content for chunk in index.chunks(record.live)] == ["first"]


def test_records_are_listed_and_counted(index):
    long_id = "가" * 2000
    refused = replace(stage(index, long_id, ["x"], project="p"), status=Status(State.UNREADABLE, Reason.GARBLED))
    index.put([refused, stage(index, "a", ["y"], project="p"), stage(index, "b", ["z"])], wait=True)
    assert [record.doc_id for record in index.records(project="p")] == ["a", long_id]
    assert [record.doc_id for record in index.records(after="a", limit=1)] == ["b"]
    assert index.projects() == ["", "p"]
    assert list(index.records(State.UNREADABLE)) == [refused]
    assert index.tally() == {(State.PUBLISHED, None): 2, (State.UNREADABLE, Reason.GARBLED): 1}
    assert index.tally("") == {(State.PUBLISHED, None): 1}


def test_any_metadata_comes_back_as_it_went_in(index):
    shapes = [{"size": 7, "when": "2025-01-01", "who": {"a": [1, {"b": None}]}}, {"size": "seven", "when": "soon"}]
    index.put([stage(index, str(n), ["text"], **shape) for n, shape in enumerate(shapes)], wait=True)
    assert [
        {key: chunk.metadata[key] for key in shape} for chunk, shape in zip(index.export(), shapes, strict=True)
    ] == shapes


def test_metadata_keys_may_hold_dots(index):
    dotted = {"dc.title": "Terms", "dc.rights.group": ["legal"]}
    index.put([stage(index, "a", ["one", "two"], **dotted)], wait=True)
    assert [{key: chunk.metadata[key] for key in dotted} for chunk in index.export()] == [dotted] * 2
    if hasattr(index, "client"):
        query = {"query": {"term": {"metadata.dc.rights.group": "legal"}}}
        assert index.client.count(index=index.read_alias, body=query)["count"] == 2


def test_upstream_keys_cannot_crowd_out_our_own():
    assert opensearch_layout.definition(1)["mappings"]["properties"]["metadata"]["properties"].keys() == OUR_KEYS


def test_a_key_that_would_make_the_record_unstorable_is_refused_with_its_event():
    with pytest.raises(Undecodable, match="key"):
        convert({"uri": "file:///a", "metadata": {"outer": {"k" * 60_000: 1}}}, FileArrived)


TEXTS = {
    "제출": "서류를 창구에 제출하여야 한다.",
    unicodedata.normalize("NFD", "보존"): "기록은 다섯 해 동안 보존한다.",
    "인증": "OAuth인증을 거친다.",
    "oauth": "OAuth인증을 거친다.",
    "접수": "서류접수API",
    "닭": "통닭",
    "契約": "本契約は東京で締結された。",
    "ภาษา": "ฉันเรียนภาษาไทยทุกวัน",
    "किताब": "यह मेरी किताब है",
    "ДОГОВОР": "Этот договор подписан.",
    "cafe": "Le café est fermé.",
    "04521": "Postcode: 04521 | Rate: 7.5%",
}


def test_search_works_in_every_script(index):
    index.put([stage(index, "a", [*set(TEXTS.values()), "출제 경향", "कुतुब"])], wait=True)
    assert {query: found(index, query) for query in TEXTS} == {query: [text] for query, text in TEXTS.items()}


def test_search_ranks_filters_and_reads_file_names(index):
    a = stage(index, "a", ["red pear", "red apple", "green pear", "blue plum", "blue fig"], project="p")
    index.put([a, stage(index, "b", ["nothing"], file_name="2025_예산안_budget.xlsx")], wait=True)
    assert found(index, "red apple") == ["red apple", "red pear"]
    assert found(index, "red apple", limit=1) == ["red apple"]
    assert found(index, "예산") == found(index, "budget") == ["nothing"]
    assert found(index, "budget", project="p") == []


def test_a_query_is_never_syntax(index):
    index.put([stage(index, "a", ["heliotrope"])], wait=True)
    for query in ('"heliotrope', "NOT heliotrope", "(heliotrope* OR", "heliotrope \0", "-heliotrope ^"):
        assert found(index, query) == ["heliotrope"]
    for query in ("", " ", '"', "*", "text:*", "word " * 3000, " ".join(map(str, range(3000)))):
        assert found(index, query) == []


def test_a_polling_reader_always_sees_one_whole_version(store, index):
    size, last = 1500, 21
    reads, done = [], threading.Event()

    def read_once(reader):
        if not store.settings.opensearch:
            return [chunk.content for chunk in reader.export()]
        hits = reader.client.search(index=store.name, body={"size": 10_000, "_source": ["content"]})["hits"]["hits"]
        return [hit["_source"]["content"] for hit in hits]

    def poll():
        with store.index() as reader:
            while not done.is_set():
                contents = read_once(reader)
                reads.append((len(contents), len(set(contents)), {int(text.split()[1]) for text in contents}))

    def replace_with(version):
        record = stage(index, "a", [f"version {version} chunk {n}" for n in range(size)], version)
        assert index.put([record], wait=True) == set()
        sweep.remove_discarded(index)

    replace_with(1)
    poller = threading.Thread(target=poll)
    poller.start()
    try:
        for version in range(2, last + 1):
            replace_with(version)
    finally:
        done.set()
        poller.join()
    assert {(count, distinct, len(versions)) for count, distinct, versions in reads} == {(size, size, 1)}
    seen = [min(versions) for *_, versions in reads]
    assert seen == sorted(seen)
    assert len(set(seen)) > 5
    assert {text.split()[1] for text in read_once(index)} == {str(last)}
