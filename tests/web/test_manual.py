"""The examples of docs/web.md, on a free port."""

from tests.support.manual import example, examples, in_shell
from tests.support.terminal import Terminal

PAGE = "docs/web.md"


def test_each_way_to_attach(zot, web):
    serve, first = example(PAGE, "zot attach ADDRESS").splitlines()
    assert serve.partition("#")[0].split() == ["zot", "web"]  # as the fixture has
    picking, by_variable, by_name = example(PAGE, "ZOT_WEB_TOKEN").splitlines()
    web.follow().prompt("an old one")
    zot.env["PATH"] += f":{zot.executable.removesuffix('/zot')}"
    ours = {"ADDRESS": f"'{web.url}'", "SECRET": web.token, "127.0.0.1:8080": f"127.0.0.1:{web.port}"}
    for line, shown in (
        (first, "new session"),
        (picking, "an old one"),
        (by_variable, "new session"),
        (by_name, "Password:"),
    ):
        for theirs, mine in ours.items():
            line = line.replace(theirs, mine)
        Terminal(zot, argv=["bash", "-c", line], ready=False).see(shown)


def test_accounts(zot):
    lines = example(PAGE, "users add").splitlines()
    printed = [in_shell(zot, line, "correct horse\n" if " add " in line else "y\n").stdout for line in lines]
    assert "guest  all rights\n" in printed and "guest" not in (zot.home / "web/users.json").read_text()
    assert len(examples(PAGE)) == 3
