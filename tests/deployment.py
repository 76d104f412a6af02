"""A docsluice of a test's own, driven as users drive it: through the command line and plain Kafka clients."""

import asyncio
import json
import os
import subprocess
import sys
import uuid
from collections import defaultdict
from pathlib import Path

from docsluice.index import open_index
from docsluice.schemas import settings
from docsluice.schemas.codec import convert, encode
from docsluice.schemas.events import FileArrived
from docsluice.streams.pipeline import open_pipeline
from tests.servers import answers, free_port, wait_for

COMMAND = [sys.executable, "-m", "docsluice"]


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


class Worker:
    def __init__(self, deployment, *arguments, command=COMMAND, **overrides):
        self.url = f"http://127.0.0.1:{(port := free_port())}"
        self.log = deployment.folder / f"worker-{port}.log"
        with self.log.open("wb") as output:
            self.process = subprocess.Popen(
                [*command, "worker", *arguments],
                env=deployment.environment(metrics_port=port, **overrides),
                cwd=deployment.folder,
                stdout=output,
                stderr=output,
            )

    def ready(self):
        def is_ready():
            assert self.process.poll() is None, self.log.read_text()
            return answers(f"{self.url}/readyz")

        wait_for(is_ready, 120, "a worker to be ready")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()


class Deployment:
    """Change `values` before the first command to change the settings."""

    def __init__(self, folder, **values):
        self.folder, self.inbox, self.workers = folder, folder / "inbox", []
        self.variables = {}
        self.inbox.mkdir(parents=True, exist_ok=True)
        self.name = f"test-{uuid.uuid4().hex[:12]}"
        self.values = {"name": self.name, "data": str(folder / "data"), "allow": str(self.inbox), "ocr": "off"}
        self.values |= {"partitions": 2, "sweep_seconds": 0.5, "session_seconds": 10, **values}

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
            print(worker.log.read_text()[-6000:])  # shown if the test failed
        if self.settings.opensearch:
            from docsluice.index.opensearch_client import connect

            with connect(self.settings) as client:
                client.indices.delete(index=f"{self.name}.*")
        if self.on_kafka:
            asyncio.run(self._delete_topics())

    async def _delete_topics(self):
        from docsluice.streams import kafka

        async with kafka.admin(self.settings) as client:
            await client.delete_topics([name for name in await client.list_topics() if name.startswith(self.name)])

    @property
    def settings(self):
        return settings.load(self.values)

    @property
    def on_kafka(self):
        return "kafka" in self.values

    def environment(self, **overrides):
        values = self.values | overrides
        return os.environ | self.variables | {f"DOCSLUICE_{name.upper()}": str(value) for name, value in values.items()}

    def add_readers(self, **entry_points):
        """Install plug-in readers, by extension, for the commands that follow."""
        package = self.folder / "site" / "readers-1.dist-info"
        package.mkdir(parents=True)
        (package / "METADATA").write_text("Name: readers\nVersion: 1\n")
        lines = "".join(f"{extension} = {target}\n" for extension, target in entry_points.items())
        (package / "entry_points.txt").write_text(f"[docsluice.readers]\n{lines}")
        self.variables["PYTHONPATH"] = os.pathsep.join([str(package.parent), str(Path(__file__).parent / "faults")])

    def write(self, name, content):
        """Put a file in the inbox, and return its URI."""
        path = self.inbox / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path.as_uri()

    def run(self, *words, status=0, **overrides):
        done = subprocess.run(
            [*COMMAND, *map(str, words)],
            env=self.environment(**overrides),
            cwd=self.folder,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stdout[-2000:] + done.stderr[-4000:]
        return done

    def lines(self, *words, **options):
        return json_lines(self.run(*words, "--json", **options).stdout)

    def add_worker(self, *arguments, **options):
        self.workers.append(Worker(self, *arguments, **options))
        return self.workers[-1]

    def start(self):
        """On Kafka, make sure that a worker runs."""
        if self.on_kafka and not any(worker.process.poll() is None for worker in self.workers):
            self.add_worker().ready()

    def submit(self, *events):
        """Send events (URIs or dicts), and return each document's verdict by doc_id."""
        self.start()
        arrivals = [convert({"uri": event} if isinstance(event, str) else event, FileArrived) for event in events]
        with open_pipeline(self.settings, wait=True, resume=True) as pipeline:
            verdicts = sorted(pipeline.submit(arrivals), key=lambda verdict: verdict.rank)
        return {verdict.doc_id: json.loads(encode(verdict)) for verdict in verdicts}

    def index(self):
        return open_index(self.settings, create=True)

    def live(self):
        """The text of each document's live chunks."""
        found = defaultdict(list)
        with self.index() as index:
            for chunk in index.export():
                found[chunk.metadata["doc_id"]].append(chunk.content)
        return dict(found)

    def produce(self, values, topic="file-arrived", partition=None):
        """As upstream would: a plain producer, with no keys."""
        from aiokafka import AIOKafkaProducer

        async def producing():
            producer = AIOKafkaProducer(bootstrap_servers=self.values["kafka"])
            try:
                await producer.start()  # `async with` would leave it unclosed if this fails
                raw = [value if isinstance(value, bytes) else json.dumps(value).encode() for value in values]
                sent = [await producer.send(f"{self.name}.{topic}", value, partition=partition) for value in raw]
                await asyncio.gather(*sent)
            finally:
                await producer.stop()

        asyncio.run(producing())

    def consume(self, topic):
        """Every record now in one of the topics."""
        from docsluice.streams import kafka

        async def consuming():
            async with kafka.admin(self.settings) as client, kafka.reader(self.settings) as consumer:
                partitions = (await kafka.partitions(client, self.name))[topic]
                consumer.assign(partitions)
                found = []
                for partition, end in (await consumer.end_offsets(partitions)).items():
                    while await consumer.position(partition) < end:
                        found += (await consumer.getmany(partition, timeout_ms=200)).get(partition, [])
                return found

        return asyncio.run(consuming())

    def verdicts(self):
        return [json.loads(record.value) for record in self.consume("verdict")]
