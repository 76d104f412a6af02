"""k8s/, the Dockerfile and compose.yaml, against the schemas and the real command line. No container runs."""

import functools
import json
import os
import re
import subprocess
import tomllib

import kubernetes_validate
import pytest
import yaml

from docsluice.cli.running import build_parser
from docsluice.console.access import Access
from docsluice.schemas import settings
from docsluice.streams import topics, worker
from docsluice.streams.topics import Role, Topic
from tests.operations.tools import ROOT, alert_rules, from_conda
from tests.servers import Server, answers, free_port, require, run

FOLDERS = ["base", "overlays/operators", "overlays/strimzi"]
CUSTOM = {"ScaledObject", "ServiceMonitor", "PrometheusRule", "KafkaTopic"}
TOKEN = "0123456789abcdef"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
DOCKERFILE = (ROOT / "Dockerfile").read_text()


@functools.cache
def built(folder):
    return list(yaml.safe_load_all(run(from_conda("kustomize", "kustomize"), "build", ROOT / "k8s" / folder)))


def of_kind(*kinds):
    return [each for each in built("overlays/strimzi") if each["kind"] in kinds]


def pod_of(workload):
    return workload["spec"].get("jobTemplate", workload)["spec"]["template"]


def pods():
    return {each["metadata"]["name"]: pod_of(each) for each in of_kind("Deployment", "StatefulSet", "CronJob")}


def parsed(words, variables):
    """The arguments and settings that a container would start with. An unknown variable fails."""
    ours = {name: value for name, value in variables.items() if name.startswith("DOCSLUICE_")}
    loaded = settings.load({name.removeprefix("DOCSLUICE_").lower(): value for name, value in ours.items()})
    return build_parser(words[0]).parse_intermixed_args(words[1:]), loaded


def started(pod):
    [container] = pod["spec"]["containers"]
    maps = {each["metadata"]["name"]: each["data"] for each in of_kind("ConfigMap")}
    variables = maps[container["envFrom"][0]["configMapRef"]["name"]]
    variables = variables | {each["name"]: each.get("value", TOKEN) for each in container.get("env", ())}
    return container, *parsed(container["args"], variables)


@pytest.mark.parametrize("version", ["1.31", "1.37"])
@pytest.mark.parametrize("folder", FOLDERS)
def test_manifests_fit_the_kubernetes_schemas(folder, version):
    native = [each for each in built(folder) if each["kind"] not in CUSTOM]
    assert len(native) > len(Role)
    for resource in native:
        kubernetes_validate.validate(resource, version, strict=True)


def test_every_pod_is_locked_down_and_has_what_its_command_needs():
    for name, pod in pods().items():
        container, args, loaded = started(pod)
        mounts = {each["mountPath"]: each.get("readOnly", False) for each in container["volumeMounts"]}
        assert mounts[loaded.data] is mounts["/tmp"] is False, name
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert pod["spec"]["enableServiceLinks"] is False
        assert f"USER {pod['spec']['securityContext']['runAsUser']}:" in DOCKERFILE
        assert container["image"] == f"docsluice:{PROJECT['project']['version']}"
        assert container["resources"]["limits"].keys() == {"cpu", "memory"}
        if getattr(args, "role", [Role.INTAKE])[0] in (Role.INTAKE, Role.SLOW_LANE):
            assert all(mounts[folder] for folder in [*loaded.allowed, *getattr(args, "paths", ())]), name
    assert of_kind("Secret") == []


def test_every_role_runs_and_answers_its_probes_where_they_ask():
    for role in Role:
        pod = pods()[f"docsluice-{role}"]
        container, args, loaded = started(pod)
        assert args.role == [role]
        assert loaded.metrics_host == "0.0.0.0"
        assert container["ports"] == [{"name": "metrics", "containerPort": loaded.metrics_port}]
        assert container["livenessProbe"]["httpGet"] == {"path": "/healthz", "port": "metrics"}
        assert container["readinessProbe"]["httpGet"] == {"path": "/readyz", "port": "metrics"}
        assert pod["spec"]["terminationGracePeriodSeconds"] > worker.DRAIN_SECONDS + 10
        if role in (Role.INTAKE, Role.SLOW_LANE):
            limit_mb = int(container["resources"]["limits"]["memory"].removesuffix("Gi")) * 1024
            assert limit_mb > 2 * loaded.jobs * loaded.read_memory_mb > 0
    assert [each["metadata"]["name"] for each in of_kind("StatefulSet")] == ["docsluice-completeness"]

    container, _, loaded = started(pods()["docsluice-console"])
    assert (loaded.console_host, loaded.console_port) == ("0.0.0.0", container["ports"][0]["containerPort"])
    assert Access(loaded).accepts(TOKEN)


def test_selectors_find_the_pods_that_they_are_for():
    def selected(selector):
        return {name for name, pod in pods().items() if selector.items() <= pod["metadata"]["labels"].items()}

    workers = {f"docsluice-{role}" for role in Role}
    services = {each["metadata"]["name"]: each for each in of_kind("Service")}
    [budget], [monitor] = of_kind("PodDisruptionBudget"), of_kind("ServiceMonitor")
    assert selected(budget["spec"]["selector"]["matchLabels"]) == workers
    assert selected(services["docsluice-workers"]["spec"]["selector"]) == workers
    assert selected(services["docsluice-console"]["spec"]["selector"]) == {"docsluice-console"}
    wanted = monitor["spec"]["selector"]["matchLabels"].items()
    [scraped] = [each for each in services.values() if wanted <= each["metadata"]["labels"].items()]
    assert scraped["spec"]["ports"][0]["name"] == monitor["spec"]["endpoints"][0]["port"] == "metrics"


def test_the_cluster_gets_the_same_alert_rules():
    [rule] = of_kind("PrometheusRule")
    assert rule["spec"]["groups"][0]["rules"] == list(alert_rules().values())


def test_each_stateless_role_scales_on_the_lag_of_its_own_topics():
    scalers = {each["spec"]["scaleTargetRef"]["name"]: each["spec"] for each in of_kind("ScaledObject")}
    for role in set(Role) - {Role.COMPLETENESS}:
        scaler, (_, _, loaded) = scalers.pop(f"docsluice-{role}"), started(pods()[f"docsluice-{role}"])
        watched = [(each["metadata"]["consumerGroup"], each["metadata"]["topic"]) for each in scaler["triggers"]]
        assert watched == [(role.group(loaded.name), topic.named(loaded.name)) for topic in topics.READS[role]]
        assert 1 <= scaler["minReplicaCount"] < scaler["maxReplicaCount"] <= loaded.partitions
    assert scalers == {}


def test_strimzi_topics_are_those_that_a_worker_would_create():
    defaults = settings.Settings()
    assert {each["metadata"]["name"]: each["spec"] for each in of_kind("KafkaTopic")} == {
        topic.named(defaults.name): {
            "partitions": defaults.partitions,
            "replicas": 3,
            "config": topics.config(topic) | {"min.insync.replicas": "2"},
        }
        for topic in Topic
    }


def test_the_image_gets_every_package_and_starts_a_real_command():
    entry, command = (json.loads(re.search(rf"^{word} (.*)", DOCKERFILE, re.M)[1]) for word in ("ENTRYPOINT", "CMD"))
    assert entry[-1] in PROJECT["project"]["scripts"]
    _, loaded = parsed(command, dict(re.findall(r"(DOCSLUICE_\w+)=(\S+)", DOCKERFILE)))
    assert f"--home-dir {loaded.data} " in DOCKERFILE
    assert set(re.findall(r"--extra (\S+)", DOCKERFILE)) <= PROJECT["project"]["optional-dependencies"].keys()
    let_in = re.findall(r"^!(.*)", (ROOT / ".dockerignore").read_text(), re.M)
    assert set(PROJECT["tool"]["setuptools"]["package-dir"].values()) <= set(let_in)
    assert [name for name in let_in if not (ROOT / name).exists()] == []


def test_compose_is_valid_and_listens_on_loopback_only(monkeypatch):
    monkeypatch.setenv("DOCSLUICE_CONSOLE_TOKEN", TOKEN)
    monkeypatch.delenv("DOCUMENTS", raising=False)
    program = from_conda("docker-compose", "docker-compose")
    services = json.loads(run(program, "config", "--format", "json", cwd=ROOT))["services"]
    assert services.keys() == {"kafka", "opensearch", "worker", "console", "prometheus", "grafana"}
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    mounts = {each["target"]: each for service in services.values() for each in service["volumes"]}
    assert all(os.path.exists(each["source"]) for each in mounts.values() if each["type"] == "bind")

    (_, working), (_, serving) = (
        parsed(services[name]["command"], services[name]["environment"]) for name in ("worker", "console")
    )
    assert f"INSIDE://{working.kafka}," in services["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"]
    assert mounts[working.allow]["read_only"]
    assert f":{working.metrics_port}/readyz" in services["worker"]["healthcheck"]["test"][-1]
    assert services["console"]["ports"][0]["target"] == serving.console_port
    assert Access(serving).accepts(TOKEN)
    [job] = yaml.safe_load((ROOT / "grafana/prometheus.yml").read_text())["scrape_configs"]
    assert job["dns_sd_configs"][0].items() >= {"names": ["worker"], "port": working.metrics_port}.items()
    [provider] = yaml.safe_load((ROOT / "grafana/provisioning/dashboards/docsluice.yml").read_text())["providers"]
    assert mounts[provider["options"]["path"]]["source"] == str(ROOT / "grafana/dashboards")


class Etcd(Server):
    def prepare(self):
        self.url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        flags = [f"--{flag}-client-urls={self.url}" for flag in ("listen", "advertise")]
        flags += [f"--listen-peer-urls={peer}", f"--initial-advertise-peer-urls={peer}"]
        self.launch = {"args": [from_conda("etcd", "etcd"), *flags, f"--initial-cluster=default={peer}"]}

    def is_ready(self):
        return answers(f"{self.url}/health")


class ApiServer(Server):
    def __init__(self, etcd):
        self.etcd, self.port = etcd, free_port()

    def prepare(self):
        require("openssl")
        run("openssl", "genrsa", "-out", "key.pem", cwd=self.folder)
        (self.folder / "tokens.csv").write_text(f"{TOKEN},admin,1,system:masters\n")
        flags = f"""--etcd-servers={self.etcd.url} --secure-port={self.port} --bind-address=127.0.0.1
            --advertise-address=127.0.0.1 --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/24
            --cert-dir=. --token-auth-file=tokens.csv --authorization-mode=RBAC --service-account-issuer=test
            --service-account-key-file=key.pem --service-account-signing-key-file=key.pem"""
        self.launch = {"args": [from_conda("kube-apiserver", "kubernetes-server"), *flags.split()]}

    def kubectl(self, *words, resources=()):
        access = [
            f"--server=https://127.0.0.1:{self.port}",
            f"--token={TOKEN}",
            "--certificate-authority=apiserver.crt",
        ]
        return subprocess.run(
            [
                from_conda("kubectl", "kubernetes-client"),
                f"--kubeconfig={os.devnull}",
                "--cache-dir=.",
                *access,
                *words,
            ],
            input=yaml.dump_all(resources),
            cwd=self.folder,
            capture_output=True,
            text=True,
        )

    def is_ready(self):
        return self.kubectl("get", "--raw", "/readyz").returncode == 0


@pytest.mark.skipif(
    not os.environ.get("TEST_KUBERNETES"), reason="set TEST_KUBERNETES=1 to fetch and run an API server"
)
def test_an_api_server_accepts_every_pod_as_restricted():
    def apply(resources):
        return server.kubectl("apply", "--dry-run=server", "--warnings-as-errors", "-f", "-", resources=resources)

    labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
    namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "docsluice", "labels": labels}}
    native = [each for each in built("overlays/strimzi") if each["kind"] not in CUSTOM]
    with Etcd() as etcd, ApiServer(etcd) as server:
        assert server.kubectl("create", "-f", "-", resources=[namespace]).returncode == 0
        accepted = apply(native)
        assert (accepted.returncode, accepted.stdout.count(" created")) == (0, len(native)), accepted.stderr

        loosened = yaml.safe_load(yaml.dump(of_kind("StatefulSet")).replace("runAsNonRoot: true", "runAsNonRoot: no"))
        assert 'PodSecurity "restricted' in apply(loosened).stderr
