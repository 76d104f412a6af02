"""Reading and gating a file with nothing stored."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path

from msgspec import Struct

from docsluice.agents import sources
from docsluice.agents.sandbox import Sandbox
from docsluice.schemas.document import Chunk, ReadOptions
from docsluice.schemas.reading import Findings, Reading
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import STATE_OF, Reason, State, Unreadable

READ_AHEAD = 64  # files for each process, so that the others have work while one reads a large file


class Inspection(Struct):
    """What intake would make of a file. `chunks` is empty unless `state` is `published`."""

    uri: str
    state: State
    reason: Reason | None
    detail: str
    findings: Findings
    chunks: list[Chunk]


def inspect_files(paths: Iterable[Path], settings: Settings) -> Iterator[Inspection]:
    """In the order given."""
    with Sandbox(settings) as sandbox:
        calls: deque[tuple[str, Future[Reading]]] = deque()
        for path in paths:
            uri = path.absolute().as_uri()
            calls.append((uri, sandbox.submit(_read, uri, path.name, settings.read_options, slow=True)))
            if len(calls) > READ_AHEAD * sandbox.width:
                yield _inspection(*calls.popleft())
        while calls:
            yield _inspection(*calls.popleft())


def _read(uri: str, name: str, options: ReadOptions) -> Reading:
    from docsluice.agents.examine import examine  # parsers stay out of the parent process

    try:
        return examine(sources.fetch(uri, ["/"]), name, options)
    except sources.NotFetched as problem:
        return Reading(Findings(), reason=problem.reason, detail=problem.detail)


def _inspection(uri: str, call: Future[Reading]) -> Inspection:
    try:
        reading = call.result()
    except Unreadable as refusal:
        reading = Reading(Findings(), reason=refusal.reason, detail=refusal.detail)
    state = STATE_OF[reading.reason] if reading.reason else State.PUBLISHED
    return Inspection(uri, state, reading.reason, reading.detail, reading.findings, reading.chunks)
