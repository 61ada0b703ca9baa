"""The agent loop: ask the model, run its tools, repeat."""

import itertools
from collections.abc import Callable, Sequence

from actors.commands import Prompt
from actors.crew import Crew
from actors.events import Notice, ReplyEnded, StepStarted, Stop
from actors.failures import Failure, Halt, ModelError, explain
from actors.messages import Block, Message, Text
from actors.reply import request_reply
from actors.upkeep import Upkeep

NOT_RUN = "Not run: the turn ended first."
CUT_OFF = "Not run: your reply hit the output limit, so this call may be incomplete. Send it again in smaller pieces."


async def converse(crew: Crew, prompt: Prompt, take_steering: Callable[[], Sequence[Prompt]]) -> None:
    """Run one turn. However it ends, every call in the transcript has its result."""
    history, upkeep = crew.history, Upkeep(crew)
    history.brief(crew.setup.insist)
    history.add_user(_as_message(prompt))
    for guard in crew.setup.guards:
        await guard.before_prompt(prompt)

    for step in itertools.count(1):
        crew.check_limits(step)
        await upkeep.make_room()
        reply, stop = await _ask_model(crew, upkeep, step)
        if reply.calls:
            await _run_tools(crew, reply, stop)
            upkeep.review_step()
        if stop == "refusal":
            raise Halt("refusal", "the model declined to answer")
        steering = take_steering()
        for more in steering:
            history.add_user(_as_message(more))
        if not reply.calls and not steering:
            break

    if stop == "length":
        raise Halt("length", "the reply was cut off at the model's output limit")
    if not reply.text:
        crew.events.post(Notice("the model's reply was empty"))


async def _ask_model(crew: Crew, upkeep: Upkeep, step: int) -> tuple[Message, Stop]:
    ended = ReplyEnded("aborted")
    crew.events.post(StepStarted(step))
    try:
        for guard in crew.setup.guards:
            await guard.before_request(step)
        while True:
            try:
                reply, stop = await request_reply(crew)
            except ModelError as error:
                await upkeep.recover(error)
            else:
                ended = ReplyEnded(stop)
                return reply, stop
    except Exception as error:
        ended = ReplyEnded("error", explain(error))
        if isinstance(error, Failure):
            raise
        raise Failure(ended.error) from error
    finally:
        crew.events.post(ended)


async def _run_tools(crew: Crew, reply: Message, stop: Stop) -> None:
    try:
        if stop == "tool_use":
            await crew.executor.mailbox.ask(reply.calls)
    finally:
        crew.history.fail_open_calls(CUT_OFF if stop == "length" else NOT_RUN)


def _as_message(prompt: Prompt) -> Message:
    text = prompt.text if prompt.text.strip() or prompt.images else "Continue."  # providers refuse an empty one
    content: tuple[Block, ...] = (Text(text), *prompt.images) if text.strip() else prompt.images
    return Message("user", content, {"id": prompt.id, "origin": prompt.origin})
