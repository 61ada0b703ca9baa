"""Works out the confinement of `/jail` for a session, or why there can be none."""

import os
import sys
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import actors
import zot
from actors.failures import Refused
from zot.config.home import make_private_folder
from zot.config.settings import Settings
from zot.parts import Site
from zot.providers.directory import key_variables
from zot.safety.confinement import Confinement, Scope, may_lie_in, real
from zot.safety.repository import git_folders
from zot.safety.secrets import is_secret_variable, secret_places
from zot.safety.tables import JailSettings
from zot.tools.processes import leads_through

# A shared cache would carry what the jail wrote to programs outside, so these get a private one unless the settings
# make theirs writable. With each, the folder of its cache in ~/.cache, or its whole path.
_CACHES = {
    "npm_config_cache": "~/.npm",
    "YARN_CACHE_FOLDER": "yarn",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "UV_TOOL_DIR": "~/.local/share/uv/tools",  # uvx locks it
    "GOCACHE": "go-build",
    "CCACHE_DIR": "ccache",
}


def jail_settings(settings: Settings) -> JailSettings:
    """The user's. A project can only turn the jail on, cut the network and hide more."""
    user = settings.user.get("jail", JailSettings) or JailSettings()
    project = (settings.project and settings.project.get("jail", JailSettings)) or JailSettings()
    enabled, network = user.enabled or project.enabled, user.network and project.network
    return JailSettings(enabled, network, user.writable, user.readable, user.hidden + project.hidden, user.keep_env)


class Bounds:
    """Raises `Refused` if the jail would not hold."""

    def __init__(self, site: Site, table: JailSettings, network: bool) -> None:
        self._site, self._network = site, network
        self.workspace, self.home = real(site.options.cwd), real(Path.home())
        self.git = git_folders(self.workspace, self.home)
        self._readable = list(map(real, self._paths(table.readable)))
        secrets = [path for path in secret_places(self.home, site.options.home) if real(path) not in self._readable]
        secrets += self._paths(table.hidden)
        caches = list(map(real, self._paths(table.writable)))
        self.writable = [
            self.workspace,
            *(path for path in self.git[:1] if self.workspace not in path.parents),
            *caches,
        ]
        for folder in self.writable:
            check_writable(folder, self.home, site.options.home, secrets)
        for folder in caches:
            if folder.is_relative_to(self.home) and not folder.exists():
                folder.mkdir(parents=True)  # a rule needs something to stick to
        keep_scratch_out(site, self.writable)
        self._hidden = tuple(real(path) for path in secrets if not leads_through(path, self.writable))
        keys = key_variables(site.options.home, site.settings)
        dropped = (name for name in os.environ if name in keys or is_secret_variable(name))
        self._dropped = [name for name in dropped if name not in table.keep_env]
        self._seen: dict[Path, Path | None] = {}
        self._latest: tuple[object, Confinement] | None = None

    def confinement(self) -> Confinement:
        """As it stands now: skills come and go, and a temp cleaner may have taken the scratch folder."""
        workspace = self._site.workspace
        scratch, given = workspace.scratch(), (*workspace.readable, self._site.session_file)
        (temp := scratch / "tmp").mkdir(exist_ok=True)
        if self._latest is None or self._latest[0] != (scratch, given):
            read = (scratch, *self._readable, *filter(None, map(self._pin, filter(None, given))))
            shell = Scope((Path(self.workspace.anchor), *read), (*self.writable, temp), self._hidden)
            files = Scope((*read, *self.writable), (self.workspace, temp), self._hidden)
            env: dict[str, str | None] = dict.fromkeys(self._dropped)
            env |= temp_variables(temp)
            env |= {name: str(temp / ".cache" / name) for name in _CACHES if not shell.may_write(_cache_of(name))}
            self._latest = (scratch, given), Confinement(files, shell, self._network, env)
        return self._latest[1]

    def _pin(self, path: Path) -> Path | None:
        """Where `path` led at first. One that leads through the jail is left out: it could be made to lead anywhere."""
        if path not in self._seen:
            self._seen[path] = None if leads_through(path, self.writable) else real(path)
        return self._seen[path]

    def _paths(self, given: Iterable[str]) -> list[Path]:
        paths = [self.workspace / os.path.expanduser(text) for text in given]
        for path in paths:
            if leads_through(path.parent, [self.workspace]) and not real(path).is_relative_to(self.workspace):
                raise Refused(
                    f"[jail] names {path} by way of the workspace, where it can be swapped; give its real path"
                )
        return paths


def keep_scratch_out(site: Site, folders: Collection[Path]) -> None:
    """Links that were planted in the scratch folder would steer zot's own writes."""
    if leads_through(site.workspace.scratch(), folders):
        make_private_folder(spare := site.options.home / "tmp")
        site.workspace.move_scratch(spare)


def temp_variables(temp: Path) -> dict[str, str]:
    return {"TMPDIR": str(temp), "TMP": str(temp), "TEMP": str(temp), "TMPPREFIX": str(temp / "zsh")}


def check_writable(folder: Path, home: Path, zot_home: Path, secrets: Sequence[Path]) -> None:
    def refuse(reason: str) -> Refused:
        return Refused(f"there can be no jail that may write to {folder}: {reason}")

    if may_lie_in(home, folder):
        raise refuse("it holds your home folder; work in a project's folder")
    for secret in (zot_home, *filter(os.path.lexists, secrets)):
        if leads_through(secret, [folder]) or may_lie_in(real(secret), folder):
            raise refuse(f"it holds {secret}, which must stay out of reach")
        if may_lie_in(folder, real(secret)):
            raise refuse(f"it is part of {secret}, which must stay out of reach")
    # zot imports much of itself only when that is needed, so it would run what the jail wrote there.
    packages = (*zot.__path__, *actors.__path__)
    for code in (*packages, sys.executable, sys.prefix, *sys.path):
        holds = leads_through(code, [folder]) or may_lie_in(real(code), folder)
        if holds or (code in packages and may_lie_in(folder, real(code))):
            raise refuse(
                f"zot loads Python code from {os.path.abspath(code)}; install zot apart from the project "
                "(with pipx or uv tool), and keep the project off PYTHONPATH"
            )


def _cache_of(variable: str) -> Path:
    usual = os.environ.get("XDG_CACHE_HOME") or ("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    folder = os.path.expanduser(os.environ.get(variable) or _CACHES[variable])
    return real(os.path.join(os.path.expanduser(usual), folder))
