"""The actor behind one model call: it retries, watches for stalls, and sends the reply's pieces down a channel."""

import math
import random
from collections.abc import Awaitable, Callable

import trio

from actors.events import ReplyStarted, Retrying
from actors.failures import ModelError
from actors.mailbox import open_nursery, receive_batch
from actors.messages import Usage
from actors.ports import Model, Piece, Request

GIVE_UP_AFTER = 60.0  # seconds from the first failure; they start again after a longer wait that the provider asks for
MAX_RETRIES = 10
MAX_WAIT = 900.0  # a provider that asks for more is out of quota, and the user should hear of it now
BUFFER = 1024  # more pieces than one network read holds, so that each read travels as one batch

Batch = list[Piece | Retrying]
_Outbox = trio.MemorySendChannel[Piece | Retrying]


async def stream_reply(model: Model, request: Request, take: Callable[[Batch], Awaitable[None]]) -> None:
    """Pass the reply to `take`, batch by batch. Raise `ModelError` when retries cannot help, or have not."""
    outbox, inbox = trio.open_memory_channel[Piece | Retrying](BUFFER)
    failure: ModelError | None = None

    async def produce() -> None:
        nonlocal failure
        with outbox:
            failure = await _persist(model, request, outbox)

    async with open_nursery() as nursery:
        nursery.start_soon(produce)
        while batch := await receive_batch(inbox):
            await take(batch)
    if failure:
        raise failure  # only now, so that the usage reported before it is counted


async def _persist(model: Model, request: Request, outbox: _Outbox) -> ModelError | None:
    retries, deadline = 0, math.inf
    while True:
        try:
            await _attempt(model, request, outbox)
            return None
        except ModelError as error:
            if error.fault != "transient":
                return error
            deadline = min(deadline, trio.current_time() + GIVE_UP_AFTER)
            delay = error.wait if error.wait is not None else min(0.5 * 2**retries, 8) * random.uniform(0.75, 1)
            if delay > MAX_WAIT:
                return ModelError(f"{error} (the provider says to come back in {delay / 60:.0f} minutes)", "final")
            if retries == MAX_RETRIES or trio.current_time() + (delay if error.wait is None else 0) > deadline:
                return ModelError(f"{error} (gave up after {retries + 1} attempts)", "final")
            retries += 1
            deadline = math.inf if delay >= GIVE_UP_AFTER else deadline
            await outbox.send(Retrying(str(error), delay))
            await trio.sleep(delay)


async def _attempt(model: Model, request: Request, outbox: _Outbox) -> None:
    """One try. Only content counts as progress, and time spent waiting for a slow reader is not the model's."""
    patience, later = model.patience(begun=False), model.patience(begun=True)
    heard = trio.current_time()

    async def emit(piece: Piece) -> None:
        nonlocal patience, heard
        try:
            outbox.send_nowait(piece)
        except trio.WouldBlock:
            heard = math.inf
            await outbox.send(piece)
            heard = trio.current_time()
        if not isinstance(piece, (ReplyStarted, Usage)):
            patience, heard = later, trio.current_time()

    async def watchdog() -> None:
        while (left := heard + patience - trio.current_time()) > 0:  # noqa: ASYNC110 (cheaper than a new deadline per piece)
            await trio.sleep(min(left, later))
        raise ModelError(f"{model.info.provider} sent nothing for {patience:g} s", "transient")

    async with open_nursery() as nursery:
        nursery.start_soon(watchdog)
        await model.generate(request, emit)
        nursery.cancel_scope.cancel()
