"""The embedded driver: the same stages, on a process pool, with no broker."""

import fcntl
import os
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import AbstractContextManager, nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from docsluice.agents import completeness, intake, sweep
from docsluice.agents.enrich import enrich
from docsluice.agents.publish import Settled, publish
from docsluice.agents.sandbox import Sandbox
from docsluice.index import Index
from docsluice.schemas import uris
from docsluice.schemas.events import ChunkResults, FileArrived, Job, Opened, Outcome, Parsed, Rank, Verdict
from docsluice.schemas.settings import Settings
from docsluice.streams.pipeline import Pipeline

CLAIMED_AT_ONCE = 256
STAGED_AT_ONCE = 64  # batches in one write
GATHER_SECONDS = 0.15  # results are stored in groups, as each commit has a price


class Embedded(Pipeline):
    """Its verdicts include those of the retries and refinements that fell due, so a document may get several.

    Only with `resume` does it take up other documents' too: they would run under this command's settings.
    """

    def __init__(self, settings: Settings, index: Index, *, resume: bool) -> None:
        self._resume = resume
        # A person running a command may read whatever they name.
        self.settings = settings if settings.allowed else replace(settings, allow="/,s3://")
        self._index = index
        self._count: Callable[[FileArrived | ChunkResults | Settled], None] = lambda _: None

    @property
    def index(self) -> Index:
        return self._index

    def submit(self, events: Iterable[FileArrived]) -> Iterator[Verdict]:
        return self.rerun(self._ranked(iter(events)))

    def rerun(self, jobs: Iterable[Job]) -> Iterator[Verdict]:
        folder = Path(self.settings.data)
        folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        lock_file = folder / f"{self.settings.name}.lock"
        with Sandbox(self.settings) as sandbox, self._measuring(), lock_file.open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            own: set[str] = set()
            for verdict in self._drive(iter(jobs), sandbox):
                own.add(verdict.doc_id)
                yield verdict
            if self.settings.kafka:
                return  # the workers sweep
            while retries := self._claim_retries(lock, None if self._resume else sorted(own)):
                yield from self._drive(iter(retries), sandbox)
            sweep.remove_discarded(self.index)

    def _measuring(self) -> AbstractContextManager[None]:
        if not self.settings.metrics_file:
            return nullcontext()
        from docsluice.streams import metrics, textfile

        self._count = metrics.count
        return textfile.keeping(Path(self.settings.metrics_file), self.index)

    def _ranked(self, events: Iterator[FileArrived]) -> Iterator[Job]:
        """A new event outranks the stored one even if the clock went back."""
        last = 0
        while batch := list(islice(events, CLAIMED_AT_ONCE)):
            for event in batch:
                self._count(event)
            known = self.index.get({event.doc_id for event in batch})
            last = max(last + 1, int(time.time() * 1000), *(record.job.rank.timestamp + 1 for record in known.values()))
            yield from (Job(event, Rank(event.sequence, last, 0, offset)) for offset, event in enumerate(batch))

    def _claim_retries(self, lock: IO[str], among: Sequence[str] | None) -> list[Job]:
        """With no other run going, whatever is pending was left by one that died."""
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            stuck_before = float(2**53)
        except BlockingIOError:
            stuck_before = 0
        jobs = sweep.claim_retries(self.index, time.time(), stuck_before, among)
        fcntl.flock(lock, fcntl.LOCK_SH)
        return jobs

    def _drive(self, jobs: Iterator[Job], sandbox: Sandbox) -> Iterator[Verdict]:
        reading: dict[Future[list[intake.Output]], intake.Task] = {}
        for_slow_lane: list[Job] = []
        while True:
            room = sum(not task.job.slow for task in reading.values()) <= CLAIMED_AT_ONCE
            taken = list(chain(for_slow_lane, islice(jobs, CLAIMED_AT_ONCE if room else 0)))
            if not taken and not reading:
                return
            admitted = intake.admit(self.index, taken, time.time())
            events: list[intake.Output] = [each for each in admitted if isinstance(each, Outcome)]
            # A large file that began last would leave the other cores idle.
            for task in sorted((each for each in admitted if isinstance(each, intake.Task)), key=_size, reverse=True):
                reading[sandbox.submit(intake.read, task, self.settings, slow=task.job.slow)] = task
            if last := next((call for call in reversed(reading) if not call.done()), None):
                wait([last], GATHER_SECONDS)
            for call in [call for call in reading if call.done()]:
                events += intake.results(reading.pop(call), call, self.settings)
            for_slow_lane = [event for event in events if isinstance(event, Job)]
            yield from self._finish(events)

    def _finish(self, events: Sequence[intake.Output]) -> Iterator[Verdict]:
        """Take whole files from intake to their verdicts. No chunk can be late here, so no deadline runs."""
        table: dict[str, completeness.Entry] = {}

        def counted(event: Opened | ChunkResults) -> list[Outcome]:
            table[event.doc_id], outcomes = completeness.advance(table.get(event.doc_id), event, time.time())
            return outcomes

        outcomes = [event for event in events if isinstance(event, Outcome)]
        outcomes += [outcome for event in events if isinstance(event, Opened) for outcome in counted(event)]
        parsed = (event for event in events if isinstance(event, Parsed))
        slow = self.settings.uses_models  # then each group is published before the next begins
        while batch := list(islice(parsed, 2 * self.settings.model_concurrency if slow else STAGED_AT_ONCE)):
            for results in enrich(self.index, batch, self.settings):
                self._count(results)
                outcomes += counted(results)
            if slow:
                yield from self._publish(outcomes)
                outcomes = []
        yield from self._publish(outcomes)

    def _publish(self, outcomes: Sequence[Outcome]) -> Iterator[Verdict]:
        for settled in publish(self.index, outcomes, self.settings, time.time()):
            self._count(settled)
            yield settled.verdict


def _size(task: intake.Task) -> int:
    try:
        return os.path.getsize(uris.local_path(task.job.event.uri))
    except (OSError, ValueError):  # it is not local, or intake will say what is wrong
        return 0
