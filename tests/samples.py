"""Made-up documents and events."""

import random

from docsluice.schemas.document import Chunk
from docsluice.schemas.events import Build, FileArrived, Job, Outcome, Parsed, Rank, Status
from docsluice.schemas.reading import Findings
from docsluice.schemas.states import GateResult, State

SENTENCES = [
    "The supplier delivers every order within five working days of confirmation.",
    "Each shipment is weighed and counted when it reaches the warehouse.",
    "A damaged parcel is photographed before anyone opens it.",
    "Invoices are paid at the end of the month in which the goods arrive.",
    "Either party may end this agreement by giving ninety days of notice.",
    "The night shift checks the cold room twice and writes down what it finds.",
]
CIPHERTEXT = b"\x9b DRMONE" + random.Random(1).randbytes(2000)
PASSED = dict.fromkeys(("header", "legibility", "coverage"), GateResult.PASSED)


def prose(marker, paragraphs=1):
    """Text in which every paragraph holds the marker. With chunk_size=200, each paragraph is one chunk."""
    return "\n\n".join(
        f"Clause {number} of {marker}. {SENTENCES[number % 6]} {SENTENCES[number // 6 % 6]}"
        for number in range(paragraphs)
    )


def job(time, doc_id="doc", run=0, **fields):
    event = FileArrived(f"file:///in/{doc_id}.txt", doc_id, **fields)
    return Job(event, Rank(event.sequence, time, 0, time, run))


def build(for_job, content="text", total=3):
    return Build(
        for_job,
        id=for_job.rank.build_id(f"{for_job.doc_id}x{content}".encode().hex()),
        content_hash=content,
        fingerprint=content,
        total=total,
        findings=Findings(gates=PASSED),
    )


def parsed(of_build, size=1):
    chunks = [Chunk(f"{of_build.content_hash} part {n}", {"kind": "text"}) for n in range(1, of_build.total + 1)]
    return [Parsed(of_build, start + 1, chunks[start : start + size]) for start in range(0, len(chunks), size)]


def complete(of_build):
    return Outcome(of_build, Status(State.PUBLISHED, total_chunks=of_build.total, succeeded_chunks=of_build.total))
