"""Rebuilding the OpenSearch index from the journal's two topics, while workers and searches go on."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from docsluice.agents import publish, records
from docsluice.agents.labels import labels
from docsluice.index.opensearch_rebuild import Rebuild
from docsluice.schemas.codec import decode, encode
from docsluice.schemas.records import Batch, Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, State, Unavailable
from docsluice.streams import journal
from docsluice.streams.reindex import Reindexed, pages, refusal, without_text
from docsluice.streams.remote import Remote, Tail
from docsluice.streams.topics import Message, Topic

log = logging.getLogger(__name__)

STAGED_AT_ONCE = 32


def rebuild(settings: Settings, *, allow_missing: bool) -> Reindexed:
    with Remote(settings, wait=False) as remote, Rebuild(settings) as new:
        copy = _Copy(remote, new)
        log.info("filling %s", new.new)
        copy.catch_up()
        copy.catch_up()  # what came during the long first pass, so that writes pause only briefly
        log.info("pausing writes to catch up")
        new.block_old()
        copy.catch_up()
        missing = copy.settle(allow_missing)
        new.refresh()
        documents, chunks = sum(new.tally().values()), new.live_chunks()
        if (documents, chunks) != (len(copy.totals), sum(copy.totals.values())):
            raise Unavailable(f"{new.new} does not hold what was written to it; nothing was changed")
        new.swap()
        copy.mend_journal()
        new.delete_old()
    return Reindexed(documents, chunks, missing)


def latest(versions: Iterable[Record]) -> Record:
    """One document's record, from those in the topic and in the old index.

    Versions begin again in an index that was created empty, so rank comes first.
    """
    *earlier, record = sorted(versions, key=lambda each: (each.job.rank, each.version))
    lost = next((each for each in reversed(earlier) if each.history and each.history[-1] not in record.history), None)
    if lost and lost.live and _never_had_text(record) and labels(lost.live.job.event) == labels(record.job.event):
        record = replace(record, live=lost.live)  # such an index never knew the text that was to stay live
    return replace(record, version=max(each.version for each in (record, *earlier)))


def _never_had_text(record: Record) -> bool:
    ended = (State.PUBLISHED, State.DELETED)
    decisive = any(past.state in ended or past.reason in publish.CONDEMNING for past in record.history)
    return record.job.event.op != "delete" and len(record.history) < publish.HISTORY and not decisive


class _Copy:
    """Holds every record, encoded, and the keys of batches. Chunks only pass through."""

    def __init__(self, remote: Remote, new: Rebuild) -> None:
        self._remote, self._new = remote, new
        self._records, self._chunks = Tail(remote, Topic.RECORDS), Tail(remote, Topic.CHUNKS)
        self._journaled: dict[str, list[tuple[int, bytes]]] = defaultdict(list)
        self._indexed: dict[str, bytes] = {}  # only where the old index differs from the topic
        self._unwritten: set[str] = set()
        self._batches: dict[str, dict[str, int]] = defaultdict(dict)  # by build and key, how many chunks
        self._discarded: set[str] = set()  # keys that still await their tombstone
        self._unrecorded: dict[str, str] = {}  # by key, the document of a batch that came before any record
        self._unjournaled: dict[str, Message] = {}  # finished records that the topic lacks
        self.totals: dict[str, int] = {}  # the live chunks of each record in the new index

    def catch_up(self) -> None:
        """Records first: a build's batches are in their topic before any record makes it live."""
        self._read_records()
        self._read_chunks()
        self._new.refresh()
        for doc_ids in pages(list(self._unwritten)):
            wanted = [record for doc_id in doc_ids if (record := self._record(doc_id))]
            counts = self._new.counts([record.live.id for record in wanted if record.live])
            self._write([record for record in wanted if self._is_whole(record, counts)])

    def _record(self, doc_id: str) -> Record | None:
        stored = [value for _, value in self._journaled.get(doc_id, ())]
        stored += [self._indexed[doc_id]] if doc_id in self._indexed else []
        return latest(decode(value, Record) for value in stored) if stored else None

    def _read_records(self) -> None:
        for messages in self._records.to_end():
            for message in messages:
                doc_id, version = journal.of_record_key(message.key.decode())
                if message.value:
                    self._journaled[doc_id].append((version, message.value))
                else:
                    self._journaled[doc_id] = [each for each in self._journaled[doc_id] if each[0] != version]
                self._unwritten.add(doc_id)
        for record in self._new.old_records():
            if (record.version, value := encode(record)) in self._journaled.get(record.doc_id, ()):
                self._indexed.pop(record.doc_id, None)
            else:
                self._indexed[record.doc_id] = value
                self._unwritten.add(record.doc_id)

    def _read_chunks(self) -> None:
        for messages in self._chunks.to_end():
            wanted = []
            for message in messages:
                key = message.key.decode()
                if not message.value:
                    self._forget(key)
                    continue
                batch = decode(message.value, Batch)
                record = self._record(batch.key.doc_id)
                if record and record.has_discarded(batch.key.build_id):
                    self._discarded.add(key)
                    continue
                if not record:
                    self._unrecorded[key] = batch.key.doc_id
                self._batches[batch.key.build_id][key] = len(batch.chunks)
                wanted.append(batch)
            for start in range(0, len(wanted), STAGED_AT_ONCE):
                self._new.stage(wanted[start : start + STAGED_AT_ONCE])  # what it refuses, the counts will miss

    def _forget(self, key: str) -> None:
        self._batches.get(journal.build_of_batch_key(key), {}).pop(key, None)
        self._discarded.discard(key)
        self._unrecorded.pop(key, None)

    def _is_whole(self, record: Record, counts: dict[str, int]) -> bool:
        live = record.live
        return not live or counts.get(live.id) == sum(self._batches.get(live.id, {}).values()) == live.total

    def _write(self, wanted: list[Record]) -> None:
        """Each keeps its version, which workers compare with, unless the new index has used that one already."""
        stored, changed = self._new.get([each.doc_id for each in wanted if each.doc_id in self.totals]), []
        for record in wanted:
            if (before := stored.get(record.doc_id)) is None:
                changed.append(record)
            elif record != before:
                changed.append(replace(record, version=max(record.version, before.version + 1)))
            self.totals[record.doc_id] = record.live.total if record.live else 0
            self._unwritten.discard(record.doc_id)
        if changed and self._new.put(changed):
            raise Unavailable(f"something else writes to {self._new.new}; nothing was changed")
        for record in changed:
            message = journal.record_message(record)
            if record.finished and (record.version, message.value) not in self._journaled.get(record.doc_id, ()):
                self._unjournaled[record.doc_id] = message
            else:
                self._unjournaled.pop(record.doc_id, None)

    def settle(self, allow_missing: bool) -> list[str]:
        """With writes stopped, whatever is not whole by now is lost. Returns those documents."""
        broken = [record for doc_id in self._unwritten if (record := self._record(doc_id))]
        unrecorded = sorted({doc_id for doc_id in self._unrecorded.values() if doc_id not in self.totals})
        records_lost = bool(self._records.dropped()) or not (self.totals or broken)
        if not allow_missing:
            self._refuse(broken, unrecorded if records_lost else [])
        again = [without_text(record) for record in broken]
        if self._chunks.dropped():
            # A build under way may lack a batch that its count has passed, so it must not be the one to go live.
            pending = (self._record(doc_id) for doc_id in self._indexed.keys() - self._unwritten)
            again += [record for record in pending if record and not record.finished]
        for page in pages(again):
            self._write([_to_retry(record) for record in page])
        return sorted({record.doc_id for record in broken}.union(unrecorded if records_lost else ()))

    def _refuse(self, broken: list[Record], unrecorded: list[str]) -> None:
        name = self._remote.settings.name
        if unrecorded:
            raise refusal(f"the topic {Topic.RECORDS.named(name)} has lost the records of at least", unrecorded)
        if broken:
            raise refusal(f"the topic {Topic.CHUNKS.named(name)} lacks chunks of", [each.doc_id for each in broken])
        if (dropped := self._records.dropped()) and not self._new.had_records:
            raise SetupError(
                f"retention has dropped {sum(dropped.values()):,} messages of {Topic.RECORDS.named(name)}, and no "
                "index has the records. Nothing was changed. With --allow-missing, reindex goes on without them"
            )

    def mend_journal(self) -> None:
        """Add the records that it lacks, and retire the batches that were left out: no sweep will see those."""
        tombstones = (Message(Topic.CHUNKS, key, None) for key in self._discarded)
        for page in pages([*self._unjournaled.values(), *tombstones]):
            self._remote.send(page)


def _to_retry(record: Record) -> Record:
    now = time.time()
    follows = record.version if record.finished else record.follows
    record = record if record.finished else records.rerun(record, now)
    return replace(record, version=record.version + 1, follows=follows, retry_at=now)
