"""What the app adds to Streamlit's web server."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import streamlit as st
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.responses import HTMLResponse, PlainTextResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit import cli_util
from streamlit.url_util import make_url_path
from streamlit.web.server import server_util

from pages.ui import file_serving

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_OTHER_HOST = (
    "This forecause answers only to localhost and 127.0.0.1. To reach it by another name, list "
    "that name in STREAMLIT_SERVER_ALLOWED_HOSTS."
)
_PROVIDER_DOWN = """<!doctype html><html lang="en"><title>Sign-in failed · forecause</title>
<meta name="viewport" content="width=device-width"><meta name="color-scheme" content="light dark">
<body style="font: 1.1rem/1.5 sans-serif; max-width: 36rem; margin: 4rem auto; padding: 0 1rem">
<h1>forecause</h1>
<p>The sign-in provider did not answer. Nothing of yours is lost. Try again in a few minutes, and if
this lasts, tell whoever runs this server.</p>
<button style="font: inherit" onclick="history.back()">Go back</button>"""


def options() -> dict[str, Any]:
    """The keywords for ``st.App``."""
    return {
        "routes": [Route(_path(f"{file_serving.ROUTE}/{{token}}"), file_serving.send)],
        "middleware": [Middleware(_refuse_other_hosts), Middleware(_explain_failed_sign_in)],
        "lifespan": _open_browser,
    }


def _path(route: str) -> str:
    return make_url_path(st.get_option("server.baseUrlPath"), route)


def _refuse_other_hosts(app: ASGIApp) -> ASGIApp:
    """On loopback, answer only to this machine's names, unless ``server.allowedHosts`` is set.

    Any website can point its own name at 127.0.0.1, and so use the app from a visitor's browser.
    Listing these names in config.toml would shut out every proxy too. A proxy adds a header, which
    a web page cannot add to a websocket.
    """
    if st.get_option("server.allowedHosts") or st.get_option("server.address") not in _LOOPBACK:
        return app

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        handler = app
        if scope["type"] != "lifespan" and not _local_or_proxied(Headers(scope=scope)):
            is_page = scope["type"] == "http"
            handler = PlainTextResponse(_OTHER_HOST, 403) if is_page else WebSocketClose(1008)
        await handler(scope, receive, send)

    return checked


def _local_or_proxied(headers: Headers) -> bool:
    proxied = any(name.startswith(("forwarded", "x-forwarded-")) for name in headers)
    return proxied or urlsplit(f"//{headers.get('host', '')}").hostname in _LOOPBACK


def _explain_failed_sign_in(app: ASGIApp) -> ASGIApp:
    """Replace the two words that Streamlit shows when it cannot reach the provider."""

    async def explained(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("path") != _path("auth/login"):
            return await app(scope, receive, send)
        answer: list[Message] = []

        async def hold(message: Message) -> None:
            answer.append(message)

        await app(scope, receive, hold)
        if answer[0]["status"] >= 400:
            return await HTMLResponse(_PROVIDER_DOWN, 503)(scope, receive, send)
        for message in answer:
            await send(message)
        return None

    return explained


@asynccontextmanager
async def _open_browser(_: st.App) -> AsyncIterator[None]:
    """Streamlit does this for a plain script, but not for an ``st.App``."""
    if not st.get_option("server.headless"):
        url = server_util.get_url(server_util.get_display_address(st.get_option("server.address")))
        asyncio.get_running_loop().call_soon(cli_util.open_browser, url)
    yield
