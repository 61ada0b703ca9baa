"""Reads and writes the JSON files in zot's home, such as `config.json`, which holds the choices last used."""

import json
from collections.abc import Mapping
from pathlib import Path

from actors.commands import Level
from actors.failures import Failure
from actors.messages import ModelInfo
from zot.config.home import save_private
from zot.config.options import parse_level
from zot.fields import text_at
from zot.jsonfile import parse_object
from zot.text import is_legible

MAX_BYTES = 16 * 1024 * 1024


def read_object(path: Path) -> dict[str, object]:
    """A missing or blank file is an empty object."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Failure(f"{path} is larger than {MAX_BYTES >> 20} MiB; mend or delete it")
        if not is_legible(data := path.read_bytes()):  # to write the file back would lose those
            raise ValueError("some of its characters cannot be read; save it as UTF-8")
        return parse_object(data)
    except FileNotFoundError:
        return {}
    except ValueError as error:
        raise Failure(f"{path} is not valid JSON: {error}") from None


def write_object(path: Path, value: Mapping[str, object]) -> None:
    save_private(path, json.dumps(value, indent=2).encode() + b"\n")


def remember(home: Path, **choices: object) -> None:
    """Change these keys of `config.json`, and keep the others."""
    write_object(path := home / "config.json", read_object(path) | choices)


def last_choices(home: Path) -> tuple[ModelInfo, Level]:
    saved = read_object(path := home / "config.json")
    try:
        level = parse_level(text_at(saved, "reasoning"))
    except Failure as error:
        raise Failure(f"{path}: {error}") from None
    return ModelInfo(text_at(saved, "provider").lower(), text_at(saved, "model")), level
