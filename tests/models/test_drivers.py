"""The model steps on both drivers. A worker is slow to start, so each test holds several cases."""

import json
import threading
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor

from tests.fake_model import Reply, restored, reviewed, vector
from tests.models.documents import exported, run, standings, table_pdf
from tests.samples import prose
from tests.servers import wait_for

SECRET = "zinnia"  # stands in every document of a test, and in every broken reply
THRICE = ["chunk_failed", "chunk_failed", "repeated_failure"]

UNKNOWN = {
    "empty": lambda call: Reply(""),
    "prose": lambda call: Reply(f"It looks fine to me, {SECRET}."),
    "envelope": lambda call: Reply(raw=f"<html>{SECRET}".encode()),
    "novel": lambda call: Reply(reviewed(call, SECRET)),
    "slow": lambda call: Reply(delay=6),
    "partial": lambda call: Reply(reviewed(call) | {"items": reviewed(call)["items"][:1]}),
    "unchecked": lambda call: Reply(reviewed(call) | {"checked": False}),
    "silent": lambda call: Reply({"items": reviewed(call)["items"]}),
    "truncated": lambda call: Reply(finish="length"),
    "refused": lambda call: Reply(status=400, raw=call.text.encode()),
}


def first_rows_only(call):
    lines = call.data["lines"]
    return Reply(restored(lines[:-2])) if len(lines) > 2 else None


FAULTS = {
    ("refine", "nothing"): lambda call: Reply(f"Sorry, {SECRET}."),
    ("refine", "some"): lambda call: Reply(finish="length") if "Code: 100" in call.data["lines"][0] else None,
    ("refine", "invented"): lambda call: Reply({"columns": ["Code"], "rows": [["999"]]}),
    ("refine", "helped"): first_rows_only,
    ("refine", "unhelped"): lambda call: first_rows_only(call) or Reply(status=500, raw=SECRET.encode()),
    ("card", "cardless"): lambda call: Reply({"summary": SECRET}),
    ("card", "noise"): lambda call: None if "Clause 0" in call.text else Reply({"readable": False, "summary": SECRET}),
    ("card", "smudge"): lambda call: Reply({"readable": False, "summary": ""}) if "Clause 1" in call.text else None,
    ("review", "forbidden"): lambda call: Reply(reviewed(call, "block")),
    ("review", "sloppy"): lambda call: Reply(reviewed(call, "needs_fix")),
    ("embedding", "short"): lambda call: Reply([vector(text) for text in call.data[1:]]),
    **{("review", name): reply for name, reply in UNKNOWN.items()},
}


def faulty(call):
    name = next((name for step, name in FAULTS if step == call.step and f" {name} {SECRET}" in call.text), None)
    return FAULTS[call.step, name](call) if name else None


def test_only_whole_and_explicit_success_publishes(deployment, model):
    deployment.values |= model.settings("refine,card,review", embeddings=True)
    deployment.values |= {"chunk_size": 600, "retry_seconds": 0, "model_seconds": 3}
    model.fault = faulty
    tables = ["whole", "nothing", "some", "invented", "helped", "unhelped"]
    texts = ["clean", "cardless", "noise", "smudge", "forbidden", "sloppy", "short", *UNKNOWN]
    files = {f"{name}.pdf": table_pdf(f"{name} {SECRET}") for name in tables}
    files |= {f"{name}.md": prose(f"{name} {SECRET}", 3).replace("Clause", "# Terms\n\nClause") for name in texts}
    verdicts = run(deployment, files)

    assert {name: standings(each) for name, each in verdicts.items()} == {
        **{f"{name}.pdf": ["published", "published"] for name in ("whole", "helped", "unhelped")},
        **{f"{name}.pdf": ["published", *THRICE] for name in ("nothing", "some", "invented")},
        **{f"{name}.md": ["published"] for name in ("clean", "sloppy")},
        **{f"{name}.md": THRICE for name in ("cardless", "short")},
        **{f"{name}.md": ["review_unknown"] for name in UNKNOWN},
        "noise.md": ["garbled"],
        "smudge.md": ["incomplete"],
        "forbidden.md": ["review_blocked"],
    }
    assert {name: len(model.asked("review", f" {name} {SECRET}")) for name in UNKNOWN} == dict.fromkeys(UNKNOWN, 3)
    some, nothing = verdicts["some.pdf"][1], verdicts["nothing.pdf"][1]
    assert (some["state"], some["total_chunks"], some["succeeded_chunks"]) == ("fallback", 3, 2)
    assert some["failed_chunks"] == [{"number": 1, "reason": "refine_failed"}]
    assert (nothing["succeeded_chunks"], nothing["findings"]["gates"]["refine"]) == (0, "failed")
    gates = verdicts["whole.pdf"][1]["findings"]["gates"]
    assert {gates[step] for step in ("refine", "card", "review", "embedding")} == {"passed"}

    live = exported(deployment)
    assert live.keys() == {f"{name}.pdf" for name in tables} | {"clean.md", "sloppy.md"}
    assert all(chunk.embedding and chunk.metadata["card"] for chunks in live.values() for chunk in chunks)
    assert [chunk.metadata["review"] for chunk in live["clean.md"] + live["sloppy.md"]] == ["pass"] * 3 + [
        "needs_fix"
    ] * 3
    for name in tables:
        chunks = live[f"{name}.pdf"]
        assert {"refined" in chunk.metadata for chunk in chunks} == {name in ("whole", "helped", "unhelped")}
        assert sum(chunk.content.count("Code: ") for chunk in chunks) == 30
    for name in ("helped", "unhelped"):  # one supplement for each chunk, and no more
        assert len(model.asked("refine", f" {name} {SECRET}")) == 2 * len(live[f"{name}.pdf"])

    check_hold_queue(deployment, model)
    told = [json.dumps(verdicts), deployment.run("status", "--json").stdout]
    if deployment.on_kafka:
        [worker] = deployment.workers
        told += [worker.log.read_text(), urllib.request.urlopen(f"{worker.url}/metrics").read().decode()]
    else:
        done = deployment.run("retry", "--state", "held", metrics_file=(metrics := deployment.folder / "m.prom"))
        told += [done.stdout + done.stderr, metrics.read_text()]
    assert "Malformed" in told[2] and "malformed" in told[3]
    assert not [text for text in told if SECRET in text]


def check_hold_queue(deployment, model):
    def decide(*words):
        return {line["doc_id"]: line for line in deployment.lines(*words, "--wait", "--by", "night shift")}

    assert "smudge.md" in deployment.run("review", "list").stdout
    approved = decide("review", "approve", "smudge.md", "forbidden.md", "prose.md")
    assert standings(approved.values()) == ["published"] * 3
    assert approved["forbidden.md"]["findings"]["gates"]["review"] == "waived"
    kept = exported(deployment)["smudge.md"]
    assert [("Clause 1" in chunk.content, chunk.metadata["missing"]) for chunk in kept] == [
        (False, "1 broken passage")
    ] * 2

    assert decide("review", "reject", "slow.md")["slow.md"]["reason"] == "rejected"
    assert "slow.md" not in {line["doc_id"] for line in deployment.lines("review", "list")}
    model.fault = lambda call: None if call.step == "card" else faulty(call)
    assert decide("retry", "cardless.md")["cardless.md"]["state"] == "published"
    for line in deployment.lines("status", "smudge.md", "slow.md", "cardless.md"):
        [decision] = line["decisions"]
        assert decision["by"] == "night shift" and 0 < time.time() - decision["at"] < 300
    deployment.run("delete", "slow.md", "--wait")


def test_neither_a_bad_document_nor_a_cancel_nor_an_outage_harms_others(deployment, model):
    deployment.values |= model.settings("refine,card")
    deployment.values |= {"chunk_size": 300, "retry_seconds": 0, "model_concurrency": 2, "model_patience_seconds": 60}
    if deployment.on_kafka:
        deployment.values["model_patience_seconds"] = 0  # so that the worker's own waiting is what is tested

    model.fault = lambda call: Reply(status=500) if "poison" in call.text else Reply(delay=0.02)
    files = {"poison.txt": prose("poison")} | {f"{number}.txt": prose(f"file {number}") for number in range(29)}
    verdicts = run(deployment, files)
    assert standings(verdicts.pop("poison.txt")) == THRICE
    assert [standings(each) for each in verdicts.values()] == [["published"]] * 29
    assert [line["doc_id"] for line in deployment.lines("review", "list")] == ["poison.txt"]
    assert model.most_in_flight == 2

    cancelled = threading.Event()
    model.fault = lambda call: Reply(delay=not cancelled.wait(100)) if call.step == "refine" else None
    with ThreadPoolExecutor() as background:
        running = background.submit(run, deployment, {"table.pdf": table_pdf("heliotrope")})
        try:
            wait_for(lambda: len(model.asked("refine")) == 2, 90, "two calls in flight")
            calls = len(model.calls)
            deployment.submit({"uri": (deployment.inbox / "table.pdf").as_uri(), "doc_id": "table.pdf", "op": "cancel"})
        finally:
            cancelled.set()
        running.result()
    run(deployment, {"after.txt": prose("after")})  # its call queues behind whatever the table still wanted
    assert [call.step for call in model.calls[calls:]] == ["card"] and "after" in model.calls[-1].text
    [status] = deployment.lines("status", "table.pdf")
    chunks = exported(deployment)["table.pdf"]
    assert status["state"] == "cancelled" and len(chunks) > 2
    assert not any("refined" in chunk.metadata for chunk in chunks)

    model.stop()
    with ThreadPoolExecutor() as background:
        running = background.submit(run, deployment, {f"late{number}.txt": prose("late") for number in range(4)})
        wait_for(lambda: deployment.lines("status", "--state", "pending"), 60, "the documents to be claimed")
        time.sleep(3)
        model.start()
        assert [standings(each) for each in running.result().values()] == [["published"]] * 4
