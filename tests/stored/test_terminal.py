"""What the terminal keeps."""

import shutil
from pathlib import Path

from tests.support.terminal import UP, Terminal


def test_the_history_of_prompts(zot):
    shutil.copytree(Path(__file__).parent / "history", zot.home)
    tui = Terminal(zot)
    tui.type(UP)
    tui.drafts("fix the build")  # of one that was typed twice, the later place counts
    for draft in ("!git status", 'café "crème"\nsecond line'):
        tui.type(UP)
        tui.drafts(draft)
