"""A console in a process of its own, and headless Chromium to look at it."""

import http.client
import os
import re
import shutil
import subprocess
from contextlib import closing, contextmanager
from typing import NamedTuple
from urllib.parse import urlencode

from tests import pdf_files
from tests.deployment import COMMAND
from tests.servers import require

TOKEN = "a-token-for-tests-only"


def half_scanned(marker):
    """A PDF that is held as incomplete while OCR is off."""
    readable = pdf_files.lines([f"This page of {marker} can be read.", *pdf_files.PROSE])
    return pdf_files.pdf(readable, pdf_files.scan(pdf_files.lines()))


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()


class Console(NamedTuple):
    url: str

    @property
    def host(self):
        return self.url.split("/")[2]

    def get(self, path, headers=(), **query):
        return self._ask("GET", f"{path}?{urlencode(query)}", None, dict(headers))

    def post(self, path, form, headers=None):
        """As one of its own pages would, unless `headers` are given."""
        headers = {"Origin": self.url.rstrip("/")} if headers is None else headers
        return self._ask("POST", path, urlencode(form, doseq=True), headers)

    def _ask(self, method, path, body, headers):
        with closing(http.client.HTTPConnection(self.host, timeout=120)) as connection:
            connection.request(method, path, body, headers)
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read())


@contextmanager
def console(deployment, **overrides):
    environment = deployment.environment(console_port=0, **overrides)
    with subprocess.Popen([*COMMAND, "console"], env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Console(re.search(r"http://\S+", process.stdout.readline())[0])
            process.terminate()
            assert process.wait(60) == 0
        finally:
            process.kill()


@contextmanager
def chromium():
    from selenium import webdriver

    require("chromium", "chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = ["no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"]
    flags = ["headless", "disable-gpu", "disable-quic", "disable-dev-shm-usage", "window-size=1280,900", *quiet]
    flags += ["no-proxy-server", "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    # Given the driver's path, Selenium never starts its manager, which downloads browsers and reports usage.
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        yield browser
