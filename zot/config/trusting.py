"""The record of trusted projects, and the question that adds to it. Trust is in the files as they were."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import trio

from actors.failures import Failure, explain
from zot.config.home import save_private
from zot.config.options import Options
from zot.config.trust import needs_trust, record_path
from zot.config.trust_survey import Survey, changes, survey
from zot.dialog import Dialog, Dismissed, Item

CHOICES = (
    Item("no", "No", "go on without its programs and settings"),
    Item("once", "For this run"),
    Item("yes", "Yes", "until these files change"),
)


class Record:
    """One project's. It is kept in zot's home, where a jailed model cannot write."""

    def __init__(self, home: Path, project: Path) -> None:
        self._project = project.resolve()
        self._path = record_path(home, project)
        _, self.files, self.safeguards = _read(self._path)  # no files if it is not trusted

    def save(self, files: Survey) -> None:
        held = _safeguards(self._project) if changes(self.files, files) else self.safeguards
        save_private(
            self._path, json.dumps({"project": str(self._project), "files": files, "safeguards": held}).encode()
        )
        self.files, self.safeguards = files, held

    def revoke(self) -> None:
        self._path.unlink(missing_ok=True)


def trusted_projects(home: Path) -> list[Path]:
    return sorted(Path(project) for project, files, _ in map(_read, home.glob("trust/*.json")) if files)


async def look(home: Path, project: Path, earlier: Survey) -> Survey:
    if not needs_trust(home, project):
        return {}
    return await trio.to_thread.run_sync(survey, project, earlier, abandon_on_cancel=True)


async def settle(options: Options, dialog: Dialog | None, notices: list[str], session: bool) -> bool:
    """Whether the folder counts, by the record, by an earlier verdict of this run, or by asking."""
    # Any other dialog may be a chat that nobody is reading, or a pipe that holds the prompt.
    present = dialog and (dialog.origin == "tui" or (dialog.origin == "cli" and os.isatty(0)))
    folder, record = options.cwd / ".zot", Record(options.home, options.cwd)
    try:
        trusted, changed = await _judge(options, record, dialog if present else None)
    except (Failure, OSError) as error:
        state, remedy = "cannot be trusted", explain(error)
    else:
        if trusted:
            return needs_trust(options.home, options.cwd)
        first = ", ".join([*changed[:1], *(["..."] if changed[1:] else [])])
        state = f"has changed since you trusted it ({first})" if first else "is not trusted"
        remedy = "`zot trust` shows and allows it"
    if session and (lost := _at_stake(options, record)):
        other = ", and `zot trust --revoke` has it ignored" if record.files else ""
        raise Failure(f"{folder} {state}, and zot will not go on without its {', '.join(lost)}; {remedy}{other}")
    if needs_trust(options.home, options.cwd):
        notices.append(f"{folder} {state}, so its extensions, MCP servers and settings are ignored; {remedy}")
    return False


async def _judge(options: Options, record: Record, dialog: Dialog | None) -> tuple[bool, list[str]]:
    """Also, what has changed since the folder was trusted."""
    home, project, verdicts = options.home, options.cwd, options.verdicts
    if options.trust and project not in verdicts:  # the flag speaks of the files as they are at the start
        _decide(options, True, {})
        _decide(options, True, await look(home, project, record.files))
        return True, []
    while record.files or project in verdicts or dialog:  # a yes is checked too, as the question took time
        allowed, judged = verdicts.get(project, (False, {}))
        files = await look(home, project, judged or record.files)
        if record.files and not changes(record.files, files):
            if files != record.files:
                with suppress(OSError):  # the new stamps only save time
                    record.save(files)
            options.safeguards.pop(project, None)
            return True, []
        changed = changes(judged if allowed else record.files, files) if allowed or record.files else []
        if project in verdicts and not changes(judged, files):
            return allowed, changed
        lost = _at_stake(options, record)
        answer = await _ask(dialog, project, changed, lost) if dialog and (files or lost) else None
        if answer == "yes":
            record.save(files)
            options.safeguards.pop(project, None)
        elif answer:
            _decide(options, answer == "once", files)
        if answer in ("no", None):
            return False, changed
    return False, []


def _decide(options: Options, allowed: bool, files: Survey) -> None:
    """For this run. One who says no has chosen to do without the safeguards."""
    options.verdicts[options.cwd] = allowed, files
    options.safeguards[options.cwd] = _safeguards(options.cwd) if allowed else []


def _at_stake(options: Options, record: Record) -> list[str]:
    """The safeguards that the folder had when it was last allowed."""
    return options.safeguards.get(options.cwd, record.safeguards)


def _safeguards(project: Path) -> list[str]:
    from zot.config.trust_summary import safeguards

    return safeguards(project)


@contextmanager
def keeping_trust(home: Path, project: Path) -> Iterator[None]:
    """Around a change that the user ordered. If all that was there was trusted, the outcome is too."""
    record = Record(home, project)
    before = survey(project, record.files)
    yield
    if not (before or record.safeguards) or not changes(record.files, before):
        record.save(survey(project, before))


async def _ask(dialog: Dialog, project: Path, changed: list[str], lost: list[str]) -> str:
    from zot.config.trust_summary import summary

    await dialog.show(summary(project, changed, lost))
    try:
        return await dialog.pick("Trust this project's .zot folder?", CHOICES, current="no")
    except Dismissed:
        return "no"


def _read(path: Path) -> tuple[str, Survey, list[str]]:
    """A damaged record trusts nothing."""
    try:
        stored = json.loads(path.read_bytes())
        files = {name: [digest, stamp] for name, (digest, stamp) in stored["files"].items()}
        return str(stored["project"]), files, list(map(str, stored.get("safeguards", ())))
    except OSError, ValueError, LookupError, TypeError, AttributeError:
        return "", {}, []
