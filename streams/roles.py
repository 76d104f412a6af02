"""Each stage as a Faust app with a consumer group of its own, so that a slow one holds up no other's rebalance."""

import asyncio
import logging
import time
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import faust
from faust.types import TP
from faust.types import Message as Received

from docsluice.agents import completeness, faults, intake, sweep
from docsluice.agents.enrich import enrich
from docsluice.agents.publish import publish
from docsluice.agents.sandbox import Sandbox
from docsluice.schemas.codec import Undecodable, decode, encode
from docsluice.schemas.events import ChunkResults, DeadLetter, FileArrived, Job, Opened, Outcome, Parsed, Rank, Tick
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Unreadable
from docsluice.streams import kafka, metrics, reading, topics
from docsluice.streams.batching import Batcher, outlasting_outages
from docsluice.streams.faust_overrides import DurableTable, consume, harden
from docsluice.streams.journal import DOUBTS, JournaledIndex
from docsluice.streams.topics import Event, Message, Role, Topic

log = logging.getLogger(__name__)

Pending = Iterable[Awaitable[Any]]

TURNS_FOR_LATER_ROLES = 4


@dataclass
class Context:
    settings: Settings
    identity: str  # stable across restarts, so that the group takes the worker back at once
    folder: Path
    table_partitions: int
    sandbox: Sandbox


class Agent(ABC):
    role: ClassVar[Role]
    window: int  # events open at once

    def __init__(self, context: Context) -> None:
        self.context, self.settings = context, context.settings
        self.running: set[asyncio.Task[None]] = set()
        self.stopping = False
        self.progressed = time.monotonic()
        self.app = _app(self.role, context)
        names = [topic.named(self.settings.name) for topic in topics.READS[self.role]]
        source = self.app.topic(*names, key_serializer="raw", value_serializer="raw", allow_empty=True)

        async def agent(stream: Any) -> None:
            await consume(stream, self._receive, self.window, self.running)

        self.app.agent(source, name=self.role)(agent)
        # Faust makes it on first use, for the loop of whichever thread asks. A health probe must not be first.
        self.consumer: Any = self.app.consumer

    @abstractmethod
    async def handle(self, received: Received) -> Pending:
        """Called in order. Returns what must succeed before the event counts as done."""

    async def start(self) -> None:
        await self.app.start()

    async def on_timer(self, caught_up: float) -> None:  # noqa: B027
        """Periodic work. Every event produced before `caught_up` has been through every stage."""

    def note_progress(self) -> None:
        self.progressed = time.monotonic()

    async def _receive(self, received: Received) -> Pending:
        if self.stopping:
            await asyncio.Future()  # it stays open, and goes to whoever has the partition next
        self.note_progress()
        return await self.handle(received)

    async def send(self, messages: Iterable[Message]) -> list[Awaitable[Any]]:
        """Queue them in order, and return their acknowledgements."""
        send, name = self.app.producer.send, self.settings.name
        return [await send(topic.named(name), key.encode(), value, None, None, None) for topic, key, value in messages]

    def dead_letter(self, received: Received, error: Exception) -> DeadLetter:
        cause = str(error) if isinstance(error, Undecodable) else faults.report(log, "handling an event", error)
        log.warning("dead letter at %s[%d] offset %d: %s", received.topic, received.partition, received.offset, cause)
        metrics.DEAD_LETTERS.inc()
        # Internal events hold document text; upstream's do not, and their sender needs to see them.
        upstream = received.topic == Topic.FILE_ARRIVED.named(self.settings.name)
        value = (received.value or b"")[:100_000].decode(errors="backslashreplace") if upstream else ""
        return DeadLetter(received.topic, received.partition, received.offset, cause, value)


class IndexAgent(Agent):
    """A stage with no table. Its events may finish in any order."""

    index: JournaledIndex

    async def start(self) -> None:
        loop = asyncio.get_running_loop()

        def send(messages: Sequence[Message]) -> None:
            if messages:
                with kafka.translating_errors():
                    asyncio.run_coroutine_threadsafe(self.deliver(messages), loop).result()

        self.index = await outlasting_outages(
            lambda: asyncio.to_thread(JournaledIndex, self.settings, send, create=False)
        )
        await super().start()

    @abstractmethod
    async def process(self, received: Received) -> Sequence[Message]: ...

    async def handle(self, received: Received) -> Pending:
        return [self._finish(received)]

    async def on_timer(self, caught_up: float) -> None:
        if DOUBTS.failed:
            await asyncio.to_thread(self.index.settle_doubts)

    async def deliver(self, messages: Iterable[Message]) -> None:
        for acknowledgement in await self.send(messages):
            await acknowledgement

    async def _finish(self, received: Received) -> None:
        try:
            messages = await self.process(received)
        except Exception as error:
            messages = [topics.message(self.dead_letter(received, error))]
        await self.deliver(messages)
        metrics.time_stage(self.role, received.timestamp)
        self.note_progress()


class Intake(IndexAgent):
    role = Role.INTAKE

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.window = context.sandbox.width * (128 if self.role is Role.INTAKE else 1)
        self._admit: Batcher[Job, intake.Task | Outcome] = Batcher(
            lambda jobs: intake.admit(self.index, jobs, time.time()),
            self.note_progress,
            size=self.window // 4 or 1,
            at_once=1,
        )

    async def handle(self, received: Received) -> Pending:
        # Faust gives each role one event in a turn of the loop, and a file makes several for the later roles.
        # Without more turns than intake, they would fall behind whenever the worker is busy.
        for _ in range(TURNS_FOR_LATER_ROLES):
            await asyncio.sleep(0)
        return await super().handle(received)

    async def process(self, received: Received) -> Sequence[Message]:
        if received.topic == Topic.FILE_ARRIVED.named(self.settings.name):
            event = decode(received.value, FileArrived)
            metrics.count(event)
            job = Job(
                event, Rank(event.sequence, round(received.timestamp * 1000), received.partition, received.offset)
            )
        else:
            job = decode(received.value, Job)
        task = await self._admit.submit(job)
        if isinstance(task, Outcome):
            return [topics.message(task)]

        def read() -> Awaitable[list[Message]]:
            return asyncio.wrap_future(self.context.sandbox.submit(reading.read, task, self.settings, slow=job.slow))

        try:
            return await outlasting_outages(read, self.note_progress)
        except Unreadable as refusal:
            return [topics.message(intake.stopped(task, refusal, self.settings))]


class SlowLane(Intake):
    role = Role.SLOW_LANE


class Enrich(IndexAgent):
    role = Role.ENRICH

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # With a model, each event is slow, and must not wait for the others in a batch.
        size, at_once = (1, self.settings.model_concurrency) if self.settings.uses_models else (64, 2)
        self.window = 2 * size * at_once
        self._enrich: Batcher[Parsed, ChunkResults] = Batcher(
            lambda events: enrich(self.index, events, self.settings),
            self.note_progress,
            size=size,
            at_once=at_once,
        )

    async def process(self, received: Received) -> Sequence[Message]:
        results = await self._enrich.submit(decode(received.value, Parsed))
        metrics.count(results)
        return [topics.message(results)]


class Publish(IndexAgent):
    role = Role.PUBLISH
    window = 2048

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        # A batch waits up to a second for the index's next refresh, so enough run at once to cover that.
        self._publish = Batcher(self._settle, self.note_progress, size=256, at_once=10)

    def _settle(self, outcomes: Sequence[Outcome]) -> list[Event]:
        settled = publish(self.index, outcomes, self.settings, time.time())
        for each in settled:
            metrics.count(each)
        return [each.verdict for each in settled]

    async def process(self, received: Received) -> Sequence[Message]:
        return [topics.message(await self._publish.submit(decode(received.value, Outcome)))]

    @property
    def leads(self) -> bool:
        """True of one publisher at a time."""
        return TP(Topic.OUTCOME.named(self.settings.name), 0) in self.consumer.assignment()

    async def on_timer(self, caught_up: float) -> None:
        await super().on_timer(caught_up)
        if not self.leads:
            return  # one sweep at a time is enough
        stuck_before = caught_up - 2 * self.settings.deadline_seconds
        jobs = await asyncio.to_thread(sweep.claim_retries, self.index, time.time(), stuck_before)
        await self.deliver(map(topics.message, jobs))
        await asyncio.to_thread(sweep.remove_discarded, self.index)


class Completeness(Agent):
    role = Role.COMPLETENESS
    window = 512

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        changelog = self.app.topic(
            Topic.CHANGELOG.named(self.settings.name),
            key_serializer="raw",
            value_serializer="raw",
            partitions=context.table_partitions,
            acks=False,
            internal=True,
            allow_empty=True,
            maxsize=131_072,
        )
        self.table: Any = self.app.Table(
            "documents",
            key_type=bytes,
            value_type=bytes,
            changelog_topic=changelog,
            options={"block_cache_size": 8 << 20, "write_buffer_size": 4 << 20, "max_open_files": 64},
        )
        self._ticked = 0.0

    def _entry(self, doc_id: str) -> completeness.Entry | None:
        stored = self.table.get(doc_id.encode())
        return decode(stored, completeness.Entry) if stored else None

    def _step(self, event: Opened | ChunkResults | Tick) -> dict[str, tuple[completeness.Entry | None, list[Outcome]]]:
        now = time.time()
        if not isinstance(event, Tick):
            return {event.doc_id: completeness.advance(self._entry(event.doc_id), event, now)}
        entries = {doc_id: entry for doc_id in event.doc_ids if (entry := self._entry(doc_id))}
        deadline = self.settings.deadline_seconds
        return {doc_id: completeness.expire(entry, event.caught_up, deadline, now) for doc_id, entry in entries.items()}

    async def handle(self, received: Received) -> Pending:
        try:
            steps = self._step(decode(received.value, Opened | ChunkResults | Tick))  # type: ignore[arg-type]
        except Exception as error:
            return await self.send([topics.message(self.dead_letter(received, error))])
        # Written even if nothing changed: RocksDB may hold a value that the changelog never got.
        written = [self.table.put(doc_id.encode(), entry and encode(entry)) for doc_id, (entry, _) in steps.items()]
        metrics.time_stage(self.role, received.timestamp)
        return written + await self.send(topics.message(each) for _, outcomes in steps.values() for each in outcomes)

    async def on_timer(self, caught_up: float) -> None:
        """A table can only be written while handling an event, so the timer sends one to each partition."""
        if caught_up == self._ticked or self.app.rebalancing:
            return
        self._ticked = caught_up
        partitions, due = list(range(self.context.table_partitions)), defaultdict(list)
        for key, stored in self.table.items():
            if completeness.is_due(decode(stored, completeness.Entry), caught_up, self.settings.deadline_seconds):
                due[kafka.partition_of(key, partitions, partitions)].append(key.decode())
        ticks = [Tick(caught_up, ids[start : start + 20]) for ids in due.values() for start in range(0, len(ids), 20)]
        await asyncio.gather(*await self.send(map(topics.message, ticks)))


AGENTS: dict[Role, type[Agent]] = {agent.role: agent for agent in (Intake, SlowLane, Enrich, Publish, Completeness)}


def _app(role: Role, context: Context) -> faust.App:
    settings, tls = context.settings, kafka.tls_context(context.settings)
    credentials: Any = faust.SSLCredentials(tls) if tls else None
    if settings.kafka_user:
        credentials = faust.SASLCredentials(
            username=settings.kafka_user,
            password=settings.kafka_password,
            ssl_context=tls,
            mechanism=settings.kafka_sasl,
        )
    has_table = role is Role.COMPLETENESS
    app = faust.App(
        role.group(settings.name),
        broker=[f"kafka://{address}" for address in kafka.brokers(settings)],
        broker_credentials=credentials,
        env_prefix="DOCSLUICE_FAUST_",  # or variables such as BROKER_URL would override what is set here
        datadir=context.folder / role,
        store="rocksdb://",
        Table=DurableTable,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,
        consumer_group_instance_id=context.identity,
        broker_session_timeout=settings.session_seconds,
        broker_heartbeat_interval=1,
        broker_commit_interval=1,
        broker_max_poll_interval=7 * 86_400,  # past it aiokafka never rejoins; /healthz watches progress instead
        broker_check_crcs=True,
        stream_buffer_maxsize=512 if role is Role.ENRICH else 4096,
        stream_wait_empty=has_table,  # elsewhere an event handled twice does no harm, and may take an hour
        stream_recovery_delay=0,
        stream_processing_timeout=86_400,
        producer_partitioner=kafka.partition_of,
        producer_max_batch_size=256 * 1024,
        producer_linger=0,
    )
    return harden(app)
