"""The pipeline's own clock. Deadlines run on it, so a backlog or an outage expires none of them."""

from collections.abc import Mapping

from aiokafka import TopicPartition

from docsluice.streams.kafka import Position
from docsluice.streams.topics import Role


class CatchUp:
    """Follows a wave through the roles in order: each must commit all that its topics held when the wave reached it."""

    def __init__(self) -> None:
        self.caught_up = 0.0  # every event produced before this time has been through every stage
        self._started = 0.0
        self._ahead: list[Role] = []
        self._goal: dict[TopicPartition, int] | None = None

    def observe(self, positions: Mapping[Role, Mapping[TopicPartition, Position]], asked_at: float) -> None:
        if not self._ahead:
            self._started, self._ahead = asked_at, list(Role)
        while self._ahead:
            here = positions[self._ahead[0]]
            if self._goal is None:
                self._goal = {partition: position.end for partition, position in here.items()}
            if any(partition not in here or here[partition].done < end for partition, end in self._goal.items()):
                return
            self._goal = None
            del self._ahead[0]
        self.caught_up = self._started
