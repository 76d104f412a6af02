import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from importlib import import_module

import pytest

from docsluice.agents.sandbox import Sandbox
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, SetupError, Unavailable, Unreadable


def quoting_its_input():
    print("heliotrope", file=sys.stderr)
    raise ValueError("".join(["helio", "trope"]))


def waiting_for(path):
    while not path.exists():
        time.sleep(0.01)
    return "done"


@pytest.mark.parametrize(
    ("call", "reason", "cause"),
    [
        pytest.param((sum, range(10**15)), Reason.TOO_LARGE, "longer than 3 s", id="hangs-in-native-code"),
        pytest.param((os.abort,), Reason.CORRUPT, "crashed", id="crashes"),
        pytest.param(
            *((bytearray, 2**30), Reason.TOO_LARGE, "memory"),
            id="runs-out-of-memory",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory limit"),
        ),
        pytest.param((quoting_its_input,), Reason.CORRUPT, "ValueError", id="raises"),
    ],
)
def test_a_bad_call_costs_only_itself(call, reason, cause, capfd):
    with Sandbox(Settings(jobs=2, read_seconds=3, read_memory_mb=512)) as sandbox:
        before, bad, after = sandbox.submit(abs, -1), sandbox.submit(*call), sandbox.submit(abs, -2)
        with pytest.raises(Unreadable, match=cause) as refusal:
            bad.result()
        assert refusal.value.reason is reason
        assert (before.result(), after.result(), sandbox.submit(abs, -3).result()) == (1, 2, 3)
    assert "heliotrope" not in capfd.readouterr().err + refusal.value.detail


@pytest.mark.parametrize("slow", [True, False])
def test_a_long_read_delays_no_other(slow, tmp_path):
    with Sandbox(Settings(jobs=1), overtaking=True) as sandbox:
        long = sandbox.submit(waiting_for, tmp_path / "signal", slow=slow)
        sandbox.submit((tmp_path / "signal").touch).result(60)
        assert long.result(60) == "done"


def test_a_process_killed_while_idle_costs_no_file():
    with Sandbox(Settings(jobs=1)) as sandbox:
        first = sandbox.submit(os.getpid).result()
        os.kill(first, signal.SIGKILL)
        assert sandbox.submit(os.getpid).result() != first


def announcing_then_sleeping(path):
    path.touch()
    time.sleep(600)


def test_closing_blames_no_file(tmp_path):
    with Sandbox(Settings(jobs=1)) as sandbox:
        call = sandbox.submit(announcing_then_sleeping, tmp_path / "begun")
        waiting_for(tmp_path / "begun")
    with pytest.raises(Unavailable, match="shutting down"):
        call.result(60)


@pytest.mark.parametrize("end", ["os._exit(0)", "os.execv(sys.executable, [sys.executable, '-c', ''])"])
def test_a_busy_process_ends_with_its_parent(end):
    program = f"""
import os, sys, time
from docsluice.agents.sandbox import Sandbox, Settings
sandbox = Sandbox(Settings(jobs=1))
sandbox.submit(int).result()
sandbox.submit(time.sleep, 90)
time.sleep(0.2)
{end}"""
    # The child holds a copy of standard error, so this returns only once it is gone.
    done = subprocess.run([sys.executable, "-c", program], stderr=subprocess.PIPE, timeout=60)
    assert (done.returncode, done.stderr) == (0, b"")


def importing_with_no_memory_left():
    held = []
    with suppress(MemoryError):
        while True:
            held.append(bytearray(8 << 20))
    raise ImportError("failed to map segment from shared object")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_a_library_that_a_file_left_no_room_for_is_no_broken_installation():
    with Sandbox(Settings(jobs=1, read_memory_mb=256)) as sandbox:
        assert sandbox.submit(importing_with_no_memory_left).exception().reason is Reason.TOO_LARGE
        assert isinstance(sandbox.submit(import_module, "no_such_reader").exception(), SetupError)
