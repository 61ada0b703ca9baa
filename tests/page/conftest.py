import pytest

from tests.page.browser import CHROMIUM, DESKTOP, Line, Window, open_browser
from tests.web.conftest import web as web


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with open_browser() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens an address in a new profile. No test passes if the page throws, or runs into its content policy."""
    windows = []

    def visit(url, script="", **device):
        context = browser.new_context(**(DESKTOP | device))
        context.grant_permissions(["clipboard-read", "clipboard-write", "microphone"])
        context.add_init_script(script or ";")
        windows.append(window := Window(context))
        window.page.goto(url)
        return window

    yield visit
    for window in windows:
        window.page.context.close()
    assert not [fault for window in windows for fault in window.faults]


@pytest.fixture
def window(visit, web):
    return visit(web.url).ready()


@pytest.fixture
def line(web):
    yield (line := Line(web))
    line.close()
