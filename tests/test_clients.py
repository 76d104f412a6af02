"""Runs the examples of docs/clients.md as printed. TEST_CLIENTS is 1, or the Python of an environment that has them."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from docsluice.schemas.records import Batch, BatchKey, IndexedChunk
from tests import servers
from tests.deployment import Deployment
from tests.fake_model import FakeModel, Reply, vector
from tests.samples import CIPHERTEXT, prose

PAGE = (Path(__file__).parents[1] / "docs" / "clients.md").read_text(encoding="utf-8")
NO_TELEMETRY = {"HAYSTACK_TELEMETRY_ENABLED": "False", "LANGSMITH_TRACING": "false", "DO_NOT_TRACK": "1"}
INVOICE = "Each invoice is paid at the end of the month in which the goods arrive."
DOCUMENTS = {
    "english.txt": ("acme", ["finance", "legal"], INVOICE),
    "korean.txt": ("acme", ["everyone"], "협력 업체는 납품을 마친 뒤 월말까지 청구서를 제출하여야 한다."),
    "unrelated.txt": ("acme", ["finance"], "The night shift checks the cold room twice."),
    "other-group.txt": ("acme", ["finance-board"], INVOICE),
    "no-group.txt": ("acme", [], INVOICE),
    "other-project.txt": ("acme-labs", ["finance"], INVOICE),
    "unreadable.txt": ("acme", ["finance"], CIPHERTEXT),
    "many-of-others.txt": ("globex", ["finance"], prose("when invoices are paid", 200)),
}

pytestmark = [
    pytest.mark.skipif(not os.environ.get("TEST_CLIENTS"), reason="installs three large libraries: set TEST_CLIENTS=1"),
    pytest.mark.timeout(1200),
]


def in_full(call):
    """Clients send a lone text without a list, and want the fields that docsluice itself ignores."""
    texts = [call.data] if isinstance(call.data, str) else call.data
    data = [{"index": number, "embedding": vector(text)} for number, text in enumerate(texts)]
    return Reply(raw=json.dumps({"data": data, "model": "fake", "usage": {"total_tokens": 1}}).encode())


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    if os.environ["TEST_CLIENTS"] != "1":
        return os.environ["TEST_CLIENTS"]
    folder = tmp_path_factory.mktemp("clients")
    servers.run(sys.executable, "-m", "venv", folder)
    packages = " ".join(re.findall(r"^pip install (.+)", PAGE, re.MULTILINE)).split()
    servers.run(folder / "bin" / "pip", "install", "--quiet", "--no-compile", *packages)
    return folder / "bin" / "python"


@pytest.fixture(scope="module", params=["keywords", "vectors"])
def filled(request, tmp_path_factory, opensearch):
    with FakeModel() as model, Deployment(tmp_path_factory.mktemp("filled"), opensearch=opensearch) as deployment:
        if request.param == "vectors":
            deployment.values |= model.settings(embeddings=True)
            model.fault = in_full
        events = [
            {"uri": deployment.write(name, content), "project": project, "metadata": {"acl": acl}}
            for name, (project, acl, content) in DOCUMENTS.items()
        ]
        deployment.submit(*events)
        with deployment.index() as index:
            [twin] = [chunk for chunk in index.export() if chunk.metadata["file_name"] == "english.txt"]
            staged = IndexedChunk("staged-1", INVOICE, twin.metadata | {"file_name": "not-live.txt"}, twin.embedding)
            assert not index.stage([Batch(BatchKey(twin.metadata["doc_id"], "staged", 1), [staged])])
            index.client.indices.refresh(index=deployment.name)
        yield deployment


@pytest.mark.parametrize("client", ["LangChain", "LlamaIndex", "Haystack"])
def test_an_example_finds_what_is_live_and_allowed(client, filled, python):
    section = PAGE.partition(f"\n## {client}\n")[2].partition("\n## ")[0]
    by_keyword, by_vector = re.findall(r"```python\n(.*?)```", section, re.DOTALL)
    with_vectors = bool(filled.settings.embedding_name)
    done = subprocess.run(
        [python, "-c", by_keyword + by_vector * with_vectors],
        env=filled.environment() | NO_TELEMETRY,
        cwd=filled.folder,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr[-3000:]
    found = [line.partition(" ")[0] for line in done.stdout.splitlines()]
    assert sorted(found[:2]) == ["english.txt", "korean.txt"]
    assert sorted(found[2:]) == ["english.txt", "korean.txt", "unrelated.txt"] * with_vectors
    assert f"english.txt {INVOICE[:60]}" in done.stdout
