import re
import tomllib
from pathlib import Path

import pytest
from attrs import frozen

from actors.failures import Failure
from zot.config.agents import apply_settings, limits_of, pinned_provider, usual_choices
from zot.config.default import default_text
from zot.config.options import Options
from zot.config.saved import remember
from zot.config.schema import SHAPE, known_keys, problems
from zot.config.settings import Layer, load_settings, parse_layer

MODELS = """
[models.precise]
provider = "work"
model_id = "gpt-4o"
[models.sonnet]
model_id = "claude-sonnet"
[agents.claude]
provider = "anthropic"
model = "sonnet"
reasoning = "high"
[agents.plain]
stream = false
"""


@pytest.fixture
def configure(tmp_path):
    def configure(user="", project=None, **given):
        home, dot = tmp_path / "home", tmp_path / ".zot"
        for folder, text in ((home, user), (dot, project or "")):
            folder.mkdir(exist_ok=True)
            (folder / "config.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        settings, notices = load_settings(home, dot if project else None), []
        return apply_settings(Options(cwd=tmp_path, **given), settings, notices), settings, notices

    return configure


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[llm]\ndefault_model = gpt-5", "line 2, default_model: .*put text in quotes"),
        ("stream = True", "line 1, stream: .*true or false, in lower case"),
        ("stream: true", "with an equals sign"),
        ("shell = “zsh”", "straight quotes"),
        ("shell =\xa0'zsh'", "invisible character"),
        ('shell = "C:\\Users\\me\\bash.exe"', "use single quotes"),
        ('shell = "zsh\nstream = true', "line 1, shell: .*close the quotes"),
        ("shell_timeout = 1,200", "without commas"),
        ("// a note", "starts with #"),
        ("[models.a/b]", "put quotes around a name"),
        ("[llm]\n[ui]\n[llm]\na = 1", r"line 3, \[llm\]: it is given twice; move its keys under line 1"),
        ("# note\rstream = true", "LF or CRLF"),
        ("a = " + "[" * 5_000, "nested too deeply"),
        ("[" + "a." * 400_000 + "a]", "nested too deeply"),
        ("[" + " " * 900_000 + "a:", "line 1: .*mend it"),
        ("#" * 1_100_000, "larger than 1 MiB"),
        ("stream = true".encode("utf-16-le"), "save the file as UTF-8"),
        (
            '[llm]\nsystem_prompt = "café"'.encode("cp1252"),
            "llm.system_prompt has characters .* save the file as UTF-8",
        ),
        ('shell_timeout = "30"', "shell_timeout must be a whole number, without quotes"),
        ("shell_timeout = 0", "shell_timeout must be a number of seconds, more than 0"),
        ('shell = "no-such-shell"', "shell names no-such-shell, which was not found"),
        ('llm = "x"', "llm must be a table"),
        ("[[llm]]", r"llm must be a table; write single \[ \]"),
        ('[compaction]\non_overflow = "paused"', "on_overflow must be one of: continue, pause; did you mean pause"),
        ("[compaction]\nbuffer_tokens = -1", "in compaction, 'buffer_tokens' must be > 0"),
        ('[agents.default]\ntools = "read"', "agents.default.tools must be a list; write it like"),
        ('[agents.default]\nreasoning = "lots"', "in agents.default, reasoning has an unknown reasoning level"),
        ('[providers.work]\nbase_ulr = "http://x"', "providers.work.base_ulr is not a setting; did you mean base_url"),
        ("[tool_polcy]\ndeny_list = []", "did you mean tool_policy"),
        ("deny_list = []", r"put it under \[tool_policy\]"),
        ("[llm]\ndisable_tools = true", "llm.disable_tools is not a setting; move it above the first heading"),
    ],
    ids=lambda value: ascii(value[:30]),
)
def test_an_error_names_the_file_the_key_and_the_fix(configure, text, message):
    with pytest.raises(Failure, match=rf"config\.toml.*{message}"):
        configure(text)


def test_a_syntax_error_does_not_repeat_a_secret(configure):
    with pytest.raises(Failure) as caught:
        configure("[mcp_servers.a.env]\nTOKEN = sk-very-secret")
    assert "TOKEN" in str(caught.value) and "very-secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('[llm]\ndefualt_model = "x"', "llm.defualt_model is not a setting; did you mean default_model?"),
        ('[llm]\nmodel = "x"', "did you mean default_model?"),
        ('default_model = "x"', "did you mean default_model under [llm]?"),
        ('model = "x"', "did you mean default_model under [llm]?"),
        ("[models.gpt-5.2]\nmax_tokens = 1", 'a name with a dot needs quotes: [models."gpt-5.2"]'),
        ('[providers.work]\napi_key = "k"', "zot auth login"),
        ("[fyne]\nscale = 1.0", "fyne is not a setting; remove it"),
    ],
)
def test_a_harmless_slip_gets_a_notice(configure, text, advice):
    (notice,) = configure(text)[2]
    assert advice in notice


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_the_same(configure, encoding):
    text = '# é\n[llm]\nsystem_prompt = """\ncafé\ntwo"""\n'
    assert configure(text.replace("\n", "\r\n").encode(encoding))[1].user.values == tomllib.loads(text)


def test_a_link_to_nowhere_is_not_taken_for_no_settings(tmp_path):
    (tmp_path / "config.toml").symlink_to(tmp_path / "moved")
    with pytest.raises(Failure, match="links to none"):
        load_settings(tmp_path)


def test_the_default_file_sets_nothing_and_each_of_its_lines_is_sound():
    assert not parse_layer(Path("config.toml"), default_text()).values
    live = re.sub(r"(?m)^# (?=\[|[\w.]+ = )", "", default_text().decode())
    layer = Layer(Path("config.toml"), tomllib.loads(live))
    assert problems(layer) == [] and layer.values.keys() == SHAPE.keys()


def test_the_manual_has_every_key_of_its_own_tables():
    manual = "".join(page.read_text() for page in (Path(__file__).parents[2] / "docs").glob("*.md"))
    layer = Layer(Path(), {table: {"x": {}} for table in ("agents", "templates")})
    ours = (key for key in known_keys(layer) if re.match(r"(llm|compaction|local|agents\.x|templates\.x)\.|\w+$", key))
    assert [key for key in ours if not re.search(rf"[`\[.]{key.rpartition('.')[2]}\b", manual)] == []


def test_only_a_person_s_first_run_writes_the_default_file(tmp_path):
    path = Options().home / "config.toml"
    apply_settings(Options(), load_settings(path.parent), [])
    assert not path.exists()
    apply_settings(Options(interactive=True), load_settings(path.parent), [])
    assert path.read_bytes() == default_text() and path.stat().st_mode & 0o777 == 0o600
    path.write_text("# mine")
    apply_settings(Options(interactive=True), load_settings(path.parent), [])
    assert path.read_text() == "# mine"


@pytest.mark.parametrize(
    ("given", "chosen"),
    [
        ({}, ("", "", "", None)),
        ({"model": "precise"}, ("work", "gpt-4o", "precise", None)),
        ({"model": "precise", "provider": "azure"}, ("azure", "gpt-4o", "precise", None)),
        ({"agent": "claude"}, ("anthropic", "claude-sonnet", "sonnet", "high")),
        ({"agent": "claude", "model": "other", "reasoning": "low"}, ("anthropic", "other", "", "low")),
        ({"agent": "claude", "model": "precise"}, ("work", "gpt-4o", "precise", "high")),
        ({"agent": "claude", "provider": "openai"}, ("openai", "", "", "high")),
    ],
)
def test_flags_beat_the_named_agent(configure, given, chosen):
    options = configure(MODELS, **given)[0]
    assert (options.provider, options.model, options.model_table, options.reasoning) == chosen


@pytest.mark.parametrize(
    ("text", "usual"),
    [
        ("", ("openai", "last", "low")),
        ('[llm]\ndefault_provider = "openai"', ("openai", "last", "low")),
        ('[llm]\ndefault_provider = "ollama"\ndefault_thinking_level = "max"', ("ollama", "", "max")),
        ('[llm]\ndefault_provider = "ollama"\ndefault_model = "precise"', ("work", "gpt-4o", "low")),
        ('[llm]\ndefault_provider = "ollama"\n[agents.default]\nmodel = "llama3"', ("ollama", "llama3", "low")),
        ('[llm]\ndefault_model = "precise"\n[agents.default]\nprovider = "groq"', ("groq", "", "low")),
    ],
)
def test_defaults_beat_the_last_choice_but_not_a_resumed_session(configure, text, usual):
    options, settings, _ = configure(MODELS + text)
    remember(options.home, provider="openai", model="last", reasoning="low")
    model, level = usual_choices(options, settings)
    assert (model.provider, model.id, level) == usual and (options.provider, options.model) == ("", "")
    assert pinned_provider(options, settings) == (usual[0] if text else "")


def test_an_unknown_agent_is_refused(configure):
    with pytest.raises(Failure, match=r"has no \[agents.cluade\]; did you mean claude\?"):
        configure(MODELS, agent="cluade")


def test_a_project_adds_to_the_user_s_settings_and_loosens_none(configure):
    user = 'shell = "sh"\n[compaction]\non_overflow = "pause"\n[agents.default]\ntools = ["read", "grep"]'
    project = (
        'shell = "bash"\nshell_timeout = 9\n[compaction]\nbuffer_tokens = 5\n[agents.default]\ntools = ["read", "bash"]'
    )
    options, settings, (notice,) = configure(user, project)
    assert (Path(options.shell[0]).name, *options.shell[1:], options.shell_timeout) == ("sh", "-c", 9)
    assert options.tools == ("read",) and "shell is ignored" in notice
    assert (limits_of(options, settings).buffer, limits_of(options, settings).pause) == (5, True)


def test_a_missing_value_is_named():
    @frozen
    class Server:
        url: str

    with pytest.raises(Failure, match=r'servers\."a b"\[0\] needs a value for url'):
        Layer(Path(), {"servers": {"a b": [{}]}}).get("servers", dict[str, list[Server]])
