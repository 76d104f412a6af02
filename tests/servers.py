"""Install and start real Kafka and OpenSearch on loopback. `python -m tests.servers` keeps a pair running."""

import contextlib
import fcntl
import os
import platform
import re
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
import zipfile
from pathlib import Path

import pytest

# Outside the home folder, because OpenSearch refuses to run as root and its stand-in user must reach it.
CACHE = Path(os.environ.get("TEST_SERVER_CACHE", f"/var/tmp/docsluice-test-servers-{os.getuid()}"))
KAFKA_VERSION, OPENSEARCH_VERSION = "4.4.0", "3.5.0"
NOBODY = 65534

POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>test</groupId><artifactId>kafka</artifactId><version>1</version><dependencies>
<dependency><groupId>org.apache.kafka</groupId><artifactId>kafka_2.13</artifactId><version>{KAFKA_VERSION}</version></dependency>
<dependency><groupId>org.slf4j</groupId><artifactId>slf4j-simple</artifactId><version>1.7.36</version></dependency>
</dependencies></project>"""


def require(*programs):
    """Skip where a program is missing, except in CI, where that is a failure."""
    if missing := [name for name in programs if not shutil.which(name)]:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {' and '.join(missing)} on the PATH")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(condition, seconds=60, what="a condition"):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.1)
    return value


def answers(url):
    try:
        with urllib.request.urlopen(url, timeout=5):
            return True
    except OSError:
        return False


def run(*command, cwd=None):
    done = subprocess.run([str(word) for word in command], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def installed(name, install):
    """The cached folder `name`, filled by `install` unless an earlier call finished."""
    home = CACHE / name
    CACHE.mkdir(parents=True, exist_ok=True)
    with (CACHE / f"{name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / ".complete").exists():
            shutil.rmtree(home, ignore_errors=True)
            home.mkdir()
            install(home)
            (home / ".complete").touch()
    return home


class Server:
    """A server process with a scratch folder. It can be stopped and started again on the same data."""

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="docsluice-test-"))
        self.process = None
        try:
            self.prepare()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        log = self.folder / "server.log"
        with log.open("ab") as output:
            self.process = subprocess.Popen(**self.launch, cwd=self.folder, stdout=output, stderr=output)

        def is_up():
            assert self.process.poll() is None, log.read_text()[-3000:]
            return self.is_ready()

        wait_for(is_up, 240, type(self).__name__)

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Kafka(Server):
    def __init__(self, extra_properties=""):
        self.extra_properties = extra_properties

    @staticmethod
    def install(home):
        require("mvn")
        (home / "pom.xml").write_text(POM)
        run("mvn", "-q", "-B", "dependency:copy-dependencies", "-DoutputDirectory=libs", cwd=home)

    def prepare(self):
        require("java")
        libs = installed(f"kafka-{KAFKA_VERSION}", self.install) / "libs" / "*"
        self.port, controller = free_port(), free_port()
        self.address = f"127.0.0.1:{self.port}"
        (self.folder / "server.properties").write_text(
            f"""process.roles=broker,controller
            node.id=1
            listeners=CLIENT://{self.address},CONTROLLER://127.0.0.1:{controller}
            listener.security.protocol.map=CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT
            inter.broker.listener.name=CLIENT
            controller.listener.names=CONTROLLER
            controller.quorum.voters=1@127.0.0.1:{controller}
            log.dirs=data
            offsets.topic.replication.factor=1
            offsets.topic.num.partitions=4
            group.initial.rebalance.delay.ms=0
            auto.create.topics.enable=false
            {self.extra_properties}"""
        )
        java = ["java", "-Xmx768m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", str(libs)]
        run(
            *java, "kafka.tools.StorageTool", "format", "-t", "A" * 21 + "g", "-c", "server.properties", cwd=self.folder
        )
        self.launch = {"args": [*java, "kafka.Kafka", "server.properties"]}

    def is_ready(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class OpenSearch(Server):
    @staticmethod
    def install(home):
        require("micromamba", "mvn")
        package = ["-c", "conda-forge", f"opensearch={OPENSEARCH_VERSION}"]
        if platform.machine() == "aarch64":  # the package is noarch, but its Java may not be served for Arm
            package = [re.search(r"https://\S+", run("micromamba", "search", *package)).group()]
        run("micromamba", "create", "-y", "-q", "--always-copy", "-p", home / "conda", *package)
        shutil.copytree(home / "conda/libexec/opensearch", home / "node", ignore_dangling_symlinks=True)
        plugin = f"org.opensearch.plugin:opensearch-knn:{OPENSEARCH_VERSION}.0:zip"
        run("mvn", "-q", "-B", "dependency:copy", f"-Dartifact={plugin}", "-DoutputDirectory=.", cwd=home)
        with zipfile.ZipFile(next(home.glob("opensearch-knn-*.zip"))) as archive:
            archive.extractall(home / "node/plugins/opensearch-knn")
        (home / "node/logs").mkdir(exist_ok=True)
        if os.getuid() == 0:
            run("chown", "-R", f"{NOBODY}:{NOBODY}", home / "node")

    def prepare(self):
        require("java")
        home = installed(f"opensearch-{OPENSEARCH_VERSION}", self.install)
        shutil.copytree(home / "node/config", self.folder / "config")
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        options = {
            "discovery.type": "single-node",
            "network.host": "127.0.0.1",
            "http.port": port,
            "transport.port": free_port(),
            "path.data": self.folder / "data",
            "path.logs": self.folder / "logs",
            "cluster.routing.allocation.disk.threshold_enabled": "false",
        }
        java_homes = [home / "conda/lib/jvm", *Path("/usr/lib/jvm").glob("*-2[1-9]-*")]
        self.launch = {
            "args": [home / "node/bin/opensearch", *(f"-E{key}={value}" for key, value in options.items())],
            "env": {
                "PATH": os.environ["PATH"],
                "OPENSEARCH_JAVA_HOME": str(next(filter(Path.is_dir, java_homes))),
                "OPENSEARCH_JAVA_OPTS": "-Xms2g -Xmx2g",
                "OPENSEARCH_PATH_CONF": str(self.folder / "config"),
            },
        }
        if os.getuid() == 0:
            run("chown", "-R", f"{NOBODY}:{NOBODY}", self.folder)
            self.launch |= {"user": NOBODY, "group": NOBODY, "extra_groups": []}

    def is_ready(self):
        return answers(f"{self.url}/_cluster/health?wait_for_status=yellow&timeout=1s")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with Kafka() as kafka, OpenSearch() as opensearch, contextlib.suppress(KeyboardInterrupt):
        print(f"export TEST_KAFKA={kafka.address} TEST_OPENSEARCH={opensearch.url}", flush=True)
        signal.pause()
