"""Stores a sample of each format as this release writes it: python -m tests.formats.capture VERSION.

Run it once, when a format gets a new version. Samples of released versions never change.
It copies examples/ to /srv/docs, and needs TEST_KAFKA and TEST_OPENSEARCH.
"""

import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from docsluice.streams.topics import Topic
from tests.deployment import Deployment
from tests.servers import wait_for

INBOX = Path("/srv/docs")
LABELS = {"project": "acme", "metadata": {"acl": ["finance"]}}


def fill(deployment):
    deployment.submit(*({"uri": path.as_uri(), **LABELS} for path in sorted(INBOX.iterdir())))
    deployment.run("review", "approve", INBOX / "sheet-missing.xlsx", "--by", "operator")
    deployment.run("delete", INBOX / "handbook.md", "--wait")
    wait_for(lambda: "pending" not in deployment.run("status").stdout)
    return {"export": deployment.lines("export"), "status": deployment.lines("status")}


def capture(target, scratch):
    def write(name, value):
        (target / name).write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")

    with Deployment(scratch / "embedded", allow=str(INBOX)) as embedded:
        write("embedded.json", fill(embedded))
        store = (embedded.folder / "data" / f"{embedded.name}.sqlite").read_bytes()
        (target / "embedded.sqlite.gz").write_bytes(gzip.compress(store, mtime=0))

    services = {"kafka": os.environ["TEST_KAFKA"], "opensearch": os.environ["TEST_OPENSEARCH"]}
    with Deployment(scratch / "cluster", allow=str(INBOX), slow_lane_mb=0.004, **services) as cluster:
        expected = fill(cluster)
        cluster.produce([b"not an event"])
        wait_for(lambda: cluster.consume(Topic.DEAD_LETTER))
        wait_for(lambda: any(b'"Tick"' in record.value for record in cluster.consume(Topic.CHUNK_RESULT)))
        values = {topic: [record.value for record in cluster.consume(topic)] for topic in Topic}
        write("topics.json", {topic: [v.decode() for v in values[topic] if v and v[:1] == b"{"] for topic in Topic})
        with cluster.index() as index:
            [layout] = index.client.indices.get(index=index.all).values()
            hits = index.client.search(index=index.all, body={"size": 1000})["hits"]["hits"]
        kept = {key: value for key, value in layout["settings"]["index"].items() if key in ("analysis", "knn")}
        aliases = {name.replace(cluster.name, "NAME"): alias for name, alias in layout["aliases"].items()}
        documents = [{key: hit[key] for key in ("_id", "_routing", "_source")} for hit in hits]
        layout = {"settings": kept, "mappings": layout["mappings"], "aliases": aliases}
        write("opensearch.json", {"layout": layout, "documents": documents, **expected})


if __name__ == "__main__":
    (folder := Path(__file__).with_name(f"v{sys.argv[1]}")).mkdir()
    shutil.copytree(Path(__file__).parents[2] / "examples", INBOX)
    try:
        with tempfile.TemporaryDirectory() as temporary:
            capture(folder, Path(temporary))
    finally:
        shutil.rmtree(INBOX)
