"""What each address of the console shows or does. These methods block, so the server calls them in threads."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple, get_args
from urllib.parse import quote, unquote

from aiohttp import web

from docsluice.agents import sources
from docsluice.agents.decisions import Action, cause, objection
from docsluice.agents.search import search
from docsluice.console.actions import Actions
from docsluice.console.originals import Previews, original
from docsluice.console.rendering import link, render
from docsluice.index import Index
from docsluice.request_list import requests
from docsluice.request_sheets import as_xlsx, printable
from docsluice.request_wording import HEADINGS
from docsluice.schemas import uris
from docsluice.schemas.document import Chunk
from docsluice.schemas.records import IndexedChunk, Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, State, Unreadable

PAGE = 50
HITS = 30
LONGEST_QUERY = 500
PREVIEW_WAIT = 5
TABS = State.PUBLISHED, State.UNREADABLE, State.HELD, State.FALLBACK, State.PENDING, State.CANCELLED, State.DELETED
RETRIED = State.UNREADABLE, State.HELD, State.FALLBACK
ACTIONS: dict[str, Action] = {action: action for action in get_args(Action)}


class Visit(NamedTuple):
    query: Mapping[str, str]
    form: Mapping[str, list[str]]
    person: str

    @property
    def project(self) -> str | None:
        return self.query.get("project")

    @property
    def state(self) -> State | None:
        name = self.query.get("state")
        if name and name not in TABS:
            raise web.HTTPBadRequest(text=f"The state must be one of {', '.join(TABS)}.")
        return State(name) if name else None

    def number(self, name: str) -> int:
        return _number(self.query.get(name, "0"))


class Pages:
    def __init__(self, settings: Settings, index: Index, actions: Actions, previews: Previews) -> None:
        self.settings, self.index, self.actions, self.previews = settings, index, actions, previews

    def documents(self, visit: Visit) -> web.Response:
        state, after = visit.state, visit.query.get("after")
        records = list(self.index.records(state, visit.project, after=after or "", limit=PAGE + 1))
        tally = self.index.tally(visit.project)
        counts = Counter[State]()
        for (each, _), number in tally.items():
            counts[each] += number
        reasons = Counter({reason: number for (each, reason), number in tally.items() if each is state and reason})
        return self._render(
            "documents",
            visit,
            state=state,
            tabs=TABS,
            counts=counts,
            reasons=reasons.most_common(),
            retriable=counts[state] - reasons[Reason.REJECTED] if state in RETRIED else None,
            projects=self.index.projects(),
            records=records[:PAGE],
            after=after,
            more=len(records) > PAGE,
        )

    def document(self, visit: Visit) -> web.Response:
        record, start = self._record(visit), max(visit.number("chunk") - 1, 0) // PAGE * PAGE
        previewing = "preview" in visit.query and not objection(record, "approve")
        reason = cause(record)
        reading = self.previews.reading(record, reason, PREVIEW_WAIT) if previewing and reason else None
        chunks: Sequence[Chunk | IndexedChunk] = []
        total = 0
        if reading:
            chunks, total = reading.chunks[start : start + PAGE], len(reading.chunks)
        elif record.live and not previewing:
            total = record.live.total
            chunks = self.index.chunks(record.live, range(start + 1, min(total, start + PAGE) + 1))
        return self._render(
            "document",
            visit,
            record=record,
            previewing=previewing,
            reading=reading,
            reads_alike=not reading or self.previews.reads_alike(record),
            chunks=chunks,
            start=start,
            total=total,
            page=PAGE,
        )

    def search(self, visit: Visit) -> web.Response:
        query = visit.query.get("q", "").strip()
        hits, named = [], []
        if query:
            # What was refused has no chunks to find, but its doc_id or path still leads to it.
            doc_ids = {query}
            with suppress(ValueError):
                doc_ids.add(PurePosixPath(query).as_uri())
            named = list(self.index.get(doc_ids).values())
            if not named and len(query) > LONGEST_QUERY:
                raise web.HTTPBadRequest(text=f"A query may have at most {LONGEST_QUERY} characters.")
            hits = [] if named else search(self.index, self.settings, query, HITS, visit.project)
        return self._render("search", visit, query=query, hits=hits, named=named, projects=self.index.projects())

    def original(self, visit: Visit) -> web.Response:
        record = self._record(visit)
        try:
            return _attachment(original(record, self.settings), uris.file_name(record.job.event.uri))
        except (sources.NotFetched, Unreadable) as problem:
            refusal = web.HTTPForbidden if problem.reason is Reason.NOT_ALLOWED else web.HTTPConflict
            raise refusal(text=f"The original cannot be downloaded: {problem.detail}.") from None

    def request_list(self, visit: Visit) -> web.Response:
        language = self.settings.language
        name = " - ".join(filter(None, [HEADINGS[language].title, visit.project]))
        return _attachment(as_xlsx(requests(self.index, self.settings, visit.project), language), f"{name}.xlsx")

    def decide(self, visit: Visit) -> web.Response:
        """Each field is named for the action, and holds a document as it was shown."""
        match [name for name in ACTIONS if name in visit.form]:
            case [name]:
                shown = (value.partition(":") for value in visit.form[name])
                seen = {unquote(doc_id): _number(version) for version, _, doc_id in shown}
            case _:
                raise web.HTTPBadRequest(text="Choose at least one document, and one action.")
        objections = self.actions.decide(seen, ACTIONS[name], visit.person)
        if len(objections) == len(seen):
            raise web.HTTPConflict(text=f"Nothing was done: {objections[0]}.")
        raise self._back(visit, did=name, to=len(seen) - len(objections), skipped=len(objections) or None)

    def retry_all(self, visit: Visit) -> web.Response:
        if visit.state not in RETRIED:
            raise web.HTTPBadRequest(text=f"The state must be one of {', '.join(RETRIED)}.")
        self.actions.retry_all(visit.state, visit.project, visit.person)
        raise self._back(visit, did="retry_all")

    def _back(self, visit: Visit, **outcome: object) -> web.HTTPSeeOther:
        place = {name: visit.query.get(name) for name in ("id", "state", "project", "after")}
        return web.HTTPSeeOther(link("document" if place["id"] else "", **place, **outcome))

    def _record(self, visit: Visit) -> Record:
        doc_id = visit.query.get("id", "")
        if record := self.index.get([doc_id]).get(doc_id):
            return record
        raise web.HTTPNotFound(text="No document has this doc_id.")

    def _render(self, template: str, visit: Visit, **values: object) -> web.Response:
        return render(
            template,
            name=self.settings.name,
            language=self.settings.language,
            project=visit.project,
            actions=self.actions,
            did=visit.query.get("did"),
            to=visit.number("to"),
            skipped=visit.number("skipped"),
            **values,
        )


def _number(text: str) -> int:
    if not (text.isdecimal() and len(text) < 20):
        raise web.HTTPBadRequest(text="A whole number was expected.")
    return int(text)


def _attachment(content: bytes, name: str) -> web.Response:
    """Saved and never shown: a web page among the documents would otherwise run as one of ours."""
    headers = {
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(printable(name), safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
    return web.Response(body=content, content_type="application/octet-stream", headers=headers)
