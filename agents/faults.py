"""Reporting an unexpected exception without its message, which may quote a document."""

import logging
import traceback


def report(log: logging.Logger, doing: str, error: BaseException) -> str:
    """Log where it was raised, and return its type's name."""
    name = type(error).__name__
    log.error("%s while %s\n%s", name, doing, "".join(traceback.format_tb(error.__traceback__)).rstrip())
    return name
