"""Republishing the live text under new metadata, so that a tightened ACL holds even if the new file is unreadable."""

from msgspec.structs import replace

from docsluice.agents.intake import fingerprint, spans
from docsluice.agents.labels import labels
from docsluice.index import Index
from docsluice.schemas.codec import digest, encode
from docsluice.schemas.events import Build, Job
from docsluice.schemas.records import Batch, BatchKey, IndexedChunk, chunk_id


def relabel(index: Index, live: Build, job: Job) -> Build | None:
    """The build that shows `live`'s text with `job`'s labels, staged whole. None if there can be no such build."""
    old = live.job.event
    new = replace(old, project=job.event.project, metadata=job.event.metadata)
    old_labels, new_labels = labels(old), labels(new)
    if old_labels == new_labels:
        return live
    stored = index.chunks(live)
    if len(stored) != live.total:
        return None
    # The id takes the pending rank, which keeps the sweep away. The job keeps the rank that the text came with.
    build_id = job.rank.build_id(digest(live.id, new_labels))
    chunks = [
        IndexedChunk(
            chunk_id(build_id, number),
            chunk.content,
            new_labels | {key: value for key, value in chunk.metadata.items() if key not in old_labels},
            chunk.embedding,
        )
        for number, chunk in enumerate(stored, 1)
    ]
    for start, end in spans([len(encode(chunk)) for chunk in chunks]):
        if index.stage_without_event([Batch(BatchKey(job.doc_id, build_id, start + 1), chunks[start:end])]):
            return None
    return replace(live, id=build_id, job=replace(live.job, event=new), fingerprint=fingerprint(live, new))
