"""Download buttons, in a small app whose files are slow, large or faulty."""

import os
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from playwright.sync_api import expect

from tests import browser as ui
from tests import visitor as light
from tests.pages.test_downloads import downloaded
from tests.runs.test_jobs import until

APP = """
import errno, pathlib, time
import streamlit as st
from pages.ui import choices, file_serving, live, server

def slow(file):
    while not pathlib.Path(__file__).with_name("gate").exists():
        time.sleep(0.05)
    file.write(b"at last")

def large(file):
    for _ in range(300):
        file.write(bytes(10**6))

def full(file):
    raise OSError(errno.ENOSPC, "No space left on device")

@st.fragment
def page():
    time.sleep(choices.get("value") == "0.2")  # This move is answered a second late.
    value = live.slider("Value", "value", 0, 1, 0)
    file_serving.button("value", "value.txt", lambda file: file.write(b"%g" % value))
    for write in (slow, large, full):
        file_serving.button(write.__name__, write.__name__ + ".txt", write)

if __name__ == "__main__":
    page()
else:
    app = st.App(__file__, **server.options())
"""


@pytest.fixture(scope="module")
def small_app(home):
    (script := home / "small_app.py").write_text(APP)
    command = [sys.executable, "-m", "streamlit", "run", script, "--server.port"]
    with ui.serve(home, command, env={"PYTHONPATH": str(ui.ROOT)}) as server:
        yield server


def address(server, visitor, name):
    visitor.load()
    token = light.said(visitor.click(name)).split('"download/')[1].split('"')[0]
    return f"{server.url}/download/{token}"


def fetch(url):
    return build_opener(ProxyHandler({})).open(url)


def test_a_value_typed_behind_an_unanswered_move_is_in_the_file(small_app, page):
    page.goto(small_app.url)
    box = page.get_by_label("Value, exact value")
    expect(page.get_by_role("button", name="full")).to_be_visible()
    box.fill("0.2")
    box.press("Enter")
    box.fill("0.7")
    assert downloaded(page, "value") == b"0.7"


def test_a_file_may_take_over_three_minutes_and_comes_once(small_app, page, home):
    page.clock.install()
    page.goto(small_app.url)
    page.on("download", lambda download: arrived.append(download.suggested_filename))
    arrived = []
    page.get_by_role("button", name="slow").click()
    expect(page.get_by_text("Making the file")).to_be_visible()
    page.clock.fast_forward("04:00")
    with page.expect_download() as pending:
        (home / "gate").touch()
    assert pending.value.path().read_bytes() == b"at last"
    ui.set_slider(page, "Value", 0.5)
    assert downloaded(page, "value") == b"0.5"
    assert arrived == ["slow.txt", "value.txt"]


def test_a_file_waits_through_anyones_reruns_and_is_sent_once(small_app):
    with light.visit(small_app, "") as visitor, light.visit(small_app, "") as other:
        url = address(small_app, visitor, "value.txt")
        other.load()
        for value in (0.3, 0.4, 0.5):
            other.slide("value", value)
            visitor.slide("value", value)
        assert fetch(url).read() == b"0"
        with pytest.raises(HTTPError, match="404"):
            fetch(url)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_large_file_is_sent_without_being_held_in_memory_or_left_on_disk(small_app):
    def temporary_files():
        opened = Path(f"/proc/{small_app.process.pid}/fd").iterdir()
        return {file.name for file in opened if "(deleted)" in os.path.realpath(file)}

    with light.visit(small_app, "") as visitor:
        visitor.load()
        others = temporary_files()
        before = peak = small_app.process.memory_info().rss
        response, size = fetch(address(small_app, visitor, "large.txt")), 0
        assert len(temporary_files() - others) == 1
        while piece := response.read(10**7):
            size, peak = size + len(piece), max(peak, small_app.process.memory_info().rss)
        until(lambda: temporary_files() <= others)
    assert size == 300e6
    assert peak - before < 50e6


def test_a_full_disk_is_a_message_beside_the_button(small_app, page):
    page.goto(small_app.url)
    page.get_by_role("button", name="full").click()
    expect(page.get_by_role("alert")).to_contain_text("No space left on device")
    assert downloaded(page, "value") == b"0"
