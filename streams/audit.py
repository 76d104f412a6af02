"""Tries the gates on files, or on chunks that are already indexed. Nothing is changed."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from itertools import islice, starmap

from docsluice.agents.sandbox import Sandbox
from docsluice.gates.legibility import judge_document, judge_text
from docsluice.schemas.document import ReadOptions
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import GateResult, Reason, Unreadable

SAMPLE_LENGTH = 120
CHUNKS_A_CALL = 2000


@dataclass(slots=True)
class Finding:
    """Why one profile would keep a document out."""

    reason: Reason
    detail: str
    sample: str = ""
    chunks: int = 0  # how many are garbled


@dataclass(slots=True)
class Audited:
    document: str
    findings: dict[str, Finding] = field(default_factory=dict)  # by profile; one that has no objection is absent
    chunks: int = 0
    judged: bool = False  # False if all of its text is too short to judge


def audit_chunks(chunks: Iterable[tuple[str, str]], profiles: Sequence[str], settings: Settings) -> list[Audited]:
    """Judges each (document, text), in any order, on all cores. A document is suspect if any of its chunks is."""
    documents: dict[str, Audited] = {}

    def merge(call: Future[dict[str, Audited]]) -> None:
        for name, more in call.result().items():
            if (audited := documents.setdefault(name, more)) is more:
                continue
            audited.chunks += more.chunks
            audited.judged |= more.judged
            for profile, finding in more.findings.items():
                audited.findings.setdefault(profile, replace(finding, chunks=0)).chunks += finding.chunks

    remaining = iter(chunks)
    with Sandbox(settings) as sandbox:
        started: deque[Future[dict[str, Audited]]] = deque()
        while batch := list(islice(remaining, CHUNKS_A_CALL)):
            started.append(sandbox.submit(_audit_batch, batch, profiles))
            if len(started) > 2 * sandbox.width:
                merge(started.popleft())
        for call in started:
            merge(call)
    return list(documents.values())


def _audit_batch(chunks: Sequence[tuple[str, str]], profiles: Sequence[str]) -> dict[str, Audited]:
    documents: dict[str, Audited] = {}
    for name, text in chunks:
        audited = documents.get(name) or documents.setdefault(name, Audited(_encodable(name)))
        audited.chunks += 1
        for profile in profiles:
            judgement = judge_text(text, profile)
            audited.judged |= judgement.result is not GateResult.TOO_SHORT
            if judgement.result is GateResult.FAILED:
                first = Finding(Reason.GARBLED, judgement.cause, _sample(text, judgement.start))
                audited.findings.setdefault(profile, first).chunks += 1
    return documents


def audit_files(uris: Iterable[str], profiles: Sequence[str], settings: Settings) -> Iterator[Audited]:
    """Takes each file through the intake gates as `ingest` would with OCR off."""

    def outcome(uri: str, call: Future[Audited]) -> Audited:
        try:
            return call.result()
        except Unreadable as refusal:
            return Audited(uri, dict.fromkeys(profiles, Finding(refusal.reason, refusal.detail)), judged=True)

    options = replace(settings.read_options, ocr="off")
    with Sandbox(settings) as sandbox:
        started: deque[tuple[str, Future[Audited]]] = deque()
        for uri in uris:
            started.append((uri, sandbox.submit(_audit_file, uri, options, profiles)))
            if len(started) > 64 * sandbox.width:
                yield outcome(*started.popleft())
        yield from starmap(outcome, started)


def _audit_file(uri: str, options: ReadOptions, profiles: Sequence[str]) -> Audited:
    from docsluice.agents.examine import examine
    from docsluice.agents.sources import NotFetched, fetch
    from docsluice.schemas.uris import local_path

    try:
        data = fetch(uri, ["/"])  # the user named it on the command line
    except NotFetched as failure:
        raise Unreadable(failure.reason, failure.detail) from None
    audited, name = Audited(uri), local_path(uri)
    for profile in profiles:
        tried = replace(options, legibility=profile)
        reading = examine(data, name, tried)
        legibility = reading.findings.gates.get("legibility")
        audited.judged |= legibility is not GateResult.TOO_SHORT or reading.reason is not None
        if reading.reason is not None:
            sample = _refused_text(data, name, tried) if legibility is GateResult.FAILED else ""
            audited.findings[profile] = Finding(reading.reason, reading.detail, sample)
    return audited


def _refused_text(data: bytes, name: str, options: ReadOptions) -> str:
    """A refusal quotes no text, so a refused file is read again for its sample."""
    from docsluice.agents.examine import read_document
    from docsluice.gates.evidence import objection

    _, document = read_document(data, name, options)
    judgements = judge_document(document, options.legibility)
    for part in document.parts:
        if judgement := judgements.get(part.number):
            if judgement.result is GateResult.FAILED:
                return _sample(part.text(), judgement.start)
            if objection(part):
                return _sample(part.text(), 0)
    return ""


def _sample(text: str, start: int) -> str:
    return _encodable(" ".join(text[start : start + 10 * SAMPLE_LENGTH].split())[:SAMPLE_LENGTH])


def _encodable(text: str) -> str:
    """Lone surrogates become escapes."""
    return text.encode(errors="backslashreplace").decode()
