"""Requests to a token endpoint."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

import httpx
import trio

from actors.failures import Failure
from zot.fields import text_at
from zot.http import explain_broken
from zot.net import client_for

PATIENCE = 30  # seconds


class Denied(Failure):
    """The endpoint said no. `code` is its OAuth error, such as `invalid_grant`. Any other `Failure` may pass."""

    def __init__(self, message: str, code: str) -> None:
        super().__init__(message)
        self.code = code


async def post(
    url: str, form: Mapping[str, str], *, as_json: bool = False, auth: tuple[str, str] | None = None
) -> dict[str, Any]:
    """The endpoint's answer. No error quotes a code or token from `form`."""
    host = urlsplit(url).netloc
    try:
        with trio.fail_after(PATIENCE):
            async with client_for(url) as client:
                body: dict[str, Any] = {"json" if as_json else "data": form, "auth": auth or httpx.Auth()}
                response = await client.post(url, headers={"accept": "application/json"}, **body)
    except trio.TooSlowError:
        raise Failure(f"{host} did not answer within {PATIENCE} s") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Failure(str(explain_broken(error, urlsplit(url)))) from None
    try:
        answer = response.json()
    except ValueError, RecursionError:
        answer = None
    code = text_at(answer, "error") or text_at(answer, "error", "code")
    if response.is_success and isinstance(answer, dict) and not code:  # GitHub's errors come with status 200
        return answer
    said = text_at(answer, "error_description") or text_at(answer, "error", "message") or code
    for name in ("code", "code_verifier", "device_code", "refresh_token", "client_secret"):
        said = said.replace(form[name], f"[{name}]") if form.get(name) else said
    message = f"{host} answered: {said[:300] or f'HTTP {response.status_code}, with no token'}"
    if response.status_code in (400, 401, 403) or (code and response.is_success):
        raise Denied(message, code)
    raise Failure(message)
