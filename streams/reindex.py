"""Building the index again from stored chunks and records, with no original file and no model call."""

import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from msgspec.structs import replace

from docsluice.agents import records
from docsluice.schemas.events import Status
from docsluice.schemas.records import Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, SetupError, State

if TYPE_CHECKING:
    from docsluice.index.sqlite import SqliteIndex

T = TypeVar("T")

PAGE = 1000
NAMED = 20


class Reindexed(NamedTuple):
    documents: int
    chunks: int
    missing: list[str]  # documents whose text could not be restored


def reindex(settings: Settings, *, allow_missing: bool = False) -> Reindexed:
    if settings.kafka and settings.opensearch:
        from docsluice.streams.reindex_journal import rebuild

        return rebuild(settings, allow_missing=allow_missing)
    if settings.kafka or settings.opensearch:
        raise SetupError(
            "an OpenSearch index is rebuilt from Kafka's topics: set both DOCSLUICE_KAFKA and DOCSLUICE_OPENSEARCH. "
            "Without Kafka, `docsluice replay` reads the files again"
        )
    from docsluice.index.sqlite import SqliteIndex

    with SqliteIndex(settings, create=False) as index:
        return _rebuild_search(index, allow_missing)


def _rebuild_search(index: "SqliteIndex", allow_missing: bool) -> Reindexed:
    def is_whole(record: Record | None) -> bool:
        return not (record and record.live) or len(index.chunks(record.live)) == record.live.total

    def decide(record: Record | None, doc_id: str) -> tuple[Record | None, bool]:
        lost = record is not None and not is_whole(record)  # it may have been replaced since it was listed
        return without_text(record) if record and lost and allow_missing else None, lost

    suspects = [record.doc_id for record in index.records() if not is_whole(record)]
    missing = [doc_id for doc_id, lost in zip(suspects, records.update(index, suspects, decide), strict=True) if lost]
    if missing and not allow_missing:
        raise refusal(f"{index.path} lacks chunks of", missing)
    index.rebuild_search()
    totals = [record.live.total if record.live else 0 for record in index.records()]
    return Reindexed(len(totals), sum(totals), missing)


def without_text(record: Record) -> Record:
    """The record with nothing live, and due for a retry."""
    status = record.status
    if status.state is State.PUBLISHED:
        status = Status(State.FALLBACK, Reason.INTERRUPTED, "its stored chunks were lost; the file is read again")
    return replace(record, status=status, live=None, retry_at=time.time())


def refusal(lack: str, doc_ids: Sequence[str]) -> SetupError:
    return SetupError(
        f"{lack} {named(doc_ids)}\nNothing was changed. With --allow-missing, reindex goes on without what is lost"
    )


def named(doc_ids: Sequence[str]) -> str:
    more = f"\n  and {len(doc_ids) - NAMED:,} more" if len(doc_ids) > NAMED else ""
    lines = "".join(f"\n  {doc_id if doc_id.isprintable() else ascii(doc_id)}" for doc_id in sorted(doc_ids)[:NAMED])
    return f"{len(doc_ids):,} document{'' if len(doc_ids) == 1 else 's'}:{lines}{more}"


def pages(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while page := list(islice(rest, PAGE)):
        yield page
