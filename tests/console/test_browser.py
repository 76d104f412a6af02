"""The console as a person uses it, in headless Chromium."""

import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from tests import pdf_files
from tests.console.running import TOKEN, chromium, console, half_scanned
from tests.samples import CIPHERTEXT, prose
from tests.servers import wait_for

MARKUP = "<script>alert(1)</script> & <b>bold</b>"


class Page:
    def __init__(self, browser):
        self.browser = browser

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(element => element.textContent)"
        return self.browser.execute_script(script, selector)

    def words(self, selector):
        return [" ".join(text.split()) for text in self.texts(selector)]

    def element(self, label, row=None):
        scope = f"//tr[.//bdi='{row}']" if row else ""
        kinds = "self::a or self::button or self::summary"
        return self.browser.find_element("xpath", f"{scope}//*[{kinds}][starts-with(normalize-space(), '{label}')]")

    def follow(self, label, row=None):
        """Click, and wait for the page that it leads to."""
        self.browser.execute_script("window.left = true")
        self.element(label, row).click()
        wait_for(lambda: self.browser.execute_script("return !window.left && document.readyState == 'complete'"))

    def type(self, name, text):
        self.browser.find_element("name", name).send_keys(text)


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    browser.get_log("browser")
    yield Page(browser)
    browser.delete_all_cookies()
    browser.get("about:blank")


def record(deployment, uri):
    with deployment.index() as index:
        return index.get([uri])[uri]


def test_browsing_shows_names_and_text_as_they_are(store, page, tmp_path):
    text = f"계약서는 월말까지 제출하여야 한다. {MARKUP}\n\n{prose('the lease', 3)}"
    files = {"<script>.txt": text, "=1+1.txt": prose("sums"), "<script>": CIPHERTEXT, "=1+1": CIPHERTEXT}
    uris = {name: store.write(name, content) for name, content in files.items()}
    store.submit(*({"uri": uri, "project": '"><i>가' if "script" in name else "acme"} for name, uri in uris.items()))
    with console(store) as site:
        page.browser.get(site.url)
        assert page.words(".tabs a")[:4] == ["All 4", "Published 2", "Unreadable 2", "Held 0"]
        assert sorted(page.texts(".file > a")) == sorted(files)
        assert page.texts("script, i") == []

        page.follow("Unreadable")
        assert page.texts(".file > a") == ["<script>", "=1+1"]
        name, why = (page.browser.find_element("css selector", f".file > {part}") for part in ("a", ".why"))
        assert why.text.startswith("unsupported") and why.rect["y"] >= name.rect["y"] + name.rect["height"] - 1
        assert why.value_of_css_property("color") == "rgba(192, 29, 29, 1)"

        page.element("All projects").click()
        page.follow('"><i>가')
        assert page.texts(".file > a") == ["<script>"]
        assert page.words(".tabs a")[:3] == ["All 2", "Published 1", "Unreadable 1"]

        page.type("q", "제출 sums")
        page.follow("Search")
        assert (page.texts(".chunk h3 a"), page.texts("mark")) == (["<script>.txt"], ["제출"])
        page.follow("<script>.txt")
        assert page.texts(".chunk > .text") == store.live()[uris["<script>.txt"]]
        assert MARKUP in page.texts(".chunk > .text")[0]
        assert page.texts("script, .text b") == []
        assert page.words("#gates dd")[:4] == ["passed"] * 4
        assert page.words("#revisions .badge") == ["published"]

        downloads = tmp_path / "downloads"
        page.browser.execute_cdp_cmd("Page.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(downloads)})
        page.element("Download original").click()
        [saved] = wait_for(lambda: list(downloads.glob("*.txt")), what="the download")
        assert saved.read_text() == text
        assert page.browser.get_log("browser") == []  # nothing failed to load, or was stopped by the policy


def test_the_hold_queue(deployment, page):
    uris = {name: deployment.write(f"{name}.pdf", half_scanned(name)) for name in ("alpha", "beta", "gamma", "delta")}
    deployment.submit(*uris.values())

    def becomes(name, state):
        wait_for(lambda: record(deployment, uris[name]).status.state == state, 120, f"{name} to be {state}")

    with console(deployment, console_token=TOKEN) as site:
        page.browser.get(f"{site.url}?state=held")
        page.type("name", "당직자")
        page.type("token", TOKEN)
        page.follow("Sign in")
        assert page.words("[aria-current=page]") == ["Held 4"]

        page.follow("Preview", row="alpha.pdf")
        shown = wait_for(lambda: page.texts(".chunk > .text"), what="the preview")
        assert "This page of alpha" in shown[0] and deployment.live() == {}
        page.follow("Approve")
        wait_for(lambda: page.words(".heading .badge") == ["published"], 120, "the page to refresh itself")
        assert page.texts(".chunk > .text") == shown == deployment.live()[uris["alpha"]]
        assert page.words("#decisions li")[0].startswith("approve by 당직자")
        assert page.words("#revisions .badge") == ["published", "held"]

        page.browser.get(f"{site.url}?state=held")
        page.follow("Reject", row="beta.pdf")
        assert page.words(".notice") == ["1 document rejected."]

        for name in ("beta", "gamma", "delta"):
            deployment.write(f"{name}.pdf", half_scanned(name) if name == "delta" else whole(name))
        page.browser.get(f"{site.url}?state=held")
        page.browser.find_element("css selector", "[aria-label='Select gamma.pdf']").click()
        page.follow("Retry selected")
        becomes("gamma", "published")
        assert record(deployment, uris["delta"]).decisions == []

        deployment.write("delta.pdf", whole("delta"))
        page.browser.get(f"{site.url}?state=held")
        page.follow("Retry all 1")
        becomes("delta", "published")
        assert record(deployment, uris["beta"]).status.reason == "rejected"


def whole(marker):
    return pdf_files.pdf(pdf_files.lines([f"All of {marker} can be read.", *pdf_files.PROSE]))


def test_a_form_on_another_site_approves_nothing(embedded, page, tmp_path):
    uri = embedded.write("held.pdf", half_scanned("held"))
    embedded.submit(uri)
    before = record(embedded, uri)
    other = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=other.serve_forever, daemon=True).start()
    with other, console(embedded) as site:
        button = f"<button name=approve value='{before.version}:{quote(uri)}'>Win</button>"
        (tmp_path / "index.html").write_text(f"<form method=post action='{site.url}decide'>{button}</form>")
        for host in ("localhost", "127.0.0.1"):  # another site, then only another port
            page.browser.get(f"http://{host}:{other.server_port}/")
            page.follow("Win")
            assert page.words("h1") == ["Forbidden"]
        other.shutdown()
    assert record(embedded, uri) == before
