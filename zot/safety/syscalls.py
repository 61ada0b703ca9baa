"""Linux's calls for a jail. What takes rights away binds the calling thread alone, and all that it starts later."""

import ctypes
import errno
import os
import struct
import sys

assert sys.platform == "linux"

_libc = ctypes.CDLL(None, use_errno=True)
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # Landlock's, the same on every machine
_SET_DUMPABLE, _SET_SECCOMP, _SET_NO_NEW_PRIVS = 4, 22, 38
# What root needs to work on others' files: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID, NET_BIND_SERVICE
_KEPT_CAPABILITIES = sum(1 << bit for bit in (0, 1, 3, 4, 5, 6, 7, 10))
# The audit number of each machine, and the numbers of `socket` and `socketpair` on it.
_MACHINES = {"x86_64": (0xC000003E, 41, 53), "aarch64": (0xC00000B7, 198, 199), "riscv64": (0xC00000F3, 198, 199)}
_IO_URING_SETUP, _PIDFD_OPEN = 425, 434
FILTERS_SOCKETS = os.uname().machine in _MACHINES and struct.calcsize("P") == 8


def landlock_version() -> int:
    return _call("syscall", _CREATE_RULESET, 0, 0, 1)


def pidfd_open(pid: int) -> int:
    """Portable builds of Python lack `os.pidfd_open`."""
    return _call("syscall", _PIDFD_OPEN, pid, 0)


def create_ruleset(handled: int, scoped: int = 0) -> int:
    attributes = struct.pack("QQQ", handled, 0, scoped)  # an older kernel takes zeros for the fields that it lacks
    return _call("syscall", _CREATE_RULESET, attributes, len(attributes), 0)


def add_rule(ruleset: int, fd: int, rights: int) -> None:
    _call("syscall", _ADD_RULE, ruleset, 1, struct.pack("=Qi", rights, fd), 0)


def restrict(ruleset: int) -> None:
    _call("prctl", _SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    _call("syscall", _RESTRICT_SELF, ruleset, 0)


def drop_capabilities() -> None:
    """With no new privileges allowed, not even root gets them back by starting a program."""
    header, sets = (ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()
    _call("capget", header, sets)
    _call("capset", header, (ctypes.c_uint32 * 6)(*(low & _KEPT_CAPABILITIES for low in sets[:3])))


def refuse_tracers() -> None:
    """Unlike the others, this holds for the whole process, and not for the programs that it starts."""
    _call("prctl", _SET_DUMPABLE, 0, 0, 0, 0)


def forbid_sockets() -> None:
    """Only connected pairs remain, which programs use as pipes. A datagram pair could still send to an address."""
    machine, socket, socketpair = _MACHINES[os.uname().machine]
    load, mask, equals, at_least, answer = 0x20, 0x54, 0x15, 0x35, 0x06
    program: list[tuple[int, int, str, str]] = [  # an operation, its operand, and where to go on if true and if false
        (load, 4, "", ""),
        (equals, machine, "", "deny"),  # another machine's calls have other numbers
        (load, 0, "", ""),
        (at_least, 0x40000000, "deny", ""),  # and so do x32's
        (equals, socket, "deny", ""),
        (equals, _IO_URING_SETUP, "deny", ""),  # it makes sockets too
        (equals, socketpair, "", "allow"),
        (load, 16, "", ""),
        (equals, 1, "", "deny"),  # AF_UNIX
        (load, 24, "", ""),
        (mask, 0xF, "", ""),
        (equals, 1, "allow", ""),  # SOCK_STREAM
        (equals, 5, "allow", "deny"),  # SOCK_SEQPACKET
        (answer, 0x7FFF0000, "", ""),
        (answer, 0x00050000 | errno.EPERM, "", ""),
    ]
    code = b""
    for n, (operation, operand, *targets) in enumerate(program):
        jumps = {"": 0, "allow": len(program) - n - 3, "deny": len(program) - n - 2}
        code += struct.pack("HBBI", operation, *(jumps[target] for target in targets), operand)
    buffer = ctypes.create_string_buffer(code)
    _call("prctl", _SET_SECCOMP, 2, struct.pack("HP", len(program), ctypes.addressof(buffer)), 0, 0)


def _call(name: str, *arguments: object) -> int:
    result: int = getattr(_libc, name)(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result
