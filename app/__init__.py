"""Puts documents into a search index, and lets through only what is readable and complete."""

from importlib import import_module

TYPE_CHECKING = False  # importing `typing` would slow every command's start
if TYPE_CHECKING:
    from docsluice.api import Inspection, Reason, State, inspect, inspect_all

__all__ = ["Inspection", "Reason", "State", "inspect", "inspect_all"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.api"), name)
