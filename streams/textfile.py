"""An embedded run's metrics, as a file for the node exporter's textfile collector.

Each run adds its counts to those in the file, so counters rise from run to run as a long-lived process's would.
"""

import fcntl
import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from prometheus_client import CollectorRegistry, Metric, write_to_textfile
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector

from docsluice.index import Index
from docsluice.schemas.states import SetupError, Unavailable
from docsluice.streams import metrics

log = logging.getLogger(__name__)

REWRITE_SECONDS = 15

Values = dict[tuple[str, frozenset[tuple[str, str]]], float]

_added: Values = {}  # how much of this process's counts a file has been given


@contextmanager
def keeping(path: Path, index: Index) -> Iterator[None]:
    """Write the file now, while the block runs, and when it ends. Only the first write can fail the run."""
    ended = threading.Event()

    def rewrite() -> None:
        try:
            _write(path, index)
        except (SetupError, Unavailable) as error:
            log.warning("%s", error)

    def keep_rewriting() -> None:
        while not ended.wait(REWRITE_SECONDS):
            rewrite()

    _write(path, index)
    writer = threading.Thread(target=keep_rewriting, daemon=True)
    writer.start()
    try:
        yield
    finally:
        ended.set()
        writer.join()
        rewrite()


def _write(path: Path, index: Index) -> None:
    try:
        with path.with_name(f".{path.name}.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            metrics.CENSUS.take(index)
            totals, registry = _Totals(_stored(path)), CollectorRegistry()
            registry.register(totals)
            write_to_textfile(str(path), registry)
            _added.update(totals.counted)
    except OSError as error:
        raise SetupError(f"cannot write metrics_file {path}: {error.strerror}") from None


def _stored(path: Path) -> Values:
    try:
        families = list(text_string_to_metric_families(path.read_text())) if path.exists() else []
        if all(family.name.startswith("docsluice_") for family in families):
            return {(s.name, frozenset(s.labels.items())): s.value for family in families for s in family.samples}
    except ValueError:
        pass
    raise SetupError(f"metrics_file {path} holds something other than docsluice's metrics: name another file")


class _Totals(Collector):
    def __init__(self, stored: Values) -> None:
        self._stored = stored
        self.counted: Values = {}

    def collect(self) -> Iterator[Metric]:
        for family in metrics.REGISTRY.collect():
            if family.type != "gauge":
                for position, sample in enumerate(family.samples):
                    key = sample.name, frozenset(sample.labels.items())
                    self.counted[key] = sample.value
                    total = self._stored.get(key, 0) + sample.value - _added.get(key, 0)
                    family.samples[position] = sample._replace(value=total)
            yield family
