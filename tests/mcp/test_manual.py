"""The examples in the page on MCP, as they are printed. A program and a server of the tests' stand in for theirs."""

import shlex

import pytest

from tests.mcp.support import BROWSER, fake
from tests.support.manual import example, examples, in_shell
from tests.support.program import program
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.mcp.config import Tuning, read_listings

PAGE = "docs/mcp.md"


def test_servers_are_added_logged_in_to_and_listed(zot, web, tmp_path):
    entry, web.guarded, zot.env["BROWSER"] = fake(tmp_path), True, BROWSER
    program(zot, "npx", f"exec {shlex.join([entry['command'], *entry['args']])}")
    script = example(PAGE, "zot mcp add").replace("https://mcp.example.com", web.url)
    listed = in_shell(zot, script).stdout.splitlines()[-3:-1]
    assert [line.split()[:3] for line in listed] == [["files", "ready", "1"], ["tracker", "ready", "1"]]


@pytest.mark.parametrize("text", examples(PAGE, "toml|json"), ids=range(4))
def test_settings_are_read(text, monkeypatch):
    for name in ("TRACKER_TOKEN", "TRACKER_SECRET"):
        monkeypatch.setenv(name, "made-up")
    (options := Options()).home.mkdir()
    (options.home / ("mcp.json" if text[0] == "{" else "config.toml")).write_text(text)
    settings = load_settings(options.home)
    entries = {one.name: one.resolved(options.cwd) for one in read_listings(options, settings, pytest.fail)}
    assert list(entries) == [name for name in ("files", "tracker") if name in text]
    assert settings.merged("mcp", Tuning) == Tuning()
    if tracker := entries.get("tracker"):
        assert (tracker.oauth.client_secret or tracker.headers["authorization"]).endswith("made-up")
