"""Who may talk to the console: which Host, which site, and with what token."""

import getpass
import hmac
import socket
import time
from ipaddress import ip_address
from urllib.parse import quote, unquote, urlsplit

from aiohttp import web

from docsluice.schemas.settings import Settings
from docsluice.schemas.states import UsageError

COOKIE = "docsluice_session"
SESSION_SECONDS = 12 * 3600
SHORTEST_TOKEN = 16
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'; "
        "base-uri 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with no-referrer, browsers would send our own forms with "Origin: null"
    "Cache-Control": "no-store",
}


class Access:
    def __init__(self, settings: Settings) -> None:
        self.token = _bytes(settings.console_token.strip())
        names = {name.strip().lower() for name in settings.console_names.split(",") if name.strip()}
        if not self.token and (names or not _is_loopback(settings.console_host)):
            raise UsageError(
                "the console shows every document, so on any address or name but loopback it needs a token: "
                "set DOCSLUICE_CONSOLE_TOKEN, say to the output of `openssl rand -hex 24`"
            )
        if self.token and len(self.token) < SHORTEST_TOKEN:
            raise UsageError(f"DOCSLUICE_CONSOLE_TOKEN must have at least {SHORTEST_TOKEN} characters")
        self._names = names | {settings.console_host.lower(), socket.gethostname().lower()}

    def knows_host(self, request: web.Request) -> bool:
        """A stranger's name that resolves to us would let the stranger's page read ours. An address cannot do that."""
        try:
            host = urlsplit(f"//{request.headers.get('Host', '')}").hostname or ""
        except ValueError:
            return False
        return _is_loopback(host) or (bool(self.token and host) and (host in self._names or _is_address(host)))

    def accepts(self, token: str) -> bool:
        return bool(self.token) and hmac.compare_digest(_bytes(token.strip()), self.token)

    def session(self, name: str) -> str:
        """Signed with the token, so that every replica honours it and a new token ends it."""
        return self._signed(f"{int(time.time()) + SESSION_SECONDS}:{quote(name[:80], safe='', errors='replace')}")

    def person(self, request: web.Request) -> str | None:
        """The name to record with a decision, or None for someone who has not signed in."""
        if not self.token:
            return f"{_account()} (console)"
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer" and self.accepts(token):
            return "token (console)"
        cookie = request.cookies.get(COOKIE, "")
        claim = cookie.rpartition(":")[0]
        if not hmac.compare_digest(_bytes(cookie), _bytes(self._signed(claim))):
            return None
        expires, _, name = claim.partition(":")
        return f"{unquote(name) or 'token'} (console)" if int(expires) > time.time() else None

    def _signed(self, claim: str) -> str:
        return f"{claim}:{hmac.digest(self.token, _bytes(claim), 'sha256').hex()}"


def is_ours(request: web.Request) -> bool:
    """Another site may link to a page, and nothing more. An action must prove that it comes from one of our pages."""
    site = request.headers.get("Sec-Fetch-Site")
    if request.method in ("GET", "HEAD"):
        return site in (None, "none", "same-origin") or request.headers.get("Sec-Fetch-Dest") == "document"
    if site:
        return site == "same-origin"
    # Browsers send Sec-Fetch-Site only over HTTPS and to loopback.
    return request.headers.get("Origin") in (f"http://{request.host}", f"https://{request.host}")


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _account() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "local user"


def _is_address(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True


def _is_loopback(host: str) -> bool:
    return host == "localhost" or (_is_address(host) and ip_address(host).is_loopback)
