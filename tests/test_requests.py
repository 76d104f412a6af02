import csv
import io
import time

import openpyxl
import pytest
from python_calamine import CalamineWorkbook

from docsluice.agents.decisions import decide
from docsluice.request_list import requests
from docsluice.request_sheets import as_csv, as_xlsx
from docsluice.request_wording import explain
from docsluice.schemas.events import FileArrived, Job, Rank, Status
from docsluice.schemas.records import Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import REASONS, Reason, State
from tests.console.running import half_scanned
from tests.samples import CIPHERTEXT, prose

LOCKED = Status(State.UNREADABLE, Reason.ENCRYPTED)


def rows_of(saved):
    """As a reader other than the library that wrote it sees them."""
    return CalamineWorkbook.from_filelike(io.BytesIO(saved)).get_sheet_by_index(0, load_merged_cells=False).to_python()


def listed(deployment, *uris, allow=""):
    with deployment.index() as index:
        index.put([Record(Job(FileArrived(uri), Rank(0, 0, 0, 0)), LOCKED, 1e9, 1e9, version=1) for uri in uris])
        return requests(index, Settings(allow=allow))


def test_entries_stay_until_a_good_copy_arrives(store):
    locked, partial = store.write("2026/잠김.txt", CIPHERTEXT), store.write("partial.pdf", half_scanned("partial"))
    ours = [locked, partial, store.write("good.txt", prose("good")), "file:///outside/allowed/folders.txt"]
    theirs = {"uri": store.write("theirs.txt", CIPHERTEXT), "project": "other"}
    store.submit(theirs, *({"uri": uri, "project": "acme"} for uri in ours))
    before = store.lines("requests", "--project", "acme")
    assert [(line["doc_id"], line["file"], line["state"], line["reason"]) for line in before] == [
        (locked, "2026/잠김.txt", "unreadable", "encrypted"),
        (partial, "partial.pdf", "held", "incomplete"),
    ]
    assert "page 2" in before[1]["problem"]
    assert "(페이지 2)" in store.run("requests", language="ko").stdout

    store.write("2026/잠김.txt", prose("unlocked"))
    store.submit({"uri": locked, "project": "acme"}, {"uri": partial, "project": "acme"})
    with store.index() as index:
        assert decide(index, {partial: index.get([partial])[partial].version}, "reject", "ops", time.time())
    assert store.lines("requests", "--project", "acme") == before[1:]


def test_files_for_a_customer_hold_nothing_of_the_server_or_of_others(embedded):
    embedded.submit(
        *({"uri": embedded.write(f"{name}.pdf", CIPHERTEXT), "project": name} for name in ("acme", "rival"))
    )
    embedded.run("requests", "--project", "acme", "--xlsx", "acme.xlsx", language="ko")
    rows = rows_of((embedded.folder / "acme.xlsx").read_bytes())
    assert [row[0] for row in rows[3:]] == ["파일", "acme.pdf"]
    assert "DRM" in rows[4][1] and "rival" not in str(rows) and "inbox" not in str(rows)

    both = embedded.run("requests", "--csv")
    assert both.stdout.startswith("\ufeffProject,File,") and "2 projects" in both.stderr
    assert "acne" in embedded.run("requests", "--project", "acne", status=2).stderr


@pytest.mark.parametrize(
    ("uris", "allow", "files"),
    [
        (["file:///srv/docs/a.pdf"], "", ["a.pdf"]),
        (["file:///mnt/nas/clients/acme/a.pdf"], "", ["acme/a.pdf"]),
        (["file:///srv/nas/acme/1/a.pdf", "file:///srv/nas/acme/2/a.pdf"], "/", ["acme/1/a.pdf", "acme/2/a.pdf"]),
        (["file:///srv/nas/acme/1/a.pdf", "file:///srv/nas/acme/b.pdf"], "/srv/nas/acme/", ["1/a.pdf", "b.pdf"]),
        (["file:///srv/docs/a.pdf", "/home/me/b.pdf", "s3://bucket/in/c.pdf"], "", ["a.pdf", "b.pdf", "in/c.pdf"]),
        (["file:///a.pdf"], "", ["a.pdf"]),
    ],
)
def test_a_file_is_named_without_the_servers_folders(embedded, uris, allow, files):
    assert [request.file for request in listed(embedded, *uris, allow=allow)] == files


def test_names_stay_text(embedded):
    names = ["%0B=1%00%EF%BF%BF", "%20=1", "+1", "-1", "=1+1", "@A1", "_x0041_", "a;=1", "#N-A", '계약,"서"']
    entries = listed(embedded, *(f"file:///srv/docs/{name}" for name in names))
    odd = "\ufffd=1\ufffd\ufffd"

    raw = as_csv(entries, "ko")
    assert raw.startswith(b"\xef\xbb\xbf")
    cells = [row[0] for row in csv.reader(io.StringIO(raw.decode("utf-8-sig")))]
    assert cells == ["파일", odd, "' =1", "#N-A", "'+1", "'-1", "'=1+1", "'@A1", "_x0041_", "a;'=1", '계약,"서"']

    saved = as_xlsx(entries, "en")
    assert {cell.data_type for cell in openpyxl.load_workbook(io.BytesIO(saved)).active["A"][4:]} == {"s"}
    rows = rows_of(saved)[4:]
    assert [row[0] for row in rows] == [odd, *(entry.file for entry in entries[1:])]
    assert rows[0][3] == entries[0].since.date()


def test_an_empty_list_says_so():
    sheet = openpyxl.load_workbook(io.BytesIO(as_xlsx([], "en"))).active
    assert sheet["A2"].value == "No file needs to be sent again."


@pytest.mark.parametrize("language", ["en", "ko"])
def test_every_reason_that_a_better_file_would_mend_has_its_own_words(language):
    worded = {reason: words.problem for reason in Reason if (words := explain(reason, "pages 2-3", language))}
    assert set(worded) == {*REASONS[State.UNREADABLE], Reason.INCOMPLETE}
    assert len(set(worded.values())) == len(worded)
    assert {problem.isascii() for problem in worded.values()} == {language == "en"}


@pytest.mark.parametrize(
    ("missing", "english", "korean"),
    [
        ("", "read.", "없습니다."),
        ("slides 2, 5-7", "read: slides 2, 5-7.", "없습니다(슬라이드 2, 5-7)."),
        ('sheet 2 ("page 3 (old)")', 'read: sheet 2 ("page 3 (old)").', '없습니다(시트 2 ("page 3 (old)")).'),
        ("page 2; 3 broken passages on page 9", "read: page 2; page 9.", "없습니다(페이지 2; 페이지 9)."),
    ],
)
def test_an_incomplete_file_names_what_is_missing(missing, english, korean):
    assert explain(Reason.INCOMPLETE, missing, "en").problem.endswith(english)
    assert explain(Reason.INCOMPLETE, missing, "ko").problem.endswith(korean)


def test_a_moved_file_is_asked_for_once(embedded):
    new = Record(Job(FileArrived("file:///in/new.pdf"), Rank(0, 0, 0, 0)), LOCKED, 2e9, 2e9, version=1)
    old = Record(Job(FileArrived(new.doc_id, "file:///in/old.pdf"), new.job.rank), LOCKED, 2e9, 1e9, version=1)
    with embedded.index() as index:
        index.put([new, old])
        assert [(each.file, each.since.timestamp()) for each in requests(index, Settings())] == [("new.pdf", 1e9)]
