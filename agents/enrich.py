"""Enrich: one chunk in, one chunk out. It stages chunks where no search sees them, and reports on each."""

import logging
from collections.abc import Sequence

from docsluice.agents import faults
from docsluice.agents.labels import labels
from docsluice.index import Index
from docsluice.schemas.events import ChunkResults, FailedChunk, Parsed
from docsluice.schemas.records import Batch, BatchKey, IndexedChunk, chunk_id
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Failure, Unavailable

log = logging.getLogger(__name__)

Failures = dict[int, Failure]  # by chunk number


def enrich(index: Index, events: Sequence[Parsed], settings: Settings) -> list[ChunkResults]:
    """One result for each event, in order."""
    records = index.get({event.build.job.doc_id for event in events})
    prepared: list[tuple[Batch, Failures]] = []
    discarded: list[BatchKey] = []
    for event in events:
        batch, record = _batch(event), records.get(event.build.job.doc_id)
        if record and record.has_closed(event.build.job.rank):
            prepared.append((batch, _all_failed(batch, Failure.ABANDONED)))
            discarded += [batch.key] if record.has_discarded(event.build.id) else []
        else:
            prepared.append((batch, _guarded_steps(event, batch, settings)))
    index.abandon(discarded)
    # A batch with a failure in it dooms its build, so none of it is staged.
    refused = index.stage([batch for batch, failures in prepared if not failures])
    return [_results(batch, failures, refused) for batch, failures in prepared]


def run_steps(event: Parsed, batch: Batch, settings: Settings) -> Failures:
    """Finish the batch's chunks in place, and say which could not be finished."""
    return {
        number: Failure.ERROR for number, chunk in enumerate(batch.chunks, event.first) if not chunk.content.strip()
    }


def _guarded_steps(event: Parsed, batch: Batch, settings: Settings) -> Failures:
    try:
        return run_steps(event, batch, settings)
    except Unavailable:
        raise
    except Exception as error:
        faults.report(log, f"enriching build {event.build.id}", error)
        return _all_failed(batch, Failure.ERROR)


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
