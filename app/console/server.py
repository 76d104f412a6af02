"""The console's HTTP side: routes, the checks that every request passes, and errors as pages."""

import asyncio
import logging
import socket
from collections.abc import Callable
from contextlib import closing
from urllib.parse import parse_qs

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from docsluice.agents import faults
from docsluice.console.access import COOKIE, HEADERS, SESSION_SECONDS, Access, is_ours
from docsluice.console.actions import Actions
from docsluice.console.originals import Previews
from docsluice.console.pages import Pages, Visit
from docsluice.console.rendering import TEMPLATES, link, render
from docsluice.index import open_index
from docsluice.schemas.settings import Settings
from docsluice.schemas.states import SetupError, Unavailable

log = logging.getLogger(__name__)

LONGEST_LINE = 128 * 1024  # a doc_id of 8,000 characters, escaped
LARGEST_FORM = 8 << 20


def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Until SIGINT or SIGTERM. `announce` gets the URL."""
    access, host, port = Access(settings), settings.console_host, settings.console_port
    with open_index(settings) as index, closing(Actions(settings)) as actions, closing(Previews(settings)) as previews:
        try:
            listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except (OSError, OverflowError) as error:
            raise SetupError(f"cannot listen on {host}, port {port}: {error}") from None
        url = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        web.run_app(
            _application(Pages(settings, index, actions, previews), access),
            sock=listener,
            print=lambda _: announce(url),
            access_log=None,  # an address may hold what someone searched for
            shutdown_timeout=5,
            max_line_size=LONGEST_LINE,
            max_field_size=LONGEST_LINE,
        )


def _application(pages: Pages, access: Access) -> web.Application:
    def private(page: Callable[[Visit], web.Response]) -> Handler:
        async def handle(request: web.Request) -> web.Response:
            if person := access.person(request):
                return await asyncio.to_thread(page, Visit(request.query, await _form(request), person))
            wanted = request.raw_path if request.method == "GET" else "/"
            return _sign_in_page(wanted, refused=False)

        return handle

    async def sign_in(request: web.Request) -> web.Response:
        form = {name: values[0] for name, values in (await _form(request)).items()}
        wanted = form.get("wanted", "/")
        if not access.accepts(form.get("token", "")):
            return _sign_in_page(wanted, refused=True)
        # Beginning with "./", the address cannot lead to another site.
        onward = web.HTTPSeeOther(link(wanted.lstrip("/") if wanted.isascii() and wanted.isprintable() else ""))
        secure = request.headers.get("Origin", "").startswith("https:")
        session = access.session(form.get("name", "").strip())
        onward.set_cookie(COOKIE, session, max_age=SESSION_SECONDS, httponly=True, samesite="Lax", secure=secure)
        raise onward

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def style(_: web.Request) -> web.FileResponse:
        return web.FileResponse(TEMPLATES / "console.css", headers={"Cache-Control": "no-cache"})

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        for name, value in HEADERS.items():
            response.headers.setdefault(name, value)

    application = web.Application(middlewares=[_errors_as_pages, _guard(access)], client_max_size=LARGEST_FORM)
    application.on_response_prepare.append(add_headers)
    application.add_routes(
        [
            web.get("/", private(pages.documents)),
            web.get("/document", private(pages.document)),
            web.get("/search", private(pages.search)),
            web.get("/original", private(pages.original)),
            web.get("/requests.xlsx", private(pages.request_list)),
            web.post("/decide", private(pages.decide)),
            web.post("/retry-all", private(pages.retry_all)),
            web.post("/sign-in", sign_in),
            web.get("/console.css", style),
            web.get("/healthz", health),
        ]
    )
    return application


async def _form(request: web.Request) -> dict[str, list[str]]:
    return parse_qs((await request.read()).decode(errors="replace"))


def _sign_in_page(wanted: str, *, refused: bool) -> web.Response:
    page = render("sign_in", 401, wanted=wanted, refused=refused)
    page.headers["WWW-Authenticate"] = "Bearer"
    return page


def _guard(access: Access) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path != "/healthz":
            if not access.knows_host(request):
                raise web.HTTPMisdirectedRequest(text="This host name is not in DOCSLUICE_CONSOLE_NAMES.")
            if not is_ours(request):
                raise web.HTTPForbidden(text="The request did not come from a page of the console.")
        return await handler(request)

    return guard


@web.middleware
async def _errors_as_pages(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        return render("error", error.status, title=error.reason, message=error.text)
    except web.HTTPException:
        raise
    except (Unavailable, SetupError) as error:
        return render("error", 503, title="Not available", message=str(error))
    except Exception as error:
        name = faults.report(log, "serving a page", error)
        return render("error", 500, title="Something went wrong", message=f"The console's log tells where ({name}).")
