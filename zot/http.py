"""The HTTP shell: kept-alive connections, with the environment's proxy and certificate settings.

This is httpcore, the engine of httpx, without httpx around it: that would slow every start-up.
"""

import functools
import os
import ssl
import sys
import threading
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from urllib.parse import SplitResult, unquote, urlsplit

import httpcore

from actors.failures import Failure, ModelError
from zot import __version__, system
from zot.pace import PacedBackend

CONNECT_TIMEOUT = 15  # seconds; all later waiting is the stall watchdog's business
KEEP_ALIVE = 240  # seconds; under the idle limit of common load balancers and NATs
WRITE_SIZE = 128 * 1024
# httpcore imports socksio if that is installed, and lets its errors through, as when `ssh -D` hangs up.
SOCKS_ERRORS: tuple[type[Exception], ...] = (sys.modules["socksio"].SOCKSError,) if "socksio" in sys.modules else ()
SOCKS_TROUBLE = "it hung up, or does not speak SOCKS 5"
_BROKEN = (httpcore.NetworkError, httpcore.TimeoutException, httpcore.ProtocolError, httpcore.ProxyError)
_loading = threading.Lock()


def parse_url(text: str, what: str, schemes: Sequence[str] = ("http", "https")) -> SplitResult:
    try:
        url = urlsplit(text.strip())
        if url.scheme in schemes and url.hostname and url.port != 0 and text.isascii() and " " not in text.strip():
            return url
    except ValueError:
        pass
    raise Failure(f"{what} must look like {schemes[0]}://host:port")


def is_loopback(url: SplitResult) -> bool:
    host = url.hostname or ""
    numeric = host.replace(".", "").isdigit()
    return host in ("localhost", "::1", "0.0.0.0") or (numeric and host.startswith("127."))


def headers_of(response: httpcore.Response) -> dict[str, str]:
    return {name.decode("latin-1").lower(): value.decode("latin-1") for name, value in response.headers}


class Connections:
    """One agent's connections. Close it when the agent is done."""

    def __init__(self) -> None:
        self._pools: dict[tuple[str, str], httpcore.AsyncConnectionPool] = {}

    @asynccontextmanager
    async def request(
        self, url: SplitResult, headers: Mapping[str, str], body: Sequence[bytes]
    ) -> AsyncIterator[httpcore.Response]:
        """Post JSON that is given in pieces, or with none, get. Network trouble, later too, is a `ModelError`."""
        standard = {"host": url.netloc, "user-agent": f"zot/{__version__}", "accept-encoding": "identity"}
        if body:
            standard |= {"content-type": "application/json", "content-length": str(sum(map(len, body)))}
        try:
            async with self._pool(url).stream(
                "POST" if body else "GET",
                url.geturl(),
                headers=[*standard.items(), *headers.items()],
                content=_Writes(body) if body else None,
                extensions={"timeout": {"connect": CONNECT_TIMEOUT}},
            ) as response:
                yield response
        except _BROKEN as error:
            raise explain_broken(error, url) from error
        except SOCKS_ERRORS as error:
            raise explain_broken(httpcore.ProxyError(SOCKS_TROUBLE), url) from error

    async def aclose(self) -> None:
        for pool in self._pools.values():
            await pool.aclose()

    def _pool(self, url: SplitResult) -> httpcore.AsyncConnectionPool:
        origin = url.scheme, url.netloc
        if origin not in self._pools:
            self._pools[origin] = httpcore.AsyncConnectionPool(
                ssl_context=tls_context() if url.scheme == "https" else None,
                proxy=_proxy(url),
                max_connections=None,
                keepalive_expiry=KEEP_ALIVE,
                network_backend=PacedBackend(),
            )
        return self._pools[origin]


class _Writes:
    """Joins pieces into writes of a good size, so that a long transcript is never copied whole."""

    def __init__(self, pieces: Sequence[bytes]) -> None:
        self._pieces = iter(pieces)

    def __aiter__(self) -> _Writes:
        return self

    async def __anext__(self) -> bytes:
        taken, size = [], 0
        for piece in self._pieces:
            taken.append(piece)
            if (size := size + len(piece)) >= WRITE_SIZE:
                break
        if not taken:
            raise StopAsyncIteration
        return b"".join(taken)


def warm_up(url: SplitResult) -> None:
    """OpenSSL takes tens of milliseconds over the certificates, and can do that while the rest of zot starts."""

    def load() -> None:
        with suppress(Failure):  # the request will meet it again
            tls_context()

    if url.scheme == "https" and not _load_certificates.cache_info().currsize:
        threading.Thread(target=load).start()


def tls_context() -> ssl.SSLContext:
    with _loading:
        return _load_certificates()


@functools.cache
def _load_certificates() -> ssl.SSLContext:
    bundle = next(filter(None, map(os.environ.get, ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"))), None)
    folder = os.environ.get("SSL_CERT_DIR") or None
    try:
        if bundle or folder:
            return ssl.create_default_context(cafile=bundle, capath=folder)
        context = httpcore.default_ssl_context()
        if roots := system.overlooked_roots():
            context.load_verify_locations(roots)
        return context
    except OSError as error:
        raise Failure(f"cannot load the CA certificates in {bundle or folder}: {error}") from None


def proxy_for(url: SplitResult) -> SplitResult | None:
    if is_loopback(url) or not any(name.lower().endswith("_proxy") for name in os.environ):
        return None
    from urllib.request import getproxies, proxy_bypass  # slow to import, and most people have no proxy

    settings = getproxies()
    setting = settings.get(url.scheme) or settings.get("all")
    if not setting or proxy_bypass(url.netloc):
        return None
    setting = setting.replace("socks://", "socks5://") if "://" in setting else f"http://{setting}"  # GNOME's spelling
    proxy = parse_url(setting, "the proxy in the environment", ("http", "https", "socks5", "socks5h"))
    if proxy.scheme.startswith("socks"):
        from zot.extras import require

        try:
            require("socks", "socksio")
        except Failure as error:
            raise Failure(f"the proxy in the environment is a SOCKS one: {error}") from None
    return proxy


def _proxy(url: SplitResult) -> httpcore.Proxy | None:
    if not (proxy := proxy_for(url)):
        return None
    return httpcore.Proxy(
        f"{proxy.scheme}://{proxy.netloc.rpartition('@')[2]}",
        auth=(unquote(proxy.username).encode(), unquote(proxy.password or "").encode()) if proxy.username else None,
        ssl_context=tls_context() if proxy.scheme == "https" else None,
    )


def explain_broken(error: Exception, url: SplitResult) -> ModelError:
    """Words for one of httpcore's errors, or for one of httpx's that it caused."""
    if isinstance(error.__cause__, _BROKEN):
        error = error.__cause__
    cause: BaseException = error
    host = url.netloc.rpartition("@")[2]
    while isinstance(inner := cause.__cause__ or next(iter(getattr(cause, "exceptions", cause.args)), None), Exception):
        cause = inner
    if isinstance(cause, ssl.SSLCertVerificationError):
        advice = "to trust another authority, set SSL_CERT_FILE"
        return ModelError(f"the certificate of {host} was refused: {cause.verify_message}; {advice}", "final")
    if isinstance(cause, OSError) and cause.errno and cause.errno > 0 and not isinstance(cause, ssl.SSLError):
        detail = os.strerror(cause.errno)
    else:
        detail = "timed out" if isinstance(error, httpcore.TimeoutException) else str(cause)
    if isinstance(error, httpcore.ProxyError):
        if detail.startswith(("407", "Invalid username", "Requested ")):  # the last two are httpcore's words for SOCKS
            return ModelError(
                "the proxy wants a user name and password, or other ones; put them in its address", "final"
            )
        detail = detail.removeprefix("Proxy Server could not connect: ").rstrip(".")
        return ModelError(f"the proxy would not reach {host}: {detail}", "final" if detail[:1] == "4" else "transient")
    if isinstance(error, (httpcore.ConnectError, httpcore.ConnectTimeout)):
        hopeless = isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError)
        route = f" through the proxy {proxy.netloc.rpartition('@')[2]}" if (proxy := proxy_for(url)) else ""
        return ModelError(f"cannot connect to {host}{route}: {detail}", "final" if hopeless else "transient")
    return ModelError(f"the connection to {host} broke: {detail}", "transient")
