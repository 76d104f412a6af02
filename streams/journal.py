"""Copies of final chunks and finished records, in compacted topics from which the index can be built again."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from docsluice.index.opensearch import OpenSearchIndex
from docsluice.schemas.codec import Undecodable, decode, encode
from docsluice.schemas.events import Rank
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


class Doubts:
    """Batches that may have a copy though the index does not list them, so that no sweep would ever remove it.

    An outage or an eviction can hold a copy up until its build has been swept, and then make the worker restart.
    """

    def __init__(self) -> None:
        self.sending: list[BatchKey] = []
        self.failed: set[BatchKey] = set()

    def save(self, path: Path) -> None:
        path.write_bytes(encode(self.sending + list(self.failed)))

    def load(self, path: Path) -> None:
        with suppress(FileNotFoundError, Undecodable):
            self.failed.update(decode(path.read_bytes(), list[BatchKey]))


DOUBTS = Doubts()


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
        keys = [batch.key for batch in batches]
        DOUBTS.sending += keys
        try:
            self._send([Message(Topic.CHUNKS, batch_key(batch.key), encode(batch)) for batch in batches])
            refused = super().stage(batches)
        except BaseException:
            DOUBTS.failed.update(keys)
            raise
        finally:
            for key in keys:
                DOUBTS.sending.remove(key)
        self.abandon([batch.key for batch in batches if any(chunk.id in refused for chunk in batch.chunks)])
        return refused

    def stage_without_event(self, batches: Sequence[Batch]) -> set[str]:
        # The sweep removes only the copies of what the index lists. Before the copy, in case we crash just after it;
        # and again after, in case the sweep came between.
        return super().stage(batches) or self.stage(batches)

    def settle_doubts(self) -> None:
        """Each stays in doubt until its build is live or discarded."""
        keys = list(DOUBTS.failed)
        known = self.get({key.doc_id for key in keys})
        closed = [
            key for key in keys if key.doc_id in known and known[key.doc_id].has_closed(Rank.of_build(key.build_id))
        ]
        self.abandon([key for key in closed if known[key.doc_id].has_discarded(key.build_id)])
        DOUBTS.failed.difference_update(closed)

    def abandon(self, keys: Sequence[BatchKey]) -> None:
        self._send([Message(Topic.CHUNKS, batch_key(key), None) for key in keys])

    def drop(self, keys: Sequence[BatchKey]) -> None:
        # Before, in case we crash once the index has forgotten them; after, in case a late duplicate came between.
        self.abandon(keys)
        super().drop(keys)
        self.abandon(keys)
