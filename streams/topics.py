"""The topics, who reads each, and where an event goes."""

from enum import StrEnum
from typing import NamedTuple

from docsluice.schemas.codec import encode
from docsluice.schemas.events import ChunkResults, DeadLetter, FileArrived, Job, Opened, Outcome, Parsed, Tick, Verdict

Event = FileArrived | Job | Opened | Parsed | ChunkResults | Tick | Outcome | Verdict | DeadLetter


class Topic(StrEnum):
    FILE_ARRIVED = "file-arrived"
    RERUN = "rerun"
    SLOW_LANE = "slow-lane"
    PARSED = "parsed"
    CHUNK_RESULT = "chunk-result"
    OUTCOME = "outcome"
    VERDICT = "verdict"
    DEAD_LETTER = "dead-letter"
    CHANGELOG = "completeness-changelog"
    CHUNKS = "chunks"
    RECORDS = "records"

    def named(self, name: str) -> str:
        return f"{name}.{self}"


class Role(StrEnum):
    """In the order that work flows. Each is a consumer group."""

    INTAKE = "intake"
    SLOW_LANE = "slow-lane"
    ENRICH = "enrich"
    COMPLETENESS = "completeness"
    PUBLISH = "publish"

    def group(self, name: str) -> str:
        return f"{name}.{self}"


READS: dict[Role, tuple[Topic, ...]] = {
    Role.INTAKE: (Topic.FILE_ARRIVED, Topic.RERUN),
    Role.SLOW_LANE: (Topic.SLOW_LANE,),
    Role.ENRICH: (Topic.PARSED,),
    Role.COMPLETENESS: (Topic.CHUNK_RESULT,),
    Role.PUBLISH: (Topic.OUTCOME,),
}

DAY_MS = 86_400_000


def config(topic: Topic) -> dict[str, str]:
    """What a topic is created with."""
    week = {"retention.ms": str(7 * DAY_MS), "segment.ms": str(DAY_MS)}
    match topic:
        case Topic.FILE_ARRIVED:
            # The broker's clock ranks events, so that producers' clocks don't matter. Replay needs them all.
            return {"message.timestamp.type": "LogAppendTime", "retention.ms": "-1"}
        case Topic.RERUN | Topic.SLOW_LANE | Topic.PARSED | Topic.CHUNK_RESULT | Topic.OUTCOME | Topic.VERDICT:
            return week
        case Topic.DEAD_LETTER:
            return {"retention.ms": str(30 * DAY_MS)}
        case Topic.CHANGELOG:
            return {"cleanup.policy": "compact", "segment.ms": "600000"}
        case Topic.CHUNKS | Topic.RECORDS:
            return {"cleanup.policy": "compact", "segment.ms": str(DAY_MS), "max.compaction.lag.ms": str(7 * DAY_MS)}


class Message(NamedTuple):
    topic: Topic
    key: str
    value: bytes | None


def message(event: Event) -> Message:
    match event:
        case FileArrived():
            topic, key = Topic.FILE_ARRIVED, event.doc_id
        case Job():
            topic, key = Topic.SLOW_LANE if event.slow else Topic.RERUN, event.doc_id
        case Parsed():
            topic, key = Topic.PARSED, f"{event.build.id}-{event.first}"  # one big document spreads over workers
        case Opened() | ChunkResults():
            topic, key = Topic.CHUNK_RESULT, event.doc_id
        case Tick():
            topic, key = Topic.CHUNK_RESULT, event.doc_ids[0]
        case Outcome():
            topic, key = Topic.OUTCOME, event.doc_id
        case Verdict():
            topic, key = Topic.VERDICT, event.doc_id
        case DeadLetter():
            topic, key = Topic.DEAD_LETTER, f"{event.topic}-{event.partition}-{event.offset}"
    return Message(topic, key, encode(event))
