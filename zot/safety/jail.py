"""Holds the tools to a `Confinement`."""

from collections.abc import Callable
from pathlib import Path

from actors.failures import ToolError
from zot.safety.confinement import Confinement, listed
from zot.safety.kernel import Kernel
from zot.tools.launch import Child, Launch, start

_DENIED = ("ermission denied", "peration not permitted", "cross-device link", "EACCES", "EPERM")  # in either case
_OFFLINE = ("resolve host", "name resolution", "etwork is unreachable", "EAI_AGAIN", "ailed to connect")


class Confined:
    """Without a `kernel`, commands get the environment and nothing else of the confinement."""

    def __init__(self, confinement: Callable[[], Confinement], kernel: Kernel | None) -> None:
        self.confinement, self.kernel = confinement, kernel
        self.network = confinement().network

    def check(self, path: Path, writing: bool) -> None:
        scope = self.confinement().files
        if not (scope.may_write(path) if writing else scope.may_read(path)):
            verb, places = ("write", scope.write) if writing else ("read", scope.write or scope.read)
            raise ToolError(f"the jail does not let you {verb} {path}; stay within {listed(places)}")

    async def start(self, launch: Launch) -> Child:
        confinement = self.confinement()
        env = {name: value for name, value in {**launch.env, **confinement.env}.items() if value is not None}
        launch = launch._replace(env=env)
        return await (self.kernel.start(launch, confinement) if self.kernel else start(launch))

    def explain(self, output: str) -> str:
        """The kernel tells nobody what it denied, so the output is all there is to go by."""
        confinement = self.confinement()
        if not (self.kernel and any(sign in output for sign in (*_DENIED, *(() if confinement.network else _OFFLINE)))):
            return ""
        return (
            f"[this may be the jail: commands can write only under {listed(confinement.shell.write)}; they cannot "
            f"read the user's secrets or {'reach other processes' if confinement.network else 'open sockets'}. "
            "For temporary files use $TMPDIR, and point a cache there too, as with GOPATH or CARGO_HOME. If the task "
            "needs more, tell the user, who can add a folder to jail.writable]"
        )
