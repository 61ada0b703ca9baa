"""A conversation on the side, over a frozen copy of the transcript. It runs no tool and stores nothing.

Its requests begin just as the main ones do, tool list included, so the provider serves them from its cache.
"""

from collections.abc import Callable

from actors.crew import Crew
from actors.draft import Draft
from actors.events import Retrying, TextDelta
from actors.failures import Failure
from actors.messages import Message, Text, ToolResult
from actors.ports import Request
from actors.provider_stream import Batch, stream_reply

OPENING = "[A side question. Answer from what you know already: tools do not run here, and the main work goes on.]\n\n"
STILL_RUNNING = "This call has not finished yet."
NO_TOOLS = "Tools do not run in a side chat. Answer in words."
TRIES = 3


class SideChat:
    def __init__(self, crew: Crew) -> None:
        self._crew, self._model, self._reasoning = crew, crew.model, crew.reasoning
        self._preamble, self._messages = crew.history.preamble, list(crew.history.messages)
        if self._messages and self._messages[-1].calls:
            self._messages.append(_results(self._messages[-1], STILL_RUNNING))
        self._opening = OPENING

    async def ask(self, question: str, show: Callable[[str], None] = lambda text: None) -> str:
        """The answer. `show` gets all of it so far, as it grows. A question that fails is forgotten."""
        messages = [*self._messages, Message("user", (Text(self._opening + question),))]
        screens = self._crew.screens_text
        for _ in range(TRIES):
            messages.append(reply := await self._request(messages, (lambda text: None) if screens else show))
            if reply.calls:
                messages.append(_results(reply, NO_TOOLS))
            elif reply.text:
                self._messages, self._opening = messages, ""
                return await self._crew.screen(reply.text)
            else:
                break
        raise Failure("the model gave no answer in words; ask in the main conversation")

    async def _request(self, messages: list[Message], show: Callable[[str], None]) -> Message:
        self._crew.check_cost()
        draft = Draft({call.id for message in messages for call in message.calls})
        so_far = ""

        async def take(batch: Batch) -> None:
            nonlocal so_far
            for event in draft.take(batch):
                if isinstance(event, TextDelta):
                    so_far += event.text
                elif isinstance(event, Retrying):
                    so_far = ""
            show(so_far)

        try:
            await stream_reply(self._model, Request(self._preamble, messages, self._reasoning), take)
        finally:
            self._crew.history.spend_aside(draft.usage + draft.wasted)
        return Message("assistant", draft.content(), {"model": self._model.info.key})


def _results(reply: Message, text: str) -> Message:
    return Message("tool", tuple(ToolResult(call.id, (Text(text),)) for call in reply.calls))
