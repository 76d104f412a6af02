"""Against real models, only where TEST_MODEL_URL and TEST_EMBEDDING_URL name endpoints. `-s` shows the counts."""

import os
from collections import Counter, defaultdict

import pytest

from docsluice.agents import model_calls
from docsluice.agents.models.runner import Runner
from tests.models.documents import exported, run, standings, table_pdf
from tests.samples import SENTENCES

URLS = {"model_url": os.environ.get("TEST_MODEL_URL"), "embedding_url": os.environ.get("TEST_EMBEDDING_URL")}
pytestmark = [
    pytest.mark.skipif(not all(URLS.values()), reason="needs TEST_MODEL_URL and TEST_EMBEDDING_URL"),
    pytest.mark.timeout(1800),
]
TEXTS = {f"{number}.txt": text for number, text in enumerate(SENTENCES)}


@pytest.fixture
def real(embedded):
    names = {f"{kind}_name": os.environ.get(f"TEST_{kind.upper()}_NAME", "local") for kind in ("model", "embedding")}
    embedded.values |= URLS | names | {"model_concurrency": 1, "model_max_tokens": 300}
    embedded.values |= {"chunk_size": 200, "retry_seconds": 3600}
    model_calls.CALLS.clear()
    return embedded


@pytest.mark.parametrize(
    ("step", "json"),
    [("card", "schema"), ("card", "off"), ("review", "schema"), ("review", "off"), ("refine", "schema")],
)
def test_valid_replies_publish_and_malformed_ones_never_do(real, monkeypatch, step, json):
    real.values |= {"model_steps": step, "model_json": json}
    answers, ask = defaultdict(list), Runner.ask

    def recording(runner, asked, call, tries=3):
        answer = ask(runner, asked, call, tries)
        if asked == step and tries > 1:
            answers[runner._build_id].append(answer)
        return answer

    monkeypatch.setattr(Runner, "ask", recording)
    files = {"table.pdf": table_pdf("steel", 7)} if step == "refine" else TEXTS
    last = [verdicts[-1] for verdicts in run(real, files).values()]
    print(f"\n{step}, {json}: {dict(model_calls.CALLS)}; documents: {dict(Counter(standings(last)))}")
    live = exported(real)
    for verdict in last:
        [given] = [each for build, each in answers.items() if build.startswith(".".join(map(str, verdict["rank"])))]
        positive = all(each and getattr(each, "readable", True) and "block" not in str(each) for each in given)
        assert (verdict["state"] == "published") == positive
        marked = {"card": "card", "review": "review", "refine": "refined"}[step]
        assert any(marked in chunk.metadata for chunk in live.get(verdict["doc_id"], [])) == positive


def test_search_finds_by_meaning(real):
    run(real, TEXTS)
    for query, wanted in {
        "terminate contract": "4.txt",
        "billing": "3.txt",
        "broken package pictures": "2.txt",
    }.items():
        assert real.lines("search", query)[0]["metadata"]["doc_id"] == wanted
        assert not real.lines("search", query, embedding_name="")
