"""Whether a build's chunks add up to a whole document. Sets of chunks are bitmaps: bit n is chunk n."""

from collections.abc import Collection, Iterator, Mapping
from heapq import merge
from itertools import islice

from docsluice.schemas.events import Build, FailedChunk, Status
from docsluice.schemas.states import STATE_OF, Failure, GateResult, Reason, State, Step

MAX_LISTED = 1000  # keeps a verdict far below Kafka's limit
# A passing fault is retried before anyone is asked to decide, as the retry may bring more to light.
GRAVEST_FIRST = (Reason.REVIEW_BLOCKED, Reason.CHUNK_FAILED, Reason.DEADLINE, Reason.REVIEW_UNKNOWN, Reason.INCOMPLETE)
FAILURES_OF = {
    Step.REFINE: {Failure.REFINE_FAILED},
    Step.CARD: {Failure.CARD_FAILED, Failure.BROKEN_TEXT},
    Step.REVIEW: {Failure.REVIEW_BLOCKED, Failure.REVIEW_UNKNOWN},
    Step.EMBEDDING: {Failure.EMBEDDING_FAILED},
}
WAIVERS_OF = {Step.CARD: {Reason.GARBLED}, Step.REVIEW: {Reason.REVIEW_BLOCKED, Reason.REVIEW_UNKNOWN}}


def bitmap(numbers: Collection[int]) -> int:
    lowest = min(numbers, default=0)
    return sum(1 << (number - lowest) for number in set(numbers)) << lowest


def judge(total: int, succeeded: int, failed: Mapping[Failure, int], *, expired: bool = False) -> Status | None:
    """None while results are still to come. A chunk that was ever reported as failed has failed."""
    required = ((1 << total) - 1) << 1
    failures: dict[Failure, int] = {}
    unclaimed = required
    for failure in Failure:  # in a fixed order, so that the order of the reports makes no difference
        if chunks := failed.get(failure, 0) & unclaimed:
            failures[failure] = chunks
            unclaimed &= ~chunks
    good = succeeded & unclaimed
    if total > 0 and good == required:
        return Status(State.PUBLISHED, total_chunks=total, succeeded_chunks=total)
    if missing := unclaimed & ~good:
        if not expired:
            return None
        failures[Failure.MISSING] = failures.get(Failure.MISSING, 0) | missing
    counts = {failure: chunks.bit_count() for failure, chunks in failures.items()}
    state, reason = _consequence(counts, total)
    causes = ", ".join(f"{count} {failure}" for failure, count in counts.items())
    listed = islice(merge(*(_members(chunks, failure) for failure, chunks in failures.items())), MAX_LISTED)
    detail = f"{good.bit_count()} of {total} chunks succeeded ({causes})"
    return Status(state, reason, detail, total, good.bit_count(), [FailedChunk(*entry) for entry in listed])


def step_results(build: Build, status: Status) -> dict[str, GateResult]:
    """How the build's model steps ended. Where another fault cut one short, it has no result."""
    if status.state is State.PUBLISHED:
        waived = {step for step, reasons in WAIVERS_OF.items() if reasons & build.waived}
        return {step.value: GateResult.WAIVED if step in waived else GateResult.PASSED for step in build.steps}
    failures = {chunk.reason for chunk in status.failed_chunks}
    return {step.value: GateResult.FAILED for step in build.steps if failures & FAILURES_OF[step]}


def _consequence(counts: Mapping[Failure, int], total: int) -> tuple[State, Reason]:
    if 2 * counts.get(Failure.BROKEN_TEXT, 0) > total:
        return State.UNREADABLE, Reason.GARBLED
    reason = min(map(_reason, counts), key=GRAVEST_FIRST.index, default=Reason.CHUNK_FAILED)
    return STATE_OF[reason], reason


def _reason(failure: Failure) -> Reason:
    match failure:
        case Failure.REVIEW_BLOCKED:
            return Reason.REVIEW_BLOCKED
        case Failure.REVIEW_UNKNOWN:
            return Reason.REVIEW_UNKNOWN
        case Failure.BROKEN_TEXT:
            return Reason.INCOMPLETE
        case Failure.MISSING:
            return Reason.DEADLINE
        case Failure.REFINE_FAILED | Failure.CARD_FAILED | Failure.EMBEDDING_FAILED | Failure.SETTINGS_DIFFER:
            return Reason.CHUNK_FAILED
        case Failure.ABANDONED | Failure.INDEX_REJECTED | Failure.ERROR:
            return Reason.CHUNK_FAILED


def _members(chunks: int, failure: Failure) -> Iterator[tuple[int, Failure]]:
    while chunks:
        lowest = chunks & -chunks
        yield lowest.bit_length() - 1, failure
        chunks ^= lowest
