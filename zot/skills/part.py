"""Skills: instructions that the model loads when it needs them. Every request lists them, so the list is terse."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import trio
from attrs import evolve

from actors.commands import Prompt
from actors.failures import Halt
from actors.messages import ToolResult, ToolSpec
from actors.ports import Guard, Invocation, Tool
from zot.dialog import Dialog, Slash
from zot.parts import Part, Site
from zot.tools.workspace import schema

HEADING = "Skills (load one with the skill tool when it fits the task):"
MIN_DESCRIPTION, MAX_DESCRIPTION = 40, 1_536  # characters
MAX_LISTING = 32_000
SEARCH = "This list is cut short. Give the skill tool keywords in place of a name to search all skills."
PREFIX = "/skill:"


class Skill:
    """A plain class, as every start makes the built-in one."""

    body: str | None = None  # None until it is needed, for a built-in one
    hint = ""  # what may follow the slash command
    for_model = for_user = True
    opens_folder = True  # to a jail, for reading

    def __init__(self, name: str, description: str, file: Path, source: str) -> None:
        self.name, self.description, self.file, self.source = name, description, file, source


BUILT_IN = Skill(
    "extend-zot", "write a zot extension or skill", Path(__file__).with_name("extend-zot") / "SKILL.md", "built-in"
)


class SkillTool(Tool):
    spec = ToolSpec("skill", "Load a skill.", schema({"name": "string"}))
    read_only = True
    skills: Mapping[str, Skill] = {}

    async def run(self, invocation: Invocation) -> ToolResult:
        from zot.skills.text import instructions, search

        name = invocation.arguments["name"].strip().lower().removeprefix(PREFIX)
        work = partial(instructions, self.skills[name]) if name in self.skills else partial(search, self.skills, name)
        return invocation.result(await trio.to_thread.run_sync(work))


class Skills(Part, Guard):
    def __init__(self, site: Site) -> None:
        self._site, self._tool = site, SkillTool()
        self._skills: dict[str, Skill] = {}
        self._readable: list[Path] = []
        self._listing = ""
        self.guards = [self]

    async def reload(self) -> None:
        site, options = self._site, self._site.options
        own = site.settings.get("skills.user", bool, False) if options.user_skills is None else options.user_skills
        packaged = os.environ.get("ZOT_AGENT_SKILLS", "")
        if options.zotfile:  # other skills lie outside its ceiling, so only the flag adds them
            own, packaged = bool(options.user_skills), str(options.zotfile.skills)
        found = [BUILT_IN] if options.skills else []
        if found and (own or packaged or any(site.settings.each("skills", dict))):
            from zot.skills.discovery import discover

            found, complaints = await trio.to_thread.run_sync(discover, options, site.settings, own, packaged)
            found = [skill for skill in found if not (options.zotfile and skill is BUILT_IN)]
            for complaint in complaints:
                site.notify(complaint)
        self._skills = {skill.name: skill for skill in sorted(found, key=lambda skill: skill.name)}
        self._tool.skills = {name: skill for name, skill in self._skills.items() if skill.for_model}
        # One who chose the tools or the system prompt gets the built-in skill only along with skills of their own.
        wanted = "skill" in (options.tools or ()) or (options.tools is None and options.system_prompt is None)
        wanted |= options.tools != () and any(skill is not BUILT_IN for skill in found)
        self.tools = [self._tool] if wanted and self._tool.skills else []
        self.commands = [
            Slash("skills", "list the skills, or show one", self._list, "[name]", list(self._skills)),
            *(
                Slash(f"skill:{name}", skill.description, partial(self._invoke, name), skill.hint)
                for name, skill in self._skills.items()
                if skill.for_user
            ),
        ]
        for folder in self._readable:
            site.workspace.readable.remove(folder)
        self._readable = [skill.file.parent for skill in found if skill.opens_folder]
        site.workspace.readable += self._readable
        self._listing = _listing(self._tool.skills)
        await self.ready()

    async def ready(self) -> None:
        offered = self.tools and self._site.offers(self._tool)
        self.instructions = self._listing if offered else ""

    async def before_prompt(self, prompt: Prompt) -> Prompt | None:
        """`/skill:NAME` is spelled out here, so that it serves every mode."""
        if not prompt.text.startswith(PREFIX):
            return None
        from zot.skills.text import request

        command, *words = prompt.text.split(None, 1)
        skill = self._skills.get(command.removeprefix(PREFIX).lower())
        if skill is None or not skill.for_user:
            raise Halt("error", f"there is no {command}; --with-skills loads your own skills")
        text = await trio.to_thread.run_sync(request, skill, "".join(words).strip())
        return evolve(prompt, text=text, label=prompt.text)

    async def _invoke(self, name: str, dialog: Dialog, words: str) -> None:
        await self._site.agent.send(await dialog.prompt(f"{PREFIX}{name} {words}".strip()))

    async def _list(self, dialog: Dialog, words: str) -> None:
        from zot.skills.text import present

        await present(dialog, self._skills, words.strip().lower(), self._site.options)


def _listing(skills: Mapping[str, Skill]) -> str:
    """To fit, the longest descriptions are shortened, then all are left out, and then the last names."""
    most = MAX_DESCRIPTION
    while most >= MIN_DESCRIPTION:
        lines = [f"- {name}: {skill.description[:most]}" for name, skill in skills.items()]
        if sum(map(len, lines)) <= MAX_LISTING:
            return "\n".join((HEADING, *lines, *[SEARCH] * (most < MAX_DESCRIPTION)))
        most = most * 3 // 4
    return "\n".join((HEADING, f"{', '.join(skills)},"[:MAX_LISTING].rpartition(",")[0], SEARCH))


@asynccontextmanager
async def open_skills(site: Site) -> AsyncIterator[Part]:
    await (part := Skills(site)).reload()
    yield part
