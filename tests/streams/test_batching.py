import asyncio

from docsluice.schemas.states import Unavailable
from docsluice.streams.batching import Batcher


def settle(stage, items):
    async def running():
        batcher = Batcher(stage, lambda: None, size=10, at_once=1, spacing=0)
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
