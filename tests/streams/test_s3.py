"""Buckets, on a real S3 server."""

import socket

import pytest

from docsluice.streams.scan import list_root
from tests import servers
from tests.samples import CIPHERTEXT, prose

CREDENTIALS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "testtest"}
ISOLATED = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": "/dev/null",
    "AWS_SHARED_CREDENTIALS_FILE": "/dev/null",
    "AWS_DEFAULT_REGION": "us-east-1",
}


class SeaweedFS(servers.Server):
    @staticmethod
    def install(home):
        servers.require("micromamba")
        servers.run("micromamba", "create", "-y", "-q", "-p", home / "conda", "-c", "conda-forge", "seaweedfs")

    def prepare(self):
        weed = servers.installed("seaweedfs", self.install) / "conda/bin/weed"
        parts = ("master", "volume", "filer", "s3")
        ports = {f"{part}.port{kind}": servers.free_port() for part in parts for kind in ("", ".grpc")}
        self.port = ports["s3.port"]
        self.url = f"http://127.0.0.1:{self.port}"
        options = ports | {"dir": self.folder, "ip": "127.0.0.1", "ip.bind": "127.0.0.1", "s3": "true"}
        options |= {"master.telemetry": "false", "s3.port.iceberg": 0, "master.volumeSizeLimitMB": 64, "volume.max": 50}
        options |= {f"{part}.localSocket": self.folder / f"{part}.sock" for part in ("filer", "s3")}
        self.launch = {"args": [weed, "server", *(f"-{k}={v}" for k, v in options.items())], "env": CREDENTIALS}

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


@pytest.fixture(scope="module")
def server():
    with SeaweedFS() as running:
        yield running


@pytest.fixture
def s3(server, monkeypatch):
    from s3fs import S3FileSystem

    for name, value in (CREDENTIALS | ISOLATED).items():
        monkeypatch.setenv(name, value)
    # A new server holds writes for 15 s, which is also s3fs's timeout. A write that was given up on still lands,
    # seconds after its retry, and would undo the test's later changes.
    return S3FileSystem(endpoint_url=server.url, use_listings_cache=False, config_kwargs={"read_timeout": 120})


def bucket(deployment, server, s3):
    s3.mkdir(deployment.name)
    root = f"s3://{deployment.name}/docs"
    deployment.values |= {"s3_endpoint": server.url, "allow": root, "slow_lane_mb": 0.001, "retry_seconds": 600}
    return root


def test_a_bucket_is_kept_in_step(embedded, server, s3):
    def scan(*words, **options):
        lines = embedded.lines("scan", root, "--wait", "--subfolder-projects", *words, **options)
        return {line["uri"].removeprefix(f"{root}/"): (line["state"], line["unchanged"]) for line in lines}

    root = bucket(embedded, server, s3)
    files = {"acme/계약 #1 100%.txt": prose("a", 10).encode(), "b.txt": prose("b").encode(), "c.pdf": CIPHERTEXT}
    files |= {"empty.txt": b"", "photo.png": b"x", ".trash/d.txt": b"x"}
    for key, content in files.items():
        s3.pipe_file(f"{root}/{key}", content)
    s3.pipe_file(f"{root}-private/e.txt", prose("e").encode())
    verdicts = embedded.submit(f"{root}-private/e.txt", f"{root}/../docs-private/e.txt", f"{root}/none.txt")
    assert {uri: verdict["reason"] for uri, verdict in verdicts.items()} == {
        f"{root}-private/e.txt": "not_allowed",
        f"{root}/../docs-private/e.txt": "not_allowed",
        f"{root}/none.txt": "source_unavailable",
    }
    states = {
        "acme/계약 #1 100%.txt": "published",
        "b.txt": "published",
        "c.pdf": "unreadable",
        "empty.txt": "unreadable",
    }
    assert scan() == {key: (state, False) for key, state in states.items()}
    assert embedded.live()[f"{root}/acme/계약 #1 100%.txt"] == [prose("a", 10).replace("\n\n", "\n")]

    s3.pipe_file(f"{root}/b.txt", prose("z").encode())
    s3.rm_file(f"{root}/c.pdf")
    changes = {key: state for key, (state, unchanged) in scan().items() if not unchanged}
    assert changes == {"b.txt": "published", "c.pdf": "deleted"}

    for key in files:
        s3.rm_file(f"{root}/{key}")
    assert "--allow-empty" in embedded.run("scan", root, status=1).stderr
    assert embedded.live()[f"{root}/b.txt"] == [prose("z")]


def test_a_listing_goes_past_its_first_page(embedded, server, s3):
    root = bucket(embedded, server, s3)
    uris = {f"{root}/{number}/a.txt" for number in range(1001)}
    s3.pipe(dict.fromkeys(uris | {f"{root}-private/a.txt"}, b""), batch_size=8)
    assert list_root(root, embedded.settings).files.keys() == uris
    assert len(list_root(f"s3://{embedded.name}", embedded.settings).files) == 1002
    assert not list_root(f"{root}/none", embedded.settings).files


def test_an_outage_or_a_wrong_key_is_no_documents_fault(embedded, server, s3, monkeypatch):
    root = bucket(embedded, server, s3)
    del embedded.values["allow"]
    s3.pipe_file(uri := f"{root}/a.txt", prose("a").encode())
    nowhere = f"http://127.0.0.1:{servers.free_port()}"
    assert "cannot reach S3" in embedded.run("send", uri, s3_endpoint=nowhere, status=1).stderr
    with monkeypatch.context() as patch:
        patch.setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
        assert "SignatureDoesNotMatch" in embedded.run("send", uri, status=1).stderr
    assert [line["state"] for line in embedded.lines("status")] == ["pending"]
    assert "NoSuchBucket" in embedded.run("ingest", "s3://no-such-bucket/docs", status=1).stderr
    assert [line["state"] for line in embedded.lines("ingest", uri)] == ["published"]
