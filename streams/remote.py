"""A command's side of Kafka: sends events to the workers, and follows them to their verdicts."""

import asyncio
import threading
from collections.abc import Coroutine, Iterable, Iterator, Sequence
from contextlib import AsyncExitStack
from functools import cached_property
from itertools import islice
from typing import Any, Self, TypeVar

import tenacity
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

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


class Remote(Pipeline):
    def __init__(self, settings: Settings, *, wait: bool) -> None:
        self.settings, self._wait = settings, wait
        self._loop = asyncio.new_event_loop()
        self._resources = AsyncExitStack()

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
        verdicts = self.call(self._verdicts_from_now()) if self._wait else None
        awaited: dict[tuple[str, int, int], int] = {}  # the run of each document's event at a partition and offset
        while batch := list(islice(items, 1000)):
            for item, sent in zip(batch, self.send([topics.message(item) for item in batch]), strict=True):
                origin = item.rank if isinstance(item, Job) else sent
                awaited[item.doc_id, origin.partition, origin.offset] = item.rank.run if isinstance(item, Job) else 0
        while verdicts and awaited:
            for records in self.call(verdicts.getmany(timeout_ms=500)).values():
                for verdict in (decode(record.value, Verdict) for record in records):
                    key = verdict.doc_id, verdict.rank.partition, verdict.rank.offset
                    if key in awaited and verdict.rank.run >= awaited[key]:
                        del awaited[key]
                        yield verdict

    async def _verdicts_from_now(self) -> AIOKafkaConsumer:
        consumer = await self._resources.enter_async_context(kafka.reader(self.settings))
        consumer.assign(self.partitions[Topic.VERDICT])
        for partition, end in (await consumer.end_offsets(self.partitions[Topic.VERDICT])).items():
            consumer.seek(partition, end)
        return consumer
