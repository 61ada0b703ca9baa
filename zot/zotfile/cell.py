"""Holds an agent's tools to its grant: the file tools by their paths, and the shell through the kernel."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

from attrs import evolve

import actors
import zot
from actors.failures import ToolError
from zot.parts import Site
from zot.safety.bounds import keep_scratch_out, temp_variables
from zot.safety.confinement import Confinement, Scope, listed, real
from zot.safety.jail import Confined
from zot.safety.kernel import Kernel, find_kernel
from zot.tools import processes
from zot.tools.bash import UNATTENDED
from zot.tools.launch import Child, Launch
from zot.zotfile.bundle import Bundle
from zot.zotfile.grant import Grant

# Not all of /usr, /opt or /etc: people keep projects in the first two, and secrets in the last.
_PARTS = ("bin", "sbin", "lib", "lib32", "lib64", "libexec", "share", "include")
_SYSTEM = (
    *(f"{top}/{part}" for top in ("", "/usr", "/usr/local", "/opt/homebrew", "/opt/local") for part in _PARTS),
    *("/usr/local/go", "/usr/local/Cellar", "/opt/homebrew/Cellar", "/nix/store", "/gnu/store", "/snap"),
    *("/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot", "/Library/Apple", "/Library/Frameworks"),
    *("/Library/Developer", "/Applications/Xcode.app", "/var/db/dyld", "/var/db/timezone", "/var/select"),
    *("/etc/ld.so.cache", "/etc/localtime", "/etc/passwd", "/etc/group", "/etc/nsswitch.conf", "/etc/os-release"),
    *("/etc/gitconfig", "/etc/gitattributes", "/etc/magic", "/etc/mime.types", "/etc/terminfo", "/etc/locale.alias"),
    *("/etc/hosts", "/etc/resolv.conf", "/etc/host.conf", "/etc/gai.conf", "/etc/services", "/etc/protocols"),
    *("/etc/ssl/certs", "/etc/ssl/cert.pem", "/etc/ssl/openssl.cnf", "/etc/ca-certificates", "/etc/crypto-policies"),
    *("/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/openssl.cnf"),
    *("/etc/debian_version", "/etc/lsb-release", "/etc/redhat-release", "/etc/timezone", "/etc/manpath.config"),
    *("/etc/java", "/etc/fonts"),
    *("/proc/cpuinfo", "/proc/meminfo", "/proc/filesystems", "/sys/devices/system/cpu"),
)
_VERSIONED = ("java-*", "python3*")  # in /etc, where Debian keeps parts of these
_HARMLESS = re.compile(r"LANG|LANGUAGE|LC_[A-Z]+|TZ|TERM|NO_COLOR|PWD|SYSTEMROOT|WINDIR|COMSPEC|PATHEXT")


class Cell(Confined):
    """The search tools' worker has a kernel of its own: it must read zot's code, which the shell may not."""

    def __init__(self, site: Site, bundle: Bundle, grant: Grant) -> None:
        self._site, self._bundle, self._grant = site, bundle, grant
        processes.expose(grant.scope.write)
        keep_scratch_out(site, (*grant.scope.read, *grant.scope.write))
        asked = bundle.manifest.permissions
        names = (*asked.programs, *bundle.manifest.programs)
        system = _reals((*_SYSTEM, *(path for pattern in _VERSIONED for path in Path("/etc").glob(pattern))))
        self._path = _path_for(names, Scope((*system, *grant.scope.read)), grant)
        programs = (processes.find_program(name, {"PATH": self._path}) for name in (*names, site.workspace.shell[0]))
        self._system = (*system, *_reals(programs))
        code = (*zot.__path__, *actors.__path__, sys.executable, sys.prefix, sys.base_prefix, *sys.path)
        self._code = _reals((*code, processes.find_program("rg")))
        passed = {*asked.variables, *UNATTENDED}
        self._dropped = [name for name in os.environ if name not in passed and not _HARMLESS.fullmatch(name)]
        self._latest: tuple[object, Confinement] | None = None
        super().__init__(self._for_tools, None if grant.unconfined else _kernel())
        self.searcher = Confined(self._for_searches, _kernel())

    def check(self, path: Path, writing: bool) -> None:
        scope, given = self.confinement().files, self._grant.scope
        if not (scope.may_write(path) if writing else scope.may_read(path)):
            verb, places = ("write", given.write) if writing else ("read", (*given.read, *given.write))
            raise ToolError(f"this agent may not {verb} {path}; it may {verb} {listed(places)}")

    async def start(self, launch: Launch) -> Child:
        return await (self.searcher.start(launch) if launch.own else super().start(launch))

    def explain(self, output: str) -> str:
        return super().explain(output) and "[this may be a limit of this agent's permissions, which bind commands too]"

    def close(self) -> None:
        for kernel in filter(None, (self.kernel, self.searcher.kernel)):
            kernel.close()

    def _for_tools(self) -> Confinement:
        """As it stands now: skills come and go, and a temp cleaner may have taken the scratch folder."""
        workspace, grant = self._site.workspace, self._grant
        (temp := workspace.scratch() / "tmp").mkdir(exist_ok=True)
        # Not all that a jail leaves readable: Telegram's folder holds what was sent to other sessions, too.
        skills = (folder for folder in workspace.readable if (folder / "SKILL.md").is_file())
        given = (temp.parent, self._bundle.tree.root, self._site.session_file, *skills)
        if self._latest is None or self._latest[0] != given:
            own = _reals(path for path in given if path and not processes.leads_through(path, grant.scope.write))
            files = evolve(grant.scope, read=(*grant.scope.read, *own))
            shell = Scope((*self._system, *files.read), (*files.write, temp), files.hidden, shared_devices=False)
            env: dict[str, str | None] = dict.fromkeys(self._dropped)
            env |= temp_variables(temp) | ({"HOME": str(temp)} if "HOME" in env else {})
            if files.may_read(settings := real(Path.home() / ".gitconfig")):  # git would look for it in HOME
                env["GIT_CONFIG_GLOBAL"] = str(settings)
            env |= {"PATH": self._path, "workspace": str(grant.workspace), "agent_data": str(grant.data)}
            self._latest = given, Confinement(files, shell, grant.network, env)
        return self._latest[1]

    def _for_searches(self) -> Confinement:
        usual = self._for_tools()
        scope = evolve(
            usual.shell, read=(*usual.shell.read, *usual.shell.write, *self._code), write=usual.shell.write[-1:]
        )
        return Confinement(usual.files, scope, network=True, env={"TMPDIR": usual.env["TMPDIR"]})


def _path_for(names: Sequence[str], readable: Scope, grant: Grant) -> str:
    """Folders that the shell cannot read would hide the system's programs behind ones that fail, as pyenv's do.
    So they come last, and only if they hold a program that the manifest names."""
    folders = [folder for folder in processes.search_path() if not processes.leads_through(folder, [grant.workspace])]
    usable = [folder for folder in folders if grant.unconfined or readable.may_read(real(folder))]
    needed = (folder for folder in folders if any(os.path.isfile(os.path.join(folder, name)) for name in names))
    return os.pathsep.join(dict.fromkeys((*usable, *needed))) or os.defpath


def _kernel() -> Kernel | None:
    return None if isinstance(found := find_kernel(), str) else found


def _reals(paths: Iterable[str | Path | None]) -> tuple[Path, ...]:
    return tuple(dict.fromkeys(real(path) for path in paths if path))
