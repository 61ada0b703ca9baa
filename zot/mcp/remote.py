"""HTTP to one server: its credentials, which go to no other origin, and what its refusals mean."""

import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, aclosing, asynccontextmanager, suppress
from functools import partial
from urllib.parse import urljoin, urlsplit

import httpx

from actors.failures import Failure, ModelError
from zot.fields import text_at
from zot.http import explain_broken
from zot.jsonrpc import Peer, RpcError
from zot.mcp.config import Entry
from zot.mcp.links import MAX_MESSAGE, NeedsLogin, Rejected
from zot.mcp.logins import Login
from zot.sse import EventReader

MAX_REDIRECTS = 5
EVENT_STREAM = "text/event-stream"


class Remote:
    def __init__(self, name: str, entry: Entry, client: httpx.AsyncClient, login: Login) -> None:
        self.url, self._name, self._client = entry.url, name, client
        self._headers: Mapping[str, str] = entry.headers
        self._login = None if "authorization" in entry.headers else login

    def within_origin(self, address: str, base: str) -> str:
        """`address` in full. The server may send zot to another path, but not to another host."""
        try:
            target, own = httpx.URL(urljoin(base, address)), httpx.URL(self.url)
        except httpx.InvalidURL, ValueError:
            raise Failure("pointed zot to an address that is none") from None
        if (target.scheme, target.netloc) != (own.scheme, own.netloc):
            origin = f"{target.scheme}://{target.netloc.decode()}"
            raise Failure(f"pointed zot to {origin}; if that is right, put it in the server's url")
        return str(target)

    @asynccontextmanager
    async def exchange(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None = None
    ) -> AsyncIterator[httpx.Response]:
        """A successful response, not yet read. Any trouble, while reading it too, is a `Failure`."""
        headers = {**self._headers, **headers, **({"content-type": "application/json"} if body else {})}
        send = partial(self._follow, method, url, headers, body)
        try:
            async with AsyncExitStack() as stack:
                token = await self._login.token() if self._login else ""
                response = await stack.enter_async_context(aclosing(await send(token)))
                if self._login and response.status_code in (401, 403):
                    newer = await self._login.token(spent=token if response.status_code == 401 else None)
                    if newer != token:
                        response = await stack.enter_async_context(aclosing(await send(newer)))
                if not response.is_success:
                    raise await self._refusal(response)
                yield response
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise Failure(f"is out of reach: {trouble(error, self.url)}") from None

    async def _follow(
        self, method: str, url: str, headers: dict[str, str], body: bytes | None, token: str
    ) -> httpx.Response:
        headers = headers | ({"authorization": f"Bearer {token}"} if token else {})
        for _ in range(MAX_REDIRECTS):
            request = self._client.build_request(method, url, headers=headers, content=body)
            response = await self._client.send(request, stream=True)
            if not response.has_redirect_location:
                return response
            await response.aclose()
            url = self.within_origin(response.headers["location"], url)
        raise Failure("redirects without end")

    async def _refusal(self, response: httpx.Response) -> Failure:
        status, challenge = response.status_code, _challenge(response.headers.get("www-authenticate", ""))
        if status == 401 or (status == 403 and challenge.get("error") == "insufficient_scope"):
            if not self._login:
                return Failure(f"refused the token in its settings (HTTP {status})")
            await self._login.note(challenge)
            what = "a login" if status == 401 else "a login with more rights"
            return NeedsLogin(f"needs {what}: run `zot mcp login {self._name}`")
        body = await read_body(response)
        said = f"answered HTTP {status} {response.reason_phrase}".strip()
        try:
            parsed = json.loads(body)
        except ValueError, RecursionError:
            plain = response.headers.get("content-type", "").startswith("text/plain")
            return Rejected(status, 0, f"{said}: {body[:300].decode(errors='replace').strip()}" if plain else said)
        if isinstance(parsed, dict) and isinstance(parsed.get("error"), dict):
            error = RpcError.of(parsed["error"])
            return Rejected(status, error.code, f"{said}: {error}", error.data)
        detail = text_at(parsed, "error") or text_at(parsed, "message") or text_at(parsed, "detail")
        return Rejected(status, 0, f"{said}: {detail[:300]}" if detail else said)


def trouble(error: Exception, url: str) -> str:
    """Names the host alone, as some servers take their key in the url."""
    return str(explain_broken(error, urlsplit(url)))


def is_event_stream(response: httpx.Response) -> bool:
    return bool(response.headers.get("content-type", "").lower().startswith(EVENT_STREAM))


async def read_body(response: httpx.Response) -> bytes:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > MAX_MESSAGE:
            raise Failure(f"sent a message of more than {MAX_MESSAGE >> 20} MiB")
    return bytes(body)


def events_in(chunk: bytes, reader: EventReader) -> list[str]:
    try:
        return reader.feed(chunk)
    except ModelError:
        raise Failure(f"sent a message of more than {MAX_MESSAGE >> 20} MiB") from None


async def hand_over(event: str, peer: Peer) -> None:
    with suppress(RpcError):  # such as the time of day, sent to keep the stream open
        await peer.receive(event)


def _challenge(header: str) -> dict[str, str]:
    pairs = re.findall(r'(?<![\w-])([\w-]++)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*))', header)
    return {name.lower(): re.sub(r"\\(.)", r"\1", quoted) or bare for name, quoted, bare in pairs}
