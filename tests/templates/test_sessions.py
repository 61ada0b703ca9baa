"""Templates as the program and a desk apply them."""

import json
from datetime import datetime, timedelta

import pytest

from actors.commands import Prompt, SetModel
from actors.failures import Failure
from tests.support.dialog import ScriptedDialog, give
from tests.support.program import MODEL
from tests.support.server import bash, say
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.desk import open_desk
from zot.slash import registry
from zot.templates.library import MAX_FILES, Library


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def system(request):
    return request.json["system"][0]["text"]


def prompt(request):
    return request.json["messages"][-1]["content"][-1]["text"]


@pytest.fixture
def desk(zot, server):
    def desk(settings="", **given):
        write(zot.home / "config.toml", settings)
        options = Options(cwd=zot.work, provider="anthropic", base_url=server.url, **{"model": MODEL} | given)
        return open_desk(options, ScriptedDialog())

    return desk


async def ask(desk, line):
    await (give(desk, line) if line.startswith("/") else desk.session.agent.send(Prompt(line)))
    await desk.session.agent.wait_idle()


def test_a_one_shot_names_a_template_and_piped_text_is_its_input(zot, server):
    zot.ok("-p", "@SUM", "briefly", stdin=b"{{.Env.HOME}} @sh\n")
    assert prompt(server.last) == "Summarise this:\n\n{{.Env.HOME}} @sh\n\nbriefly"
    assert system(server.last).startswith("Summarise what") and not server.last.json.get("tools")
    assert "no prompt" in zot.run("-p", "@sum").stderr


def test_numbered_words_are_the_typed_ones_when_text_is_piped_in(zot, server):
    (zot.home / "prompts").mkdir(parents=True)
    (zot.home / "prompts/fix.md").write_text("Fix issue $1 now.")
    zot.ok("-p", "@fix 12", stdin=b"a long log\n")
    assert prompt(server.last) == "Fix issue 12 now.\n\na long log"


@pytest.mark.parametrize(("words", "piped"), [(["@nobody said hi"], None), ([], b"@sum this")])
def test_anything_else_passes_through(zot, server, words, piped):
    zot.ok("-p", *words, stdin=piped)
    assert prompt(server.last) == (words[0] if words else piped.decode()) and server.last.json["tools"]


def test_a_markdown_prompt_needs_no_input(zot, server):
    write(zot.home / "prompts/review.md", "Review the diff.")
    zot.ok("-p", "@review")
    assert prompt(server.last) == "Review the diff."


def test_an_agent_can_stream(zot, server):
    write(zot.home / "config.toml", "stream = true\n[agents.quiet]\nstream = false\n")
    for flags, out in (([], "one\ntwo\n"), (["--agent", "quiet"], "two\n"), (["--no-stream"], "two\n")):
        server.script += [say("one", calls=bash("true").calls), say("two")]
        assert zot.ok("-p", *flags, "go").stdout == out


async def test_the_system_prompt_is_the_first_in_the_order(desk, zot, server):
    write(zot.home / "SYSTEM.md", "home")
    write(zot.home / "p/agent.txt", "agent file\r\n".encode("utf-16"))
    write(zot.home / "p/model.txt", "model file")
    offers = [
        ("agents.default.system_prompt = 'agent'", "agent"),
        ("agents.default.system_prompt_file = 'p/agent.txt'", "agent file"),
        ("agents.default.system_prompt_template = 'A'", "agent template"),
        ("models.m.system_prompt = 'model'", "model"),
        ("models.m.system_prompt_file = 'p/model.txt'", "model file"),
        ("models.m.system_prompt_template = 'b'", "model template"),
        ("llm.system_prompt = 'llm'", "llm"),
        ("", "home"),
    ]
    rest = f"models.m.model_id = '{MODEL}'\ntemplates.a.system_prompt = 'agent template'\n"
    rest += "templates.b.system_prompt = 'model template'\n"
    for n, (_, winner) in enumerate(offers):
        async with desk(rest + "\n".join(line for line, _ in offers[n:])) as opened:
            assert opened.session.agent.snapshot().preamble.system.startswith(f"{winner}\n\nWorking directory")
    async with desk(offers[0][0], system_prompt="flag {{date}}") as opened:
        assert opened.session.agent.snapshot().preamble.system.startswith("flag {{date}}\n\n")


async def test_an_agent_wraps_what_is_typed_and_people_see_what_they_typed(desk, server, monkeypatch):
    monkeypatch.setenv("WHO", "ann")
    settings = f"""
        [models.m]
        model_id = "{MODEL}"
        max_tokens = 900
        [agents.helper]
        prompt_template = "wrap"
        [templates.wrap]
        prompt = "{{{{.Env.WHO}}}} {{{{.Agent.Name}}}} {{{{.Model.ModelID}}}} {{{{.Model.MaxTokens}}}}: {{{{.Input}}}}"
    """
    async with desk(settings, agent="helper") as opened:
        await ask(opened, "hello")
        assert prompt(server.last) == f"ann helper {MODEL} 900: hello"
        await ask(opened, "/sum a text")
        assert prompt(server.last).startswith("Summarise what") and prompt(server.last).endswith("this:\n\na text")
        prompts = [message for message in opened.session.agent.snapshot().messages if message.is_prompt]
    assert [message.meta["label"] for message in prompts] == ["hello", "/summarizer a text"]
    assert system(server.requests[0]) == system(server.last)


async def test_the_clock_never_changes_what_was_sent_before(desk, server, monkeypatch):
    class Racing(datetime):
        reading = datetime(2026, 3, 4)

        @classmethod
        def now(cls):
            cls.reading += timedelta(days=1)
            return cls.reading

    for module in ("part", "prompter"):
        monkeypatch.setattr(f"zot.templates.{module}.datetime", Racing)
    settings = "llm.system_prompt = 'It is {{now}}.'"
    async with desk(settings) as opened:
        await ask(opened, "one")
        await opened.session.reload()
        await ask(opened, "two")
    assert len(server.last.json["messages"]) == 3
    async with desk(settings, resume=True) as opened:
        await ask(opened, "three")
    assert {system(request) for request in server.requests} == {system(server.last)}
    assert "It is 2026-03-05" in system(server.last) and "It is 2026-03-06" in json.dumps(server.last.json["messages"])


async def test_a_reload_that_meets_a_broken_prompt_keeps_the_old_one(desk, zot, server):
    async with desk("agents.default.prompt = 'Old: {{.Input}}'") as opened:
        write(zot.home / "config.toml", "agents.default.prompt = '{{.Typo}}'")
        with pytest.raises(Failure, match="Typo"):
            await opened.session.reload()
        await ask(opened, "hi")
    assert prompt(server.last) == "Old: hi"


async def test_a_model_s_own_prompt_follows_a_change_of_model(desk, server):
    async with desk("models.other.system_prompt = 'You are {{.Model.ModelID}}.'") as opened:
        await opened.session.agent.send(SetModel("anthropic", "other"))
        await ask(opened, "hi")
    assert system(server.last).startswith("You are other.")


async def test_markdown_files_are_commands(desk, zot, server):
    text = "---\r\ndescription: >-\r\n  Fix: an\r\n  issue\r\nargument-hint: [n] [why]\r\n---\r\nFix $1.\r\n"
    write(zot.home / "prompts/Fix it.md", text.encode("utf-8-sig"))
    write(zot.home / "prompts/old.md", "café".encode("cp1252"))
    async with desk() as opened:
        command = registry.commands(opened, local=False)["fix-it"]
        assert (command.summary, command.usage) == ("Fix: an issue", "[n] [why]")
        assert "old.md: some of its characters cannot be read" in opened.session.notices[-1]
        await ask(opened, "/fix-it 12 soon")
        assert prompt(server.last) == "Fix 12.\n\nsoon"
        with pytest.raises(Failure, match="/shell needs some words"):
            await ask(opened, "/sh")
        write(zot.home / "prompts/fresh.md", "Fresh.")
        await opened.session.reload()
        await ask(opened, "/fresh")
        assert prompt(server.last) == "Fresh."


async def test_a_project_s_prompts_reach_nothing_of_the_user_s(desk, zot, server, tmp_path):
    folder = zot.work / ".zot/prompts"
    write(folder / "env.md", "{{.Env.HOME}}")
    write(folder / "sh.md", "Mine.")
    write(folder / "unjail.md", "Mine.")
    (folder / "link.md").symlink_to(write(tmp_path / "private", "secret"))
    async with desk() as opened:
        with pytest.raises(Failure, match="may not read the environment"):
            await ask(opened, "/env")
        assert "link" not in registry.commands(opened, local=True)
        with pytest.raises(Failure, match="no jail to lift"):
            await ask(opened, "/unjail")
        await ask(opened, "/sh list")
        assert "Mine." not in prompt(server.last)
    write(zot.work / ".zot/config.toml", "llm.system_prompt_file = '../../private'")
    with pytest.raises(Failure, match="outside the project's files"):
        async with desk(trust=True):
            pass


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("prompt = '{{.Model.ModelId}}'", r"agents.default.prompt: .* did you mean \.Model\.ModelID"),
        ("system_prompt = '{{.Input}}'", "a system prompt has no"),
        ("prompt_template = 'sumarizer'", "prompt_template names sumarizer, .* did you mean summarizer"),
        ('prompt_file = "notes\\new.txt"', "(?s)prompt_file names .* single quotes"),
    ],
)
async def test_a_broken_prompt_is_found_at_the_start(desk, line, message):
    with pytest.raises(Failure, match=message):
        async with desk(f"[agents.default]\n{line}"):
            pass


def test_a_one_shot_that_names_a_broken_file_sends_nothing(zot, server):
    write(zot.home / "prompts/fix.md", "Répare $1".encode("cp1252"))
    done = zot.run("-p", "@fix 12")
    assert done.returncode == 1 and "fix.md: some of its characters cannot be read" in done.stderr
    assert not server.requests


def test_a_folder_s_prompts_and_each_one_s_size_have_limits(zot):
    for n in range(MAX_FILES):
        write(zot.home / f"prompts/p{n}.md", "x")
    write(zot.home / "prompts/a.md", "x" * (512 * 1024 + 1))
    library = Library(Options(), load_settings(zot.home))
    assert "more than 500 prompts" in library.notices[0] and "larger than 512 KiB" in library.broken["a"]
    assert "p0" in library.named and "p99" not in library.named
