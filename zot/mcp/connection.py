"""The protocol on one link: agreeing on a revision, and requests in either style, with or without a handshake."""

import itertools
import math
from collections.abc import Callable
from contextlib import suppress

import trio

from actors.failures import Failure
from actors.mailbox import open_nursery
from zot import __version__
from zot.fields import get, text_at
from zot.jsonrpc import Frame, Id, Method, Peer, RpcError, frame
from zot.mcp.links import VERSION_KEY, Link, Rejected

NEWEST = "2026-07-28"
WITH_HANDSHAKE = ("2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05")
WRONG_VERSION = -32022
PROBE_PATIENCE = 2.0  # seconds, after which the handshake goes out too: some older servers ignore what they don't know
WEB_PROBE_PATIENCE = 10.0
MAX_LISTED = 10_000
MAX_ROUNDS = 20  # of questions within one request
MAX_PAUSE = 60.0  # seconds between attempts to subscribe
PROGRESS_EVERY = 0.05
CLIENT = {"name": "zot", "version": __version__}

Progress = Callable[[str], None]


class Connection:
    link: Link  # whoever opens it needs `peer` first

    def __init__(self, nursery: trio.Nursery, changed: Callable[[], None], ask: Method | None) -> None:
        """`changed` hears that the server's lists are out of date. `ask` puts its forms to the user."""
        self._nursery, self._changed, self._ask = nursery, changed, ask
        self._abilities: Frame = {"elicitation": {"form": {}}} if ask else {}
        self.version, self.instructions = "", ""
        self.capabilities: Frame = {}  # the server's
        self._tokens = itertools.count(1)
        self._calls: dict[int, Callable[[str], None]] = {}  # by progress token; a call restarts its clock when told
        self._questions: set[trio.CancelScope] = set()
        notifications: dict[str, Callable[[Frame], None]] = {
            **{f"notifications/{kind}/list_changed": lambda _: changed() for kind in ("tools", "prompts")},
            "notifications/progress": self._progress,
            "notifications/cancelled": lambda params: self.peer.cancel(params.get("requestId")),
        }
        methods = {"ping": self._pong, **({"elicitation/create": self._elicit} if ask else {})}
        self.peer: Peer = Peer(nursery, lambda message: self.link.send(message), methods, notifications, self._cancel)

    async def greet(self, probe: bool) -> None:
        """Settle on the newest revision that both speak. Without `probe`, only those with a handshake are tried."""
        negotiate = self._probe_first if self.link.kind == "stdio" else self._handshake_first
        about = await (negotiate if probe else self._initialize)()
        self.version = NEWEST if _speaks_newest(about) else text_at(about, "protocolVersion")
        self.capabilities, self.instructions = get(about, "capabilities", {}), text_at(about, "instructions")
        if self.version == NEWEST:
            self._nursery.start_soon(self._subscribe)
        elif self.version in WITH_HANDSHAKE:
            self.link.begin(self.version)
            await self.link.send(frame("notifications/initialized", {}))
        else:
            raise Failure(f"speaks MCP {self.version or 'of no known revision'}, which zot does not")

    async def list_all(self, method: str, key: str, most: int | None = None) -> list[Frame]:
        """Page after page, until there are no more or `most` items."""
        items: list[object] = []
        cursor, seen = None, {"None", ""}
        while True:
            page = await self._request(method, {} if cursor is None else {"cursor": cursor})
            items += get(page, key, [])
            if max(len(items), len(seen)) > MAX_LISTED:
                raise Failure(f"lists more than {MAX_LISTED:,} {key}")
            if str(cursor := page.get("nextCursor")) in seen or (most and len(items) >= most):
                return [item for item in items if isinstance(item, dict)]
            seen.add(str(cursor))

    async def call(self, method: str, params: Frame, patience: float, progress: Progress) -> Frame:
        """A request that may take long, report progress and ask questions. `patience` is its longest silence."""
        due = -math.inf

        def heard(text: str) -> None:
            nonlocal due
            clock.relative_deadline = math.inf if self._questions else patience
            if text and trio.current_time() >= due:
                due = trio.current_time() + PROGRESS_EVERY
                progress(text)

        self._calls[token := next(self._tokens)] = heard
        try:
            with trio.move_on_after(patience) as clock:
                return await self._converse(method, {**params, "_meta": {"progressToken": token}})
        finally:
            del self._calls[token]
            if not self._calls:
                for question in self._questions:
                    question.cancel()
        raise Failure(f"said nothing for {patience:g} s, so the call was cancelled; its tool_timeout sets that limit")

    async def _converse(self, method: str, params: Frame) -> Frame:
        answers: Frame = {}
        for _ in range(MAX_ROUNDS):
            result = await self._request(method, params | answers)
            if result.get("resultType") != "input_required":
                return result
            answers = {"requestState": result["requestState"]} if result.get("requestState") is not None else {}
            for key, question in get(result, "inputRequests", Frame()).items():
                if not self._ask or text_at(question, "method") != "elicitation/create":
                    raise Failure(f"needs {text_at(question, 'method')}, which zot does not offer here")
                answers.setdefault("inputResponses", {})[key] = await self._elicit(get(question, "params", {}))
        raise Failure("asks for more and more, and never answers")

    async def _request(self, method: str, params: Frame, newest: bool = False) -> Frame:
        if newest or self.version == NEWEST:
            prefix = "io.modelcontextprotocol/client"
            about = {VERSION_KEY: NEWEST, f"{prefix}Capabilities": self._abilities, f"{prefix}Info": CLIENT}
            params = {**params, "_meta": params.get("_meta", {}) | about}
        return await self.peer.request(method, params)

    async def _probe_first(self) -> Frame:
        """For a program, which a handshake would tie to the older style for good."""
        found: Frame | Failure = {}
        probed = trio.Event()

        async def discover() -> None:
            nonlocal found
            try:
                found = await self._discover() or found
            except Failure as error:
                found = error
            probed.set()
            if found:
                nursery.cancel_scope.cancel()

        async with open_nursery() as nursery:
            nursery.start_soon(discover)
            with trio.move_on_after(PROBE_PATIENCE):
                await probed.wait()
            try:
                await trio.lowlevel.checkpoint()
                about = await self._initialize()
                found = found or about
            except RpcError as error:
                with trio.move_on_after(PROBE_PATIENCE):
                    await probed.wait()  # a slow starter may answer both at once, in any order
                found = found or _about_versions(error)
            nursery.cancel_scope.cancel()
        if isinstance(found, Failure):
            raise found
        return found

    async def _handshake_first(self) -> Frame:
        """For a url. A method that it does not know brings down a server on an early Python SDK, for all its users."""
        try:
            about = await self._initialize()
        except RpcError as error:
            if about := await self._discover():
                return about
            raise _about_versions(error) from None
        if about.get("protocolVersion") == WITH_HANDSHAKE[0]:
            with trio.move_on_after(WEB_PROBE_PATIENCE), suppress(Failure):
                return await self._discover() or about
        return about

    async def _discover(self) -> Frame:
        """Empty unless the server speaks the newest revision."""
        with suppress(RpcError):
            if _speaks_newest(about := await self._request("server/discover", {}, newest=True)):
                return about
        return {}

    async def _initialize(self) -> Frame:
        hello = {"protocolVersion": WITH_HANDSHAKE[0], "capabilities": self._abilities, "clientInfo": CLIENT}
        return await self.peer.request("initialize", hello)

    async def _subscribe(self) -> None:
        changing = (kind for kind in ("tools", "prompts") if self._announces(kind))
        wanted, pause = {f"{kind}ListChanged": True for kind in changing}, 1.0
        while wanted:
            try:
                await self._request("subscriptions/listen", {"notifications": wanted})
            except Failure as error:
                if isinstance(error, RpcError) and not (isinstance(error, Rejected) and error.status >= 500):
                    return
            await trio.sleep(pause := min(pause * 2, MAX_PAUSE))
            self._changed()  # for all that zot knows

    def _announces(self, kind: str) -> bool:
        return isinstance(offer := self.capabilities.get(kind), dict) and bool(offer.get("listChanged"))

    def _cancel(self, id: Id) -> None:
        async def tell() -> None:
            with suppress(Failure):
                await self.link.send(frame("notifications/cancelled", {"requestId": id}))

        if self.version and not self.link.hangs_up_to_cancel and not self.peer.closed:
            self._nursery.start_soon(tell)

    def _progress(self, params: Frame) -> None:
        if isinstance(token := params.get("progressToken"), int) and token in self._calls:
            count = " of ".join(str(params[key]) for key in ("progress", "total") if params.get(key) is not None)
            self._calls[token](f"{(text_at(params, 'message') or count)[:500]}\n")

    async def _pong(self, _: Frame) -> Frame:
        return {}

    async def _elicit(self, params: Frame) -> Frame:
        """A question belongs to the calls that run: their clocks stop for it, and it ends with the last of them."""
        assert self._ask
        self._questions.add(scope := trio.CancelScope())
        try:
            with scope:
                if self._calls:
                    self._restart_clocks()
                    return await self._ask(params)
            return {"action": "cancel"}
        finally:
            self._questions.remove(scope)
            self._restart_clocks()

    def _restart_clocks(self) -> None:
        for heard in self._calls.values():
            heard("")


def _speaks_newest(about: Frame) -> bool:
    return isinstance(versions := about.get("supportedVersions"), list) and NEWEST in versions


def _about_versions(refusal: RpcError) -> Failure:
    if refusal.code == WRONG_VERSION and isinstance(refusal.data, dict):
        return Failure(f"speaks MCP {refusal.data.get('supported')}, which zot does not")
    return refusal
