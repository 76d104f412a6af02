"""`docsluice inspect --json` against extractors that only read, on the files that both sides can read."""

import os
from collections.abc import Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple
from urllib.request import url2pathname

import orjson

from benchmarks import inputs, measure, peers
from benchmarks.measure import DOCSLUICE, ROUNDS, report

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
Ours = dict[frozenset[Path], tuple[float, float]]  # for a set of files, all of the time and that of starting


class Row(NamedTuple):
    label: str
    files: frozenset[Path]
    peers: list[str]
    target: float | None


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
        row = Row("Folder, sample", frozenset(seconds), [peer], OVERALL_TARGETS.get(peer))
        _report(row, [({peer: seconds}, _time_ours([row], small))])


@cache
def published(folder: Path) -> list[Path]:
    """The files that pass every gate. Finding them also fills the page cache, and compiles the bytecode."""
    found = map(orjson.loads, measure.run(DOCSLUICE, "inspect", "--json", folder).output.splitlines())
    return [Path(url2pathname(each["uri"].removeprefix("file://"))) for each in found if each["state"] == "published"]


def _against_fast_peers(label: str, files: Sequence[Path], small: Sequence[Path]) -> None:
    def time_peers() -> Times:
        # A JVM needs far more warming up than an import does.
        return {peer: peers.seconds_by_file(peer, files, files if peer == "Tika" else small) for peer in FAST_PEERS}

    times = time_peers()
    rows = [Row(f"{label}, all", frozenset(times[peer]), [peer], OVERALL_TARGETS[peer]) for peer in ("xberg", "Tika")]
    for group, suffixes in GROUPS.items():
        members = frozenset(file for file in files if file.suffix.lower() in suffixes)
        rivals = [peer for peer, seconds in times.items() if 2 * len(members & seconds.keys()) > len(members)]
        if rivals and (shared := members.intersection(*map(times.get, rivals))):
            rows.append(Row(f"{label}, {group}", shared, rivals, GROUP_TARGETS.get(group, OTHER_GROUPS_TARGET)))
    rounds = [(time_peers() if number else times, _time_ours(rows, small)) for number in range(ROUNDS)]
    for row in rows:
        _report(row, rounds)


def smallest(files: Collection[Path]) -> list[Path]:
    """One of each type: enough to make a tool import all that it needs."""
    by_size = sorted(files, key=os.path.getsize, reverse=True)
    return list({file.suffix.lower(): file for file in by_size}.values())


def _time_ours(rows: Sequence[Row], small: Sequence[Path]) -> Ours:
    def inspect(files: Iterable[Path]) -> float:
        return measure.run(DOCSLUICE, "inspect", "--json", *sorted(files)).cpu

    def start_up(files: frozenset[Path]) -> float:
        suffixes = {file.suffix.lower() for file in files}
        return inspect(file for file in small if file.suffix.lower() in suffixes)

    return {files: (inspect(files), start_up(files)) for files in {row.files for row in rows}}


def _report(row: Row, rounds: Sequence[tuple[Times, Ours]]) -> None:
    totals = sorted(
        (median(sum(times[peer][file] for file in row.files) for times, _ in rounds), peer) for peer in row.peers
    )
    whole, starting = map(median, zip(*(ours[row.files] for _, ours in rounds), strict=True))
    fastest, running = totals[0][0], whole - starting
    seconds, ratios = f"{whole:.2f} s", f"{fastest / whole:.2f}x"
    verdict = measure.at_least(fastest / whole, row.target) if row.target else ""
    if running > whole / 10:  # or it is lost in the noise of starting
        seconds, ratios = f"{seconds}; {running:.2f} s", f"{ratios}; {fastest / running:.2f}x"
        if row.target and fastest / whole < row.target <= fastest / running:
            verdict += ", met without start-up"
    theirs = ", ".join(f"{peer} {total:.2f} s" for total, peer in totals)
    report(f"{row.label} ({len(row.files)})", seconds, theirs, ratios, verdict)
