"""The console's guards, limits and paging, over plain HTTP."""

import html
import io
import re
from urllib.parse import quote

import openpyxl
import pytest
from aiohttp.test_utils import make_mocked_request
from msgspec.structs import replace

from docsluice.console import access
from docsluice.console.rendering import excerpt
from docsluice.schemas.events import FailedChunk, Status
from docsluice.schemas.records import Record
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import Failure, Reason, State, UsageError
from tests.console.running import TOKEN, console, half_scanned
from tests.corpus import CASES
from tests.fake_model import FakeModel, Reply
from tests.samples import CIPHERTEXT, job, prose
from tests.servers import wait_for

PRIVATE = ("/", "/document", "/search", "/original", "/requests.xlsx")
APPROVAL = re.compile(r'name="(approve)" value="([^"]+)"')


def chunks_on(page):
    return re.findall(r'(?s)<div class="text" dir="auto">(.*?)</div>', page)


def preview(site, doc_id):
    return wait_for(
        lambda: "Reading the file" not in (page := site.get("/document", id=doc_id, preview=1).text) and page
    )


def pages(site, path):
    """Follow "next" to the end."""
    while path:
        page = site.get(path.removeprefix(".") + "&").text
        yield page
        path = html.unescape("".join(re.findall(r'rel="next" href="([^"]+)"', page)))


@pytest.mark.parametrize(
    "values",
    [
        {"console_host": "0.0.0.0"},
        {"console_host": "::"},
        {"console_host": ""},
        {"console_host": "docs.example", "console_token": " "},
        {"console_names": "docs.example"},
        {"console_token": "short"},
    ],
)
def test_anything_but_loopback_needs_a_real_token(values):
    with pytest.raises(UsageError, match="DOCSLUICE_CONSOLE_TOKEN"):
        access.Access(Settings(**values))


def test_a_session_ends_with_time_or_with_the_token(monkeypatch):
    ours = access.Access(Settings(console_token=TOKEN))

    def person(session, of=ours):
        return of.person(make_mocked_request("GET", "/", {"Cookie": f"{access.COOKIE}={session}"}))

    assert person(ours.session("ops:1")) == "ops:1 (console)"
    assert person(ours.session("ops").replace("ops", "root")) is None
    assert person(ours.session("ops"), of=access.Access(Settings(console_token=TOKEN + "2"))) is None
    monkeypatch.setattr(access, "SESSION_SECONDS", -1)
    assert person(ours.session("ops")) is None


def test_with_a_token_nothing_is_shown_or_done_without_it(embedded):
    uri = embedded.write("salaries.txt", prose("salaries"))
    embedded.submit(uri)
    bearer = {"Authorization": f"Bearer {TOKEN}"}
    with console(embedded, console_token=TOKEN, console_names="Docs.example") as site:
        for path in PRIVATE:
            assert site.get(path, id=uri).status == 401
            assert site.get(path, {"Authorization": "Bearer wrong"}, id=uri).status == 401
            assert site.get(path, bearer, id=uri).status == 200
        assert site.post("/decide", {"retry": f"2:{quote(uri)}"}).status == 401
        assert site.post("/retry-all?state=held", {}).status == 401
        assert site.post("/sign-in", {"token": "틀림"}).status == 401

        signed_in = site.post("/sign-in", {"token": TOKEN, "wanted": "//other.example/"})
        assert signed_in.headers["Location"].startswith("./")
        assert "HttpOnly" in signed_in.headers["Set-Cookie"] and TOKEN not in signed_in.headers["Set-Cookie"]

        assert site.get("/", bearer | {"Host": "docs.example:443"}).status == 200
        assert site.get("/", bearer | {"Host": "other.example"}).status == 421
        assert site.get("/healthz", {"Host": "other.example"}).text == "ok\n"


def test_foreign_hosts_other_sites_and_stale_pages_change_nothing(embedded):
    uri = embedded.write("held.pdf", half_scanned("held"))
    embedded.submit(uri)
    with console(embedded) as site, embedded.index() as index:
        for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example", "0.0.0.0", "[", ""):
            assert site.get("/", {"Host": host}).status == 421
        assert site.get("/", {"Host": "[::1]:8642"}).status == 200
        assert site.get("/original", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "script"}, id=uri).status == 403
        assert site.get("/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}).status == 200
        assert "default-src 'none'" in site.get("/nowhere").headers["Content-Security-Policy"]

        stale = {"approve": f"{index.get([uri])[uri].version}:{quote(uri)}"}
        for headers in ({}, {"Origin": "null"}, {"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"}):
            assert site.post("/decide", stale, headers).status == 403
        assert site.get("/decide", **stale).status == 405
        for form in ({}, {"approve": "x:y"}, stale | {"reject": stale["approve"]}):
            assert site.post("/decide", form).status == 400
        assert site.post("/retry-all?state=published", {}).status == 400
        assert [site.get("/", state="lost").status, site.get("/document", id="lost").status] == [400, 404]

        embedded.write("held.pdf", half_scanned("another file"))
        page = preview(site, uri)
        assert "has changed since it was read" in page and "another file" not in page
        embedded.submit(uri)
        refusal = site.post("/decide", stale)
        assert refusal.status == 409 and "has changed since it was shown" in refusal.text
        assert index.get([uri])[uri].decisions == []


def test_downloads_are_attachments_from_allowed_places(embedded, tmp_path):
    page = f"<html><script>alert(1)</script><p>{prose('a page')}</p></html>"
    uri, gone = embedded.write('보고서 "1"\n.html', page), embedded.write("gone.txt", prose("gone"))
    swapped, locked = embedded.write("swapped.txt", prose("swapped")), embedded.write("locked.pdf", CIPHERTEXT)
    embedded.submit(uri, swapped, locked, gone)
    embedded.submit({"uri": gone, "op": "delete"})
    (tmp_path / "secret").write_text("not a document")
    (embedded.inbox / "swapped.txt").unlink()
    (embedded.inbox / "swapped.txt").symlink_to(tmp_path / "secret")

    with console(embedded, allow="") as site:
        reply = site.get("/original", id=uri)
        assert (reply.text, reply.headers["Content-Type"]) == (page, "application/octet-stream")
        assert reply.headers.get_content_disposition() == "attachment"
        assert reply.headers.get_filename() == '보고서 "1"\ufffd.html'
        assert [site.get("/original", id=each).status for each in (locked, swapped, gone)] == [200, 409, 403]
        assert site.get("/original", id=(tmp_path / "secret").as_uri()).status == 404
        workbook = openpyxl.load_workbook(io.BytesIO(site.get("/requests.xlsx").body))
        assert workbook.active["A5"].value == "inbox/locked.pdf"
        assert "encrypted" in site.get("/search", q=embedded.inbox / "locked.pdf").text
    with console(embedded) as site:
        assert [site.get("/original", id=each).status for each in (uri, swapped)] == [200, 403]
    with console(embedded, allow="", kafka="127.0.0.1:1") as site:  # never asked: reading needs no broker
        assert site.get("/original", id=uri).status == 403


def test_paging_reaches_every_document_and_chunk_once(store):
    store.values["chunk_size"] = 200
    long = {"uri": store.write("long.txt", prose("long", 120)), "doc_id": "가 &#+%\n" * 1000, "project": "acme"}
    store.submit(long)
    failed = Status(State.FALLBACK, Reason.CHUNK_FAILED, "", 9, 7, [FailedChunk(n, Failure.MISSING) for n in (3, 8)])
    records = [Record(job(1, f"doc{number:03}"), failed, 1, 1, version=1) for number in range(101)]
    with console(store) as site, store.index() as index:
        index.put([*records, replace(records[0], job=job(1, "other", project="acme"))], wait=True)
        listed = [re.findall(r"<bdi>(\w+)\.txt", page) for page in pages(site, "/?state=fallback&project=")]
        assert list(map(len, listed)) == [50, 50, 1]
        assert [name for page in listed for name in page] == [record.doc_id for record in records]
        assert "<dt>missing</dt><dd>3, 8</dd>" in site.get("/document", id="doc000").text

        shown = "".join(pages(site, f"/document?id={quote(long['doc_id'])}"))
        assert chunks_on(shown) == store.live()[long["doc_id"]]


def test_an_excerpt_marks_words_and_escapes_the_rest():
    assert excerpt("a <b> & AMP", "amp b) (") == "a &lt;<mark>b</mark>&gt; &amp; <mark>AMP</mark>"
    assert "<mark>needle</mark>" in excerpt("hay " * 500 + "needle", "needle")


def test_a_preview_is_what_approval_publishes(embedded):
    text = f"{prose('sound', 20)}\n\n{prose('spoilt')}"
    garbled = embedded.write("garbled.docx", (CASES / "random-hangul.docx").read_bytes())
    with FakeModel() as model:
        model.fault = lambda call: Reply({"readable": False, "summary": "Broken"}) if "spoilt" in call.text else None
        embedded.values |= model.settings("card") | {"chunk_size": 200}
        uri = embedded.write("partly.txt", text)
        assert embedded.submit(uri, garbled)[uri]["reason"] == "incomplete"
        with console(embedded) as site:
            page = preview(site, uri)
            assert len(chunks_on(page)) == 20 and "spoilt" not in page
            assert site.post("/decide", dict(APPROVAL.findall(page))).status == 303
            assert wait_for(embedded.live) == {uri: chunks_on(page)}

            assert not APPROVAL.search(site.get("/document", id=garbled).text)
            assert APPROVAL.search(preview(site, garbled))
