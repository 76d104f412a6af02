"""The worker process: starts its roles, keeps their timers, and stops without losing anything."""

import asyncio
import fcntl
import gc
import itertools
import logging
import os
import time
import uuid
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import uvloop

from docsluice.agents import faults
from docsluice.agents.sandbox import Sandbox
from docsluice.index import open_index
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, Unavailable, UsageError
from docsluice.streams import kafka, metrics
from docsluice.streams.batching import outlasting_outages
from docsluice.streams.catch_up import CatchUp
from docsluice.streams.health import Health
from docsluice.streams.journal import DOUBTS
from docsluice.streams.lifetime import BEFORE_THE_END, restart, told_to_stop, wind_up
from docsluice.streams.roles import AGENTS, Agent, Context, Publish
from docsluice.streams.topics import Role, Topic

log = logging.getLogger(__name__)

DRAIN_SECONDS = 20


def run(settings: Settings, roles: Collection[Role]) -> None:
    if not (settings.kafka and settings.opensearch):
        raise UsageError(
            "a worker needs DOCSLUICE_KAFKA and DOCSLUICE_OPENSEARCH; without them, use `docsluice ingest`"
        )
    if not settings.allowed:
        raise UsageError("set DOCSLUICE_ALLOW to the folders and URI prefixes that this worker may read")
    gc.set_threshold(20_000)  # the default would walk thousands of open events again and again
    asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())  # also for the loops of Faust's own threads
    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.set_default_executor(ThreadPoolExecutor(32))
    with Sandbox(settings, overtaking=True) as sandbox:
        loop.run_until_complete(_serve(settings, roles, sandbox))


async def _serve(settings: Settings, roles: Collection[Role], sandbox: Sandbox) -> None:
    health = Health(settings)
    if settings.metrics_port:
        health.serve()
    work = asyncio.create_task(_work(settings, roles, sandbox, health))
    while not told_to_stop():
        health.beat = time.monotonic()
        crashes = [agent.app.crash_reason for agent in health.agents if agent.app.crashed]
        error = work.exception() if work.done() else next(iter(crashes), None)
        if isinstance(error, SetupError):
            raise error
        if error:
            restart(faults.report(log, "running the worker", error))
        await asyncio.sleep(0.2)
    work.cancel()
    await _drain(health.agents)
    wind_up()


async def _work(settings: Settings, roles: Collection[Role], sandbox: Sandbox, health: Health) -> None:
    async def prepare() -> int:
        (await asyncio.to_thread(open_index, settings, create=True)).close()
        return len((await kafka.create_topics(settings))[Topic.CHANGELOG])

    folder, identity = _take_folder(settings)
    DOUBTS.load(doubts := folder / "doubts-1.json")
    BEFORE_THE_END.append(lambda: DOUBTS.save(doubts))
    table_partitions = await outlasting_outages(prepare, outages=(Unavailable,))
    context = Context(settings, identity, folder, table_partitions, sandbox)
    health.agents = agents = [agent(context) for role, agent in AGENTS.items() if role in roles]
    await asyncio.gather(*(agent.start() for agent in agents))
    gc.freeze()  # Faust collects garbage while it waits for a rebalance
    log.info("ready: %s", ", ".join(agent.role for agent in agents))
    clock = CatchUp()
    await asyncio.gather(
        outlasting_outages(lambda: _follow(settings, clock)),
        *(_keep_timer(agent, clock) for agent in agents),
        *(_keep_census(agent) for agent in agents if isinstance(agent, Publish) and settings.metrics_port),
    )


async def _follow(settings: Settings, clock: CatchUp) -> None:
    async with kafka.admin(settings) as client, kafka.reader(settings) as consumer:
        while True:
            asked_at = time.time()
            positions = await kafka.positions(client, consumer, settings.name)
            clock.observe(positions, asked_at)
            metrics.note_lag(positions)
            await asyncio.sleep(settings.sweep_seconds)


async def _keep_timer(agent: Agent, clock: CatchUp) -> None:
    while True:
        await asyncio.sleep(agent.settings.sweep_seconds)
        try:
            await outlasting_outages(lambda: agent.on_timer(clock.caught_up))
        except Exception as error:
            faults.report(log, f"running the timer of {agent.role}", error)


async def _keep_census(publisher: Publish) -> None:
    while True:
        if publisher.leads:
            with suppress(Unavailable, SetupError):  # the sweep logs it, and the figures' age shows it
                await asyncio.to_thread(metrics.CENSUS.take, publisher.index)
            await asyncio.sleep(publisher.settings.sweep_seconds)
        else:
            metrics.CENSUS.withdraw()
            await asyncio.sleep(0.2)


async def _drain(agents: Sequence[Agent]) -> None:
    """Finish what has begun and commit it. Anything else is delivered again, as after a crash."""
    log.info("stopping")
    for agent in agents:
        agent.stopping = True
    if running := [task for agent in agents for task in agent.running]:
        await asyncio.wait(running, timeout=DRAIN_SECONDS)
    commits = (agent.consumer.commit() for agent in agents if agent.consumer.started)
    # Not `wait_for`, which waits for the cancellation that Faust's commit swallows.
    await asyncio.wait([asyncio.gather(*commits, return_exceptions=True)], timeout=5)


def _take_folder(settings: Settings) -> tuple[Path, str]:
    """The first folder that no running worker holds, and the identity that goes with it."""
    for number in itertools.count():
        folder = Path(settings.data, f"{settings.name}.worker-{number}").absolute()
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder / "identity", os.O_RDWR | os.O_CREAT, 0o600)  # stays open to keep the lock
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            os.close(descriptor)
    identity = os.read(descriptor, 100).decode()
    if not identity:
        os.write(descriptor, (identity := uuid.uuid4().hex).encode())
    return folder, identity
