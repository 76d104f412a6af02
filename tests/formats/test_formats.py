"""What a released version stored opens whole, and what a newer one stored is refused with a clear message."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from docsluice.agents.completeness import Entry
from docsluice.index.opensearch_client import connect
from docsluice.schemas.codec import Undecodable, decode, encode
from docsluice.schemas.events import ChunkResults, DeadLetter, FileArrived, Job, Opened, Outcome, Parsed, Tick, Verdict
from docsluice.schemas.records import Batch, Record
from tests.samples import prose

SAMPLES = pytest.mark.parametrize("sample", sorted(Path(__file__).parent.glob("v*/")), ids=lambda path: path.name)
KINDS = {
    "file-arrived": FileArrived,
    "rerun": Job,
    "slow-lane": Job,
    "parsed": Parsed,
    "chunk-result": Opened | ChunkResults | Tick,
    "outcome": Outcome,
    "verdict": Verdict,
    "dead-letter": DeadLetter,
    "completeness-changelog": Entry,
    "chunks": Batch,
    "records": Record,
}


def load(path):
    return json.loads(path.read_text(encoding="utf-8"))


def holds(new, old):
    """A later release may add fields, but may lose none."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


def assert_opens_whole(deployment, expected):
    assert holds(deployment.lines("export"), expected["export"])
    assert holds(deployment.lines("status"), expected["status"])
    assert [hit["metadata"]["file_name"] for hit in deployment.lines("search", "제출")] == ["요건정의서.xlsx"]
    old = next(chunk["metadata"] for chunk in expected["export"] if chunk["metadata"]["file_name"] == "요건정의서.xlsx")
    deployment.submit({"uri": deployment.write("new.txt", prose("heliotrope")), "doc_id": old["doc_id"]})
    assert [hit["content"] for hit in deployment.lines("search", "제출 heliotrope")] == [prose("heliotrope")]


def test_there_are_samples():
    assert SAMPLES.args[1]


@SAMPLES
@pytest.mark.parametrize("topic", KINDS)
def test_events_and_table_entries(sample, topic):
    values = load(sample / "topics.json")[topic]
    assert values
    for value in values:
        assert holds(json.loads(encode(decode(value, KINDS[topic]))), json.loads(value))
    with pytest.raises(Undecodable, match="upgrade docsluice"):
        decode(json.dumps(json.loads(values[0]) | {"schema_version": 99}), KINDS[topic])


@SAMPLES
def test_the_embedded_store(sample, embedded):
    store = embedded.folder / "data" / f"{embedded.name}.sqlite"
    store.parent.mkdir()
    store.write_bytes(gzip.decompress((sample / "embedded.sqlite.gz").read_bytes()))
    assert_opens_whole(embedded, load(sample / "embedded.json"))
    with closing(sqlite3.connect(store)) as db:
        assert db.execute("SELECT count(*) FROM words WHERE words MATCH '\"제 출\"'").fetchall() == [(0,)]
        db.execute("PRAGMA user_version = 99")
    assert "upgrade docsluice" in embedded.run("ingest", embedded.inbox, status=1).stderr


@SAMPLES
def test_the_opensearch_index(sample, embedded, opensearch):
    embedded.values["opensearch"] = opensearch
    stored, name = load(sample / "opensearch.json"), f"{embedded.name}.1"
    aliases = {alias.replace("NAME", embedded.name): value for alias, value in stored["layout"]["aliases"].items()}
    with connect(embedded.settings) as client:
        client.indices.create(index=name, body=stored["layout"] | {"aliases": aliases})
        for each in stored["documents"]:
            version = {"version": each["_source"].get("record", {}).get("version", 1), "version_type": "external"}
            client.index(index=name, id=each["_id"], routing=each["_routing"], body=each["_source"], **version)
        client.indices.refresh(index=name)
        assert_opens_whole(embedded, stored)
        client.indices.put_mapping(index=name, body={"_meta": {"docsluice_format": 99}})
    assert "upgrade docsluice" in embedded.run("status", status=1).stderr
