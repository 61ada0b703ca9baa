"""The examples in the docs, for tests to run as they are printed."""

import os
import re
import subprocess
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]


def examples(page, language=r"\w*"):
    """The fenced blocks of `page`, a path from the root of the project."""
    found = re.findall(r"(?ms)^( *)```(\w*)\n(.*?)^\1```$", (ROOT / page).read_text())
    return [textwrap.dedent(text) for _, name, text in found if re.fullmatch(language, name)]


def example(page, holding):
    """The one block of `page` that holds those words."""
    (found,) = (text for text in examples(page) if holding in text)
    return found


def in_shell(zot, script, stdin=""):
    """Run an example's commands in the workspace, with `zot` on PATH. Any that fails fails the test."""
    env = zot.env | {"PATH": os.pathsep.join([str(Path(zot.executable).parent), zot.env["PATH"]])}
    argv = ["bash", "-e", "-o", "pipefail", "-c", script]
    done = subprocess.run(argv, cwd=zot.work, env=env, input=stdin, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done
