"""How this process's model calls have ended, for the metrics to read."""

import threading
from collections import Counter

from docsluice.schemas.states import Step

STEPS = tuple(step.value for step in Step)
RESULTS = ("valid", "malformed", "timeout", "rejected", "unavailable")

CALLS: Counter[tuple[str, str]] = Counter()
_lock = threading.Lock()


def count(step: str, result: str) -> None:
    with _lock:
        CALLS[step, result] += 1
