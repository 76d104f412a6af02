"""The embedded path: start-up, use of a second core, and rescanning."""

import atexit
import os
import shutil
import sys
import tempfile
from functools import cache
from pathlib import Path
from statistics import median

from benchmarks import extraction, inputs, measure
from benchmarks.measure import DOCSLUICE, ROUNDS, Cost, at_least, at_most, report


def ingest(*paths: Path, cores: int | None = None) -> Cost:
    """Into a new store."""
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    with tempfile.TemporaryDirectory() as data:
        return measure.run("taskset", "-c", chosen, DOCSLUICE, "ingest", "--data", data, *paths)


def start(_: Path) -> None:
    commands = (DOCSLUICE, "--help"), (sys.executable, "-c", "pass")
    rounds = [[measure.run(*command).wall for command in commands] for _ in range(21)]
    ours, bare = map(median, zip(*rounds, strict=True))
    times = f"{ours * 1000:.0f} ms", f"`python -c pass` {bare * 1000:.0f} ms"
    report("`--help`", *times, f"{ours / bare:.2f}x", at_most(ours / bare, 5))


def cores(folder: Path) -> None:
    extraction.published(folder)
    for label, paths in (("folder", [folder]), ("3,000 one-page files", sorted(inputs.one_page_files().iterdir())[:3])):
        rounds = [[ingest(*paths, cores=count).wall for count in (2, 1)] for _ in range(ROUNDS)]
        two, one = map(median, zip(*rounds, strict=True))
        times = f"{two:.1f} s", f"one core {one:.1f} s"
        report(f"`ingest` on two cores, {label}", *times, f"{one / two:.2f}x", at_least(one / two, 1.7))


@cache
def _store() -> str:
    atexit.register(shutil.rmtree, folder := tempfile.mkdtemp())
    return folder


def _ingest_pages() -> Cost:
    return measure.run(DOCSLUICE, "ingest", "--data", _store(), inputs.one_page_files())


first_ingest_of_pages = cache(_ingest_pages)


def rescan(_: Path) -> None:
    first, again = first_ingest_of_pages().wall, _ingest_pages().wall
    times, percent = (f"{again:.2f} s", f"first `ingest` {first:.1f} s"), 100 * again / first
    target = f"< 5%, {'met' if percent < 5 else '**missed**'}"
    report(f"Rescan of {inputs.PAGES:,} unchanged files", *times, f"{percent:.1f}%", target)
