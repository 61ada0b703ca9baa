"""`/diff`, `/undo` and `/redo`: what goes back, what is kept, and what the person and the model are told."""

import os
import subprocess

import pytest

from actors.commands import Prompt
from actors.failures import Refused
from tests.support.server import Reply, bash, say, use
from tests.undo.conftest import put, tree_of, until
from zot.dialog import Dismissed

TEN = "".join(f"line {n}\n" for n in range(10))


def git(work, *words):
    identity = "-c", "user.name=t", "-c", "user.email=t@example.com"
    return subprocess.run(["git", *identity, *words], cwd=work, check=True, capture_output=True).stdout


def meanwhile(deed, reply):
    """The user does something while the model thinks."""
    return lambda request: (deed(), reply)[1]


async def test_the_shells_changes_go_back_and_come_again_outside_git(session, work):
    put(work, a="one\n", src__b="two\n")
    before = tree_of(work)
    async with session() as person:
        await person.prompt(
            "sed -i.bak s/one/uno/ a; rm -r src", use("write", path="new/c", content="3\n"), text="tidy"
        )
        after = tree_of(work)
        shown = await person.give("/undo", "yes")
        assert tree_of(work) == before
        for line in ("“tidy”", "restore  a\n", "restore  src/b", "remove   new/\n", "-uno\n+one"):
            assert line in shown
        await person.give("/redo", "yes")
        assert tree_of(work) == after
        with pytest.raises(Refused, match="nothing to redo"):
            await person.give("/redo")


async def test_nothing_changes_before_a_yes(session, work):
    async with session() as person:
        await person.prompt("echo x > a")
        for answers in (["no"], []):
            with pytest.raises(Dismissed):
                await person.give("/undo", *answers)
        assert (work / "a").exists()


async def test_undo_and_redo_walk_through_the_prompts_that_changed_something(session, work):
    async with session() as person:
        for command in ("echo 1 > a", "echo 2 > a", "cat a; touch t; rm t", "echo 3 > a"):
            await person.prompt(command)
        for line, expected in [("/undo", "2\n"), ("/undo", "1\n"), ("/redo", "2\n"), ("/undo", "1\n"), ("/undo", None)]:
            await person.give(line, "yes")
            assert ((work / "a").read_text() if expected else os.listdir(work)) == (expected or [])
        with pytest.raises(Refused, match="nothing to undo"):
            await person.give("/undo")


async def test_a_prompt_whose_changes_cancel_out_is_passed_over(session, work):
    async with session() as person:
        await person.prompt("echo 1 > a")
        await person.prompt("touch scratch", "rm scratch")
        await person.give("/undo", "yes")
        assert not os.listdir(work)


async def test_the_users_edits_between_calls_and_afterwards_are_kept(session, work):
    put(work, shared=TEN, theirs="old\n", doomed="x\n")

    def user(old, new):
        put(work, shared=(work / "shared").read_text().replace(old, new), theirs=new)

    async with session() as person:
        first = meanwhile(lambda: user("line 0", "mine 0"), bash("sed -i.bak 's/line 2/bot/' shared; rm shared.bak"))
        second = meanwhile(lambda: user("line 4", "mine 4"), bash("echo more >> shared"))
        await person.prompt(first, second, meanwhile((work / "doomed").unlink, say("done")))
        user("line 7", "mine 7")
        shown = await person.give("/undo", "yes")
    assert "shared  (later edits are kept)" in shown and "theirs" not in shown
    assert (work / "shared").read_text() == "".join(f"{'mine' if n in (0, 4, 7) else 'line'} {n}\n" for n in range(10))
    assert (work / "theirs").read_text() == "mine 7" and not (work / "doomed").exists()


@pytest.mark.parametrize(
    ("command", "user"),
    [
        ("echo bot > a", "echo mine > a"),
        ("echo bot >> a", "echo mine >> a"),
        ("echo bot > a", "rm a"),
        ("rm a", "echo mine > a"),
        ("rm a; mkdir a", "rmdir a; ln -s b a"),
        (r"printf 'x\0\n\n\n\n' > a", "echo mine >> a"),
    ],
)
async def test_a_clash_is_shown_and_overwritten_only_when_asked(session, work, command, user):
    put(work, a="old\n")
    async with session() as person:
        await person.prompt(f"{command}; touch new")
        subprocess.run(user, shell=True, cwd=work, check=True)
        theirs = tree_of(work)
        assert "clash    a" in await person.give("/undo", "yes")
        assert tree_of(work) == {path: what for path, what in theirs.items() if path != "new"}
        await person.give("/redo", "yes")
        await person.give("/undo", "all")
        assert (work / "a").read_text() == "old\n"
        await person.give("/redo", "yes")
        assert tree_of(work) == theirs


async def test_a_new_folder_stays_if_the_user_has_put_something_in_it(session, work):
    async with session() as person:
        await person.prompt("mkdir -p d/e; touch d/e/f")
        put(work, d__mine="x")
        assert "left     d  (it holds other files)" in await person.give("/undo", "yes")
    assert set(tree_of(work)) == {"d", "d/mine"}


async def test_a_deleted_file_comes_back_though_the_user_removed_its_folder(session, work):
    put(work, d__f="x")
    async with session() as person:
        await person.prompt("rm d/f")
        (work / "d").rmdir()
        await person.give("/undo", "yes")
    assert (work / "d/f").read_text() == "x"


async def test_git_is_never_touched_and_nothing_that_it_configures_runs(session, work, tmp_path):
    put(work, a="1\n", staged="1\n", **{".gitattributes": "* filter=trap\n"})
    git(work, "init")
    git(work, "add", ".")
    git(work, "commit", "-m", "first")
    put(work, staged="2\n")
    git(work, "stash")
    put(work, staged="3\n")
    git(work, "add", "staged")
    for key in ("core.fsmonitor", "filter.trap.clean", "filter.trap.smudge", "diff.external"):
        git(work, "config", key, f"touch {tmp_path}/ran")
    before = tree_of(work)
    async with session() as person:
        await person.prompt("echo 2 > a")
        await person.give("/diff")
        await person.give("/undo", "yes")
    assert tree_of(work) == before and not (tmp_path / "ran").exists()


async def test_a_commit_stays_and_is_named(session, work):
    git(work, "init")
    async with session() as person:
        await person.prompt("touch a; git add a; git -c user.name=t -c user.email=t@example.com commit -m bot")
        assert "left     .git  (commits" in await person.give("/undo", "yes")
    assert b"bot" in git(work, "log") and not (work / "a").exists()


async def test_what_is_left_out_is_named(session, work, configure, tmp_path):
    configure("max_file_mb = 0.001")
    put(work, big="x" * 2_000, grows="x", build__out="1", **{".env": "KEY=1", ".gitignore": ".env\nbuild/\n"})
    async with session() as person:
        await person.prompt(
            "echo >> big; cat big >> grows; echo KEY=2 > .env; mkfifo pipe",
            use("write", path="build/out", content="2"),
            use("write", path="../elsewhere", content="x"),
        )
        after = tree_of(work)
        for shown in (await person.give("/diff"), await person.give("/undo")):
            for line in ("big  (too large)", "grows  (too large)", ".env  (ignored)", "build/out  (ignored)"):
                assert line in shown
            assert "pipe  (not a plain file)" in shown and f"{tmp_path}/elsewhere  (outside the workspace)" in shown
    assert tree_of(work) == after
    assert not any(b"KEY=" in path.read_bytes() for path in tmp_path.glob("home/checkpoints/*/*"))


async def test_files_that_the_agent_stops_ignoring_are_not_taken_for_its_own(session, work):
    put(work, data__deep__set="precious", **{".env": "KEY", ".gitignore": ".env\ndata/\n"})
    before = tree_of(work)
    async with session() as person:
        await person.prompt("rm .gitignore")
        await person.give("/undo", "yes")
    assert tree_of(work) == before


async def test_files_that_the_agent_ignores_later_still_go_back(session, work):
    put(work, kept__f="old")
    before = tree_of(work)
    async with session() as person:
        await person.prompt("mkdir out; touch out/x; echo new > kept/f", r"printf 'out\nkept\n' > .gitignore")
        after = tree_of(work)
        await person.give("/undo", "yes")
        assert tree_of(work) == before
        await person.give("/redo", "yes")
        assert tree_of(work) == after


async def test_a_file_that_a_later_rule_brings_back_is_covered(session, work):
    put(work, data__keep="old", data__big="old", **{".gitignore": "data/**\n!data/keep\n[z-a]\n"})
    async with session() as person:
        await person.prompt("rm data/*")
        assert "left     data/big  (ignored)" in await person.give("/undo", "yes")
    assert os.listdir(work / "data") == ["keep"]


async def test_a_folder_past_the_depth_is_named(session, work, monkeypatch):
    monkeypatch.setattr("zot.undo.survey.MAX_DEPTH", 2)
    async with session() as person:
        await person.prompt("mkdir -p a/b/c/d")
        assert "left     a/b/c  (too large)" in await person.give("/undo", "yes")


async def test_zots_own_files_in_the_workspace_are_left_alone(session, work):
    async with session(home=work / "state", session=work / "talk.jsonl") as person:
        await person.prompt("touch a; echo >> talk.jsonl; touch state/x")
        await person.give("/undo", "yes")
    assert sorted(os.listdir(work)) == ["state", "talk.jsonl"] and (work / "state/x").exists()


async def test_the_workspace_itself_comes_back(session, work):
    put(work, d__f="x")
    before = tree_of(work)
    async with session() as person:
        await person.prompt('rm -r "$PWD"')
        await person.give("/undo", "yes")
    assert tree_of(work) == before


async def test_the_model_is_told_and_must_read_again_before_it_overwrites(session, work, server):
    put(work, a="old")
    async with session() as person:
        await person.prompt(use("write", path="a", content="new"), "touch b", text="rewrite")
        await person.give("/undo", "yes")
        await person.prompt(use("write", path="a", content="newer"))
    told = server.last.body.decode()
    assert "took back" in told and r"“rewrite”.\nRestored: a\nRemoved: b" in told and told.count("took back") == 1
    assert "read it again" in server.last.results[-1] and (work / "a").read_text() == "old"


async def test_diff_shows_the_last_prompt_or_the_session_without_the_users_edits(session, work):
    long = [f"line {n}\n" for n in range(5_000)]
    put(work, a="".join(long), run="x")
    async with session() as person:
        with pytest.raises(Refused, match="no prompt"):
            await person.give("/diff")
        await person.prompt(r"printf '\0' > binary; chmod +x run; ln -s run link; touch 'two\nlines'")
        put(work, mine="x")
        await person.prompt(person.act(lambda: put(work, a="".join(["first\n", *long[1:-1], "last\n"]))))
        last, whole = await person.give("/diff"), await person.give("/diff all")
    assert "--- a/a\n+++ b/a\n@@ -1,4 +1,4 @@\n-line 0\n+first\n" in last and "-line 4999\n+last" in last
    assert len(last.split("\n")) < 20 and "binary" not in last and "mine" not in whole
    for line in ("+first", "(binary, 0 to 1 bytes)", "(mode 644 to 755)", "+++ b/link\n(link)"):
        assert line in whole


async def test_undo_stops_the_turn_and_takes_back_what_it_had_done(session, work):
    async with session() as person:
        await person.start("touch a; sleep 99")
        await until((work / "a").exists)
        await person.give("/undo", "yes")
    assert not os.listdir(work)


async def test_what_a_background_job_writes_later_is_kept_and_the_preview_warns(session, work, tmp_path):
    async with session() as person:
        job = "(until [ -e ../go ]; do sleep 0.01; done; touch late; sleep 99) &"
        await person.prompt(f"touch a; {job}")
        (tmp_path / "go").touch()
        await until((work / "late").exists)
        assert "1 background job may still change files" in await person.give("/undo", "yes")
    assert os.listdir(work) == ["late"]


async def test_a_resumed_session_can_undo(session, work):
    async with session() as person:
        await person.prompt("touch a")
    async with session() as person:
        with pytest.raises(Refused, match="nothing to undo"):
            await person.give("/undo")
    async with session(resume=True) as person:
        await person.give("/undo", "yes")
    assert not os.listdir(work)


async def test_a_fork_can_undo_and_redo_what_it_inherited(session, work, server):
    async with session() as person:
        await person.prompt("touch a")
        await person.prompt("touch b")
        await person.give("/undo", "yes")
        parent = person.desk.session.id
        await person.desk.switch(resume=parent)  # it is in use, so this makes a fork
        assert person.desk.session.id != parent
        await person.give("/redo", "yes")
        assert sorted(os.listdir(work)) == ["a", "b"]
        await person.give("/rewind", "1", "files", "yes")
        await person.prompt()
    assert not os.listdir(work) and b"Removed: a, b" in server.last.body


async def test_a_retry_is_one_prompt_with_the_turn_that_failed(session, work, server):
    async with session() as person:
        await person.prompt("touch a", Reply(status=400, error="no"))
        server.script = [bash("touch b")]
        await person.agent.send(Prompt("", again=True))
        await person.agent.wait_idle()
        assert "Put back 2 paths" in await person.give("/undo", "yes")


async def test_an_edit_that_finds_its_file_by_a_look_alike_name_goes_back(session, work):
    put(work, **{"a\u202fb": "old"})
    async with session() as person:
        await person.prompt(use("edit", path="a b", edits=[{"oldText": "old", "newText": "new"}]))
        await person.give("/undo", "yes")
    assert (work / "a\u202fb").read_text() == "old"


async def test_the_setting_turns_checkpoints_off_and_a_project_cannot(session, work, configure, zot):
    put(work, **{".zot/config.toml": "[checkpoints]\nenabled = false\n"})
    configure("enabled = false")
    async with session(trust=True) as person:
        await person.prompt("touch a")
        with pytest.raises(Refused, match="checkpoints are off"):
            await person.give("/undo")
        assert not (zot.home / "checkpoints").exists()
        configure("")
        await person.give("/reload")
        await person.prompt("touch b")
        await person.give("/undo", "yes")
    assert sorted(os.listdir(work)) == [".zot", "a"]
