"""From file event to searchable, against a plain xberg consumer; and the worker's CPU against the embedded path's."""

import asyncio
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median, median_low
from typing import NamedTuple

import orjson
from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewTopic

from benchmarks import cluster, embedded, extraction, inputs, measure, peers
from benchmarks.measure import ROUNDS, at_least, at_most, report
from docsluice.index.opensearch_client import connect
from docsluice.streams import kafka
from tests.deployment import Deployment
from tests.servers import wait_for

# Pairs of letters are what the plain consumer needs to find Korean words too.
PLAIN_INDEX = {
    "settings": {"auto_expand_replicas": "0-1", "refresh_interval": "1s"},
    "mappings": {
        "dynamic_templates": [{"names": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}],
        "properties": {"content": {"type": "text", "analyzer": "cjk"}},
    },
}


class Pass(NamedTuple):
    seconds: float
    chunks: int
    cpu: float
    servers_cpu: float
    index_bytes: float

    def describe(self, files: int) -> str:
        servers = f" and {self.servers_cpu:.1f} s in servers" if self.servers_cpu else ""
        return f"{files / self.seconds:.1f}/s ({self.chunks:,} chunks; CPU {self.cpu:.1f} s{servers})"


def on_folder(folder: Path) -> None:
    """In one round alone, the side that went first would also pay for compiling OpenSearch's code."""
    files = extraction.published(folder)
    rounds = [_round(files, files, embedded.ingest(*files).cpu) for _ in range(ROUNDS)]
    ours, theirs, embedded_cpu = zip(*rounds, strict=True)
    _compare("folder", files, median_low(ours), median_low(theirs), median(embedded_cpu), cpu_target=1.5)


def on_one_page_files(_: Path) -> None:
    files = inputs.files_in(inputs.one_page_files())
    _compare("one-page files", files, *_round(files, files[:1500], embedded.first_ingest_of_pages().cpu))


def _round(files: Sequence[Path], warm_up: Sequence[Path], embedded_cpu: float) -> tuple[Pass, Pass, float]:
    embedded_cpu -= embedded.ingest(*extraction.smallest(files)).cpu  # the worker's start-up is not counted either
    return through_docsluice(files, warm_up), through_plain_consumer(files, warm_up), embedded_cpu


def _compare(
    label: str, files: Sequence[Path], ours: Pass, theirs: Pass, embedded_cpu: float, *, cpu_target: float | None = None
) -> None:
    label, ratio = f"{label} ({len(files):,})", theirs.seconds / ours.seconds
    described = ours.describe(len(files)), f"xberg consumer {theirs.describe(len(files))}"
    report(f"Event to searchable, {label}", *described, f"{ratio:.2f}x", at_least(ratio, 2) if cpu_target else "")
    ratio = ours.cpu / embedded_cpu
    target = at_most(ratio, cpu_target) if cpu_target else ""
    report(f"Worker's CPU, {label}", f"{ours.cpu:.1f} s", f"`ingest` {embedded_cpu:.1f} s", f"{ratio:.2f}x", target)
    sizes = (f"{side.index_bytes / len(files) / 1000:,.1f} kB a file" for side in (ours, theirs))
    report(f"Index size, {label}", next(sizes), f"xberg consumer {next(sizes)}")


def through_docsluice(files: Sequence[Path], warm_up: Sequence[Path]) -> Pass:
    with cluster.deployment(kafka=cluster.kafka_address()) as on:
        worker = on.add_worker().ready().process.pid
        cluster.follow(on, [cluster.event(file, "warm") for file in warm_up])
        cpu, servers = measure.cpu_so_far(worker), cluster.servers_cpu()
        timings = cluster.follow(on, [cluster.event(file, "timed") for file in files])
        cpu, servers = measure.cpu_so_far(worker) - cpu, cluster.servers_cpu() - servers
        size = _index_bytes(on) * len(files) / (len(files) + len(warm_up))
    if unpublished := sum(not timing.chunks for timing in timings):
        raise SystemExit(f"the worker did not publish {unpublished} files")
    return Pass(cluster.span(timings), sum(timing.chunks for timing in timings), cpu, servers, size)


def through_plain_consumer(files: Sequence[Path], warm_up: Sequence[Path]) -> Pass:
    with cluster.deployment(kafka=cluster.kafka_address()) as on, connect(on.settings) as client:
        name, processes = f"{on.name}.plain", len(os.sched_getaffinity(0))
        client.indices.create(index=name, body=PLAIN_INDEX)
        asyncio.run(_create_topic(on, name, processes))
        with _plain_consumers(on, name, processes) as (ids, logs):

            def total(field: str) -> int:
                return sum(line[field] for log in logs for line in _lines(log))

            def drain(batch: Sequence[Path], label: str) -> tuple[float, int]:
                events, chunks, began = total("events") + len(batch), total("chunks"), time.time()
                asyncio.run(_send(name, [cluster.event(file, label)[1] for file in batch], processes))
                wait_for(lambda: time.sleep(0.4) or total("events") >= events, 3600, "the plain consumers")
                indexed = max(line["time"] for log in logs for line in _lines(log) if line["events"])
                refreshing = time.time()
                client.indices.refresh(index=name)
                return indexed - began + time.time() - refreshing, total("chunks") - chunks

            wait_for(lambda: all(_lines(log)[-1:] and _lines(log)[-1]["partitions"] == 1 for log in logs), 120)
            drain(warm_up, "warm")
            cpu, servers = sum(map(measure.cpu_so_far, ids)), cluster.servers_cpu()
            seconds, chunks = drain(files, "timed")
            cpu, servers = sum(map(measure.cpu_so_far, ids)) - cpu, cluster.servers_cpu() - servers
        return Pass(seconds, chunks, cpu, servers, _index_bytes(on) * len(files) / (len(files) + len(warm_up)))


def _index_bytes(on: Deployment) -> int:
    """Of the segments that searches use. The store's own figure also counts those that a merge has replaced."""
    with connect(on.settings) as client:
        segments = client.cat.segments(index=f"{on.name}.*", format="json", bytes="b")
    return sum(int(each["size"]) for each in segments if each["searchable"] == "true" and each["prirep"] == "p")


@contextmanager
def _plain_consumers(on: Deployment, name: str, count: int) -> Iterator[tuple[list[int], list[Path]]]:
    command = [peers.python("xberg"), peers.PROGRAMS / "consumer.py", on.settings.kafka, on.settings.opensearch, name]
    with ExitStack() as stack:
        logs = [stack.enter_context(tempfile.NamedTemporaryFile()) for _ in range(count)]
        ids = []
        for log in logs:
            process = stack.enter_context(subprocess.Popen([*command, str(on.settings.chunk_size)], stdout=log))
            stack.callback(process.kill)
            ids.append(process.pid)
        yield ids, [Path(log.name) for log in logs]


def _lines(log: Path) -> list[dict[str, float]]:
    return [orjson.loads(line) for line in log.read_bytes().split(b"\n")[:-1]]


async def _create_topic(on: Deployment, name: str, partitions: int) -> None:
    async with kafka.admin(on.settings) as admin:
        await admin.create_topics([NewTopic(name, partitions, 1)])


async def _send(topic: str, values: Sequence[bytes], partitions: int) -> None:
    async with AIOKafkaProducer(bootstrap_servers=cluster.kafka_address()) as producer:
        for position, value in enumerate(values):
            await producer.send(topic, value, partition=position % partitions)
