import pytest

from docsluice.agents import sweep
from docsluice.schemas.events import FileArrived
from docsluice.streams import journal
from docsluice.streams.embedded import Embedded
from docsluice.streams.journal import JournaledIndex
from docsluice.streams.topics import Topic
from tests.faults.checker import text


@pytest.fixture(autouse=True)
def _no_doubts(monkeypatch):
    monkeypatch.setattr(journal, "DOUBTS", journal.Doubts())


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


def test_a_copy_that_lands_after_the_sweep_is_removed_once_its_worker_has_restarted(cluster, tmp_path, monkeypatch):
    copies, while_held_up = {}, []

    def send(messages):
        batches = {key: value for topic, key, value in messages if topic is Topic.CHUNKS}
        stalls = while_held_up and any(batches.values())
        if stalls:
            while_held_up.pop()()
            journal.DOUBTS.save(tmp_path / "doubts")
        copies.update(batches)
        if stalls:
            raise Crash

    def delete_and_sweep():
        list(pipeline.submit([FileArrived(uri, op="delete")]))
        index.client.indices.refresh(index=index.all)
        sweep.remove_discarded(index)

    with JournaledIndex(cluster.settings, send, create=True) as index:
        uri, pipeline = cluster.write("a.txt", text("a", 1, 2)), Embedded(cluster.settings, index, resume=False)
        list(pipeline.submit([FileArrived(uri)]))
        while_held_up.append(delete_and_sweep)
        with pytest.raises(Crash):
            list(pipeline.submit([FileArrived(uri, op="cancel", metadata={"acl": "finance"})]))
        delete_and_sweep()
        assert any(copies.values())

        monkeypatch.setattr(journal, "DOUBTS", journal.Doubts())
        journal.DOUBTS.load(tmp_path / "doubts")
        index.settle_doubts()
    assert not any(copies.values())
    assert not journal.DOUBTS.failed
