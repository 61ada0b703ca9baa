"""The examples of the page on settings."""

from datetime import date

from tests.support.manual import example, in_shell
from tests.support.program import configure, program

PAGE = "docs/settings.md"


def test_the_first_commands(zot, server):
    program(zot, "editor", f"""printf '[providers.anthropic]\\nbase_url = "{server.url}"\\n' >> "$1" """)
    zot.env["EDITOR"], server.pages["/v1/models"] = "editor", {"data": [{"id": "m"}]}
    assert "All is ready" in in_shell(zot, example(PAGE, "zot config edit")).stdout
    assert 'default_model = "claude-opus-5-6"' in (zot.home / "config.toml").read_text()


def test_an_agent(zot, server):
    configure(zot, example(PAGE, "[agents.reviewer]"))
    days = [date.today()]
    in_shell(zot, f"zot --agent reviewer -u {server.url} -p x=1")
    sent, days = server.last.json, [*days, date.today()]
    assert any(sent["system"][0]["text"].startswith(f"You review code for faults. Today is {day}.") for day in days)
    assert sent["messages"][0]["content"][0]["text"] == "Review this:\n\nx=1" and sent["thinking"]["type"] == "enabled"
    assert {tool["name"] for tool in sent["tools"]} - {"skill"} == {"read", "grep", "find"}
