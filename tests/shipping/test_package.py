"""What the package tells the user who installed it without an extra."""

import shlex
import subprocess
import sys

import pytest

from actors.failures import Failure
from zot import extras, system

WEB = ["hypercorn", "starlette", "trio-websocket"]


@pytest.mark.parametrize(
    ("receipt", "has_pip", "installer"),
    [
        ("pipx_metadata.json", True, ["pipx", "inject", "zot-agent"]),
        ("uv-receipt.toml", False, ["uv", "pip", "install", "--python", "/my tools/python"]),
        ("pyvenv.cfg", True, ["/my tools/python", "-m", "pip", "install"]),
    ],
)
def test_a_missing_extra_names_the_command_for_this_install(tmp_path, monkeypatch, receipt, has_pip, installer):
    (tmp_path / receipt).touch()
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    monkeypatch.setattr(sys, "executable", "/my tools/python")
    monkeypatch.setattr(extras, "find_spec", lambda name: name == "pip" and has_pip)
    with pytest.raises(Failure, match="`web` extra") as raised:
        extras.require("web", "starlette")
    words = shlex.split(str(raised.value).partition("with: ")[2])
    assert words[: len(installer)] == installer
    assert [word.partition("<")[0] for word in words[len(installer) :]] == WEB


@pytest.mark.parametrize(("flags", "heeded"), [((), True), (("-E",), False), (("-I",), False)])
def test_zots_own_python_heeds_pythonpath_only_if_zot_does(tmp_path, monkeypatch, flags, heeded):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    script = "import subprocess, zot.system; subprocess.run(zot.system.python('-c', 'import sys; print(*sys.path)'))"
    assert (str(tmp_path) in subprocess.check_output([sys.executable, *flags, "-c", script], text=True)) == heeded


@pytest.mark.skipif(sys.platform == "win32", reason="Python asks Windows for its certificates")
def test_the_systems_certificates_are_named_only_to_an_openssl_that_has_none(tmp_path, monkeypatch):
    (roots := tmp_path / "roots.pem").touch()
    monkeypatch.setattr(system, "_ROOTS", (str(tmp_path / "another system's"), str(roots)))
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "nowhere"))
    for folder, expected in ((tmp_path, None), (tmp_path / "nowhere", str(roots))):
        monkeypatch.setenv("SSL_CERT_DIR", str(folder))
        assert system.overlooked_roots() == expected
