"""Posting a run's summary to a Slack-compatible webhook."""

import html
from collections.abc import Sequence

import requests
import tenacity

from docsluice.schemas.states import Unavailable

SECONDS = 10
MAX_NAME = 300


def quoted(name: str) -> str:
    """As inline code, where chat servers make no links, mentions or emphasis."""
    printable = "".join(letter if letter.isprintable() else " " for letter in name.replace("`", "'"))
    return f"`{printable if len(printable) <= MAX_NAME else '…' + printable[-MAX_NAME:]}`"


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(Unavailable),
    stop=tenacity.stop_after_attempt(3),
    wait=tenacity.wait_exponential(0.5),
    reraise=True,
)
def post(url: str, lines: Sequence[str]) -> None:
    """The URL is the webhook's secret, so no message holds it."""
    text = html.escape("\n".join(lines), quote=False)
    try:
        status = requests.post(url, json={"text": text}, timeout=SECONDS, allow_redirects=False).status_code
    except (requests.RequestException, ValueError) as error:
        raise Unavailable(f"the summary was not sent: cannot reach the webhook ({type(error).__name__})") from None
    if not 200 <= status < 300:
        raise Unavailable(f"the summary was not sent: the webhook answered {status}")
