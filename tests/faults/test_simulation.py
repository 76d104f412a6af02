"""SIMULATION_SEEDS=17:18 runs one schedule again; SIMULATION_SEEDS=0:100000 runs many more."""

import os

import pytest
from msgspec.structs import replace

from docsluice.agents import completeness, intake, publish
from docsluice.index import open_index
from docsluice.schemas.events import Status
from docsluice.schemas.records import Record
from docsluice.schemas.states import State
from tests.faults.checker import Violation
from tests.faults.simulation import Simulation

SEEDS = range(*map(int, os.environ.get("SIMULATION_SEEDS", "0:3000").split(":")))


@pytest.fixture(autouse=True)
def _two_chunks_a_batch(monkeypatch):
    monkeypatch.setattr(intake, "spans", lambda sizes: ((at, at + 2) for at in range(0, len(sizes), 2)))


def simulate(seed, folder, store=None):
    for old in folder.glob("*.txt"):
        old.unlink()
    try:
        Simulation(seed, folder, store).run()
    except Exception as error:
        error.add_note(f"seed {seed}")
        raise


@pytest.mark.timeout(0)
def test_the_guarantees_hold_in_every_schedule(tmp_path):
    for seed in SEEDS:
        simulate(seed, tmp_path)


def test_they_hold_on_the_embedded_store_too(embedded):
    for seed in SEEDS[:25]:
        with open_index(replace(embedded.settings, name=f"seed-{seed}"), create=True) as store:
            simulate(seed, embedded.inbox, store)


def any_chunk_is_enough(total, succeeded, failed, *, expired):
    return Status(State.PUBLISHED, total_chunks=total, succeeded_chunks=total) if succeeded else None


@pytest.mark.parametrize(
    ("owner", "name", "broken", "violation"),
    [
        (completeness, "judge", any_chunk_is_enough, "of . chunks|went missing"),
        (publish, "relabel", lambda index, live, job: live, "old audience"),
        (publish, "relabel", lambda index, live, job: None, "went missing"),
        (
            Record,
            "has_discarded",
            lambda self, build_id: not (self.live and self.live.id == build_id),
            "chunks|shows|missing",
        ),
        (Record, "has_discarded", lambda self, build_id: False, "left over"),
    ],
    ids=["publishes-a-part", "keeps-the-old-acl", "drops-the-old-text", "sweeps-too-early", "never-sweeps"],
)
def test_the_checker_catches_a_broken_stage(tmp_path, monkeypatch, owner, name, broken, violation):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(Violation, match=violation):
        for seed in range(300):
            simulate(seed, tmp_path)
