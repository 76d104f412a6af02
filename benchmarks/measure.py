"""Running commands and counting what they cost, child processes included. Linux only, as it reads /proc."""

import ctypes
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tests.servers import CACHE

DOCSLUICE = str(Path(sys.executable).with_name("docsluice"))
PR_SET_CHILD_SUBREAPER = 36
ROUNDS = 3  # the two sides take turns, as a shared machine's speed drifts from one minute to the next


class Cost(NamedTuple):
    cpu: float
    wall: float
    output: bytes


def prepare() -> None:
    """Give every tool the same conditions: compiled bytecode, default settings, no OCR and no telemetry."""
    for name in list(os.environ):
        if name.startswith("DOCSLUICE_") or name in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):
            del os.environ[name]
    os.environ["PYTHONPYCACHEPREFIX"] = str(CACHE / "benchmark-bytecode")
    os.environ["DOCSLUICE_OCR"] = "off"
    os.environ |= dict.fromkeys(("DO_NOT_TRACK", "SCARF_NO_ANALYTICS", "HF_HUB_OFFLINE", "ORT_DISABLE_TELEMETRY"), "1")
    # Processes that outlive their parent become ours, so their CPU time is counted too.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def run(*command: object, env: dict[str, str] | None = None) -> Cost:
    """The command's output goes to a file, so that reading it takes no core from the command."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=errors, env=env, process_group=0)
        try:
            _, process.returncode, usage = os.wait4(process.pid, 0)
        except KeyboardInterrupt:
            process.kill()
            raise
        wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
        with suppress(ChildProcessError):
            while True:
                usage = os.wait4(-process.pid, 0)[2]
                cpu += usage.ru_utime + usage.ru_stime
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{command[0]} failed:\n{errors.read()[-2000:].decode(errors='replace')}")
        return Cost(cpu, wall, output.read())


def cpu_so_far(pid: int) -> float:
    """Of a running process and all its descendants, living or reaped."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    seconds = sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(FileNotFoundError, ProcessLookupError):
            seconds += sum(cpu_so_far(int(child)) for child in listing.read_text().split())
    return seconds


def report(measure: str, ours: str, other: str, ratio: str = "", target: str = "") -> None:
    """One row of the table in docs/performance.md."""
    print(f"| {measure} | {ours} | {other} | {ratio} | {target} |", flush=True)


def at_least(ratio: float, target: float) -> str:
    return f"≥ {target:.2g}x, {'met' if ratio >= target else '**missed**'}"


def at_most(ratio: float, target: float) -> str:
    return f"≤ {target:.2g}x, {'met' if ratio <= target else '**missed**'}"
