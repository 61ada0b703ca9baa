"""The first example of docs/voice.md. The other two need the real models; `test_program.py` runs these flags."""

import shlex

from tests.support.manual import example
from zot.cli.arguments import parse
from zot.frontends.voice.flags import tables_for


def test_the_flags_mean_what_the_page_says(tmp_path, monkeypatch):
    monkeypatch.setattr("os.isatty", lambda _: True)
    lines = example("docs/voice.md", "zot --voice").splitlines()[1:]
    said, heard, both = (parse(shlex.split(line, comments=True)[1:]) for line in lines)
    assert [(each.voice, each.tts, each.mode) for each in (said, heard, both)] == [
        (True, False, "print"),
        (False, True, "print"),
        (True, True, None),
    ]
    hearing, _ = tables_for(both, tmp_path)
    assert (hearing.wake_word, hearing.stop_word) == ("hey zot", "goodbye")
