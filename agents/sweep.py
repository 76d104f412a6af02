"""The periodic sweep: the only place that deletes chunks, and the one that sends retries."""

from collections.abc import Sequence
from itertools import islice

from docsluice.agents import records
from docsluice.index import Index
from docsluice.schemas.events import Job
from docsluice.schemas.records import Record
from docsluice.schemas.states import State

AT_ONCE = 500


def remove_discarded(index: Index) -> int:
    """Drop the batches of builds that are not live and never will be. Returns how many."""
    hidden, dropped = index.hidden(), 0
    while keys := list(islice(hidden, AT_ONCE)):
        known = index.get({key.doc_id for key in keys})
        discarded = [key for key in keys if key.doc_id in known and known[key.doc_id].has_discarded(key.build_id)]
        if discarded:
            index.drop(discarded)
            dropped += len(discarded)
    return dropped


def claim_retries(index: Index, now: float, stuck_before: float, among: Sequence[str] | None = None) -> list[Job]:
    """Jobs for intake: due retries, due refinements, and documents pending since before `stuck_before`."""

    def decide(record: Record | None, _: str) -> tuple[Record | None, Job | None]:
        if record is None:
            return None, None
        due = record.retry_at is not None and record.retry_at <= now
        if not due and (record.finished or record.updated >= stuck_before):
            return None, None
        refinement = 1 if record.status.state is State.PUBLISHED else record.job.rank.refinement
        record = records.rerun(record, now, refinement=refinement)
        return record, record.job

    candidates = index.due(now, stuck_before, AT_ONCE) if among is None else among
    return [job for job in records.update(index, candidates, decide) if job]
