"""The routes: the page, which holds no secret, signing in and out, and the socket."""

import json
from collections import Counter
from pathlib import Path

import trio
from attrs import evolve
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, HTTPConnection, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import StaticFiles
from starlette.websockets import WebSocket

from zot.config.home import make_private_folder
from zot.config.options import Options
from zot.fields import get
from zot.frontends.web.accounts import Accounts, Person
from zot.frontends.web.bridge import Telegram
from zot.frontends.web.connection import Connection
from zot.frontends.web.gate import Tries
from zot.frontends.web.host import Host
from zot.frontends.web.voice import Voices

MAX_LOGIN = 8_192  # bytes
MAX_GUEST_SOCKETS = 20
GUEST_PROMPT = "You are zot, a helpful assistant in a chat. You have no tools. Answer in Markdown."


class Routes:
    def __init__(self, options: Options, nursery: trio.Nursery) -> None:
        self._options, self._accounts, self._tries = options, Accounts(options.home), Tries()
        self._host = Host(options, nursery)
        self._telegram = Telegram(self._host, nursery)
        self._voices = Voices()
        self._hashing = trio.CapacityLimiter(1)
        self._sockets = Counter[Person]()

    def app(self) -> Starlette:
        routes = [
            Route("/me", self._me),
            Route("/login", self._login, methods=["POST"]),
            Route("/logout", self._logout, methods=["POST"]),
            WebSocketRoute("/rpc", self._rpc),
            WebSocketRoute("/{rest:path}", WebSocket.close),
            Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
        ]
        return Starlette(routes=routes)

    async def _me(self, request: Request) -> Response:
        if not (person := self._accounts.holder_of(_token(request))):
            return _refusal("sign in, or open the address that zot web printed")
        return JSONResponse({"name": person.name, "owner": person.owner})

    async def _login(self, request: Request) -> Response:
        size = request.headers.get("content-length", "")
        if (
            not (size.isdecimal() and len(size) < 9 and int(size) <= MAX_LOGIN)
            or "transfer-encoding" in request.headers
        ):
            return _refusal(f"send at most {MAX_LOGIN} bytes, with a Content-Length", 413)
        try:
            given = json.loads(await request.body())
            name, password = get(given, "name", "").strip().lower()[:64], get(given, "password", "")
        except ValueError, RecursionError, ClientDisconnect:
            return _refusal("send JSON with a name and a password", 400)
        if wait := self._tries.begin(name, request.client.host if request.client else ""):
            return _refusal(f"too many tries; wait {wait} seconds", 429, {"retry-after": str(wait)})
        if not await trio.to_thread.run_sync(self._accounts.check, name, password, limiter=self._hashing):
            return _refusal("that name and password do not match")
        self._tries.succeed(name)
        return JSONResponse({"token": await self._accounts.issue_pass(name)})

    async def _logout(self, request: Request) -> Response:
        if (person := self._accounts.holder_of(token := _token(request))) and person.name:
            await self._accounts.void_pass(person.name, token)
        return Response(status_code=204)

    async def _rpc(self, socket: WebSocket) -> None:
        if not (person := self._accounts.holder_of(token := _token(socket))):
            await socket.send_denial_response(_refusal("give the token that zot web printed"))
            return
        if not person.owner and self._sockets[person] >= MAX_GUEST_SOCKETS:
            await socket.send_denial_response(_refusal(f"this account has {MAX_GUEST_SOCKETS} windows open", 429))
            return
        self._sockets[person] += 1
        try:
            await self._serve(socket, person, token)
        finally:
            self._sockets[person] -= 1

    async def _serve(self, socket: WebSocket, person: Person, token: str) -> None:
        await socket.accept()
        connection = Connection(socket, lambda: self._accounts.holder_of(token) == person)
        await connection.serve(self._options_for(person), self._host, self._telegram, self._voices)

    def _options_for(self, person: Person) -> Options:
        """A guest gets the owner's models and limits, and nothing else that the owner has chosen."""
        if person.owner:
            return self._options
        make_private_folder(shelf := self._options.home / "web/shelves" / person.id)
        return evolve(
            self._options,
            bare=True,
            shelf=shelf,
            cwd=shelf,
            zotfile=None,
            tools=(),
            trust=False,
            interactive=False,
            system_prompt=GUEST_PROMPT,
            append_system_prompt=(),
            context_files=False,
        )


def _token(request: HTTPConnection) -> str:
    """Never from a cookie, which a browser would also give to any other server on this machine."""
    return request.headers.get("authorization", "").removeprefix("Bearer ") or request.query_params.get("token", "")


def _refusal(why: str, status: int = 401, headers: dict[str, str] | None = None) -> Response:
    return JSONResponse({"error": why}, status, headers or ({"www-authenticate": "Bearer"} if status == 401 else {}))
