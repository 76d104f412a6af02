"""Takes one file through the intake gates: header, reader, legibility, OCR, page accounting, chunker."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from docsluice import readers
from docsluice.gates import evidence, header
from docsluice.gates.coverage import Coverage, account
from docsluice.gates.legibility import judge_document
from docsluice.gates.notice import is_notice
from docsluice.readers.chunker import chunk
from docsluice.readers.cleaning import one_line, shorten
from docsluice.schemas.document import Condition, Document, Format, Part, ReadOptions
from docsluice.schemas.reading import Findings, Reading
from docsluice.schemas.states import GateResult, Reason, Unreadable

MAX_OCR_FAILURES = 5  # with no page recovered by then, the language is wrong and the rest would fail too


@dataclass(slots=True)
class _Legibility:
    """What the text gate and the file's own evidence made of the parts that were read, by number."""

    accepted: dict[int, GateResult] = field(default_factory=dict)
    refused: dict[int, str] = field(default_factory=dict)  # with the signal

    @property
    def result(self) -> GateResult | None:
        if self.refused:
            return GateResult.FAILED
        order = GateResult.WAIVED, GateResult.PASSED, GateResult.TOO_SHORT
        return next((result for result in order if result in self.accepted.values()), None)


def read_document(data: bytes, name: str, options: ReadOptions) -> tuple[str, Document]:
    """The header gate and the reader alone. Raises `Unreadable`."""
    kind = _identify(data, name)
    return str(kind), _read(data, kind, options)


def examine(
    data: bytes, name: str, options: ReadOptions, *, waived: frozenset[Reason] = frozenset(), defer_ocr: bool = False
) -> Reading:
    """Chunks that passed every gate, or the reason why there are none. A bad file never raises.

    `waived` is a person's word on these bytes: GARBLED takes the text as it is, INCOMPLETE the readable parts.
    """
    findings = Findings(gates={"header": GateResult.FAILED})
    try:
        kind = _identify(data, name)
        findings.format, findings.gates["header"] = str(kind), GateResult.PASSED
        document = _read(data, kind, options)
    except Unreadable as refusal:
        return Reading(findings, reason=refusal.reason, detail=refusal.detail)

    legibility = _judge(document, options)
    if Reason.GARBLED in waived:
        legibility.accepted |= dict.fromkeys(legibility.refused, GateResult.WAIVED)
        legibility.refused = {}
    coverage = account(document, legibility.accepted)
    advice = ""
    if kind is Format.PDF and (pages := sorted(coverage.garbled + coverage.scanned)):
        from docsluice.readers import ocr

        if not ocr.setup(options):
            findings.gates["ocr"] = GateResult.OFF
            remedy = "switching OCR on" if options.ocr == "off" else "installing Tesseract"
            advice = f"{remedy} would help"
        elif defer_ocr:
            return Reading(findings, needs_ocr=True)
        else:
            failures = _recover(data, document, pages, legibility, options)
            findings.gates["ocr"] = GateResult.FAILED if failures else GateResult.PASSED
            findings.counts["ocr_pages"] = len(pages) - len(failures)
            advice = _by_cause(coverage, failures)
            coverage = account(document, legibility.accepted)
    if result := legibility.result:
        findings.gates["legibility"] = result
    findings.counts |= {"parts": document.parts_in_source, "parts_read": len(coverage.readable), **document.counts}
    findings.missing = _missing(document, coverage) if coverage.lost else ""

    reason = coverage.reason
    if reason is None:
        findings.gates["coverage"] = GateResult.PASSED
    elif reason is Reason.INCOMPLETE and reason in waived:
        findings.gates["coverage"] = GateResult.WAIVED
    else:
        findings.gates["coverage"] = GateResult.FAILED
        detail = "; ".join(filter(None, [_explain(coverage, legibility) or _no_text(document), advice]))
        return Reading(findings, reason=reason, detail=detail)
    return _publishable(document, legibility, findings, options)


def _identify(data: bytes, name: str) -> Format | str:
    extension = PurePath(name).suffix.lower()[1:]
    if extension not in header.EXTENSIONS and extension in readers.plugin_extensions():
        header.refuse_wrapped(data)
        return extension
    return header.identify(data, name)


def _read(data: bytes, kind: Format | str, options: ReadOptions) -> Document:
    document = readers.read(data, kind, options)
    # Plain text has no room for a locked original behind its notice.
    if kind not in (Format.TEXT, Format.MARKDOWN, Format.CSV) and is_notice(document):
        raise Unreadable(Reason.ENCRYPTED, "a rights-management wrapper: its only text is a protection notice")
    return document


def _judge(document: Document, options: ReadOptions) -> _Legibility:
    legibility = _Legibility()
    for part in document.parts:
        if part.condition is Condition.READ and (objection := evidence.objection(part)):
            legibility.refused[part.number] = objection
    rest = [part for part in document.parts if part.number not in legibility.refused]
    for number, judgement in judge_document(replace(document, parts=rest), options.legibility).items():
        if judgement.result in (GateResult.PASSED, GateResult.TOO_SHORT):
            legibility.accepted[number] = judgement.result
        else:
            legibility.refused[number] = judgement.signal
    return legibility


def _recover(
    data: bytes, document: Document, pages: list[int], legibility: _Legibility, options: ReadOptions
) -> dict[int, str]:
    """Replaces each page whose OCR text passes the gate. Returns why each of the others stays lost."""
    from docsluice.readers import ocr

    failures = dict.fromkeys(pages, f"OCR not tried, after {MAX_OCR_FAILURES} failures")
    recognised: dict[int, Part] = {}
    for tried, (number, outcome) in enumerate(ocr.recognise(data, pages, options), 1):
        if isinstance(outcome, Part):
            recognised[number] = outcome
            continue
        failures[number] = f"OCR failed ({outcome.cause})"
        if tried >= MAX_OCR_FAILURES and not recognised:
            break
    second = _judge(replace(document, parts=list(recognised.values())), options)
    failures |= {number: f"OCR gave garbled text ({signal})" for number, signal in second.refused.items()}
    for number, result in second.accepted.items():
        del failures[number]
        legibility.refused.pop(number, None)
        legibility.accepted[number] = result
    document.parts = [recognised[part.number] if part.number in second.accepted else part for part in document.parts]
    return failures


def _publishable(document: Document, legibility: _Legibility, findings: Findings, options: ReadOptions) -> Reading:
    document.parts = [part for part in document.parts if part.number in legibility.accepted]
    chunks = chunk(document, options)
    findings.counts |= document.counts
    if not chunks:
        findings.gates["coverage"] = GateResult.FAILED
        return Reading(findings, reason=Reason.NO_TEXT, detail=_no_text(document))
    if findings.missing:
        for piece in chunks:
            piece.metadata["missing"] = findings.missing
    return Reading(findings, chunks)


def _explain(coverage: Coverage, legibility: _Legibility) -> str:
    causes = {number: f"garbled ({legibility.refused.get(number, 'not judged')})" for number in coverage.garbled}
    causes |= dict.fromkeys(coverage.scanned, "a picture with no text layer") | dict.fromkeys(
        coverage.failed, "could not be read"
    )
    return _by_cause(coverage, causes)


def _no_text(document: Document) -> str:
    if any(name.startswith("hidden_") for name in document.counts):
        return 'the file shows no text, but some of it is hidden: setting hidden to "read" would take that'
    return "the file holds no text"


def _missing(document: Document, coverage: Coverage) -> str:
    """For the status, which unlike an error may hold the names of sheets."""
    lost = set(coverage.lost)
    names = [f'"{shorten(one_line(part.name), 40)}"' for part in document.parts if part.name and part.number in lost]
    return coverage.name(lost) + (f" ({_first_few(names, ', ')})" if names else "")


def _by_cause(coverage: Coverage, causes: dict[int, str]) -> str:
    numbers: dict[str, list[int]] = defaultdict(list)
    for number, cause in causes.items():
        numbers[cause].append(number)
    told = [f"{coverage.name(group)}: {cause}" for cause, group in numbers.items()]
    return _first_few(told, "; ")


def _first_few(items: list[str], separator: str) -> str:
    return separator.join(items[:8] + ["and more"] * (len(items) > 8))
