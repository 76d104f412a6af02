"""Decisions from the console. The reruns that follow go through one background thread, so no page waits for them."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice, takewhile

from docsluice.agents import decisions, faults
from docsluice.index import Index
from docsluice.schemas.events import Job
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, SetupError, State, Unavailable
from docsluice.streams.pipeline import open_pipeline

log = logging.getLogger(__name__)

DECIDED_AT_ONCE = 500


class Actions:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.trouble = ""  # why the last rerun stopped
        self._thread = ThreadPoolExecutor(1)
        self._last: Future[None] | None = None
        self._open = True

    @property
    def busy(self) -> bool:
        return self._last is not None and not self._last.done()

    def close(self) -> None:
        """Whatever is claimed and not yet run stays pending, and the next sweep takes it up."""
        self._open = False
        if self.busy:
            log.info("waiting for the file that is being read")
        self._thread.shutdown(cancel_futures=True)

    def decide(self, seen: Mapping[str, int], action: decisions.Action, by: str) -> list[str]:
        """Returns once the decisions are recorded, with the objection for each document that was left alone."""
        with open_pipeline(self.settings) as pipeline:
            results = decisions.decide(pipeline.index, seen, action, by, time.time()).values()
        if jobs := [result for result in results if isinstance(result, Job)]:
            self._last = self._thread.submit(self._rerun, lambda _: jobs)
        return [result for result in results if isinstance(result, str)]

    def retry_all(self, state: State, project: str | None, by: str) -> None:
        """A rejected document is left alone: someone has decided on it."""

        def jobs(index: Index) -> Iterator[Job]:
            wanted = (record for record in index.records(state, project) if record.status.reason is not Reason.REJECTED)
            versions = iter([(record.doc_id, record.version) for record in wanted])
            while seen := dict(islice(versions, DECIDED_AT_ONCE)):
                results = decisions.decide(index, seen, "retry", by, time.time()).values()
                yield from (result for result in results if isinstance(result, Job))

        self._last = self._thread.submit(self._rerun, jobs)

    def _rerun(self, jobs: Callable[[Index], Iterable[Job]]) -> None:
        self.trouble = ""
        try:
            with open_pipeline(self.settings) as pipeline:
                for _ in pipeline.rerun(takewhile(lambda _: self._open, jobs(pipeline.index))):
                    if not self._open:
                        break
        except (Unavailable, SetupError) as error:
            self.trouble = str(error)
            log.error("a rerun stopped: %s", error)
        except Exception as error:
            self.trouble = faults.report(log, "running documents again", error)
