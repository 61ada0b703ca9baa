"""A model behind an HTTP endpoint: joins a dialect to the HTTP shell."""

import logging
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import chain

import httpcore
import trio
from attrs import evolve

from actors.events import ReplyStarted
from actors.failures import ModelError
from actors.messages import Image, Message, Usage
from actors.ports import Piece, Request, Stopped
from zot.http import Connections, headers_of, is_loopback, warm_up
from zot.providers.access import COMMAND, LOGIN, Access, Credential
from zot.providers.catalog import Listing
from zot.providers.decoder import Decoder
from zot.providers.dialect import Dialect
from zot.providers.errors import HINTS, OBJECTIONS, QUOTE, HttpError, http_error
from zot.providers.known import Host
from zot.text import json_bytes

STALL = 120.0  # seconds
STALL_THINKING = 300.0  # a model that reasons may do so in silence
STALL_LOCAL = 900.0  # a laptop reads a long prompt slowly, and Ollama sends nothing of a call until it is whole
LINGER = 0.25  # for a response to end after its last event, which lets its connection be used again
MAX_COMPLAINT = 64 * 1024

Emit = Callable[[Piece], Awaitable[None]]
log = logging.getLogger("zot")


class _Bill:
    """A reply that takes several requests costs them all, but its context is counted once."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self.earlier: Usage | None = None
        self.latest: Usage | None = None

    def total(self, usage: Usage) -> Usage:
        self.latest = usage = self._listing.priced(usage)
        if earlier := self.earlier:
            self.latest = evolve(earlier, output=earlier.output + usage.output, cost=earlier.cost + usage.cost)
        return self.latest


class HttpModel:
    """Several requests may be under way at once."""

    def __init__(
        self,
        dialect: Dialect,
        access: Access,
        connections: Connections,
        notify: Callable[[str], None],
        learn_window: Callable[[int], None],
        stall_timeout: float | None = None,
    ) -> None:
        self.info = dialect.model
        self._dialect, self._access, self._connections = dialect, access, connections
        self._url = dialect.endpoint()
        self._notify, self._learn_window, self._stall_timeout = notify, learn_window, stall_timeout
        self._left_out: set[str] = set()  # the settings of which the user has been told
        self._seen: list[Message] = []
        self._encoded: list[list[bytes]] = []
        self._first_image = math.inf  # the index of the first message that has one
        warm_up(self._url)

    def patience(self, begun: bool) -> float:
        if self._stall_timeout:
            return self._stall_timeout
        host = self._dialect.host
        if host.dialect == "ollama" or (not begun and (is_loopback(self._url) or "local" in host.quirks)):
            return STALL_LOCAL
        return STALL_THINKING if self.info.reasoning else STALL

    async def generate(self, request: Request, emit: Emit) -> None:
        """Ask again at once if what the host objects to can be mended: a stale token, or an optional setting."""
        credential, renewed = await self._access.fresh(), False
        refused, suspected = self._dialect.refused.setdefault(request.reasoning, set()), set[str]()
        while True:
            optional = self._dialect.optional(request) - refused  # now, as another request may be refused meanwhile
            try:
                return await self._exchange(request, credential, emit)
            except ModelError as error:
                if isinstance(error, HttpError):
                    if error.status == 401 and credential.source in (LOGIN, COMMAND) and not renewed:
                        credential, renewed = await self._access.fresh(refused=credential.secret), True
                        continue
                    if blamed := optional.intersection(error.blames):
                        refused |= blamed
                        suspected |= blamed
                        continue
                    if suspected and error.status in OBJECTIONS:  # it only quoted them, as some quote a whole request
                        refused -= suspected
                if error.fault == "overflow" and error.window:
                    self._learn_window(error.window)
                error.args = (f"{self.info.provider}: {credential.hidden_in(str(error))}",)
                raise

    def _tell_what_is_left_out(self, request: Request) -> None:
        dialect = self._dialect
        names = dialect.listing.sampling.keys() - dialect.sampling(request.reasoning).keys()
        for name in sorted(names.union(dialect.refused.get(request.reasoning, ())) - self._left_out):
            self._left_out.add(name)
            self._notify(f"{self.info.id} does not take the {name} setting here, so it is left out")

    async def _exchange(self, request: Request, credential: Credential, emit: Emit) -> None:
        dialect, decoder = self._dialect, self._dialect.decoder()
        body = dialect.body(request, self._encode(request.messages))
        headers = dialect.headers(credential.secret, credential.source == LOGIN) | self._purpose(request)
        bill, more = _Bill(dialect.listing), body
        while True:
            async with self._post(headers, more, credential) as response:
                if more is body:
                    self._tell_what_is_left_out(request)
                    await emit(ReplyStarted())
                await self._read(response, decoder, bill, emit)
            if not decoder.again:
                break
            more = [json_bytes(decoder.again)[:-1], b"," + body[0][1:], *body[1:]]
            bill.earlier, decoder.again = bill.latest, None
        if decoder.stop is None:
            raise ModelError("the stream ended before the reply did", "transient")
        if decoder.stop == "refusal" and decoder.objection:
            self._notify(f"{self.info.provider}: {decoder.objection[:QUOTE]}")
        await emit(Stopped(decoder.stop))

    def _purpose(self, request: Request) -> dict[str, str]:
        """Copilot bills the requests that a person began, and wants warning of images."""
        if "initiator" not in self._dialect.host.quirks:
            return {}
        by_user = request.cache and request.messages and request.messages[-1].is_prompt
        vision = {"copilot-vision-request": "true"} if self.info.vision and self._first_image < math.inf else {}
        return {"x-initiator": "user" if by_user else "agent", "openai-intent": "conversation-edits", **vision}

    def _encode(self, messages: Sequence[Message]) -> list[bytes]:
        """Encode only the messages that the last request did not have."""
        messages = list(messages)
        kept = _common_start(self._seen, messages)
        if 0 < kept < len(messages) and messages[kept].role == "tool":
            kept -= 1  # some wires name each result's tool, which its call tells
        del self._encoded[kept:]
        if self._first_image >= len(self._encoded):
            self._first_image = math.inf
        for message in messages[len(self._encoded) :]:
            if _has_image(message):
                self._first_image = min(self._first_image, len(self._encoded))
            self._encoded.append(self._dialect.encode(message))
        self._seen = messages
        return list(chain.from_iterable(self._encoded))

    @asynccontextmanager
    async def _post(
        self, headers: dict[str, str], body: list[bytes], credential: Credential
    ) -> AsyncIterator[httpcore.Response]:
        began = time.perf_counter()
        where = f"{self._url.scheme}://{self._url.netloc}{self._url.path}"  # a query may hold a secret
        log.debug("POST %s: %s, %d messages, %d bytes", where, self.info.id, len(self._seen), sum(map(len, body)))
        try:
            async with self._connections.request(self._url, headers, body) as response:
                log.debug("HTTP %d after %.0f ms", response.status, 1e3 * (time.perf_counter() - began))
                if response.status != 200:
                    raise await refusal(response, credential, self._dialect.host)
                yield response
        finally:
            log.debug("request over after %.0f ms", 1e3 * (time.perf_counter() - began))

    async def _read(self, response: httpcore.Response, decoder: Decoder, bill: _Bill, emit: Emit) -> None:
        chunks, reader = response.aiter_stream(), self._dialect.reader()
        stray: bytes | None = b""  # the start of a body that has held no event so far
        async for chunk in chunks:
            events = reader.feed(chunk)
            stray = None if events or stray is None else (stray + chunk)[:MAX_COMPLAINT]
            for piece in decoder.feed(events):
                await emit(bill.total(piece) if isinstance(piece, Usage) else piece)
            if decoder.closed:
                with trio.move_on_after(LINGER), suppress(httpcore.NetworkError, httpcore.ProtocolError):
                    async for _ in chunks:
                        pass
                break
        if stray and stray.lstrip().startswith((b"{", b"[", b"<")):
            error = http_error(response.status, headers_of(response), stray)
            raise ModelError(f"the answer is not an event stream; check the base URL ({error})", error.fault)
        if not decoder.stop:
            for piece in decoder.feed(_whole(reader.feed(b"\n\n"))):
                await emit(bill.total(piece) if isinstance(piece, Usage) else piece)


async def refusal(response: httpcore.Response, credential: Credential, host: Host) -> HttpError:
    """The error that a response other than 200 stands for."""
    complaint = credential.hidden_in((await _complaint(response.aiter_stream())).decode(errors="replace"))
    hints = HINTS | ({401: f"run `zot auth login {host.name}`"} if credential.source == LOGIN else {})
    hints |= {404: "get it with `ollama pull`, or see --list-models"} if host.dialect == "ollama" else {}
    return http_error(response.status, headers_of(response), complaint.encode(), hints)


def _whole(events: list[str]) -> Iterable[str]:
    """Some servers leave the line ends off their last event. Others were cut off in the middle of it."""
    return (data for data in events if data == "[DONE]" or data.rstrip().endswith("}"))


def _has_image(message: Message) -> bool:
    blocks = (part for result in message.results for part in result.content) if message.results else message.content
    return any(isinstance(block, Image) for block in blocks)


def _common_start(old: list[Message], new: list[Message]) -> int:
    if new[: len(old)] == old:  # the usual case, and quick, as lists skip over identical items
        return len(old)
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a is not b), len(new))


async def _complaint(chunks: AsyncIterator[bytes]) -> bytes:
    """As much of an error's body as comes promptly: the status alone is worth reporting."""
    body = b""
    with trio.move_on_after(5), suppress(httpcore.NetworkError, httpcore.ProtocolError):
        async for chunk in chunks:
            if len(body := body + chunk) > MAX_COMPLAINT:
                break
    return body
