"""The public Python API: read and gate files, with nothing stored."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from docsluice.agents.inspection import Inspection
from docsluice.agents.preview import inspect_files
from docsluice.schemas.settings import load
from docsluice.schemas.states import Reason, State

__all__ = ["Inspection", "Reason", "State", "inspect", "inspect_all"]


def inspect_all(paths: Iterable[str | os.PathLike[str]], **settings: object) -> Iterator[Inspection]:
    """Read files in capped child processes, on all cores, and yield their results in order.

    A bad file never raises. Keyword arguments are settings, such as `chunk_size=500`.
    """
    return inspect_files(map(Path, paths), load(settings))


def inspect(path: str | os.PathLike[str], **settings: object) -> Inspection:
    """The same for one file. Each call starts a process, so use `inspect_all` for many."""
    [inspection] = inspect_all([path], **settings)
    return inspection
