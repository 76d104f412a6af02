import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

import docsluice
from docsluice.agents import intake
from docsluice.schemas import json_schemas, settings
from docsluice.schemas.codec import Undecodable, convert
from docsluice.schemas.events import FileArrived, Job, Rank
from tests.samples import prose

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
OUTCOMES = {
    "요건정의서.xlsx": ("published", None),
    "stock.csv": ("published", None),
    "handbook.md": ("published", None),
    "supply-agreement.pdf": ("published", None),
    "계약서-DRM.hwp": ("unreadable", "encrypted"),
    "failed-download.pdf": ("unreadable", "header_mismatch"),
    "garbled.txt": ("unreadable", "garbled"),
    "cut-short.xlsx": ("unreadable", "corrupt"),
    "blank.pdf": ("unreadable", "no_text"),
    "word-xml.doc": ("unreadable", "unsupported"),
    "sheet-missing.xlsx": ("held", "incomplete"),
}
EXPECTED = {(EXAMPLES / name).as_uri(): outcome for name, outcome in OUTCOMES.items()}


def outcomes(lines):
    return {line["uri"]: (line["state"], line["reason"]) for line in lines}


def test_the_examples_show_every_outcome(store):
    del store.values["allow"]
    verdicts = store.lines("ingest", EXAMPLES, "--project", "acme")
    assert outcomes(verdicts) == outcomes(store.lines("status")) == EXPECTED
    for verdict in verdicts:
        jsonschema.validate(verdict, json.loads((ROOT / "schemas/verdict.v1.json").read_text()))

    inspected = store.lines("inspect", EXAMPLES)
    assert outcomes(inspected) == EXPECTED
    chunks = store.lines("export")
    assert sorted(c["content"] for c in chunks) == sorted(c["content"] for line in inspected for c in line["chunks"])
    assert {tuple(chunk) for chunk in chunks} == {("id", "content", "metadata")}

    found = store.run("search", "제출").stdout
    assert "요건정의서.xlsx (sheet 요건정의, rows 4-6)" in found
    assert "순번: 17 | 항목명: 서류 접수" in found
    assert "(page 2" in store.run("search", "invoices", "--project", "acme").stdout
    summary = store.run("ingest", EXAMPLES, "--strict", status=3).stdout
    assert "6 unreadable" in summary
    assert "coverage failed" in store.run("status", EXAMPLES / "sheet-missing.xlsx").stdout


@pytest.mark.parametrize(
    ("words", "status", "cause"),
    [
        ([], 2, "commands"),
        (["ingest"], 2, "PATH"),
        (["ingest", "nowhere"], 2, "nowhere"),
        (["ingest", ""], 2, "empty"),
        (["ingest", "inbox", "--chunk-size", "small"], 2, "chunk_size"),
        (["ingest", EXAMPLES, "--metadata", "[1]"], 2, "metadata"),
        (["ingest", EXAMPLES, "--metadata", '{"a": "\udcb0\udca1"}'], 2, "metadata"),
        (["inspect", "inbox", "--legibility", "klingon"], 2, "legibility"),
        (["status"], 1, "docsluice ingest"),
        (["rows", EXAMPLES / "요건정의서.xlsx", "--sheet", "other"], 2, "요건정의"),
        (["rows", EXAMPLES / "stock.csv", "--range", "9:2"], 2, "--range"),
        (["rows", EXAMPLES / "cut-short.xlsx"], 1, "corrupt"),
    ],
)
def test_mistakes_are_named(embedded, words, status, cause):
    message = embedded.run(*words, status=status).stderr
    assert cause in message
    assert "Traceback" not in message


def test_rows_come_from_the_original(embedded):
    embedded.write("dump.csv", "Id,Reading\n" + "".join(f"{n},{n * 3}\n" for n in range(1, 500)))
    rows = embedded.lines("rows", embedded.inbox / "dump.csv", "--range", "401:402", dumps="sample")
    assert rows == [{"row": 401, "text": "Id: 400 | Reading: 1200"}, {"row": 402, "text": "Id: 401 | Reading: 1203"}]


def test_a_file_name_cannot_drive_the_terminal(embedded):
    embedded.write("\x1b[2J.txt", prose("heliotrope"))
    embedded.run("ingest", embedded.inbox)
    assert "\ufffd[2J.txt" in embedded.run("search", "heliotrope").stdout


def test_flags_beat_variables_and_variables_beat_the_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("docsluice.toml").write_text('name = "file"\njobs = 1\nchunk_size = 300\n')
    monkeypatch.setenv("DOCSLUICE_NAME", "variable")
    monkeypatch.setenv("DOCSLUICE_JOBS", "2")
    loaded = settings.load({"name": "flag"})
    assert (loaded.name, loaded.jobs, loaded.chunk_size) == ("flag", 2, 300)


def test_the_published_schemas_are_current():
    for name, content in json_schemas.rendered().items():
        assert (ROOT / "schemas" / name).read_bytes() == content
    schema = json.loads((ROOT / "schemas/file-arrived.v1.json").read_text())
    jsonschema.validate({"uri": "file:///srv/docs/a.xlsx"}, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"uri": "file:///srv/docs/a.xlsx", "op": "move"}, schema)


def test_every_setting_is_documented():
    page = (ROOT / "docs/settings.md").read_text()
    assert [name for name in settings.Settings.__struct_fields__ if f"`{name}`" not in page] == []


def test_the_python_api():
    good, bad = docsluice.inspect_all([EXAMPLES / "stock.csv", str(EXAMPLES / "garbled.txt")])
    assert "Artikel: Dübel 8 mm | Menge: 350" in good.chunks[0].content
    assert (bad.state, bad.reason, bad.chunks) == (docsluice.State.UNREADABLE, docsluice.Reason.GARBLED, [])


def test_the_python_api_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(f"import docsluice\nprint(docsluice.inspect({str(EXAMPLES / 'stock.csv')!r}).state)")
    assert subprocess.check_output([sys.executable, script], text=True) == "published\n"


def test_a_plugin_reads_a_new_extension(embedded):
    embedded.add_readers(note="docsluice.readers.text:read")
    embedded.write("a.NOTE", prose("heliotrope"))
    assert [line["state"] for line in embedded.lines("ingest", embedded.inbox)] == ["published"]


def test_labels_outlast_a_plain_command_and_no_name_means_no_document(embedded):
    embedded.write("a.txt", "The supplier delivers every order within five working days.")
    embedded.run("send", "inbox", "--project", "p", "--metadata", f'{{"acl": ["x"], "id": {10**30}}}')
    embedded.run("send", "inbox")
    assert "empty" in embedded.run("delete", "", status=2).stderr  # as from a shell variable that is not set
    assert "no document is known" in embedded.run("status", os.fsdecode(b"\xb0\xe8.txt"), status=1).stderr
    [chunk] = embedded.lines("export")
    assert (chunk["metadata"]["project"], chunk["metadata"].get("acl")) == ("p", ["x"])


def test_only_a_sync_takes_up_other_documents_retries(embedded):
    """Any other command may have been started without the settings that those documents need, such as review."""
    other, late = embedded.write("other.txt", prose("other")), (embedded.folder / "inbox" / "late.txt").as_uri()
    embedded.submit(other)
    with embedded.index() as index:
        intake.admit(index, [Job(FileArrived(late), Rank(0, 1, 0, 0))], now=0)
    embedded.write("late.txt", prose("late"))
    assert [line["doc_id"] for line in embedded.lines("delete", other)] == [other]
    assert embedded.live() == {}
    embedded.run("ingest", embedded.inbox / "other.txt")
    assert embedded.live().keys() == {other, late}


@pytest.mark.parametrize("key", ["", " ", "a..b", "a.", "z." * 10 + "z"])
def test_a_metadata_key_that_no_index_could_hold_is_refused_with_its_event(key):
    with pytest.raises(Undecodable, match="key of metadata"):
        convert({"uri": "file:///a", "metadata": {key: 1}}, FileArrived)
