"""Bringing the index into line with folders and buckets."""

import os
import time
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from docsluice.agents import intake
from docsluice.agents.publish import verdict_of
from docsluice.schemas.events import FileArrived, Rank, Verdict
from docsluice.schemas.reading import Findings
from docsluice.schemas.records import Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, State
from docsluice.streams import scan, sync_removals
from docsluice.streams.pipeline import Pipeline
from docsluice.streams.scan import Found, Listing
from docsluice.streams.sync_labels import EarlierLabels
from docsluice.streams.sync_settle import Settling

ROUNDS = 3  # of listing and sending: files may arrive, change or move while others are read
PATIENCE = 10  # times settle_seconds
MOVE_SECONDS = 30  # how long a scan that does not wait still waits for a moved file
SETTLED = frozenset({State.PUBLISHED, State.UNREADABLE, State.HELD})

Progress = Callable[[Iterable[Verdict], int], Iterable[Verdict]]


@dataclass(frozen=True)
class Options:
    labels: Mapping[str, Any]  # `project` and `metadata` for every file; where one is absent, each keeps its own
    subfolder_projects: bool = False
    allow_empty: bool = False
    watch: bool = False
    remote: bool = False  # workers do the work, and see to retries
    follow: bool = True


@dataclass
class Run:
    verdicts: dict[str, Verdict] = field(default_factory=dict)  # of every document that has one, skipped or not
    sent: dict[str, FileArrived] = field(default_factory=dict)
    decided: set[str] = field(default_factory=set)  # those whose verdict came in this run
    skipped: set[str] = field(default_factory=set)
    known_unreadable: set[str] = field(default_factory=set)  # so before this run
    kept: int = 0
    being_written: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)


class Sync:
    def __init__(
        self, pipeline: Pipeline, settings: Settings, roots: Sequence[str], options: Options, progress: Progress
    ) -> None:
        self._pipeline, self._settings, self._options, self._progress = pipeline, settings, options, progress
        self._roots, self._setup = roots, intake.setup(settings)
        # Across rounds, and the passes of a watch, an event is sent once, whatever became of it.
        self._sent: dict[str, FileArrived] = {}
        self._earlier = EarlierLabels([], {})

    def run(self) -> Run:
        run, settle = Run(), self._settings.settle_seconds
        if self._options.watch:  # the next pass comes soon
            settling = Settling(glance=settle, settle=settle, patience=max(settle, 2) + 0.5)
        else:
            settling = Settling(glance=settle / 4, settle=settle, patience=max(settle * PATIENCE, 3))
        listings = self._list()
        known = self._known(listings)
        run.known_unreadable = {doc_id for doc_id, record in known.items() if _was_unreadable(record)}
        due = self._due(listings, known)
        for _ in range(ROUNDS):
            self._send(map(self._event, settling.settled(due)), len(due), run)
            if not any(found.changed for found in due) and not any(sync_removals.gone(x, known) for x in listings):
                due = []
                break
            listings = self._list()
            if not (due := self._due(listings, known)):
                break
            settling.restless.update(found.doc_id for found in due if found.doc_id in run.sent)
        present = _present(listings)
        run.skipped = (present.keys() & known.keys()) - run.sent.keys() - {found.doc_id for found in due}
        if self._options.remote and self._options.follow:
            self._await([doc_id for doc_id in run.skipped if not known[doc_id].finished], known, float("inf"))
        self._remove(listings, present, known, run)
        run.decided, run.being_written = set(run.verdicts), len(due)
        for doc_id in run.skipped - run.decided:
            run.verdicts[doc_id] = verdict_of(known[doc_id], unchanged=True)
        run.verdicts |= {found.doc_id: _being_written(self._event(found), known.get(found.doc_id)) for found in due}
        for listing in listings:
            run.left_out += listing.left_out
            run.problems += listing.unlistable
        self._sent = {doc_id: event for doc_id, event in self._sent.items() if _in_force(event, present, known)}
        return run

    def _list(self) -> list[Listing]:
        try:
            listings = [scan.list_root(root, self._settings) for root in self._roots]
        except scan.Missing as missing:
            if next(self._under(scan.doc_id(f"{missing.path}/")), None):
                raise SetupError(f"{missing.path} is gone; is it mounted? Nothing was deleted") from None
            raise
        # Where roots overlap, the last listing labels a file: the outermost folder's.
        return sorted(listings, key=lambda listing: (bool(listing.root), -len(listing.root)))

    def _under(self, root: str) -> Iterator[Record]:
        return takewhile(lambda record: record.doc_id.startswith(root), self._pipeline.index.records(after=root))

    def _known(self, listings: Sequence[Listing]) -> dict[str, Record]:
        known = self._pipeline.index.get([doc_id for each in listings if not each.root for doc_id in each.files])
        for root in {listing.root for listing in listings if listing.root}:
            known.update((record.doc_id, record) for record in self._under(root))
        return known

    def _project(self, found: Found, earlier: str) -> str:
        if self._options.subfolder_projects and found.subfolder:
            return unicodedata.normalize("NFC", os.fsencode(found.subfolder).decode(errors="replace"))[:256]
        return str(self._options.labels.get("project", "" if self._options.subfolder_projects else earlier))

    def _event(self, found: Found) -> FileArrived:
        earlier = self._earlier.of(found)
        project = self._project(found, earlier.project)
        metadata = self._options.labels.get("metadata", earlier.metadata)
        return FileArrived(found.uri, found.doc_id, project=project, metadata=metadata, stamp=found.stamp)

    def _due(self, listings: Sequence[Listing], known: dict[str, Record]) -> list[Found]:
        self._earlier = EarlierLabels(listings, known)
        return [found for doc_id, found in _present(listings).items() if not self._is_current(found, known.get(doc_id))]

    def _is_current(self, found: Found, record: Record | None) -> bool:
        event = self._event(found)
        if found.doc_id in self._sent:
            return event == self._sent[found.doc_id]
        if record is None or record.job.event != event:
            return False
        if record.status.state in SETTLED:
            return record.setup == self._setup
        return self._options.remote

    def _send(self, events: Iterable[FileArrived], total: int, run: Run) -> None:
        sending: dict[str, FileArrived] = {}

        def noted() -> Iterator[FileArrived]:
            for event in events:
                sending[event.doc_id] = event
                yield event

        for verdict in self._progress(self._pipeline.submit(noted()), total):
            run.verdicts[verdict.doc_id] = verdict
        run.sent |= sending
        self._sent |= sending

    def _remove(self, listings: list[Listing], present: dict[str, Found], known: dict[str, Record], run: Run) -> None:
        """Deletions come last, so that a moved file is published under its new name before its old one goes."""
        missing = [old for listing in listings for old in sync_removals.gone(listing, known)]
        if not missing:
            return
        arrivals = [doc_id for doc_id in run.sent if doc_id in present]
        new = {doc_id for doc_id in arrivals if doc_id not in known or known[doc_id].job.event.op == "delete"}
        known |= self._pipeline.index.get(arrivals)
        if self._options.remote and not self._options.follow:
            lost = {hint for old in missing for hint in sync_removals.hints(old.job.event.uri, old.job.event.stamp)}
            alike = [x for x in arrivals if lost.intersection(sync_removals.hints(present[x].uri, present[x].stamp))]
            self._await(alike, known, MOVE_SECONDS)
        finished = {
            doc_id: record
            for doc_id, found in present.items()
            if (record := known.get(doc_id)) and record.finished and record.job.event.stamp == found.stamp
        }
        unfinished = [
            found
            for doc_id, found in present.items()
            if doc_id not in finished and not (doc_id in known and known[doc_id].job.event.sequence)
        ]
        moves = sync_removals.Moves(finished.values(), unfinished, new)
        removals = sync_removals.plan(listings, known, moves, allow_empty=self._options.allow_empty)
        if events := [event for doc_id, event in removals.events.items() if self._sent.get(doc_id) != event]:
            self._send(events, len(events), run)
        run.kept = len(removals.kept)
        run.problems += [f"{number:,} not deleted: {cause}" for cause, number in removals.withheld.items()]

    def _await(self, doc_ids: Collection[str], known: dict[str, Record], seconds: float) -> None:
        """Bring these records up to date until each has finished what was sent for it."""

        def is_done(doc_id: str) -> bool:
            record, sent = known.get(doc_id), self._sent.get(doc_id)
            return bool(record and record.finished and sent in (None, record.job.event))

        deadline = time.monotonic() + seconds
        while (doc_ids := [doc_id for doc_id in doc_ids if not is_done(doc_id)]) and time.monotonic() < deadline:
            time.sleep(0.3)
            known |= self._pipeline.index.get(doc_ids)


def _present(listings: Iterable[Listing]) -> dict[str, Found]:
    return {doc_id: found for listing in listings for doc_id, found in listing.files.items()}


def _in_force(event: FileArrived, present: dict[str, Found], known: dict[str, Record]) -> bool:
    return event.doc_id in present or (event.doc_id in known and known[event.doc_id].job.event != event)


def _was_unreadable(record: Record) -> bool:
    return bool(record.history) and record.history[-1].state is State.UNREADABLE


def _being_written(event: FileArrived, record: Record | None) -> Verdict:
    return Verdict(
        doc_id=event.doc_id,
        uri=event.uri,
        state=State.PENDING,
        reason=None,
        detail="the file is still being written; the next run takes it",
        total_chunks=0,
        succeeded_chunks=0,
        failed_chunks=[],
        live_chunks=record.live.total if record and record.live else 0,
        unchanged=False,
        project=event.project,
        rank=record.job.rank if record else Rank(0, 0, 0, 0),
        findings=Findings(),
    )
