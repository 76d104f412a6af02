"""What a worker's reader process runs. It encodes the events too, which spares the worker's one interpreter."""

from docsluice.agents import intake
from docsluice.schemas.settings import Settings
from docsluice.streams import topics


def read(task: intake.Task, settings: Settings) -> list[topics.Message]:
    return list(map(topics.message, intake.read(task, settings)))
