"""Intake: claims a document for an event, reads the file, and announces the build or refuses it."""

import functools
import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from msgspec.structs import replace

from docsluice.agents import decisions, left_out, records, sources
from docsluice.agents.labels import labels
from docsluice.agents.models import prompts
from docsluice.index import Index
from docsluice.schemas import uris
from docsluice.schemas.codec import digest, encode
from docsluice.schemas.document import Chunk, Format
from docsluice.schemas.events import Build, FileArrived, Job, Opened, Outcome, Parsed, Status
from docsluice.schemas.limits import MAX_FILE_BYTES
from docsluice.schemas.records import Record, Waiver
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import STATE_OF, GateResult, Reason, State, Step, Unreadable

# Raise it when a change to a reader, a gate or the chunker should reach files that have not changed.
READER_VERSION = 2
BATCH_BYTES = 200_000
MODEL_BATCH = 8  # chunks; with the longest vectors and cards, they add about 500 kB
MAX_CHUNKS = 1_000_000

Output = Job | Opened | Parsed | Outcome


class Task(NamedTuple):
    """A claimed job, with what its record says about earlier runs."""

    job: Job
    live_fingerprint: str = ""
    waiver: Waiver | None = None
    rejected_hash: str = ""


def admit(index: Index, jobs: Sequence[Job], now: float) -> list[Task | Outcome]:
    """For each job, a task for `read`, or the outcome where there is nothing to read."""

    def decide(record: Record | None, job: Job) -> tuple[Record | None, Task | Outcome]:
        if record and record.has_closed(job.rank):
            return None, Outcome(Build(job), Status(State.SUPERSEDED))
        claimed = None if record and record.job.rank == job.rank else records.claim(record, job, now)
        match job.event.op:
            case "upsert":
                if record is None:
                    return claimed, Task(job)
                live = record.live.fingerprint if record.live else ""
                return claimed, Task(job, live, record.waiver, decisions.rejected_hash(record))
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
        data = sources.fetch(job.event.uri, settings.allowed, up_to=up_to, settings=settings)
    except sources.Large:
        return [replace(job, slow=True)]
    except sources.NotFetched as problem:
        return [_refusal(Build(job), problem.reason, problem.detail)]

    content_hash = hashlib.sha256(data).hexdigest()
    waiver = task.waiver if task.waiver and task.waiver.content_hash == content_hash else None
    waived = waiver.reasons if waiver else frozenset()
    build = Build(job, content_hash=content_hash, setup=setup(settings), waived=waived)
    build.fingerprint = fingerprint(build, job.event)
    if content_hash == task.rejected_hash:
        return [_refusal(build, Reason.REJECTED, "this same file was rejected before")]
    if build.fingerprint == task.live_fingerprint and job.rank.run == 0:
        return [Outcome(build, Status(State.PUBLISHED), unchanged=True)]

    name = uris.file_name(job.event.uri)
    reading = examine(data, name, settings.read_options, waived=waived, defer_ocr=not job.slow)
    if reading.needs_ocr:
        return [replace(job, slow=True)]
    build.findings, chunks = reading.findings, reading.chunks
    build.findings.gates |= {step.value: GateResult.OFF for step in Step if step not in settings.steps}
    if waiver and waiver.setup == build.setup:
        chunks = left_out.without(chunks, waiver.left_out, build.findings)
    if reading.reason or not chunks:
        return [_refusal(build, reading.reason or Reason.NO_TEXT, reading.detail)]
    if len(chunks) > MAX_CHUNKS:
        return [_refusal(build, Reason.TOO_LARGE, f"the file makes more than {MAX_CHUNKS:,} chunks")]
    build.models, build.steps = prompts.setup(settings), tuple(s for s in settings.steps if s is not Step.REFINE)
    if Step.REFINE not in settings.steps:
        return _announce(build, chunks)
    # Only a first pass that is live is refined: a file that has changed since begins with a first pass of its own.
    refining = bool(job.rank.refinement) and build.fingerprint == task.live_fingerprint
    return _announce_for_refinement(build, chunks, data, settings, refining=refining)


def _announce_for_refinement(
    build: Build, chunks: list[Chunk], data: bytes, settings: Settings, *, refining: bool
) -> list[Output]:
    from docsluice.agents.examine import read_document
    from docsluice.agents.models import tables

    unruled: set[str] = set()
    if build.findings.format == Format.PDF:
        _, document = read_document(data, uris.file_name(build.job.event.uri), settings.read_options)
        unruled = tables.unruled_lines(document)
    pieces = tables.plan(chunks, unruled, settings.chunk_size)
    heads = [piece.head for piece in pieces]
    if not (refining and any(heads)):
        build.refinable = any(heads)
        return _announce(build, chunks)
    build.steps = settings.steps
    build.findings.counts["refined_chunks"] = sum(map(bool, heads))
    return _announce(build, [piece.chunk for piece in pieces], heads)


def results(task: Task, call: Future[list[Output]], settings: Settings) -> list[Output]:
    """What a finished sandbox call of `read` means for its document."""
    try:
        return call.result()
    except Unreadable as refusal:
        return [stopped(task, refusal, settings)]


def stopped(task: Task, refusal: Unreadable, settings: Settings) -> Outcome:
    """For a file on which the sandbox gave up."""
    return _refusal(Build(task.job, setup=setup(settings)), refusal.reason, refusal.detail)


@functools.cache
def setup(settings: Settings) -> str:
    """Changes when the same bytes might be read or judged differently."""
    from docsluice.readers import ocr

    return digest(READER_VERSION, settings.read_options, ocr.setup(settings.read_options), prompts.setup(settings))


def fingerprint(build: Build, event: FileArrived) -> str:
    return digest(build.content_hash, build.setup, sorted(build.waived), labels(event))


def _refusal(build: Build, reason: Reason, detail: str) -> Outcome:
    return Outcome(build, Status(STATE_OF[reason], reason, detail[:2000]))


def _announce(build: Build, chunks: list[Chunk], table_heads: Sequence[str | None] = ()) -> list[Output]:
    encoded = [encode(chunk) for chunk in chunks]
    # The text itself is part of the id, so two deliveries can never mix, even if OCR read them differently.
    text = hashlib.sha256()
    for chunk in encoded:
        text.update(chunk)
    build.id = build.job.rank.build_id(digest(build.fingerprint, text.hexdigest()))
    build.total = len(chunks)
    overhead = len(encode(labels(build.job.event)))  # enrich adds this to every chunk
    least = BATCH_BYTES // MODEL_BATCH if build.steps else 0
    batches = spans([max(len(chunk) + overhead, least) for chunk in encoded])
    parsed = (Parsed(build, start + 1, chunks[start:end], list(table_heads[start:end])) for start, end in batches)
    return [Opened(build), *parsed]


def spans(sizes: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Cut chunks of these sizes into batches that each fit in an event."""
    start = used = 0
    for position, size in enumerate(sizes):
        if used and used + size > BATCH_BYTES:
            yield start, position
            start, used = position, 0
        used += size
    yield start, len(sizes)
