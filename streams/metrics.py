"""Every metric. Labels are bounded, and every series starts at zero."""

from prometheus_client import CollectorRegistry, Counter

from docsluice.agents.publish import Settled
from docsluice.schemas.events import ChunkResults
from docsluice.schemas.states import REASONS, Failure

REGISTRY = CollectorRegistry()

FILES_ARRIVED = Counter("docsluice_files_arrived", "File events taken in", registry=REGISTRY)
CHUNKS = Counter("docsluice_chunks", "Chunks through enrich, by result", ["result"], registry=REGISTRY)
DOCUMENTS = Counter("docsluice_documents", "Finished revisions, by verdict", ["verdict", "reason"], registry=REGISTRY)
DEAD_LETTERS = Counter("docsluice_dead_letters", "Events that could not be handled", registry=REGISTRY)

for _result in ("succeeded", *Failure):
    CHUNKS.labels(_result)
DOCUMENTS.labels("unchanged", "")
for _state, _reasons in REASONS.items():
    for _reason in _reasons or ("",):
        DOCUMENTS.labels(_state, _reason)


def count_chunks(results: ChunkResults) -> None:
    CHUNKS.labels("succeeded").inc(len(results.succeeded))
    for chunk in results.failed:
        CHUNKS.labels(chunk.reason).inc()


def count_document(settled: Settled) -> None:
    verdict = settled.verdict
    if not settled.repeated:
        DOCUMENTS.labels("unchanged" if verdict.unchanged else verdict.state, verdict.reason or "").inc()
