"""Keeps a login's token fresh. A refresh token can be spent once, so losing the answer would end the login."""

from datetime import timedelta
from functools import partial
from pathlib import Path

import trio

from actors.failures import Failure, ModelError
from zot.fields import text_at
from zot.oauth.detached import detached
from zot.providers.known import Host
from zot.providers.logins.vendors import MARGIN, VENDORS, expires_within, updated
from zot.providers.vault import Entry, Vault, edit_vault

PATIENCE = 20  # seconds


async def usable_token(home: Path, host: Host, refused: str = "") -> str:
    """Cancelling returns at once. The renewal goes on by itself, and the program waits for it before it exits."""
    login = Vault(home).login(host)
    if not _is_stale(login, refused):
        return text_at(login, "access_token")
    return await detached(partial(_renew, home, host, refused))


def _is_stale(login: Entry, refused: str) -> bool:
    worn = expires_within(login, MARGIN) or text_at(login, "access_token") == refused
    return worn and bool(text_at(login, "refresh_token"))


async def _renew(home: Path, host: Host, refused: str) -> str:
    async with edit_vault(home) as vault:
        if not (login := vault.login(host)):
            raise Failure(f"not logged in to {host.name}; run `zot auth login {host.name}`")
        if _is_stale(login, refused):  # or else another process has just renewed it
            try:
                login = await _exchange(host, login)
            except ModelError:
                if refused or expires_within(login, timedelta()):
                    raise
            else:
                vault.store(host, "oauth", login)
        return text_at(login, "access_token")


async def _exchange(host: Host, login: Entry) -> Entry:
    from zot.oauth.endpoint import Denied, post

    vendor, trouble = VENDORS[host.name], f"no answer within {PATIENCE} s"
    form = {name: text_at(login, name) for name in ("client_id", "refresh_token")} | {"grant_type": "refresh_token"}
    url = vendor.at(host, vendor.token)
    try:
        with trio.move_on_after(PATIENCE, shield=True):
            return updated(login, await post(url, {**form, **vendor.extra}, as_json=vendor.as_json))
    except Denied as error:
        raise Failure(f"the login to {host.name} has ended ({error}); run `zot auth login {host.name}`") from None
    except Failure as error:
        trouble = str(error)
    raise ModelError(f"cannot renew the login to {host.name}: {trouble}", "transient")
