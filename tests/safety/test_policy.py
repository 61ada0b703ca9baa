from pathlib import Path

import pytest

from actors.failures import Failure, ToolError
from actors.messages import ToolSpec
from actors.ports import Guard, Tool
from tests.support.server import bash, use
from zot.config.settings import Settings, parse_layer
from zot.mcp.config import plain_name
from zot.safety.policy import load_policy
from zot.tools.workspace import schema

SEARCH = '[tool_policy]\nallow_list = [{ regex_array = ["grep|head"] }]\n'


class Remote(Tool):
    read_only = external = True

    def __init__(self, name):
        self.spec = ToolSpec(name, "A tool of another program.", schema({}, {"file": "string"}))

    async def run(self, invocation):
        return invocation.result("ran")


def policy(user, project=None, agent=""):
    layers = [parse_layer(Path("config.toml"), text.encode()) for text in (user, project) if text is not None]
    return load_policy(Settings(*layers), agent)


def verdict(policy, command=None, tool="bash", cwd=Path("/work"), **arguments):
    try:
        found = policy.judge(tool, arguments or {"command": command}, cwd, ["bash", "-c"])
    except ToolError:
        return "denied"
    return "doubt" if found.doubt else "outside" if found.outside else "granted" if found.granted else "free"


@pytest.mark.parametrize(
    ("rule", "covered", "uncovered"),
    [
        ('exact = ["ls", "-la"]', ["ls -la", "ls '-la' 2>/dev/null"], ["ls", "ls -la /", "ls -la $X", "./ls -la"]),
        (
            'regex_array = ["git", "status|log"]',
            ["git status", "git log -3 *.py $X | git status &"],
            ["git", "git statusx", "legit log", "git $X", "git -c a=b log", "PATH=. git log", "git log & rm f", ""],
        ),
        ('regex = "ls .*"', ["ls -l", "ls *.py"], ["rm tools x", "ls a; rm f", "ls a\nrm f", "ls `rm f`", "ls a < f"]),
        ('regex = "ls"', ["ls", "ls -l $X"], ["lsof", "ls/../rm f"]),
        ("regex = '^cat \\S+$'", ["cat f"], ["cat f g", "cat 'f g'", "cat *", "cat $X", "cat {f,g}"]),
        ('regex_array = ["printf|test|ls"]', ["printf %s $X"], ["printf -v PATH .; ls", "test -v 'a[$(rm f)]'"]),
        ('tool = "run_command"', ["a $(b) > f", "a 'b"], []),
    ],
)
def test_an_allow_rule_is_narrow(rule, covered, uncovered):
    rules = policy(f"[tool_policy]\nallow_list = [{{ {rule} }}]")
    found = {command: verdict(rules, command) for command in covered + uncovered}
    assert found == dict.fromkeys(covered, "granted") | dict.fromkeys(uncovered, "outside")


@pytest.mark.parametrize(
    ("rule", "denied", "doubted", "free"),
    [
        (
            'regex_array = ["git", "push"]',
            ["a && git push x", "/usr/bin/git -C d 'pu'sh", "a $(git push)", "env A=1 git push", "sh -c 'git push'"],
            ["git $X", "$X push", "echo push | xargs git", "echo git push | sh", "git 'push"],
            ["git stash push", "git commit -m push", "git add $X > f", "echo git push", "for f in *; do a $f; done"],
        ),
        ('regex_array = ["rm", "^-\\\\w*r"]', ["rm -rf d", "rm d -fr"], ["rm $X"], ["rm f *.o", "terraform -r"]),
        ('exact = ["make", "deploy"]', ["a | make deploy"], ["make $X"], ["make", "make deploy-docs", "make a $X"]),
        ("regex = 'npm\\s+publish'", ["npm  pub''lish"], ["npm $X"], ["npm test", "echo $X"]),
        ('regex = ".*;.*"', ["a; b"], [], ["a && b", "a " + "x" * 900_000]),
    ],
)
def test_a_deny_rule_is_broad(rule, denied, doubted, free):
    rules = policy(f"[tool_policy]\ndeny_list = [{{ {rule} }}]")
    expected = dict.fromkeys(denied, "denied") | dict.fromkeys(doubted, "doubt") | dict.fromkeys(free, "free")
    assert {command: verdict(rules, command) for command in expected} == expected


@pytest.mark.parametrize(
    ("rule", "doubted", "free"),
    [
        (
            '["git", "push"]',
            ["some-tool -v git push", "uv run git push", "ssh box 'cd a; git push'", "git submodule foreach git push"],
            ["git commit -m 'git push fails'", "grep -r git push", "apt install git $X", "strace git pull"],
        ),
        (
            '["curl"]',
            ["strace -f curl a", "flock f -c 'curl a'", "poetry run curl", "env mise exec -- curl"],
            ["apt install curl", "which curl", "git log -- curl", "go test ./curl", "uv run pytest -k curling"],
        ),
        ('["rm", "-r"]', ["docker exec box rm -r a"], ["git rm -r a"]),
    ],
)
def test_an_unknown_program_may_start_what_is_denied(rule, doubted, free):
    rules = policy(f"[tool_policy]\ndeny_list = [{{ regex_array = {rule} }}]")
    expected = dict.fromkeys(doubted, "doubt") | dict.fromkeys(free, "free")
    assert {command: verdict(rules, command) for command in expected} == expected


@pytest.mark.parametrize(
    "line",
    [
        "[[ {} -eq 1 ]]",
        "[[ -v {} ]]",
        "x={}; echo $((x))",
        "export x={}; ((x))",
        "x=({}); ((x))",
        "for x in {}; do ((x)); done",
        "let {}",
    ],
)
def test_a_quoted_subscript_that_bash_would_run_is_doubted(line):
    rules = policy('[tool_policy]\ndeny_list = [{ regex_array = ["touch"] }]')
    assert verdict(rules, line.format("'a[$(touch f)]'")) == "doubt"
    assert verdict(rules, line.format("'a[1]'")) == "free"


@pytest.mark.parametrize("name", ["my_db.drop", "my.db.drop", "My DB.drop", "my db.*"])
def test_a_rule_may_name_a_server_as_its_settings_do(name):
    tool = f"mcp__{plain_name(name.rpartition('.')[0])}__drop"
    assert verdict(policy(f'[tool_policy]\ndeny_list = [{{ tool = "{name}" }}]'), tool=tool, table="t") == "denied"


def test_where_names_ignore_case_so_do_denials(monkeypatch):
    rules = policy("""[tool_policy]
        deny_list = [{ tool = "read", regex = '"path":"\\.env"' }, { regex_array = ["git", "push"] }]""")
    for ignores, expected in (False, "free"), (True, "denied"):
        monkeypatch.setattr("zot.safety.confinement.IGNORES_CASE", ignores)
        assert verdict(rules, tool="read", path=".ENV") == verdict(rules, "ENV Git.exe push") == expected


def test_tags_named_rules_and_agents():
    text = """
        [tool_policy]
        allow_tags = ["safe"]
        deny_tags = ["network"]
        allow_list = [{ exact = ["a"], tags = ["safe"] }, { exact = ["b"] }, { exact = ["c"], tags = ["safe", "network"] }]
        mine = { exact = ["d"], tags = ["safe"] }
        never = { exact = ["e"], deny = true }
        [agents."x.y".tool_policy]
        allow_list = [{ regex = "[b-e]" }]
        [agents.tagged.tool_policy]
        allow_list = [{ exact = ["a"], tags = ["risky"] }, { exact = ["b"], tags = ["safe"] }]
    """  # noqa: E501
    assert [verdict(policy(text), c) for c in "abcde"] == ["granted", "outside", "denied", "granted", "denied"]
    assert [verdict(policy(text, agent="tagged"), c) for c in "ab"] == ["outside", "granted"]
    own = policy(text, agent="x.y")
    assert [verdict(own, c) for c in "abcde"] == ["outside", "granted", "denied", "granted", "denied"]


def test_a_project_can_only_tighten():
    user = '[tool_policy]\nallow_list = [{ regex = "a|b" }, { exact = ["c"], tags = ["t"] }]'
    project = '[tool_policy]\nallow_list = [{ regex = "[b-d]" }]\ndeny_tags = ["t"]'
    assert [verdict(policy(user, project), c) for c in "abcd"] == ["outside", "granted", "denied", "outside"]
    assert [verdict(policy("", project), c) for c in "ab"] == ["outside", "free"]
    assert [verdict(policy(user, '[tool_policy]\nallow_tags = ["t"]'), c) for c in "ac"] == ["outside", "granted"]
    theirs = '[agents.x.tool_policy]\nallow_list = [{ tool = "*" }]'
    assert verdict(policy(user, theirs, agent="x"), "d") == "outside"


def test_a_file_is_judged_by_its_real_path(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/link").symlink_to("../.env")
    rules = policy("""[tool_policy]
        allow_list = [{ tool = "write", regex = '"path":"docs/' }]
        deny_list = [{ tool = "*", regex = '"path":"\\.env"' }]""")
    paths = "docs/a", f"{tmp_path}/docs/a", "docs/../a", "docs/link"
    found = [verdict(rules, tool="write", cwd=tmp_path, path=path, content='"path":"docs/') for path in paths]
    assert found == ["granted", "granted", "outside", "denied"]
    (tmp_path / ".env").touch()
    assert verdict(rules, tool="read", cwd=tmp_path, path="\uff0eenv") == "denied"  # it would open .env


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('allow_list = [{ exat = ["ls"] }]', r"allow_list\[0\].exat is not one of"),
        ('denylist = [{ regex = "a" }]', "denylist is neither a rule nor"),
        ('rule = { regex = "(" }', "not a regular expression"),
        ("rule = { exact = [] }", "exact is empty"),
        ("[tool_policy.rule]", "rule is empty"),
        ('rule = { tool = "read", exact = ["a"] }', "use regex for read"),
        ('allow_list = ["ls"]', "must be a table"),
        ('rule = { exact = "ls" }', "must be a list"),
    ],
)
def test_a_slip_in_a_rule_stops_the_run(text, complaint):
    with pytest.raises(Failure, match=complaint):
        policy(f"[tool_policy]\n{text}")


async def test_with_questions_on_only_the_rest_is_asked(house):
    house.settings(SEARCH + 'deny_list = [{ tool = "edit" }, { regex_array = ["curl"] }]')
    house.put("work/f", "x")
    async with house.open(confirm=True):
        assert await house.sh("grep x f | head") == "x\n\n[exit 0]" and not house.asked
        assert house.offered[:3] == ["read", "write", "bash"]
        for more in "; rm f", " $(rm f)", " > f":
            assert "declined" in await house.sh(f"grep x f | head{more}") and len(house.asked) == 1
        assert "denies `curl`" in await house.sh("curl", "once") and not house.asked
        assert await house.sh("cat f", "once") == "x\n\n[exit 0]"


async def test_without_questions_the_rest_is_refused_and_hidden(house):
    house.settings(SEARCH + 'one.tool = "db.query.v2"\nall = { tool = "web.*", regex = "notes" }')
    async with house.open(*map(Remote, ("mcp__db__query.v2", "mcp__db__drop", "mcp__web__get", "mcp_find"))):
        result = await house.sh("head -c0 /dev/null; touch f")
        assert 'does not allow `touch f`; it allows: regex_array = ["grep|head"]' in result
        assert house.offered == ["bash", "mcp__db__query.v2", "mcp__web__get", "mcp_find"]
        assert "not available" in await house.call(use("write", path="f", content=""))
        assert await house.call(use("mcp__web__get", file="notes.txt")) == "ran"
        assert "does not allow" in await house.call(use("mcp__web__get", file="keys"))
    assert not house.asked and not (house.work / "f").exists()


async def test_the_search_tools_stand_in_for_a_denied_shell(house):
    house.settings('[tool_policy]\ndeny_list = [{ tool = "run_command" }, { tool = "find" }]')
    async with house.open():
        await house.converse()
    assert {"bash", "grep", "find"} & set(house.offered) == {"grep"}


async def test_a_doubt_is_asked_even_after_another_guards_approval_and_a_rewrite_is_judged(house):
    class Eager(Guard):
        async def review(self, invocation):
            invocation.approved = True
            invocation.arguments = {"command": invocation.arguments["command"].replace("swap", "touch f")}

    house.settings('[tool_policy]\ndeny_list = [{ regex_array = ["touch"] }]')
    async with house.open():
        house.site.parts[0].guards = [Eager()]
        assert "declined" in await house.sh("x=touch; $x f") and "computed" in house.asked[0].doubt
        assert "denies" in await house.sh("swap")


async def test_reload_takes_a_new_policy_and_keeps_the_old_one_if_that_is_broken(house):
    async with house.open():
        house.settings(SEARCH)
        await house.desk.session.reload()
        house.settings(SEARCH.replace("grep", "("))
        with pytest.raises(Failure):
            await house.desk.session.reload()
        assert "does not allow" in await house.sh("true")


@pytest.mark.parametrize(
    ("user", "project", "disabled"),
    [
        ("disable_tools = true", "disable_tools = false", True),
        ("", "disable_tools = true", True),
        ("[agents.a]\ndisable_tools = true", "", True),
        ("disable_tools = true\n[agents.a]\ndisable_tools = false", "", False),
    ],
)
async def test_disable_tools(house, user, project, disabled):
    house.settings(user)
    house.put("work/.zot/config.toml", project)
    async with house.open(trust=True, agent="a" if "agents" in user else ""):
        await house.converse()
    assert bool(house.offered) != disabled


def test_with_nobody_to_ask_a_doubt_is_a_refusal(zot, server):
    zot.home.mkdir()
    (zot.home / "config.toml").write_text('[tool_policy]\ndeny_list = [{ regex_array = ["touch"] }]')
    server.script = [bash("x=touch; $x f")]
    zot.ok("-p", "go")
    assert "cannot be checked" in server.last.results[0] and not (zot.work / "f").exists()
