"""Which names the server answers to, and how it starts."""

import os
import signal
import socket
import sys
from http.client import HTTPConnection

import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests import browser as ui
from tests.runs.test_jobs import until


def admits(server, host, headers=None):
    """Whether the server opens a session for a request that reaches it under another name."""
    loopback = socket.create_connection(("127.0.0.1", server.port))
    try:
        url = f"ws://{host}:{server.port}/_stcore/stream"
        with connect(url, sock=loopback, additional_headers=headers, subprotocols=["streamlit"]):
            return True
    except InvalidStatus:
        return False


def test_on_loopback_only_this_machines_names_and_proxies_are_answered(server):
    assert all(admits(server, host) for host in ("127.0.0.1", "localhost", "[::1]"))
    assert not admits(server, "example.test")
    assert not admits(server, "localhost.example.test")
    assert admits(server, "example.test", {"X-Forwarded-Proto": "https"})
    connection = HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", "/", headers={"Host": "example.test"})
    assert b"STREAMLIT_SERVER_ALLOWED_HOSTS" in connection.getresponse().read()


def test_a_deployers_own_list_of_names_decides(home):
    with ui.serve(home, env={"STREAMLIT_SERVER_ALLOWED_HOSTS": "a.test b.test"}) as server:
        assert admits(server, "b.test")
        assert not admits(server, "c.test", {"X-Forwarded-Proto": "https"})


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for Linux's xdg-open")
def test_starting_the_app_opens_a_browser_and_ctrl_c_ends_it_cleanly(home, tmp_path):
    opened, opener = tmp_path / "opened", tmp_path / "xdg-open"
    opener.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    opener.chmod(0o700)
    env = {"STREAMLIT_SERVER_HEADLESS": "false", "PATH": f"{tmp_path}:{os.environ['PATH']}"}
    with ui.serve(home, env=env) as server:
        until(lambda: opened.exists() and opened.read_text())
        assert admits(server, "localhost")
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(60) == 0
    assert opened.read_text().strip() == server.url
