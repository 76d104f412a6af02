"""The guarantees with no broker: kill -9, Ctrl-C, a full disk, and two runs on one store."""

import os
import random
import resource
import signal
import subprocess
import time

import pytest

from tests.deployment import COMMAND
from tests.faults.checker import Checker, text
from tests.servers import wait_for

DOCUMENTS = 300


class Folder:
    def __init__(self, embedded):
        self.embedded, self.checker, self.version = embedded, Checker(), 0
        embedded.values |= {"chunk_size": 200, "settle_seconds": 0}
        self.rewrite()
        embedded.run("ingest", embedded.inbox)

    def rewrite(self):
        self.version += 1
        for number in range(DOCUMENTS):
            self.checker.written[f"d{number}"].append(self.version)
            self.embedded.write(f"d{number}.txt", text(f"d{number}", self.version, 1500 if number % 100 == 7 else 4))

    def start(self, **options):
        command, environment = [*COMMAND, "ingest", str(self.embedded.inbox)], self.embedded.environment()
        pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=environment, start_new_session=True, **pipes, **options)

    def start_and_wait_for_work(self):
        with self.embedded.index() as index:
            before = index.get([doc_id := (self.embedded.inbox / "d0.txt").as_uri()])[doc_id].version
            # A background job inherits an ignored SIGINT.
            run = self.start(preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
            wait_for(lambda: index.get([doc_id])[doc_id].version > before, 120, "the run to claim its first file")
        return run

    def look(self):
        with self.embedded.index() as index:
            chunks = [(each.metadata["file_name"].removesuffix(".txt"), each.content, None) for each in index.export()]
        return [version for version, _ in self.checker.read(chunks).values()]

    def assert_the_next_run_mends_it(self):
        self.look()
        self.embedded.run("ingest", self.embedded.inbox, "--strict")
        assert self.look() == [self.version] * DOCUMENTS
        with self.embedded.index() as index:
            assert list(index.hidden()) == []


@pytest.fixture
def folder(embedded):
    folder = Folder(embedded)
    assert folder.look() == [1] * DOCUMENTS
    return folder


def test_kill_9_at_any_point(folder):
    chance, killed = random.Random(1), 0
    for _ in range(6):
        folder.rewrite()
        run = folder.start_and_wait_for_work()
        time.sleep(chance.uniform(0, 0.8))
        run.kill()
        run.communicate(timeout=60)  # the pipe closes only once its reader processes have gone too
        killed += run.returncode == -signal.SIGKILL
        folder.look()
    assert killed
    folder.assert_the_next_run_mends_it()


def test_ctrl_c(folder):
    folder.rewrite()
    run = folder.start_and_wait_for_work()
    os.killpg(run.pid, signal.SIGINT)
    assert (run.communicate(timeout=60)[1], run.returncode) == (
        "docsluice: interrupted; what was finished is kept\n",
        130,
    )
    assert {line["state"] for line in folder.embedded.lines("status")} <= {"pending", "published"}
    folder.assert_the_next_run_mends_it()


def test_a_full_disk(folder):
    folder.rewrite()
    run = folder.start(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)))
    message = run.communicate(timeout=120)[1]
    assert (run.returncode, "disk" in message, "Traceback" in message) == (1, True, False), message
    assert {line["state"] for line in folder.embedded.lines("status")} <= {"pending", "published"}
    folder.assert_the_next_run_mends_it()


def test_two_runs_on_one_store(folder):
    folder.rewrite()
    runs = [folder.start(), folder.start()]
    while any(run.poll() is None for run in runs):
        folder.look()
    assert [(run.communicate()[1], run.returncode) for run in runs] == [("", 0), ("", 0)]
    assert folder.look() == [2] * DOCUMENTS
    folder.assert_the_next_run_mends_it()
