"""Puts extensions' folders in place, and takes them away."""

import json
import os
import re
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path

import trio

from actors.failures import Failure
from zot.config.home import make_private_folder
from zot.config.options import Options
from zot.config.trusting import keeping_trust
from zot.extensions.manifest import MAX_NAME, NAME, SEEN, Manifest, at_path, manifests_in, read_json, read_manifest
from zot.tools.atomic import replace_file
from zot.tools.processes import find_program

STARTER = Path(__file__).with_name("starter")


def everything(options: Options) -> list[Manifest]:
    """Disabled and untrusted ones too."""
    installed, project = options.home / "extensions", options.cwd / ".zot/extensions"
    apart = os.path.realpath(project) != os.path.realpath(installed)
    return manifests_in(installed, "installed") + (manifests_in(project, "project") if apart else [])


def find(options: Options, name: str) -> Manifest:
    """By the name in its manifest, or else that of its folder."""
    manifests = everything(options)
    for known, manifest in (*((m.name, m) for m in manifests), *((m.folder.name, m) for m in manifests)):
        if known.lower() == name.lower():
            return manifest
    raise Failure(f"there is no extension {name!r}; there are: {', '.join(each.name for each in manifests) or 'none'}")


async def install(home: Path, source: str) -> Manifest:
    """Copy a folder or clone a repository. It appears whole or not at all, and never in place of another."""
    make_private_folder(root := home / "extensions")
    cloned = re.match(r"(https?|ssh|git|file)://|git@|.*\.git/?$", source) and not Path(source, NAME).exists()
    with tempfile.TemporaryDirectory(prefix=".new-", dir=root) as scratch:
        if cloned:
            base = re.split(r"[/:\\]", source.rstrip("/"))[-1].removesuffix(".git")
            await _clone(source, copy := Path(scratch, "copy"))
            manifest = read_manifest(copy, "installed")
        else:
            manifest = at_path(source, "installed")
            base, copy = manifest.folder.name, Path(scratch, "copy")
        if manifest.fault:
            raise Failure(f"that is not an extension: {manifest.fault.replace(str(copy) + os.sep, '')}")
        target = root / (base.lstrip(".") or "extension")
        rivals = (each.folder for each in manifests_in(root, "installed") if each.name.lower() == manifest.name.lower())
        if rival := target if os.path.lexists(target) else next(rivals, None):
            raise Failure(f"{rival} is installed already; `zot ext remove {rival.name}` makes room")
        if not cloned:
            if root.resolve().is_relative_to(manifest.folder.resolve()):
                raise Failure(f"{manifest.folder} holds zot's own folder; move the extension to a folder of its own")
            await trio.to_thread.run_sync(_copy, manifest.folder.resolve(), copy)
        copy.rename(target)
    manifest = read_manifest(target, "installed")
    (manifest.state(home) / SEEN).unlink(missing_ok=True)  # that was another extension's
    return manifest


def create(path: Path) -> Manifest:
    if not re.fullmatch(rf"\w[\w.-]{{0,{MAX_NAME - 1}}}", path.name):
        raise Failure(f"name it with up to {MAX_NAME} letters, digits, _ and -, unlike {path.name!r}")
    if os.path.lexists(path) and (not path.is_dir() or any(path.iterdir())):
        raise Failure(f"{path} is there already")
    path.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(STARTER / "zot_ext.py", path / "zot_ext.py")
    shutil.copyfile(STARTER / "main.py.txt", path / "main.py")
    source = {"name": path.name, "version": "0.1.0", "language": "python", "exec": "python3", "args": ["main.py"]}
    (path / NAME).write_bytes(_encode(source))
    return read_manifest(path, "flag")


def set_enabled(options: Options, manifest: Manifest, enabled: bool) -> None:
    try:
        path = (manifest.folder / NAME).resolve()
        was, source = path.stat(), read_json(manifest.folder)
    except OSError, ValueError:
        raise Failure(f"{manifest.fault}; mend it, or use `zot ext remove {manifest.name}`") from None
    with keeping_trust(options.home, options.cwd) if manifest.scope == "project" else nullcontext():
        replace_file(path, _encode(source | {"enabled": enabled}), was)


def remove(options: Options, manifest: Manifest) -> None:
    with keeping_trust(options.home, options.cwd) if manifest.scope == "project" else nullcontext():
        if manifest.folder.is_symlink():
            manifest.folder.unlink()
            return
        # Out of sight first, as half an extension would be a broken one. This also deletes what is read-only.
        with tempfile.TemporaryDirectory(prefix=".old-", dir=manifest.folder.parent) as scratch:
            manifest.folder.rename(Path(scratch, "old"))


def _encode(source: Mapping[str, object]) -> bytes:
    return (json.dumps(source, indent=2, ensure_ascii=False) + "\n").encode(errors="backslashreplace")


async def _clone(url: str, target: Path) -> None:
    if not (git := find_program("git")):
        raise Failure("git is not on PATH; install it, or give the path of a folder")
    argv = [git, "clone", "--quiet", "--depth=1", "--", url, str(target)]
    done = await trio.run_process(argv, stdin=None, stdout=subprocess.DEVNULL, capture_stderr=True, check=False)
    if done.returncode:
        raise Failure(f"git could not clone it: {' '.join(done.stderr.decode(errors='replace').split())[:500]}")


def _copy(source: Path, target: Path, top: Path | None = None) -> None:
    """A relative link that leads out of the folder would break in the new place, so it becomes what it points to."""
    top = top or source
    target.mkdir()
    for entry in source.iterdir():
        trio.from_thread.check_cancelled()
        mode, copy = entry.lstat().st_mode, target / entry.name
        if stat.S_ISLNK(mode):
            link = entry.readlink()
            if link.is_absolute() or Path(os.path.normpath(source / link)).is_relative_to(top) or not entry.exists():
                copy.symlink_to(link)
                continue
            if top.is_relative_to(entry.resolve()):
                raise Failure(f"{entry} links to a folder that holds the extension itself")
        if entry.is_file():
            shutil.copy2(entry, copy)
        elif entry.is_dir() and entry.name not in (".git", "__pycache__"):
            _copy(entry.resolve(), copy, entry.resolve() if stat.S_ISLNK(mode) else top)
