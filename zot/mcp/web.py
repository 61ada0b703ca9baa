"""Opens a link to a server that has a url. Importing this loads httpx."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from zot.jsonrpc import Peer
from zot.mcp.config import Entry
from zot.mcp.legacy import LegacyLink
from zot.mcp.links import Link
from zot.mcp.logins import Login, Logins
from zot.mcp.remote import Remote
from zot.mcp.streamable import StreamableLink
from zot.net import client_for


@asynccontextmanager
async def open_web_link(name: str, entry: Entry, legacy: bool, peer: Peer, home: Path) -> AsyncIterator[Link]:
    async with client_for(entry.url, patience=None) as client:
        remote = Remote(name, entry, client, Login(Logins(home), entry.url))
        link = LegacyLink(remote, peer) if legacy else StreamableLink(remote, peer)
        try:
            yield link
        finally:
            if isinstance(link, StreamableLink):
                await link.end()
