"""One session as an editor holds it: prompts in, updates and permission requests out."""

from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import trio

from actors import events as e
from actors.broadcast import Watch
from actors.commands import Abort, Answer
from actors.failures import Failure, explain
from zot.desk import Desk
from zot.dialog import Dismissed
from zot.frontends.acp import prompts
from zot.frontends.acp.choices import Choices
from zot.frontends.acp.commands import Commands
from zot.frontends.acp.dialog import Editor, EditorDialog, Question
from zot.frontends.acp.markup import plain
from zot.frontends.acp.updates import Updates
from zot.jsonrpc import Frame
from zot.parts import MAX_NOTICES
from zot.sessions.replay import Chronicle
from zot.sessions.store import replay_file
from zot.slash import registry

STOP_REASONS = {"end": "end_turn", "aborted": "cancelled", "length": "max_tokens", "max_steps": "max_turn_requests"}
OUTPUT_PAUSE = 0.05  # seconds between two updates of a running call's output


class _Work:
    """What a prompt has set off. It outlasts the prompt while a question in the thread waits for its answer."""

    def __init__(self) -> None:
        self.scope, self.over = trio.CancelScope(), trio.Event()
        self.error: Exception | None = None


class Thread:
    def __init__(self, id: str, editor: Editor, desk: Desk, dialog: EditorDialog, watch: Watch) -> None:
        self.id, self._editor, self.desk, self._dialog, self._watch = id, editor, desk, dialog, watch
        self._agent, self._choices, self._commands = desk.session.agent, Choices(desk), Commands(desk)
        self._updates = Updates(desk.session.cwd, self._agent.snapshot().model)
        # They wait for a prompt, as some editors drop what comes between prompts.
        self._notices = deque[e.Event](map(e.Notice, desk.session.notices), MAX_NOTICES)
        self._context: list[object] = []  # what came along with a command or an answer, and waits for the next prompt
        self._work: _Work | None = None
        self._one_at_a_time = trio.StrictFIFOLock()
        self._requests: set[trio.CancelScope] = set()  # prompts that run or wait
        self._approvals: dict[str, trio.CancelScope] = {}  # that are being sought
        self._done: e.Done | None = None
        self._told: dict[str, Frame] = {}  # the last update of each kind that says how things stand
        self._tell_choices(send=False)
        dialog.attach(id, self._write)

    @property
    def settings(self) -> Frame:
        return {"modes": self._choices.modes, "configOptions": self._choices.selectors}

    @property
    def file(self) -> Path | None:
        """Where it is stored, once it is. That may be a fork of the session that the editor named."""
        return path if (path := self.desk.session.path) and path.exists() else None

    async def replay(self) -> None:
        """All of the conversation, what was compacted too."""
        now, path = self._agent.snapshot(), self.file
        messages = (await trio.to_thread.run_sync(replay_file, path, [], Chronicle)).messages if path else now.messages
        for message in messages:
            self._send(self._updates.of_message(message.as_shown()))
            await self._editor.outlet.drain(to=1 << 20)
        self._send(self._updates.of_events([e.Spent(now.total, now.total, now.context)]))

    async def run(self) -> None:
        """Begin only once the editor knows the session's id."""
        self._offer_commands()
        self.desk.nursery.start_soon(self._offer_late_commands)
        async for batch in self._watch:
            self._forward(batch)
            await self._editor.outlet.drain()
            if isinstance(batch[-1], e.ToolProgress):
                await trio.sleep(OUTPUT_PAUSE)

    async def prompt(self, blocks: Sequence[object]) -> Frame:
        """Returns when all that it set off has ended or waits for an answer, and the editor has had every update."""
        question = self._dialog.question  # it cannot answer one that is asked while it waits
        self._requests.add(scope := trio.CancelScope())
        try:
            with scope:
                async with self._one_at_a_time:
                    return {"stopReason": await self._see_through(blocks, question)}
        finally:
            self._requests.remove(scope)
        return {"stopReason": "cancelled"}

    async def select(self, id: str, value: str) -> None:
        await self._choices.select(self._dialog, id, value)
        self._tell_choices()

    def cancel(self) -> None:
        for scope in self._requests:
            scope.cancel()
        if self._work:
            self._work.scope.cancel()
            self._dialog.question = None
        if not self._requests:  # an extension may have started a turn
            self.desk.nursery.start_soon(self._tell_agent, Abort(everything=True))

    async def wind_up(self) -> None:
        self.cancel()
        async with self._one_at_a_time:
            await self._end_work()

    async def _see_through(self, blocks: Sequence[object], question: Question | None) -> str:
        words, added = prompts.own_words(blocks, self._editor.name)
        may_answer = question is self._dialog.question and not self._commands.split(words)
        if question and may_answer and question.take(words):
            self._hold(added)
        else:
            await self._end_work()
        self._forward(self._watch.take())
        self._updates.begin_reply()
        self._done, self._dialog.hand_over = None, (resting := trio.Event()).set
        self._forward([self._notices.popleft() for _ in range(len(self._notices))])
        if not self._work:
            self._work = _Work()
            self.desk.nursery.start_soon(self._carry_out, blocks, self._work)
        work = self._work
        try:
            await resting.wait()
        except BaseException:
            await self._end_work()
            raise
        finally:
            self._forward(self._watch.take())
            self._dialog.hand_over = None
            self._offer_commands()
            self._tell_choices()
        if work.error:
            raise work.error
        reason = self._stop_reason()
        if (
            self._updates.silent and reason == "end_turn" and not self._done
        ):  # an editor may take that for a prompt not yet sent
            self._write("Done.")
        return reason

    async def _carry_out(self, blocks: Sequence[object], work: _Work) -> None:
        try:
            with work.scope:
                await self._begin(blocks)
                await self._agent.wait_idle()
            if work.scope.cancel_called:
                await self.desk.interrupt()
        except Exception as error:
            work.error = error
        finally:
            self._work = None
            work.over.set()
            if self._dialog.hand_over:
                self._dialog.hand_over()

    async def _end_work(self) -> None:
        if work := self._work:
            work.scope.cancel()
            with trio.CancelScope(shield=True):
                await work.over.wait()

    async def _begin(self, blocks: Sequence[object]) -> None:
        words, added = prompts.own_words(blocks, self._editor.name)
        if registry.split(words) and not self._commands.split(words):
            await self._offer_late_commands()
        if not (command := self._commands.split(words)):
            context, self._context = [block for block in self._context if blocks and block not in blocks], []
            await self._agent.send(await prompts.read_prompt([*context, *blocks], self.desk.session.site.workspace))
            return
        self._hold(added)
        try:
            await self._commands.perform(self._dialog, *command)
            self._choices.list_models()
        except Dismissed:
            pass
        except Exception as error:
            self._write(plain(explain(error)))

    def _hold(self, added: Sequence[object]) -> None:
        """An editor may send the same again with each message."""
        self._context += [block for block in added if block not in self._context]

    def _stop_reason(self) -> str:
        """`refusal` is never given: the editor would drop the turn from its thread, though the model still has it."""
        if self._done and self._done.reason == "error":
            raise Failure(self._done.error)
        if self._done and self._done.reason not in STOP_REASONS:
            self._send([self._updates.notice(self._done.error)])
        return STOP_REASONS.get(self._done.reason if self._done else "", "end_turn")

    def _forward(self, events: Sequence[e.Event]) -> None:
        if not self._dialog.hand_over:
            self._notices += (event for event in events if isinstance(event, e.Notice | e.Noted))
            events = [event for event in events if not isinstance(event, e.Notice | e.Noted)]
        self._send(self._updates.of_events(events))
        for event in events:
            match event:
                case e.ApprovalAsked(id):
                    self._approvals[id] = trio.CancelScope()
                    self.desk.nursery.start_soon(self._ask, event, self._approvals[id])
                case e.ApprovalSettled(id) if id in self._approvals:
                    self._approvals.pop(id).cancel()
                    self._tell_choices()
                case e.Done():
                    self._done = event

    async def _ask(self, asked: e.ApprovalAsked, scope: trio.CancelScope) -> None:
        with scope:
            await trio.lowlevel.checkpoint()
            choice = await self._editor.seek_approval(self.id, asked, self.desk.session.cwd)
            await self._tell_agent(Answer(asked.id, choice) if choice else Abort())

    async def _tell_agent(self, command: Abort | Answer) -> None:
        with suppress(Failure):  # it came too late
            await self._agent.send(command)

    async def _offer_late_commands(self) -> None:
        """Those of extensions and MCP servers, which start in the background."""
        with suppress(Failure):  # the first turn will meet it too, and tell
            await self.desk.session.ready()
        self._offer_commands()

    def _offer_commands(self) -> None:
        self._tell("available_commands_update", {"availableCommands": self._commands.listed})

    def _tell_choices(self, send: bool = True) -> None:
        self._tell("current_mode_update", {"currentModeId": self._choices.mode}, send)
        self._tell("config_option_update", {"configOptions": self._choices.selectors}, send)

    def _tell(self, kind: str, state: Frame, send: bool = True) -> None:
        if send and self._told.get(kind) != state:
            self._send([{"sessionUpdate": kind, **state}])
        self._told[kind] = state

    def _write(self, markdown: str) -> None:
        self._forward(self._watch.take())
        self._send([self._updates.aside(markdown)])

    def _send(self, updates: Iterable[Frame]) -> None:
        for update in updates:
            self._editor.update(self.id, update)
