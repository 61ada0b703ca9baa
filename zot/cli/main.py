"""The program's entry point: its start, and its ways out."""

import gc
import os
import sys

from zot.cli.arguments import UsageError, parse

# If they are there, httpcore loads these for asyncio and HTTP/2, shutil for archives, and httpx its own command line.
# None in `sys.modules` makes an import fail, which all three expect.
NOT_AT_START = ("anyio", "h2", "bz2", "lzma")


def main() -> None:
    _fill_closed_streams()
    gc.disable()  # importing makes no garbage, yet would set off dozens of collections
    try:
        sys.modules.update(dict.fromkeys((*NOT_AT_START, "httpx._main")))  # type: ignore[arg-type]
        arguments = parse(sys.argv[1:])
        from zot.cli.run import run

        for name in NOT_AT_START:
            del sys.modules[name]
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
