"""Input that is far past a limit is refused at once, by a process that could not hold it."""

import resource
import subprocess
import sys

import pytest

from tests.support.program import frames
from tests.support.server import say


def capped():
    if sys.platform == "linux":  # macOS takes no limit this low
        resource.setrlimit(resource.RLIMIT_DATA, (400 << 20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (10,) * 2)


def fed(zot, producer, *words):
    source = zot.spawn(["sh", "-c", producer], stdout=subprocess.PIPE)
    child = zot.start(*words, stdin=source.stdout, preexec_fn=capped)
    out, err = child.communicate(timeout=100)
    return child.returncode, out.decode(), err.decode()


def test_a_pipe_that_never_ends(zot):
    status, _, complaint = fed(zot, "exec yes", "-p", "go")
    assert status == 1 and "over 16 MiB" in complaint


def test_an_rpc_line_of_500_mb(zot):
    status, out, _ = fed(zot, """head -c 500000000 /dev/zero; printf '\\n{"type":"ping"}\\n'""", "rpc")
    assert status == 1 and [frame.get("error") for frame in frames(out)] == ["skipped a line of more than 16 MiB", None]


def test_too_many_images_and_too_many_waiting_prompts(zot, server):
    server.script = [say("...", hang_after=2)]
    client = zot.rpc()
    assert "100 images at most" in client.ask("prompt", message="x", images=[{}] * 101)["error"]
    answers = [client.ask("prompt", message="x", wait=False) for _ in range(1_002)]
    assert [answer.get("error") for answer in answers[-2:]] == [None, "1000 prompts are waiting already"]


@pytest.mark.parametrize("words", [("-p", "go", "--session"), ("sessions", "import")])
def test_a_huge_file_that_is_no_session(zot, words):
    with (zot.work / "disk.img").open("wb") as file:
        file.truncate(8 << 30)
    zot.flags = zot.flags if words[0] == "-p" else []
    done = zot.run(*words, "disk.img", preexec_fn=capped)
    assert done.returncode == 1 and "disk.img is not a" in done.stderr
