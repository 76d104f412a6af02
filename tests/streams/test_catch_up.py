from docsluice.streams.catch_up import CatchUp
from docsluice.streams.kafka import Position
from docsluice.streams.topics import Role


def positions(**behind):
    return {role: {0: Position(*behind.get(role.name.lower(), (0, 0)))} for role in Role}


def test_an_idle_pipeline_is_caught_up():
    clock = CatchUp()
    clock.observe(positions(), 5)
    assert clock.caught_up == 5


def test_the_clock_stands_still_until_a_backlog_has_passed_every_stage():
    clock = CatchUp()
    clock.observe(positions(intake=(0, 10)), 1)
    clock.observe(positions(intake=(10, 20), enrich=(0, 50)), 100)
    clock.observe(positions(intake=(15, 30), enrich=(49, 90)), 200)
    assert clock.caught_up == 0
    # Traffic that came later does not hold it back.
    clock.observe(positions(intake=(15, 40), enrich=(50, 120)), 300)
    assert clock.caught_up == 1
