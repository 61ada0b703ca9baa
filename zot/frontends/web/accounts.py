"""Who may come in: the owner, by the secret, and accounts, by a password that buys a pass.

Only the owner's secret is stored as it is, as the server must be able to print it. Each change to the accounts is made
under a lock and in one step, so that `zot web users` can run beside the server.
"""

import hashlib
import hmac
import re
import secrets
import time
import unicodedata
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from attrs import frozen

from actors.failures import Failure
from zot.config.home import save_private
from zot.config.saved import read_object, write_object
from zot.fields import get
from zot.oauth.lock import locked
from zot.text import decode

MIN_PASSWORD, MAX_PASSWORD = 8, 1_024
PASS_LIFE = 30 * 86_400  # seconds
MAX_PASSES = 20  # for each account; the oldest gives way
_SCRYPT = {"n": 2**15, "r": 8, "p": 3}


@frozen
class Person:
    name: str
    id: str  # names the folder of their sessions, which a later account of the same name must not get
    owner: bool


OWNER = Person("", "", owner=True)


class Accounts:
    def __init__(self, home: Path) -> None:
        self._path, self._secret = home / "web/users.json", home / "web/secret"

    def secret(self, *, renew: bool = False) -> str:
        secret = decode(self._secret.read_bytes()).strip() if self._secret.is_file() else ""
        if renew or len(secret) < 32:
            save_private(self._secret, f"{(secret := secrets.token_urlsafe(32))}\n".encode())
        return secret

    def holder_of(self, token: str) -> Person | None:
        if hmac.compare_digest(_digest(token), _digest(self.secret())):
            return OWNER
        for name, user in self._users().items():
            if get(user, "passes", dict[str, int]()).get(_digest(token), 0) > time.time():
                return _person(name, user)
        return None

    def people(self) -> list[Person]:
        return [_person(name, user) for name, user in sorted(self._users().items())]

    def check(self, name: str, password: str) -> bool:
        """This is slow on purpose, and as slow for a name that has no account."""
        stored = get(self._users().get(name, {}), "password", dict[str, Any]())
        fresh = _hashed(password, stored or {**_SCRYPT, "salt": ""})
        return bool(stored) and hmac.compare_digest(fresh["hash"], get(stored, "hash", ""))

    async def issue_pass(self, name: str) -> str:
        token = secrets.token_urlsafe(32)
        async with self._changing(name) as user:
            valid = [(key, until) for key, until in user["passes"].items() if until > time.time()]
            user["passes"] = dict([*valid, (_digest(token), int(time.time()) + PASS_LIFE)][-MAX_PASSES:])
        return token

    async def void_pass(self, name: str, token: str) -> None:
        async with self._changing(name) as user:
            user["passes"].pop(_digest(token), None)

    async def add(self, name: str, password: str) -> None:
        """For an account that exists, this sets a new password and signs it out everywhere."""
        if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,31}", name):
            raise Failure("a name has 1 to 32 lower-case letters, digits, dots, dashes or underscores")
        if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
            raise Failure(f"a password has {MIN_PASSWORD} to {MAX_PASSWORD:,} characters")
        hashed = _hashed(password, {**_SCRYPT, "salt": secrets.token_hex(16)})
        async with self._changing(name, {"id": secrets.token_hex(8), "owner": False}) as user:
            user |= {"password": hashed, "passes": {}}

    async def set_owner(self, name: str, owner: bool) -> None:
        async with self._changing(name) as user:
            user["owner"] = owner

    async def remove(self, name: str) -> None:
        async with self._changing(name) as user:
            user.clear()

    def _users(self) -> dict[str, Any]:
        try:
            return get(read_object(self._path), "users", dict[str, Any]())
        except ValueError as error:
            raise Failure(f"{self._path}: {error}") from None

    @asynccontextmanager
    async def _changing(self, name: str, new: dict[str, Any] | None = None) -> AsyncIterator[dict[str, Any]]:
        async with locked(self._path):
            users = self._users()
            if not (user := users.get(name, new)):
                raise Failure(f"there is no account {name!r}")
            yield user
            users = {key: value for key, value in (users | {name: user}).items() if value}
            write_object(self._path, read_object(self._path) | {"users": users})


def _person(name: str, user: object) -> Person:
    return Person(name, get(user, "id", "") or name, get(user, "owner", False))


def _hashed(password: str, how: dict[str, Any]) -> dict[str, Any]:
    typed = unicodedata.normalize("NFKC", password.strip()).encode(errors="replace")
    cost = {name: how[name] for name in _SCRYPT}
    return how | {"hash": hashlib.scrypt(typed, salt=bytes.fromhex(how["salt"]), maxmem=2**27, **cost).hex()}


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
