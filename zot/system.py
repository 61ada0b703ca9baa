"""What differs from one system or install to the next: zot's own Python, trusted roots, locks and durable names."""

import os
import sys

# Where Debian and Arch, Fedora, SUSE and macOS keep the certificates that they trust.
_ROOTS = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def python(*arguments: str) -> list[str]:
    """The command that runs zot's own Python, which imports nothing from the working folder.

    It passes over PYTHONPATH and the user's own packages if this process does, as under pipx or from the archive.
    """
    deaf = {"-E": sys.flags.ignore_environment, "-s": sys.flags.no_user_site}
    return [sys.executable, "-P", *(flag for flag, on in deaf.items() if on), *arguments]


def overlooked_roots() -> str | None:
    """The system's file of certificates, if this Python brought an OpenSSL along that does not know where it is."""
    import ssl

    known = ssl.get_default_verify_paths()
    if sys.platform == "win32" or known.cafile or known.capath:
        return None
    return next(filter(os.path.isfile, _ROOTS), None)


if sys.platform == "win32":
    import msvcrt

    def try_lock(fd: int) -> bool:
        os.lseek(fd, 2**31 - 2, os.SEEK_SET)  # Windows also keeps readers off a locked byte, so pick a far one
        try:
            msvcrt.locking(fd, msvcrt.LK_NBLCK, 1)
        except PermissionError:
            return False
        finally:
            os.lseek(fd, 0, os.SEEK_SET)
        return True

    def sync_folder(folder: os.PathLike[str]) -> None:
        """Windows makes a new name durable along with its file."""

else:
    import fcntl

    def try_lock(fd: int) -> bool:
        try:
            fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def sync_folder(folder: os.PathLike[str]) -> None:
        """Make the names of new files in `folder` durable."""
        fd = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(fd)
        finally:
            os.close(fd)
