import json
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("faust", "survives"), [("hardened", True), ("stock", False)])
def test_each_override_closes_a_trap_that_stock_faust_falls_into(cluster, faust, survives):
    script = Path(__file__).with_name("faust_traps.py")
    done = subprocess.run(
        [sys.executable, script, faust], env=cluster.environment(partitions=1), capture_output=True, text=True
    )
    assert done.stdout, done.stderr[-3000:]
    survived = json.loads(done.stdout)
    assert len(survived) == 5
    assert survived == dict.fromkeys(survived, survives)
