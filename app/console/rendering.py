"""Templates, and the small functions that they call. Everything is escaped unless it is `Markup`."""

import re
from datetime import datetime
from pathlib import Path
from urllib.parse import quote, urlencode

import jinja2
import orjson
from aiohttp import web
from markupsafe import Markup, escape

from docsluice.agents.decisions import cause, objection
from docsluice.cli import output
from docsluice.request_sheets import printable
from docsluice.request_wording import explain
from docsluice.schemas import uris
from docsluice.schemas.records import Record

TEMPLATES = Path(__file__).with_name("templates")
EXCERPT = 320


def link(page: str, **query: object) -> str:
    """Relative, so that the console also works under a proxy's path."""
    given = urlencode({name: value for name, value in query.items() if value is not None})
    return f"./{page}?{given}" if given else f"./{page}"


def as_seen(record: Record) -> str:
    """A form value for this version of a record. Quoted, because browsers rewrite line breaks in forms."""
    return f"{record.version}:{quote(record.doc_id)}"


def exact(text: str) -> Markup:
    """An HTML parser would turn a bare carriage return into a line feed."""
    return escape(text).replace("\r", Markup("&#13;"))


def excerpt(text: str, query: str) -> Markup:
    """The text about the first word of the query that it holds, with those words marked."""
    words = sorted(re.findall(r"\w+", query), key=len, reverse=True)
    pattern = re.compile(f"({'|'.join(words) or '(?!)'})", re.IGNORECASE)
    start = max(0, found.start() - EXCERPT // 4) if (found := pattern.search(text)) else 0
    shown = "…" * (start > 0) + text[start : start + EXCERPT] + "…" * (start + EXCERPT < len(text))
    pieces = enumerate(pattern.split(shown))
    return Markup().join(Markup("<mark>{}</mark>").format(piece) if at % 2 else piece for at, piece in pieces)


_environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_environment.globals.update(link=link, objection=objection, cause=cause, explain=explain, count=output.count)
_environment.filters.update(
    as_seen=as_seen,
    exact=exact,
    excerpt=excerpt,
    place=output.place,
    file_name=lambda uri: printable(uris.file_name(uri) or uri),
    folder=lambda uri: printable(uris.readable(uri).rpartition("/")[0]),
    number="{:,}".format,
    words=lambda name: name.replace("_", " "),
    when=lambda moment: f"{datetime.fromtimestamp(moment):%Y-%m-%d %H:%M}",
    json=lambda value: orjson.dumps(value, option=orjson.OPT_INDENT_2).decode(),
)


def render(template: str, status: int = 200, /, **values: object) -> web.Response:
    page = _environment.get_template(f"{template}.html").render(values)
    return web.Response(body=page.encode(errors="replace"), status=status, content_type="text/html", charset="utf-8")
