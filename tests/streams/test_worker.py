"""What only the Kafka driver has to get right."""

import asyncio
import json
import subprocess
import sys
import urllib.request
from types import SimpleNamespace

import pytest
from prometheus_client.parser import text_string_to_metric_families

from docsluice.streams.worker import _drain
from tests.corpus import CORPUS, needs_corpus
from tests.deployment import Deployment
from tests.samples import prose
from tests.servers import wait_for


def backlog(cluster, documents, paragraphs):
    """Files whose paragraphs are one chunk each, and the chunks that each must end with."""
    cluster.values["chunk_size"] = 200
    texts = {f"{n}.txt": prose(f"file {n}", paragraphs(n)) for n in range(documents)}
    return {cluster.write(name, text): text.split("\n\n") for name, text in texts.items()}


def finished(cluster):
    return {verdict["doc_id"] for verdict in cluster.verdicts()}


def test_a_worker_does_not_start_without_allowed_folders(embedded):
    done = embedded.run("worker", status=2, kafka="127.0.0.1:1", opensearch="http://127.0.0.1:1", allow="")
    assert "DOCSLUICE_ALLOW" in done.stderr


def test_a_worker_stops_even_if_its_last_commit_never_ends():
    async def commit():  # as Faust's does while the broker is down
        try:
            await asyncio.Future()
        except asyncio.CancelledError:
            await asyncio.sleep(20)

    async def stopping():
        agent = SimpleNamespace(running=set(), consumer=SimpleNamespace(started=True, commit=commit))
        stopped, _ = await asyncio.wait([asyncio.create_task(_drain([agent]))], timeout=15)
        return [task.result() for task in stopped]

    loop = asyncio.new_event_loop()
    assert loop.run_until_complete(stopping()) == [None]
    loop.close()


STOPPED_WHILE_RESTARTING = """
import asyncio, os, signal, sys, threading
from docsluice.cli import main
from docsluice.streams import worker

async def failing(*_):
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGTERM)).start()
    raise RuntimeError

if os.environ.get("BEGAN"):
    sys.exit("it began again")
os.environ["BEGAN"], worker._work = "1", failing
sys.exit(main(["worker", "--kafka", "unused:1", "--opensearch", "http://unused", "--allow", "/unused"]))
"""


STOPPED_WHILE_LOADING = """
import os, signal, sys
from docsluice.cli import main

def stop(event, arguments):
    if event == "import" and arguments[0] == "faust":
        os.kill(os.getpid(), signal.SIGTERM)

sys.addaudithook(stop)
sys.exit(main(["worker", "--kafka", "unused:1", "--opensearch", "http://unused", "--allow", "/unused"]))
"""


@pytest.mark.parametrize("program", [STOPPED_WHILE_RESTARTING, STOPPED_WHILE_LOADING], ids=["restarts", "loads"])
def test_a_worker_that_is_told_to_stop_while_it_starts_stays_down(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr


def test_undecodable_events_are_dead_letters_and_the_next_is_processed(cluster):
    cluster.values["chunk_size"] = 200
    worker = cluster.add_worker().ready()
    uri = cluster.write("이름 #1.txt", prose("heliotrope", 3))
    bad = {
        b"\xff not json": "not JSON",
        b"[]": "Expected `object`",
        b'{"doc_id": "a"}': "missing required field `uri`",
        b'{"uri": "file:///a", "op": "upsret"}': "$.op",
        b'{"uri": "file:///a", "schema_version": 2}': "upgrade docsluice",
        json.dumps({"uri": "file:///a", "metadata": {"a": "x" * 70_000}}).encode(): "larger than 64 KiB",
    }
    for topic in ("parsed", "chunk-result", "outcome"):
        cluster.produce([b"heliotrope"], topic)
    unescaped = f"file://{cluster.inbox}/이름 #1.txt"
    cluster.produce([*bad, {"uri": uri, "doc_id": None, "extra": 1}, {"uri": unescaped}], partition=0)

    wait_for(lambda: len(cluster.verdicts()) == 2 and len(cluster.consume("dead-letter")) == len(bad) + 3)
    assert {(v["doc_id"], v["state"]) for v in cluster.verdicts()} == {(uri, "published"), (unescaped, "published")}
    letters = [json.loads(record.value) for record in cluster.consume("dead-letter")]
    errors = {letter["offset"]: letter["error"] for letter in letters if letter["topic"].endswith("file-arrived")}
    assert [cause for offset, cause in enumerate(bad.values()) if cause not in errors[offset]] == []
    assert "heliotrope" not in json.dumps(letters) + worker.log.read_text()

    with urllib.request.urlopen(f"{worker.url}/metrics") as reply:
        families = list(text_string_to_metric_families(reply.read().decode()))
    values = {(s.name, *sorted(s.labels.items())): s.value for family in families for s in family.samples}
    assert values["docsluice_chunks_total", ("result", "succeeded")] == 6
    assert values["docsluice_documents_total", ("reason", ""), ("verdict", "published")] == 2
    assert values["docsluice_documents_total", ("reason", "encrypted"), ("verdict", "unreadable")] == 0

    def table_is_empty():
        return not any({record.key: record.value for record in cluster.consume("completeness-changelog")}.values())

    wait_for(table_is_empty, 60, "the table to forget finished documents")
    worker.process.terminate()
    assert worker.process.wait(40) == 0


def test_a_lost_chunk_ends_in_fallback_at_the_deadline(cluster):
    from docsluice.agents import intake
    from docsluice.schemas.codec import encode
    from docsluice.schemas.events import ChunkResults, Opened
    from tests.samples import build, job

    cluster.values |= {"deadline_seconds": 4, "retry_seconds": 1000}
    cluster.start()
    lost = build(job(1))
    with cluster.index() as index:
        intake.admit(index, [lost.job], now=2**40)
    cluster.produce(
        [encode(Opened(lost)), encode(ChunkResults("doc", lost.id, 2, [2]))],
        "chunk-result",
        partition=_partition("doc"),
    )
    [verdict] = wait_for(cluster.verdicts)
    assert (verdict["state"], verdict["reason"], verdict["succeeded_chunks"]) == ("fallback", "deadline", 1)
    assert verdict["failed_chunks"] == [{"number": 1, "reason": "missing"}, {"number": 3, "reason": "missing"}]


def _partition(key):
    from aiokafka.partitioner import DefaultPartitioner

    return DefaultPartitioner()(key.encode(), [0, 1], [0, 1])


def test_a_worker_killed_mid_document_ends_with_every_document_whole(cluster):
    expected = backlog(cluster, 30, lambda n: 12_000 if n == 3 else 20)
    worker = cluster.add_worker().ready()
    big = list(expected)[3]
    cluster.produce({"uri": uri} for uri in expected)
    with cluster.index() as index:
        wait_for(lambda: any(key.doc_id == big for key in index.hidden()), what="part of the big file to be staged")
        worker.kill()
        assert not index.get([big])[big].finished
    cluster.add_worker()
    wait_for(lambda: finished(cluster) == expected.keys(), 110)  # less than the deadline: no retry may be needed
    assert cluster.live() == expected


def test_a_second_worker_joining_during_a_backlog_loses_nothing(cluster):
    cluster.values |= {"jobs": 1, "partitions": 4}
    expected = backlog(cluster, 3000, lambda n: 1 + n % 5)
    cluster.start()
    joining, events = cluster.add_worker(), [{"uri": uri} for uri in expected]
    cluster.produce(events)
    wait_for(lambda: "docsluice_files_arrived_total 0.0" not in _metrics(joining), 100, "the second worker to work")
    wait_for(lambda: finished(cluster) == expected.keys(), 200)
    assert {verdict["rank"][4] for verdict in cluster.verdicts()} == {0}  # nothing was left for the sweep to rescue
    assert cluster.live() == expected


def _metrics(worker):
    with urllib.request.urlopen(f"{worker.ready().url}/metrics") as reply:
        return reply.read().decode()


@needs_corpus
def test_real_files_give_the_same_chunks_on_kafka_and_embedded(cluster, tmp_path):
    paths = [path for path in (CORPUS / "real").rglob("*") if path.suffix.lower() in (".pdf", ".xlsx", ".csv", ".txt")]
    cluster.values["allow"] = str(CORPUS)
    cluster.start()
    cluster.produce({"uri": path.as_uri()} for path in paths)
    with Deployment(tmp_path / "embedded", allow=str(CORPUS)) as embedded:
        expected = embedded.submit(*(path.as_uri() for path in paths))
        wait_for(lambda: finished(cluster) == expected.keys(), 200)
        for verdict in cluster.verdicts():
            assert verdict | {"rank": None} == expected[verdict["doc_id"]] | {"rank": None}
        ours, theirs = ([chunk | {"id": None} for chunk in each.lines("export")] for each in (cluster, embedded))
    assert len(ours) > len(paths)
    assert ours == theirs
