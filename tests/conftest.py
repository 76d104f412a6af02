"""Real servers, started on first use. TEST_KAFKA and TEST_OPENSEARCH point at ones that already run."""

import os

import pytest
from hypothesis import HealthCheck, settings

from tests import servers
from tests.deployment import Deployment

settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _no_outside_settings(monkeypatch):
    for name in [name for name in os.environ if name.startswith("DOCSLUICE_")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def kafka():
    """A broker's host:port."""
    if address := os.environ.get("TEST_KAFKA"):
        yield address
        return
    with servers.Kafka() as server:
        yield server.address


@pytest.fixture(scope="session")
def opensearch():
    """A node's URL."""
    if url := os.environ.get("TEST_OPENSEARCH"):
        yield url
        return
    with servers.OpenSearch() as server:
        yield server.url


@pytest.fixture
def embedded(tmp_path):
    with Deployment(tmp_path) as deployment:
        yield deployment


@pytest.fixture
def cluster(tmp_path, kafka, opensearch):
    """Topics and an index of its own, with no worker yet."""
    with Deployment(tmp_path, kafka=kafka, opensearch=opensearch) as deployment:
        yield deployment


@pytest.fixture(params=["embedded", "cluster"])
def deployment(request):
    """Either driver. On Kafka, `submit` and `start` bring up a worker."""
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["sqlite", "opensearch"])
def store(request, tmp_path):
    """The embedded driver, on either index."""
    services = {"opensearch": request.getfixturevalue("opensearch")} if request.param == "opensearch" else {}
    with Deployment(tmp_path, **services) as deployment:
        yield deployment
