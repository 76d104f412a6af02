"""The alert rules and the dashboard, on real Prometheus."""

import math
import re
import runpy
import time

import pytest
import yaml

from docsluice.streams.topics import Role
from tests.fake_model import FakeModel, Reply, reviewed
from tests.operations.tools import ROOT, Prometheus, alert_rules, dashboard_queries, from_debian
from tests.samples import CIPHERTEXT, prose
from tests.servers import run, wait_for

RULE_TESTS = sorted((ROOT / "grafana/tests").glob("*.yml"))


def test_promtool_passes_every_case():
    assert run(from_debian("promtool"), "test", "rules", *RULE_TESTS).count("SUCCESS") == len(RULE_TESTS) > 0


def test_prometheus_accepts_the_configuration_for_compose():
    found = run(from_debian("promtool"), "check", "config", ROOT / "grafana/prometheus.yml")
    assert f"{len(alert_rules())} rules found" in found


@pytest.mark.parametrize("alert", alert_rules())
def test_each_alert_has_a_quiet_case_a_firing_case_and_a_first_step(alert):
    tests = [test for path in RULE_TESTS for test in yaml.safe_load(path.read_text())["tests"]]
    cases = [case for test in tests for case in test["alert_rule_test"] if case["alertname"] == alert]
    assert {bool(case["exp_alerts"]) for case in cases} == {False, True}
    assert alert_rules()[alert]["annotations"]["runbook"] == f"docs/runbook.md#{alert.lower()}"
    entry = (ROOT / "docs/runbook.md").read_text().partition(f"\n## {alert}\n")[2].partition("\n## ")[0]
    assert "**First:**" in entry


@pytest.mark.filterwarnings("ignore:Prefer using dashboardv2")  # the classic format also loads in older Grafana
def test_generated_files_are_current():
    for path, generate in runpy.run_path(str(ROOT / "grafana/generate.py"))["GENERATED"].items():
        assert (ROOT / path).read_text() == generate(), "run `python grafana/generate.py`"


def hurried(rule):
    """The same rule, with a minute lasting a fifth of a second."""
    expression = re.sub(r"\[(\d+)m\]", lambda found: f"[{int(found[1]) * 200}ms]", rule["expr"])
    return rule | {"expr": expression.replace(" * 60", " * 0.2"), "for": f"{int(rule['for'][:-1]) * 200}ms"}


def test_the_dashboard_matches_known_traffic_and_a_dead_reviewer_raises_the_alarm(cluster):
    def fault(call):
        return Reply(reviewed(call, "block")) if call.step == "review" and "forbidden" in call.text else None

    def panel(title, legend):
        expression = dashboard_queries()[title, legend].replace("$job", "docsluice")
        return prometheus.query(re.sub(r"\$__range|\$__rate_interval", "1h", expression))

    def nonzero(values):
        return {labels: value for labels, value in values.items() if value}

    def alarm():
        return prometheus.query('ALERTS{alertname="DocsluiceNothingPublished", alertstate="firing"}')

    with FakeModel() as model:
        model.fault = fault
        cluster.values |= model.settings("review") | {"chunk_size": 200, "retry_seconds": 1000, "jobs": 1}
        workers = [cluster.add_worker(), cluster.add_worker("--role", "publish")]
        with Prometheus(workers, [hurried(alert_rules()["DocsluiceNothingPublished"])]) as prometheus:
            for worker in workers:
                worker.ready()
            wait_for(lambda: panel("Workers by role", "{{role}}") == dict.fromkeys(Role, 1) | {"publish": 2})

            good = [cluster.write(f"good-{n}.txt", prose(f"file {n}", 3)) for n in range(5)]
            locked = [cluster.write(f"locked-{n}.hwp", CIPHERTEXT) for n in range(2)]
            others = [cluster.write("empty.txt", " \n"), cluster.write("secret.txt", prose("forbidden"))]
            cluster.produce([b"not an event"])
            cluster.submit(*good, *locked, *others, (cluster.inbox / "gone.txt").as_uri())
            published = time.time()
            cluster.submit(*good, *locked)  # unchanged, so in no rate
            standing = {"published": 5, "unreadable": 3, "held": 1, "fallback": 1}
            wait_for(lambda: prometheus.query("sum(docsluice_documents_total)") == {"": 17})
            wait_for(lambda: nonzero(panel("Documents in each state", "{{state}}")) == standing)
            wait_for(lambda: panel("Consumer lag", "{{role}}") == dict.fromkeys(Role, 0))

            for key in dashboard_queries():
                assert any(map(math.isfinite, panel(*key).values())), key
            assert sum(prometheus.query("docsluice_documents_now").values()) == 10  # from one of the two publishers
            assert prometheus.query("sum(docsluice_files_arrived_total)") == {"": 17}
            assert prometheus.query("sum(docsluice_dead_letters_total)") == {"": 1}
            assert nonzero(panel("Model calls a minute", "{{step}}: valid")).keys() == {"review"}
            assert panel("Waiting for a person", "{{reason}}")["review_blocked"] == 1

            def near(values):  # `increase` extrapolates by up to a scrape
                return pytest.approx(values, rel=0.08)

            assert panel("Unreadable rate", "unreadable") == near({"": 3 / 10})
            assert nonzero(panel("Unreadable rate by reason", "{{reason}}")) == near({"encrypted": 0.2, "no_text": 0.1})
            assert panel("Zero-publish rate", "published nothing") == near({"": 5 / 10})
            assert panel("Succeeded chunks, publishable documents", "chunks") == near({"": 15})
            assert panel("Succeeded chunks, publishable documents", "documents") == {"": 5}
            assert panel("Success of chunks and of documents", "chunks") == near({"": 15 / 16})
            assert panel("Success of chunks and of documents", "readable documents") == near({"": 5 / 7})
            least = time.time() - published
            assert least <= panel("Since the last publish", "age")[""] < least + 60

            # By now the failures above have left the rule's window, and unchanged files keep coming.
            wait_for(lambda: cluster.submit(*good[:2]) and time.time() > published + 10)
            assert not alarm()

            model.stop()
            cluster.produce({"uri": cluster.write(f"late-{n}.txt", prose(f"late {n}"))} for n in range(3))
            wait_for(lambda: panel("Pending now", "pending") == {"pending": 3})
            arrived = time.time()
            wait_for(lambda: time.time() > arrived + 7)  # it must outlast the arrivals' stay in the window
            wait_for(alarm, what="the alarm")
            assert panel("Oldest pending document", "age")[""] > 7
            assert panel("Model calls a minute", "{{result}}")["unavailable"] > 0
            assert panel("Consumer lag", "{{role}}")["enrich"] == 3

            # The surviving publisher never saw most of these documents.
            last_publish = prometheus.query("max(docsluice_last_publish_timestamp_seconds)")
            [leader] = prometheus.query("count by (instance) (docsluice_documents_now)")
            next(worker for worker in workers if worker.url.endswith(leader)).kill()
            wait_for(lambda: prometheus.query(f'docsluice_documents_now{{instance!="{leader}"}}'), 90)
            assert nonzero(panel("Documents in each state", "{{state}}")) == standing | {"pending": 3}
            assert prometheus.query("max(docsluice_last_publish_timestamp_seconds)") == last_publish
