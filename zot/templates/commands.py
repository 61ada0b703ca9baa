"""Each template as a slash command."""

from functools import partial

from actors.failures import Refused
from zot.dialog import Dialog, Slash
from zot.display import one_line
from zot.parts import Site
from zot.templates.library import Template
from zot.templates.prompter import Prompter


def commands(site: Site, prompter: Prompter, taken: set[str]) -> list[Slash]:
    async def run(name: str, template: Template, dialog: Dialog, words: str) -> None:
        if not words and template.needs_input():
            raise Refused(f"/{name} needs some words: /{name} {template.usage.strip('[]')}")
        text = prompter.expand(template, words, site.agent.snapshot().model)
        await site.agent.send(await dialog.prompt(text, f"/{name} {words}".strip()))

    names: dict[Template, list[str]] = {}
    for name, template in prompter.library.named.items():
        if name not in taken:
            names.setdefault(template, []).append(name)
    return [
        Slash(name, one_line(template.summary, 70), partial(run, name, template), template.usage, aliases=aliases)
        for template, (name, *aliases) in names.items()
    ]
