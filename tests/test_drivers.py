"""The main job, as users meet it, held to the same tests on both drivers."""

from tests.samples import CIPHERTEXT, prose
from tests.servers import wait_for


def test_a_document_through_its_life(deployment):
    deployment.values["chunk_size"] = 200
    uri = deployment.write("계약서.txt", prose("heliotrope", 3))
    event = {"uri": uri, "doc_id": "erp:1", "project": "acme", "metadata": {"acl": ["all"]}}

    verdict = deployment.submit(event)["erp:1"]
    assert (verdict["state"], verdict["total_chunks"], verdict["succeeded_chunks"]) == ("published", 3, 3)
    assert deployment.submit(event)["erp:1"]["unchanged"]

    deployment.write("계약서.txt", prose("marigold", 2))
    assert deployment.submit(event)["erp:1"]["live_chunks"] == 2
    assert not deployment.lines("search", "heliotrope")
    assert [hit["metadata"]["uri"] for hit in deployment.lines("search", "계약")] == [uri, uri]

    # The new file is unreadable, yet its tighter ACL must hold for the text that stays.
    deployment.write("계약서.txt", CIPHERTEXT)
    verdict = deployment.submit(event | {"metadata": {"acl": ["finance"]}})["erp:1"]
    assert (verdict["state"], verdict["reason"], verdict["live_chunks"]) == ("unreadable", "encrypted", 2)
    chunks = deployment.lines("export")
    assert [("marigold" in chunk["content"], chunk["metadata"]["acl"]) for chunk in chunks] == [(True, ["finance"])] * 2

    assert [line["state"] for line in deployment.lines("delete", "erp:1", "--wait")] == ["deleted"]
    assert deployment.lines("export") == []
    [status] = deployment.lines("status")
    assert (status["state"], status["project"], status["metadata"]) == ("deleted", "acme", {"acl": ["finance"]})
    assert (deployment.inbox / "계약서.txt").read_bytes() == CIPHERTEXT
    with deployment.index() as index:
        wait_for(lambda: not list(index.hidden()), 30, "the sweep")


def test_bad_events_block_no_other(deployment, tmp_path):
    deployment.values["retry_seconds"] = 0
    (tmp_path / "secret.txt").write_text(prose("secret"))
    (deployment.inbox / "link.txt").symlink_to(tmp_path / "secret.txt")
    good, old = deployment.write("good.txt", prose("good")), deployment.write("old.txt", prose("old"))
    deployment.submit(
        {"uri": (deployment.inbox / "link.txt").as_uri(), "doc_id": "link"},
        {"uri": f"{deployment.inbox.as_uri()}/../secret.txt", "doc_id": "dots"},
        {"uri": "https://example.invalid/a.txt", "doc_id": "web"},
        {"uri": (deployment.inbox / "gone.txt").as_uri(), "doc_id": "gone"},
        {"uri": good, "doc_id": "good", "sequence": 7},
        {"uri": good, "doc_id": "cancelled", "op": "cancel", "sequence": 2},
    )
    late = deployment.submit({"uri": old, "doc_id": "good", "sequence": 6}, {"uri": old, "doc_id": "cancelled"})
    assert [verdict["state"] for verdict in late.values()] == ["superseded", "superseded"]

    def standings():
        return {line["doc_id"]: (line["state"], line["reason"]) for line in deployment.lines("status")}

    wait_for(lambda: standings()["gone"][0] == "held", 60, "the third failure")
    assert standings() == {
        "link": ("held", "not_allowed"),
        "dots": ("held", "not_allowed"),
        "web": ("held", "not_allowed"),
        "gone": ("held", "repeated_failure"),
        "good": ("published", None),
        "cancelled": ("cancelled", None),
    }
    assert deployment.live() == {"good": [prose("good")]}


def test_send_follows_its_files_to_their_verdicts(deployment):
    deployment.start()
    deployment.write("a.txt", prose("a"))
    deployment.write("b.pdf", CIPHERTEXT)
    lines = deployment.lines("send", deployment.inbox, "--project", "acme", "--strict", status=3)
    assert [(line["state"], line["project"]) for line in lines] == [("published", "acme"), ("unreadable", "acme")]
