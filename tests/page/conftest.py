import pytest

from tests.page.browser import CHROMIUM, DESKTOP, Line, Window, open_browser
from tests.web.conftest import web as web


@pytest.fixture(scope="package")
def browser():
    if not CHROMIUM:
        pytest.skip("there is no chromium on PATH")
    with open_browser() as browser:
        yield browser


def profile(browser, script=";", **device):
    context = browser.new_context(**(DESKTOP | device), reduced_motion="reduce")  # a pulsing dot keeps a core busy
    context.grant_permissions(["clipboard-read", "clipboard-write", "microphone"])
    context.add_init_script(script)
    return Window(context)


@pytest.fixture(scope="package")
def usual(browser):
    """A new profile costs more than most tests do, so they share this one."""
    return profile(browser)


@pytest.fixture
def visit(browser, usual):
    """Opens an address with nothing stored. No test passes if the page throws, or runs into its content policy."""
    windows = []

    def visit(url, **own):
        windows.append(window := profile(browser, **own) if own or usual in windows else usual)
        window.page.goto(url)
        return window

    yield visit
    faults = [fault for window in windows for fault in window.faults]
    for window in windows:
        window.wipe() if window is usual else window.page.context.close()
    assert not faults


@pytest.fixture
def window(visit, web):
    return visit(web.url).ready()


@pytest.fixture
def line(web):
    yield (line := Line(web))
    line.close()
