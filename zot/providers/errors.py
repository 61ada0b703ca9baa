"""Turns a provider's complaint into a `ModelError` that quotes it and says what kind of fault it is."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from actors.failures import Fault, ModelError
from zot.fields import text_at

QUOTE, SEARCHED = 600, 4_000  # characters of a complaint
OUT_OF_QUOTA = (
    r"insufficient_quota|usage_limit_reached|(usage|spend)_limit_exceeded|spend_limit_reached|credit_balance_exhausted"
    r"|exceeded_current_quota|usage_not_included|\"code\": ?\"?(1308|1113)\b|quotaId\": ?\"\w*PerDay"
)
RATE_LIMIT = r"rate[ _]limit|too many requests"
OVERFLOW = (
    r"prompt is too long|prompt too long|prompt exceeds max length|exceeds the context window|context_length_exceeded"
    r"|input token count.*exceeds the maximum|maximum context length|reduce the length of the messages"
    r"|exceeds the available context size|greater than the context length|exceeded model token limit"
    r"|(prompt|input) token.*exceeds the limit of|exceed context limit|input length exceeds the context length"
    r"|context window exceed|maximum prompt length is|input is too long|longer than the model's context length"
    r"|maximum allowed input length|range of input length should be|context size has been exceeded"
)
WINDOW = (
    r"(?:tokens > |maximum context length is |\"n_ctx\": ?|available context size \(|model token limit: "
    r"|maximum prompt length is |model's (?:maximum )?context length (?:\(|of )"
    r"|maximum number of tokens allowed \(?|(?:prompt|input) token.*exceeds the limit of )(\d{1,9}(?:,\d{3}){0,2})"
)
SMALLEST_WINDOW = 512  # a smaller number is about something else
TOO_MANY_BYTES = r"request_too_large|payload size exceeds"
IMAGE = r"(?<![-\w])image(s|_url)?(?![-\w])|\"code\": ?\"\w*image"  # but not a model's name, such as gpt-image-1
BAD_SIGNATURE = (
    r"bound to a different conversation|invalid `?signature`? in `?thinking|invalid_encrypted_content"
    r"|provided without its required|thought[ _]?signature|does not belong to this connection"
    r"|thinking` blocks in the latest assistant message|final block in an assistant message cannot be"
)
OBJECTIONS = 400, 413, 422  # statuses that find fault with the body
OPTIONAL = {  # how hosts name the settings that a request can do without
    "temperature": r"temperature",
    "top_p": r"top_?p\b",
    "reasoning": r"reasoning[._]effort|parameter: .reasoning|content is not supported|not support thinking"
    r"|thinking[\w ]* is not (supported|enabled)|expected `thinking` or|chat_template_kwargs",
    "reasoning.summary": r"reasoning[._ ]summar",  # which OpenAI keeps for verified organisations
    "stream_options": r"stream_options",
    "prompt_cache_key": r"prompt_cache_key",
    "max_tokens": r"max_(completion_)?tokens|tokens per minute",  # Groq's cap counts what may be written
}
DELAY = r"(?:\"retryDelay\": ?\"|try again in )(\d{1,9}(?:\.\d+)?) ?(m?s)"
OUR_MISTAKE = (
    r"invalid_request|authentication_error|permission_error|not_found_error|billing_error|invalid_prompt"
    r"|\"code\": ?\"(\w*(_policy|image)|data_residency|subscription_sharing_(user_not|unsupported))"
)
ITS_MISTAKE = r"tool_use_failed|output_parse_failed"  # Groq's, with a 400, when the model has garbled a call
HINTS = {401: "check the API key", 404: "check the model's name and the base URL"}
ADVICE = {  # by what the complaint says, whatever its status
    r"subscription_sharing_usage_limit": "see https://chatgpt.com/settings/usage",
    r"not support tools": "choose another model, or pass --no-tools",
    r"model_not_supported": "see --list-models, and turn the model on in GitHub's settings for Copilot",
    r"fewer max_tokens": "max_tokens goes under [models.NAME] in config.toml",
}


class HttpError(ModelError):
    """The request was not accepted, so no part of a reply has come."""

    status: int
    blames: list[str]  # the optional settings that the host may have objected to


def http_error(status: int, headers: Mapping[str, str], body: bytes, hints: Mapping[int, str] = HINTS) -> HttpError:
    text = body.decode(errors="replace")
    fault = _fault(status, text)
    if (override := headers.get("x-should-retry")) and fault in ("final", "transient"):
        fault = "transient" if override == "true" else "final"
    quote = text
    with suppress(ValueError, RecursionError):
        quote = _message(json.loads(text)) or text
    hint = _advice(text) or (f" ({hints[status]})" if status in hints else "")
    if 300 <= status < 400:
        hint = f" (redirected to {headers.get('location', '').partition('?')[0]}; check the base URL)"
    message = f"HTTP {status}: {_one_line(quote) or 'no explanation given'}{hint}"
    error = HttpError(message, fault, wait=_wait(headers, text), window=_window(text))
    objects = status in OBJECTIONS and fault == "final"
    error.status, error.blames = status, [name for name in OPTIONAL if objects and _says(OPTIONAL[name], text)]
    return error


def stream_error(event: Mapping[str, Any]) -> ModelError:
    """An error inside a 200. The request had been accepted, so it is worth another try unless it says otherwise."""
    text, error = json.dumps(event), event.get("error")
    code = error.get("code") if isinstance(error, dict) else None
    status = code if isinstance(code, int) and 400 <= code < 600 else 400 if _says(OUR_MISTAKE, text) else 500
    message = (_one_line(_message(event)) or _one_line(text)) + _advice(text)
    return ModelError(message, _fault(status, text), wait=_wait({}, text), window=_window(text))


def _fault(status: int, text: str) -> Fault:
    if _says(OUT_OF_QUOTA, text):
        return "final"
    if status == 429 or _says(RATE_LIMIT, text):
        return "final" if status == 413 else "transient"  # a request over the per-minute cap never will fit
    if _says(ITS_MISTAKE, text):
        return "transient"
    if _says(OVERFLOW, text):
        return "overflow"
    if status == 413 or _says(TOO_MANY_BYTES, text):
        return "bulk"
    if _says(BAD_SIGNATURE, text):
        return "signature"
    if _says(IMAGE, text) and (status in (400, 415, 422) or _says("support", text)):
        return "image"
    return "transient" if status in (408, 409) or status >= 500 else "final"


def _says(pattern: str, text: str) -> bool:
    return re.search(pattern, text[:SEARCHED], re.IGNORECASE) is not None


def _advice(text: str) -> str:
    return next((f" ({advice})" for pattern, advice in ADVICE.items() if _says(pattern, text)), "")


def _message(value: object) -> str:
    if isinstance(value, list) and value:
        return _message(value[0])
    if isinstance(value, Mapping):
        said = next(filter(None, (_message(value.get(key)) for key in ("error", "message", "detail", "msg"))), "")
        relayed = text_at(value, "metadata", "raw")  # OpenRouter's own message is only "Provider returned error"
        return ": ".join(filter(None, (said, relayed)))
    return value if isinstance(value, str) else ""


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= QUOTE else line[:QUOTE] + "..."


def _window(text: str) -> int | None:
    found = re.search(WINDOW, text[:SEARCHED], re.IGNORECASE)
    window = int(found[1].replace(",", "")) if found else 0
    return window if window >= SMALLEST_WINDOW else None


def _wait(headers: Mapping[str, str], text: str) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if 0 <= (wait := float(headers[name]) * seconds) < math.inf:
                return wait
    with suppress(KeyError, ValueError, OverflowError):
        from email.utils import parsedate_to_datetime

        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    stated = re.search(DELAY, text[:SEARCHED], re.IGNORECASE)
    return float(stated[1]) / (1e3 if stated[2] == "ms" else 1) if stated else None
