"""What becomes of documents whose file a scan no longer finds."""

import os
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from docsluice.schemas import uris
from docsluice.schemas.codec import digest
from docsluice.schemas.events import FileArrived
from docsluice.schemas.records import Record
from docsluice.schemas.states import State
from docsluice.streams import scan
from docsluice.streams.scan import Found, Listing


def gone(listing: Listing, known: Mapping[str, Record]) -> list[Record]:
    """Documents that a scan put in, under this root, whose file is not there."""
    if not listing.root:
        return []

    def passed_over(identity: str) -> bool:
        while identity not in listing.passed_over and identity.startswith(listing.root):
            identity = identity.rpartition("/")[0]
        return identity in listing.passed_over

    return [
        record
        for doc_id, record in known.items()
        if doc_id not in listing.files
        and doc_id.startswith(listing.root)
        and record.job.event.op != "delete"
        and scan.is_scanned(record.job.event.stamp)
        and not passed_over(doc_id)
    ]


@dataclass
class Removals:
    events: dict[str, FileArrived] = field(default_factory=dict)
    kept: set[str] = field(default_factory=set)  # moved, and still the only good text
    withheld: Counter[str] = field(default_factory=Counter)  # how many, for each cause


class Moves:
    """Finds where a file went, among the files that are there now."""

    def __init__(self, finished: Iterable[Record], unfinished: Iterable[Found], arrived: Container[str]) -> None:
        self._unfinished = {hint for found in unfinished for hint in hints(found.uri, found.stamp)}
        self._latest: dict[tuple[object, bool], Record] = {}
        for new in sorted(finished, key=lambda record: record.since):
            event, published = new.job.event, new.status.state is State.PUBLISHED
            marks: list[object] = [event.uri, new.content_hash or None, (scan.likeness(event.stamp), new.content_hash)]
            if new.doc_id in arrived and not published:  # DRM agents encrypt a file as it is moved
                marks.append((uris.file_name(event.uri), _labels(event)))
            self._latest.update(((mark, published), new) for mark in marks)

    def undecided(self, old: Record) -> bool:
        return not self._unfinished.isdisjoint(hints(old.job.event.uri, old.job.event.stamp))

    def successor(self, old: Record) -> Record | None:
        """Of several, a published one comes first."""
        event, likeness = old.job.event, scan.likeness(old.job.event.stamp)
        marks: list[object] = [event.uri, (likeness, old.content_hash), (likeness, "")]
        marks += [old.live.content_hash, (uris.file_name(event.uri), _labels(event))] if old.live else []
        alike = (self._latest.get((mark, published)) for published in (True, False) for mark in marks)
        return next((new for new in alike if new and _succeeds(new, old)), None)


def hints(uri: str, stamp: str) -> tuple[str, str]:
    """A moved file keeps at least one of these."""
    return scan.size_of(stamp), uris.file_name(uri)


def _labels(event: FileArrived) -> str:
    return digest(event.project, event.metadata)


def _succeeds(new: Record, old: Record) -> bool:
    before, after = old.job.event, new.job.event
    if after.uri == before.uri:
        return True
    # Two failed downloads look alike. That must not hand one's earlier text to the other's audience.
    same_text = old.live is not None and old.live.content_hash == new.content_hash
    related = same_text or _labels(before) == _labels(after) or uris.file_name(before.uri) == uris.file_name(after.uri)
    return related and new.since > old.since  # a copy that was there before is no successor


def plan(listings: Iterable[Listing], known: Mapping[str, Record], moves: Moves, *, allow_empty: bool) -> Removals:
    removals = Removals()
    for listing in listings:
        missing = gone(listing, known)
        doubts = _doubts(listing, missing, moves, allow_empty)
        for old in missing:
            event, new = old.job.event, moves.successor(old)
            if old.live and moves.undecided(old):
                removals.kept.add(old.doc_id)
            elif old.doc_id in doubts:
                removals.withheld[doubts[old.doc_id]] += 1
            elif old.live and new and new.status.state is not State.PUBLISHED:
                # It follows the file, so that its text takes the new labels and a retry finds the bytes.
                removals.kept.add(old.doc_id)
                follower = replace(new.job.event, doc_id=old.doc_id, sequence=event.sequence)
                if follower != event:
                    removals.events[old.doc_id] = follower
            else:
                removals.events[old.doc_id] = replace(event, op="delete")
    return removals


def _doubts(listing: Listing, missing: list[Record], moves: Moves, allow_empty: bool) -> dict[str, str]:
    """For each document whose file may only be out of sight, why."""
    if listing.unlistable:  # the file may have moved there
        return dict.fromkeys((old.doc_id for old in missing), f"part of {uris.readable(listing.root)} is unlistable")
    if allow_empty:
        return {}
    advice = "; if its files are really gone, give --allow-empty"
    doubts: dict[str, str] = {}
    emptied: dict[str, list[Record]] = defaultdict(list)
    for old in missing:
        if moves.successor(old):
            continue
        if mount := scan.lost_mount(old.doc_id, old.job.event.stamp):
            doubts[old.doc_id] = f"nothing is mounted at {mount} any more{advice}"
        elif not listing.files:
            doubts[old.doc_id] = f"{uris.readable(listing.root)} holds no document any more{advice}"
        elif uris.is_local(old.doc_id) and (folder := _empty_folder(listing, old)):
            emptied[folder].append(old)
    for folder, lost in emptied.items():
        # Removing a folder's only file changes the folder. Unmounting shows one that changed long ago.
        if len(lost) > 1 or os.stat(folder).st_mtime_ns < scan.changed_ns(lost[0].job.event.stamp):
            doubts |= dict.fromkeys((old.doc_id for old in lost), f"{folder} is suddenly empty{advice}")
    return doubts


def _empty_folder(listing: Listing, old: Record) -> str | None:
    """The highest folder above the file that is still there and holds no file at any depth."""
    identity, uri, empty = scan.parent(old.doc_id), scan.parent(old.job.event.uri), None
    while identity not in listing.occupied and identity.startswith(listing.root):
        # The URI has the folder's own spelling, unless the document follows a moved file.
        path = uris.local_path(uri if uris.readable(uri) == uris.readable(identity) else identity)
        empty = path if os.path.isdir(path) and not os.path.islink(path.rstrip("/")) else None
        identity, uri = scan.parent(identity), scan.parent(uri)
    return empty
