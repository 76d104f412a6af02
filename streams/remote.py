"""A command's side of Kafka: sends events to the workers, and follows them to their verdicts."""

import asyncio
import logging
import threading
import time
from collections.abc import Coroutine, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack
from functools import cached_property
from itertools import chain, islice
from typing import Any, Self, TypeVar

import tenacity
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord

from docsluice.index import Index
from docsluice.schemas.codec import decode
from docsluice.schemas.events import FileArrived, Job, Verdict
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, Unavailable
from docsluice.streams import kafka, topics
from docsluice.streams.pipeline import Pipeline
from docsluice.streams.topics import Message, Topic

T = TypeVar("T")

SEND_SECONDS = 60
REMIND_SECONDS = 60

log = logging.getLogger(__name__)


class Remote(Pipeline):
    def __init__(self, settings: Settings, *, wait: bool) -> None:
        self.settings, self._wait = settings, wait
        self._loop = asyncio.new_event_loop()
        self._resources = AsyncExitStack()
        self._consumers: dict[Topic, AIOKafkaConsumer] = {}

    def __enter__(self) -> Self:
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        # New topics take a moment to be listed.
        patiently = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Unavailable),
            stop=tenacity.stop_after_attempt(5),
            wait=tenacity.wait_fixed(0.3),
            reraise=True,
        )
        self.partitions = patiently(lambda: self.call(kafka.create_topics(self.settings)))
        self.call(self._connect())
        return self

    def __exit__(self, *_: object) -> None:
        try:
            self.call(asyncio.wait_for(self._resources.aclose(), 10))
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)

    def call(self, coroutine: Coroutine[Any, Any, T]) -> T:
        with kafka.translating_errors():
            return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _connect(self) -> None:
        options = kafka.client_options(self.settings)
        self._producer = AIOKafkaProducer(**options, enable_idempotence=True, max_batch_size=256 * 1024)
        await self._resources.enter_async_context(self._producer)

    @cached_property
    def index(self) -> Index:
        from docsluice.streams.journal import JournaledIndex

        if not self.settings.opensearch:
            raise SetupError("this command needs DOCSLUICE_OPENSEARCH as well as DOCSLUICE_KAFKA")
        return self._resources.enter_context(JournaledIndex(self.settings, self.send, create=True))

    def send(self, messages: Sequence[Message]) -> list[Any]:
        """Where each message landed, once the broker has them all."""

        async def sending() -> list[Any]:
            send, name = self._producer.send, self.settings.name
            queued = [await send(topic.named(name), value, key.encode()) for topic, key, value in messages]
            return await asyncio.gather(*queued)

        return self.call(asyncio.wait_for(sending(), SEND_SECONDS)) if messages else []

    def submit(self, events: Iterable[FileArrived]) -> Iterator[Verdict]:
        return self._send_and_follow(iter(events))

    def rerun(self, jobs: Iterable[Job]) -> Iterator[Verdict]:
        return self._send_and_follow(iter(jobs))

    def _send_and_follow(self, items: Iterator[FileArrived | Job]) -> Iterator[Verdict]:
        verdicts = Tail(self, Topic.VERDICT) if self._wait else None
        if verdicts:
            verdicts.skip_to_end()
        awaited: dict[tuple[str, int, int], int] = {}  # the run of each document's event at a partition and offset
        while batch := list(islice(items, 1000)):
            for item, sent in zip(batch, self.send([topics.message(item) for item in batch]), strict=True):
                origin = item.rank if isinstance(item, Job) else sent
                awaited[item.doc_id, origin.partition, origin.offset] = item.rank.run if isinstance(item, Job) else 0
        heard = time.monotonic()
        while verdicts and awaited:
            for verdict in (decode(record.value, Verdict) for record in verdicts.poll()):
                key = verdict.doc_id, verdict.rank.partition, verdict.rank.offset
                if key in awaited and verdict.rank.run >= awaited[key]:
                    del awaited[key]
                    yield verdict
                    heard = time.monotonic()
            if time.monotonic() - heard > REMIND_SECONDS:
                log.warning("still waiting for %d documents; is a worker running?", len(awaited))
                heard = time.monotonic()

    def consumer(self, topic: Topic) -> AIOKafkaConsumer:
        """One for each topic, kept until the end."""

        async def opening() -> AIOKafkaConsumer:
            consumer = await self._resources.enter_async_context(kafka.reader(self.settings))
            consumer.assign(self.partitions[topic])
            return consumer

        if topic not in self._consumers:
            self._consumers[topic] = self.call(opening())
        return self._consumers[topic]


class Tail:
    """Reads a topic from its beginning, and each time from where it left off."""

    def __init__(self, remote: Remote, topic: Topic) -> None:
        self._call, self._consumer, self._partitions = remote.call, remote.consumer(topic), remote.partitions[topic]

    def dropped(self) -> dict[int, int]:
        """How many messages retention has removed from each partition that lost any."""
        firsts = self._call(self._consumer.beginning_offsets(self._partitions))
        return {partition.partition: first for partition, first in sorted(firsts.items()) if first}

    def skip_to_end(self) -> None:
        async def seeking() -> None:
            for partition, end in (await self._consumer.end_offsets(self._partitions)).items():
                self._consumer.seek(partition, end)

        self._call(seeking())

    def poll(self) -> list[ConsumerRecord]:
        return list(chain(*self._call(self._consumer.getmany(timeout_ms=500)).values()))

    def to_end(self) -> Iterator[list[ConsumerRecord]]:
        """At least everything that the topic holds when this begins, a fetch at a time."""
        ends = self._call(self._consumer.end_offsets(self._partitions))

        async def behind() -> bool:
            return any([await self._consumer.position(partition) < end for partition, end in ends.items()])

        heard = time.monotonic()
        while self._call(asyncio.wait_for(behind(), SEND_SECONDS)):
            if records := self.poll():
                yield records
                heard = time.monotonic()
            elif time.monotonic() - heard > SEND_SECONDS:
                raise Unavailable(f"Kafka has stopped sending {self._partitions[0].topic}")
