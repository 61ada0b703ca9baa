"""Where log records go: tracebacks to a private file, and with `--debug` everything to stderr too."""

import logging
from contextlib import suppress
from pathlib import Path

from zot.config.home import make_private_folder, private_opener
from zot.frontends import stdio

MAX_LOG = 1024 * 1024


class _LogFile(logging.Handler):
    """Opens the file only when there is something to say, which should be never."""

    def __init__(self, path: Path) -> None:
        super().__init__(logging.ERROR)
        self._path = path
        self.setFormatter(logging.Formatter("%(asctime)s %(message)s"))

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            make_private_folder(self._path.parent)
            if self._path.exists() and self._path.stat().st_size > MAX_LOG:
                self._path.replace(self._path.with_suffix(".old"))
            with open(self._path, "ab", opener=private_opener) as file:
                file.write(self.format(record).encode(errors="replace") + b"\n")


class _Trace(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        stdio.stderr.write(f"zot [{record.relativeCreated / 1000:7.3f}] {self.format(record)}\n")


def set_up_logging(home: Path, debug: bool) -> None:
    log = logging.getLogger("zot")
    log.addHandler(_LogFile(home / "logs/zot.log"))
    if debug:
        log.setLevel(logging.DEBUG)
        log.addHandler(_Trace())
