"""Replay and reindex."""

import asyncio
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress

import pytest
from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from docsluice.agents import intake
from docsluice.index.opensearch_client import connect
from docsluice.index.opensearch_rebuild import Rebuild
from docsluice.schemas.events import FileArrived
from docsluice.schemas.states import SetupError, Unavailable
from docsluice.streams import kafka
from docsluice.streams.pipeline import open_pipeline
from docsluice.streams.reindex import reindex
from tests.samples import CIPHERTEXT, job, prose
from tests.servers import wait_for


def picture(deployment):
    """What users see: the live text with its metadata, and where each document stands."""
    with deployment.index() as index:
        chunks = [(chunk.content, chunk.metadata) for chunk in index.export()]
        return chunks, {record.doc_id: (record.status.state, record.status.reason) for record in index.records()}


def fill(deployment, submit):
    """A document of each kind: published, replaced, deleted, refused, and refused with older text still live."""
    deployment.values["chunk_size"] = 200
    uris = {name: deployment.write(f"{name}.txt", prose(name, 3)) for name in ("kept", "new", "deleted", "stale")}
    submit(*({"uri": uri, "doc_id": name, "project": name} for name, uri in uris.items()))
    deployment.write("new.txt", prose("newer", 2))
    deployment.write("stale.txt", CIPHERTEXT)
    submit(
        {"uri": uris["new"], "doc_id": "new", "project": "new"},
        {"uri": uris["stale"], "doc_id": "stale", "project": "stale"},
        {"uri": uris["deleted"], "doc_id": "deleted", "op": "delete"},
        {"uri": deployment.write("locked.txt", CIPHERTEXT), "doc_id": "locked"},
    )
    assert {name: len(chunks) for name, chunks in deployment.live().items()} == {"kept": 3, "new": 2, "stale": 3}
    return picture(deployment)


def without_workers(deployment):
    """Submits as `ingest` does: in this process, with copies to the journal."""

    def submit(*events):
        with open_pipeline(deployment.settings, here=True) as pipeline:
            return list(pipeline.submit(FileArrived(**event) for event in events))

    return submit


def indexes(cluster):
    with connect(cluster.settings) as client:
        return sorted(name.rpartition(".")[2] for name in client.indices.get(index=f"{cluster.name}.*"))


def delete_index(cluster):
    with connect(cluster.settings) as client:
        client.indices.delete(index=f"{cluster.name}.*")


def expire(cluster, topic):
    async def deleting():
        async with kafka.admin(cluster.settings) as client:
            policy = {"cleanup.policy": "compact,delete"}
            await client.alter_configs([ConfigResource(ConfigResourceType.TOPIC, f"{cluster.name}.{topic}", policy)])
            partitions = (TopicPartition(f"{cluster.name}.{topic}", number) for number in range(2))
            await client.delete_records({partition: RecordsToDelete(-1) for partition in partitions})

    def deleted():
        with suppress(Unavailable):  # the new policy takes a moment
            asyncio.run(deleting())
            return True

    wait_for(deleted, 30, "Kafka to drop the messages")


def test_replaying_twice_changes_nothing_and_new_rules_reach_old_files(embedded):
    before = fill(embedded, embedded.submit)
    for _ in range(2):
        assert [line["doc_id"] for line in embedded.lines("replay")] == ["kept", "locked", "new", "stale"]
        assert picture(embedded) == before
    assert embedded.lines("replay", "--since", "2999-01-01") == []
    [line] = embedded.lines("replay", "--project", "kept", "--since", "2020-01-01T00:00Z", chunk_size=2000)
    assert (line["doc_id"], line["live_chunks"]) == ("kept", 1)
    assert "--since" in embedded.run("replay", "--since", "yesterday", status=2).stderr


def test_the_embedded_store_is_reindexed_from_its_chunks(embedded):
    def damage(sql):
        with closing(sqlite3.connect(embedded.folder / f"data/{embedded.name}.sqlite")) as db, db:
            db.execute(sql)

    before = fill(embedded, embedded.submit)
    shutil.rmtree(embedded.inbox)
    damage("DROP TABLE words")
    assert embedded.lines("reindex") == [{"documents": 5, "chunks": 8, "missing": []}]
    assert picture(embedded) == before
    assert len(embedded.lines("search", "stale")) == 3

    damage("DELETE FROM chunks WHERE content LIKE 'Clause 1 of kept%'")
    assert "1 document:\n  kept" in embedded.run("reindex", status=1).stderr
    assert embedded.lines("reindex", "--allow-missing")[0]["missing"] == ["kept"]
    assert "kept" not in embedded.live()


def test_on_kafka_the_index_comes_back_and_replay_changes_nothing(cluster):
    before = fill(cluster, cluster.submit)
    away = cluster.inbox.rename(cluster.folder / "away")
    delete_index(cluster)
    assert cluster.lines("reindex") == [{"documents": 5, "chunks": 8, "missing": []}]
    assert picture(cluster) == before

    away.rename(cluster.inbox)
    for _ in range(2):
        assert [line["doc_id"] for line in cluster.lines("replay", "--wait")] == ["kept", "locked", "new", "stale"]
        assert picture(cluster) == before

    # Online: searches never fail or see part of a document, and what is published meanwhile is kept.
    stop, seen, sent = threading.Event(), set(), []

    def searching():
        with cluster.index() as index:
            while not stop.wait(0.02):
                try:
                    seen.add(len(index.search("kept")))
                except Unavailable as error:
                    seen.add(error)

    def sending():
        with open_pipeline(cluster.settings) as pipeline:
            while not stop.wait(0.1):
                sent.append(cluster.write(f"more-{len(sent)}.txt", prose("more", 2)))
                list(pipeline.submit([FileArrived(sent[-1])]))

    threads = [threading.Thread(target=searching), threading.Thread(target=sending)]
    for thread in threads:
        thread.start()
    try:
        wait_for(lambda: len(cluster.live()) > 3, 60, "traffic")
        cluster.run("reindex")
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    assert (seen, indexes(cluster)) == ({3}, ["3"])
    wait_for(lambda: all(len(cluster.live().get(uri, ())) == 2 for uri in sent[::-1]), 90, "every document")

    # With no records, replay goes by the topic alone. The text that a refused file left live needs reindex.
    delete_index(cluster)
    states = {line["doc_id"]: (line["state"], line["reason"]) for line in cluster.lines("replay", "--wait")}
    assert states == before[1] | dict.fromkeys(sent, ("published", None))
    assert "stale" not in cluster.live()

    expire(cluster, "file-arrived")
    refusal = cluster.run("replay", status=1).stderr
    assert f"retention has dropped events of {cluster.name}.file-arrived" in refusal
    assert "\n  deleted" in refusal
    assert len(cluster.lines("replay", "--wait", "--allow-missing", "--project", "kept")) == 1


def test_an_index_that_was_created_empty_meanwhile_is_merged(cluster):
    submit = without_workers(cluster)
    fill(cluster, submit)
    delete_index(cluster)
    submit(
        {"uri": cluster.write("later.txt", prose("later")), "doc_id": "later"},
        {"uri": (cluster.inbox / "stale.txt").as_uri(), "doc_id": "stale", "project": "stale"},
        {"uri": (cluster.inbox / "new.txt").as_uri(), "doc_id": "new", "op": "delete"},
    )
    for _ in range(2):
        reindex(cluster.settings)
        assert {name: len(chunks) for name, chunks in cluster.live().items()} == {"kept": 3, "later": 1, "stale": 3}
    surviving = {record.key: record.value for record in cluster.consume("chunks")}
    assert not [value for value in surviving.values() if value and (b"newer" in value or b"of deleted" in value)]


def test_what_is_written_up_to_the_last_moment_is_caught_up(cluster, monkeypatch):
    def block_old(self, real=Rebuild.block_old):
        cluster.write("a.txt", prose("replaced"))
        submit(event, {"uri": event["uri"], "doc_id": "b", "op": "delete"})
        with cluster.index() as index:
            intake.admit(index, [job(1, "claimed")], 0)
            real(self)
            with pytest.raises(Unavailable):
                intake.admit(index, [job(1, "too late")], 0)

    submit = without_workers(cluster)
    event = {"uri": cluster.write("a.txt", prose("a")), "doc_id": "a"}
    submit(event, event | {"doc_id": "b"})
    monkeypatch.setattr(Rebuild, "block_old", block_old)
    reindex(cluster.settings)
    assert cluster.live() == {"a": [prose("replaced")]}
    assert picture(cluster)[1] == {"a": ("published", None), "b": ("deleted", None), "claimed": ("pending", None)}


def test_a_reindex_that_fails_or_is_killed_loses_nothing(cluster, monkeypatch):
    def failing(_):
        raise Unavailable("down")

    submit = without_workers(cluster)
    event = {"uri": cluster.write("a.txt", prose("a")), "doc_id": "a"}
    submit(event)
    with monkeypatch.context() as patch, pytest.raises(Unavailable):
        patch.setattr(Rebuild, "swap", failing)
        reindex(cluster.settings)
    assert indexes(cluster) == ["1"]
    assert submit(event)[0].unchanged

    for step in ("swap", "delete_old"):
        dying = (
            "import os; from docsluice.cli import main; from docsluice.index.opensearch_rebuild import Rebuild;"
            f"Rebuild.{step} = lambda _: os._exit(9); main(['reindex'])"
        )
        assert subprocess.run([sys.executable, "-c", dying], env=cluster.environment()).returncode == 9
        assert (len(indexes(cluster)), cluster.live()) == (2, {"a": [prose("a")]})
    reindex(cluster.settings)
    assert len(indexes(cluster)) == 1
    assert submit(event)[0].unchanged


def test_what_retention_dropped_is_named(cluster):
    submit = without_workers(cluster)
    submit({"uri": cluster.write("a.txt", prose("a")), "doc_id": "early"})
    expire(cluster, "chunks")
    submit({"uri": cluster.write("b.txt", prose("b")), "doc_id": "late"})
    with pytest.raises(SetupError, match=r"chunks lacks chunks of 1 document:\n  early\n"):
        reindex(cluster.settings)
    assert (indexes(cluster), sorted(cluster.live())) == (["1"], ["early", "late"])

    assert reindex(cluster.settings, allow_missing=True).missing == ["early"]
    assert sorted(cluster.live()) == ["late"]
    with cluster.index() as index:
        assert index.due(2**40, 0, 10) == ["early"]

    expire(cluster, "records")
    delete_index(cluster)
    with pytest.raises(SetupError, match=r"has lost the records of at least 1 document:\n  late\n"):
        reindex(cluster.settings)
    assert indexes(cluster) == []
