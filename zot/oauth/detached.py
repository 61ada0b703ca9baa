"""Runs the renewal of a login. A refresh token can be spent once, so an abort must not lose the answer."""

from collections.abc import Awaitable, Callable

import trio

from actors.failures import Failure, explain


async def detached[T](renew: Callable[[], Awaitable[T]]) -> T:
    """Cancelling returns at once, and `renew` goes on. What it shields, the program waits for before it exits."""
    done = trio.Event()
    outcome: T | Failure = Failure("the login was not renewed")

    async def run() -> None:
        nonlocal outcome
        try:
            outcome = await renew()
        except Exception as error:
            outcome = error if isinstance(error, Failure) else Failure(explain(error))
        finally:
            done.set()

    trio.lowlevel.spawn_system_task(run)
    await done.wait()
    if isinstance(outcome, Failure):
        raise outcome
    return outcome
