"""A skill as the model gets it, and the skills as people see them."""

import itertools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from actors.failures import Refused, ToolError
from zot.config.options import Options
from zot.dialog import Dialog
from zot.display import one_line
from zot.ranking import ranked
from zot.skills.part import BUILT_IN, MAX_DESCRIPTION, Skill

MAX_FILES, MAX_FOUND = 40, 10
MAX_SUMMARY = 70
FOLDER_WORDS = ("${CLAUDE_SKILL_DIR}", "${SKILL_DIR}", "{baseDir}")  # other agents' names for a skill's folder


def instructions(skill: Skill, words: str | None = None) -> str:
    """It blocks, to list the skill's files."""
    folder, body = skill.file.parent, _body(skill)
    for word in FOLDER_WORDS:
        body = body.replace(word, str(folder))
    lines = [f"# Skill: {skill.name}", skill.description]
    if files := list(itertools.islice(_files(skill.file), MAX_FILES + 1)):
        listed = ", ".join(files[:MAX_FILES]) + (", ..." if files[MAX_FILES:] else "")
        lines.append(f"Its relative paths start at {folder}, which holds: {listed}")
    return "\n\n".join((*lines, body if words is None else body.replace("$ARGUMENTS", words)))


def search(skills: Mapping[str, Skill], words: str) -> str:
    """For the model, which has named no skill."""
    if not (best := ranked(skills.values(), words, lambda skill: (skill.name, skill.description))):
        raise ToolError(f"there is no skill {words!r}; there are: {one_line(', '.join(skills), MAX_DESCRIPTION)}")
    found = (f"- {skill.name}: {skill.description[:MAX_DESCRIPTION]}" for skill in best[:MAX_FOUND])
    return "\n".join(("No skill has that name. Load one of these by its name, if one fits:", *found))


def request(skill: Skill, words: str) -> str:
    """The prompt that `/skill:NAME words` stands for."""
    return f"{instructions(skill, words)}\n\n---\n\nFollow this skill now{f': {words}' if words else '.'}"


async def present(dialog: Dialog, skills: Mapping[str, Skill], name: str, options: Options) -> None:
    if name:
        if name not in skills:
            raise Refused(f"there is no skill {name!r}; /skills lists them")
        await dialog.say(str(skills[name].file))
        await dialog.show(_body(skills[name]), "markdown")
    elif own := [skill for skill in skills.values() if skill is not BUILT_IN]:
        await dialog.table([_row(skill) for skill in own])
        await dialog.say("/skill:NAME uses one, and /skills NAME shows it.")
    elif options.skills:
        await dialog.say(
            f"None of your own skills is loaded. Put one in {options.home / 'skills'}{os.sep}NAME{os.sep}SKILL.md, and "
            "start zot with --with-skills, or set skills.user = true."
        )
    else:
        await dialog.say("Skills are off, by --no-skill.")


def _row(skill: Skill) -> tuple[str, str, str]:
    source = skill.source + ("" if skill.for_model else ", by command only")
    return skill.name, source, one_line(skill.description, MAX_SUMMARY)


def _body(skill: Skill) -> str:
    return skill.file.read_text("utf-8").strip() if skill.body is None else skill.body


def _files(own: Path) -> Iterator[str]:
    for folder, folders, names in os.walk(own.parent):
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in ("node_modules", "__pycache__"))
        paths = (Path(folder, name) for name in sorted(names) if name[0] != ".")
        yield from (path.relative_to(own.parent).as_posix() for path in paths if path != own)
