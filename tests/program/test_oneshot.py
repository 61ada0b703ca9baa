"""`-p`, `--stream` and `--json`, as a pipeline or a CI job meets them."""

import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest

from tests.support.pictures import picture
from tests.support.program import ZOT, frames, is_dead, pid_in, types, wait_until
from tests.support.server import Call, Reply, bash, say, use
from zot.cli.lean import DEFERRED


def prompt_of(request):
    return request.json["messages"][-1]["content"][0]["text"]


def test_it_fixes_a_failing_test(either, server):
    (either.work / "calc.py").write_text("def add(a, b):\n    return a - b\n")
    check = f"{sys.executable} -Bc 'import calc; assert calc.add(1, 2) == 3'"
    edits = [Call("edit", {"path": "calc.py", "edits": [{"oldText": a, "newText": b}]}) for a, b in ("-*", "*+")]
    server.script = [bash(check), use("read", path="calc.py"), say("Mending.", calls=edits), bash(check), say("Fixed.")]
    done = either.ok("-p", "fix", "the", "failing", "test")
    assert (done.stdout, done.stderr) == ("Fixed.\n", "")
    assert "AssertionError" in server.last.results[0] and server.last.results[-1] == "[exit 0]"


@pytest.mark.parametrize(
    ("words", "prompt"),
    [
        (["-p", "a", "--max-steps=3", "b", "-T", "c"], "a b c"),
        (["-pT", "-mclaude-haiku-4-5", "a"], "a"),
        (["-p", "--", "--json", "-p"], "--json -p"),
        (["-p", "-S", "-terse", "--append-system-prompt", "--x", "- a list"], "- a list"),
        (["--json", "-p", "rpc"], "rpc"),
        (["-p", os.fsdecode(b"caf\xe9")], "caf?"),
    ],
)
def test_flags_follow_the_usual_conventions(zot, server, words, prompt):
    assert zot.ok(*words).stdout == "done\n" and prompt_of(server.last) == prompt


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["--nope", "a"], "--nope"),
        (["a", "--model"], "--model"),
        (["--max-steps", "0", "a"], "max steps must be more than 0"),
        (["--max-time", "nan", "a"], "max time must be more than 0"),
        (["--max-cost", "$1", "a"], "--max-cost"),
        (["--max-cost", "1", "-m", "mine", "a"], "price of mine is not known"),
        (["--reasoning", "lots", "a"], "use one of: off, minimum"),
        (["--provider", "acme", "a"], "use one of: anthropic"),
        (["--provider", "openai", "-u", "", "a"], "set OPENAI_API_KEY"),
        (["-u", "localhost:8080", "a"], "must look like http://"),
        (["-u", "http://127.0.0.1:port", "a"], "must look like http://"),
        (["-k", "one\r\nx-evil: two", "a"], "characters that no key has"),
        (["--cwd", "nowhere", "a"], "no such folder"),
        (["--resume=abc", "a"], "no session has an id"),
        (["-r", "a"], "no session to resume"),
        (["--session", ".", "a"], "not a session file"),
        ([" "], "no prompt"),
        (["--append-system-prompt", "--", "a"], "needs a value"),
        (["-keep it short"], "put -- before"),
    ],
)
def test_bad_input_gets_one_clear_line(zot, server, words, complaint):
    done = zot.run("-p", *words)
    assert (done.returncode, done.stdout, server.requests) == (1, "", [])
    assert done.stderr.startswith("zot: ") and done.stderr.count("\n") == 1 and complaint in done.stderr


@pytest.mark.parametrize("mode", ["-p", "--stream", "--json"])
@pytest.mark.parametrize(("status", "error"), [(401, "invalid x-api-key"), (400, "prompt is too long")])
def test_a_provider_error_leaves_stdout_clean(zot, server, mode, status, error):
    server.otherwise = Reply(status=status, error=error)
    done = zot.run(mode, "go")
    assert done.returncode == 1 and error in done.stderr
    if mode == "--json":
        assert types(frames(done.stdout)) == ["user_message", "turn_start", "turn_end", "error", "done"]
    else:
        assert done.stdout == ""


@pytest.mark.parametrize(("flag", "value"), [("--max-steps", "1"), ("--max-cost", "0.0001"), ("--max-time", "1.5")])
def test_a_limit_ends_the_run_with_its_reason(zot, server, flag, value):
    server.script = [bash("sleep 99" if flag == "--max-time" else "true")]
    run = zot.run("--json", flag, value, "go")
    done = frames(run.stdout)[-1]
    assert (run.returncode, done["type"], done["reason"]) == (1, "done", flag[2:].replace("-", "_"))
    assert done["session_id"][:8] in zot.sessions()[0].name and done["error"] in run.stderr


def test_a_cut_off_answer_is_printed_but_is_no_success(zot, server):
    server.script = [say("hal", stop="length")]
    done = zot.run("-p", "go")
    assert (done.returncode, done.stdout) == (1, "hal\n") and "output limit" in done.stderr


def test_streaming_outputs_mark_a_restart(zot, server):
    server.script = [say("ha", "lf", cut_after=4), say("one", calls=[Call("bash", {"command": "true"})]), say("two")]
    assert zot.ok("--stream", "go").stdout == "half\n[zot: that reply broke off; starting it again]\none\ntwo\n"
    server.script = [say("ha", "lf", cut_after=4)]
    assert types(frames(zot.ok("--json", "go").stdout))[3:8] == [
        *("text_delta", "text_delta", "turn_end", "retry", "assistant_start")
    ]


def test_stream_prints_before_the_reply_is_over(zot, server):
    server.script = [say("early", hang_after=3)]
    assert zot.start("--stream", "go").stdout.read(5) == b"early"


@pytest.mark.parametrize("piped", [b"diff \xc3\xa9\n", "\ufeffdiff é\r\n".encode("utf-16-le")])
def test_piped_input_joins_the_prompt_and_implies_print(zot, server, piped):
    assert zot.ok("-T", "review", stdin=piped).stdout == "done\n"
    assert prompt_of(server.last) == "diff é\n\nreview"


def test_a_piped_image_is_attached(zot, server):
    zot.ok("-p", "what is it?", stdin=picture())
    assert server.last.json["messages"][0]["content"][1]["source"]["media_type"] == "image/png"


@pytest.mark.parametrize(
    ("piped", "complaint"), [(b"\0\1", "binary"), (b"x" * (17 << 20), "over 16 MiB")], ids=["0", "1"]
)
def test_piped_input_that_cannot_be_sent(zot, piped, complaint):
    assert complaint in zot.run("-p", stdin=piped).stderr


def test_an_idle_pipe_is_waited_for_out_loud(zot, server):
    child = zot.start("-p", "go", stdin=subprocess.PIPE)
    assert b"</dev/null" in child.stderr.readline() and not server.requests
    child.communicate(b"late")
    assert prompt_of(server.last) == "late\n\ngo"


def test_line_separators_and_lone_surrogates_harm_no_record(zot, server):
    text = "a\u2028b\u2029c\x85d"
    server.script = [say(text, "\ud83d", calls=[Call("write", {"path": "f\ud83d", "content": "\udc00"})])]
    out = zot.ok("--json", "go").stdout
    for records in out, zot.sessions()[0].read_text():
        assert all(json.loads(line) for line in records.splitlines()) and r"a\u2028b\u2029c\u0085d" in records
    assert (zot.work / "f\ufffd").read_text() == "\ufffd"


def test_event_output_grows_in_line_with_a_streamed_write(zot, server):
    server.script = [use("write", path="f", content="some text\n" * 10_000)]
    assert len(zot.ok("--json", "go").stdout) < 600_000


def test_reasoning_is_shown_only_on_request(zot, server):
    server.otherwise = say("a", thought="pondering")
    assert "pondering" not in zot.ok("--json", "go").stdout
    assert {"type": "reasoning_delta", "delta": "pondering"} in frames(
        zot.ok("--json", "--show-reasoning", "go").stdout
    )


def test_a_terminal_gets_control_sequences_spelled_out_and_a_pipe_gets_them_whole(zot, server):
    text = "a\x1b]52;c;AAAA\x07\rb"
    server.script = [bash("echo '\x1b[?1049h'"), say(text), say(text)]
    ours, theirs = pty.openpty()
    zot.start("-p", "go", stdin=theirs, stdout=theirs, stderr=theirs).wait()
    assert os.read(ours, 4_096).decode().splitlines() == [r"zot: bash echo '\x1b[?1049h'", r"a\x1b]52;c;AAAA\x07\rb"]
    assert zot.ok("-p", "go").stdout == text + "\n"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_commands_and_jobs_end_with_zot(zot, server, number):
    if number != signal.SIGKILL and signal.getsignal(number) == signal.SIG_IGN:
        pytest.skip("this signal is ignored here, and so by zot")
    server.script = [
        bash("echo $$ > job; sleep 99", background=True),
        bash("echo partial; sleep 99 & echo $! > pid; wait"),
    ]
    child = zot.start("--json", "go")
    pids = pid_in(zot.work / "job"), pid_in(zot.work / "pid")
    while b'"partial' not in child.stdout.readline():
        pass
    child.send_signal(number)
    assert child.wait(20) == -number
    wait_until(lambda: all(map(is_dead, pids)))
    if number != signal.SIGKILL:
        assert frames(child.stdout.read().decode())[-1]["reason"] == "aborted"
        assert r"partial\n\n[interrupted" in zot.sessions()[0].read_text()


def test_jobs_and_scratch_files_end_with_a_finished_run(zot, server):
    server.script = [bash("sleep 99 & echo $! > pid; seq 9999")]
    zot.ok("-p", "go")
    wait_until(lambda: is_dead(pid_in(zot.work / "pid")))
    assert not os.listdir(zot.env["TMPDIR"])


def test_a_reader_that_leaves_ends_the_run_quietly(zot, server):
    server.script = [say(*["word "] * 500, pace=0.01)]
    child = zot.start("--json", "go")
    child.stdout.readline()
    child.stdout.close()
    assert (child.wait(20), child.stderr.read()) == (1, b"")


def test_a_file_too_large_for_the_disk_leaves_the_old_one(zot, server):
    import resource

    (zot.work / "f").write_text("old")
    server.script = [use("write", path="f", content="x" * 9_000)]
    zot.ok("-p", "--no-session", "go", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5_000, 5_000)))
    assert "unchanged" in server.last.results[0] and os.listdir(zot.work) == ["f"]
    assert (zot.work / "f").read_text() == "old"


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ([], "read write edit bash skill"),
        (["-T"], ""),
        (["--tools", "edit, read"], "read edit grep find"),
        (["--tools", "grep,bash,x"], "bash grep"),
    ],
)
def test_the_choice_of_tools(zot, server, words, names):
    zot.ok("-p", *words, "go")
    assert [tool["name"] for tool in server.last.json.get("tools", ())] == names.split()


def test_the_project_s_own_modules_are_never_imported(zot, server):
    for name in "json", "signal", "struct", "pickle", "PIL", "pathspec", "zot", "sitecustomize":
        (zot.work / f"{name}.py").write_text("open('ran', 'w'); raise SystemExit")
    (zot.work / "wide.png").write_bytes(picture((3_000, 30)))
    server.script = [use("read", path="wide.png"), use("find", pattern="j*"), bash("env | grep -c PYTHON")]
    zot.ok("-p", "--tools", "read,find,bash", "go")
    assert server.last.results == ["PNG image, 3000x30, scaled to 2000x20", "json.py", "0\n\n[exit 1]"]


def imported(run):
    return set(re.findall(r"^import time:.*\| +([\w.]+)$", run.stderr, re.MULTILINE))


def test_a_run_pays_only_for_what_it_uses(zot, server):
    zot.env["PYTHONPROFILEIMPORTTIME"] = "1"
    assert "trio" in (modules := imported(zot.ok("-p", "go"))) and len(server.last.body) < 2_500
    assert not modules & {"PIL", "pathspec", "asyncio", "urllib.request", "difflib", "zot.frontends.rpc"}
    assert not modules & {"httpx", "anyio.abc", "hpack", "yaml", "markdown_it", "prompt_toolkit", "tomlkit"}
    version = subprocess.run([ZOT, "--version"], env=zot.env, capture_output=True, text=True)
    assert version.stdout == "zot 0.6.0\n" and not imported(version) & {"trio", "attrs"}


def test_the_catalog_can_be_listed(zot):
    assert re.search(r"anthropic +claude-opus-4-5 +200,000 +5 +25 ", zot.ok("--list-models").stdout)


@pytest.mark.parametrize(
    ("redirection", "out"), [("<&-", "fin\n"), ("0>/dev/null", "fin\n"), (">&-", ""), ("2>&-", "fin\n")]
)
def test_a_closed_stream_is_an_empty_one(zot, server, redirection, out):
    server.script = [Reply(status=503, headers={"retry-after": "0"}), say("fin")]
    argv = ["sh", "-c", f'exec "$@" {redirection}', "sh", ZOT, "-p", *zot.flags, "go"]
    done = subprocess.run(argv, cwd=zot.work, env=zot.env, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, out)


def test_a_signal_is_heard_when_nobody_reads_stderr(zot, server):
    server.script = [say("a", thought="x" * 1_000_000)]
    child = zot.start("--stream", "--show-reasoning", "go")
    child.stderr.read(1)
    child.terminate()
    assert child.wait(20) == -signal.SIGTERM


def test_max_time_covers_the_wait_for_piped_input(zot):
    child = zot.start("-p", "--max-time", "0.2", "go", stdin=subprocess.PIPE)
    assert child.wait(20) == 1 and b"waiting for piped input" in child.stderr.read()


def test_a_stated_window_replaces_the_catalog_s(zot, server):
    server.script = [say("a", calls=[Call("bash", {"command": ":"})], input_tokens=7_000), say("SUMMARY")]
    assert "compacting" in zot.ok("-p", "--context-window", "8000", "go").stderr and b"SUMMARY" in server.last.body


def run_with_imports(zot, *words):
    """What it printed, and the modules that it tried to load."""
    zot.env["PYTHONPROFILEIMPORTTIME"] = "1"
    done = zot.ok(*words)
    return done.stdout, {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


@pytest.mark.parametrize("flag", ["--version", "--help"])
def test_the_quick_answers_load_nothing_slow(zot, flag):
    printed, loaded = run_with_imports(zot, flag)
    assert "zot" in printed and "argparse" in loaded
    assert not loaded & {"_colorize", "dataclasses", "inspect", "trio", "typing"}


def test_a_one_shot_loads_none_of_what_is_deferred(zot):
    _, loaded = run_with_imports(zot, "-p", "hi")
    assert "trio" in loaded and not loaded & set(DEFERRED)


def test_a_command_loads_no_unused_compressor(zot, server):
    server.script = [bash("true")]
    _, loaded = run_with_imports(zot, "-p", "hi")
    assert "zlib" in loaded and not loaded & {"_bz2", "_lzma"}
