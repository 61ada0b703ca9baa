"""The examples of the pages on tools, undo and child agents, run as they are printed."""

import re
import shlex

from tests.delegation.test_task import play, tools_of
from tests.support.manual import example, in_shell
from tests.support.program import configure
from tests.support.server import Call, Reply, bash, use
from tests.undo.conftest import put


def run(zot, script, stdin=""):
    """The examples name no model."""
    with_flags = f'zot() {{ [ "$1" != -p ] || set -- "$@" {shlex.join(zot.flags)}; command zot "$@"; }}'
    return in_shell(zot, f"{with_flags}\n{script}", stdin)


def test_tools(zot, server):
    put(zot.work, app="retry()")
    server.script = [use("grep", pattern="retry")]
    run(zot, example("docs/tools.md", "zot -p"))
    assert tools_of(server.last) == ["read", "grep", "find"] and server.last.results == ["app:1:retry()"]


def test_undo(zot, server):
    configure(zot, example("docs/undo.md", "[checkpoints]"))
    put(zot.work, **{"src__app.py": "helper\n\nend\n", "src__helper.py": "", ".env": "", ".gitignore": ".env"})
    server.script = [bash("mv src/helper.py src/support.py; printf 'support\\n\\nend\\n' > src/app.py; echo >> .env")]
    prompt, undo, *printed = example("docs/undo.md", "$ zot undo").splitlines()
    script = f"{prompt[2:]} </dev/null; echo mine >> src/app.py; {undo[2:]} 2>&1"
    expected = ".*".join(map(re.escape, "\n".join(printed).split("...")))
    assert re.search(expected, run(zot, script, stdin="y\n").stdout, re.DOTALL)
    assert (zot.work / "src/app.py").read_text() == "helper\n\nend\nmine\n"


def test_child_agents(zot, server):
    configure(zot, example("docs/child-agents.md", "[child_agents]"))
    command = example("docs/child-agents.md", "zot -p")
    calls = [Call("task", {"prompt": name}) for name in ("parser", "checker")]
    seen = play(server, parser=[], checker=[], **{(prompt := command.split('"')[1]): [Reply(calls=calls)]})
    run(zot, command)
    assert seen[prompt][-1].results == ["parser is done", "checker is done"]
    assert seen["parser"][0].json["model"] == "claude-haiku-4-5"
