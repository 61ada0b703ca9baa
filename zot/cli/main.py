"""The program's entry point: its start, and its ways out."""

import gc
import os
import sys

from zot.cli.arguments import UsageError, parse
from zot.cli.lean import LeanImports


def main() -> None:
    _fill_closed_streams()
    gc.disable()  # importing makes no garbage, yet would set off dozens of collections
    try:
        with LeanImports():
            arguments = parse(sys.argv[1:])
            from zot.cli.run import run
        gc.freeze()
        gc.enable()
        status = run(arguments)
    except UsageError as error:
        sys.exit(f"zot: {ascii(str(error))[1:-1] if not str(error).isprintable() else error}")
    except KeyboardInterrupt:
        status = -2
    _leave(status)


def _fill_closed_streams() -> None:
    """Otherwise the next file that is opened would take the place of a closed stdin, stdout or stderr."""
    while (fd := os.open(os.devnull, os.O_RDWR)) <= 2:
        pass
    os.close(fd)


def _leave(status: int) -> None:
    """A negative status is a signal to die of: only then does a shell stop the script that ran zot."""
    if status < 0 and sys.platform != "win32":
        import signal

        signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    os._exit(status if status >= 0 else 128 - status)  # all is flushed and closed; tearing down modules takes 5 ms
