"""What intake learns from one file."""

from msgspec import Struct

from docsluice.schemas.document import Chunk
from docsluice.schemas.states import GateResult, Reason


class Findings(Struct, omit_defaults=True):
    """What the gates saw. It travels in events and stands in the status, so it is small and quotes no text."""

    format: str = ""
    gates: dict[str, GateResult] = {}  # a gate that was not reached is absent
    counts: dict[str, int] = {}  # "parts", "parts_read", "ocr_pages", "hidden_rows", "dump_sheets", ...
    missing: str = ""  # such as "pages 2, 5-7"


class Reading(Struct):
    """Either chunks that passed every intake gate, or a reason with no chunks."""

    findings: Findings
    chunks: list[Chunk] = []
    reason: Reason | None = None
    detail: str = ""
    needs_ocr: bool = False  # OCR was deferred: examine the file again in the slow lane
