"""Every event that crosses a topic. `FileArrived`, `Verdict` and `DeadLetter` are public; the rest are internal."""

from typing import Annotated, Any, Literal, NamedTuple, Self

from msgspec import Meta, Struct, field

from docsluice.schemas.document import Chunk
from docsluice.schemas.reading import Findings
from docsluice.schemas.states import Failure, Reason, State, Step


class Versioned(Struct, kw_only=True):
    schema_version: Literal[1] = 1


class FileArrived(Versioned):
    """Asks for a document to be indexed, deleted or cancelled. Key it by `doc_id`."""

    uri: Annotated[str, Meta(min_length=1, max_length=8000, description="Where the file is: file:///... or s3://...")]
    doc_id: Annotated[str, Meta(max_length=8000, description="The document's identity. Defaults to `uri`.")] = ""
    op: Literal["upsert", "delete", "cancel"] = "upsert"
    sequence: Annotated[int, Meta(ge=0, le=2**63 - 1, description="Of two events, the higher one wins.")] = 0
    project: Annotated[str, Meta(max_length=256)] = ""
    metadata: Annotated[dict[str, Any], Meta(description="Copied into every chunk. At most 64 KiB.")] = {}
    stamp: Annotated[str, Meta(max_length=256, description="Changes when the file does, like an ETag.")] = ""

    def __post_init__(self) -> None:
        self.doc_id = self.doc_id or self.uri


class Rank(NamedTuple):
    """Orders everything that happens to one document. Stamped once, from the record that first carried the event."""

    sequence: int
    timestamp: int  # milliseconds
    partition: int
    offset: int
    run: int = 0  # raised by a retry, an approval or a replay
    refinement: int = 0  # 1 for the build that follows a published first pass

    def build_id(self, digest: str) -> str:
        return f"{'.'.join(map(str, self))}-{digest}"

    @classmethod
    def of_build(cls, build_id: str) -> Self:
        return cls(*map(int, build_id.rpartition("-")[0].split(".")))


class Job(Versioned, tag=True):
    """An event with its rank."""

    event: FileArrived
    rank: Rank
    slow: bool = False

    @property
    def doc_id(self) -> str:
        return self.event.doc_id


class Build(Struct):
    """One reading of one file. Chunk ids and counts belong to exactly one build."""

    job: Job
    id: str = ""  # empty, like the fields below, where intake did not get that far
    content_hash: str = ""
    setup: str = ""  # a digest of the reader version and the settings
    fingerprint: str = ""  # a digest of content, labels and setup
    total: int = 0
    findings: Findings = field(default_factory=Findings)
    waived: frozenset[Reason] = frozenset()
    refinable: bool = False
    steps: tuple[Step, ...] = ()  # what enrich must do to its chunks
    models: str = ""  # a digest of the model settings and prompts


class Opened(Versioned, tag=True):
    build: Build

    @property
    def doc_id(self) -> str:
        return self.build.job.doc_id


class Parsed(Versioned, tag=True):
    """A batch of consecutive chunks. Chunks are numbered from 1."""

    build: Build
    first: int
    chunks: list[Chunk]
    table_heads: list[str | None] = []  # in a refinement, for each chunk to be refined, how its table begins


class FailedChunk(Struct, frozen=True):
    number: int
    reason: Failure


class ChunkResults(Versioned, tag=True):
    """What became of each chunk of one `Parsed` batch."""

    doc_id: str
    build_id: str
    first: int
    succeeded: list[int]
    failed: list[FailedChunk] = []


class Tick(Versioned, tag=True):
    """Every event produced before `caught_up` has been through every stage."""

    caught_up: float
    doc_ids: list[str]


class Status(Struct):
    state: State
    reason: Reason | None = None
    detail: str = ""
    total_chunks: int = 0
    succeeded_chunks: int = 0
    failed_chunks: list[FailedChunk] = []


class Outcome(Versioned, tag=True):
    """What intake or completeness proposes for a build. It counts only once publish has recorded it."""

    build: Build
    status: Status
    unchanged: bool = False

    @property
    def doc_id(self) -> str:
        return self.build.job.doc_id


class Verdict(Versioned):
    """How an event ended. By the time it is sent, searches already show it. It may be sent more than once."""

    doc_id: str
    uri: str
    state: State
    reason: Reason | None
    detail: str
    total_chunks: int
    succeeded_chunks: int
    failed_chunks: Annotated[list[FailedChunk], Meta(description="The first 1,000.")]
    live_chunks: Annotated[int, Meta(description="How many chunks of the document searches now see.")]
    unchanged: bool
    project: str
    rank: Annotated[Rank, Meta(description="Of two verdicts on a document, the one with the higher rank is newer.")]
    findings: Findings


class DeadLetter(Versioned):
    """An event that could not be handled, and where it stands."""

    topic: str
    partition: int
    offset: int
    error: str
    value: Annotated[str, Meta(description="The first 100 kB of a file-arrived event; empty for other topics.")]
