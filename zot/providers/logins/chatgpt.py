"""Logs in to a ChatGPT plan, by OpenAI's route for open-source programs. Each account's first login registers zot."""

import base64
import json
import secrets
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import httpx
import trio

from actors.failures import Failure
from zot.dialog import Dialog, Item
from zot.fields import text_at
from zot.net import client_for
from zot.oauth.callback import open_callback
from zot.oauth.endpoint import Denied, post
from zot.providers.known import Host
from zot.providers.logins.vendors import OPENAI_ISSUER, VENDORS, updated
from zot.providers.vault import PLAN_SCOPE, Entry, edit_vault, table_in

UNREGISTERED = "dynamic_agent_client"
PORT, PATH = 1455, "/auth/callback"
SECTION = "chatgpt"  # of auth.json. It outlasts a logout, as OpenAI asks, and holds nothing secret.
CLOCK_SKEW = 600  # seconds
VENDOR = VENDORS["openai-codex"]


async def log_in(dialog: Dialog, home: Path, host: Host) -> Entry:
    async with _section(home) as section:
        installation = section["host_id"] = text_at(section, "host_id") or uuid.uuid4().urn
        accounts = dict(table_in(section, "clients"))
    client = await _pick_account(dialog, accounts) if accounts else UNREGISTERED
    nonce = secrets.token_urlsafe(32)
    asked = {"client_id": client, "ext_agent_host_id": installation, "scope": VENDOR.scope, "nonce": nonce}
    asked |= {"agent_name_hint": "zot"} if client == UNREGISTERED else {}
    asked |= {"prompt": "consent"} if client == section.get("declined") else {}  # or the old answer would stand
    async with open_callback(0 if host.auth_url else PORT, PATH) as callback:
        grant = await callback.authorize(dialog, VENDOR.at(host, VENDOR.start), {**asked, **VENDOR.extra})
    if client == UNREGISTERED:
        if (client := grant.query.get("client_id", client)) == UNREGISTERED:
            raise Failure("OpenAI issued zot no client id; try again")
        async with _section(home) as section:  # now, so that another try does not register zot again
            table_in(section, "clients").setdefault(client, "an unfinished login")
    answer = await _redeem(host, {**grant.form, "client_id": client})
    email = text_at(_identity(text_at(answer, "id_token"), VENDOR.at(host, OPENAI_ISSUER), client, nonce), "email")
    allowed = PLAN_SCOPE in text_at(answer, "scope").split()
    async with _section(home) as section:
        table_in(section, "clients")[client] = email or "an account"
        section["declined"] = "" if allowed else client
    if not allowed:
        raise Failure(
            "this account did not let zot use its ChatGPT plan; log in again to allow that, or use an API key"
        )
    return updated({"client_id": client, "email": email}, answer)


async def revoke(host: Host, login: Entry) -> bool:
    """Have OpenAI end the login too. Return whether it did."""
    issuer = VENDOR.at(host, OPENAI_ISSUER)
    form = {"token": text_at(login, "refresh_token"), "client_id": text_at(login, "client_id")}
    with trio.move_on_after(5), suppress(httpx.HTTPError, httpx.InvalidURL, ValueError):
        async with client_for(issuer) as client:
            endpoint = text_at(
                (await client.get(f"{issuer}/.well-known/openid-configuration")).json(), "revocation_endpoint"
            )
            if endpoint.startswith(f"{issuer}/"):
                return (await client.post(endpoint, data={**form, "token_type_hint": "refresh_token"})).is_success
    return False


@asynccontextmanager
async def _section(home: Path) -> AsyncIterator[Entry]:
    async with edit_vault(home) as vault:
        yield table_in(vault.values, SECTION)


async def _redeem(host: Host, form: dict[str, str]) -> Entry:
    try:
        return await post(VENDOR.at(host, VENDOR.token), {**form, **VENDOR.extra})
    except Denied as error:  # a free account is turned away here, with a bare `invalid_grant`
        raise Failure(f"{error}; try again, with an account that has ChatGPT Plus or Pro") from None


async def _pick_account(dialog: Dialog, accounts: dict[str, Any]) -> str:
    known = [Item(client, str(email), f"…{client[-6:]}") for client, email in accounts.items()]
    return await dialog.pick("Which ChatGPT account?", [*known, Item(UNREGISTERED, "Another one")], known[-1].value)


def _identity(id_token: str, issuer: str, client: str, nonce: str) -> dict[str, Any]:
    """The token's claims. It came straight from the issuer, so TLS stands in for its signature (OIDC Core 3.1.3.7)."""
    with suppress(ValueError, LookupError, TypeError):
        claims = dict(json.loads(base64.urlsafe_b64decode(id_token.split(".")[1] + "==")))
        audience = claims["aud"] if isinstance(claims["aud"], list) else [claims["aud"]]
        if (claims["iss"], claims["nonce"]) == (issuer, nonce) and client in audience:
            if claims["exp"] + CLOCK_SKEW < time.time():
                raise Failure("OpenAI's proof of the login has already expired; check this machine's clock")
            return claims
    raise Failure("OpenAI's proof of the login is not for this attempt; try again")
