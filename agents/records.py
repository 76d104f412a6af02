"""Changing documents' records by compare-and-set."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from msgspec.structs import replace

from docsluice.index import Index
from docsluice.schemas.events import Job, Status
from docsluice.schemas.records import Record
from docsluice.schemas.states import State


class AboutDocument(Protocol):
    @property
    def doc_id(self) -> str: ...


Item = TypeVar("Item", bound=AboutDocument | str)
Result = TypeVar("Result")


def update(
    index: Index,
    items: Sequence[Item],
    decide: Callable[[Record | None, Item], tuple[Record | None, Result]],
    *,
    wait: bool = False,
) -> list[Result]:
    """Let `decide` give, for each item, the record to store (or None) and a result.

    A document that someone else changed meanwhile is decided again, so only stored decisions are returned.
    """
    doc_ids = [item if isinstance(item, str) else item.doc_id for item in items]
    results: dict[int, Result] = {}
    unsettled = set(doc_ids)
    while unsettled:
        stored = index.get(unsettled)
        changed: dict[str, Record] = {}
        for position, (doc_id, item) in enumerate(zip(doc_ids, items, strict=True)):
            if doc_id in unsettled:
                record, results[position] = decide(changed.get(doc_id) or stored.get(doc_id), item)
                if record:
                    changed[doc_id] = record
        successors = [_successor(stored.get(doc_id), record) for doc_id, record in changed.items()]
        unsettled = index.put(successors, wait=wait) if successors else set()
    return [results[position] for position in range(len(items))]


def _successor(stored: Record | None, record: Record) -> Record:
    if stored is None:
        return replace(record, version=1, follows=0)
    return replace(record, version=stored.version + 1, follows=stored.version if stored.finished else stored.follows)


def claim(record: Record | None, job: Job, now: float) -> Record:
    """Make `job` the one that the document waits for. From here on, nothing of a lower rank goes live."""
    if record is None:
        return Record(job, Status(State.PENDING), updated=now, since=now, pending_since=now)
    if job.event.op != "upsert":
        earlier = record.job.event
        labels = {"project": job.event.project or earlier.project, "metadata": job.event.metadata or earlier.metadata}
        job = replace(job, event=replace(job.event, **labels))
    waiting = now if record.finished else record.pending_since
    return replace(record, job=job, status=Status(State.PENDING), updated=now, retry_at=None, pending_since=waiting)


def rerun(record: Record, now: float, *, refinement: int = 0) -> Record:
    """Claim the next run of the document's latest event. The caller sends the new record's `job` to intake."""
    rank = record.job.rank._replace(run=record.job.rank.run + 1, refinement=refinement)
    return claim(record, Job(record.job.event, rank), now)
