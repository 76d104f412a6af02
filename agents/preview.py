"""Reading and gating files with nothing stored."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path

from msgspec import json

from docsluice.agents import inspection
from docsluice.agents.inspection import Inspection
from docsluice.agents.sandbox import Sandbox
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import State, Unreadable

READ_AHEAD = 64  # files for each process, so that the others have work while one reads a large file


def inspect_files(paths: Iterable[Path], settings: Settings) -> Iterator[Inspection]:
    """In the order given."""
    for _, encoded in inspect_as_json(paths, settings):
        yield json.decode(encoded, type=Inspection)


def inspect_as_json(paths: Iterable[Path], settings: Settings) -> Iterator[tuple[State, bytes]]:
    options = settings.read_options
    with Sandbox(settings) as sandbox:
        calls: deque[tuple[str, Future[tuple[State, bytes]]]] = deque()
        for path in paths:
            uri = path.absolute().as_uri()
            calls.append((uri, sandbox.submit(inspection.as_json, uri, options, slow=True)))
            if len(calls) > READ_AHEAD * sandbox.width:
                yield _result(*calls.popleft())
        while calls:
            yield _result(*calls.popleft())


def _result(uri: str, call: Future[tuple[State, bytes]]) -> tuple[State, bytes]:
    try:
        return call.result()
    except Unreadable as refusal:
        return inspection.refused(uri, refusal.reason, refusal.detail)
