"""The real stages under a seeded schedule of duplicated, reordered, delayed and failed deliveries.

Between any two effects the stage may crash, or stand still while others run, as a frozen worker does.
"""

import os
import random
from collections import defaultdict

from docsluice.agents import completeness, decisions, intake, publish, sweep
from docsluice.agents.enrich import enrich
from docsluice.schemas.codec import convert
from docsluice.schemas.events import ChunkResults, FileArrived, Job, Opened, Outcome, Parsed, Rank, Tick, Verdict
from docsluice.schemas.settings import Settings
from tests.faults.checker import Checker, Violation, check_settled, text
from tests.faults.memory_index import MemoryIndex
from tests.samples import CIPHERTEXT

DOCUMENTS = ("a", "b")


class Crash(BaseException):
    pass


class Interruptible:
    """Lets the schedule step in before and after every call to an index."""

    def __init__(self, index, between_effects):
        self._index, self._between_effects = index, between_effects

    def __getattr__(self, name):
        def call(*args, **kwargs):
            self._between_effects()
            result = getattr(self._index, name)(*args, **kwargs)
            self._between_effects()
            return result

        return call


class Simulation:
    def __init__(self, seed, folder, store=None):
        self.chance, self.folder = random.Random(seed), folder
        self.settings = Settings(allow=str(folder), chunk_size=200, ocr="off")
        self.store = store or MemoryIndex(self.between_effects)
        self.index = Interruptible(self.store, self.between_effects)
        self.checker, self.history = Checker(), defaultdict(list)
        self.queued, self.delivered, self.verdicts = [], [], []
        self.table, self.old_entries, self.table_faults = {}, [], 0
        self.now, self.depth, self.faulty = 0.0, 0, True
        self.rates = {fault: self.chance.choice((0, 0.03, 0.1)) for fault in ("crash", "freeze")}

    def run(self):
        for stamp in range(self.chance.randint(2, 9)):
            self.change_a_document(stamp)
            for _ in range(self.chance.choice((0, 2, 6, 15))):
                self.step()
        for _ in range(20):
            self.step()
        self.faulty = False
        self.settle()

    def change_a_document(self, stamp):
        doc_id = self.chance.choice(DOCUMENTS + DOCUMENTS[:1])
        path, written = self.folder / f"{doc_id}.txt", self.checker.written[doc_id]
        what = self.chance.choice(("new", "new", "new", "earlier", "earlier", "bad", "delete", "cancel"))
        event = {"uri": path.as_uri(), "doc_id": doc_id, "stamp": str(stamp)}
        version = None
        if what in ("delete", "cancel"):
            event["op"] = what
            self.checker.deletes[doc_id] += what == "delete"
        else:
            event["metadata"] = {"acl": self.chance.choice(("all", "all", "finance"))}
            if what != "bad":
                written.append(version := self.chance.choice(written) if what == "earlier" and written else stamp)
            path.write_bytes(CIPHERTEXT if version is None else text(doc_id, version, 1 + version % 4).encode())
            os.utime(path, (stamp, stamp))  # intake waits a moment for a file that was only just written
        self.history[doc_id].append((event, version))
        self.queued.append(Job(convert(event, FileArrived), Rank(0, stamp, 0, stamp)))

    def step(self):
        self.now += 1
        self.depth += 1
        roll = self.chance.random() if self.faulty else 1
        try:
            if roll < 0.08 and self.delivered:
                self.queued.append(self.chance.choice(self.delivered))
            elif roll < 0.14:
                self.run_timers(caught_up=self.now if self.depth == 1 and not self.queued else 0)
            elif roll < 0.16:
                self.damage_the_table()
            elif roll < 0.17:
                self.ask_for_a_retry()
            elif self.queued:
                self.deliver(self.queued.pop(self.chance.randrange(min(len(self.queued), self.chance.choice((2, 99))))))
        except Crash:
            pass
        finally:
            self.depth -= 1

    def between_effects(self):
        self.look()
        if self.faulty and self.chance.random() < self.rates["freeze"] and self.depth < 3:
            for _ in range(self.chance.choice((1, 4, 12))):
                self.step()
        if self.faulty and self.chance.random() < self.rates["crash"]:
            raise Crash

    def look(self):
        chunks = self.store.export()
        return self.checker.read((each.metadata["doc_id"], each.content, each.metadata["acl"]) for each in chunks)

    def deliver(self, event):
        self.delivered.append(event)
        try:
            self.send(self.handle(event))
        except Crash:
            self.queued.append(event)  # its offset was never committed

    def send(self, events):
        for event in self.chance.sample(events, len(events)):
            self.between_effects()
            (self.verdicts if isinstance(event, Verdict) else self.queued).append(event)
        self.between_effects()

    def handle(self, event):
        match event:
            case Job():
                [task] = intake.admit(self.index, [event], self.now)
                return [task] if isinstance(task, Outcome) else intake.read(task, self.settings)
            case Parsed():
                return enrich(self.index, [event], self.settings)
            case Opened() | ChunkResults():
                return self.write(event.doc_id, *completeness.advance(self.table.get(event.doc_id), event, self.now))
            case Tick(doc_ids=[doc_id]):
                if doc_id not in self.table:
                    return []
                deadline = self.settings.deadline_seconds
                return self.write(doc_id, *completeness.expire(self.table[doc_id], event.caught_up, deadline, self.now))
            case Outcome():
                return [settled.verdict for settled in publish.publish(self.index, [event], self.settings, self.now)]

    def write(self, doc_id, entry, outcomes):
        self.table.pop(doc_id, None)
        if entry:
            self.table[doc_id] = entry
            self.old_entries.append((doc_id, entry))
        return outcomes

    def damage_the_table(self):
        """At most twice, since three lost builds in a row rightly hold a document."""
        if self.old_entries and self.table_faults < 2:
            self.table_faults += 1
            doc_id, stale = self.chance.choice(self.old_entries)
            self.write(doc_id, self.chance.choice((None, stale)), [])

    def ask_for_a_retry(self):
        seen = {doc_id: record.version for doc_id, record in self.index.get([self.chance.choice(DOCUMENTS)]).items()}
        results = decisions.decide(self.index, seen, "retry", "tester", self.now)
        self.send([job for job in results.values() if isinstance(job, Job)])

    def run_timers(self, caught_up):
        deadline = self.settings.deadline_seconds
        due = [doc_id for doc_id, entry in self.table.items() if completeness.is_due(entry, caught_up, deadline)]
        self.send([Tick(caught_up, [doc_id]) for doc_id in due])
        self.send(sweep.claim_retries(self.index, self.now, caught_up - 2 * deadline))
        sweep.remove_discarded(self.index)

    def settle(self):
        for _ in range(12):
            while self.queued:
                self.step()
            self.now += self.settings.deadline_seconds + 1
            self.run_timers(self.now)
            records = self.store.get(DOCUMENTS)
            finished = all(each.finished and each.retry_at is None for each in records.values())
            if finished and not self.queued and not self.table:
                break
        else:
            raise Violation("it never settles")
        live = self.look()
        for doc_id, history in self.history.items():
            check_settled(doc_id, history, records.get(doc_id), live.get(doc_id))
            last = records[doc_id]
            if not any((each.rank, each.state) == (last.job.rank, last.status.state) for each in self.verdicts):
                raise Violation(f"{doc_id} finished, but its verdict was never sent")
        if list(self.store.hidden()):
            raise Violation("staged chunks are left over")
