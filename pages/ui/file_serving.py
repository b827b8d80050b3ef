"""A button that makes a file when it is pressed, and the route that hands it to the browser.

Streamlit's own download button makes its file outside the script, so it misses a value that is
still being typed. It also holds several copies in memory, may sweep the file away before it is
fetched, and gives up after 180 seconds. Here the script writes a temporary file, which has no name
and so leaves nothing behind, and the browser fetches it once from an address that only it is told.
"""

import json
import os
import secrets
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import BinaryIO, Literal

import streamlit as st
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse

from forecause_core.support.errors import ForecauseError
from pages.ui import text

ROUTE = "download"
Writer = Callable[[BinaryIO], object]

# A rerun may drop this before the browser has it, so it is sent until the file has been fetched.
_FETCH = """<span class="file-fetch"></span><script>{{
const link = Object.assign(document.createElement("a"), {link});
if (!(window.forecauseFetched ??= new Set()).has(link.href)) link.click();
window.forecauseFetched.add(link.href);
}}</script>"""


class _Download:
    """A finished file, which leaves the disk once it has been sent or nothing refers to it."""

    def __init__(self, name: str, write: Writer) -> None:
        self.name, self.token = name, secrets.token_urlsafe(24)
        try:
            with ExitStack() as on_failure:
                self._file = on_failure.enter_context(tempfile.TemporaryFile())
                write(self._file)
                self.size = self._file.seek(0, os.SEEK_END)
                weakref.finalize(self, on_failure.pop_all().close)
        except OSError as error:
            raise ForecauseError(
                f"The server cannot write this file ({error.strerror}). Ask for room to be made "
                "in its temporary folder, then press the button again."
            ) from error

    def pieces(self) -> Iterator[bytes]:
        with self._file as file:
            file.seek(0)
            while piece := file.read(2**20):
                yield piece


# By token. A session holds each of its own, so one that is never fetched ends with that session.
_waiting: weakref.WeakValueDictionary[str, _Download] = weakref.WeakValueDictionary()


def button(
    label: str, name: str, write: Writer, kind: Literal["primary", "secondary"] = "secondary"
) -> None:
    """Offer the file ``name``, whose content ``write`` puts in the binary file that it is given.

    ``write`` runs in the rerun that the press starts, after the page has checked the visitor's
    access and read its controls. A ``ForecauseError`` from it is shown beside the button.
    """
    from pages.ui.progress import HEAVY_WORK_SLOTS

    pressed = st.button(label, key=name, type=kind, icon=":material/download:")
    beside, own = st.empty(), st.session_state.setdefault("downloads", {})
    if pressed:
        own.pop(name, None)
        try:
            with beside, st.spinner("Making the file"), HEAVY_WORK_SLOTS:
                made = own[name] = _Download(name, write)
                _waiting[made.token] = made
        except ForecauseError as error:
            with beside:
                text.say(str(error), "error")
    if name in own and own[name].token in _waiting:
        link = json.dumps({"href": f"{ROUTE}/{own[name].token}", "download": name})
        beside.html(_FETCH.format(link=link), unsafe_allow_javascript=True)
    else:
        own.pop(name, None)


async def send(request: Request) -> Response:
    download = _waiting.get(request.path_params["token"])
    if download is None:
        return PlainTextResponse("This download is over. Press its button again.", 404)
    headers = {
        "Content-Disposition": f'attachment; filename="{download.name}"',
        "Content-Length": str(download.size),
        "Content-Encoding": "identity",  # Or the server would spend minutes gzipping the draws.
        "Cache-Control": "no-store",
    }
    if request.method == "HEAD":  # Some browsers ask about a file before they fetch it.
        return Response(headers=headers)
    del _waiting[download.token]
    return StreamingResponse(download.pieces(), 200, headers, "application/octet-stream")
