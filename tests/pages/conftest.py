import pytest

from tests import browser as driving


@pytest.fixture(scope="session")
def server(home):
    with driving.serve(home) as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    with driving.chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A new visitor, for whom a script error or a request to another host fails the test."""
    opened, faults = driving.new_page(browser), []
    opened.on("pageerror", lambda error: faults.append(error))
    local = ("http://127.0.0.1", "blob:", "data:")
    opened.on("request", lambda r: r.url.startswith(local) or faults.append(r.url))
    yield opened
    opened.context.close()
    assert not faults
