"""One Kafka and one OpenSearch for all parts of a run, and a warmed worker on them."""

import asyncio
import atexit
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import orjson
from aiokafka import AIOKafkaProducer

from benchmarks import measure
from docsluice.schemas.settings import Settings
from docsluice.streams import kafka
from docsluice.streams.topics import Topic
from tests import servers
from tests.deployment import Deployment

DEFAULTS = {name: getattr(Settings(), name) for name in ("partitions", "sweep_seconds", "session_seconds")}

_started = ExitStack()
atexit.register(_started.close)
_server_ids: list[int] = []


class Timing(NamedTuple):
    sent: float
    searchable: float
    chunks: int


@cache
def kafka_address() -> str:
    if address := os.environ.get("TEST_KAFKA"):
        return address
    _server_ids.append((server := _started.enter_context(servers.Kafka())).process.pid)
    return server.address


@cache
def opensearch_url() -> str:
    if url := os.environ.get("TEST_OPENSEARCH"):
        return url
    _server_ids.append((server := _started.enter_context(servers.OpenSearch())).process.pid)
    return server.url


def servers_cpu() -> float:
    """Of the servers that this run started."""
    return sum(map(measure.cpu_so_far, _server_ids))


@contextmanager
def deployment(**values: object) -> Iterator[Deployment]:
    """With default settings, and nothing running yet."""
    values = DEFAULTS | {"allow": "/", "opensearch": opensearch_url()} | values
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder), **values) as made:
        try:
            yield made
        finally:
            while made.workers:  # or their logs would be printed
                made.workers.pop().kill()


def event(file: Path, label: str) -> tuple[str, bytes]:
    """A new label makes a new document of the same file."""
    doc_id = f"{label}:{file.as_uri()}"
    return doc_id, orjson.dumps({"uri": file.as_uri(), "doc_id": doc_id})


def follow(
    on: Deployment, events: Sequence[tuple[str, bytes]], *, at: Sequence[float] = (), partition: int | None = None
) -> list[Timing]:
    """Send each event, `at` so many seconds from now or at once. A verdict is sent once searches show its document."""

    async def following() -> list[Timing]:
        topic, sent, verdicts = Topic.FILE_ARRIVED.named(on.name), {}, {}
        async with (
            kafka.admin(on.settings) as admin,
            kafka.reader(on.settings) as consumer,
            AIOKafkaProducer(bootstrap_servers=kafka_address()) as producer,
        ):
            consumer.assign(partitions := (await kafka.partitions(admin, on.name))[Topic.VERDICT])
            for each, end in (await consumer.end_offsets(partitions)).items():
                consumer.seek(each, end)
            began = time.time()
            for position, (doc_id, value) in enumerate(events):
                if at:
                    await asyncio.sleep(began + at[position] - time.time())
                sent[doc_id] = time.time()
                await producer.send(topic, value, doc_id.encode(), partition)
            while len(verdicts) < len(sent):
                if not (batches := await consumer.getmany(timeout_ms=600_000)):
                    raise SystemExit(f"no verdict in ten minutes:\n{on.workers[-1].log.read_text()[-2000:]}")
                for record in (record for batch in batches.values() for record in batch):
                    if (verdict := orjson.loads(record.value))["doc_id"] in sent:
                        verdicts[verdict["doc_id"]] = record.timestamp / 1000, verdict["live_chunks"]
                await asyncio.sleep(0.3)  # the worker stamps the time, so there is no need to compete with it
        return [Timing(sent[doc_id], *verdicts[doc_id]) for doc_id, _ in events]

    return asyncio.run(following())


def span(timings: Sequence[Timing]) -> float:
    return max(timing.searchable for timing in timings) - timings[0].sent
