import re
import subprocess
import sys
from pathlib import Path

import pytest
import trio

import zot as sdk
from tests.support.pictures import picture
from tests.support.program import is_dead, pid_in
from tests.support.server import Reply, bash, say, use


@pytest.fixture
def options(server, tmp_path):
    return {"provider": "anthropic", "base_url": server.url, "cwd": tmp_path}


def test_a_blocking_call_for_scripts(server, options):
    answer = sdk.ask("go", **options)
    assert (answer.text, answer.usage.input) == ("done", 100)
    server.script = [bash("true"), Reply(status=401, error="bad key")]
    with pytest.raises(sdk.Unfinished, match="bad key"):
        sdk.ask("go", resume=answer.session_id, **options)
    with pytest.raises(sdk.Failure, match="unknown provider"):
        sdk.ask("go", provider="acme")
    with pytest.raises(sdk.Failure, match="no tool 'nope'"):
        sdk.ask("go", tools="read,nope", **options)


async def test_many_agents_share_a_process_each_in_its_own_folder(server, options, tmp_path):
    server.otherwise = lambda request: say(request.results[0]) if request.results else bash("basename $PWD")
    answers = {}

    async def run(name):
        (tmp_path / name).mkdir()
        async with sdk.open(**options | {"cwd": tmp_path / name}) as agent:
            answers[name] = (await agent.ask("where?")).text.split()[0]

    async with trio.open_nursery() as nursery:
        for n in range(20):
            nursery.start_soon(run, f"p{n}")
    assert answers == {f"p{n}": f"p{n}" for n in range(20)}


async def test_tasks_that_share_an_agent_each_get_their_own_answer(server, options):
    server.otherwise = lambda request: say(request.json["messages"][-1]["content"][0]["text"].upper())
    answers = {}

    async def ask(text):
        answers[text] = (await agent.ask(text)).text

    async with sdk.open(**options) as agent, trio.open_nursery() as nursery:
        for text in "abc":
            nursery.start_soon(ask, text)
    assert answers == {"a": "A", "b": "B", "c": "C"}


async def test_leaving_a_prompt_early_aborts_it(server, options, tmp_path):
    server.script = [bash("echo $$ > pid; echo began; sleep 99"), say("SUMMARY")]
    async with sdk.open(**options) as agent:
        async with agent.prompt("go") as events:
            async for event in events:
                if isinstance(event, sdk.events.ToolProgress):
                    break
        assert (await agent.compact()).text == "SUMMARY" and is_dead(pid_in(tmp_path / "pid"))


async def test_an_error_in_the_caller_comes_out_as_itself_after_cleanup(server, options, tmp_path):
    server.script = [bash("sleep 99 & echo $! > pid")]

    async def fail():
        async with sdk.open(**options) as agent:
            await agent.ask("go")
            raise KeyError("mine")

    with pytest.raises(KeyError):
        await fail()
    assert is_dead(pid_in(tmp_path / "pid"))


def test_a_script_without_a_main_guard_runs_once(zot, server):
    (zot.work / "wide.png").write_bytes(picture((3_000, 30)))
    script = f"import zot; print('start'); zot.ask('see', ['wide.png'], base_url={server.url!r})"
    (zot.work / "script.py").write_text(script)
    assert subprocess.check_output([sys.executable, "script.py"], cwd=zot.work, env=zot.env) == b"start\n"
    assert len(server.requests) == 1


def test_the_programs_in_the_docs_run(zot, server):
    programs = re.findall(r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/sdk.md").read_text(), re.DOTALL)
    server.otherwise = lambda request: say("fin") if request.results else use("clock")
    assert len(programs) == 3
    aim = "import attrs; from zot.providers.known import HOSTS\n"
    aim += f"HOSTS['anthropic'] = attrs.evolve(HOSTS['anthropic'], base_url={server.url!r})"
    for program in programs:
        assert b"fin" in subprocess.check_output([sys.executable, "-c", f"{aim}\n{program}"], cwd=zot.work, env=zot.env)
    assert re.match(r"\d{4}-", server.last.results[0])


def test_leaving_does_not_wait_for_a_child_that_the_program_forked(zot, server):
    server.script = [bash("true")]
    script = f"""
import os, trio, zot
async def main():
    async with zot.open(base_url={server.url!r}) as agent:
        await agent.ask("go")
        done, held = os.pipe()
        if not os.fork():
            os.close(held), os.read(done, 1), os._exit(0)
trio.run(main)"""
    assert subprocess.run([sys.executable, "-c", script], cwd=zot.work, env=zot.env, timeout=30).returncode == 0
