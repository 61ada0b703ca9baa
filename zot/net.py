"""An HTTP client for all but model requests: logins, MCP servers, Telegram and downloads. Import it on first use."""

from typing import Any
from urllib.parse import urlsplit

import httpcore
import httpx

from zot import __version__
from zot.http import CONNECT_TIMEOUT, SOCKS_ERRORS, SOCKS_TROUBLE, proxy_for, tls_context


class _Client(httpx.AsyncClient):
    async def send(self, request: httpx.Request, **options: Any) -> httpx.Response:
        try:
            return await super().send(request, **options)
        except SOCKS_ERRORS:
            raise httpx.ProxyError(SOCKS_TROUBLE) from httpcore.ProxyError(SOCKS_TROUBLE)


def client_for(url: str, *, patience: float | None = 30) -> httpx.AsyncClient:
    """A client with the proxy and certificates that suit `url`. `patience` is the longest silence, in seconds."""
    proxy = proxy_for(urlsplit(url))  # httpx's own reading fails over any proxy that it cannot use, even a spare one
    return _Client(
        headers={"user-agent": f"zot/{__version__}"},
        timeout=httpx.Timeout(patience, connect=CONNECT_TIMEOUT),
        limits=httpx.Limits(max_connections=None, keepalive_expiry=60),
        verify=tls_context(),
        proxy=httpx.Proxy(proxy.geturl(), ssl_context=tls_context() if proxy.scheme == "https" else None)
        if proxy
        else None,
        trust_env=False,
    )
