"""How an agent's session begins: its greeting, its default prompt and `entry.pre`."""

from attrs import evolve

from actors.commands import Prompt, Tell, new_id
from actors.failures import Halt, ToolError
from actors.messages import ToolCall
from actors.ports import Guard, Invocation
from zot.display import one_line
from zot.parts import Site
from zot.zotfile.manifest import Manifest

ORIGIN, TERMINAL = "agent", "tui"
MAX_GREETING = 1_000


def default_prompt(manifest: Manifest) -> str:
    """A blank keeps it from being taken for the user's own shell command, slash command or template."""
    text = manifest.default_prompt
    return " " * (text.startswith(("!", "/", "@")) and not text.startswith("/skill:")) + text


class Entry(Guard):
    """`entry.pre` goes with the first prompt, so that abort ends it and each prompt still has exactly one end."""

    def __init__(self, site: Site, manifest: Manifest) -> None:
        self._site, self._manifest = site, manifest
        self._due = manifest.pre

    async def begin(self) -> None:
        """A person gets the greeting unasked. Only the terminal sends `pre` so: a server opens sessions in passing."""
        site, manifest = self._site, self._manifest
        await site.begun.wait()
        if site.agent.snapshot().messages or not site.options.interactive:
            return
        if manifest.greeting:
            site.notify(f"{manifest.name}: {manifest.greeting[:MAX_GREETING]}")
        if self._due and not self._due.startswith("!") and site.dialog and site.dialog.origin == TERMINAL:
            words, self._due = self._due, ""
            await site.agent.send(Prompt(words, origin=ORIGIN))

    async def before_prompt(self, prompt: Prompt) -> Prompt | None:
        if prompt.origin == TERMINAL and prompt.text.strip() == self._manifest.default_prompt:
            prompt = evolve(prompt, images=())  # its author chose which files it mentions
        agent = self._site.agent
        if self._due.startswith("!"):  # as a note, or a summary would keep the output among the user's own words
            await agent.send(Tell(ORIGIN, await self._run(self._due[1:].strip())))
        elif self._due and not agent.snapshot().messages:
            prompt = evolve(prompt, text=f"{self._due}\n\n---\n\n{prompt.text}", label=prompt.label or prompt.text)
        self._due = ""
        return prompt

    async def _run(self, command: str) -> str:
        """It passes every guard, as the model's calls do. The consent screen has stood for the user's yes."""
        site, call = self._site, ToolCall(new_id(), "bash", {"command": command})
        invocation = Invocation(call, call.arguments, lambda _: None)
        try:
            if not (bash := next((tool for tool in site.tools() if tool.spec.name == "bash"), None)):
                raise ToolError("this run has no shell")
            for guard in (guard for part in site.parts for guard in part.guards):
                await guard.review(invocation)
            if invocation.doubt and not invocation.approved:
                raise ToolError(invocation.doubt)
            result = await bash.run(invocation)
        except ToolError as error:
            raise Halt("error", f"the agent's first command was refused: {error}") from None
        if result.is_error:
            site.notify(f"the agent's first command failed: {one_line(result.text, 300)}")
        return f"This was run as you started: {command}\n\n{result.text}"
