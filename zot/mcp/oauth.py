"""Logging in to a server: find its authority, register there, and send the person to the browser."""

import json
from collections.abc import Iterable
from urllib.parse import SplitResult, urlsplit

import httpx

from actors.failures import Failure
from zot import __version__
from zot.dialog import Dialog
from zot.fields import get, text_at
from zot.http import is_loopback, parse_url
from zot.jsonrpc import Frame
from zot.mcp.config import Entry
from zot.mcp.logins import Logins, Record, joined, redeem
from zot.mcp.remote import read_body, trouble
from zot.net import client_for
from zot.oauth.callback import open_callback

_METHODS = ("none", "client_secret_basic", "client_secret_post")  # of proving the client, the preferred one first


async def log_in(entry: Entry, logins: Logins, dialog: Dialog) -> None:
    try:
        await _log_in(entry, logins, dialog)
    except ValueError as error:
        raise Failure(f"it describes its login wrongly: {error}") from None


async def _log_in(entry: Entry, logins: Logins, dialog: Dialog) -> None:
    server, noted = urlsplit(entry.url), logins.get(entry.url)
    resource = await _describe_resource(server, text_at(noted, "resource_metadata"))
    authority = await _describe_authority(server, resource)
    if "S256" not in get(authority, "code_challenge_methods_supported", list[str]()):
        raise Failure("it has a login without PKCE, which is not safe to use")
    offered = get(resource, "scopes_supported", list[str]())
    scope = joined(*entry.oauth.scopes) or text_at(noted, "scope") or joined(*map(str, offered))
    scope = joined(scope, missed := text_at(noted, "missed"))
    if scope and "offline_access" in get(authority, "scopes_supported", list[str]()):
        scope = joined(scope, "offline_access")
    record: Record = {
        "resource": text_at(resource, "resource") or _canonical(server),
        "token_endpoint": _safe(text_at(authority, "token_endpoint"), server),
        "scope": scope,
        "missed": missed,
        "resource_metadata": text_at(noted, "resource_metadata"),
    }
    endpoint = _safe(text_at(authority, "authorization_endpoint"), server)
    async with open_callback(entry.oauth.callback_port) as callback:
        record |= await _client(entry, authority, callback.redirect_uri, scope)
        asked = {name: record[name] for name in ("client_id", "resource", "scope") if record[name]}
        grant = await callback.authorize(dialog, endpoint, asked)
    issuer = text_at(authority, "issuer")
    unsaid = None if authority.get("authorization_response_iss_parameter_supported") is True else issuer
    if grant.query.get("iss", unsaid) != issuer:
        raise Failure(f"it sent the login to {issuer}, but the answer is from another authority")
    await logins.replace(entry.url, await redeem(record, grant.form))


async def _describe_resource(server: SplitResult, named: str) -> Frame:
    """Empty for a server of March 2025, which has no such description."""
    known = f"{_origin(server)}/.well-known/oauth-protected-resource"
    places = [named, known + server.path.rstrip("/"), known]
    resource = await _first_document(places, server)
    if claimed := text_at(resource, "resource"):
        theirs = urlsplit(claimed)
        if _origin(theirs) != _origin(server) or not f"{server.path}/".startswith(f"{theirs.path.rstrip('/')}/"):
            raise Failure(f"it asks for a token that is meant for another server, {claimed}")
    return resource


async def _describe_authority(server: SplitResult, resource: Frame) -> Frame:
    named = get(resource, "authorization_servers", list[object]())
    issuer = urlsplit(_safe(str(named[0]) if named else _origin(server), server))
    origin, path = _origin(issuer), issuer.path.rstrip("/")
    oauth, openid = "/.well-known/oauth-authorization-server", "/.well-known/openid-configuration"
    authority = await _first_document([origin + oauth + path, origin + openid + path, origin + path + openid], server)
    if not authority and not named:
        usual = {"authorization_endpoint": "authorize", "token_endpoint": "token", "registration_endpoint": "register"}
        endpoints = {key: f"{origin}/{name}" for key, name in usual.items()}
        return {"issuer": origin, "code_challenge_methods_supported": ["S256"], **endpoints}
    if not authority:
        raise Failure(f"it has its login at {origin}, which does not describe it")
    claimed = text_at(authority, "issuer")
    if (claimed.rstrip("/") if named else _origin(urlsplit(claimed))) != origin + path:
        raise Failure(f"it has its login at {origin + path}, which claims to be {claimed!r}")
    return authority


async def _client(entry: Entry, authority: Frame, redirect_uri: str, scope: str) -> Record:
    """The user's client, or a new one: its port, and so its redirect address, differs from login to login."""
    taken = get(authority, "token_endpoint_auth_methods_supported", ["client_secret_basic"])
    client: Frame = {"client_id": entry.oauth.client_id, "client_secret": entry.oauth.client_secret}
    if not entry.oauth.client_id:
        advice = "register a client with its operator, and set oauth.client_id"
        if not (endpoint := text_at(authority, "registration_endpoint")):
            raise Failure(f"it does not let zot register itself; {advice}")
        wish = {
            "client_name": "zot",
            "software_version": __version__,
            "application_type": "native",
            "redirect_uris": [redirect_uri],
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            "token_endpoint_auth_method": next((method for method in _METHODS if method in taken), "none"),
            **({"scope": scope} if scope else {}),
        }
        client = wish | await _document(_safe(endpoint, urlsplit(entry.url)), wish)
        if not text_at(client, "client_id"):
            raise Failure(f"it would not register zot; {advice}")
    with_secret = next((method for method in _METHODS[1:] if method in taken), _METHODS[2])
    method = text_at(client, "token_endpoint_auth_method") or with_secret
    return {"auth_method": method, **{name: text_at(client, name) for name in ("client_id", "client_secret")}}


async def _first_document(places: Iterable[str], server: SplitResult) -> Frame:
    for place in dict.fromkeys(filter(None, places)):
        if document := await _document(_safe(place, server)):
            return document
    return {}


async def _document(url: str, body: Frame | None = None) -> Frame:
    """The JSON object that `url` gives, or an empty one."""
    try:
        async with client_for(url) as client, client.stream("POST" if body else "GET", url, json=body) as response:
            document = json.loads(await read_body(response)) if response.is_success else None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Failure(trouble(error, url)) from None
    except ValueError, RecursionError:
        return {}
    return document if isinstance(document, dict) else {}


def _safe(address: str, server: SplitResult) -> str:
    """Only a server on this machine may send zot to a port of this machine, and only there is plain HTTP safe."""
    url = parse_url(address, "each address of its login", ("https", "http"))
    if is_loopback(server) if is_loopback(url) else url.scheme == "https":
        return url.geturl()
    raise Failure(f"it has its login at {_origin(url)}, where it would not be safe")


def _origin(url: SplitResult) -> str:
    usual = ":443" if url.scheme == "https" else ":80"
    return f"{url.scheme}://{url.netloc.rpartition('@')[2].lower().removesuffix(usual)}"


def _canonical(server: SplitResult) -> str:
    return _origin(server) + ("" if server.path == "/" else server.path)
