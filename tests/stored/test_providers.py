"""Credentials, settings and what is known of models, as earlier versions stored them."""

import os
import shutil
from pathlib import Path

import pytest

from zot.config.agents import apply_settings, usual_choices
from zot.config.options import Options
from zot.config.saved import last_choices
from zot.config.settings import load_settings
from zot.providers.access import Access
from zot.providers.directory import Directory
from zot.providers.hosts import open_directory
from zot.providers.vault import Vault

HERE = Path(__file__).parent


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


def test_keys_and_logins(home):
    shutil.copytree(HERE / "auth", home)
    (home / "config.toml").write_text('[providers.kimi]\nclient_id = "ours"')
    directory = Directory(home, load_settings(home))
    found = {name: Access(home, directory.host(name)).require() for name in ("openai", "groq", "chatgpt", "kimi")}
    assert {name: (credential.source, credential.secret) for name, credential in found.items()} == {
        "openai": ("stored key", "made-up-openai-key"),
        "groq": ("stored key", "made-up-groq-key"),
        "chatgpt": ("login", "secret-access-1"),
        "kimi": ("login", "secret-access-2"),
    }
    login = Vault(home).login(directory.host("chatgpt"))
    assert (login["refresh_token"], login["client_id"]) == ("secret-refresh-1", "oaiapp_issued")


def test_the_last_choices(home):
    shutil.copytree(HERE / "config-json", home)
    model, level = last_choices(home)
    assert (model.key, level) == ("openai/gpt-5.2", "low")


def test_the_default_settings_after_two_changes(home):
    shutil.copytree(HERE / "config-toml", home)
    settings = load_settings(home)
    options = apply_settings(Options(interactive=True), settings, notices := [])
    assert (usual_choices(options, settings)[1], notices) == ("high", [])
    assert Directory(home, settings).tables["gpt-5.2"].max_tokens == 2_048


async def test_a_host_s_list_and_a_window_that_an_overflow_named(home):
    for path in shutil.copytree(HERE / "models-cache", home / "cache/models").iterdir():
        os.utime(path)
    async with open_directory(Options(), load_settings(home), []) as models:
        (listing,) = models.listings("openrouter")
        learned = next(info for info in models.listed("openai") if info.id == "gpt-5.2")
    info = listing.info
    assert (info.id, info.window, info.max_output, info.vision, info.reasoning) == ("maker/new", 9_000, 900, 0, 0)
    assert (listing.prices, learned.window) == ([[0, 2, 10, 0, 0]], 8_000)
