import pytest

from docsluice.agents import sweep
from docsluice.schemas.events import FileArrived
from docsluice.streams.embedded import Embedded
from docsluice.streams.journal import JournaledIndex
from docsluice.streams.topics import Topic
from tests.faults.checker import text


class Crash(BaseException):
    pass


def test_a_deleted_document_leaves_no_copy_behind_even_if_relabelling_it_was_cut_short(cluster):
    copies, crashing = {}, False

    def send(messages):
        copies.update((key, value) for topic, key, value in messages if topic is Topic.CHUNKS)
        if crashing and any(topic is Topic.CHUNKS for topic, _, _ in messages):
            raise Crash

    with JournaledIndex(cluster.settings, send, create=True) as index:
        uri, pipeline = cluster.write("a.txt", text("a", 1, 2)), Embedded(cluster.settings, index, resume=False)
        list(pipeline.submit([FileArrived(uri)]))
        crashing = True
        with pytest.raises(Crash):
            list(pipeline.submit([FileArrived(uri, op="cancel", metadata={"acl": "finance"})]))
        assert len(copies) == 2
        crashing = False
        list(pipeline.submit([FileArrived(uri, op="delete")]))
        index.client.indices.refresh(index=index.all)
        sweep.remove_discarded(index)
    assert not any(copies.values())
