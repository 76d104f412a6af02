"""What the read alias's filter adds to a keyword query, while documents are being published."""

import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

from benchmarks import cluster
from benchmarks.measure import report
from docsluice.index.opensearch import OpenSearchIndex
from docsluice.schemas.codec import digest
from docsluice.schemas.events import Build, FileArrived, Job, Rank, Status
from docsluice.schemas.records import Batch, BatchKey, IndexedChunk, Record, chunk_id
from docsluice.schemas.states import State

SIZES = (400_000, 4_000_000)
CHUNKS_PER_DOCUMENT, DOCUMENTS_AT_ONCE = 20, 250
WORDS, WORDS_PER_CHUNK = [f"w{number}" for number in range(2000)], 4  # tiny chunks: the filter reads no text
WARM_UP_SECONDS, TIMED_SECONDS = 5, 8


def query_cost(_: Path) -> None:
    for chunks in SIZES:
        with cluster.deployment() as on, OpenSearchIndex(on.settings, create=True) as index:
            fill(index, chunks)
            compare(index, chunks)


def fill(index: OpenSearchIndex, chunks: int) -> None:
    index.client.indices.put_settings(index=index.all, body={"refresh_interval": -1})
    starts = range(0, chunks // CHUNKS_PER_DOCUMENT, DOCUMENTS_AT_ONCE)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda start: _publish(index, range(start, start + DOCUMENTS_AT_ONCE)), starts))
    index.client.indices.put_settings(index=index.all, body={"refresh_interval": "1s"})
    index.client.indices.refresh(index=index.all, request_timeout=600)


def compare(index: OpenSearchIndex, chunks: int) -> None:
    rng, numbers = random.Random(0), count(chunks)

    def milliseconds(target: str) -> float:
        body, started = {"query": {"match": {"content": " ".join(rng.sample(WORDS, 2))}}}, time.perf_counter()
        if not index.client.search(index=target, body=body)["hits"]["hits"]:
            raise SystemExit(f"{target} found nothing")
        return 1000 * (time.perf_counter() - started)

    def pairs(seconds: float) -> list[tuple[float, float]]:
        found, end = [], time.monotonic() + seconds
        while time.monotonic() < end:
            _publish(index, [next(numbers)])
            found += [(milliseconds(index.read_alias), milliseconds(index.all)) for _ in range(5)]
        return found

    pairs(WARM_UP_SECONDS)
    filtered, plain = (statistics.quantiles(side, n=20) for side in zip(*pairs(TIMED_SECONDS), strict=True))
    ours, other = (f"p50 {cuts[9]:.1f} ms, p95 {cuts[18]:.1f} ms" for cuts in (filtered, plain))
    report(f"Query through the alias, {chunks:,} chunks", ours, f"no filter {other}", f"{filtered[9] / plain[9]:.1f}x")


def _publish(index: OpenSearchIndex, numbers: range | list[int]) -> None:
    batches, records = [], []
    for number in numbers:
        rng, job = random.Random(number), Job(FileArrived(f"file:///{number}", str(number)), Rank(0, number, 0, 0))
        build = Build(job, id=job.rank.build_id(digest(number)), total=CHUNKS_PER_DOCUMENT)
        texts = (" ".join(rng.choices(WORDS, k=WORDS_PER_CHUNK)) for _ in range(build.total))
        chunks = [IndexedChunk(chunk_id(build.id, position), text, {}) for position, text in enumerate(texts, 1)]
        batches.append(Batch(BatchKey(job.doc_id, build.id, 1), chunks))
        records.append(Record(job, Status(State.PUBLISHED), updated=0, since=0, live=build, version=1))
    if index.stage(batches) or index.put(records):
        raise SystemExit("OpenSearch refused a chunk or a record")
