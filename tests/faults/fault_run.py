"""Three workers on real Kafka and OpenSearch, under faults, with a reader that checks the guarantees throughout.

python -m tests.faults.fault_run [--events 10000] [--faults 100] [--seed 1] [--broken-publisher]
"""

import argparse
import itertools
import json
import shutil
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from opensearchpy import OpenSearchException

from docsluice.index import open_index
from docsluice.schemas import settings
from tests import servers
from tests.deployment import COMMAND, Deployment
from tests.faults.checker import Violation, check_settled
from tests.faults.traffic import Traffic
from tests.proxy import Proxy

SESSION_SECONDS = 6
VALUES = {"chunk_size": 200, "partitions": 4, "jobs": 1, "session_seconds": SESSION_SECONDS, "sweep_seconds": 1}
VALUES |= {"deadline_seconds": 5, "retry_seconds": 1, "read_seconds": 15, "read_memory_mb": 512}
BROKEN = [sys.executable, str(Path(__file__).with_name("misbehaving.py"))]


class FaultRun:
    """`node` is an OpenSearch that may be restarted, if the run has one of its own."""

    def __init__(self, cluster, broker, proxy, node=None, *, seed=1, documents=60, command=COMMAND):
        self.cluster, self.broker, self.proxy, self.node, self.command = cluster, broker, proxy, node, command
        cluster.add_readers(hang="misbehaving:hang", hoard="misbehaving:exhaust_memory")
        self.traffic = Traffic(cluster, seed, documents)
        self.injected, self.reads, self.over = Counter(), 0, threading.Event()
        self.workers = [self.start_worker(slot) for slot in range(3)]
        for worker in self.workers:
            worker.ready()
        self.index = open_index(settings.load(cluster.values | {"opensearch": proxy.target}))

    def start_worker(self, slot):
        return self.cluster.add_worker(data=self.cluster.folder / f"worker-{slot}", command=self.command)

    def kill(self, slot):
        self.workers[slot].kill()
        self.workers[slot] = self.start_worker(slot)

    def freeze(self, slot):
        self.workers[slot].process.send_signal(signal.SIGSTOP)
        time.sleep(SESSION_SECONDS + 3)
        self.workers[slot].process.send_signal(signal.SIGCONT)

    def leave_and_join(self, slot):
        self.workers[slot].process.terminate()
        self.workers[slot].process.wait(90)
        shutil.rmtree(self.cluster.folder / f"worker-{slot}", ignore_errors=True)  # it joins as a stranger
        self.workers[slot] = self.start_worker(slot)

    def lose_the_table(self, slot):
        self.workers[slot].kill()
        for table in (self.cluster.folder / f"worker-{slot}").glob("*/completeness"):
            shutil.rmtree(table)
        self.workers[slot] = self.start_worker(slot)

    def restart_the_broker(self, _):
        self.broker.stop()
        self.broker.start()

    def restart_opensearch(self, _):
        self.node.stop()
        self.node.start()

    def through_the_proxy(self, fault, seconds):
        self.proxy.fault = fault
        time.sleep(seconds)
        self.proxy.fault = None

    def opensearch_down(self, _):
        self.through_the_proxy("down", 3 * VALUES["deadline_seconds"])  # longer than any deadline

    def opensearch_busy(self, _):
        self.through_the_proxy("busy", 2)

    def bulk_items_fail(self, _):
        self.through_the_proxy("items", 4)

    def misbehave(self, extension):
        self.traffic.write(f"{extension}.{extension}", b"any text")
        self.traffic.send([self.traffic.event(extension, None, extension)])

    def reader_hangs(self, _):
        self.misbehave("hang")

    def reader_runs_out_of_memory(self, _):
        self.misbehave("hoard")

    def file_changes_while_read(self, _):
        self.traffic.rewrite_in_place(2)

    def inject(self, kinds, count, pause):
        for _, fault in zip(range(count), itertools.cycle(kinds), strict=False):
            if self.over.wait(pause * self.traffic.chance.uniform(0.3, 1.7)):
                return
            fault(self.traffic.chance.randrange(3))
            self.injected[fault.__name__] += 1

    def look(self):
        body = {"size": 10_000, "_source": ["content", "metadata.doc_id", "metadata.acl"]}
        reply = self.index.client.search(index=self.cluster.name, body=body, allow_partial_search_results="false")
        found = [hit["_source"] for hit in reply["hits"]["hits"]]
        assert len(found) < body["size"]
        self.reads += 1
        return self.traffic.checker.read((c["metadata"]["doc_id"], c["content"], c["metadata"]["acl"]) for c in found)

    def poll(self):
        try:
            while not self.over.wait(0.25):
                try:
                    self.look()
                except OpenSearchException:
                    if not self.node:
                        raise
        finally:
            self.over.set()

    def run(self, events, faults):
        of_workers = [self.kill, self.freeze, self.leave_and_join, self.lose_the_table]
        of_the_rest = [self.bulk_items_fail, self.reader_hangs, self.restart_the_broker, self.reader_runs_out_of_memory]
        of_the_rest += [self.opensearch_busy, self.file_changes_while_read, self.opensearch_down]
        of_the_rest += [self.restart_opensearch] if self.node else []
        share = faults * 4 // 11
        with ThreadPoolExecutor() as threads:
            try:
                reader = threads.submit(self.poll)
                saboteurs = [
                    threads.submit(self.inject, of_workers, share, 7),
                    threads.submit(self.inject, of_the_rest, faults - share, 2),
                ]
                while not self.over.wait(0.3) and not (all(map(_done, saboteurs)) and self.traffic.sent >= events):
                    behind = events * (self.injected.total() + 2) / max(faults, 2) - self.traffic.sent
                    self.traffic.send_some(max(1, min(40, round(behind / 8))))
                if not self.over.is_set():
                    self.wait_until_settled()
            finally:
                self.over.set()
            reader.result()
        return self.check()

    def unsettled(self):
        records = self.index.get(self.traffic.history)
        waiting = [
            f"{doc_id} {record and record.status.state}"
            for doc_id, history in self.traffic.history.items()
            if not ((record := records.get(doc_id)) and record.job.event.stamp == history[-1][0]["stamp"])
            or not record.finished
            or record.retry_at
        ]
        if waiting:
            return f"documents wait: {waiting[:10]}"
        if left := list(self.index.hidden()):
            return f"staged chunks are left over: {left[:3]}"
        if left := self.keys_in("completeness-changelog"):
            return f"table entries are left over: {left[:3]}"
        live = {record.live.id for record in records.values() if record.live}
        if {key.rpartition("-")[0] for key in self.keys_in("chunks")} != live:
            return "the chunks topic differs from what is live"
        return None

    def keys_in(self, topic):
        last = {record.key.decode(): record.value for record in self.cluster.consume(topic)}
        return [key for key, value in last.items() if value]

    def wait_until_settled(self):
        deadline = time.monotonic() + 200 + self.traffic.sent / 25
        while (trouble := self.unsettled()) and not self.over.wait(2):
            if time.monotonic() > deadline:
                raise Violation(f"it never settles: {trouble}")

    def check(self):
        history, live = self.traffic.history, self.look()
        records, verdicts = self.index.get(history), self.cluster.verdicts()
        for doc_id, events in history.items():
            check_settled(doc_id, events, records.get(doc_id), live.get(doc_id))
        announced = {(verdict["doc_id"], tuple(verdict["rank"])) for verdict in verdicts}
        if silent := [doc_id for doc_id, record in records.items() if (doc_id, record.job.rank) not in announced]:
            raise Violation(f"finished with no verdict: {silent}")
        excuses = {"hang": "too_large", "hoard": "too_large", "changing": "repeated_failure"}
        for verdict in verdicts:
            if verdict["state"] in ("unreadable", "held") and verdict["reason"] != excuses.get(
                verdict["doc_id"], "encrypted"
            ):
                raise Violation(f"a fault was blamed on a document: {verdict}")
        if letters := self.cluster.consume("dead-letter"):
            raise Violation(f"a sound event became a dead letter: {letters[0].value}")
        with Deployment(self.cluster.folder / "calm", chunk_size=200, allow=str(self.cluster.inbox)) as calm:
            good = [events[-1][0] for events in history.values() if events[-1][1] is not None]
            calm.submit(*good)
            ours = self.cluster.live()
            if {event["doc_id"]: ours[event["doc_id"]] for event in good} != calm.live():
                raise Violation("the live content differs from that of a run with no faults")
        return {
            "events": self.traffic.sent,
            "faults": self.injected.total(),
            "reads": self.reads,
            "injected": dict(self.injected),
            "verdicts": dict(Counter(" ".join(filter(None, (each["state"], each["reason"]))) for each in verdicts)),
            "retried": len({(each["doc_id"], tuple(each["rank"])) for each in verdicts if each["rank"][4]}),
        }


def _done(future):
    return future.done() and not future.result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=10_000)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--broken-publisher", action="store_true", help="to see the checker catch it")
    args = parser.parse_args()
    folder, command = Path(tempfile.mkdtemp(prefix="docsluice-faults-")), BROKEN if args.broken_publisher else COMMAND
    print(f"workers' logs are in {folder}", flush=True)
    with servers.Kafka() as broker, servers.OpenSearch() as node, Proxy(node.url) as proxy:
        cluster = Deployment(folder, kafka=broker.address, opensearch=proxy.url, **VALUES)
        try:
            run = FaultRun(cluster, broker, proxy, node, seed=args.seed, documents=600, command=command)
            print(json.dumps(run.run(args.events, args.faults), indent=2), "no violation", sep="\n")
        finally:
            for worker in cluster.workers:
                worker.kill()


if __name__ == "__main__":
    main()
