"""What passes between extensions and a person: commands, notes, panels, and prompts that they submit."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from attrs import evolve

from actors.commands import Prompt
from actors.events import Noted, NotesCleared, PanelClosed, PanelDrawn
from actors.extension_process import Allowance, Frame, Unanswered
from actors.failures import Failure
from zot import fields
from zot.dialog import Dialog, Slash
from zot.extensions.extension import Extension
from zot.parts import MAX_NOTICES, Site

PATIENCE = 30.0  # seconds for a command
NOTE_BURST, NOTE_RATE = 50, 5  # notes and prompts from one extension, and more each second
MAX_NOTE, MAX_LINES, MAX_LINE = 10_000, 1_000, 2_000
_LEVELS: dict[str, Literal["success", "warn", "error"]] = {
    "success": "success",
    "warn": "warn",
    "warning": "warn",
    "error": "error",
}


class Screen:
    """One panel is open at a time."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.watched = False  # until then, notes are also kept for a front end that has yet to join
        self._open: tuple[Extension, str] | None = None  # the owner, and its own id for the panel
        self._allowances = defaultdict[str, Allowance](lambda: Allowance(NOTE_BURST, NOTE_RATE))

    def commands(self, extension: Extension) -> list[Slash]:
        return [
            Slash(name, summary or f"from {extension.name}", partial(self._run, extension, name))
            for name, summary in extension.commands.items()
        ]

    async def hear(self, extension: Extension, frame: Frame) -> None:
        agent, shown = self._site.agent, self._open == (extension, frame.get("panel_id"))
        front_end, notices = self._site.dialog and self._site.dialog.origin, self._site.notices
        match frame["type"]:
            case "notify" | "submit" if not self._allowances[extension.name].spend():
                raise ValueError(f"more than {NOTE_RATE} a second")
            case "notify":
                text = fields.get(frame, "message", "")[:MAX_NOTE]
                agent.announce(Noted(extension.name, _LEVELS.get(fields.get(frame, "level", ""), "info"), text))
                if not self.watched and len(notices) < MAX_NOTICES:
                    notices.append(f"{extension.name}: {text}")
            case "clear_notes":
                agent.announce(NotesCleared(extension.name))
                notices[:] = [notice for notice in notices if not notice.startswith(f"{extension.name}: ")]
            case "submit" if not self._site.options.interactive or front_end == "acp":
                raise ValueError("in this mode, only the caller starts turns")
            case "submit":
                try:
                    await agent.send(Prompt(_text(frame, "text"), origin="extension"))
                except Failure as failure:
                    raise ValueError(failure) from None
            case "open_panel" if front_end != "tui":
                raise ValueError("only the terminal UI has panels")
            case "open_panel":
                self._show(extension, frame.get("panel"))
            case "panel_render" if shown:
                agent.announce(evolve(_panel(frame), id=self._id))
            case "panel_close" if shown:
                self.close(extension)
            case "panel_render" | "panel_close" | "shutdown_ack":
                pass
            case _:
                raise ValueError("zot does not know it")

    def press(self, panel: str, key: str, text: str) -> None:
        if self._open and panel == self._id:
            owner, id = self._open
            if key == "escape":
                self._dismiss()
            else:
                owner.process.tell(
                    {"type": "panel_key", "panel_id": id, "key": key, **({"text": text} if text else {})}
                )

    def close(self, extension: Extension) -> None:
        """Its panel, if it has one open."""
        if self._open and self._open[0] is extension:
            self._site.agent.announce(PanelClosed(self._id))
            self._open = None

    @property
    def _id(self) -> str:
        return f"{self._open[0].name}/{self._open[1]}" if self._open else ""

    def _dismiss(self) -> None:
        if self._open:
            self._open[0].process.tell({"type": "panel_close", "panel_id": self._open[1]})
            self.close(self._open[0])

    def _show(self, extension: Extension, source: object) -> None:
        panel = _panel(source)
        if self._open != (extension, panel.id):
            self._dismiss()
        self._open = extension, panel.id
        self._site.agent.announce(evolve(panel, id=self._id))

    async def _run(self, extension: Extension, name: str, dialog: Dialog, words: str) -> None:
        def open_panel(reply: Frame) -> None:  # before its first `panel_render`, which may be the next frame
            if reply.get("action") == "open_panel" and not reply.get("error") and dialog.has_panels:
                with suppress(ValueError):  # `_act` meets it again
                    self._show(extension, reply.get("open_panel"))

        invoked = {"type": "command_invoked", "name": name, **({"args": words.strip()} if words.strip() else {})}
        try:
            reply = await extension.process.ask(invoked, PATIENCE, at_once=open_panel)
            await self._act(reply, dialog, f"/{name} {words}".strip())
        except Unanswered as failure:
            raise Failure(f"extension {extension.name} {failure}") from None
        except ValueError as error:
            raise Failure(f"extension {extension.name} sent a bad answer: {error}") from None

    async def _act(self, reply: Frame, dialog: Dialog, line: str) -> None:
        if error := fields.get(reply, "error", ""):
            raise Failure(error[:MAX_NOTE])
        match action := fields.get(reply, "action", ""):
            case "prompt":
                await self._site.agent.send(await dialog.prompt(_text(reply, "prompt"), line))
            case "insert":
                await dialog.draft(fields.get(reply, "insert", ""))
            case "display":
                await dialog.show(fields.get(reply, "display", ""))
            case "open_panel":
                panel = _panel(reply.get("open_panel"))
                if not dialog.has_panels:  # it can be read there, though it takes no keys
                    await dialog.show("\n".join((panel.title, *panel.lines)).strip())
            case "noop" | "":
                pass
            case _:
                raise ValueError(f"zot does not know the action {action[:40]!r}")


def _text(frame: Frame, key: str) -> str:
    if not (text := fields.get(frame, key, "")).strip():
        raise ValueError(f"{key} is empty")
    return text


def _panel(source: object) -> PanelDrawn:
    lines = fields.get(source, "lines", list[Any]())[:MAX_LINES]
    id, title, footer = (fields.get(source, key, "") for key in ("id", "title", "footer"))
    return PanelDrawn(id, title[:MAX_LINE], tuple(str(line)[:MAX_LINE] for line in lines), footer[:MAX_LINE])
