"""Events come one at a time; the index wants them in batches, and may be down."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

import tenacity

from docsluice.schemas.states import SetupError, Unavailable

Item = TypeVar("Item")
Result = TypeVar("Result")

log = logging.getLogger(__name__)

# A request costs far more than an item in it. So the more items a batch had, the longer the next one is left to grow.
PAUSE, LONGEST_PAUSE = 0.04, 0.3  # seconds


async def outlasting_outages(
    attempt: Callable[[], Awaitable[Result]],
    on_wait: Callable[[], None] = lambda: None,
    outages: tuple[type[Exception], ...] = (Unavailable, SetupError),
) -> Result:
    """Try for as long as it takes. An outage delays documents and uses up none of their attempts."""

    def waiting(state: tenacity.RetryCallState) -> None:
        log.warning("waiting: %s", state.outcome and state.outcome.exception())
        on_wait()

    try:
        return await attempt()  # nearly always enough, and spares each event the cost of setting up retries
    except outages:
        on_wait()
    async for trial in tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception_type(outages),
        wait=tenacity.wait_random_exponential(multiplier=0.2, min=0.1, max=10),
        before_sleep=waiting,
    ):
        with trial:
            result = await attempt()
    return result


class Batcher(Generic[Item, Result]):
    """Runs `stage` in a thread on whatever has queued up. An idle batcher starts at once."""

    def __init__(
        self,
        stage: Callable[[Sequence[Item]], Sequence[Result]],
        on_wait: Callable[[], None],
        *,
        size: int,
        at_once: int,
    ) -> None:
        self._stage, self._on_wait, self._size = stage, on_wait, size
        self._queue: asyncio.Queue[tuple[Item, asyncio.Future[Result]]] = asyncio.Queue()
        self._turn = asyncio.Lock()
        self._pause: asyncio.TimerHandle | None = None
        self._runners = [asyncio.create_task(self._run()) for _ in range(at_once)]

    def submit(self, item: Item) -> asyncio.Future[Result]:
        future: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._queue.put_nowait((item, future))
        self._resume_if_full()
        return future

    async def _run(self) -> None:
        while True:
            await self._turn.acquire()
            batch = [await self._queue.get()]
            batch += [self._queue.get_nowait() for _ in range(min(self._queue.qsize(), self._size - 1))]
            self._pause = asyncio.get_running_loop().call_later(min(PAUSE * len(batch), LONGEST_PAUSE), self._resume)
            self._resume_if_full()
            await self._settle(batch)

    def _resume_if_full(self) -> None:
        if self._queue.qsize() >= self._size:
            self._resume()

    def _resume(self) -> None:
        if self._pause:
            self._pause.cancel()
            self._pause = None
            self._turn.release()

    async def _settle(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        items = [item for item, _ in batch]
        try:
            results = await outlasting_outages(lambda: asyncio.to_thread(self._stage, items), self._on_wait)
        except Exception as error:
            if len(batch) == 1:
                batch[0][1].set_exception(error)
            else:  # one poisonous item must not take the others with it
                await self._settle(batch[: len(batch) // 2])
                await self._settle(batch[len(batch) // 2 :])
        else:
            for (_, future), result in zip(batch, results, strict=True):
                future.set_result(result)
