"""The per-document table's transition. Pure: events come in any order, any number of times; time is an argument."""

import zlib
from collections import defaultdict

from msgspec import Struct
from msgspec.structs import replace

from docsluice.gates.completeness import bitmap, judge
from docsluice.schemas.events import Build, ChunkResults, Opened, Outcome, Rank, Status, Versioned
from docsluice.schemas.states import Failure, State

# What closed a build, besides the batch that begins with chunk n.
BY_OPENING, BY_DEADLINE = 0, -1


class Progress(Struct, omit_defaults=True):
    build: Build | None = None  # results may come before the announcement
    succeeded: bytes = b""
    failed: dict[Failure, bytes] = {}
    closed_by: int | None = None


class Entry(Versioned):
    """Holds only the highest rank seen. A rank has several builds if its file changed between deliveries."""

    rank: Rank
    touched: float
    builds: dict[str, Progress]


def advance(entry: Entry | None, event: Opened | ChunkResults, now: float) -> tuple[Entry, list[Outcome]]:
    build_id = event.build.id if isinstance(event, Opened) else event.build_id
    rank = Rank.of_build(build_id)
    if entry and rank < entry.rank:
        return entry, [_superseded(event.build)] if isinstance(event, Opened) else []
    builds, outcomes = entry.builds if entry else {}, []
    if entry and rank > entry.rank:
        outcomes = [_superseded(old.build) for old in builds.values() if old.build and old.closed_by is None]
        builds = {}

    progress = builds.get(build_id, Progress())
    step = BY_OPENING if isinstance(event, Opened) else event.first
    if progress.closed_by is None:
        progress = replace(progress, build=event.build) if isinstance(event, Opened) else _with_results(progress, event)
    # The closing event may be replayed because its outcome was never sent, so it gives the outcome again.
    if progress.closed_by in (None, step) and (outcome := _outcome(progress, expired=False)):
        progress = replace(progress, closed_by=step)
        outcomes.append(outcome)
    return Entry(rank, max(now, entry.touched) if entry else now, builds | {build_id: progress}), outcomes


def is_due(entry: Entry, caught_up: float, deadline: float) -> bool:
    """Whether `expire` may have something to do. Time counts only as far as every stage has caught up."""
    waiting = any(progress.closed_by is None for progress in entry.builds.values())
    return caught_up > entry.touched + (deadline if waiting else 0)


def expire(entry: Entry, caught_up: float, deadline: float, now: float) -> tuple[Entry | None, list[Outcome]]:
    """Close what is overdue, or forget an entry whose outcomes have been through publish."""
    if not is_due(entry, caught_up, deadline):
        again = [progress for progress in entry.builds.values() if progress.closed_by == BY_DEADLINE]
        return entry, [outcome for progress in again if (outcome := _outcome(progress, expired=True))]
    outcomes = [
        outcome
        for progress in entry.builds.values()
        if progress.closed_by is None and (outcome := _outcome(progress, expired=True))
    ]
    if not outcomes:
        return None, []
    closed = {old.build.id: replace(entry.builds[old.build.id], closed_by=BY_DEADLINE) for old in outcomes}
    return Entry(entry.rank, max(now, caught_up), entry.builds | closed), outcomes


def _with_results(progress: Progress, results: ChunkResults) -> Progress:
    numbers = defaultdict(list)
    for chunk in results.failed:
        numbers[chunk.reason].append(chunk.number)
    failed = {reason: _add(progress.failed.get(reason, b""), these) for reason, these in numbers.items()}
    return replace(progress, succeeded=_add(progress.succeeded, results.succeeded), failed=progress.failed | failed)


def _outcome(progress: Progress, *, expired: bool) -> Outcome | None:
    if progress.build is None:
        return None
    failed = {reason: _unpack(chunks) for reason, chunks in progress.failed.items()}
    status = judge(progress.build.total, _unpack(progress.succeeded), failed, expired=expired)
    return Outcome(progress.build, status) if status else None


def _superseded(build: Build) -> Outcome:
    return Outcome(build, Status(State.SUPERSEDED, total_chunks=build.total))


def _add(packed: bytes, numbers: list[int]) -> bytes:
    """Each table write sends the whole entry, so even a million chunks must pack small."""
    chunks = _unpack(packed) | bitmap(numbers)
    return zlib.compress(chunks.to_bytes((chunks.bit_length() + 7) // 8), wbits=9)


def _unpack(packed: bytes) -> int:
    return int.from_bytes(zlib.decompress(packed)) if packed else 0
