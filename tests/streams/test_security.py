"""TLS and credentials, against a real broker and through a TLS proxy in front of real OpenSearch."""

import base64
import ssl

import pytest

from tests import servers
from tests.deployment import Deployment
from tests.proxy import Proxy
from tests.samples import prose


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A self-signed certificate for 127.0.0.1, and a file of it with its key."""
    servers.require("openssl")
    folder = tmp_path_factory.mktemp("tls")
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    servers.run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        *subject,
        "-keyout",
        "key",
        "-out",
        "cert",
        cwd=folder,
    )
    (folder / "both").write_text((folder / "key").read_text() + (folder / "cert").read_text())
    return str(folder / "cert"), str(folder / "both")


@pytest.fixture
def secure_kafka(certificate):
    login = 'org.apache.kafka.common.security.plain.PlainLoginModule required username="u" password="p" user_u="p";'
    properties = f"""listener.security.protocol.map=CLIENT:SASL_SSL,CONTROLLER:PLAINTEXT
        sasl.enabled.mechanisms=PLAIN
        sasl.mechanism.inter.broker.protocol=PLAIN
        listener.name.client.plain.sasl.jaas.config={login}
        ssl.keystore.type=PEM
        ssl.keystore.location={certificate[1]}
        ssl.truststore.type=PEM
        ssl.truststore.location={certificate[0]}"""
    with servers.Kafka(properties) as server:
        yield server.address


@pytest.fixture
def secure_opensearch(certificate, opensearch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate[1])
    with Proxy(opensearch, context, f"Basic {base64.b64encode(b'u:p').decode()}") as proxy:
        yield proxy.url


def test_credentials_work_and_certificates_are_verified(tmp_path, certificate, secure_kafka, secure_opensearch):
    values = {"kafka": secure_kafka, "kafka_sasl": "PLAIN", "opensearch": secure_opensearch}
    for service in ("kafka", "opensearch"):
        values |= {f"{service}_user": "u", f"{service}_password": "p", f"{service}_ca": certificate[0]}
    with Deployment(tmp_path, **values) as cluster:
        uri = cluster.write("a.txt", prose("heliotrope"))
        assert cluster.submit(uri)[uri]["state"] == "published"
        assert cluster.live() == {uri: [prose("heliotrope")]}

        assert "TLS" in cluster.run("status", status=1, opensearch_ca="").stderr
        assert "credentials" in cluster.run("status", status=1, opensearch_password="wrong").stderr
        assert "TLS" in cluster.run("send", uri, status=1, kafka_ca="").stderr
        assert "credentials" in cluster.run("send", uri, status=1, kafka_password="wrong").stderr
