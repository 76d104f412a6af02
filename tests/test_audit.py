import hashlib
import json
import shutil
import subprocess
import sys
import uuid

import pytest
from opensearchpy import OpenSearch, helpers

from tests.corpus import CASES
from tests.gates.test_legibility import CHINESE, ENGLISH, GARBLED, KOREAN

HANJA, SHIFTED = GARBLED["hanja"][1], GARBLED["rot13"][1]


def docsluice(*words, status=0, stdin=None):
    command = [sys.executable, "-c", "import sys; from docsluice.cli import main; sys.exit(main())", *map(str, words)]
    done = subprocess.run(command, capture_output=True, encoding="utf-8", input=stdin)
    assert done.returncode == status, done.stderr
    return done


def listed(*words, **options):
    lines = docsluice("audit", "--json", *words, **options).stdout.split("\n")
    return {line["document"].rpartition("/")[2]: line for line in map(json.loads, filter(None, lines))}


def export(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8-sig")
    return path


def chunk(document, text):
    return {"content": text, "metadata": {"doc_id": document}}


def snapshot(folder):
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def inbox(tmp_path):
    folder = tmp_path / "inbox"
    folder.mkdir()
    for name in ["symbol-bullets.docx", "random-hanja.docx", "one-garbled-page.pdf", "user-password.pdf"]:
        shutil.copy(CASES / name, folder)
    return folder


def test_a_folder_is_audited_and_left_alone(inbox, monkeypatch):
    monkeypatch.chdir(inbox)
    before = snapshot(inbox)
    found = listed(".")
    assert {name: line["reason"] for name, line in found.items()} == {
        "random-hanja.docx": "garbled",
        "one-garbled-page.pdf": "incomplete",
        "user-password.pdf": "encrypted",
    }
    assert "page 4" in found["one-garbled-page.pdf"]["detail"]
    assert "zbwwsply" in found["one-garbled-page.pdf"]["sample"]
    assert snapshot(inbox) == before


def test_comparing_profiles_on_files_lists_only_what_changes(inbox):
    found = listed(inbox, "--compare", "ko-en")
    assert found.keys() == {"one-garbled-page.pdf"}
    assert found["one-garbled-page.pdf"]["compared"] == {"profile": "ko-en", "reason": None}


def test_an_export_is_grouped_by_document(tmp_path):
    chunks = [chunk("a", ENGLISH), chunk("b", HANJA), chunk("c", KOREAN), chunk("b", KOREAN), chunk("b", SHIFTED)]
    found = listed(export(tmp_path / "x.JSONL", *chunks), "--strict", status=3)
    assert found.keys() == {"b"}
    assert (found["b"]["chunks"], found["b"]["garbled_chunks"], found["b"]["sample"]) == (3, 2, HANJA[:120])
    assert not listed("-", "--strict", stdin=json.dumps(chunks[0]))


def test_changes_are_shown_in_both_directions(tmp_path):
    path = export(tmp_path / "x.jsonl", chunk("zh", CHINESE * 2), chunk("rot", SHIFTED), chunk("both", HANJA))
    found = listed(path, "--compare", "ko-en")
    assert {name: (line["reason"], line["compared"]["reason"]) for name, line in found.items()} == {
        "zh": (None, "garbled"),
        "rot": ("garbled", None),
    }
    assert listed(path, "--compare", "default,rare_cjk=0.95").keys() == {"both"}
    assert "2 verdicts would change" in docsluice("audit", path, "--compare", "ko-en").stdout


@pytest.mark.parametrize(
    "record",
    [
        {"a": {"b": HANJA}, "id": 7},
        {"a.b": HANJA, "id": [7]},
        {"a": [{"b": ENGLISH}, {"b": [None, HANJA]}], "id": "7"},
    ],
    ids=["nested", "dotted-key", "arrays"],
)
def test_fields_are_found_as_opensearch_finds_them(tmp_path, record):
    assert listed(export(tmp_path / "x.jsonl", record), "--text-field", "a.b", "--doc-field", "id").keys() == {"7"}


def test_what_was_not_judged_is_counted(tmp_path):
    path = export(tmp_path / "x.jsonl", chunk("a", "short"), {"content": None}, {"content": HANJA}, [1])
    told = docsluice("audit", path).stdout
    assert "1 document too short to judge" in told
    assert "1 record not judged: no text in 'content'" in told
    assert "1 record taken as separate documents" in told
    assert f"1 line not judged: not JSON, first at {path}:4" in told


def test_text_cannot_drive_the_terminal_or_break_the_output(tmp_path):
    path = export(tmp_path / "x.jsonl", chunk("\x1b[2J\nname\ud800", "\x1b]0;x\x07\x9b\u202e\udc00" + HANJA))
    told = docsluice("audit", path).stdout
    assert r"\x1b]0;x\x07\x9b\u202e\udc00" in told
    assert told.replace("\n", "").isprintable()
    assert len(listed(path)) == 1


def test_mistakes_are_explained(tmp_path):
    path = export(tmp_path / "x.jsonl", {"text": HANJA})
    assert "set --text-field" in docsluice("audit", path, status=1).stderr
    assert "no signal 'nois'" in docsluice("audit", path, "--compare", "default,nois=1", status=2).stderr
    assert "either paths or" in docsluice("audit", path, "--index", "x", status=2).stderr
    path.write_text('[\n"an array"\n]')
    assert "not JSON Lines" in docsluice("audit", path, status=1).stderr


def audit_what_a_lax_profile_let_in(inbox, *store):
    docsluice("ingest", inbox, "--legibility", "ko-en", "--ocr", "off", *store)
    found = listed(*store)
    assert found.keys() == {"one-garbled-page.pdf"}
    assert "shifted" in found["one-garbled-page.pdf"]["detail"]


def test_our_embedded_index(inbox, tmp_path):
    audit_what_a_lax_profile_let_in(inbox, "--data", tmp_path / "data")


@pytest.fixture
def server(opensearch):
    client, name = OpenSearch(opensearch, timeout=60), f"audit-{uuid.uuid4().hex[:8]}"
    yield client, name
    for index in client.indices.get(index=f"{name}*"):
        client.indices.delete(index=index)


def test_our_index_in_opensearch(inbox, tmp_path, opensearch, server):
    audit_what_a_lax_profile_let_in(inbox, "--opensearch", opensearch, "--name", server[1], "--data", tmp_path / "data")


def test_anyones_index_is_read_to_its_last_page(opensearch, server):
    client, name = server
    planted = {3: HANJA, 2500: SHIFTED, 4499: "\ud800" + GARBLED["control"][1]}
    records = (
        json.dumps({"body": {"text": planted.get(n, KOREAN)}, "file": {"name": f"doc-{n // 10}"}}) for n in range(4500)
    )
    client.indices.create(index=name, body={"settings": {"number_of_shards": 2}, "mappings": {"dynamic": False}})
    helpers.bulk(client, records, index=name, chunk_size=5000, refresh=True)
    words = ["--opensearch", opensearch, "--index", name, "--text-field", "body.text", "--doc-field", "file.name"]
    assert listed(*words).keys() == {"doc-0", "doc-250", "doc-449"}
    assert "450 documents in 4,500 chunks" in docsluice("audit", *words).stdout
    assert "set --text-field" in docsluice("audit", *words[:4], status=1).stderr
    stats = client.indices.stats(index=name)["_all"]["primaries"]
    assert (stats["indexing"]["index_total"], stats["search"]["scroll_current"]) == (4500, 0)


def test_records_that_are_mostly_vectors(opensearch, server):
    client, name = server
    client.indices.create(index=name, body={"mappings": {"dynamic": False}})
    for key, text in {"good": ENGLISH, "bad": HANJA}.items():
        client.index(index=name, id=key, body={"a.b": text, "vector": [0.123456] * 1024}, refresh=True)
    words = ["--opensearch", opensearch, "--index", name, "--text-field", "a.b", "--doc-field", "_id"]
    assert listed(*words).keys() == {"bad"}


def test_a_missing_index_is_an_error_and_an_empty_one_is_not(opensearch, server):
    client, name = server
    for missing in (name, f"{name}*"):
        assert "no index" in docsluice("audit", "--opensearch", opensearch, "--index", missing, status=1).stderr
    client.indices.create(index=name)
    assert "0 documents" in docsluice("audit", "--opensearch", opensearch, "--index", name).stdout


def test_a_document_is_counted_whole_across_batches(tmp_path):
    texts = [HANJA if number in (5, 2500, 4400) else KOREAN for number in range(4500)]
    export = tmp_path / "chunks.jsonl"
    export.write_text("".join(json.dumps({"content": text, "metadata": {"doc_id": "a"}}) + "\n" for text in texts))
    [suspect] = listed(export).values()
    assert (suspect["chunks"], suspect["garbled_chunks"]) == (4500, 3)
