"""What a manifest's permissions come to on this machine, in one workspace. It is settled once, before consent."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from actors.failures import Failure
from actors.values import frozen
from zot.config.options import Options
from zot.config.settings import Settings
from zot.safety.bounds import check_writable, jail_settings
from zot.safety.confinement import Scope, may_lie_in, real
from zot.safety.kernel import find_kernel
from zot.safety.secrets import secret_places
from zot.zotfile.manifest import Manifest


@frozen
class Grant:
    workspace: Path
    data: Path
    scope: Scope
    secrets: tuple[Path, ...]  # those of the scopes that the manifest names although they hold the user's secrets
    network: bool
    unconfined: str  # why the kernel does not hold the shell, if it does not
    gaps: Sequence[str]  # what this kernel lets through


def folder_of(home: Path, name: str) -> Path:
    """Where all that is kept for an agent lies, but for its sessions."""
    return real(home) / "agents" / name


def settle(manifest: Manifest, options: Options, settings: Settings, may_be_unconfined: bool) -> Grant:
    """The user's jail narrows it. Raises a `Failure` if the permissions could not be enforced."""
    asked, table = manifest.permissions, jail_settings(settings)
    workspace, data, home = real(options.cwd), folder_of(options.home, manifest.name) / "data", real(Path.home())

    def expand(texts: Iterable[str]) -> list[Path]:
        places = (text.replace("${workspace}", ".").replace("${agent_data}", str(data)) for text in texts)
        return [Path(os.path.normpath(workspace / os.path.expanduser(place))) for place in places]

    changeable = [workspace, data, *map(real, expand(asked.write))]
    read, write = ([_pinned(path, changeable) for path in expand(texts)] for texts in (asked.read, asked.write))
    if table.enabled if options.jail is None else options.jail:
        inside = [workspace, data, *map(real, expand(table.writable))]
        read, write = _within(read, [*inside, *map(real, expand(table.readable))]), _within(write, inside)
    barred = [real(options.home), *map(real, expand(table.hidden))]
    secrets = [*secret_places(home, options.home), *barred]
    for path in (path for path in (*read, *write) if not path.is_relative_to(data)):
        if holder := next((folder for folder in barred if may_lie_in(path, folder)), None):
            raise Failure(f"{manifest.name} asks for {path}, but no agent may have what is in {holder}")
        if path in write:
            check_writable(path, home, options.home, secrets)
    hidden = tuple(path for path in dict.fromkeys(map(real, secrets)) if path not in read)
    foreign = (path for path in (*read, *write) if not path.is_relative_to(data))
    named = (path for path in foreign if any(may_lie_in(path, real(secret)) for secret in secrets))
    network = asked.network and (table.network if options.jail_network is None else options.jail_network)
    unconfined, gaps = _confinable(network) if asked.shell != "none" else ("", ())
    if unconfined and not may_be_unconfined:
        raise Failure(
            f"{manifest.name} wants a shell, which cannot be confined here: {unconfined}. "
            "With --unconfined it runs, and its commands can do all that you can"
        )
    scope = Scope(tuple(dict.fromkeys(read)), tuple(dict.fromkeys(write)), hidden)
    return Grant(workspace, data, scope, tuple(named), network, unconfined, gaps)


def _confinable(network: bool) -> tuple[str, Sequence[str]]:
    if isinstance(kernel := find_kernel(), str):
        return kernel, ()
    if not (network or kernel.cuts_network):
        return "zot has no socket filter for this processor", ()
    unseen = ["changing the mode, owner or times of your files"] * (kernel.name == "Landlock")
    return "", (*unseen, *kernel.gaps(network))


def _pinned(path: Path, changeable: Sequence[Path]) -> Path:
    """The real path. A link that a checkout, or the agent in an earlier run, has put on the way must not widen it."""
    target = real(path)
    for link in filter(os.path.islink, (path, *path.parents)):
        for folder in filter(real(link.parent).is_relative_to, changeable):
            if not target.is_relative_to(folder):
                raise Failure(f"the agent asks for {path}, but the link {link} leads out of {folder}, to {target}")
    return target


def _within(paths: Iterable[Path], bounds: Iterable[Path]) -> list[Path]:
    """What the two have in common."""
    pairs = ((path, bound) for bound in bounds for path in paths)
    common = (a if a.is_relative_to(b) else b for a, b in pairs if a.is_relative_to(b) or b.is_relative_to(a))
    return list(dict.fromkeys(common))
