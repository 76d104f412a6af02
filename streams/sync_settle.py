"""Waiting for files that are still being written."""

import time
from collections.abc import Iterable, Iterator

from docsluice.streams import scan
from docsluice.streams.scan import Found

LOOK_SECONDS = 0.1


class Settling:
    """A file is taken once it has been quiet for `glance`, or for `settle` if it was ever seen to change."""

    def __init__(self, *, glance: float, settle: float, patience: float) -> None:
        self._glance, self._settle = glance, settle
        self._patience = patience  # what is left of it: all rounds of a run share it
        self.restless: set[str] = set()

    def settled(self, files: Iterable[Found]) -> Iterator[Found]:
        """Those that are ready come first. Files that vanish, or outlast the patience, are not yielded."""
        # A server's clock may be ahead, so a file is quiet from when it was seen, at the latest.
        now = time.time()
        waiting = [(found, min(found.changed, now)) for found in files]
        while True:
            ready = [found for found, since in waiting if now - since >= self._needed(found)]
            waiting = [(found, since) for found, since in waiting if now - since < self._needed(found)]
            yield from ready
            if not waiting or self._patience <= 0:
                return
            time.sleep(LOOK_SECONDS)
            self._patience -= LOOK_SECONDS
            now = time.time()
            waiting = [looked for found, since in waiting if (looked := self._look_again(found, since))]

    def _needed(self, found: Found) -> float:
        return max(found.tick, self._settle if found.doc_id in self.restless else self._glance)

    def _look_again(self, found: Found, since: float) -> tuple[Found, float] | None:
        again = scan.look_again(found)
        if again and again.stamp != found.stamp:
            self.restless.add(found.doc_id)
            since = time.time()
        return (again, since) if again else None
