"""The project and metadata that a file keeps when a run gives none: forgetting a flag must not remove an ACL."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from docsluice.schemas import uris
from docsluice.schemas.events import FileArrived
from docsluice.schemas.records import Record
from docsluice.streams import scan, sync_removals
from docsluice.streams.scan import Found, Listing

UNLABELLED = FileArrived("-")


class EarlierLabels:
    def __init__(self, listings: Iterable[Listing], known: Mapping[str, Record]) -> None:
        self._known = known
        self._gone: dict[object, list[FileArrived]] = defaultdict(list)
        for event in (old.job.event for listing in listings for old in sync_removals.gone(listing, known)):
            for mark in _marks(event.uri, event.stamp):
                self._gone[mark].append(event)

    def of(self, found: Found) -> FileArrived:
        """The file's last event, under this name or the one that it was moved from."""
        own = record.job.event if (record := self._known.get(found.doc_id)) else None
        if self._gone and (own is None or own.op == "delete"):
            for mark in _marks(found.uri, found.stamp):
                alike = self._gone.get(mark, ())
                if alike and all((x.project, x.metadata) == (alike[0].project, alike[0].metadata) for x in alike):
                    return alike[0]
        return own or UNLABELLED


def _marks(uri: str, stamp: str) -> list[object]:
    """What a move leaves as it was, the surest first."""
    name, likeness = uris.file_name(uri), scan.likeness(stamp)
    return [(name, likeness), likeness, (name, scan.size_of(stamp))]
