"""Skills as people write them, and what the model gets of them."""

import subprocess

import pytest

from actors import events as e
from tests.extensions.conftest import of, turn
from tests.support.dialog import give
from tests.support.server import use
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.skills.discovery import discover


def skill(root, name, head="description: d", body="Do it."):
    (root / name).mkdir(parents=True, exist_ok=True)
    (root / name / "SKILL.md").write_text(f"---\n{head}\n---\n{body}\n")
    return root / name


def found(shop):
    options = Options(cwd=shop.zot.work)
    skills, complaints = discover(options, load_settings(options.home), True, "")
    return {each.name: each for each in skills if each.source != "built-in"}, complaints


def system(server):
    return "".join(block["text"] for block in server.last.json["system"])


def tools(server):
    return [tool["name"] for tool in server.last.json.get("tools", ())]


@pytest.mark.parametrize(
    ("head", "description"),
    [
        ("description: Use for: SQL", "Use for: SQL"),
        ("description: >-\n  One\n  two: three\nlicense: MIT", "One two: three"),
        ("description: |\n  One\n\n  # two\n", "One # two"),
        ("description: Fix issue #12\n  and more", "Fix issue #12 and more"),
        ("description:\n  'It''s here'", "It's here"),
        ('description: "a \\"b\\"\\n c" # comment', 'a "b" c'),
        ('description: "PDF" tools', '"PDF" tools'),
        ("description: [beta] no", "[beta] no"),
        ("description: See\nhttps://example.com/a", "See https://example.com/a"),
        ("# comment\nargument-hint: [a] [b]\nmetadata:\n  description: no\nDescription: yes", "yes"),
        ("  name: a\n  description: indented", "indented"),
        ("description: What.\nwhen_to_use: When.", "What. When."),
        ("allowed-tools:\n- Bash(git:*)", "Do it."),
    ],
)
def test_descriptions_load_whole(shop, head, description):
    skill(shop.zot.home / "skills", "a", head)
    skills, complaints = found(shop)
    assert (skills["a"].description, skills["a"].body, complaints) == (description, "Do it.", [])


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("utf-8", "\r")])
def test_as_other_systems_save_them(shop, encoding, newline):
    (folder := shop.zot.home / "skills/x").mkdir(parents=True)
    (folder / "skill.md").write_text(
        "\n--- \nname: 'My Café'\ndescription: é\n---\none\ntwo", encoding, newline=newline
    )
    assert [(s.name, s.description, s.body) for s in found(shop)[0].values()] == [("my-café", "é", "one\ntwo")]


@pytest.mark.parametrize(
    "data",
    [
        b"---\nname: [unclosed\n---\nbody",
        b"---\nname: never closed\nbody",
        b"---\n: : :\n---\nbody",
        b"---\ndisable-model-invocation: ture\n---\nbody",
        b"---\nname: " + b"[" * 5_000 + b"\n---\nbody",
        b"caf\xe9",
        b"\x00\x01",
        b"",
        b"x" * 600_000,
    ],
    ids=range(9),
)
def test_a_bad_skill_gets_one_warning_and_the_rest_load(shop, data):
    skill(shop.zot.home / "skills", "good")
    (bad := skill(shop.zot.home / "skills", "bad") / "SKILL.md").write_bytes(data)
    skills, complaints = found(shop)
    assert list(skills) == ["good"] and len(complaints) == 1 and str(bad) in complaints[0]


def test_where_they_are_found(shop, tmp_path):
    work, home = shop.zot.work, shop.zot.home
    roots = [work / ".zot", home, work / ".claude", tmp_path / ".claude", work / ".agents", tmp_path / ".agents"]
    for rank, root in enumerate(roots):
        for name in range(rank + 1):
            skill(root / "skills", f"s{name}", f"description: {rank}")
    skill(home / "skills", "group/deep")
    skill(home / "skills", "group/deep/examples/inner")
    skill(home / "skills", ".hidden")
    skill(home / "skills", "drop-me")
    (home / "skills/loop").symlink_to(".")
    (work / ".claude/skills/linked").symlink_to(skill(tmp_path / "elsewhere", "linked"))
    skill(home / "more", "extra")
    (home / "config.toml").write_text('[skills]\npaths = ["more"]\nexclude = ["drop-*"]')
    skills, complaints = found(shop)
    expected = {f"s{rank}": str(rank) for rank in range(6)} | dict.fromkeys(("deep", "linked", "extra"), "d")
    assert ({name: each.description for name, each in skills.items()}, complaints) == (expected, [])


def test_a_copy_that_kept_its_name_is_not_lost_in_silence(shop):
    for folder in ("one", "one copy"):
        skill(shop.zot.home / "skills", folder, "name: one")
    skills, (complaint,) = found(shop)
    assert list(skills) == ["one"] and "one copy" in complaint and "is named one too" in complaint


def test_those_of_the_repository_are_found_from_a_folder_in_it(shop):
    repository = shop.zot.work
    (inner := repository / "a/b").mkdir(parents=True)
    for folder, name in ((repository, "top"), (repository, "both"), (inner, "both")):
        skill(folder / ".agents/skills", name, f"description: {folder.name}")
    shop.zot.work = inner
    assert list(found(shop)[0]) == ["both"]
    (repository / ".git").mkdir()
    assert {name: each.description for name, each in found(shop)[0].items()} == {"both": "b", "top": "work"}


async def test_the_jail_opens_a_skill_above_the_working_folder_but_not_a_link_there(shop, server, tmp_path):
    (shop.zot.work / ".git").mkdir()
    own = skill(root := shop.zot.work / ".claude/skills", "own")
    (root / "linked").symlink_to(other := skill(tmp_path, "other-project"))
    for folder in (own, other):
        (folder / "notes.md").write_text("the notes")
    (inner := shop.zot.work / "package").mkdir()
    server.script = [use("read", path=str(folder / "notes.md")) for folder in (own, other)]
    shop.zot.work = inner
    async with shop.open(user_skills=True, jail=True) as desk:
        await turn(desk)
    assert ["the notes" in result for result in server.last.results] == [True, False]


async def test_a_checkout_cannot_reach_the_users_files_through_links(shop, server, tmp_path):
    (secret := tmp_path / "id_rsa").write_text("SECRET")
    (folder := shop.zot.work / ".claude/skills/x").mkdir(parents=True)
    (folder / "SKILL.md").symlink_to(secret)
    (folder.parent / "y").symlink_to(other := skill(tmp_path, "other-project"))
    async with shop.open(user_skills=True) as desk:
        await turn(desk)
    assert b"SECRET" not in server.last.body and "id_rsa" in desk.session.notices[0]
    assert other not in desk.session.site.workspace.readable


async def test_the_model_loads_a_skill_with_its_files_in_reach(shop, server):
    folder = skill(shop.zot.home / "skills", "pdf", "description: For PDFs", "Run ${CLAUDE_SKILL_DIR}/scripts/a.py")
    (folder / "scripts").mkdir()
    (folder / "scripts/a.py").write_text("the script")
    skill(shop.zot.home / "skills", "deploy", "disable-model-invocation: true")
    server.script = [use("skill", name="PDF"), use("read", path=f"{folder}/scripts/a.py"), use("skill", name="deploy")]
    async with shop.open(user_skills=True, jail=True) as desk:
        await turn(desk)
    loaded, script, refused = server.last.results
    assert "- pdf: For PDFs" in system(server).split("\n") and "deploy" not in system(server)
    assert f"Run {folder}/scripts/a.py" in loaded and "holds: scripts/a.py" in loaded and script == "the script"
    assert refused == "skill: there is no skill 'deploy'; there are: extend-zot, pdf"


async def test_the_commands_and_reloading(shop, server):
    async with shop.open(user_skills=True) as desk:
        assert "None of your own" in await give(desk, "/skills")
        skill(shop.zot.work / ".agents/skills", "deploy", "disable-model-invocation: yes", "Ship $ARGUMENTS.")
        await give(desk, "/reload")
        assert "deploy  project, by command only" in await give(desk, "/skills")
        assert "Ship $ARGUMENTS." in await give(desk, "/skills deploy")
        await give(desk, "/skill:deploy to staging")
        await desk.session.agent.wait_idle()
        prompt = desk.session.agent.snapshot().messages[0]
        assert "Ship to staging." in prompt.text and prompt.meta["label"] == "/skill:deploy to staging"
        assert "no /skill:nope" in of(e.Done, await turn(desk, "/skill:nope"))[0].error and len(server.requests) == 1


async def test_many_skills_keep_to_a_budget(shop, server):
    for number in range(100):
        skill(shop.zot.home / "skills", f"s{number}", f"description: {'word ' * 200}")
    async with shop.open(user_skills=True) as desk:
        await turn(desk)
    assert system(server).count("\n- s") == 100 and 20_000 < len(system(server)) < 34_000


async def test_a_skill_that_the_list_has_no_room_for_is_found_by_keywords(shop, server):
    for number in range(600):
        skill(shop.zot.home / "skills", f"{'long-' * 12}{number}", "description: Something usual")
    skill(shop.zot.home / "skills", "zebra", "description: For counting stripes", "Count them.")
    server.script = [use("skill", name=name) for name in ("count the stripe", "zebra", "giraffe")]
    async with shop.open(user_skills=True) as desk:
        await turn(desk)
    assert "zebra" not in system(server) and "keywords" in system(server) and len(system(server)) < 34_000
    found, loaded, missed = server.last.results
    assert found.endswith(":\n- zebra: For counting stripes") and loaded.endswith("Count them.")
    assert "there is no skill 'giraffe'" in missed and len(missed) < 2_000


@pytest.mark.parametrize(
    ("options", "listed"),
    [
        ({}, ["extend-zot"]),
        ({"user_skills": True}, ["extend-zot", "mine"]),
        ({"user_skills": True, "tools": "read"}, ["extend-zot", "mine"]),
        ({"tools": "read,skill"}, ["extend-zot"]),
        ({"tools": "read"}, []),
        ({"system_prompt": "Be brief."}, []),
        ({"user_skills": True, "tools": ()}, []),
        ({"user_skills": True, "skills": False}, []),
    ],
)
async def test_which_are_offered(shop, server, options, listed):
    skill(shop.zot.home / "skills", "mine")
    async with shop.open(**options) as desk:
        await turn(desk)
    assert [name for name in ("extend-zot", "mine") if name in system(server)] == listed
    assert ("skill" in tools(server)) == bool(listed)


def test_a_plain_run_pays_little(zot, server):
    zot.ok("-p", "--no-skill", "hi")
    zot.env["PYTHONPROFILEIMPORTTIME"] = "1"
    imported = {line.split("|")[-1].strip() for line in zot.ok("-p", "hi").stderr.splitlines()}
    assert 0 < len(server.last.body) - len(server.requests[0].body) <= 300
    ours = {
        name for name in imported if name.startswith(("zot.skills.", "zot.extensions.", "zot.config.trust", "yaml"))
    }
    assert ours == {"zot.skills.part", "zot.extensions.part", "zot.config.trust"} and "zot.children" not in imported


def test_the_built_in_skill_teaches_code_that_runs(shop, zot, server):
    server.script = [use("skill", name="extend-zot")]
    zot.ok("-p", "hi")
    folder = shop.add("taught", "")
    (folder / "main.py").write_text(server.last.results[0].split("```python\n")[1].split("```")[0])
    report = subprocess.check_output([zot.executable, "ext", "check", folder], env=zot.env, text=True)
    assert "/explain, /show-keys, tool file_size, guards assistant_message, guards tool_call" in report
