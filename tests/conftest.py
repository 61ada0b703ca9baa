import os
import signal
import sys
import threading

import pytest
import trio.testing  # noqa: F401 (the tests reach it through `trio`)
from hypothesis import HealthCheck, settings

pytest.register_assert_rewrite("tests.support", "tests.telegram.botapi", "tests.telegram.daemon")

from tests.support.program import QUIET, Program  # noqa: E402
from tests.support.server import Server  # noqa: E402
from tests.support.terminal import Terminal  # noqa: E402

if sys.platform == "win32":
    from tests.windows import pytest_collection_modifyitems, pytest_pycollect_makemodule  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

# A run under `nohup` or `&` ignores some of these, and so would each zot that a test means to stop with one.
for name in ("SIGINT", "SIGQUIT", "SIGHUP"):
    if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_IGN:
        signal.signal(getattr(signal, name), lambda *_: None)


@pytest.fixture(autouse=True)
def _apart_from_the_user(tmp_path, monkeypatch):
    monkeypatch.setenv("ZOT_HOME", str(tmp_path / "home"))
    for name in list(os.environ):
        if name.endswith("_API_KEY") or name in ("COPILOT_GITHUB_TOKEN", "OLLAMA_HOST", "AZURE_OPENAI_ENDPOINT"):
            monkeypatch.delenv(name)
    for name, value in QUIET.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def server():
    """No test passes if it sent a request that a provider would refuse."""
    with Server() as server:
        yield server
    for request in server.requests:
        request.check()


@pytest.fixture
def zot(tmp_path, server):
    program = Program(tmp_path, server.url)
    program.executable = os.environ.get("ZOT_TEST_PROGRAM", program.executable)
    if sys.platform == "win32":
        program.env |= {name: os.environ[name] for name in ("SYSTEMROOT", "PATHEXT", "COMSPEC")}
        program.env |= dict.fromkeys(("USERPROFILE", "APPDATA", "LOCALAPPDATA"), program.env["HOME"])
    yield program
    program.stop()


@pytest.fixture(params=["anthropic", "openai"])
def either(request, zot):
    """The program, in each dialect in turn."""
    zot.speak(request.param)
    return zot


@pytest.fixture
def tui(zot):
    return Terminal(zot)


@pytest.fixture
def held(server):
    """`held(reply)` is a script item that is not answered before `held.release()`."""

    def hold(reply):
        def answer(request):
            gate.wait(60)
            return reply

        return answer

    gate = threading.Event()
    hold.release = gate.set
    yield hold
    gate.set()
