import hashlib
import json
import subprocess

from tests.support.program import Client
from tests.support.terminal import ENTER, Terminal, ctrl
from tests.zotfile.conftest import allowing, confined, put


def asked(zot, *words):
    tui = Terminal(zot, ready=False, size=(200, 40), argv=[zot.executable, "run", *zot.flags, *words])
    tui.see("Run it?")
    return tui


def accept(zot, ref):
    (tui := asked(zot, ref, "-p", "go")).type("y", ENTER)
    assert tui.exited() == 0
    return tui.text


def test_from_a_fresh_home_to_an_answer_and_back(zot, server):
    zot.command("init", "owl")
    assert zot.command("pack", "owl").returncode == 0
    tui = asked(zot, "owl.zot")
    tui.see("owl@0.1.0", "write         nothing")
    tui.type("y", ENTER)
    tui.wait_for_keys()
    tui.see("What would you like to know?", "Show me around")
    tui.type(ENTER)
    tui.see("done")
    tui.idle()
    tui.type(ctrl("d"))
    tui.see("zot run owl.zot --resume=")
    tui.exited()
    zot.ok("run", "owl", "-p", "--resume=" + tui.text.partition("--resume=")[2][:8], "again")
    assert b"Show me around" in server.last.body
    assert "no terminal" in zot.run("run", "owl", "-p", "--cwd", "owl", "go").stderr


def test_consent_lapses_with_a_change_and_shows_it(zot, server, owl):
    zot.ok("run", ref := owl(), "-yp", "go")
    assert zot.run("run", ref, "-p", "go").returncode == 1
    accept(zot, ref)
    assert zot.ok("run", ref, "-p", "go").stderr == ""
    owl(version="1\x1b[2J\n  shell none", permissions=allowing(write=["out"]))
    (tui := asked(zot, ref)).see("+ fs write: out", r"owl@1\x1b[2J shell none")
    tui.type("n", ENTER)
    assert tui.exited() == 0 and len(server.requests) == 3


@confined
def test_ask_is_asked_each_time(zot, owl):
    assert "first runs    echo hi" in accept(
        zot, ref := owl(permissions=allowing(bash="ask"), entry={"pre": "!echo hi"})
    )
    assert "no terminal" in zot.run("run", ref, "-p", "go").stderr


def test_another_source_cannot_take_a_name_unnoticed(zot, owl):
    zot.ok("run", owl(), "-yp", "go")
    refused = zot.run("run", other := owl(folder="other", version="2"), "-yp", "go")
    assert refused.returncode == 1 and "ANOTHER SOURCE" in refused.stderr
    zot.ok("run", other, "-yp", "--take-over", "go")


def test_an_agent_keeps_the_data_that_it_had_under_the_go_program(zot, owl):
    zot.command("pack", owl())
    packed = hashlib.sha256((zot.work / "owl.zot").read_bytes()).hexdigest()
    put(zot.home / "agents/owl", {"data/notes": "", f"consents/{packed}.json": "{}"})
    assert "ANOTHER SOURCE" in zot.run("run", owl(version="2"), "-yp", "go").stderr
    zot.ok("run", "owl.zot", "-yp", "go")


def test_the_model_is_chosen_by_what_it_can_do(zot, server, owl):
    models = [{"id": id, "contextWindow": size} for id, size in (("small", 8_000), ("big", 99_000), ("liked", 99_000))]
    put(
        zot.home,
        {"models.json": json.dumps({"providers": {"own": {"baseUrl": server.url, "auth": "none", "models": models}}})},
    )
    del zot.env["ANTHROPIC_API_KEY"]
    zot.flags = []
    zot.ok("run", ref := owl(model={"min_context": 50_000, "preferred": ["claude-opus-4-5", "liked"]}), "-yp", "go")
    assert server.last.json["model"] == "liked"
    assert "own/small lacks" in zot.run("run", ref, "-yp", "-m", "small", "go").stderr
    refused = zot.run("run", owl(model={"min_context": 100_000}), "-p", "go").stderr
    assert "no other model of own fits" in refused and "It may" not in refused


def test_requirements_come_first(zot, owl):
    ref = owl(runtime={"min_zot": "99.0"}, requirements={"bin": ["no-such-program"], "os": ["plan9"]})
    assert zot.run("run", ref, "-p", "go").stderr.startswith("zot: owl needs no-such-program on PATH, and plan9")


def test_rpc_and_the_default_prompt(zot, server, owl):
    ref = owl(entry={"pre": "Wake up.", "default_prompt": "@sh hunt"})
    zot.ok("run", ref, "-y", "--json")
    assert b"@sh hunt" in server.last.body
    Client(zot.start("run", ref, "rpc", "-y", stdin=subprocess.PIPE)).prompt("go")
    assert b"Wake up." in server.last.body and len(server.requests) == 2


def test_vision_is_a_need_like_any_other(zot, server, owl):
    zot.flags = ["--provider", "deepseek", "--base-url", server.url]
    ref = owl(model={"requires": ["vision"]})
    assert "needs vision" in zot.run("run", ref, "-yp", "-m", "deepseek-v4-pro", "go").stderr
    put(zot.home, {"config.json": '{"provider": "deepseek", "model": "deepseek-v4-pro"}'})
    assert "deepseek-v4-pro lacks vision" in zot.ok("run", ref, "-yp", "go").stderr
    assert server.last.json["model"] == "deepseek-flash"
