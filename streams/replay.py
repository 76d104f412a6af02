"""Running each document's latest event again, with today's readers and rules."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from docsluice.agents import records
from docsluice.index import Index
from docsluice.schemas.codec import Undecodable, decode
from docsluice.schemas.events import FileArrived, Job, Rank
from docsluice.schemas.records import Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, SetupError
from docsluice.streams.reindex import named, pages
from docsluice.streams.topics import Topic


@dataclass(frozen=True)
class Selection:
    since: float = 0
    project: str | None = None

    def takes(self, job: Job) -> bool:
        return job.rank.timestamp >= self.since * 1000 and self.project in (None, job.event.project)


class Replay:
    """Chooses everything first, so that a refusal comes before any change."""

    def __init__(self, index: Index, settings: Settings, selection: Selection, *, allow_missing: bool) -> None:
        self._index = index
        unrecorded = _unrecorded(index, settings, selection, allow_missing) if settings.kafka else {}
        self._originals = [job for job in unrecorded.values() if selection.takes(job)]
        self._doc_ids = [
            record.doc_id
            for record in index.records(project=selection.project)
            if record.doc_id not in unrecorded and selection.takes(record.job) and _can_run_again(record)
        ]

    def __len__(self) -> int:
        return len(self._originals) + len(self._doc_ids)

    def jobs(self) -> Iterator[Job]:
        """Documents are claimed a page at a time, as their jobs are taken."""

        def decide(record: Record | None, _: str) -> tuple[Record | None, Job | None]:
            if not (record and _can_run_again(record)):
                return None, None
            record = records.rerun(replace(record, failures=0), time.time())
            return record, record.job

        yield from self._originals
        for doc_ids in pages(self._doc_ids):
            yield from filter(None, records.update(self._index, doc_ids, decide))


def _can_run_again(record: Record) -> bool:
    """A deletion, a cancellation and a person's rejection all stand."""
    return record.job.event.op == "upsert" and record.status.reason is not Reason.REJECTED


def _unrecorded(index: Index, settings: Settings, selection: Selection, allow_missing: bool) -> dict[str, Job]:
    """Each document's latest event in the topic, where the index has no record or an older one."""
    from docsluice.streams.remote import Remote, Tail

    latest: dict[str, Job] = {}
    earliest: dict[int, int] = {}  # the first timestamp in each partition
    with Remote(settings, wait=False) as remote:
        topic = Tail(remote, Topic.FILE_ARRIVED)
        for messages in topic.to_end():
            jobs = []
            for message in messages:
                earliest.setdefault(message.partition, message.timestamp)
                try:
                    event = decode(message.value, FileArrived)
                except Undecodable:
                    continue  # it is in the dead-letter topic
                jobs.append(Job(event, Rank(event.sequence, message.timestamp, message.partition, message.offset)))
            known = index.get({job.doc_id for job in jobs})
            for job in jobs:
                rivals = (latest.get(job.doc_id), known[job.doc_id].job if job.doc_id in known else None)
                if all(job.rank > rival.rank for rival in rivals if rival):
                    latest[job.doc_id] = job
        dropped = topic.dropped()
    whole_from = max((earliest.get(partition, time.time() * 1000) + 1 for partition in dropped), default=0) / 1000
    if selection.since < whole_from and not allow_missing:
        raise _refusal(index, settings, selection, dropped, whole_from)
    return latest


def _refusal(
    index: Index, settings: Settings, selection: Selection, dropped: dict[int, int], whole_from: float
) -> SetupError:
    places = ", ".join(f"{first:,} from partition {partition}" for partition, first in dropped.items())
    recorded = (record.job for record in index.records(project=selection.project))
    affected = [job.doc_id for job in recorded if job.rank.offset < dropped.get(job.rank.partition, 0)]
    when = datetime.fromtimestamp(int(whole_from) + 1).astimezone().isoformat()
    return SetupError(
        f"retention has dropped events of {Topic.FILE_ARRIVED.named(settings.name)}: {places}\n"
        + (f"Among them was the latest event of {named(affected)}\n" if affected else "")
        + f"Nothing was replayed. The topic is whole from --since {when}. With --allow-missing, replay takes the "
        "dropped events from the index's records, and misses any document that has none"
    )
