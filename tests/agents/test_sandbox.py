import os
import sys
import time

import pytest

from docsluice.agents.sandbox import Sandbox
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Reason, Unreadable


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
