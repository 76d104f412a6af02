"""A person's word on a document. It is recorded with who gave it and when."""

from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from docsluice.agents import records
from docsluice.index import Index
from docsluice.schemas.events import Job
from docsluice.schemas.records import Decision, Record, Revision, Waiver
from docsluice.schemas.states import Failure, Reason, State

Action = Literal["approve", "reject", "retry"]

WAIVABLE = frozenset({Reason.INCOMPLETE, Reason.GARBLED, Reason.REVIEW_BLOCKED, Reason.REVIEW_UNKNOWN})
KEPT = 50


def objection(record: Record, action: Action) -> str | None:
    """Why the action does not apply to this document, if it does not."""
    state = record.status.state
    match action:
        case "approve":
            applies = cause(record) in WAIVABLE and bool(record.content_hash)
        case "reject":
            applies = state is State.HELD and record.status.reason is not Reason.REJECTED
        case "retry":
            applies = record.job.event.op == "upsert"
    reason = f" ({record.status.reason})" if record.status.reason else ""
    return None if applies else f"cannot {action} a document that is {state}{reason}"


def decide(index: Index, seen: Mapping[str, int], action: Action, by: str, now: float) -> dict[str, Job | str | None]:
    """`seen` gives each document's record version as the person saw it: a decision never applies to a later one.

    For each, returns the job to hand to `Pipeline.rerun`, or None once rejected, or why nothing was done.
    """

    def apply(record: Record | None, doc_id: str) -> tuple[Record | None, Job | str | None]:
        if record is None or record.version != seen[doc_id]:
            return None, "the document has changed since it was shown: look at it again"
        if why := objection(record, action):
            return None, why
        reason = cause(record)
        decision = Decision(action, by, now, reason, record.content_hash)
        record = replace(record, decisions=[*record.decisions, decision][-KEPT:])
        if action == "reject":
            status = replace(record.status, reason=Reason.REJECTED)
            revision = Revision(now, status.state, status.reason, record.content_hash, status.total_chunks)
            history = [*record.history, revision]
            return replace(record, status=status, waiver=None, updated=now, since=now, history=history), None
        if action == "approve" and reason:
            record = replace(record, waiver=widened(record, reason))
        record = records.rerun(replace(record, failures=0), now)
        return record, record.job

    return dict(zip(seen, records.update(index, list(seen), apply, wait=True), strict=True))


def rejected_hash(record: Record) -> str:
    """The bytes that a person turned down for what they hold. Sent again, they stay rejected."""
    last = record.decisions[-1] if record.decisions else None
    return last.content_hash if last and last.action == "reject" and last.reason in WAIVABLE else ""


def widened(record: Record, reason: Reason) -> Waiver:
    earlier = record.waiver
    if not earlier or earlier.content_hash != record.content_hash:
        earlier = Waiver(record.content_hash, frozenset())
    # Chunk numbers hold only for the same reading, and taking garbled pages as they are makes another.
    left_out = earlier.left_out if earlier.setup == record.setup and reason is not Reason.GARBLED else []
    broken = [chunk.number for chunk in record.status.failed_chunks if chunk.reason is Failure.BROKEN_TEXT]
    if reason is Reason.INCOMPLETE and broken:
        left_out = [*left_out, broken]
    return Waiver(record.content_hash, earlier.reasons | {reason}, left_out, record.setup)


def cause(record: Record) -> Reason | None:
    """The reason or, for a rejected document, the reason that it was held for."""
    rejected = record.status.reason is Reason.REJECTED and record.decisions
    return record.decisions[-1].reason if rejected else record.status.reason
