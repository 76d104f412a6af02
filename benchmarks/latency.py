"""Seconds from a small file's event to its being searchable."""

import random
import statistics
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from benchmarks import cluster, inputs
from benchmarks.cluster import Timing, event, follow
from benchmarks.measure import report

LOAD = 0.7
LOADED_SECONDS = 15


def measure_latency(_: Path) -> None:
    pages, long_pdf = inputs.files_in(inputs.one_page_files()), inputs.large_files() / inputs.LONG_PDF
    with cluster.deployment(kafka=cluster.kafka_address()) as on:
        on.add_worker().ready()
        follow(on, [event(page, "warm") for page in pages[:1500]])
        backlog = follow(on, [event(page, "backlog") for page in pages[:4000]])
        # The last verdict waits for a refresh, which is no work: take the rate from the middle of the run.
        done = sorted(timing.searchable for timing in backlog)
        rate = LOAD * 0.8 * len(done) / (done[len(done) * 9 // 10] - done[len(done) // 10])

        idle = follow(on, [event(page, "idle") for page in pages[:40]], at=_arrivals(40, per_second=3))
        report("Latency, idle (40 files)", _percentiles(idle), "")

        count = round(rate * LOADED_SECONDS)
        events = [event(pages[number % len(pages)], f"load-{number}") for number in range(count)]
        loaded = follow(on, events, at=_arrivals(count, per_second=rate))
        report(f"Latency at {LOAD:.0%} load ({rate:.0f} files/s)", _percentiles(loaded), "")

        pairs = [follow(on, [event(file, f"pair-{n}") for file in (long_pdf, pages[n])], partition=0) for n in range(3)]
    long, small = (statistics.median(map(_seconds, side)) for side in zip(*pairs, strict=True))
    first = all(small.searchable < long.searchable for long, small in pairs)
    target = f"comes first, {'met' if first else '**missed**'}"
    report("Small file behind a 2,000-page PDF", f"{small:.2f} s", f"the PDF {long:.2f} s", "", target)


def _arrivals(count: int, *, per_second: float) -> list[float]:
    rng = random.Random(0)
    return list(accumulate(rng.expovariate(per_second) for _ in range(count)))


def _seconds(timing: Timing) -> float:
    return timing.searchable - timing.sent


def _percentiles(timings: Sequence[Timing]) -> str:
    cuts = statistics.quantiles(map(_seconds, timings), n=20, method="inclusive")
    return f"p50 {cuts[9]:.2f} s, p95 {cuts[18]:.2f} s"
