"""Publish: acts on an outcome. It makes the build live or not, and records the document's status."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from docsluice.agents import records
from docsluice.agents.relabel import relabel
from docsluice.gates.completeness import step_results
from docsluice.index import Index
from docsluice.schemas.events import Build, Job, Outcome, Status, Verdict
from docsluice.schemas.reading import Findings
from docsluice.schemas.records import Record, Revision
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import GateResult, Reason, State

MAX_FAILURES = 3
HISTORY = 10
INTAKE_GATES = frozenset({"header", "legibility", "coverage"})
PASSING = frozenset({GateResult.PASSED, GateResult.TOO_SHORT, GateResult.WAIVED})
CONDEMNING = frozenset({Reason.GARBLED, Reason.REVIEW_BLOCKED})


class Settled(NamedTuple):
    verdict: Verdict
    repeated: bool = False  # the record held this verdict already
    refused_before: bool = False  # a new event, but the same bytes, refused for the same fault of theirs


def publish(index: Index, outcomes: Sequence[Outcome], settings: Settings, now: float) -> list[Settled]:
    """One verdict for each outcome, in order. Searches show a verdict by the time it is returned."""

    def decide(record: Record | None, outcome: Outcome) -> tuple[Record | None, Settled]:
        job = outcome.build.job
        if record and job.rank < record.job.rank:
            return _outranked(record, outcome)
        if record and record.has_closed(job.rank):
            # A rank's first outcome is final. It is written again, as a crash may have cut the first write short.
            return record, Settled(verdict_of(record), repeated=True)
        if record is None or record.job.rank != job.rank:
            # The claim is gone, so the index was restored, and staged chunks may have gone with it.
            record = records.claim(record, job, now)
            outcome = outcome if job.event.op != "upsert" else _interrupted(outcome, "the index was restored")
        again = _refused_before(record, outcome)
        record, unchanged = settle(index, record, outcome, settings, now)
        return record, Settled(verdict_of(record, unchanged=unchanged), refused_before=again)

    return records.update(index, outcomes, decide, wait=True)


def settle(index: Index, record: Record, outcome: Outcome, settings: Settings, now: float) -> tuple[Record, bool]:
    """The finished record for a pending one, and whether the live build simply stays."""
    outcome = _checked(outcome, record.live)
    build, status, live = outcome.build, outcome.status, record.live
    same_bytes = not build.content_hash or not record.content_hash or build.content_hash == record.content_hash
    failures, retry_at = record.failures if same_bytes else 0, None
    match status.state:
        case State.PUBLISHED:
            if live and outcome.unchanged:
                build = replace(live, job=record.job)
                status = replace(status, total_chunks=live.total, succeeded_chunks=live.total)
            live, failures, retry_at = build, 0, now if build.refinable else None
        case State.DELETED:
            live, failures = None, 0
        case State.FALLBACK if status.reason is Reason.INTERRUPTED:
            retry_at = now
        case State.FALLBACK:
            failures += 1
            if failures < MAX_FAILURES:
                retry_at = now + settings.retry_seconds * 4 ** (failures - 1)
            else:
                detail = f"failed {failures} times, the last as {status.reason}: {status.detail}"
                status = replace(status, state=State.HELD, reason=Reason.REPEATED_FAILURE, detail=detail)
        case State.UNREADABLE | State.HELD:
            if live and live.content_hash == build.content_hash and status.reason in CONDEMNING:
                live = None
        case State.CANCELLED:
            pass
        case State.PENDING | State.SUPERSEDED:
            raise AssertionError("_checked lets neither through")
    if live and status.state is not State.PUBLISHED:
        live = relabel(index, live, record.job)

    revision = Revision(now, status.state, status.reason, build.content_hash, status.total_chunks)
    as_before = any((old.state, old.reason) == (status.state, status.reason) for old in record.history[-1:])
    record = replace(
        record,
        status=status,
        live=live,
        findings=_with_completeness(build, status),
        content_hash=build.content_hash or record.content_hash,
        setup=build.setup,
        failures=failures,
        retry_at=retry_at,
        updated=now,
        since=record.since if as_before else now,
        published_at=now if status.state is State.PUBLISHED and not outcome.unchanged else record.published_at,
        history=record.history if as_before and outcome.unchanged else [*record.history, revision][-HISTORY:],
    )
    return record, outcome.unchanged


def _checked(outcome: Outcome, live: Build | None) -> Outcome:
    """Trust no earlier stage: a proposal to publish must carry its own proof."""
    build, status = outcome.build, outcome.status
    if status.state in (State.PENDING, State.SUPERSEDED):
        return _interrupted(outcome, "the completeness table and the index disagreed")
    if status.state is not State.PUBLISHED:
        return outcome
    if outcome.unchanged:
        matches = live and live.fingerprint == build.fingerprint
        return outcome if matches else _interrupted(outcome, "the live build changed while the file was compared")
    whole = status.succeeded_chunks == build.total > 0 and not status.failed_chunks
    if whole and all(build.findings.gates.get(gate) in PASSING for gate in INTAKE_GATES):
        return outcome
    detail = "a gate or a chunk has no positive result"
    return Outcome(build, replace(status, state=State.FALLBACK, reason=Reason.CHUNK_FAILED, detail=detail))


def _refused_before(record: Record, outcome: Outcome) -> bool:
    status, content_hash = outcome.status, outcome.build.content_hash
    same = any((old.reason, old.content_hash) == (status.reason, content_hash) for old in record.history[-1:])
    return same and (status.state is State.UNREADABLE or status.reason is Reason.INCOMPLETE)


def _interrupted(outcome: Outcome, cause: str) -> Outcome:
    return Outcome(outcome.build, Status(State.FALLBACK, Reason.INTERRUPTED, cause, outcome.build.total))


def _outranked(record: Record, outcome: Outcome) -> tuple[Record | None, Settled]:
    job = outcome.build.job
    # A delete that was overtaken by a later event still removes the text that came before it.
    if job.event.op == "delete" and record.live and record.live.job.rank < job.rank:
        record = replace(record, live=None)
    status = Status(State.SUPERSEDED, detail="a later event took its place", total_chunks=outcome.build.total)
    verdict = _verdict(job, status, outcome.build.findings, record.live, unchanged=False)
    return record if job.event.op == "delete" else None, Settled(verdict)


def _with_completeness(build: Build, status: Status) -> Findings:
    if not build.total:
        return build.findings
    result = GateResult.PASSED if status.state is State.PUBLISHED else GateResult.FAILED
    return replace(build.findings, gates=build.findings.gates | step_results(build, status) | {"completeness": result})


def verdict_of(record: Record, *, unchanged: bool = False) -> Verdict:
    return _verdict(record.job, record.status, record.findings, record.live, unchanged=unchanged)


def _verdict(job: Job, status: Status, findings: Findings, live: Build | None, *, unchanged: bool) -> Verdict:
    return Verdict(
        doc_id=job.doc_id,
        uri=job.event.uri,
        state=status.state,
        reason=status.reason,
        detail=status.detail,
        total_chunks=status.total_chunks,
        succeeded_chunks=status.succeeded_chunks,
        failed_chunks=status.failed_chunks,
        live_chunks=live.total if live else 0,
        unchanged=unchanged,
        project=job.event.project,
        rank=job.rank,
        findings=findings,
    )
