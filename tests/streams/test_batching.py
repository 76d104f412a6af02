import asyncio

from docsluice.schemas.states import Unavailable
from docsluice.streams import batching
from docsluice.streams.batching import Batcher


def settle(stage, items):
    async def running():
        batcher = Batcher(stage, lambda: None, size=10, at_once=1)
        return await asyncio.gather(*map(batcher.submit, items), return_exceptions=True)

    return asyncio.run(running())


def test_a_poisonous_item_fails_alone():
    results = settle(lambda items: [12 // item for item in items], [1, 2, 0, 3, 4])
    assert isinstance(results.pop(2), ZeroDivisionError)
    assert results == [12, 6, 4, 3]


def test_an_outage_fails_nothing():
    calls = []

    def stage(items):
        calls.append(items)
        if len(calls) < 3:
            raise Unavailable("down")
        return items

    assert settle(stage, [1, 2]) == [1, 2]
    assert calls == [[1, 2]] * 3


def test_a_full_batch_does_not_wait_out_the_pause(monkeypatch):
    monkeypatch.setattr(batching, "PAUSE", 600)
    monkeypatch.setattr(batching, "LONGEST_PAUSE", 600)

    async def running():
        batcher = Batcher(lambda items: [len(items)] * len(items), lambda: None, size=3, at_once=1)
        first = await batcher.submit(0)
        waiting = [batcher.submit(1), batcher.submit(2)]
        await asyncio.sleep(0.05)
        assert not any(each.done() for each in waiting)
        return first, await asyncio.wait_for(asyncio.gather(*waiting, batcher.submit(3)), 60)

    assert asyncio.run(running()) == (1, [3, 3, 3])
