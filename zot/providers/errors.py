"""Turns a provider's complaint into a `ModelError` that quotes it and says what kind of fault it is."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from actors.failures import Fault, ModelError

QUOTE, SEARCHED = 600, 4_000  # characters of a complaint
OUT_OF_QUOTA = r"insufficient_quota|usage_limit_reached|usage_limit_exceeded|\"code\": ?\"?1308\b"
RATE_LIMIT = r"rate[ _]limit|too many requests"
OVERFLOW = (
    r"prompt is too long|prompt too long|prompt exceeds max length|exceeds the context window|context_length_exceeded"
    r"|input token count.*exceeds the maximum|maximum context length|reduce the length of the messages"
    r"|exceeds the available context size|greater than the context length|exceeded model token limit"
    r"|token.*exceeds the limit of|exceed context limit"
)
WINDOW = (
    r"(?:tokens > |maximum context length is |\"n_ctx\": ?|available context size \(|model token limit: "
    r"|token.*exceeds the limit of )(\d+(?:,\d{3})*)"
)
SMALLEST_WINDOW = 512  # a smaller number is about something else
IMAGE = r"(?<![-\w])image(s|_url)?(?![-\w])"  # but not a model's name, such as gpt-image-1
BAD_SIGNATURE = r"bound to a different conversation|invalid `?signature`? in `?thinking"
OUR_MISTAKE = r"invalid_request|authentication_error|permission_error|not_found_error|billing_error"
HINTS = {401: "check the API key", 404: "check the model's name and the base URL"}


def http_error(status: int, headers: Mapping[str, str], body: bytes) -> ModelError:
    text = body.decode(errors="replace")
    fault = _fault(status, text)
    if (override := headers.get("x-should-retry")) and fault in ("final", "transient"):
        fault = "transient" if override == "true" else "final"
    quote = text
    with suppress(ValueError, RecursionError):
        quote = _message(json.loads(text)) or text
    hint = f" ({HINTS[status]})" if status in HINTS else ""
    if 300 <= status < 400:
        hint = f" (redirected to {headers.get('location', '').partition('?')[0]}; check the base URL)"
    message = f"HTTP {status}: {_one_line(quote) or 'no explanation given'}{hint}"
    return ModelError(message, fault, wait=_wait(headers), window=_window(text))


def stream_error(event: Mapping[str, Any]) -> ModelError:
    """An error inside a 200. The request had been accepted, so it is worth another try unless it says otherwise."""
    text, error = json.dumps(event), event.get("error")
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else 400 if _says(OUR_MISTAKE, text) else 500
    return ModelError(_one_line(_message(event) or text), _fault(status, text), window=_window(text))


def _fault(status: int, text: str) -> Fault:
    if _says(OUT_OF_QUOTA, text):
        return "final"
    if status == 429 or _says(RATE_LIMIT, text):
        return "final" if status == 413 else "transient"  # a request over the per-minute cap never will fit
    if _says(OVERFLOW, text):
        return "overflow"
    if status == 413 or _says("request_too_large", text):
        return "bulk"
    if _says(BAD_SIGNATURE, text):
        return "signature"
    if _says(IMAGE, text) and (status in (400, 415, 422) or _says("support", text)):
        return "image"
    return "transient" if status in (408, 409) or status >= 500 else "final"


def _says(pattern: str, text: str) -> bool:
    return re.search(pattern, text[:SEARCHED], re.IGNORECASE) is not None


def _message(value: object) -> str:
    if isinstance(value, list) and value:
        return _message(value[0])
    if isinstance(value, Mapping):
        return next(filter(None, (_message(value.get(key)) for key in ("error", "message", "detail"))), "")
    return value if isinstance(value, str) else ""


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= QUOTE else line[:QUOTE] + "..."


def _window(text: str) -> int | None:
    found = re.search(WINDOW, text[:SEARCHED], re.IGNORECASE)
    window = int(found[1].replace(",", "")) if found else 0
    return window if window >= SMALLEST_WINDOW else None


def _wait(headers: Mapping[str, str]) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (wait := float(headers[name]) * seconds) < math.inf:
                return wait
    with suppress(KeyError, ValueError):
        from email.utils import parsedate_to_datetime

        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    return None
