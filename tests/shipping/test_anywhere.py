"""One pass through what zot does on every system. Most other tests of the program need POSIX."""

import io
import os

from PIL import Image

from tests.support.program import types
from tests.support.server import bash, say, use


def test_a_session_edits_searches_and_runs_and_is_resumed_and_undone(zot, server):
    (file := zot.work / "née.txt").write_bytes(b"one\r\ntwo\r\n")
    Image.new("RGB", (9000, 20)).save(picture := io.BytesIO(), "PNG")
    (zot.work / "wide.png").write_bytes(picture.getvalue())
    server.script = [
        use("edit", path=file.name, edits=[{"oldText": "one\ntwo", "newText": "uno\ndos"}]),
        use("write", path="sub/new.txt", content="a\nb\n"),
        use("grep", pattern="dos"),
        use("find", pattern="sub/*.txt"),
        use("read", path="wide.png"),
        bash("echo 'ça va'; exit 3"),
        say("fini ✓"),
    ]
    assert zot.ok("-p", "--checkpoints", "--tools", "read,write,edit,bash,grep,find", "go").stdout == "fini ✓\n"
    _, _, matches, names, image, output = server.last.results
    assert "née.txt" in matches and os.path.normpath("sub/new.txt") in names and "scaled to" in image
    assert "ça va" in output and "exit 3" in output
    assert (file.read_bytes(), (zot.work / "sub/new.txt").read_bytes()) == (b"uno\r\ndos\r\n", b"a\nb\n")

    zot.ok("-p", "-c", "again")
    assert len(server.last.results) == 6 and len(zot.sessions()) == 1 and b"\r" not in zot.sessions()[0].read_bytes()

    undone = zot.command("undo", "--yes")
    assert undone.returncode == 0, undone.stderr
    assert file.read_bytes() == b"one\r\ntwo\r\n" and not (zot.work / "sub").exists()


def test_rpc_aborts_a_command_and_goes_on(zot, server):
    server.script = [bash("echo up; sleep 100")]
    client = zot.rpc()
    client.send("prompt", message="go")
    client.until("tool_progress")
    client.send("abort")
    assert client.until("done")[-1]["reason"] == "aborted"
    assert "text_delta" in types(client.prompt("more")) and "interrupted" in server.last.results[0]
    client.finish()
    assert client.child.returncode == 0
