"""Starts jailed programs on macOS, through `sandbox-exec` and a profile that denies all that it does not name."""

import os
from collections.abc import Sequence
from pathlib import Path

from zot.safety.confinement import Confinement
from zot.tools.launch import Child, Launch, start

PROGRAM = "/usr/bin/sandbox-exec"
# Of the system's services, only those that answer questions: others would start programs or open the keychain.
_SERVICES = (
    *("system.opendirectoryd.libinfo", "system.opendirectoryd.membership", "bsd.dirhelper"),
    *("system.logger", "logd", "system.notification_center"),
)
_NETWORK_SERVICES = (
    *("trustd.agent", "ocspd", "networkd"),
    *("SystemConfiguration.DNSConfiguration", "SystemConfiguration.configd"),
)
_DEVICES = '(regex #"^/dev/(null|zero|u?random|dtracehelper|fd/[0-9]+)$")'
_TERMINALS = '(allow file-read* file-write-data file-ioctl (regex #"^/dev/(tty|ptmx|ttys[0-9]+)$"))'
_BASE = f"""(version 1)
(deny default)
(allow process-fork process-exec sysctl-read pseudo-tty ipc-posix-sem ipc-posix-shm file-read-metadata)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow process-info* (target same-sandbox))
(allow signal)
(allow file-read-data (literal "/"))
(allow file-read* file-write-data file-ioctl {_DEVICES})"""
_NETWORK = """(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))"""


def find_seatbelt() -> Seatbelt | str:
    return Seatbelt() if os.access(PROGRAM, os.X_OK) else f"{PROGRAM} is missing"


class Seatbelt:
    name = "Seatbelt"
    cuts_network = True

    def gaps(self, network: bool) -> Sequence[str]:
        return ["signals to your other processes"]  # each command has a sandbox of its own, and must reach the jobs

    async def start(self, launch: Launch, confinement: Confinement) -> Child:
        return await start(launch._replace(argv=[PROGRAM, *arguments_for(confinement), "--", *launch.argv]))

    def close(self) -> None:
        pass


def arguments_for(confinement: Confinement) -> list[str]:
    """Paths travel as parameters, so that none can be taken for a part of the profile."""
    scope, network = confinement.shell, confinement.network
    services = (*_SERVICES, *(_NETWORK_SERVICES if network else ()))
    lines = [_BASE, *(f'(allow mach-lookup (global-name "com.apple.{name}"))' for name in services)]
    lines += [_TERMINALS] if scope.shared_devices else []
    lines += [_NETWORK] if network else []
    sockets = " network-bind network-inbound network-outbound" if network else ""
    rules: list[tuple[Path, str]] = [
        *((path, "allow file-read* file-map-executable") for path in (*scope.read, *scope.write)),
        *((path, f"allow file-write*{sockets}") for path in scope.write),
        *((path, "deny file-read* file-write*") for path in scope.hidden),
    ]
    rules.sort(key=lambda rule: len(rule[0].parts))  # the last rule that fits decides, so the deepest comes last
    lines += (f'({verdict} (subpath (param "P{n}")))' for n, (_, verdict) in enumerate(rules))
    return ["-p", "\n".join(lines), *(f"-DP{n}={path}" for n, (path, _) in enumerate(rules))]
