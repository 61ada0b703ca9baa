"""`extension.json`, and which of the folders that have one are loaded."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal

from attrs import frozen

from actors.failures import explain
from zot import fields
from zot.config.options import Options
from zot.jsonfile import parse_object

NAME = "extension.json"
SEEN = "intercepts"  # in its state: what it intercepted when it last ran
MAX_BYTES, MAX_NAME = 1 << 20, 64
INTERCEPTS = ("tool_call", "turn_start", "assistant_message")
Scope = Literal["flag", "project", "installed"]


@frozen
class Manifest:
    folder: Path
    scope: Scope
    name: str
    argv: tuple[str, ...] = ()  # none for a bundle of skills or themes
    enabled: bool = True
    version: str = ""
    description: str = ""
    language: str = ""
    intercept: frozenset[str] | None = None  # None if it does not say whether it is a guard
    keys: tuple[str, ...] = ()  # the variables with zot's own credentials that it may see
    fault: str = ""  # why it cannot be used

    def state(self, home: Path) -> Path:
        """The folder for what zot keeps about this extension."""
        return home / "extension-state" / hashlib.sha256(os.fsencode(os.path.realpath(self.folder))).hexdigest()[:16]


def read_manifest(folder: Path, scope: Scope) -> Manifest:
    """A bad one comes back too, with its `fault`: it may be a guard's, and that must not go missing unseen."""
    source = {}
    try:
        return _convert(source := read_json(folder), folder, scope)
    except (OSError, ValueError) as error:
        fault = explain(error) if isinstance(error, OSError) else f"{folder / NAME}: {error}"
        return Manifest(folder, scope, folder.name, enabled=source.get("enabled") is not False, fault=fault)


def read_json(folder: Path) -> dict[str, Any]:
    path = folder / NAME
    if path.stat().st_size > MAX_BYTES or not path.is_file():
        raise ValueError(f"it must be a file of at most {MAX_BYTES >> 20} MiB")
    return parse_object(path.read_bytes())


def manifests_in(root: Path, scope: Scope) -> list[Manifest]:
    """A link that leads nowhere counts, as a guard may have been there."""
    folders = sorted(folder for folder in root.iterdir() if folder.name[0] != ".") if root.is_dir() else []
    return [read_manifest(folder, scope) for folder in folders if os.path.lexists(folder / NAME) or not folder.exists()]


def at_path(given: str, scope: Scope) -> Manifest:
    """`given` may name the folder, or the manifest in it."""
    path = Path(os.path.abspath(os.path.expanduser(given)))
    return read_manifest(path.parent if path.name == NAME else path, scope)


def choose(options: Options, trusted: bool, notices: list[str]) -> list[Manifest]:
    """Those to start, in order. The user's own come last, so their guards judge what a project's have rewritten.

    A project's extension never takes the place of one of the user's.
    """
    chosen: list[Manifest] = []
    for manifest in _candidates(options, trusted):
        rival = next((other for other in chosen if _same(other, manifest)), None)
        if rival is None:
            chosen.append(manifest)
        elif rival.scope != "flag" or (manifest.scope == "flag" and rival.folder != manifest.folder):
            notices.append(f"skipped the extension in {manifest.folder}: the one in {rival.folder} has its name")
    return sorted(chosen, key=lambda manifest: ("flag", "project", "installed").index(manifest.scope))


def _candidates(options: Options, trusted: bool) -> Iterator[Manifest]:
    found = [at_path(path, "flag") for path in options.extension_paths]
    if options.extensions:
        found += manifests_in(options.home / "extensions", "installed")
        found += manifests_in(options.cwd / ".zot/extensions", "project") if trusted else []
    return (each for each in found if (each.enabled or each.scope == "flag") and (each.argv or each.fault))


def _same(one: Manifest, other: Manifest) -> bool:
    """Two `--ext` folders may well both be called `src`."""
    twins = one.folder.name == other.folder.name and other.scope != "flag"
    return twins or one.name.lower() == other.name.lower()


def _convert(source: dict[str, Any], folder: Path, scope: Scope) -> Manifest:
    name, program = (fields.get(source, key, "").strip() for key in ("name", "exec"))
    if not name.isprintable() or not 0 < len(name) <= MAX_NAME:
        raise ValueError(f"name must have 1 to {MAX_NAME} printable characters")
    if not program and "skills" not in source and not any(folder.glob("theme*")) and not (folder / "skills").is_dir():
        raise ValueError("exec must name the program to run")
    intercept = _words(source, "intercept")
    for unknown in set(intercept) - set(INTERCEPTS):
        raise ValueError(f"intercept has {unknown!r}; use {', '.join(INTERCEPTS)}")
    argv = (program, *_words(source, "args")) if program else ()
    if "\ufffd" in "".join(argv):
        raise ValueError("some characters of exec or args are unreadable; save it as UTF-8")
    return Manifest(
        folder,
        scope,
        name,
        argv,
        enabled=fields.get(source, "enabled", True),
        intercept=frozenset(intercept) if "intercept" in source else None,
        keys=_words(source, "keys"),
        **{key: " ".join(str(source.get(key) or "").split()) for key in ("version", "description", "language")},
    )


def _words(source: dict[str, Any], key: str) -> tuple[str, ...]:
    words = tuple(fields.get(source, key, list[Any]()))
    if not all(isinstance(word, str) for word in words):
        raise ValueError(f"{key} must be a list of strings")
    return words
