"""The files that someone must supply again. The list is read from the records, so an entry leaves with its cause."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import chain, takewhile

from msgspec import Struct

from docsluice.agents.decisions import cause
from docsluice.index import Index
from docsluice.request_wording import explain
from docsluice.schemas import uris
from docsluice.schemas.records import Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, State


class Request(Struct):
    """`file`, `problem`, `send` and `since` are for the customer. The rest may tell of the server."""

    uri: str
    doc_id: str
    project: str
    state: State
    reason: Reason
    detail: str
    live_chunks: int
    file: str
    problem: str
    send: str
    since: datetime


def requests(index: Index, settings: Settings, project: str | None = None) -> list[Request]:
    """By project, then by file."""
    refused = chain(index.records(State.UNREADABLE, project), index.records(State.HELD, project))
    roots = [_parts(entry) for entry in settings.allowed]
    found: dict[tuple[str, ...], list[Request]] = defaultdict(list)
    # A document that follows its moved file has the new one's URI. The file is asked for once, from the first time.
    wanted = sorted(filter(None, (_request(record, settings) for record in refused)), key=_urgency)
    for request in {(request.project, request.uri): request for request in wanted}.values():
        found[request.project, *_root(_parts(request.uri), roots)].append(request)
    for (_, *root), neighbours in found.items():
        paths = [_parts(request.uri) for request in neighbours]
        levels = zip(*(path[:-1] for path in paths), strict=False)
        shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
        # The last folder that they share stays, as a namesake that was read may lie in the one beside it.
        start = max(len(root), shared - 1)
        for request, path in zip(neighbours, paths, strict=True):
            request.file = "/".join(path[start:])
    return sorted(chain(*found.values()), key=lambda request: (request.project, request.file, request.doc_id))


def _request(record: Record, settings: Settings) -> Request | None:
    status, event = record.status, record.job.event
    reason = cause(record)  # whoever rejects an incomplete file still wants a whole one
    if not reason or not (wording := explain(reason, record.findings.missing, settings.language)):
        return None
    alike = takewhile(lambda revision: revision.reason in (reason, status.reason), reversed(record.history))
    since = min([record.since, *(revision.at for revision in alike)])  # from before any rejection
    return Request(
        uri=event.uri,
        doc_id=record.doc_id,
        project=event.project,
        state=status.state,
        reason=reason,
        detail=status.detail,
        live_chunks=record.live.total if record.live else 0,
        file="",
        problem=wording.problem,
        send=wording.send,
        since=datetime.fromtimestamp(int(since)).astimezone(),
    )


def _urgency(request: Request) -> tuple[float, int]:
    return -request.since.timestamp(), request.live_chunks


def _parts(uri: str) -> list[str]:
    return [part for part in uris.readable(uri).split("/") if part]


def _root(path: list[str], roots: Sequence[list[str]]) -> list[str]:
    """The folders that are the server's own: an allowed one, and at least two, such as /srv/docs or s3://bucket."""
    folders = path[:-1]
    return max([folders[:2], *(root for root in roots if folders[: len(root)] == root)], key=len)
