"""The examples of the page on templates."""

from tests.support.manual import example, in_shell
from tests.support.program import configure, program
from tests.support.server import said

PAGE = "docs/templates.md"


def test_the_two_that_ship(zot, server):
    configure(zot, f'[providers.anthropic]\nbase_url = "{server.url}"')
    program(zot, "git", "echo commit 1")
    in_shell(zot, example(PAGE, "git log"))
    assert list(map(said, server.requests)) == [["the ten largest files under here"], ["Summarise this:\n\ncommit 1"]]
    assert not any("tools" in request.json for request in server.requests)


def test_one_in_the_settings(zot, server):
    configure(zot, example(PAGE, "[templates.explain]"))
    zot.env["USER"] = "sam"
    zot.ok("-p", "@ex x = 1")
    assert server.last.json["system"][0]["text"].startswith("You teach sam,") and "tools" not in server.last.json
    assert said(server.last) == ["Explain this:\n\n    x = 1"]


def test_one_in_a_file_with_any_line_ends(zot, server):
    (path := zot.home / "prompts/fix.md").parent.mkdir(parents=True)
    for ending in "\n", "\r":
        path.write_bytes(example(PAGE, "argument-hint").replace("\n", ending).encode())
        zot.ok("-p", "@fix 12 soon")
        assert said(server.last) == ["Read issue 12 with `gh`, write a failing test for it, and then fix it.\n\nsoon"]
