"""Documents that say which version they are, and a reader that holds what it sees to the guarantees."""

import re
from collections import Counter, defaultdict

from tests.samples import prose

MARKER = re.compile(r"Clause (\d+) of (\S+) v(\d+)/(\d+)")


class Violation(AssertionError):
    pass


def text(doc_id, version, clauses):
    """With chunk_size=200, each clause is one chunk."""
    return prose(f"{doc_id} v{version:05}/{clauses}", clauses)


class Checker:
    """Guarantee 2: each read shows one whole revision; it never goes back, and is missing only after a delete."""

    def __init__(self):
        self.written = defaultdict(list)  # each document's good versions, in order; one may come back
        self.deletes = Counter()
        self._reached, self._vanished, self._present = Counter(), Counter(), set()

    def read(self, chunks):
        """`chunks` are (doc_id, content, labels). Returns each live document's version and labels."""
        documents = defaultdict(list)
        for doc_id, content, labels in chunks:
            if not (marked := MARKER.match(content)):
                raise Violation(f"{doc_id} shows text that no good version holds")
            clause, owner, version, clauses = marked.groups()
            documents[doc_id].append((int(clause), (owner, int(version), int(clauses), labels)))
        live = {doc_id: self._whole(doc_id, seen) for doc_id, seen in documents.items()}
        for doc_id in self._present - live.keys():
            self._vanished[doc_id] += 1
            if self._vanished[doc_id] > self.deletes[doc_id]:
                raise Violation(f"{doc_id} went missing with no delete")
        self._present = set(live)
        return live

    def _whole(self, doc_id, seen):
        owner, version, clauses, labels = first = seen[0][1]
        if owner != doc_id or any(each != first for _, each in seen):
            raise Violation(f"{doc_id} mixes revisions")
        if sorted(clause for clause, _ in seen) != list(range(clauses)):
            raise Violation(f"{doc_id} version {version} shows {len(seen)} of {clauses} chunks")
        if version not in self.written[doc_id][self._reached[doc_id] :]:
            raise Violation(f"{doc_id} went back to version {version}")
        self._reached[doc_id] = self.written[doc_id].index(version, self._reached[doc_id])
        return version, labels


def check_settled(doc_id, history, record, live):
    """Guarantees 1 and 3. `history` is (event, the file's good version or None), in order."""
    event, version = history[-1]
    op = event.get("op", "upsert")
    wanted = {"delete": "deleted", "cancel": "cancelled"}.get(op, "unreadable" if version is None else "published")
    if record is None or (record.job.event.stamp, record.status.state) != (event["stamp"], wanted):
        raise Violation(f"{doc_id} should be {wanted} by event {event['stamp']}, but its record is {record}")
    if op == "delete" and live:
        raise Violation(f"{doc_id} was deleted, but is live")
    if wanted == "published" and live != (version, event["metadata"]["acl"]):
        raise Violation(f"{doc_id} shows {live}, not version {version}")
    if wanted == "unreadable" and live and live[1] != event["metadata"]["acl"]:
        raise Violation(f"{doc_id} is still shown to its old audience")
    deletes = [int(each["stamp"]) for each, _ in history if each.get("op") == "delete"]
    if live and deletes and int(record.live.job.event.stamp) < max(deletes):
        raise Violation(f"{doc_id} shows text from before its delete")
