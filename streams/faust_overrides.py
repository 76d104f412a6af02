"""At-least-once delivery on faust-streaming 0.15.3 and aiokafka 0.14.0, which lose events by default.

It touches private attributes, so both packages are pinned.
"""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any

import faust
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, Message

from docsluice.agents import faults
from docsluice.streams.lifetime import restart

log = logging.getLogger(__name__)
log.setLevel(logging.WARNING)  # Faust's classes log each step of their lives to the module that defines them

PAUSE, LONGEST_PAUSE = 0.008, 0.12  # seconds after a request: for each event in it, and in all


class _Fetchable:
    """Recovery unpauses sources and standbys, then clears the queues: fetch only what it restores until it ends.

    It is asked as records arrive, because a poll can outlast a rebalance, and aiokafka reads an empty set as "all".
    """

    def __init__(self, app: Any, active: set[TP]) -> None:
        self.app, self.active = app, active

    def __contains__(self, tp: TP) -> bool:
        return tp in self.active and (not self.app.rebalancing or tp in self.app.tables.recovery.active_tps)


class SafeConsumer(driver.Consumer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.open: defaultdict[TP, set[int]] = defaultdict(set)
        self.confirmed = 0.0  # when the group last said that we belong to it
        self._next: dict[TP, int] = {}
        self._generation: int | None = None
        self._delivery: Awaitable[Any] | None = None
        self._cut_short: asyncio.Timeout | None = None
        deliver = self.callback

        def track(message: Message) -> Awaitable[Any]:
            # Open from here until consume() closes it. Faust's own acks do not count.
            if self.app.topics.acks_enabled_for(message.topic):
                self.open[message.tp].add(message.offset)
                self._next[message.tp] = message.offset + 1
            self._delivery = deliver(message)
            return self._delivery

        self.callback = track

    async def wait_first(self, *coros: Any, timeout: Any = None) -> Any:
        """Faust starts four tasks for each event, only so that a rebalance can cut its delivery short."""
        if coros[0] is not self._delivery or self.suspend_flow.is_set():
            return await super().wait_first(*coros, timeout=timeout)
        delivery, suspension = coros
        suspension.close()
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as self._cut_short:
                    await delivery
        finally:
            self._cut_short = None

    def stop_flow(self) -> None:
        super().stop_flow()
        if self._cut_short and not self._cut_short.expired():
            self._cut_short.reschedule(0)

    def _new_offset(self, tp: TP) -> int | None:
        # Faust commits past events that are running, or that it dropped.
        for unused in (self._acked, self._acked_index, self._gap):
            unused[tp].clear()
        return min(self.open[tp], default=self._next.get(tp))

    async def _getmany(self, active_partitions: Any, timeout: float) -> Any:
        fetchable: Any = _Fetchable(self.app, active_partitions)
        return await super()._getmany(fetchable, 0.1 if self.app.rebalancing else timeout)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.app.rebalancing = True  # the previous recovery may have cleared it since the revoke
        self.open.clear()
        self._next.clear()
        if self._generation is None:
            beat = self._coordinator._do_heartbeat

            async def timed_beat() -> bool:
                sent = time.monotonic()
                if alive := await beat():
                    self.confirmed = sent
                return bool(alive)

            self._coordinator._do_heartbeat = timed_beat
        self._generation, self.confirmed = generation_id, time.monotonic()
        await super().on_partitions_assigned(assigned, generation_id)

    @property
    def _coordinator(self) -> Any:
        return self._thread._ensure_consumer()._coordinator

    async def still_owner(self) -> None:
        """Return once a recent heartbeat shows that the partitions are still ours."""
        while self._coordinator.generation == self._generation:
            if time.monotonic() - self.confirmed < self.app.conf.broker_session_timeout * 2 / 3:
                return
            await asyncio.sleep(0.05)
        restart("evicted from the group with table writes pending")


class FencedProducer(driver.Producer):
    def _settings_extra(self) -> dict[str, Any]:
        return {"acks": "all", "enable_idempotence": True}  # a retry must not duplicate or reorder changelog records

    async def on_start(self) -> None:
        await super().on_start()
        app: Any = self.app
        sender = self._ensure_producer()._sender
        send = sender._send_produce_req

        async def fenced(node_id: int, batches: Mapping[TP, Any]) -> None:
            # A worker that was frozen would overwrite its successor's values.
            if any(tp.topic in app.tables.changelog_topics for tp in batches):
                await app.consumer.still_owner()
            await send(node_id, batches)
            # A request costs far more than the events in it. A linger would delay the events of an idle worker too.
            if all(batch._builder.size() < app.conf.producer_max_batch_size // 4 for batch in batches.values()):
                events = sum(batch.record_count for batch in batches.values())
                sender._in_flight.add(node_id)
                await asyncio.sleep(min(PAUSE * events, LONGEST_PAUSE))
                sender._in_flight.remove(node_id)

        sender._send_produce_req = fenced


class DurableTable(faust.Table[bytes, bytes]):
    def send_changelog(self, *args: Any, **kwargs: Any) -> Any:
        self._written: Awaitable[Any] = super().send_changelog(*args, **kwargs)
        return self._written

    def put(self, key: bytes, value: bytes | None) -> Awaitable[Any]:
        """Write or delete, and return the changelog record's future."""
        if value is None:
            del self[key]
        else:
            self[key] = value
        return self._written

    def _on_changelog_sent(self, fut: Any) -> None:
        # Faust marks RocksDB current up to here, over other workers' records.
        sent = fut.result()
        if sent.offset - 1 in (-1, self.data.persisted_offset(sent.topic_partition)):
            super()._on_changelog_sent(fut)


def harden(app: faust.App) -> faust.App:
    app.transport.Consumer, app.transport.Producer = SafeConsumer, FencedProducer  # type: ignore[misc]
    return app


Handler = Callable[[Message], Awaitable[Iterable[Awaitable[Any]]]]


async def consume(stream: Any, handle: Handler, window: int, running: set[asyncio.Task[None]]) -> None:
    """Handlers start in order, and each returns what must still succeed. Only then may its offset be committed.

    Up to `window` events are `running` at once. A handler deals with one item's errors; any that escapes is fatal.
    """
    room = asyncio.Semaphore(window)

    async def settle(event: Any, rest: Iterable[Awaitable[Any]]) -> None:
        try:
            for each in rest:
                await each
        except Exception as error:
            restart(faults.report(log, "finishing an event", error))
        stream.app.consumer.open[event.message.tp].discard(event.message.offset)
        await stream.ack(event)
        room.release()

    async for event in stream.noack().events():
        try:
            running.add(task := asyncio.create_task(settle(event, await handle(event.message))))
        except Exception as error:
            restart(faults.report(log, "handling an event", error))
        task.add_done_callback(running.discard)
        await room.acquire()
