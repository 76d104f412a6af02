"""A person's word on a document. It is recorded with who gave it and when."""

from collections.abc import Mapping
from typing import Literal

from msgspec.structs import replace

from docsluice.agents import records
from docsluice.index import Index
from docsluice.schemas.events import Job
from docsluice.schemas.records import Decision, Record, Waiver
from docsluice.schemas.states import Reason, State

Action = Literal["approve", "reject", "retry"]

WAIVABLE = frozenset({Reason.INCOMPLETE, Reason.GARBLED, Reason.REVIEW_BLOCKED, Reason.REVIEW_UNKNOWN})
KEPT = 50


def objection(record: Record, action: Action) -> str | None:
    """Why the action does not apply to this document, if it does not."""
    state = record.status.state
    match action:
        case "approve":
            applies = _refused_for(record) in WAIVABLE and bool(record.content_hash)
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
        reason = _refused_for(record)
        record = replace(record, decisions=[*record.decisions, Decision(action, by, now, reason)][-KEPT:])
        if action == "reject":
            status = replace(record.status, reason=Reason.REJECTED)
            return replace(record, status=status, waiver=None, updated=now), None
        if action == "approve" and reason:
            earlier = record.waiver
            reasons = earlier.reasons if earlier and earlier.content_hash == record.content_hash else frozenset()
            record = replace(record, waiver=Waiver(record.content_hash, reasons | {reason}))
        record = records.rerun(replace(record, failures=0), now)
        return record, record.job

    return dict(zip(seen, records.update(index, list(seen), apply, wait=True), strict=True))


def _refused_for(record: Record) -> Reason | None:
    return record.decisions[-1].reason if record.status.reason is Reason.REJECTED else record.status.reason
