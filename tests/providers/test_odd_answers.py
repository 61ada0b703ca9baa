"""Whatever is in a host's list or complaint, or in the user's files, gives a value or a `Failure`."""

import json
import random
from contextlib import suppress

import pytest

from actors.failures import Failure
from actors.messages import Usage
from tests.support.damage import ROUNDS, mutated
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.providers import catalog
from zot.providers.access import Access
from zot.providers.directory import Directory
from zot.providers.errors import http_error, stream_error
from zot.providers.lists import _rows

LISTED = {
    "id": "m",
    "context_length": 9_000,
    "top_provider": {"max_completion_tokens": 9},
    "architecture": {"input_modalities": ["text"]},
    "supported_parameters": ["tools", "reasoning"],
    "pricing": {"prompt": "0.000002", "completion": "0.00001"},
}
OWN = {"id": "m", "contextWindow": 9, "maxTokens": 9, "priceInput": 1, "baseUrl": "http://a.test", "input": ["text"]}
FILES = {
    "models.json": {"providers": {"groq": {"api": "chat", "models": [OWN | {"reasoningLevelMap": {"low": "l"}}]}}},
    "auth.json": {"openai": {"oauth": {"access_token": "t", "scope": "s"}}, "groq": {"api_key": "k", "base_url": "b"}},
}
COMPLAINT = {"error": {"message": "maximum context length is 8,192", "code": 429, "metadata": {"raw": "x"}}}


def cases(value):
    dice = random.Random(1)
    return (mutated(mutated(value, dice), dice) for _ in range(150 * ROUNDS))


def use(listing):
    assert listing.info.window > 0 and listing.info.max_output > 0 and isinstance(listing.effort("high"), str)
    assert 0 <= listing.priced(Usage(9, 9)).cost < 1e12 and f"{listing.info.window / 2:,}"


def test_a_list_of_models():
    rows = [row for answer in cases({"data": [LISTED]}) for row in _rows(answer)]
    for id, row in rows:
        use(catalog.listing("box", id, json.loads(json.dumps(row))))
    assert rows


def test_a_complaint():
    for value in cases(COMPLAINT):
        assert str(http_error(400, {}, json.dumps(value).encode())).startswith("HTTP 400: ")
        assert not isinstance(value, dict) or str(stream_error(value))


@pytest.mark.parametrize("name", FILES)
def test_the_user_s_files(tmp_path, name):
    opened = 0
    for value in cases(FILES[name]):
        (tmp_path / name).write_text(json.dumps(value))
        with suppress(Failure):
            directory = Directory(tmp_path, load_settings(tmp_path))
            for provider in "groq", "chatgpt":
                Access(tmp_path, host := directory.host(provider, "m")).peek()
                use(directory.listing(host, "m", Options(cwd=tmp_path), {}))
            opened += 1
    assert opened
