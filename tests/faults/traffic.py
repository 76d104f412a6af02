"""A stream of new, changed, deleted, cancelled and bad files, with a note of everything that was sent."""

import os
import random
import threading
import time
from collections import defaultdict

from aiokafka.errors import KafkaError

from tests.faults.checker import Checker, text
from tests.samples import CIPHERTEXT


class Traffic:
    def __init__(self, cluster, seed, documents):
        self.cluster, self.chance, self.documents = cluster, random.Random(seed), documents
        self.checker, self.history = Checker(), defaultdict(list)
        self.sent, self._lock = 0, threading.RLock()

    def send_some(self, count):
        with self._lock:
            self.send([self._change(self.chance.randrange(self.documents)) for _ in range(count)])

    def _change(self, number):
        doc_id = f"d{number}"
        # Only every third document is ever deleted, so the others may never go missing at all.
        what = self.chance.choice(["new"] * 6 + ["same", "bad", "cancel"] + ["delete"] * 2 * (number % 3 == 0))
        written = self.checker.written[doc_id]
        if what in ("delete", "cancel"):
            return self.event(doc_id, None, op=what)
        if what == "bad":
            self.write(f"{doc_id}.txt", CIPHERTEXT)
            return self.event(doc_id, None)
        written.append(version := written[-1] if what == "same" and written else self.sent)
        clauses = 900 if number == 1 else 1 + version % 7  # the large one takes several batches
        self.write(f"{doc_id}.txt", text(doc_id, version, clauses).encode())
        return self.event(doc_id, version)

    def write(self, name, content):
        self.cluster.write(f"{name}.part", content)
        os.replace(self.cluster.inbox / f"{name}.part", self.cluster.inbox / name)

    def event(self, doc_id, version, extension="txt", op="upsert"):
        with self._lock:
            self.sent += 1
            uri = (self.cluster.inbox / f"{doc_id}.{extension}").as_uri()
            event = {"uri": uri, "doc_id": doc_id, "op": op, "sequence": self.sent, "stamp": str(self.sent)}
            if op == "upsert":
                event["metadata"] = {"acl": self.chance.choice(("all", "all", "all", "finance"))}
            self.checker.deletes[doc_id] += op == "delete"
            self.history[doc_id].append((event, version))
            return event

    def send(self, events):
        """With no key, so one document's events scatter over the partitions and overtake each other."""
        while True:
            try:
                return self.cluster.produce(events)
            except KafkaError:
                time.sleep(0.5)

    def rewrite_in_place(self, seconds):
        """Keep changing a file while workers read it. Every version has the same length, and is written whole."""
        doc_id, path = "changing", self.cluster.inbox / "changing.txt"
        written, stop = self.checker.written[doc_id], threading.Event()

        def rewrite():
            written.append(len(written))
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT)
            os.write(descriptor, text(doc_id, written[-1], 400).encode())
            os.close(descriptor)

        def keep_rewriting():
            while not stop.wait(0.002):
                rewrite()

        rewrite()
        writer = threading.Thread(target=keep_rewriting)
        writer.start()
        for _ in range(5):
            self.send([self.event(doc_id, written[-1])])
            time.sleep(seconds / 5)
        stop.set()
        writer.join()
        self.send([self.event(doc_id, written[-1])])
