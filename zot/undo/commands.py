"""`/diff`, `/undo`, `/redo` and `/rewind`, for a session that is open."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import trio

from actors.commands import Rewind
from actors.failures import Refused
from actors.messages import Message
from zot.dialog import Dialog, Dismissed, Item, expect
from zot.display import ago, one_line, plural, typed
from zot.parts import Site
from zot.undo import report
from zot.undo.flows import Flows
from zot.undo.ledger import Ledger
from zot.undo.notes import Messenger
from zot.undo.part import checkpoints_are_on
from zot.undo.recorder import Recorder, turn_id
from zot.undo.reversal import in_force
from zot.undo.settings import read_settings
from zot.undo.store import Turn
from zot.undo.versions import by_path

WAYS = (
    Item("both", "The files and the conversation"),
    Item("conversation", "Only the conversation"),
    Item("files", "Only the files"),
)


class Commands:
    def __init__(self, site: Site, nursery: trio.Nursery) -> None:
        self._site = site
        self._ledger = Ledger.join(site.options.home, site.options.cwd, read_settings(site.settings), site.session_file)
        self.recorder, self.messenger = Recorder(site, self._ledger, nursery), Messenger(site)

    def reload(self) -> None:
        self._ledger.settings = read_settings(self._site.settings)

    async def diff(self, dialog: Dialog, words: str) -> None:
        await self._flows(dialog).diff(whole_session=bool(expect(words, "", "all", "session")))

    async def undo(self, dialog: Dialog, words: str) -> None:
        await self._flows(dialog).undo()
        await self.messenger.deliver()

    async def redo(self, dialog: Dialog, words: str) -> None:
        await self._flows(dialog).redo()
        await self.messenger.deliver()

    async def rewind(self, dialog: Dialog, words: str) -> None:
        prompts = [message for message in self._site.agent.snapshot().messages if message.is_prompt][::-1]
        if not prompts:
            raise Refused("there is no prompt to go back to")
        items = [Item(str(n), one_line(typed(prompt)), ago(_time_of(prompt))) for n, prompt in enumerate(prompts)]
        prompt = prompts[int(await dialog.pick("Go back to before which prompt?", items))]
        since = _time_of(prompt)
        turns = [turn for turn in in_force(await self._turns(dialog)) if turn.time >= since]
        if turns:
            way = await dialog.pick("What goes back?", WAYS)
        elif await dialog.confirm("No changes to files are on record since then. Rewind the conversation?"):
            way = "conversation"
        else:
            raise Dismissed
        if way != "conversation":
            self._place_of(prompt)
            title = f"the prompt “{one_line(typed(prompt), 60)}”"
            await self._flows(dialog).reverse(
                turns, f"Go back to before {title}", f"took back your changes from {title} on"
            )
            await self.messenger.deliver()
        if way != "files":
            await self._rewind_conversation(prompt, [turn for turn in await self._turns(dialog) if turn.time >= since])
            await dialog.draft(typed(prompt))

    async def _rewind_conversation(self, prompt: Message, turns: Sequence[Turn]) -> None:
        """The model forgets what it saw of the files since `prompt`, so it is told which of them `turns` changed."""
        agent, ledger = self._site.agent, self._ledger
        changed = set(by_path(await ledger.do(lambda: ledger.store.changes(turns)))) if turns else set()
        dropped = agent.snapshot().messages[(index := self._place_of(prompt)) :]
        await agent.send(Rewind(index))
        files = [result.file for message in dropped for result in message.results if result.file]
        changed |= {ledger.path_of(Path(file.path)) for file in files if file.diff is not None and not turns}
        unseen = {file.path for file in files} | {str(Path(ledger.root, path)) for path in changed}
        text = f"These have changed since your last reply: {report.names(changed)}" if changed else ""
        await self.messenger.tell(text, sorted(unseen))

    def _flows(self, dialog: Dialog) -> Flows:
        if not checkpoints_are_on(self._site):
            raise Refused("checkpoints are off; see [checkpoints] in config.toml")
        jobs = len(self._site.jobs.running)
        caution = f"{plural(jobs, 'background job')} may still change files." if jobs else ""
        prompts = {turn_id(message) for message in self._site.agent.snapshot().messages if message.is_prompt}
        return Flows(self._ledger, dialog, self._site.session_id, caution=caution, prompts=prompts)

    async def _turns(self, dialog: Dialog) -> list[Turn]:
        return await self._flows(dialog).turns() if checkpoints_are_on(self._site) else []

    def _place_of(self, prompt: Message) -> int:
        """Another front end may have used the agent while this one's person was choosing."""
        now = self._site.agent.snapshot()
        if now.running or prompt not in now.messages:
            raise Refused("the conversation has moved on meanwhile; try again")
        return now.messages.index(prompt)


def _time_of(message: Message) -> float:
    try:
        return datetime.fromisoformat(message.time).timestamp()
    except ValueError:  # another program wrote it
        return 0
