"""The embedded driver's textfile, and the figures that come from the index."""

import subprocess
import sys

from prometheus_client.parser import text_string_to_metric_families

from docsluice.agents import intake, sweep
from tests.operations.tools import from_debian
from tests.samples import CIPHERTEXT, job, prose

LAST_PUBLISH = "docsluice_last_publish_timestamp_seconds"


def values(path):
    samples = [sample for family in text_string_to_metric_families(path.read_text()) for sample in family.samples]
    return {" ".join([sample.name, *filter(None, sample.labels.values())]): sample.value for sample in samples}


def test_counters_rise_from_run_to_run_and_gauges_do_not(embedded):
    path = embedded.folder / "docsluice.prom"
    embedded.values |= {"metrics_file": str(path), "chunk_size": 200}
    embedded.write("a.txt", prose("a", 3))
    embedded.write("locked.hwp", CIPHERTEXT)
    embedded.run("ingest", embedded.inbox)
    first = values(path)
    embedded.write("a.txt", prose("changed", 2))
    embedded.write("locked.hwp", CIPHERTEXT)  # saved again, and the same
    embedded.run("ingest", embedded.inbox)
    second = values(path)

    expected = {
        "docsluice_files_arrived_total": (2, 4),
        "docsluice_chunks_total succeeded": (3, 5),
        "docsluice_documents_total published": (1, 2),
        "docsluice_documents_total encrypted unreadable": (1, 1),
        "docsluice_documents_total unchanged": (0, 1),
        "docsluice_documents_total deadline fallback": (0, 0),
        "docsluice_documents_now published": (1, 1),
        "docsluice_documents_now pending": (0, 0),
        "docsluice_verdict_seconds_count": (2, 4),
    }
    assert {name: (first[name], second[name]) for name in expected} == expected
    assert second[LAST_PUBLISH] > first[LAST_PUBLISH] > 0
    with path.open() as text:
        subprocess.run([from_debian("promtool"), "check", "metrics"], stdin=text, check=True)

    embedded.run("ingest", embedded.inbox)
    assert values(path)[LAST_PUBLISH] == second[LAST_PUBLISH]


def test_several_runs_in_one_process_add_each_count_once(embedded):
    path = embedded.folder / "docsluice.prom"
    embedded.values["metrics_file"] = str(path)
    embedded.submit(embedded.write("a.txt", prose("a")))
    before = values(path)["docsluice_files_arrived_total"]
    embedded.submit(embedded.write("b.txt", prose("b")))
    assert values(path)["docsluice_files_arrived_total"] == before + 1


def test_a_file_that_is_not_ours_is_left_alone(embedded):
    embedded.write("a.txt", prose("a"))
    (path := embedded.folder / "other.prom").write_text("node_load1 2\n")
    assert "name another file" in embedded.run("ingest", embedded.inbox, metrics_file=path, status=1).stderr
    assert path.read_text() == "node_load1 2\n"
    assert "cannot write" in embedded.run("ingest", embedded.inbox, metrics_file="absent/a.prom", status=1).stderr


def test_a_run_without_a_metrics_file_does_not_import_the_client(embedded):
    embedded.write("a.txt", prose("a"))
    script = "import sys; from docsluice.cli import main; main(sys.argv[1:]); print('prometheus_client' in sys.modules)"
    command = [sys.executable, "-c", script, "ingest", embedded.inbox]
    printed = subprocess.run(command, env=embedded.environment(), capture_output=True, text=True).stdout
    assert "1 published" in printed
    assert printed.endswith("False\n")


def test_neither_an_unchanged_file_nor_a_retry_moves_a_milestone(store):
    def milestones():
        if store.settings.opensearch:
            index.client.indices.refresh(index=index.all)
        return index.milestones()

    with store.index() as index:
        assert milestones() == (None, None)
        uri = store.write("a.txt", prose("a"))
        store.submit(uri)
        published = milestones().last_publish
        assert published
        assert store.submit(uri)[uri]["unchanged"]
        assert milestones() == (published, None)

        intake.admit(index, [job(1, "old")], now=100)
        intake.admit(index, [job(1, "new")], now=200)
        assert milestones() == (published, 100)
        assert len(sweep.claim_retries(index, now=300, stuck_before=150)) == 1
        assert milestones() == (published, 100)
