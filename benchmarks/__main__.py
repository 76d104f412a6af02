"""Runs docsluice and its peers side by side, and prints the rows of the table in docs/performance.md."""

import argparse
import sys
import time
from importlib import import_module
from pathlib import Path

from benchmarks import measure

PARTS = {
    "start": "embedded:start",
    "extraction": "extraction:on_folder",
    "large": "extraction:on_large_files",
    "slow-peers": "extraction:against_slow_peers",
    "cores": "embedded:cores",
    "rescan": "embedded:rescan",
    "throughput": "streaming:on_folder",
    "pages": "streaming:on_one_page_files",
    "latency": "latency:measure_latency",
    "alias": "alias:query_cost",
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("folder", type=Path, help="documents to measure on")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--skip", nargs="+", choices=PARTS, default=[], metavar="PART")
    args = parser.parse_args()
    if not args.folder.is_dir():
        parser.error(f"no such folder: {args.folder}")
    measure.prepare()
    measure.report("Measure", "docsluice", "Against", "Ratio", "Target")
    measure.report(*["---"] * 5)
    for part in args.only:
        if part not in args.skip:
            started, (module, function) = time.monotonic(), PARTS[part].split(":")
            getattr(import_module(f"benchmarks.{module}"), function)(args.folder.resolve())
            print(f"{part} took {time.monotonic() - started:.0f} s", file=sys.stderr)


if __name__ == "__main__":
    main()
