"""What intake would make of one file. A reader process runs this, so it imports little."""

from msgspec import Struct, json

from docsluice.agents import sources
from docsluice.schemas import uris
from docsluice.schemas.document import Chunk, ReadOptions
from docsluice.schemas.reading import Findings, Reading
from docsluice.schemas.states import STATE_OF, Reason, State


class Inspection(Struct):
    """What intake would make of a file. `chunks` is empty unless `state` is `published`."""

    uri: str
    state: State
    reason: Reason | None
    detail: str
    findings: Findings
    chunks: list[Chunk]


def as_json(uri: str, options: ReadOptions) -> tuple[State, bytes]:
    """JSON leaves the process as one block of bytes, where objects would be copied one by one."""
    from docsluice.agents.examine import examine  # parsers stay out of the parent process

    try:
        return _encoded(uri, examine(sources.fetch(uri, ["/"]), uris.file_name(uri), options))
    except sources.NotFetched as problem:
        return refused(uri, problem.reason, problem.detail)


def refused(uri: str, reason: Reason, detail: str) -> tuple[State, bytes]:
    return _encoded(uri, Reading(Findings(), reason=reason, detail=detail))


def _encoded(uri: str, reading: Reading) -> tuple[State, bytes]:
    state = STATE_OF[reading.reason] if reading.reason else State.PUBLISHED
    return state, json.encode(Inspection(uri, state, reading.reason, reading.detail, reading.findings, reading.chunks))
