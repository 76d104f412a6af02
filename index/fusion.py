"""Hybrid search: one ranking from a keyword ranking and a vector ranking, by reciprocal rank."""

from collections import defaultdict

from docsluice.schemas.records import Hit, IndexedChunk

DEPTH = 50  # the least that each side is asked for
DAMPING = 60


def fuse(*rankings: list[Hit]) -> list[Hit]:
    builds: dict[str, str] = {}
    chunks: dict[str, IndexedChunk] = {}
    scores: dict[str, float] = defaultdict(float)
    for ranking in rankings:
        for rank, hit in enumerate(ranking, 1):
            build = hit.chunk.id.rpartition("-")[0]
            # A document may be replaced between the two searches. Only one of its revisions is shown.
            if builds.setdefault(hit.chunk.metadata["doc_id"], build) == build:
                chunks[hit.chunk.id] = hit.chunk
                scores[hit.chunk.id] += 1 / (DAMPING + rank)
    return sorted((Hit(score, chunks[id_]) for id_, score in scores.items()), key=lambda hit: -hit.score)
