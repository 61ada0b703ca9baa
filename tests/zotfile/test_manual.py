"""The examples of docs/zotfiles.md, as they are printed."""

import shlex
import subprocess

from tests.support.manual import example, in_shell
from tests.support.program import configure, frames, program
from tests.support.server import bash, said, use
from tests.support.terminal import ENTER
from tests.zotfile.conftest import confined
from tests.zotfile.test_running import asked

PAGE = "docs/zotfiles.md"


def test_from_a_starter_to_an_archive_that_a_client_runs(zot, server):
    configure(zot, f'llm.default_provider = "anthropic"\nproviders.anthropic.base_url = "{server.url}"')
    init, run, *rest = example(PAGE, "zot init").splitlines()
    in_shell(zot, f"git init -q; echo old > f; git add f; echo new > f; {init}")
    (tui := asked(zot, *shlex.split(run, comments=True)[2:])).type("n", ENTER)
    assert tui.exited() == 0
    assert in_shell(zot, "\n".join(rest)).stdout.endswith("done\n") and "+new" in said(server.last)[0]
    program(zot, "client-binary", example(PAGE, "exec zot"))
    found = frames(in_shell(zot, "client-binary rpc", '{"type": "prompt", "message": "hi"}\n').stdout)
    assert found[-1]["reason"] == "end" and b"You answer questions about the project" in server.last.body


@confined
def test_the_manifest(zot, server, owl):
    subprocess.run(["git", "init", "-q"], cwd=zot.work, check=True)
    server.script = [bash("git status"), *(use("write", path=name, content="x") for name in ("CHANGELOG.md", "other"))]
    zot.ok("run", owl({"manifest.json": example(PAGE, '"zotfile": 1')}), "-yp")
    status, written, refused = server.last.results
    assert "[exit 0]" in status and "Created" in written and "may not write" in refused
    assert said(server.last) == ["Add the latest commits to the changelog."]
