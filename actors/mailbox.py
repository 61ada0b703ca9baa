"""How actors talk: a mailbox whose sender waits for the outcome, and a nursery that keeps errors plain."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import trio

from actors.failures import Refused


class _Letter[T]:
    def __init__(self, message: T) -> None:
        self.message = message
        self.scope = trio.CancelScope()
        self.handled = trio.Event()
        self.error: Exception | None = None


class Mailbox[T]:
    """Carries messages to one actor, in order. It has no buffer, as every sender waits anyway."""

    def __init__(self) -> None:
        self._send, self._receive = trio.open_memory_channel[_Letter[T]](0)

    async def ask(self, message: T) -> None:
        """Return when the actor has handled `message`, or raise what its handler raised.

        Cancelling the sender cancels the handler, and waits for it to clean up.
        """
        letter = _Letter(message)
        try:
            await self._send.send(letter)
        except trio.ClosedResourceError, trio.BrokenResourceError:
            raise Refused("the agent has shut down") from None
        try:
            await letter.handled.wait()
        except BaseException:
            letter.scope.cancel()
            with trio.CancelScope(shield=True):
                await letter.handled.wait()
            raise
        if letter.error:
            raise letter.error

    async def serve(self, handle: Callable[[T], Awaitable[None]]) -> None:
        """Handle messages one at a time until the mailbox is closed."""
        with self._receive:
            async for letter in self._receive:
                try:
                    with letter.scope:
                        await handle(letter.message)
                except Exception as error:
                    letter.error = error
                finally:
                    letter.handled.set()

    def close(self) -> None:
        self._send.close()


async def receive_batch[T](channel: trio.MemoryReceiveChannel[T]) -> list[T]:
    """Wait for one item, and take all that came with it. The batch is empty at the end of the channel."""
    batch: list[T] = []
    with suppress(trio.WouldBlock, trio.EndOfChannel):
        batch.append(await channel.receive())
        while True:
            batch.append(channel.receive_nowait())
    return batch


@asynccontextmanager
async def open_nursery() -> AsyncIterator[trio.Nursery]:
    """A nursery from which a lone error comes out as itself, so that a plain `except` catches it."""
    try:
        async with trio.open_nursery() as nursery:
            yield nursery
        return
    except BaseExceptionGroup as group:
        errors = [error for error in group.exceptions if not isinstance(error, trio.Cancelled)]
        if len(errors) > 1:
            raise
        lone = (errors or group.exceptions)[0]
    raise lone  # outside the handler, so that it keeps its own context
