"""Intake: claims a document for an event, reads the file, and announces the build or refuses it."""

import functools
import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from msgspec.structs import replace

from docsluice.agents import records, sources
from docsluice.agents.labels import labels
from docsluice.index import Index
from docsluice.schemas import uris
from docsluice.schemas.codec import digest, encode
from docsluice.schemas.document import Chunk
from docsluice.schemas.events import Build, FileArrived, Job, Opened, Outcome, Parsed, Status
from docsluice.schemas.limits import MAX_FILE_BYTES
from docsluice.schemas.records import Record, Waiver
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import STATE_OF, Reason, State, Unreadable

# Raise it when a change to a reader, a gate or the chunker should reach files that have not changed.
READER_VERSION = 1
BATCH_BYTES = 200_000
MAX_CHUNKS = 1_000_000

Output = Job | Opened | Parsed | Outcome


class Task(NamedTuple):
    """A claimed job, with what its record says about earlier runs."""

    job: Job
    live_fingerprint: str = ""
    waiver: Waiver | None = None


def admit(index: Index, jobs: Sequence[Job], now: float) -> list[Task | Outcome]:
    """For each job, a task for `read`, or the outcome where there is nothing to read."""

    def decide(record: Record | None, job: Job) -> tuple[Record | None, Task | Outcome]:
        if record and record.has_closed(job.rank):
            return None, Outcome(Build(job), Status(State.SUPERSEDED))
        claimed = None if record and record.job.rank == job.rank else records.claim(record, job, now)
        match job.event.op:
            case "upsert":
                live = record.live.fingerprint if record and record.live else ""
                return claimed, Task(job, live, record.waiver if record else None)
            case "delete":
                return claimed, Outcome(Build(job), Status(State.DELETED))
            case "cancel":
                return claimed, Outcome(Build(job), Status(State.CANCELLED))

    return records.update(index, jobs, decide)


def read(task: Task, settings: Settings) -> list[Output]:
    """Runs in the sandbox. A `Job` among the results is for the slow lane."""
    from docsluice.agents.examine import examine  # parsers stay out of the parent process

    job = task.job
    try:
        up_to = MAX_FILE_BYTES if job.slow else settings.slow_lane_mb * 2**20
        data = sources.fetch(job.event.uri, settings.allowed, up_to=up_to)
    except sources.Large:
        return [replace(job, slow=True)]
    except sources.NotFetched as problem:
        return [_refusal(Build(job), problem.reason, problem.detail)]

    content_hash = hashlib.sha256(data).hexdigest()
    waived = task.waiver.reasons if task.waiver and task.waiver.content_hash == content_hash else frozenset()
    build = Build(job, content_hash=content_hash, setup=setup(settings), waived=waived)
    build.fingerprint = fingerprint(build, job.event)
    if build.fingerprint == task.live_fingerprint and job.rank.run == 0:
        return [Outcome(build, Status(State.PUBLISHED), unchanged=True)]

    name = uris.file_name(job.event.uri)
    reading = examine(data, name, settings.read_options, waived=waived, defer_ocr=not job.slow)
    if reading.needs_ocr:
        return [replace(job, slow=True)]
    build.findings = reading.findings
    if reading.reason or not reading.chunks:
        return [_refusal(build, reading.reason or Reason.NO_TEXT, reading.detail)]
    if len(reading.chunks) > MAX_CHUNKS:
        return [_refusal(build, Reason.TOO_LARGE, f"the file makes more than {MAX_CHUNKS:,} chunks")]
    return _announce(build, reading.chunks)


def results(task: Task, call: Future[list[Output]], settings: Settings) -> list[Output]:
    """What a finished sandbox call of `read` means for its document."""
    try:
        return call.result()
    except Unreadable as refusal:
        return [_refusal(Build(task.job, setup=setup(settings)), refusal.reason, refusal.detail)]


@functools.cache
def setup(settings: Settings) -> str:
    """Changes when the same bytes might be read or judged differently."""
    from docsluice.readers import ocr

    return digest(READER_VERSION, settings.read_options, ocr.setup(settings.read_options))


def fingerprint(build: Build, event: FileArrived) -> str:
    return digest(build.content_hash, build.setup, sorted(build.waived), labels(event))


def _refusal(build: Build, reason: Reason, detail: str) -> Outcome:
    return Outcome(build, Status(STATE_OF[reason], reason, detail[:2000]))


def _announce(build: Build, chunks: list[Chunk]) -> list[Output]:
    encoded = [encode(chunk) for chunk in chunks]
    # The text itself is part of the id, so two deliveries can never mix, even if OCR read them differently.
    text = hashlib.sha256()
    for chunk in encoded:
        text.update(chunk)
    build.id = build.job.rank.build_id(digest(build.fingerprint, text.hexdigest()))
    build.total = len(chunks)
    overhead = len(encode(labels(build.job.event)))  # enrich adds this to every chunk
    batches = spans([len(chunk) + overhead for chunk in encoded])
    return [Opened(build), *(Parsed(build, start + 1, chunks[start:end]) for start, end in batches)]


def spans(sizes: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Cut chunks of these sizes into batches that each fit in an event."""
    start = used = 0
    for position, size in enumerate(sizes):
        if used and used + size > BATCH_BYTES:
            yield start, position
            start, used = position, 0
        used += size
    yield start, len(sizes)
