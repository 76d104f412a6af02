"""Publishing an approved document without the chunks whose cards call them broken, and saying so in the rest."""

from collections.abc import Sequence

from docsluice.gates.coverage import Coverage
from docsluice.schemas.document import Chunk
from docsluice.schemas.reading import Findings

LONGEST_NOTE = 1000


def without(chunks: list[Chunk], approvals: Sequence[Sequence[int]], findings: Findings) -> list[Chunk]:
    """Each approval numbers its chunks among those that the earlier ones left. Adds the loss to `findings`."""
    dropped: list[Chunk] = []
    for numbers in map(set, approvals):
        dropped += [chunk for number, chunk in enumerate(chunks, 1) if number in numbers]
        chunks = [chunk for number, chunk in enumerate(chunks, 1) if number not in numbers]
    if not dropped:
        return chunks
    places = [chunk.metadata for chunk in dropped if "page" in chunk.metadata]
    pages = {page for place in places for page in range(place["page"], place["page_end"] + 1)}
    note = f"{len(dropped)} broken passage{'s' * (len(dropped) > 1)}"
    note += f" on {Coverage('page').name(pages)}" if pages else ""
    findings.missing = "; ".join(filter(None, [findings.missing, note[:LONGEST_NOTE]]))
    findings.counts["chunks_left_out"] = len(dropped)
    return [Chunk(chunk.content, chunk.metadata | {"missing": findings.missing}) for chunk in chunks]
