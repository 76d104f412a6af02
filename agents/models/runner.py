"""Runs model calls: bounded, retried, counted, and only while someone still wants their results."""

import atexit
import functools
import logging
import threading
import time
from collections import Counter
from collections.abc import Callable, Sequence
from multiprocessing.pool import ThreadPool
from typing import TypeVar

import tenacity

from docsluice.agents import model_calls
from docsluice.agents.models.endpoint import Endpoint, Rejected, TimedOut
from docsluice.gates.replies import Malformed
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Step, Unavailable

Item = TypeVar("Item")
Result = TypeVar("Result")

log = logging.getLogger(__name__)

TRIES = 3
MAX_TIMED_OUT = 4  # calls of one build that timed out on their third try; its other calls are then not made
LONGEST_WAIT = 120  # for a Retry-After, in place; past that the driver decides


class Abandoned(Exception):
    """The build was cancelled or outranked."""


class Models:
    """What all threads of a process share."""

    def __init__(self, settings: Settings) -> None:
        self.chat = Endpoint(settings, settings.model_url, settings.model_api_key)
        own_url, own_key = settings.embedding_url, settings.embedding_api_key
        self.embedder = Endpoint(settings, own_url, own_key) if own_url else self.chat
        self.timed_out: Counter[str] = Counter()  # by build
        self.pool = ThreadPool(settings.model_concurrency)  # its threads do not keep a stopping process waiting
        atexit.register(self.pool.close)


_models, _creating = functools.cache(Models), threading.Lock()


def shared(settings: Settings) -> Models:
    with _creating:
        return _models(settings)


def counted(step: Step, call: Callable[[], Result]) -> Result:
    results = {Malformed: "malformed", TimedOut: "timeout", Rejected: "rejected", Unavailable: "unavailable"}
    try:
        result = call()
    except (Malformed, TimedOut, Rejected, Unavailable) as fault:
        model_calls.count(step, results[type(fault)])
        raise
    model_calls.count(step, "valid")
    return result


class Runner:
    """The calls for one batch. `outages` is shared by the batches that one outage would send back together."""

    def __init__(self, settings: Settings, build_id: str, wanted: Callable[[], bool], outages: list[str]) -> None:
        self.models = shared(settings)
        self._build_id, self._wanted, self._outages = build_id, wanted, outages
        self._patience = settings.model_patience_seconds

    def each(self, work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        return self.models.pool.map(work, items, chunksize=1)

    def check_wanted(self) -> None:
        if self._outages:
            raise Unavailable(self._outages[0])
        if not self._wanted():
            raise Abandoned

    def ask(self, step: Step, call: Callable[[Endpoint, bool], Result], tries: int = TRIES) -> Result | None:
        """The valid answer, or None. `call` is told whether it is being tried again."""
        if self.models.timed_out[self._build_id] >= MAX_TIMED_OUT:
            return None
        endpoint = self.models.embedder if step is Step.EMBEDDING else self.models.chat
        try:
            for trial in tenacity.Retrying(
                retry=tenacity.retry_if_exception_type((Malformed, TimedOut, Rejected)),
                stop=tenacity.stop_after_attempt(tries),
                wait=tenacity.wait_random_exponential(multiplier=0.1),
                reraise=True,
            ):
                with trial:
                    again = trial.retry_state.attempt_number > 1
                    answer = self._patiently(step, endpoint, functools.partial(call, endpoint, again))
        except (Malformed, TimedOut, Rejected) as fault:
            if isinstance(fault, TimedOut) and tries == TRIES:
                self.models.timed_out[self._build_id] += 1
            log.warning("%s of build %s: %s (%s)", step, self._build_id, type(fault).__name__, fault)
            return None
        return answer

    def _patiently(self, step: Step, endpoint: Endpoint, call: Callable[[], Result]) -> Result:
        """Waiting for the endpoint uses up none of the call's tries."""

        def attempt() -> Result:
            while (pause := endpoint.resume_at - time.monotonic()) > 0:
                if pause > LONGEST_WAIT:
                    raise Unavailable(f"the model at {endpoint.url} has asked for a pause of {pause:.0f} s")
                time.sleep(pause)
            self.check_wanted()
            return counted(step, call)

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(error, Unavailable) and not self._outages),
            stop=tenacity.stop_after_delay(self._patience),
            wait=tenacity.wait_random_exponential(multiplier=0.2, min=0.1, max=5),
            reraise=True,
        )
        try:
            return retrying(attempt)
        except Unavailable as outage:
            self._outages.append(str(outage))
            raise
