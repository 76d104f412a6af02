"""Copies of final chunks and finished records, in compacted topics from which the index can be built again."""

from collections.abc import Callable, Sequence

from docsluice.index.opensearch import OpenSearchIndex
from docsluice.schemas.codec import encode
from docsluice.schemas.records import Batch, BatchKey, Record
from docsluice.schemas.settings import Settings
from docsluice.streams.topics import Message, Topic

Send = Callable[[Sequence[Message]], object]  # returns once the broker has them all


def batch_key(key: BatchKey) -> str:
    return f"{key.build_id}-{key.first}"


def build_of_batch_key(key: str) -> str:
    return key.rpartition("-")[0]


def record_key(doc_id: str, version: int) -> str:
    """A key per version, so that compaction can never keep an old record that was sent late in place of a new one."""
    return f"{version} {doc_id}"


def of_record_key(key: str) -> tuple[str, int]:
    version, _, doc_id = key.partition(" ")
    return doc_id, int(version)


def record_message(record: Record) -> Message:
    return Message(Topic.RECORDS, record_key(record.doc_id, record.version), encode(record))


class JournaledIndex(OpenSearchIndex):
    def __init__(self, settings: Settings, send: Send, *, create: bool) -> None:
        super().__init__(settings, create=create)
        self._send = send

    def put(self, records: Sequence[Record], *, wait: bool = False) -> set[str]:
        lost = super().put(records, wait=wait)
        finished = [record for record in records if record.finished and record.doc_id not in lost]
        self._send([record_message(new) for new in finished])
        self._send(
            [Message(Topic.RECORDS, record_key(new.doc_id, new.follows), None) for new in finished if new.follows]
        )
        return lost

    def stage(self, batches: Sequence[Batch]) -> set[str]:
        # The copy comes first, so the topic holds everything that could go live.
        self._send([Message(Topic.CHUNKS, batch_key(batch.key), encode(batch)) for batch in batches])
        refused = super().stage(batches)
        self.abandon([batch.key for batch in batches if any(chunk.id in refused for chunk in batch.chunks)])
        return refused

    def stage_without_event(self, batches: Sequence[Batch]) -> set[str]:
        # The sweep removes only the copies of what the index lists. Before the copy, in case we crash just after it;
        # and again after, in case the sweep came between.
        return super().stage(batches) or self.stage(batches)

    def abandon(self, keys: Sequence[BatchKey]) -> None:
        self._send([Message(Topic.CHUNKS, batch_key(key), None) for key in keys])

    def drop(self, keys: Sequence[BatchKey]) -> None:
        # Before, in case we crash once the index has forgotten them; after, in case a late duplicate came between.
        self.abandon(keys)
        super().drop(keys)
        self.abandon(keys)
