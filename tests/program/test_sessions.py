import json
import os
import pty
import resource
import uuid
from pathlib import Path

import pytest

from tests.support.program import frames, pid_in, wait_until
from tests.support.server import Call, Reply, bash, said, say, use
from zot.sessions.store import folder_for


def rows(path):
    return frames(path.read_text())


def test_a_session_is_private_and_in_the_go_program_s_format(zot, server):
    server.script = [Reply(calls=[Call("bash", {"command": "echo 42"}, "c1"), Call("bash", {"command": ":"}, "c2")])]
    zot.ok("-p", "go")
    (path,) = zot.sessions()
    meta = rows(path)[0]["meta"]
    assert meta["id"] == str(uuid.UUID(meta["id"], version=4))
    assert folder_for(zot.home, Path("/srv/demo")).name == "926574b4279e7131"
    assert path.parent == folder_for(zot.home, zot.work) and path.name.endswith(f"-{meta['id'][:8]}.jsonl")
    assert (meta["cwd"], meta["provider"], meta["model"]) == (str(zot.work), "anthropic", "claude-opus-4-5")
    assert (path.stat().st_mode & 0o777, zot.home.stat().st_mode & 0o777) == (0o600, 0o700)
    _, reply, answer, _ = (row["message"] for row in rows(path) if row["type"] == "message")
    assert reply["content"][0] == {"id": "c1", "name": "bash", "arguments": {"command": "echo 42"}}
    assert answer["content"][0] == {"call_id": "c1", "content": [{"text": "42\n\n[exit 0]"}], "is_error": False}
    assert len(answer["content"]) == 2 and rows(path)[-1]["cumulative"]["input_tokens"] == 200


def test_which_session_each_flag_picks(zot, server):
    zot.ok("-p", "-c", "first")
    zot.ok("-p", "second")
    first = rows(zot.sessions()[0])[0]["meta"]["id"]
    (zot.sessions()[0].parent / "empty.jsonl").write_text('{"type": "meta", "meta": {"id": "x"}}\n')
    for words, history in [
        (["-c"], ["second", "done"]),
        ([f"--resume={first[:6]}", "--no-session"], ["first", "done"]),
        ([f"--resume={first}", "--cwd", str(zot.home)], ["first", "done"]),
        (["--session", "new/s.jsonl", "-c"], []),
        (["--session", "new/s.jsonl"], ["next", "done"]),
        (["--no-session"], []),
    ]:
        zot.ok("-p", *words, "next")
        assert [text for text in said(server.last)[:-1] if "instructions have changed" not in text] == history
    assert len(zot.sessions()) == 3
    zot.sessions()[0].with_name("named-twin.jsonl").write_bytes(zot.sessions()[-1].read_bytes())
    assert "2 sessions start with" in zot.run("-p", f"--resume={first[:6]}", "x").stderr


def test_the_picker_asks_at_a_terminal(zot, server):
    for prompt in "older", "newer":
        zot.ok("-p", prompt)
    assert "--resume=ID" in zot.run("-p", "-r", "go").stderr
    ours, theirs = pty.openpty()
    os.write(ours, b"2\n")
    _, listing = zot.start("-p", "-r", "go", stdin=theirs).communicate()
    assert listing.index(b"newer") < listing.index(b"older") and said(server.last)[0] == "older"


def test_a_kill_in_a_tool_keeps_finished_results_and_reruns_nothing(zot, server):
    calls = [Call("bash", {"command": text}) for text in ("echo $((6*7))", "echo $$ >> runs; sleep 99", "touch never")]
    server.script = [Reply(calls=calls)]
    child = zot.start("-p", "go")
    pid = pid_in(zot.work / "runs")
    child.kill()
    child.wait()
    for _ in range(2):
        zot.ok("-p", "-c", "again")
        assert [text[:12] for text in server.last.results] == ["42\n\n[exit 0]", "[interrupted", "[interrupted"]
    assert pid_in(zot.work / "runs") == pid and not (zot.work / "never").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data + b'{"type":"message","message":{"role":"us',
        lambda data: data + b'{"type":"message","message":{"role":"user","content":[{"text":"\xe6\xbc',
        lambda data: data.rstrip(),
        lambda data: data + b"\0" * 300,
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        lambda data: b"garbage" + data,
        lambda data: (
            data + b'[]\n{"type":"message","message":{"role":"user","content":[{"text":5}]}}\n{"type":"wip"}\n'
        ),
    ],
    ids=["torn", "torn character", "no newline", "zeros", "windows", "meta lost", "wrong shapes"],
)
def test_whole_rows_survive_damage_around_them(zot, server, damage):
    zot.ok("-p", "one")
    (path,) = zot.sessions()
    path.write_bytes(damage(path.read_bytes()))
    zot.ok("-p", "-c", "two")
    zot.ok("-p", "-c", "three")
    assert said(server.last) == ["one", "done", "two", "done", "three"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("# Notes\n", "not a session file"),
        ('{"a": 1}\n', "not a session file"),
        ('{"type": "meta", "meta": {"format": 2}}\n', "newer zot"),
    ],
)
def test_another_kind_of_file_is_left_alone(zot, content, complaint):
    (zot.work / "f").write_text(content)
    assert complaint in zot.run("-p", "--session", "f", "go").stderr and (zot.work / "f").read_text() == content


def test_a_full_disk_is_reported_stops_tools_and_leaves_the_file_whole(zot, server):
    zot.ok("-p", "one")
    (path,) = zot.sessions()
    room = (path.stat().st_size + 1_000,) * 2
    server.script = [bash("touch ran # " + "x" * 5_000)]
    done = zot.run("-p", "-c", "two", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, room))
    assert done.returncode == 1 and "cannot be saved" in done.stderr and not (zot.work / "ran").exists()
    assert zot.ok("-p", "-c", "three").stderr == "" and said(server.last) == ["one", "done", "two", "three"]


def test_a_second_process_forks_and_says_so(zot, server):
    zot.ok("-p", "start")
    (original,) = zot.sessions()
    server.script = [bash("touch began; until [ -e go ]; do sleep 0.02; done")]
    owner = zot.start("-p", "-c", "owner")
    wait_until((zot.work / "began").exists)
    assert "fork" in zot.ok("-p", "-c", "intruder").stderr and said(server.last)[:3] == ["start", "done", "owner"]
    (zot.work / "go").touch()
    assert owner.wait(20) == 0 and "intruder" not in original.read_text()
    (fork,) = set(zot.sessions()) - {original}
    (meta,) = (row["meta"] for row in rows(fork) if row["type"] == "meta")
    assert meta["parent"] == rows(original)[0]["meta"]["id"] != meta["id"]


def prefix(request):
    body = json.loads(request.body.replace(b',"cache_control":{"type":"ephemeral"}', b""))
    return list(map(json.dumps, [body["tools"], body.get("system"), *body["messages"]]))


def test_earlier_bytes_never_change_even_when_instructions_do(either, server):
    rules = either.work / "AGENTS.md"
    rules.write_text("Use tabs.")
    server.script = [
        say("é", thought="hm", calls=[Call("write", {"path": "a", "content": "\u2028"})]),
        use("read", path="a"),
    ]
    either.ok("-p", "one")
    rules.write_text("Use spaces.")
    either.ok("-p", "-c", "two")
    either.ok("-p", "-c", "three")
    for earlier, later in zip(server.requests, server.requests[1:], strict=False):
        assert prefix(later)[: len(prefix(earlier))] == prefix(earlier)
    assert server.last.body.count(b"Use spaces.") == 1


def test_a_change_that_the_user_asks_for_starts_a_new_prefix(zot, server):
    server.script = [say("a", thought="hm")]
    zot.ok("-p", "one")
    for _ in range(2):
        zot.ok("-p", "-c", "-S", "Be a pirate.", "two")
        assert server.last.json["system"][0]["text"].startswith("Be a pirate.") and b"SIG" not in server.last.body


def test_a_tool_that_has_gone_stays_listed_and_returns_an_error(zot, server):
    zot.ok("-p", "--tools", "read,write,edit,bash,grep,skill", "one")
    server.script = [use("grep", pattern="x")]
    zot.ok("-p", "-c", "two")
    assert server.last.json["tools"] == server.requests[0].json["tools"] and "not available" in server.last.results[0]


def test_a_save_made_between_two_runs_is_not_overwritten(zot, server):
    (notes := zot.work / "notes").write_text("draft")
    server.script = [use("read", path="notes"), say("seen"), use("write", path="notes", content="tidy")]
    zot.ok("-p", "one")
    notes.write_text("an evening's work")
    zot.ok("-p", "-c", "two")
    assert notes.read_text() == "an evening's work"


def test_size_carries_over_a_resume_and_the_compaction_is_stored(zot, server):
    server.script = [say("bulky", input_tokens=180_000), say("SUMMARY")]
    zot.ok("-p", "one")
    zot.ok("-p", "-c", "two")
    zot.ok("-p", "-c", "three")
    summary, *rest = said(server.last)
    assert "SUMMARY" in summary and str(zot.sessions()[0]) in summary and rest == ["two", "done", "three"]
    assert len(server.requests) == 4


def test_a_resumed_session_finds_its_local_model_again(zot, server):
    zot.ok("-p", "--provider", "openai", "-m", "mine", "one")
    zot.flags = []
    zot.ok("-p", "-c", "two")
    assert (server.last.path, server.last.json["model"]) == ("/v1/chat/completions", "mine")


@pytest.mark.parametrize("command", ["rm -r kept", "sed s/first/FIRST/ kept/s > t; mv t kept/s", ": > t; mv t kept/s"])
def test_a_session_file_that_is_deleted_or_replaced_in_mid_turn_loses_nothing(zot, server, command):
    server.script = [bash(command), say("last")]
    zot.ok("-p", "--session", "kept/s", "first")
    assert zot.ok("-p", "--session", "kept/s", "again").stderr == ""
    assert [text.lower() for text in said(server.last)] == ["first", "last", "again"]
    assert server.last.results == ["[exit 0]"]


def test_a_torn_row_is_reported_once(zot):
    assert "no session to continue" in zot.ok("-p", "-c", "one").stderr
    with zot.sessions()[0].open("ab") as file:
        file.write(b'{"type":"mess')
    assert ["1 damaged line" in zot.ok("-p", "-c", "more").stderr for _ in range(2)] == [True, False]


def test_a_new_prefix_drops_notes_on_older_instructions_and_names_new_tools(zot, server):
    zot.ok("-p", "--tools", "read", "one")
    (zot.work / "AGENTS.md").write_text("Use tabs.")
    zot.ok("-p", "-c", "--tools", "read", "--no-context-files", "two")
    assert "more tools: bash, edit, skill, write" in zot.ok("-p", "-c", "three").stderr
    (zot.work / "AGENTS.md").write_text("Use spaces.")
    zot.ok("-p", "-c", "four")
    assert b"instructions have changed" in server.last.body
    for _ in range(2):
        zot.ok("-p", "-c", "-S", "Be a pirate.", "five")
        assert b"instructions have changed" not in server.last.body and b"Use tabs." not in server.last.body


def test_an_id_may_follow_the_resume_flag_as_a_word_of_its_own(zot, server):
    zot.ok("-p", "one")
    (path,) = zot.sessions()
    id = json.loads(path.read_text().partition("\n")[0])["meta"]["id"]
    zot.ok("-p", "other")
    zot.ok("-p", "--resume", id, "two")
    assert said(server.last) == ["one", "done", "two"]
    zot.ok("-p", "three", "-r", id)
    zot.ok("-p", "four", "-r", id, "and", "--", "-five")
    assert said(server.last)[-3:] == ["three", "done", "four and -five"]
    assert "no terminal to pick from" in zot.run("-p", "-r", "0000000000", "is no session").stderr


def test_the_model_hears_once_that_its_jobs_have_ended(zot, server):
    server.script = [use("bash", command="sleep 99", background=True)]
    zot.ok("-p", "serve")
    assert b"no longer theirs" not in server.last.body
    for _ in range(2):
        zot.ok("-p", "-c", "go on")
        assert server.last.body.count(b"no longer theirs") == 1
