"""Opens an address in the user's browser."""

import os
import subprocess
import sys
import threading


def open_browser(url: str) -> None:
    """Return at once. There may be no browser, so the caller shows the address too.

    `webbrowser` runs in a process of its own, as a browser would write over zot's screen. Without TERM it passes
    over those that run in a terminal.
    """
    if os.environ.get("ZOT_NO_BROWSER"):
        return
    argv = [sys.executable, "-I", "-m", "webbrowser", "-t", url]
    env = {name: value for name, value in os.environ.items() if name != "TERM"}
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(argv, env=env, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    threading.Thread(target=process.wait, daemon=True).start()
