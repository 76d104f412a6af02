"""A person's decisions, and the commands that take them."""

from docsluice.agents import decisions
from tests import pdf_files
from tests.fake_model import Reply, reviewed
from tests.models.documents import exported, run, standings
from tests.samples import CIPHERTEXT, prose


def test_approval_declares_the_missing_pages_and_holds_only_for_those_bytes(embedded, model):
    embedded.values |= model.settings("card") | {"chunk_size": 200}
    model.fault = lambda call: Reply({"readable": False, "summary": ""}) if "Smudge" in call.text else None
    pages = [pdf_files.lines(), pdf_files.scan(pdf_files.lines()), pdf_files.lines(), pdf_files.lines(["Smudge " * 9])]
    assert standings(run(embedded, {"a.pdf": pdf_files.pdf(*pages)})["a.pdf"]) == ["incomplete"]

    # Nobody has yet seen what the cards say, so the first approval does not cover that.
    assert standings(embedded.lines("review", "approve", embedded.inbox / "a.pdf")) == ["incomplete"]
    assert standings(embedded.lines("review", "approve", "--reason", "incomplete")) == ["published"]
    chunks = exported(embedded)["a.pdf"]
    [missing] = {chunk.metadata["missing"] for chunk in chunks}
    assert missing.startswith("page 2; 1 broken passage on page") and missing.endswith("4")
    assert not any("Smudge" in chunk.content for chunk in chunks)

    assert run(embedded, {"a.pdf": pdf_files.pdf(*pages)})["a.pdf"][0]["unchanged"]
    assert standings(run(embedded, {"a.pdf": pdf_files.pdf(*pages[:3])})["a.pdf"]) == ["incomplete"]


def test_approving_an_unknown_answer_does_not_approve_a_block(embedded, model):
    embedded.values |= model.settings("review")
    model.fault = lambda call: Reply("")
    run(embedded, {"a.txt": prose("a")})
    model.fault = lambda call: Reply(reviewed(call, "block"))
    assert standings(embedded.lines("review", "approve", "a.txt")) == ["review_blocked"]


def test_a_rejected_file_stays_rejected_until_it_changes_or_is_retried(embedded, model):
    embedded.values |= model.settings("review")
    model.fault = lambda call: Reply("")
    files = {"a.txt": prose("a"), "b.txt": prose("b")}
    run(embedded, files)
    assert "rejected 2 documents" in embedded.run("review", "reject", embedded.inbox).stdout
    model.fault = lambda call: None
    assert [standings(each) for each in run(embedded, files).values()] == [["rejected"]] * 2
    assert standings(run(embedded, {"a.txt": prose("mended")})["a.txt"]) == ["published"]
    assert standings(embedded.lines("retry", "--reason", "rejected")) == ["published"]


def test_a_decision_that_does_not_apply_changes_nothing(embedded):
    run(embedded, {"good.txt": prose("a"), "locked.pdf": CIPHERTEXT})
    error = embedded.run("review", "approve", "locked.pdf", status=1).stderr
    assert "cannot approve a document that is unreadable (encrypted)" in error
    assert "nothing to reject" in embedded.run("review", "reject", embedded.inbox, status=1).stderr
    embedded.run("review", "approve", status=2)
    with embedded.index() as index:
        before = index.get(["good.txt", "locked.pdf"])
        stale = {"good.txt": before["good.txt"].version - 1, "unknown": 1}
        assert all("has changed" in why for why in decisions.decide(index, stale, "retry", "someone", 0).values())
        assert index.get(before) == before and not before["locked.pdf"].decisions
