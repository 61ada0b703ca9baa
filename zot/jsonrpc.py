"""One end of a JSON-RPC 2.0 conversation, as MCP and ACP hold them. What carries the messages is the caller's."""

import itertools
import json
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any

import trio

from actors.failures import Failure, explain

Frame = dict[str, Any]
Id = int | str
Method = Callable[[Frame], Awaitable[Frame]]
PARSE_ERROR, INVALID_REQUEST, NO_METHOD, INVALID_PARAMS, INTERNAL_ERROR = -32700, -32600, -32601, -32602, -32603
CANCELLED = -32800
MAX_SERVED = 1_000  # requests at once
LINGER = 0.1  # seconds in which an HTTP response may end after its answer, so that the connection can be used again


class RpcError(Failure):
    def __init__(self, code: int, message: str, data: object = None) -> None:
        super().__init__(message)
        self.code, self.data = code, data

    @staticmethod
    def of(error: object) -> RpcError:
        """From the `error` of a response."""
        given: Frame = error if isinstance(error, dict) else {"message": error}
        code = given["code"] if isinstance(given.get("code"), int) else INTERNAL_ERROR
        return RpcError(code, str(given.get("message") or f"error {code}"), given.get("data"))


class _Wait:
    def __init__(self) -> None:
        self.sending = trio.CancelScope()
        self.over = trio.Event()
        self.outcome: Frame | Failure = {}

    def end(self, outcome: Frame | Failure, linger: float = LINGER) -> None:
        self.outcome = outcome
        self.over.set()
        self.sending.relative_deadline = linger


class Peer:
    """A method's handler runs in a task of its own. It raises a `Failure`, or `ValueError` for bad parameters.

    Each handler runs up to its first wait before the next message is looked at, so a cancellation never overtakes
    what it cancels. `abandoned` hears of each request whose caller was cancelled.
    """

    def __init__(
        self,
        nursery: trio.Nursery,
        send: Callable[[Frame], Awaitable[None]],
        methods: Mapping[str, Method],
        notifications: Mapping[str, Callable[[Frame], None]],
        abandoned: Callable[[Id], None],
    ) -> None:
        self._nursery, self._send = nursery, send
        self._methods, self._notifications, self._abandoned = methods, notifications, abandoned
        self._ids = itertools.count(1)
        self._waits: dict[Id, _Wait] = {}
        self._served: dict[Id, trio.CancelScope] = {}
        self.closed: Failure | None = None

    async def request(self, method: str, params: Frame) -> Frame:
        """The result, or an `RpcError`, or what `send` raised, or what `close` was given."""
        if self.closed:
            raise self.closed
        id = next(self._ids)
        wait = self._waits[id] = _Wait()
        try:
            with wait.sending:
                await self._send(frame(method, params) | {"id": id})
            await wait.over.wait()
        except Failure:
            if not wait.over.is_set():
                raise
        except BaseException:
            if not wait.over.is_set():
                self._abandoned(id)
            raise
        finally:
            self._waits.pop(id, None)
        if isinstance(wait.outcome, Failure):
            raise wait.outcome
        return wait.outcome

    def awaits(self, id: Id) -> bool:
        return id in self._waits

    def cancel(self, id: object) -> None:
        """Stop serving the other end's request."""
        if isinstance(id, Id) and id in self._served:
            self._served[id].cancel()

    def close(self, why: Failure) -> None:
        """Fail the requests that wait, and all later ones."""
        self.closed = self.closed or why
        while self._waits:
            self._waits.popitem()[1].end(self.closed, linger=0)

    async def receive(self, data: bytes | str, answers: Id | None = None) -> None:
        """Take a message or a batch of them. Raises `RpcError` if `data` is neither.

        `answers` is the request that an error without an id is about, if the carrier can tell.
        """
        try:
            parsed = json.loads(data.decode("utf-8-sig", "replace") if isinstance(data, bytes) else data)
        except (ValueError, RecursionError) as error:
            raise RpcError(PARSE_ERROR, f"not JSON: {error}") from None
        for message in parsed if isinstance(parsed, list) and parsed else [parsed]:
            match message:
                case {"method": str(method), "id": int(id) | str(id)}:
                    if not self.closed:
                        await self._nursery.start(self._serve, id, method, message.get("params"))
                case {"method": str(method)} if message.get("id") is None:
                    if method in self._notifications and isinstance(params := message.get("params") or {}, dict):
                        with suppress(ValueError):  # there is no way to complain of a notification
                            self._notifications[method](params)
                case {"method": _}:
                    raise RpcError(INVALID_REQUEST, "a request needs a method, and an integer or a string as its id")
                case {"error": dict(), "id": None}:
                    self._settle(message | {"id": answers})
                case {"result": _} | {"error": _}:
                    self._settle(message)
                case _:
                    raise RpcError(INVALID_REQUEST, "not a JSON-RPC message")

    def _settle(self, response: Frame) -> None:
        """One that nobody waits for came too late."""
        if isinstance(id := response.get("id"), Id) and (wait := self._waits.pop(id, None)):
            error, result = response.get("error"), response.get("result")
            wait.end(RpcError.of(error) if error is not None else result if isinstance(result, dict) else {})

    async def _serve(self, id: Id, method: str, params: object, task_status: trio.TaskStatus[None]) -> None:
        task_status.started()
        response = error_frame(id, RpcError(CANCELLED, "cancelled"))
        with trio.CancelScope() as self._served[id]:
            try:
                response = {"jsonrpc": "2.0", "id": id, "result": await self._handle(method, params)}
            except RpcError as error:
                response = error_frame(id, error)
            except ValueError as error:
                response = error_frame(id, RpcError(INVALID_PARAMS, str(error)))
            except Exception as error:
                response = error_frame(id, RpcError(INTERNAL_ERROR, explain(error)))
        self._served.pop(id, None)
        with suppress(Failure):  # the other end has gone, and its reader will hear of that
            await self._send(response)

    async def _handle(self, method: str, params: object) -> Frame:
        if method not in self._methods:
            raise RpcError(NO_METHOD, f"zot does not serve {method}")
        if len(self._served) > MAX_SERVED:
            raise Failure(f"{MAX_SERVED} requests are open already")
        if not isinstance(params := params or {}, dict):
            raise ValueError("params must be an object")
        return await self._methods[method](params)


def frame(method: str, params: Frame) -> Frame:
    """A notification."""
    return {"jsonrpc": "2.0", "method": method, "params": params}


def error_frame(id: Id | None, error: RpcError) -> Frame:
    return {"jsonrpc": "2.0", "id": id, "error": {"code": error.code, "message": str(error)}}
