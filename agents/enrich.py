"""Enrich: one chunk in, one chunk out. It stages chunks where no search sees them, and reports on each."""

import logging
from collections.abc import Sequence

from docsluice.agents import faults
from docsluice.agents.labels import labels
from docsluice.agents.models import prompts
from docsluice.index import Index
from docsluice.schemas.events import Build, ChunkResults, FailedChunk, Parsed
from docsluice.schemas.records import Batch, BatchKey, IndexedChunk, chunk_id
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Failure, SetupError, Unavailable

log = logging.getLogger(__name__)

Failures = dict[int, Failure]  # by chunk number


def enrich(index: Index, events: Sequence[Parsed], settings: Settings) -> list[ChunkResults]:
    """One result for each event, in order. Raises `Unavailable` if a model is down; no chunk has failed then."""
    records = index.get({event.build.job.doc_id for event in events})
    discarded: list[BatchKey] = []
    outages: list[str] = []

    def prepare(event: Parsed) -> tuple[Batch, Failures]:
        batch, record = _batch(event), records.get(event.build.job.doc_id)
        if record and record.has_closed(event.build.job.rank):
            discarded.extend([batch.key] if record.has_discarded(event.build.id) else [])
            return batch, _all_failed(batch, Failure.ABANDONED)
        try:
            return batch, run_steps(index, event, batch, record.live if record else None, settings, outages)
        except (Unavailable, SetupError):
            raise
        except Exception as error:
            faults.report(log, f"enriching build {event.build.id}", error)
            return batch, _all_failed(batch, Failure.ERROR)

    if settings.uses_models and len(events) > 1:
        from multiprocessing.pool import ThreadPool

        with ThreadPool(len(events)) as waiters:  # the calls themselves share one bounded pool
            prepared = waiters.map(prepare, events, chunksize=1)
    else:
        prepared = list(map(prepare, events))
    index.abandon(discarded)
    # A batch with a failure in it dooms its build, so none of it is staged.
    refused = index.stage([batch for batch, failures in prepared if not failures])
    return [_results(batch, failures, refused) for batch, failures in prepared]


def run_steps(
    index: Index, event: Parsed, batch: Batch, live: Build | None, settings: Settings, outages: list[str]
) -> Failures:
    """Finish the batch's chunks in place, and say which could not be finished."""
    if event.build.models != prompts.setup(settings):
        log.warning("build %s was read under other model settings: give every worker the same", event.build.id)
        return _all_failed(batch, Failure.SETTINGS_DIFFER)
    empty = {number for number, chunk in enumerate(batch.chunks, event.first) if not chunk.content.strip()}
    if empty or not event.build.steps:
        return dict.fromkeys(empty, Failure.ERROR)
    from docsluice.agents.models.steps import Steps

    return Steps(index, event, batch, live, settings, outages).run()


def _batch(event: Parsed) -> Batch:
    build = event.build
    shared = labels(build.job.event) | {"chunks": build.total}
    chunks = [
        IndexedChunk(chunk_id(build.id, number), chunk.content, {**shared, "chunk": number, **chunk.metadata})
        for number, chunk in enumerate(event.chunks, event.first)
    ]
    return Batch(BatchKey(build.job.doc_id, build.id, event.first), chunks)


def _all_failed(batch: Batch, failure: Failure) -> Failures:
    return dict.fromkeys(range(batch.key.first, batch.key.first + len(batch.chunks)), failure)


def _results(batch: Batch, failures: Failures, refused: set[str]) -> ChunkResults:
    numbered = list(enumerate(batch.chunks, batch.key.first))
    failures = failures | {number: Failure.INDEX_REJECTED for number, chunk in numbered if chunk.id in refused}
    succeeded = [number for number, _ in numbered if number not in failures]
    return ChunkResults(*batch.key, succeeded, [FailedChunk(*failure) for failure in sorted(failures.items())])
