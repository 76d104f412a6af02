"""Springs each of Faust's traps on a real broker, and prints which were survived. `stock` first removes the overrides.

It runs in a process of its own, because a Faust app cannot be stopped cleanly.
"""

import asyncio
import json
import os
import sys
from pathlib import Path

import uvloop
from faust.types import TP

from docsluice.schemas import settings
from docsluice.streams import faust_overrides, kafka, roles
from docsluice.streams.batching import outlasting_outages
from docsluice.streams.faust_overrides import DurableTable, FencedProducer, SafeConsumer
from docsluice.streams.topics import Topic


def remove_overrides():
    del SafeConsumer._getmany, FencedProducer._settings_extra, FencedProducer.on_start, DurableTable._on_changelog_sent
    del SafeConsumer._new_offset


class Probe(roles.Completeness):
    def __init__(self, context):
        super().__init__(context)
        self.seen, self.writes, self.release = [], {}, asyncio.Event()

    async def handle(self, received):
        self.seen.append(received.value)
        if received.value.startswith(b"write"):
            self.writes[received.value] = self.table.put(b"key", received.value)
            return [self.writes[received.value]]
        return [self.release.wait()] if received.value == b"slow" else []


async def eventually(condition, seconds=30):
    for _ in range(seconds * 20):
        if condition():
            return True
        await asyncio.sleep(0.05)
    return False


async def spring():
    given = settings.load()
    await outlasting_outages(lambda: kafka.create_topics(given))
    probe = Probe(roles.Context(given, "probe", Path(given.data).parent, 1, None))
    await probe.start()
    app, consumer = probe.app, probe.consumer
    source, changelog = (TP(topic.named(given.name), 0) for topic in (Topic.CHUNK_RESULT, Topic.CHANGELOG))
    assert await eventually(lambda: not app.rebalancing)
    survived = {"a retry cannot reorder the changelog": app.producer._producer._txn_manager is not None}

    async def send(value, to=source):
        await app.producer.send_and_wait(to.topic, b"key", value, 0, None, None)

    async def handled(value):
        await send(value)
        assert await eventually(lambda: value in probe.seen)

    # Another worker's record lands in the changelog between two of ours.
    await handled(b"write 1")
    await probe.writes[b"write 1"]
    await send(b"foreign", changelog)
    await handled(b"write 2")
    await probe.writes[b"write 2"]
    survived["RocksDB is not marked current over a gap"] = (probe.table.data.persisted_offset(changelog) or 0) < 1

    await consumer.commit()
    for value in (b"slow", b"quick 1", b"quick 2"):
        await handled(value)
    for _ in range(5):  # stock Faust commits one run of acknowledged offsets at a time
        await asyncio.sleep(0.3)
        await consumer.commit()
    survived["no commit passes a running event"] = (consumer._committed_offset[source] or 0) <= 2
    probe.release.set()

    # In a rebalance, recovery unpauses the sources and later clears the queues.
    app.rebalancing = True
    await asyncio.sleep(1.5)
    await send(b"early")
    survived["nothing is fetched during recovery"] = not await eventually(lambda: b"early" in probe.seen, 3)
    app.rebalancing = False
    assert await eventually(lambda: b"early" in probe.seen)

    # We deliver events without Faust's four tasks, and a rebalance must still be able to cut a delivery short.
    app.flow_control.suspend()
    await send(b"blocked")
    assert await eventually(lambda: consumer._cut_short)
    consumer.stop_flow()
    assert await eventually(lambda: not consumer._cut_short, 3)
    app.flow_control.resume()
    consumer.resume_flow()

    # As after a freeze: the group has moved on to a generation that this worker has not heard of.
    evicted = "an evicted worker does not write the changelog"
    faust_overrides.restart = lambda why: os._exit(report(survived | {evicted: "evicted" in why}))
    consumer._generation -= 1
    await handled(b"write 3")
    await probe.writes[b"write 3"]
    return survived | {evicted: False}


def report(survived):
    print(json.dumps(survived), flush=True)
    return 0


if __name__ == "__main__":
    if sys.argv[1] == "stock":
        remove_overrides()
    loop = uvloop.new_event_loop()
    asyncio.set_event_loop(loop)
    try:
        report(loop.run_until_complete(spring()))
    except BaseException:
        sys.excepthook(*sys.exc_info())
    os._exit(0)
