import json
import os
import shutil
from pathlib import Path

import pytest

from tests.support.server import said

HERE = Path(__file__).parent


@pytest.mark.parametrize("sample", sorted(HERE.glob("sessions/*.jsonl")), ids=lambda path: path.stem)
def test_a_session(either, server, sample):
    shutil.copy(sample, either.work / "s.jsonl")
    assert "damaged" not in either.ok("-p", "--session", "s.jsonl", "go").stderr
    sent = server.last.body.decode()
    assert all(mark in sent for mark in ("KEPT-SUMMARY", "KEPT-PROMPT", "KEPT-RESULT", "KEPT-REPLY", "[interrupted"))
    assert "GONE" not in sent


def test_an_export(zot, server):
    id = zot.command("sessions", "import", str(HERE / "zotsession/format-1.zotsession")).stdout.split("=")[1].strip()
    assert zot.ok("-p", f"--resume={id}", "go").stderr == ""
    assert said(server.last) == ["say something", "It said é.", "go"] and server.last.results == ["é\n\n[exit 0]"]


def test_a_chat_and_the_index_of_titles(zot, server):
    (chat,) = shutil.copytree(HERE / "chats", zot.home / "sessions/chats").iterdir()
    index = (HERE / "sessions-cache/sessions-cache.json").read_text()
    (zot.home / "sessions-cache.json").write_text(index.replace("what did", "INDEXED"))
    os.utime(chat, ns=(0, json.loads(index)["chats"][chat.name][0]))
    listed = zot.command("chat", "list").stdout
    assert listed.startswith("work/standup ") and listed.endswith("INDEXED we ship?\n")
    zot.ok("-p", "--chat", "work/standup", "go")
    assert said(server.last)[:2] == ["what did we ship?", "The parser."]
