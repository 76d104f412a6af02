"""Times the console's pages over made-up documents: python -m benchmarks.console_speed [DOCUMENTS] [OPENSEARCH_URL]"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

from docsluice.agents.labels import labels
from docsluice.index import Index
from docsluice.schemas.events import Status
from docsluice.schemas.records import Batch, BatchKey, IndexedChunk, Record, chunk_id
from docsluice.schemas.states import STATE_OF, Reason, State
from tests import samples
from tests.console.running import console
from tests.deployment import Deployment

AT_ONCE = 2000
LONG = 10_000  # chunks of the first document; the others have one
REFUSED = {1: Reason.ENCRYPTED, 2: Reason.ENCRYPTED, 3: Reason.GARBLED, 4: Reason.INCOMPLETE}  # of each hundred


def fill(index: Index, documents: int) -> None:
    for start in range(0, documents, AT_ONCE):
        records, batches = [], []
        for number in range(start, min(start + AT_ONCE, documents)):
            job = samples.job(1, f"doc{number:07}", project=f"project{number // 100 % 20}")
            if reason := REFUSED.get(number % 100):
                records.append(Record(job, Status(STATE_OF[reason], reason), 1e9, 1e9, version=1))
                continue
            build = samples.build(job, total=1 if number else LONG)
            text = f"{samples.prose(f'order{number % 1000}')} {' '.join(samples.SENTENCES)}"
            chunks = [
                IndexedChunk(chunk_id(build.id, each), text, labels(job.event) | {"chunk": each})
                for each in range(1, build.total + 1)
            ]
            batches.append(Batch(BatchKey(job.doc_id, build.id, 1), chunks))
            records.append(Record(job, Status(State.PUBLISHED), 1e9, 1e9, version=1, live=build))
        index.stage(batches)
        index.put(records, wait=start + AT_ONCE >= documents)


def main(documents: str = "100000", opensearch: str = "") -> None:
    pages = {
        "first page": ("/", {}),
        "last page": ("/", {"after": f"doc{int(documents) - 51:07}"}),
        "one state of one project": ("/", {"state": "held", "project": "project19"}),
        "document": ("/document", {"id": "doc0000005"}),
        "first chunks of 10,000": ("/document", {"id": "doc0000000"}),
        "last chunks of 10,000": ("/document", {"id": "doc0000000", "chunk": LONG}),
        "search, rare word": ("/search", {"q": "order77"}),
        "search, word in every chunk": ("/search", {"q": "shipment"}),
        "request list": ("/requests.xlsx", {}),
    }
    with tempfile.TemporaryDirectory() as folder, Deployment(Path(folder), opensearch=opensearch) as deployment:
        with deployment.index() as index:
            fill(index, int(documents))
        with console(deployment) as site:
            for name, (path, query) in pages.items():
                times = []
                for _ in range(7):
                    started = time.perf_counter()
                    assert site.get(path, **query).status == 200
                    times.append(1000 * (time.perf_counter() - started))
                print(f"{name:<30}first {times[0]:6.0f} ms   median {statistics.median(times):6.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
