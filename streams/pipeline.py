"""What commands need from a driver, and which one the settings choose."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from docsluice.index import Index, open_index
from docsluice.schemas.events import FileArrived, Job, Verdict
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError


class Pipeline(ABC):
    """Both methods are generators: nothing happens until they are iterated."""

    @property
    @abstractmethod
    def index(self) -> Index:
        """The index to change records through."""

    @abstractmethod
    def submit(self, events: Iterable[FileArrived]) -> Iterator[Verdict]: ...

    @abstractmethod
    def rerun(self, jobs: Iterable[Job]) -> Iterator[Verdict]:
        """Send jobs that already have their rank, such as those of `records.rerun`."""


@contextmanager
def open_pipeline(
    settings: Settings, *, wait: bool = False, here: bool = False, resume: bool = False
) -> Iterator[Pipeline]:
    """With Kafka, workers do the work, and verdicts come back only with `wait`. `here` runs it in this process.

    Without Kafka, `resume` also takes up due retries and whatever a dead run left pending.
    """
    if not settings.kafka:
        from docsluice.streams.embedded import Embedded

        with open_index(settings, create=True) as index:
            yield Embedded(settings, index, resume=resume)
        return

    from docsluice.streams.remote import Remote

    if here and not settings.opensearch:
        raise SetupError("DOCSLUICE_KAFKA is set and DOCSLUICE_OPENSEARCH is not: set both, or neither")
    with Remote(settings, wait=wait) as remote:
        if here:
            from docsluice.streams.embedded import Embedded

            yield Embedded(settings, remote.index, resume=False)
        else:
            yield remote
