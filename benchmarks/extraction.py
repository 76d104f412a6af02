"""`docsluice inspect --json` against extractors that only read, on the files that both sides can read."""

import os
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from statistics import median
from urllib.request import url2pathname

import orjson

from benchmarks import inputs, measure, peers
from benchmarks.measure import DOCSLUICE, report

GROUPS = {
    "PDFs": {".pdf"},
    "Workbooks": {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"},
    "Word and slides": {".docx", ".doc", ".odt", ".rtf", ".pptx", ".ppt"},
    "HWP": {".hwp", ".hwpx"},
    "Text and markup": {".txt", ".md", ".html", ".htm", ".csv", ".tsv"},
}
FAST_PEERS = ("xberg", "anydoc", "Tika")
SLOW_PEER_STRIDE = 3
OVERALL_TARGETS = {"xberg": 2, "Tika": 2, "Unstructured": 10}
GROUP_TARGETS = {"PDFs": 1, "Workbooks": 1}
OTHER_GROUPS_TARGET = 1 / 3

Times = dict[str, dict[Path, float]]  # by peer and file


def on_folder(folder: Path) -> None:
    files = published(folder)
    _against_fast_peers("Folder", files, smallest(files))


def on_large_files(_: Path) -> None:
    _against_fast_peers("Large files", published(inputs.large_files()), published(inputs.small_files()))


def against_slow_peers(folder: Path) -> None:
    """On a sample, and both at once: they take minutes, and only their CPU time counts."""
    ordered = sorted(published(folder), key=lambda file: (file.suffix.lower(), file.stat().st_size))
    files, small, names = ordered[::SLOW_PEER_STRIDE], smallest(ordered), ("Unstructured", "MarkItDown")
    with ThreadPoolExecutor() as threads:
        times = list(threads.map(lambda peer: peers.seconds_by_file(peer, files, small), names))
    for peer, seconds in zip(names, times, strict=True):
        _compare("Folder, sample", seconds.keys(), small, {peer: seconds}, OVERALL_TARGETS.get(peer))


@cache
def published(folder: Path) -> list[Path]:
    """The files that pass every gate. Finding them also fills the page cache, and compiles the bytecode."""
    found = map(orjson.loads, measure.run(DOCSLUICE, "inspect", "--json", folder).output.splitlines())
    return [Path(url2pathname(each["uri"].removeprefix("file://"))) for each in found if each["state"] == "published"]


def _against_fast_peers(label: str, files: Sequence[Path], small: Sequence[Path]) -> None:
    # A JVM needs far more warming up than an import does.
    times = {peer: peers.seconds_by_file(peer, files, files if peer == "Tika" else small) for peer in FAST_PEERS}
    for peer in ("xberg", "Tika"):
        _compare(f"{label}, all", times[peer].keys(), small, {peer: times[peer]}, OVERALL_TARGETS[peer])
    for group, suffixes in GROUPS.items():
        members = {file for file in files if file.suffix.lower() in suffixes}
        rivals = {peer: seconds for peer, seconds in times.items() if 2 * len(members & seconds.keys()) > len(members)}
        if rivals and (shared := members.intersection(*rivals.values())):
            _compare(f"{label}, {group}", shared, small, rivals, GROUP_TARGETS.get(group, OTHER_GROUPS_TARGET))


def smallest(files: Collection[Path]) -> list[Path]:
    """One of each type: enough to make a tool import all that it needs."""
    by_size = sorted(files, key=os.path.getsize, reverse=True)
    return list({file.suffix.lower(): file for file in by_size}.values())


def _compare(label: str, files: Collection[Path], small: Sequence[Path], times: Times, target: float | None) -> None:
    totals = sorted((sum(seconds[file] for file in files), peer) for peer, seconds in times.items())
    whole = _inspect(frozenset(files))
    suffixes = {file.suffix.lower() for file in files}
    running = whole - _inspect(frozenset(file for file in small if file.suffix.lower() in suffixes))
    fastest = totals[0][0]
    ours, ratios = f"{whole:.2f} s", f"{fastest / whole:.2f}x"
    verdict = measure.at_least(fastest / whole, target) if target else ""
    if running > whole / 10:  # or it is lost in the noise of starting
        ours, ratios = f"{ours}; {running:.2f} s", f"{ratios}; {fastest / running:.2f}x"
        if target and fastest / whole < target <= fastest / running:
            verdict += ", met without start-up"
    theirs = ", ".join(f"{peer} {seconds:.2f} s" for seconds, peer in totals)
    report(f"{label} ({len(files)})", ours, theirs, ratios, verdict)


@cache
def _inspect(files: frozenset[Path]) -> float:
    def once() -> float:
        return measure.run(DOCSLUICE, "inspect", "--json", *sorted(files)).cpu

    first = once()
    return first if first > 1 else median([first, once(), once()])
