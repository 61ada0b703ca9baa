"""Checkpoints as 0.5.0 stored them, and the list of a run's temporary files."""

import shutil
from pathlib import Path

from tests.support.server import use
from tests.undo.conftest import put
from zot.tools.leftovers import clear_leftovers
from zot.undo.ledger import Ledger
from zot.undo.settings import Checkpoints

HERE = Path(__file__).parent
SESSION = "f01aed07-9949-4412-8fe5-b6c279cea1c9"


def test_checkpoints_open_and_can_be_redone_and_undone(zot):
    """They hold two prompts, of which the second was undone."""
    put(zot.work, **{"src__café.txt": "new\n", ".gitignore": ".env\n", ".env": "22\n"})
    (folder := Ledger(zot.home, zot.work, Checkpoints()).folder).mkdir(parents=True)
    shutil.copy(HERE / "checkpoints/store-1.db", folder)
    assert "Redo the prompt “add notes”" in zot.command("undo", "--redo", "-y").stdout
    assert (zot.work / "notes/todo.md").read_text() == "more\n"
    assert zot.command("undo", "-y").returncode == 0 and not (zot.work / "notes").exists()
    assert "left     .env  (ignored)" in zot.command("undo", "-y").stdout
    assert (zot.work / "src/café.txt").read_bytes() == b"old\r\n" and (zot.work / "link").readlink() == Path("run.sh")
    assert (zot.work / "run.sh").stat().st_mode & 0o777 == 0o755


def test_the_note_of_an_undo_reaches_its_session(zot, server):
    shutil.copytree(HERE / "checkpoints", zot.home / "checkpoints")
    (zot.work / "s.jsonl").write_text(f'{{"type":"meta","meta":{{"id":"{SESSION}"}}}}\n')
    zot.ok("-p", "--session", "s.jsonl", "and now?")
    assert b"Removed: notes, notes/todo.md" in server.last.body


def test_files_that_the_model_has_not_seen_are_known_from_its_session_and_its_note(zot, server):
    (zot.home / "checkpoints").mkdir(parents=True)
    for sample in (HERE / "unseen").iterdir():
        folder = zot.home / "checkpoints" if sample.suffix == ".note" else zot.work
        (folder / sample.name).write_bytes(sample.read_bytes().replace(b"/srv/demo", bytes(zot.work.resolve())))
    put(zot.work, **dict.fromkeys(names := ("rewound", "café", "undone", "other"), "mine"))
    server.script = [use("write", path=name, content="new") for name in names]
    zot.ok("-p", "--session", "session.jsonl", "and now?")
    assert [(zot.work / name).read_text() for name in names] == ["mine", "mine", "mine", "new"]


def test_the_list_of_a_dead_run_is_cleared(tmp_path):
    (sample,) = (HERE / "running").iterdir()
    put(
        tmp_path,
        **{"zot-k3j9x_2a__output-1.log": "", "src__.zot-0a1b2c3d4e5f.tmp": "", "src__mine": "", "running__list": ""},
    )
    (tmp_path / "running/list").write_bytes(sample.read_bytes().replace(b"/sample", bytes(tmp_path)))
    clear_leftovers(tmp_path)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["mine", "running", "src"]
