"""Where zot keeps its files."""

import os
import sys
from pathlib import Path


def find_home() -> Path:
    if chosen := os.environ.get("ZOT_HOME"):
        return Path(chosen).expanduser().absolute()
    if state := os.environ.get("XDG_STATE_HOME"):
        return Path(state, "zot").absolute()
    if sys.platform == "darwin":
        return Path.home() / "Library/Application Support/zot"
    elif sys.platform == "win32":
        return Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local", "zot")
    else:
        return Path.home() / ".local/state/zot"


def make_private_folder(folder: Path) -> None:
    """Like `mkdir -p`, but every folder that it makes is closed to other users."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)


def private_opener(name: str, flags: int) -> int:
    """An `opener` for `open`: a file that it makes is closed to other users."""
    return os.open(name, flags, 0o600)
