"""What a killed zot leaves behind goes with the next run, and what a live one uses stays."""

import os
import subprocess
import sys

from tests.support.server import bash, use
from zot.tools.workspace import Workspace

DIES_IN_A_WRITE = """
import os
from zot.cli.main import main
os.replace = lambda *_, **__: os.kill(os.getpid(), 9)
main()
"""


def test_the_next_run_clears_a_scratch_folder_and_a_half_written_file(zot, server, tmp_path):
    server.script = [bash("seq 9999"), use("write", path="new", content="text")]
    argv = [sys.executable, "-c", DIES_IN_A_WRITE, "-p", *zot.flags, "go"]
    assert zot.spawn(argv, stdin=subprocess.DEVNULL).wait() == -9
    assert len(os.listdir(tmp_path / "tmp")) == 1 and os.listdir(zot.work)[0].startswith(".zot-")
    zot.ok("-p", "hi")
    assert not [*os.listdir(tmp_path / "tmp"), *os.listdir(zot.work), *os.listdir(zot.home / "running")]


def test_a_live_session_keeps_its_scratch_folder_until_it_closes(tmp_path):
    first = Workspace(tmp_path, {})
    (locked := first.scratch() / "modules").mkdir()
    (locked / "f").touch()
    locked.chmod(0o555)
    Workspace(tmp_path, {}).close()
    assert (locked / "f").exists()
    first.close()
    assert not locked.parent.exists()
