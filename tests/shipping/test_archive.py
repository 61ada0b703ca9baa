"""Set ZOT_TEST_ARCHIVE to the folder that scripts/make_archive.py filled, to install that archive and try it."""

import io
import os
import re
import ssl
import sys
import urllib.request
from pathlib import Path

import pytest
import trustme
from PIL import Image

from tests.shipping.release import Release, User
from tests.support.server import Server, bash, say, use
from tests.support.web import Web
from zot import __version__

pytestmark = pytest.mark.skipif(not os.environ.get("ZOT_TEST_ARCHIVE"), reason=__doc__)
WINDOWS = sys.platform == "win32"


@pytest.fixture(scope="module")
def owner(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("archive"))
    with Release(Path(os.environ["ZOT_TEST_ARCHIVE"]).absolute()) as release:
        done = user.install_ps1(release.url) if WINDOWS else user.install(release.url)
    assert done.returncode == 0 and f"Installed zot {__version__}" in done.stdout, done.stderr
    return user


@pytest.fixture
def runtime(owner):
    (found,) = owner.folder.glob(".zot-runtime-*")
    return found


@pytest.fixture
def zot(zot, owner, tmp_path):
    """For a user whose own Python's settings would break any other."""
    zot.executable = str(owner.folder / "zot.exe" if WINDOWS else owner.bin / "zot")
    (tmp_path / "attrs.py").write_text("raise SystemExit('this is from PYTHONPATH')")
    (tmp_path / "pickle.py").write_text("raise SystemExit('this is from PYTHONPATH')")
    zot.env |= {"PYTHONPATH": str(tmp_path), "PYTHONHOME": str(tmp_path / "nowhere")}
    return zot


def test_tools_and_their_worker_run(zot, server):
    Image.new("RGB", (9000, 20)).save(picture := io.BytesIO(), "PNG")
    (zot.work / "wide.png").write_bytes(picture.getvalue())
    server.script = [use("write", path="a.txt", content="née\n"), use("read", path="wide.png"), say("fini ✓")]
    assert zot.ok("-p", "go").stdout.strip() == "fini ✓"
    assert (zot.work / "a.txt").read_bytes() == "née\n".encode() and b'"type":"image"' in server.last.body


def test_commands_get_the_users_environment_and_no_more(zot, server):
    server.script = [bash("env")]
    zot.ok("-p", "go")
    seen = server.last.results[0]
    assert set(re.findall(r"(?m)^(?:PYTHON|LD_|DYLD_|SSL_|zot_)\w*", seen)) == {"PYTHONPATH", "PYTHONHOME"}
    assert ".zot-runtime" not in seen


def test_every_module_loads_and_comes_from_the_archive(zot, runtime):
    """Extensions may use any part of the standard library."""
    script = """if True:
        import bz2, contextlib, ctypes, decimal, lzma, pkgutil, pyexpat, sqlite3, ssl, sys, uuid, venv, zlib, zot
        for found in pkgutil.walk_packages(zot.__path__, "zot."):
            if not found.name.startswith("zot.voice.workers."):
                with contextlib.suppress(AssertionError):  # a module for another system says so
                    __import__(found.name)
        print(*{module.__file__ for module in sys.modules.values() if getattr(module, "__file__", None)}, sep="\\n")
    """
    child = zot.spawn([runtime / ("python.exe" if WINDOWS else "bin/python3"), "-IXutf8", "-c", script], stdout=-1)
    files = child.communicate()[0].decode().splitlines()
    assert child.returncode == 0 and len(files) > 500
    assert [file for file in files if runtime.name not in file] == []


def test_the_web_page_is_served(zot):
    with urllib.request.urlopen(Web(zot).origin) as page:
        assert b"<title>" in page.read()


def test_tls_works(zot, tmp_path):

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Server(tls) as server:
        zot.flags[-1] = server.url
        assert "certificate" in zot.run("-p", "go").stderr
        zot.env["SSL_CERT_FILE"] = str(tmp_path / "ca.pem")
        assert zot.ok("-p", "go").stdout.strip() == "done"


def test_every_package_has_its_licence(runtime):
    notices = (runtime / "THIRD-PARTY.txt").read_text(errors="replace")
    packages = [info.stem.replace("-", " ") for info in runtime.glob("**/site-packages/*.dist-info")]
    missing = [name for name in [*packages, "python", "openssl"] if f"===== {name}" not in notices]
    assert missing == [f"zot_agent {__version__}"]
