"""What hosts have said of their models, kept on disk between runs."""

import hashlib
import time
from contextlib import suppress
from pathlib import Path

from actors.failures import Failure
from zot.config.saved import read_object, write_object
from zot.fields import get
from zot.providers.catalog import Row
from zot.providers.known import Host

FRESH_FOR = 6 * 3600  # seconds
LESSON_LASTS = 24 * 3600  # a server may be restarted with a larger window, and no error would tell of that


class Reports:
    """A local server's answer lasts only for this run, as what it has loaded changes."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "cache/models"
        self._rows: dict[Path, dict[str, Row]] = {}

    def of(self, host: Host) -> dict[str, Row]:
        if (path := self._path(host)) not in self._rows:
            self._rows[path] = {}
            with suppress(Failure, OSError):
                self._rows[path] = {id: row for id, row in read_object(path).items() if isinstance(row, dict)}
        return self._rows[path]

    def are_fresh(self, host: Host) -> bool:
        with suppress(OSError):
            return _age(self._path(host)) < FRESH_FOR and bool(self.of(host))
        return False

    def keep(self, host: Host, rows: dict[str, Row]) -> None:
        self._rows[self._path(host)] = rows
        if "local" not in host.quirks:
            with suppress(OSError):  # it is only a cache
                write_object(self._path(host), rows)

    def forget(self, host: Host) -> None:
        with suppress(OSError):
            self._path(host).unlink()

    def learned(self, host: Host, model: str) -> Row:
        """The window that an overflow error has lately named."""
        with suppress(Failure, OSError, ValueError):
            if _age(path := self._path(host, model)) < LESSON_LASTS:
                return {"window": window} if (window := get(read_object(path), "window", 0)) > 0 else {}
        return {}

    def learn(self, host: Host, model: str, window: int) -> None:
        with suppress(OSError):
            write_object(self._path(host, model), {"window": window})

    def _path(self, host: Host, *model: str) -> Path:
        about = " ".join((host.name, host.base_url, *model)).encode(errors="replace")
        return self._folder / f"{hashlib.sha256(about).hexdigest()[:16]}.json"


def _age(path: Path) -> float:
    return abs(time.time() - path.stat().st_mtime)
