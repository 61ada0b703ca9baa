"""The extensions of one session, from one start or reload to the next."""

from collections.abc import Callable

import trio

from actors.extension_process import Frame
from actors.mailbox import open_nursery
from actors.ports import Tool
from zot.dialog import Slash
from zot.extensions.environment import shared_environment
from zot.extensions.extension import Extension
from zot.extensions.feed import Feed
from zot.extensions.guard import Intercepts
from zot.extensions.manifest import Manifest, choose
from zot.extensions.screen import Screen
from zot.extensions.vetting import vet
from zot.parts import Site

START_TIMEOUT = 3.0  # seconds that a prompt waits for an extension's hello
CROWDING = 0.25  # and more for each other one, as they share the machine
MAX_COMPLAINTS = 50


async def gather(site: Site) -> list[Manifest]:
    manifests = choose(site.options, site.trusted, notices := list[str]())
    for notice in notices:
        site.notify(notice)
    return [await vet(site, manifest) for manifest in manifests]


class Host:
    def __init__(self, site: Site, manifests: list[Manifest], on_change: Callable[[], None]) -> None:
        self._site, self._on_change = site, on_change
        usual = START_TIMEOUT + CROWDING * (len(manifests) - 1)
        self._patience = max(site.settings.get("extensions.start_timeout", float, usual), 0)
        self._env = shared_environment(site.options.home, site.settings)
        self._said: set[str] = set()
        self._extensions = [Extension(manifest, site.options.home, self) for manifest in manifests]
        self._awaited = {extension: trio.Event() for extension in self._extensions}
        self._begun: set[Extension] = set()  # they have had `session_start`
        self._feed = Feed(site, self._extensions)
        self._stopping = trio.CancelScope()
        self.stopped = trio.Event()
        self.screen = Screen(site)
        self.guard = Intercepts(self._extensions, self._feed, site.notify)

    async def run(self) -> None:
        """They start side by side, and end so. Shielded, as the way out is `stop`, which lets them hear of it."""
        with trio.CancelScope(shield=True):
            async with open_nursery() as nursery:
                for extension in self._extensions:
                    nursery.start_soon(extension.run, self._env, self._site.jobs)
                    nursery.start_soon(self._see_started, extension)
                try:
                    with self._stopping:
                        await self._feed.run()
                finally:
                    self._feed.emit(
                        {"event": "session_end", "reason": "session_switch" if self._site.replaced else "shutdown"}
                    )
                    for extension in self._extensions:
                        self.screen.close(extension)
                        extension.stop()
        self.stopped.set()

    def stop(self) -> None:
        self._stopping.cancel()

    async def ready(self) -> None:
        for awaited in self._awaited.values():
            if not awaited.is_set():
                await awaited.wait()
        self.screen.watched = True  # only a turn or a command waits for this

    # What they add

    def tools(self) -> list[Tool]:
        wanted = self._site.options.tools != ()
        return [
            tool for extension in self._extensions if extension.lives and wanted for tool in extension.tools.values()
        ]

    def commands(self) -> list[Slash]:
        return [slash for extension in self._extensions if extension.lives for slash in self.screen.commands(extension)]

    def tags(self) -> list[str]:
        return ["guard down"] if any(each.process.fault and each.intercepts for each in self._extensions) else []

    def running(self) -> list[str]:
        return [extension.name for extension in self._extensions if extension.lives]

    def rows(self) -> list[tuple[str, str, str]]:
        return [
            (each.name, each.manifest.scope, each.adds() if each.lives else each.process.fault or "is starting")
            for each in self._extensions
        ]

    # What an extension needs of its owner

    async def welcome(self) -> Frame:
        await self._site.begun.wait()
        model = self._site.agent.snapshot().model
        return {"provider": model.provider, "model": model.id, "cwd": str(self._site.options.cwd)}

    async def hear(self, extension: Extension, frame: Frame) -> None:
        await self.screen.hear(extension, frame)

    def changed(self, extension: Extension) -> None:
        if self._stopping.cancel_called:
            return
        if fault := extension.process.fault:
            self.screen.close(extension)
            self._site.notify(f"extension {extension.name} {fault}{_consequence(extension)}")
        elif not extension.lives:
            return
        self._on_change()
        if extension.lives:
            self._report_clashes()
            if "session_start" in extension.events and extension not in self._begun:
                self._begun.add(extension)
                self._feed.emit({"event": "session_start"}, extension)

    def complain(self, text: str) -> None:
        if text not in self._said and len(self._said) < MAX_COMPLAINTS:
            self._said.add(text)
            self._site.notify(text)

    def _report_clashes(self) -> None:
        winners: dict[str, Tool] = {}
        for tool in (tool for part in self._site.parts for tool in part.tools):
            winners.setdefault(tool.spec.name, tool)
        for extension in (extension for extension in self._extensions if extension.lives):
            for name in (name for name, tool in extension.tools.items() if winners.get(name, tool) is not tool):
                self.complain(f"extension {extension.name}: there is a tool named {name} already")

    async def _see_started(self, extension: Extension) -> None:
        with trio.move_on_after(self._patience):
            await extension.process.greeted.wait()
        if late := not extension.process.greeted.is_set() and not self._stopping.cancel_called:
            self._site.notify(
                f"extension {extension.name} has not said hello within {self._patience:g} s; going on without it"
                f"{_consequence(extension)}"
            )
            self._awaited[extension].set()
        await extension.wait_started()
        self._awaited[extension].set()
        if late and extension.lives:
            self._site.notify(f"extension {extension.name} has started now")


def _consequence(extension: Extension) -> str:
    if extension.intercepts:
        return ". It is a guard, so what it guards is blocked until it runs or is disabled"
    return ". It may be a guard, so tool calls need approval until it runs or is disabled" if extension.unknown else ""
