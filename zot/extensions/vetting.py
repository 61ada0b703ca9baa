"""Keeps a jailed model from running its own code by editing an extension that lies in the workspace."""

import os
import shlex
import time
from contextlib import suppress
from pathlib import Path

import trio
from attrs import evolve

from zot.dialog import Dismissed
from zot.exposure import changed_in_jail
from zot.extensions.manifest import NAME, Manifest
from zot.parts import Site


async def vet(site: Site, manifest: Manifest) -> Manifest:
    """`manifest`, or one with a `fault` if it must not start. Its first start in a run is the user's own choice."""
    starts, key, now = site.options.starts, manifest.folder / NAME, time.time_ns()
    if key in starts and not manifest.fault:
        named = [path for word in manifest.argv if os.path.isfile(path := manifest.folder / word)]
        if manifest.scope == "project":  # trust has just vouched for its folder, and for what links there lead to
            paths = [path for path in named if not Path(os.path.normpath(path)).is_relative_to(manifest.folder)]
        else:
            paths = [manifest.folder, *named]
        changed = await trio.to_thread.run_sync(changed_in_jail, paths, starts[key], abandon_on_cancel=True)
        if changed and not await _allowed(site, manifest, reason := f"{changed} has changed where the jail can write"):
            return evolve(manifest, fault=f"{reason}; look it over, and start zot again")
    if not manifest.fault or key not in starts:
        starts[key] = now
    return manifest


async def _allowed(site: Site, manifest: Manifest, reason: str) -> bool:
    with suppress(Dismissed):
        if site.dialog and site.dialog.origin == "tui":
            await site.dialog.say(f"{reason}. The extension {manifest.name} runs {shlex.join(manifest.argv)!r}.")
            return await site.dialog.confirm(f"Start {manifest.name}, outside the jail?")
    return False
