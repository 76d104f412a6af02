"""What the stages need from an index. Every method raises `Unavailable` when the store is down, busy or full."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple, Self

from docsluice.index import fusion
from docsluice.schemas.events import Build
from docsluice.schemas.records import Batch, BatchKey, Hit, IndexedChunk, Record
from docsluice.schemas.states import Reason, State

FORMAT_VERSION = 1


class Milestones(NamedTuple):
    last_publish: float | None
    oldest_pending: float | None


class Index(ABC):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def get(self, doc_ids: Collection[str]) -> dict[str, Record]:
        """The records that exist, as they are now."""

    @abstractmethod
    def put(self, records: Sequence[Record], *, wait: bool = False) -> set[str]:
        """Store each record whose `version` is above the stored one, and return the doc_ids of the others.

        This one write is what makes a build live. With `wait`, it returns once searches show the change.
        """

    @abstractmethod
    def records(
        self, state: State | None = None, project: str | None = None, *, after: str = "", limit: int | None = None
    ) -> Iterator[Record]:
        """In the order of doc_id, beginning past `after`."""

    @abstractmethod
    def projects(self) -> list[str]:
        """Every project that has a document, in order."""

    @abstractmethod
    def tally(self, project: str | None = None) -> dict[tuple[State, Reason | None], int]:
        """How many documents are in each state, for each reason."""

    @abstractmethod
    def milestones(self) -> Milestones:
        """The latest `published_at` of any record, and the earliest `pending_since` of a pending one."""

    @abstractmethod
    def due(self, now: float, stuck_before: float, limit: int) -> list[str]:
        """Documents whose retry has come, or that have been pending since before `stuck_before`."""

    @abstractmethod
    def stage(self, batches: Sequence[Batch]) -> set[str]:
        """Store chunks where no search sees them, and return the ids of those refused for what they hold.

        A chunk never changes: staging an id again does nothing.
        """

    def stage_without_event(self, batches: Sequence[Batch]) -> set[str]:
        """The same for batches that no event carries, so that after a crash nothing will come to `abandon` them."""
        return self.stage(batches)

    @abstractmethod
    def chunks(self, build: Build, numbers: Sequence[int] | None = None) -> list[IndexedChunk]:
        """The stored chunks of a build, live or not, in order: all, or those with these ascending numbers."""

    @abstractmethod
    def hidden(self) -> Iterator[BatchKey]:
        """Batches that are not live. The list may lag: only a record says whether one may be dropped."""

    @abstractmethod
    def drop(self, keys: Sequence[BatchKey]) -> None:
        """Remove these batches."""

    def abandon(self, keys: Sequence[BatchKey]) -> None:  # noqa: B027
        """These batches will never be staged. Only an index that keeps a copy elsewhere has anything to do."""

    def search(
        self, query: str, limit: int = 10, project: str | None = None, vector: list[float] | None = None
    ) -> list[Hit]:
        """Live chunks, best first, without their embeddings. Given the query's `vector`, the search is hybrid."""
        if vector is None:
            return self.matching(query, limit, project)
        depth = max(limit, fusion.DEPTH)
        return fusion.fuse(self.matching(query, depth, project), self.nearest(vector, depth, project))[:limit]

    @abstractmethod
    def matching(self, query: str, limit: int, project: str | None) -> list[Hit]:
        """By keyword. The query is plain words, never syntax."""

    @abstractmethod
    def nearest(self, vector: list[float], limit: int, project: str | None) -> list[Hit]:
        """By cosine, among the chunks that the present embedding model embedded."""

    @abstractmethod
    def export(self) -> Iterator[IndexedChunk]:
        """Every live chunk at one moment, by document and in order."""
