"""Vectors in both indexes."""

import pytest
from msgspec.structs import replace

from docsluice.agents import records
from docsluice.index.fusion import fuse
from docsluice.schemas.events import Status
from docsluice.schemas.records import Batch, BatchKey, Hit, IndexedChunk, chunk_id
from docsluice.schemas.states import SetupError, State
from tests.deployment import Deployment
from tests.samples import build, job

EMBEDDING = {"embedding_name": "vectors", "model_url": "http://127.0.0.1:1/v1"}  # never called


def stage(index, doc_id, vectors, version=1, text="text", **metadata):
    for_job = job(version, doc_id, project=metadata.get("project", ""))
    staged = build(for_job, total=len(vectors))
    shared = {"doc_id": doc_id, "file_name": "a.txt", "embedding_model": "vectors", **metadata}
    chunks = [
        IndexedChunk(chunk_id(staged.id, n), text, shared | {"chunk": n}, vector) for n, vector in enumerate(vectors, 1)
    ]
    assert index.stage([Batch(BatchKey(doc_id, staged.id, 1), chunks)]) == set()
    return replace(records.claim(None, for_job, 0), status=Status(State.PUBLISHED), live=staged, version=version)


@pytest.mark.parametrize("switched_on", ["from the start", "later"])
def test_hidden_revisions_do_not_crowd_out_live_ones(store, switched_on):
    if switched_on == "later":
        store.index().close()
    store.values |= EMBEDDING
    with store.index() as index:
        assert index.search("nothing", vector=[1, 0, 0]) == []
        for version in (2, 3, 4):
            stage(index, "a", [[1, 0, n / 1000] for n in range(60)], version)
        live = [
            stage(index, "a", [[1, 1 + n, 0] for n in range(10)], project="north"),
            stage(index, "b", [[-1, 0, 1]], text="heliotrope", project="south"),
            stage(index, "c", [[1, 0, 0]], embedding_model="an earlier one"),
            stage(index, "d", [None]),
        ]
        index.put(live, wait=True)

        def found(query, **options):
            return [hit.chunk.id for hit in index.search(query, vector=[1, 0, 0], **options)]

        nearest, worded = [chunk_id(live[0].live.id, n) for n in range(1, 11)], chunk_id(live[1].live.id, 1)
        assert found("unmatched") == nearest
        assert found("heliotrope", limit=3) == [worded, *nearest[:2]]
        assert found("unmatched", project="south") == [worded]
        assert [chunk.embedding for chunk in index.export()][:2] == [[1, 1, 0], [1, 2, 0]]


def test_vectors_of_another_length_are_refused_with_advice(tmp_path, opensearch):
    with Deployment(tmp_path, opensearch=opensearch, **EMBEDDING) as deployment, deployment.index() as index:
        stage(index, "a", [[1, 0, 0]])
        with pytest.raises(SetupError, match="holds vectors of 3 dimensions"):
            stage(index, "b", [[1, 0]])


def test_a_result_never_mixes_two_revisions():
    old, new = (Hit(1, IndexedChunk(chunk_id(name, 1), name, {"doc_id": "a"})) for name in ("old", "new"))
    assert [hit.chunk.content for hit in fuse([old], [new])] == ["old"]
