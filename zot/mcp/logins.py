"""The tokens from logins to servers. Each is filed under its server's whole url, so it can reach no other."""

import json
import math
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import trio

from actors.failures import Failure
from zot.config.home import save_private
from zot.fields import text_at
from zot.oauth.detached import detached
from zot.oauth.lock import locked
from zot.text import decode

FILE = "mcp-logins.json"
EARLY = 60  # seconds before its end at which a token is renewed
Record = dict[str, Any]


class Logins:
    def __init__(self, home: Path) -> None:
        self.path = home / FILE

    def get(self, url: str) -> Record:
        record = self._read().get(url)
        return record if isinstance(record, dict) else {}

    def put(self, url: str, record: Record) -> None:
        """An empty record is removed. Hold the lock."""
        records = {key: value for key, value in (self._read() | {url: record}).items() if value}
        save_private(self.path, json.dumps(records, indent=2).encode() + b"\n")

    async def replace(self, url: str, record: Record) -> None:
        async with locked(self.path):
            self.put(url, record)

    async def forget(self, url: str) -> bool:
        """Whether there was a token."""
        if record := self.get(url):
            await self.replace(url, {})
        return "access_token" in record

    def _read(self) -> dict[str, object]:
        try:
            return dict(json.loads(decode(self.path.read_bytes()))) if self.path.exists() else {}
        except ValueError, TypeError:
            raise Failure(f"cannot use its login, as {self.path} is damaged; delete it, and log in again") from None


class Login:
    """One server's token. The file is read at each use, so a login or logout in another process counts at once."""

    def __init__(self, logins: Logins, url: str) -> None:
        self._logins, self._url = logins, url

    async def token(self, spent: str | None = None) -> str:
        """The token, if there is one; renewed first if it is old, or is the `spent` one that the server refused."""
        if _is_due(record := self._logins.get(self._url), spent):
            try:
                await detached(partial(self._renew, spent))
            except Failure as error:
                if spent is not None or time.time() > record.get("expires_at", math.inf):
                    raise Failure(f"cannot renew its login: {error}") from None
            record = self._logins.get(self._url)
        return text_at(record, "access_token")

    async def note(self, challenge: Mapping[str, str]) -> None:
        """Keep what the server has asked for, for the next login. Its scopes add up."""
        async with locked(self._logins.path):
            record = self._logins.get(self._url)
            scope = joined(text_at(record, "scope"), challenge.get("scope", ""))
            asked = {"scope": scope, "resource_metadata": challenge.get("resource_metadata")}
            if challenge.get("error") == "insufficient_scope":  # these count even where the settings name scopes
                asked["missed"] = joined(text_at(record, "missed"), challenge.get("scope", ""))
            if (noted := record | {key: value for key, value in asked.items() if value}) != record:
                self._logins.put(self._url, noted)

    async def _renew(self, spent: str | None) -> None:
        from zot.oauth.endpoint import Denied

        async with locked(self._logins.path):
            if _is_due(record := self._logins.get(self._url), spent):
                form = {"grant_type": "refresh_token", "refresh_token": record["refresh_token"]}
                with trio.CancelScope(shield=True):
                    try:
                        record = await redeem(record, form)
                    except Denied:
                        record = {key: text_at(record, key) for key in ("scope", "missed", "resource_metadata")}
                self._logins.put(self._url, record)


async def redeem(record: Record, form: Mapping[str, str]) -> Record:
    """`record` with the tokens that its endpoint gives for `form`."""
    from zot.oauth.endpoint import post

    id, secret, auth = text_at(record, "client_id"), text_at(record, "client_secret"), None
    form = {**form, "resource": text_at(record, "resource"), "client_id": id}
    if secret and record.get("auth_method") == "client_secret_basic":
        auth = quote_plus(id), quote_plus(secret)
        del form["client_id"]
    elif secret and record.get("auth_method") == "client_secret_post":
        form["client_secret"] = secret
    answer = await post(text_at(record, "token_endpoint"), form, auth=auth)
    if not (token := text_at(answer, "access_token")) or not (token.isascii() and token.isprintable()):
        raise Failure("the login gave no token")
    tokens = {"access_token": token, "refresh_token": text_at(answer, "refresh_token") or record.get("refresh_token")}
    kept = {key: value for key, value in record.items() if key != "expires_at"}
    if (life := str(answer.get("expires_in"))).isdecimal():
        kept["expires_at"] = time.time() + float(life)
    return kept | tokens


def joined(*scopes: str) -> str:
    return " ".join(dict.fromkeys(" ".join(scopes).split()))


def _is_due(record: Record, spent: str | None) -> bool:
    ending = time.time() > record.get("expires_at", math.inf) - EARLY
    return bool(record.get("refresh_token")) and (ending or record.get("access_token") == spent)
