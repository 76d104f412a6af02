"""Takes one file through the intake gates: header, reader, legibility, OCR, page accounting, chunker."""

from collections import defaultdict
from pathlib import PurePath

from docsluice import readers
from docsluice.gates import evidence, header
from docsluice.gates.coverage import Coverage, account
from docsluice.gates.legibility import judge_document
from docsluice.gates.notice import is_notice
from docsluice.readers.chunker import chunk
from docsluice.schemas.document import Condition, Document, Format, ReadOptions
from docsluice.schemas.reading import Findings, Reading
from docsluice.schemas.states import GateResult, Reason, Unreadable


def read_document(data: bytes, name: str, options: ReadOptions) -> tuple[str, Document]:
    """The header gate and the reader alone. Raises `Unreadable`."""
    kind = _identify(data, name)
    return str(kind), _read(data, kind, options)


def examine(
    data: bytes, name: str, options: ReadOptions, *, waived: frozenset[Reason] = frozenset(), defer_ocr: bool = False
) -> Reading:
    """Chunks that passed every gate, or the reason why there are none. A bad file never raises."""
    findings = Findings(gates={"header": GateResult.FAILED})
    try:
        kind = _identify(data, name)
        findings.format, findings.gates["header"] = str(kind), GateResult.PASSED
        document = _read(data, kind, options)
        return _judge(document, options, findings, waived)
    except Unreadable as refusal:
        return Reading(findings, reason=refusal.reason, detail=refusal.detail)


def _identify(data: bytes, name: str) -> Format | str:
    extension = PurePath(name).suffix.lower()
    if extension not in header.EXTENSIONS and extension in readers.plugin_extensions():
        header.refuse_wrapped(data)
        return extension
    return header.identify(data, name)


def _read(data: bytes, kind: Format | str, options: ReadOptions) -> Document:
    document = readers.read(data, kind, options)
    if is_notice(document):
        raise Unreadable(Reason.ENCRYPTED, "a rights-management wrapper: its only text is a protection notice")
    return document


def _judge(document: Document, options: ReadOptions, findings: Findings, waived: frozenset[Reason]) -> Reading:
    legible, signals, findings.gates["legibility"] = _legibility(document, options)
    if signals and Reason.GARBLED in waived:
        legible |= signals.keys()
        findings.gates["legibility"] = GateResult.WAIVED
    coverage = account(document, legible)
    reason = coverage.reason
    findings.counts = {"parts": document.parts_in_source, "parts_read": len(coverage.readable), **document.counts}
    findings.missing = coverage.name(coverage.lost) if coverage.lost else ""
    findings.gates["coverage"] = GateResult.PASSED if reason is None else GateResult.FAILED
    if reason is Reason.INCOMPLETE and reason in waived:
        findings.gates["coverage"] = GateResult.WAIVED
        document.parts = [part for part in document.parts if part.number in legible]
    elif reason is not None:
        return Reading(findings, reason=reason, detail=_explain(coverage, signals))
    chunks = chunk(document, options)
    findings.counts |= document.counts
    if not chunks:
        raise Unreadable(Reason.NO_TEXT, "the file holds no text")
    if findings.missing:
        for piece in chunks:
            piece.metadata["missing"] = findings.missing
    return Reading(findings, chunks)


def _legibility(document: Document, options: ReadOptions) -> tuple[set[int], dict[int, str], GateResult]:
    """The parts that passed, the signal that refused each of the others, and the gate's result."""
    judgements = judge_document(document, options.legibility)
    legible: set[int] = set()
    signals: dict[int, str] = {}
    for part in document.parts:
        if part.condition is not Condition.READ:
            continue
        judgement = judgements[part.number]
        if part.evidence and (objection := evidence.objection(part.evidence)):
            signals[part.number] = objection
        elif judgement.result in (GateResult.PASSED, GateResult.TOO_SHORT):
            legible.add(part.number)
        else:
            signals[part.number] = judgement.signal
    if signals:
        return legible, signals, GateResult.FAILED
    judged = any(judgements[number].result is GateResult.PASSED for number in legible)
    return legible, signals, GateResult.PASSED if judged else GateResult.TOO_SHORT


def _explain(coverage: Coverage, signals: dict[int, str]) -> str:
    causes: dict[str, list[int]] = defaultdict(list)
    for number in coverage.garbled:
        causes[f"garbled ({signals[number]})"].append(number)
    causes["scanned"] = coverage.scanned
    causes["could not be read"] = coverage.failed
    told = [f"{coverage.name(numbers)}: {cause}" for cause, numbers in causes.items() if numbers]
    return "; ".join(told) or "the file holds no text"
