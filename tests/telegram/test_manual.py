"""The examples of docs/telegram.md."""

import configparser
import plistlib
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.manual import example, in_shell
from tests.support.program import MODEL
from tests.telegram.botapi import TOKEN

PAGE = "docs/telegram.md"


@pytest.fixture
def project(bot, zot):
    """With a model that needs no flags."""
    with (zot.home / "config.toml").open("a") as settings:
        settings.write(f'[agents.default]\nprovider = "anthropic"\nmodel = "{MODEL}"\n')
        settings.write(f'[providers.anthropic]\nbase_url = "{zot.url}"\n')
    (project := zot.work.parent / "project").mkdir()
    return project


def test_setting_up(bot, api, zot, project):
    try:
        printed = in_shell(zot, example(PAGE, "zot tg setup"), TOKEN + "\n").stdout
        api.write(next(line.strip() for line in printed.splitlines() if line.startswith("    /start")))
        bot.expect("Paired. zot is working in ~/project.")
        bot.ask("hello", "echo: hello")
    finally:
        bot.command("stop")


def test_the_services(bot, zot, project):
    (program := project.parent / ".local/bin/zot").parent.mkdir(parents=True)
    program.symlink_to(zot.executable)
    text = example(PAGE, "[Service]").replace("%h", str(project.parent))
    if shutil.which("systemd-analyze"):
        (unit := project / "zot-telegram.service").write_text(text)
        assert (
            "zot-telegram"
            not in subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True).stderr
        )
    (parser := configparser.ConfigParser()).read_string(text)
    zot.work = Path(parser["Service"]["WorkingDirectory"])
    zot.spawn(command := parser["Service"]["ExecStart"].split(), stderr=subprocess.DEVNULL)
    status = bot.ask("/status", "State:").text
    assert "~/project" in status and "of $5.00" in status
    assert plistlib.loads(example(PAGE, "<plist").encode())["ProgramArguments"][1:] == command[1:3]
