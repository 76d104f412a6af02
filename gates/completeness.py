"""Whether a build's chunks add up to a whole document. Sets of chunks are bitmaps: bit n is chunk n."""

from collections.abc import Collection, Iterator, Mapping
from heapq import merge
from itertools import islice

from docsluice.schemas.events import FailedChunk, Status
from docsluice.schemas.states import Failure, Reason, State

MAX_LISTED = 1000  # keeps a verdict far below Kafka's limit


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


def _consequence(counts: Mapping[Failure, int], total: int) -> tuple[State, Reason]:
    return State.FALLBACK, Reason.DEADLINE if counts.keys() == {Failure.MISSING} else Reason.CHUNK_FAILED


def _members(chunks: int, failure: Failure) -> Iterator[tuple[int, Failure]]:
    while chunks:
        lowest = chunks & -chunks
        yield lowest.bit_length() - 1, failure
        chunks ^= lowest
