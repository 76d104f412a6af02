"""Each test is a hole that reordering, duplicates or a crash could open. The stages and both indexes are real."""

import pytest
from msgspec.structs import replace

from docsluice.agents import intake, sweep
from docsluice.agents.enrich import enrich
from docsluice.agents.publish import publish
from docsluice.schemas.events import Build, Outcome, Status
from docsluice.schemas.reading import Findings
from docsluice.schemas.states import STATE_OF, Failure, GateResult, Reason, State
from tests.samples import PASSED, build, complete, job, parsed
from tests.servers import wait_for


class Stages:
    def __init__(self, index, settings):
        self.index, self.settings = index, settings

    def admit(self, for_job):
        return intake.admit(self.index, [for_job], now=0)[0]

    def stage(self, for_job, content, chunks=slice(None)):
        self.admit(for_job)
        staged = build(for_job, content)
        self.results = enrich(self.index, parsed(staged)[chunks], self.settings)
        return staged

    def publish(self, outcome, now=0):
        return publish(self.index, [outcome], self.settings, now)[0].verdict

    def whole(self, for_job, content):
        return self.publish(complete(self.stage(for_job, content)))

    def refuse(self, for_job, reason, content="", now=0):
        self.admit(for_job)
        return self.publish(Outcome(Build(for_job, content_hash=content), Status(STATE_OF[reason], reason)), now)

    def live(self):
        return [chunk.content for chunk in self.index.export()]

    def sweep(self, leaving=0):
        if hasattr(self.index, "client"):
            self.index.client.indices.refresh(index=self.index.all)
        sweep.remove_discarded(self.index)
        wait_for(lambda: len(list(self.index.hidden())) == leaving, 10, "the sweep's deletions to show")


@pytest.fixture
def stages(store):
    with store.index() as index:
        yield Stages(index, store.settings)


def text(content):
    return [f"{content} part {number}" for number in (1, 2, 3)]


def test_a_slow_old_revision_does_not_replace_a_newer_one(stages):
    slow = stages.stage(job(1), "old")
    stages.whole(job(2), "new")
    assert stages.publish(complete(slow)).state is State.SUPERSEDED
    stages.sweep()
    assert stages.live() == text("new")


def test_a_fallback_discards_its_chunks_and_keeps_the_earlier_version(stages):
    stages.whole(job(1), "old")
    partial = stages.stage(job(2), "new", slice(1))
    verdict = stages.publish(Outcome(partial, Status(State.FALLBACK, Reason.DEADLINE, "", 3, 1)))
    assert (verdict.state, verdict.live_chunks) == (State.FALLBACK, 3)
    assert stages.publish(complete(partial)).state is State.FALLBACK  # the first outcome is final
    stages.sweep()
    assert stages.index.chunks(partial) == []
    assert stages.live() == text("old")


def test_a_duplicate_that_the_table_forgot_does_not_discard_live_chunks(stages):
    live = stages.stage(job(1), "text")
    stages.publish(complete(live))
    assert stages.publish(Outcome(live, Status(State.FALLBACK, Reason.DEADLINE))).state is State.PUBLISHED
    stages.sweep()
    assert stages.live() == text("text")


def test_the_sweep_spares_a_build_that_is_staging_and_removes_one_staged_late(stages):
    stages.stage(job(1), "first reading", slice(2))
    second = stages.stage(job(1), "second reading")
    stages.sweep(leaving=5)
    stages.publish(complete(second))
    stages.sweep()
    assert stages.live() == text("second reading")


def test_unchanged_is_only_a_proposal(stages):
    stages.whole(job(1), "A")
    stages.whole(job(2), "B")
    stages.admit(job(3))
    verdict = stages.publish(Outcome(build(job(3), "A"), Status(State.PUBLISHED), unchanged=True))
    assert (verdict.state, verdict.reason) == (State.FALLBACK, Reason.INTERRUPTED)
    assert [retry.rank for retry in sweep.claim_retries(stages.index, 0, 0)] == [job(3, run=1).rank]


def test_a_returning_file_outranks_the_revision_in_flight(stages):
    stages.whole(job(1), "A")
    in_flight = stages.stage(job(2), "B")
    stages.admit(job(3))
    assert stages.publish(Outcome(build(job(3), "A"), Status(State.PUBLISHED), unchanged=True)).unchanged
    assert stages.publish(complete(in_flight)).state is State.SUPERSEDED
    assert stages.live() == text("A")


def test_a_document_that_stays_pending_is_retried_once(stages):
    stages.admit(job(1))
    wait_for(lambda: stages.index.due(5, 1, 10), 10)
    assert sweep.claim_retries(stages.index, now=5, stuck_before=0) == []
    assert [retry.rank.run for retry in sweep.claim_retries(stages.index, now=5, stuck_before=1)] == [1]
    assert sweep.claim_retries(stages.index, now=5, stuck_before=1) == []


def test_retries_back_off_and_the_third_failure_holds(stages):
    stages.refuse(job(1), Reason.SOURCE_UNAVAILABLE)
    for run, due in ((1, 30), (2, 150)):
        assert sweep.claim_retries(stages.index, due - 1, 0) == []
        [retry] = sweep.claim_retries(stages.index, due, 0)
        assert retry.rank.run == run
        verdict = stages.refuse(retry, Reason.SOURCE_UNAVAILABLE, now=due)
    assert (verdict.state, verdict.reason) == (State.HELD, Reason.REPEATED_FAILURE)
    assert sweep.claim_retries(stages.index, 10**9, 0) == []


def test_cancel_starts_no_further_work(stages):
    stages.whole(job(1), "old")
    cancelled = stages.stage(job(2), "new", slice(1))
    outcome = stages.admit(job(3, op="cancel"))
    results = enrich(stages.index, parsed(cancelled)[1:], stages.settings)
    assert [chunk.reason for each in results for chunk in each.failed] == [Failure.ABANDONED] * 2
    assert len(stages.index.chunks(cancelled)) == 1
    assert stages.publish(outcome).state is State.CANCELLED
    assert stages.live() == text("old")


def test_a_delete_overtaken_by_an_unreadable_file_still_removes_the_text(stages):
    stages.whole(job(1), "old")
    stages.refuse(job(3), Reason.ENCRYPTED)
    assert stages.publish(stages.admit(job(2, op="delete"))).state is State.SUPERSEDED
    assert stages.live() == []


def test_a_late_delete_spares_newer_text(stages):
    stages.whole(job(3), "new")
    stages.publish(stages.admit(job(2, op="delete")))
    assert stages.live() == text("new")


def test_metadata_that_was_removed_leaves_the_live_text(stages):
    stages.whole(job(1, project="a", metadata={"acl": ["all"], "public": True, "kind": "memo"}), "old")
    stages.refuse(job(2, project="b", metadata={"acl": ["finance"]}), Reason.ENCRYPTED)
    stages.sweep()
    own = {"doc_id": "doc", "uri": "file:///in/doc.txt", "file_name": "doc.txt", "kind": "text", "chunks": 3}
    expected = [own | {"chunk": number, "project": "b", "acl": ["finance"]} for number in (1, 2, 3)]
    assert [chunk.metadata for chunk in stages.index.export()] == expected


@pytest.mark.parametrize(("content", "stays"), [("same", False), ("other", True)])
def test_only_the_very_bytes_that_are_live_can_be_withdrawn(stages, content, stays):
    stages.whole(job(1), "same")
    stages.refuse(job(1, run=1), Reason.GARBLED, content)
    assert bool(stages.live()) == stays


@pytest.mark.parametrize(
    ("gates", "succeeded"),
    [(PASSED, 2), ({}, 3), (PASSED | {"legibility": GateResult.OFF}, 3), (PASSED | {"header": GateResult.FAILED}, 3)],
)
def test_publish_asks_for_proof(stages, gates, succeeded):
    staged = replace(stages.stage(job(1), "text"), findings=Findings(gates=gates))
    verdict = stages.publish(Outcome(staged, Status(State.PUBLISHED, total_chunks=3, succeeded_chunks=succeeded)))
    assert (verdict.state, stages.live()) == (State.FALLBACK, [])


def test_an_outcome_with_no_claim_is_not_trusted(stages):
    verdict = stages.publish(complete(build(job(1))))
    assert (verdict.reason, verdict.live_chunks) == (Reason.INTERRUPTED, 0)
