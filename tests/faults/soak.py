"""Whether a worker's memory and table stay flat: python -m tests.faults.soak [DOCUMENTS]. Linux only."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

from docsluice.schemas.states import State
from tests import servers
from tests.deployment import Deployment
from tests.samples import prose

STEP = 1000
REPORTS = 10


def resident_mb(pid):
    """Of a process and its children."""
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    children = [
        child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20 + sum(map(resident_mb, children))


def soak(cluster, documents):
    worker = cluster.add_worker().ready()
    uris = [cluster.write(f"{number}.txt", prose(f"file {number}", 3)) for number in range(STEP)]
    print("documents  worker MB  table entries  table MB on disk")
    with cluster.index() as index:
        for sent in range(STEP, documents + 1, STEP):
            cluster.produce({"uri": uri, "doc_id": f"{sent}-{number}"} for number, uri in enumerate(uris))
            ahead = 2 * STEP if sent < documents else 0  # the worker is never idle, and never far behind
            goal = sent - ahead
            servers.wait_for(lambda goal=goal: index.tally().get((State.PUBLISHED, None), 0) >= goal, 600)
            if sent % (documents // REPORTS) == 0:
                disk = sum(path.stat().st_size for path in (cluster.folder / "data").rglob("*") if path.is_file())
                print(
                    f"{sent:9}  {resident_mb(worker.process.pid):9.0f}  {entries(cluster):13}  {disk / 2**20:16.1f}",
                    flush=True,
                )
    servers.wait_for(lambda: not entries(cluster), 120, "the table to empty")
    assert "restarting" not in worker.log.read_text()
    print("the table is empty, and the worker never restarted")


def entries(cluster):
    return sum(map(bool, {record.key: record.value for record in cluster.consume("completeness-changelog")}.values()))


if __name__ == "__main__":
    with contextlib.ExitStack() as stack:
        kafka = os.environ.get("TEST_KAFKA") or stack.enter_context(servers.Kafka()).address
        opensearch = os.environ.get("TEST_OPENSEARCH") or stack.enter_context(servers.OpenSearch()).url
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        cluster = stack.enter_context(Deployment(folder, kafka=kafka, opensearch=opensearch, sweep_seconds=3))
        soak(cluster, int(sys.argv[1]) if sys.argv[1:] else 100_000)
