"""Page accounting: is every page, sheet or slide of the source either read or known to hold no text?"""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from itertools import groupby

from docsluice.schemas.document import Condition, Document
from docsluice.schemas.states import Reason


@dataclass(slots=True)
class Coverage:
    """Part numbers by what became of them. Each number of the source stands in exactly one list."""

    kind: str
    readable: list[int] = field(default_factory=list)
    textless: list[int] = field(default_factory=list)  # blank, a picture, or hidden on purpose
    garbled: list[int] = field(default_factory=list)
    scanned: list[int] = field(default_factory=list)
    failed: list[int] = field(default_factory=list)  # also those that the reader never returned

    @property
    def lost(self) -> list[int]:
        return sorted(self.garbled + self.scanned + self.failed)

    @property
    def reason(self) -> Reason | None:
        if self.readable:
            return Reason.INCOMPLETE if self.lost else None
        if self.garbled:
            return Reason.GARBLED
        return Reason.CORRUPT if self.failed else Reason.NO_TEXT

    def name(self, numbers: Iterable[int]) -> str:
        """Such as "pages 2, 5-7". It goes into errors, so never a sheet's name, which is document text."""
        ordered = sorted(numbers)
        runs = [[n for _, n in run] for _, run in groupby(enumerate(ordered), lambda pair: pair[1] - pair[0])]
        spans = ", ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
        return f"{self.kind}{'s' if len(ordered) > 1 else ''} {spans}"


def account(document: Document, legible: Container[int]) -> Coverage:
    """A part that was read counts as readable only if its number is in `legible`."""
    coverage = Coverage(document.parts[0].kind if document.parts else "part")
    for part in document.parts:
        match part.condition:
            case Condition.READ:
                (coverage.readable if part.number in legible else coverage.garbled).append(part.number)
            case Condition.BLANK | Condition.HIDDEN:
                coverage.textless.append(part.number)
            case Condition.SCANNED:
                coverage.scanned.append(part.number)
            case Condition.FAILED:
                coverage.failed.append(part.number)
    returned = {part.number for part in document.parts}
    coverage.failed += [number for number in range(1, document.parts_in_source + 1) if number not in returned]
    return coverage
