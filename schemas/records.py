"""What the index stores: one permanent record per document, and its chunks."""

from typing import Any, Literal, NamedTuple

from msgspec import Struct, field

from docsluice.schemas.events import Build, Job, Rank, Status, Versioned
from docsluice.schemas.reading import Findings
from docsluice.schemas.states import Reason, State


class Waiver(Struct):
    """A person's word that these exact bytes may pass in spite of these reasons."""

    content_hash: str
    reasons: frozenset[Reason]
    # Chunks whose cards call them broken. Each approval adds a list, numbered among those that the earlier ones left.
    left_out: list[list[int]] = field(default_factory=list)
    setup: str = ""  # under which those numbers hold


class Decision(Struct):
    action: Literal["approve", "reject", "retry"]
    by: str
    at: float
    reason: Reason | None
    content_hash: str = ""


class Revision(Struct):
    at: float
    state: State
    reason: Reason | None
    content_hash: str
    chunks: int


class Record(Versioned):
    """Decides what is live. It changes only by compare-and-set on `version`."""

    job: Job  # the highest rank seen
    status: Status
    updated: float
    since: float  # when it first finished in its present state, for its present reason
    version: int = 0
    follows: int = 0  # the last finished version before this one
    live: Build | None = None
    findings: Findings = field(default_factory=Findings)
    content_hash: str = ""
    setup: str = ""
    failures: int = 0
    retry_at: float | None = None
    waiver: Waiver | None = None
    decisions: list[Decision] = field(default_factory=list)
    history: list[Revision] = field(default_factory=list)
    published_at: float | None = None  # when a build last went live; an unchanged file does not move it
    pending_since: float | None = None  # when it last left a finished state; unlike `updated`, a retry does not move it

    @property
    def doc_id(self) -> str:
        return self.job.doc_id

    @property
    def finished(self) -> bool:
        return self.status.state is not State.PENDING

    def has_closed(self, rank: Rank) -> bool:
        """Whether no build of this rank can go live any more. Once true, it stays true."""
        return rank < self.job.rank or (rank == self.job.rank and self.finished)

    def has_discarded(self, build_id: str) -> bool:
        return self.has_closed(Rank.of_build(build_id)) and not (self.live and self.live.id == build_id)


class IndexedChunk(Struct, omit_defaults=True):
    id: str
    content: str
    metadata: dict[str, Any]
    embedding: list[float] | None = None


def chunk_id(build_id: str, number: int) -> str:
    return f"{build_id}-{number}"


class BatchKey(NamedTuple):
    doc_id: str
    build_id: str
    first: int


class Batch(Versioned):
    """Consecutive finished chunks of one build: the unit that is staged and swept."""

    key: BatchKey
    chunks: list[IndexedChunk]


class Hit(Struct):
    score: float
    chunk: IndexedChunk
