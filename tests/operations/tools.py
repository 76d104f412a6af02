"""Prometheus and the Kubernetes tools: from the PATH, or else from Debian and conda-forge."""

import json
import shutil
import urllib.parse
import urllib.request
from pathlib import Path

import yaml

from tests.servers import Server, answers, free_port, installed, require, run

ROOT = Path(__file__).parents[2]


def from_debian(program):
    """`prometheus` or `promtool`. Unpacking the package, unlike installing it, starts no service."""

    def install(home):
        require("apt-get", "dpkg")
        run("apt-get", "download", "prometheus", cwd=home)
        run("dpkg", "-x", next(home.glob("*.deb")), home)

    return shutil.which(program) or installed("prometheus", install) / "usr/bin" / program


def from_conda(program, package):
    def install(home):
        require("micromamba")
        run("micromamba", "create", "-y", "-q", "-p", home / "conda", "-c", "conda-forge", package)

    return shutil.which(program) or installed(package, install) / "conda/bin" / program


def alert_rules():
    [group] = yaml.safe_load((ROOT / "grafana/alerts.yml").read_text())["groups"]
    return {rule["alert"]: rule for rule in group["rules"]}


def dashboard_queries():
    """By panel title and legend."""
    panels = json.loads((ROOT / "grafana/dashboards/docsluice.json").read_text())["panels"]
    return {
        (panel["title"], target["legendFormat"]): target["expr"]
        for panel in panels
        for target in panel.get("targets", ())
    }


class Prometheus(Server):
    """Scrapes the workers four times a second, as the job `docsluice`."""

    def __init__(self, workers, rules):
        self.targets, self.rules = [worker.url.removeprefix("http://") for worker in workers], rules

    def prepare(self):
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        config = {
            "global": {"scrape_interval": "250ms", "evaluation_interval": "250ms"},
            "rule_files": ["rules.yml"],
            "scrape_configs": [{"job_name": "docsluice", "static_configs": [{"targets": self.targets}]}],
        }
        (self.folder / "prometheus.yml").write_text(yaml.dump(config))
        (self.folder / "rules.yml").write_text(yaml.dump({"groups": [{"name": "test", "rules": self.rules}]}))
        flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
        self.launch = {"args": [from_debian("prometheus"), *flags]}

    def is_ready(self):
        return answers(f"{self.url}/-/ready")

    def query(self, expression):
        """The value of each series, by its labels' values."""
        with urllib.request.urlopen(
            f"{self.url}/api/v1/query?{urllib.parse.urlencode({'query': expression})}"
        ) as reply:
            found = json.load(reply)["data"]["result"]
        return {" ".join(each["metric"].values()): float(each["value"][1]) for each in found}
