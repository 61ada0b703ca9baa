"""A release on loopback, and a user who installs from it."""

import functools
import hashlib
import os
import shutil
import subprocess
import sys
from http.server import SimpleHTTPRequestHandler

from tests.support.loopback import Loopback
from tests.support.manual import ROOT

POWERSHELL = shutil.which("powershell") or shutil.which("pwsh")


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Release(Loopback):
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        super().__init__(functools.partial(_Files, directory=folder))

    def publish(self, *archives):
        lines = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in archives)
        (self.folder / "checksums.txt").write_text("".join(lines))


class User:
    def __init__(self, root):
        self.home = root / "it's [my] hôme"
        self.home.mkdir()
        self.bin, self.folder = self.home / ".local/bin", self.home / ".local/share/zot"
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "SHELL": "/bin/sh", "LANG": "C.UTF-8"}
        if sys.platform == "win32":  # PowerShell needs much of it
            self.env = {name: value for name, value in os.environ.items() if name != "PSMODULEPATH"}

    def run(self, *argv, **options):
        options = {"capture_output": True, "encoding": "utf-8", "errors": "replace", "timeout": 100} | options
        return subprocess.run(argv, env=self.env, cwd=self.home, **options)

    def install(self, *words):
        return self.run("sh", ROOT / "install.sh", *words)

    def install_ps1(self, url):
        options = ("-NoProfile", "-NonInteractive", "-ExecutionPolicy", "Bypass", "-File", ROOT / "install.ps1")
        return self.run(POWERSHELL, *options, url, "-InstallDir", self.folder, "-NoModifyPath")

    def runtimes(self):
        return sorted(path.name.removeprefix(".zot-runtime-") for path in self.folder.glob(".zot-*"))
