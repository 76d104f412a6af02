"""Every metric. Labels are bounded, and every counter starts at zero.

Counters belong to one process, and add up over workers. Gauges describe the whole pipeline, and are absent until read.
"""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, Metric, disable_created_metrics
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from docsluice.agents import model_calls
from docsluice.agents.publish import Settled
from docsluice.index import Index
from docsluice.schemas.events import ChunkResults, FileArrived
from docsluice.schemas.states import REASONS, Failure, State
from docsluice.streams.topics import Role

disable_created_metrics()  # type: ignore[no-untyped-call]
REGISTRY = CollectorRegistry()
SECONDS = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600, 14_400)
ENDINGS = [(state, reason) for state, reasons in REASONS.items() for reason in reasons or (None,)]
STANDINGS = [(State.PENDING, None), *(ending for ending in ENDINGS if ending[0] is not State.SUPERSEDED)]

FILES_ARRIVED = Counter("docsluice_files_arrived", "File events taken in", registry=REGISTRY)
CHUNKS = Counter("docsluice_chunks", "Chunks through enrich, by result", ["result"], registry=REGISTRY)
DOCUMENTS = Counter("docsluice_documents", "Finished revisions, by verdict", ["verdict", "reason"], registry=REGISTRY)
DEAD_LETTERS = Counter("docsluice_dead_letters", "Events that could not be handled", registry=REGISTRY)
STAGE_SECONDS = Histogram(
    "docsluice_stage_seconds",
    "From an event entering a role's topic until the role has handled it",
    ["role"],
    buckets=SECONDS,
    registry=REGISTRY,
)
VERDICT_SECONDS = Histogram(
    "docsluice_verdict_seconds", "From a file event to its first verdict", buckets=SECONDS, registry=REGISTRY
)
CONSUMING = Gauge("docsluice_role_consuming", "1 if this worker consumes for the role", ["role"], registry=REGISTRY)
LAG = Gauge("docsluice_consumer_lag", "Events that a role has yet to commit", ["role"], registry=REGISTRY)
OBSERVED = Gauge(
    "docsluice_observed_timestamp_seconds", "When gauges were last read from a source", ["source"], registry=REGISTRY
)

_CHUNKS = {result: CHUNKS.labels(result) for result in ("succeeded", *Failure)}
_DOCUMENTS = {(state, reason): DOCUMENTS.labels(state, reason or "") for state, reason in ENDINGS}
_UNCHANGED = DOCUMENTS.labels("unchanged", "")
_STAGES = {role: STAGE_SECONDS.labels(role) for role in Role}


class _ModelCalls(Collector):
    def collect(self) -> Iterator[Metric]:
        calls = CounterMetricFamily("docsluice_model_calls", "Model calls, by result", labels=["step", "result"])
        for step in model_calls.STEPS:
            for result in model_calls.RESULTS:
                calls.add_metric([step, result], model_calls.CALLS[step, result])
        yield calls


class Census(Collector):
    """Where documents stand. It is read from the index, so a restart changes nothing, and by one worker at a time."""

    def __init__(self) -> None:
        self._families: list[Metric] = []

    def collect(self) -> list[Metric]:
        return self._families

    def take(self, index: Index) -> None:
        tally, times = index.tally(), index.milestones()
        standing = GaugeMetricFamily("docsluice_documents_now", "Documents in each state", labels=["state", "reason"])
        for state, reason in STANDINGS:
            standing.add_metric([state, reason or ""], tally.get((state, reason), 0))
        self._families = [
            standing,
            GaugeMetricFamily(
                "docsluice_last_publish_timestamp_seconds",
                "When a new revision last went live; 0 if none ever has",
                times.last_publish or 0,
            ),
            GaugeMetricFamily(
                "docsluice_oldest_pending_timestamp_seconds",
                "Since when the oldest pending document has waited; 0 if none waits",
                times.oldest_pending or 0,
            ),
        ]
        OBSERVED.labels("index").set_to_current_time()

    def withdraw(self) -> None:
        self._families = []


CENSUS = Census()
REGISTRY.register(CENSUS)
REGISTRY.register(_ModelCalls())


def count(event: FileArrived | ChunkResults | Settled) -> None:
    match event:
        case FileArrived():
            FILES_ARRIVED.inc()
        case ChunkResults():
            _CHUNKS["succeeded"].inc(len(event.succeeded))
            for chunk in event.failed:
                _CHUNKS[chunk.reason].inc()
        case Settled(verdict=verdict):
            if event.repeated:
                return
            unchanged = verdict.unchanged or event.refused_before
            (_UNCHANGED if unchanged else _DOCUMENTS[verdict.state, verdict.reason]).inc()
            if verdict.rank.run == 0:  # a later run keeps the first one's timestamp
                VERDICT_SECONDS.observe(max(0, time.time() - verdict.rank.timestamp / 1000))


def time_stage(role: Role, entered: float) -> None:
    _STAGES[role].observe(max(0, time.time() - entered))


def note_lag(positions: Mapping[Role, Mapping[Any, tuple[int, int]]]) -> None:
    for role, partitions in positions.items():
        LAG.labels(role).set(sum(max(0, end - done) for done, end in partitions.values()))
    OBSERVED.labels("kafka").set_to_current_time()
