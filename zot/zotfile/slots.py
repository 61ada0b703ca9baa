"""Folders for the copies that agents run from.

The first free one is used again. So the paths in an agent's instructions stay the same from run to run, which keeps
the provider's cache, and what a killed run left behind does not pile up.
"""

import itertools
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from zot.config.home import make_private_folder, private_opener
from zot.system import try_lock


@contextmanager
def free_slot(within: Path) -> Iterator[Path]:
    """An empty folder, which is the caller's alone and goes when this ends."""
    make_private_folder(within)
    for number in itertools.count(1):
        folder = within / f"agent-{number}"
        with open(folder.with_suffix(".lock"), "ab", opener=private_opener) as lock:
            if not try_lock(lock.fileno()):
                continue
            shutil.rmtree(folder, ignore_errors=True)
            if folder.exists():  # as on Windows, while a program has a file there open
                continue
            folder.mkdir(mode=0o700)
            try:
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
            return
