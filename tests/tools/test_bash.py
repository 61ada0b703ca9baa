import re
import time
from pathlib import Path

import pytest
import trio

from actors.failures import ToolError
from actors.messages import ToolCall
from actors.ports import Invocation
from tests.support.program import is_dead
from tests.support.server import bash
from zot.tools import output
from zot.tools.bash import Bash
from zot.tools.workspace import Workspace


async def until(condition):
    with trio.fail_after(20):
        while not (value := condition()):
            await trio.sleep(0.01)
    return value


def named_file(result):
    return Path(re.search(r"/\S+\.log", result.text)[0])


@pytest.mark.parametrize(
    ("command", "text", "failed"),
    [
        ("echo out; echo err >&2; [[ -n $BASH_VERSION ]]", "out\nerr\n\n[exit 0]", False),
        ("exit 3", "[exit 3]", True),
        ("cat; basename $PWD", "work\n\n[exit 0]", False),
        (r"printf '\xff'", "\ufffd\n\n[exit 0]", False),
        ("diff <(echo a) <(echo a)", "[exit 0]", False),
        (f"cat <<E | wc -c | tr -d ' '\n{'x' * 300_000}\nE", "300001\n\n[exit 0]", False),
    ],
    ids=["merged", "status", "no stdin", "bad byte", "substitution", "very long"],
)
async def test_results(bench, command, text, failed):
    result = await bench.bash(command=command)
    assert (result.text, result.is_error) == (text, failed)


async def test_a_character_split_over_two_reads_is_whole(bench):
    result = await bench.bash(command=r"printf '\xe6\xbc'; sleep 0.1; printf '\xa2'")
    assert result.text.startswith("漢") and "".join(bench.progress) == "漢"


async def test_nothing_waits_for_a_person(bench, monkeypatch):
    commit = "git init -q . && git -c user.name=a -c user.email=a@example.com commit --allow-empty"
    for command in commit, "read secret </dev/tty":
        result = await bench.bash(command=command, timeout=20)
        assert result.is_error and "timed out" not in result.text


@pytest.mark.parametrize("count", [2_001, 300_000])
async def test_long_output_keeps_both_ends_and_names_a_private_file_with_all_of_it(bench, count):
    result = await bench.bash(command=f"seq {count}")
    lines = result.text.split("\n")
    assert lines[:2] == ["1", "2"] and lines[-3] == str(count) and len(lines) <= 2_003
    numbers = [int(line) for line in lines if line.isdigit()]
    assert numbers == [*range(1, 501), *range(count - 1_499, count + 1)]
    assert named_file(result).read_text().split() == list(map(str, range(1, count + 1)))
    assert not named_file(result).parent.stat().st_mode & 0o077


async def test_a_flood_is_capped_everywhere(bench):
    result = await bench.bash(command="head -c 60000000 /dev/zero | tr '\\0' x; echo END")
    assert len(result.text) < 52_000 and "xEND" in result.text and "the first 16,777,216 are in" in result.text
    assert named_file(result).stat().st_size == output.MAX_LOG and len("".join(bench.progress)) < 3_000_000


STUBBORN = "echo partial; trap '' TERM; sleep 99 & echo $! > pid; wait | cat; sleep 99"


async def test_a_timeout_ends_the_whole_group_and_keeps_the_output(bench):
    result = await bench.bash(command=STUBBORN, timeout=2)
    assert result.is_error and result.text.startswith("partial") and "timed out after 2 s" in result.text
    await until(lambda: is_dead((bench.folder / "pid").read_text().strip()))


async def test_abort_lets_the_command_clean_up_and_keeps_the_output(bench):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: bench.bash(command="trap 'echo bye; exit' TERM; sleep 99 & echo $!; wait"))
        await until(lambda: bench.progress)
        nursery.cancel_scope.cancel()
    pid, farewell = bench.invocation.salvage.split()
    assert farewell == "bye" and await until(lambda: is_dead(pid)) and not bench.jobs.running


async def test_what_a_call_leaves_running_becomes_a_job_and_is_drained(bench):
    result = await bench.bash(
        command="(until [ -e go ]; do sleep 0.02; done; seq 200000; touch fin; sleep 99) & echo ok"
    )
    assert result.text.startswith("ok\n\n[exit 0]") and not result.is_error and len(bench.jobs.describe()) == 1
    bench.put("go", "")
    await until(lambda: named_file(result).read_text().endswith("200000\n"))
    await bench.bash(command=re.search(r"kill -- -\d+", result.text)[0])
    await until(lambda: not bench.jobs.running)


async def test_a_silent_leftover_is_a_job_too(bench):
    await bench.bash(command="sleep 99 >/dev/null 2>&1 &")
    assert len(bench.jobs.running) == 1


async def test_a_background_job_gives_its_pid_and_a_log_that_rolls(bench, monkeypatch):
    monkeypatch.setattr(output, "MAX_LOG", 1_000_000)
    result = await bench.bash(command="until [ -e go ]; do sleep 0.02; done; seq 900000; sleep 99", background=True)
    assert not result.is_error and not is_dead(re.search(r"pid (\d+)", result.text)[1])
    bench.put("go", "")
    await until(lambda: named_file(result).read_text().endswith("900000\n"))
    assert named_file(result).stat().st_size <= 1_000_000


async def test_a_background_job_that_fails_at_once_says_so(bench, monkeypatch):
    monkeypatch.setattr("zot.tools.bash.FIRST_LOOK", 20)
    result = await bench.bash(command="echo port in use; exit 1", background=True)
    assert (result.text, result.is_error) == ("port in use\n\n[exit 1]", True)


async def test_a_busy_process_does_not_take_a_finished_command_for_a_job(bench, nursery):
    async def hog():
        while True:
            time.sleep(0.03)
            await trio.lowlevel.checkpoint()

    nursery.start_soon(hog)
    assert {(await bench.bash(command="echo a")).text for _ in range(4)} == {"a\n\n[exit 0]"}


async def test_a_command_with_its_output_redirected_gets_time_to_clean_up_too(bench, monkeypatch):
    monkeypatch.setattr("zot.tools.jobs.GRACE", 20)
    bench.put("s.sh", "trap 'sleep 0.1; touch clean; exit' TERM; touch ready; while :; do sleep 0.01; done")
    async with trio.open_nursery() as nursery:
        nursery.start_soon(lambda: bench.bash(command="bash s.sh >/dev/null 2>&1; true"))
        await until((bench.folder / "ready").exists)
        nursery.cancel_scope.cancel()
    assert (bench.folder / "clean").exists()


async def test_one_job_can_be_stopped(bench):
    for _ in range(2):
        await bench.bash(command="sleep 99 &")
    first, second = bench.jobs.running
    await bench.jobs.stop(first)
    await bench.jobs.stop(first)
    assert list(bench.jobs.running) == [second] and not first.lives and second.lives


async def test_another_shell_and_timeout(bench):
    tool = Bash(Workspace(bench.folder, {}, ("/bin/sh", "-xc"), 1), bench.jobs, {})
    result = await tool.run(Invocation(ToolCall("1", "bash", {}), {"command": "sleep 99"}, bench.progress.append))
    assert "(default 1)" in tool.spec.description and "+ sleep 99" in result.text and "after 1 s" in result.text


def test_the_web_token_stays_out_of_the_shell(zot, server):
    zot.env["ZOT_WEB_TOKEN"] = "secret"
    server.script = [bash('echo "<$ZOT_WEB_TOKEN>"')]
    zot.ok("-p", "go")
    assert server.last.results[0].startswith("<>")


async def test_jobs_and_kept_output_files_are_capped(bench, monkeypatch):
    monkeypatch.setattr("zot.tools.bash.MAX_JOBS", 1)
    monkeypatch.setattr("zot.tools.bash.KEPT_SPILLS", 2)
    await bench.bash(command="sleep 99 &")
    with pytest.raises(ToolError, match="stop some first"):
        await bench.bash(command="sleep 99", background=True)
    files = [named_file(await bench.bash(command="seq 3000")) for _ in range(3)]
    assert [file.exists() for file in files] == [False, True, True]


async def test_commands_run_on_a_system_without_pidfds(bench, monkeypatch):
    monkeypatch.setattr("zot.tools.launch._has_pidfds", lambda: False, raising=False)
    assert (await bench.bash(command="echo a; exit 3")).text == "a\n\n[exit 3]"
