"""A nightly scan, as its user meets it."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from docsluice.agents import intake
from docsluice.schemas.codec import convert
from docsluice.schemas.events import FileArrived, Job, Rank
from docsluice.streams.pipeline import open_pipeline
from tests.deployment import COMMAND
from tests.samples import CIPHERTEXT, prose
from tests.servers import free_port, wait_for
from tests.streams.webhook import webhook


def test_from_encrypted_files_to_good_copies(deployment):
    def requested():
        return sorted(line["uri"] for line in deployment.lines("requests"))

    deployment.start()
    good = [deployment.write(f"good-{n}.txt", prose(f"good{n}")) for n in range(6)]
    locked = [deployment.write(f"locked-{n}.txt", CIPHERTEXT) for n in range(4)]
    deployment.write("photo.jpg", b"\xff\xd8\xff")
    deployment.write("~$good-0.txt", "a lock file")
    with webhook() as (deployment.values["webhook_url"], texts):
        summary = deployment.run("scan", deployment.inbox, "--wait").stdout
        assert "10 documents: 6 published, 4 unreadable" in summary
        assert "left out: 1 (1 .jpg)" in summary
        assert texts[-1].split("\n")[1].startswith(":warning: 4 unreadable: 4 new, 0 already known")
        assert requested() == locked

        for n in (0, 1):
            deployment.write(f"locked-{n}.txt", prose(f"unlocked{n}"))
        assert "6 unchanged" in deployment.run("scan", deployment.inbox, "--wait").stdout
        assert ":warning: 2 unreadable: 0 new, 2 already known" in texts[-1]
        assert requested() == locked[2:]

        deployment.write("good-0.txt", CIPHERTEXT)
        deployment.run("scan", deployment.inbox, "--wait")
        assert ":warning: 3 unreadable: 1 new, 2 already known" in texts[-1]
        assert "`good-0.txt`: encrypted" in texts[-1]
        assert requested() == [good[0], *locked[2:]]
        assert [hit["content"] for hit in deployment.lines("search", "good0")] == [prose("good0")]

    # Even a scan that does not wait deletes the old name only once the new one is published.
    del deployment.values["webhook_url"]
    (deployment.inbox / "good-1.txt").rename(moved := deployment.inbox / "moved.txt")
    deployment.run("scan", deployment.inbox)
    live = wait_for(lambda: good[1] not in (now := deployment.live()) and now, 60, "the deletion")
    assert live[moved.as_uri()] == [prose("good1")]


def test_a_scan_follows_what_an_earlier_one_sent(cluster):
    uri = cluster.write("a.txt", prose("a"))
    [event] = cluster.lines("scan", cluster.inbox)
    job = Job(convert(event, FileArrived), Rank(0, 1, 0, 0))
    with open_pipeline(cluster.settings, here=True) as slow_worker, ThreadPoolExecutor() as pool:
        intake.admit(slow_worker.index, [job], 0)
        wait_for(lambda: list(slow_worker.index.records()), 60, "the claim")
        scanning = pool.submit(cluster.lines, "scan", cluster.inbox, "--wait")
        assert not wait([scanning], 4).done
        list(slow_worker.rerun([job]))
        assert [(line["uri"], line["state"]) for line in scanning.result()] == [(uri, "published")]
    assert len(cluster.consume("file-arrived")) == 1


def test_file_names_stay_text_in_chat_and_a_failed_run_is_told(embedded):
    embedded.write("<!channel> `@here` <http:x|y>\n&.txt", CIPHERTEXT)
    with webhook() as (url, texts):
        embedded.run("ingest", embedded.inbox, webhook_url=url)
        embedded.inbox.rename(embedded.folder / "elsewhere")
        embedded.run("ingest", embedded.inbox, webhook_url=url, status=1)
    assert texts[0].split("\n")[2] == "• `&lt;!channel&gt; '@here' &lt;http:x|y&gt; &amp;.txt`: encrypted"
    assert "the run failed" in texts[1]
    assert "is it mounted?" in texts[1]


@pytest.mark.parametrize("cause", ["answered 404", "cannot reach"])
def test_a_failing_webhook_is_reported_without_its_url(embedded, cause):
    embedded.write("a.txt", prose("a"))
    with webhook(404) as (url, _):
        url = url if cause == "answered 404" else f"http://127.0.0.1:{free_port()}/services/SECRET"
        done = embedded.run("ingest", embedded.inbox, webhook_url=url, status=1)
    assert "1 published" in done.stdout
    assert cause in done.stderr
    assert "SECRET" not in done.stdout + done.stderr


def test_watch_tells_each_change_once_and_outlasts_a_missing_folder(embedded):
    def told():
        return [(line["uri"], line["state"]) for line in map(json.loads, out.read_text().splitlines())]

    first, out, errors = embedded.write("a.txt", prose("a")), embedded.folder / "out", embedded.folder / "errors"
    command = [*COMMAND, "ingest", embedded.inbox, "--watch", "--interval", "0.1", "--json"]
    with out.open("w") as stdout, errors.open("w") as stderr:
        process = subprocess.Popen(command, env=embedded.environment(settle_seconds=0.1), stdout=stdout, stderr=stderr)
    try:
        wait_for(told, 60, "the first pass")
        away = embedded.inbox.rename(embedded.folder / "away")
        wait_for(errors.read_text, 60, "a complaint")
        (away / "a.txt").rename(away / "b.txt")
        away.rename(embedded.inbox)
        wait_for(lambda: len(told()) >= 3, 60, "the move")
    finally:
        process.kill()
        process.wait()
    assert told() == [(first, "published"), (first, "deleted"), ((embedded.inbox / "b.txt").as_uri(), "published")]
    assert errors.read_text().count("is it mounted?") == 1
