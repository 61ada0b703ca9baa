"""Asks a host which models it has, and what it knows of them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import SplitResult

import trio

from actors.failures import Failure
from actors.mailbox import open_nursery
from zot.http import Connections
from zot.providers import catalog
from zot.providers.access import LOGIN, Access
from zot.providers.catalog import Row
from zot.providers.dialect import dialect_of
from zot.providers.known import OLLAMA_WINDOW, Host
from zot.providers.model import refusal
from zot.text import json_bytes

PATIENCE = 10  # seconds
MAX_DETAILED = 32  # models of a local server that are asked about one by one
MAX_BYTES = 16 * 1024 * 1024
_NOT_FOR_CHAT = (
    r"embed|rerank|whisper|-tts|^tts|dall-e|moderation|realtime|transcribe|-audio|-image|sora|davinci|babbage"
)
_WHOLE_LIST = {"anthropic": "limit=1000", "gemini": "pageSize=1000"}
_WINDOWS = (
    *("loaded_context_length", "max_model_len", "max_input_tokens", "inputTokenLimit"),
    *("capabilities.limits.max_prompt_tokens", "context_length", "context_window"),
)
_OUTPUTS = (
    *("max_tokens", "outputTokenLimit", "capabilities.limits.max_output_tokens"),
    *("top_provider.max_completion_tokens", "max_completion_tokens"),
)
_PRICES = ("prompt", "completion", "input_cache_read", "input_cache_write")


class Inquiry:
    """Each question raises a `Failure` if the host will not answer it."""

    def __init__(self, host: Host, access: Access, connections: Connections) -> None:
        self._host, self._access, self._connections = host, access, connections
        self._dialect = dialect_of(host.dialect)(host, catalog.look_up(host.name, ""))

    async def models(self) -> dict[str, Row]:
        """The best guess for a default comes first."""
        url = self._dialect.url("/tags" if self._host.dialect == "ollama" else "/models")
        if whole := _WHOLE_LIST.get(self._host.dialect):
            url = url._replace(query="&".join(filter(None, (url.query, whole))))
        if self._host.name == "lmstudio":  # its own list has the windows, and says what is loaded
            with suppress(Failure):
                return dict(_rows(await self._ask(self._beside("/api/v0/models"))))
        rows = dict(_rows(await self._ask(url)))

        async def complete(id: str) -> None:
            with suppress(Failure):
                rows[id] |= await self.details(id)

        async with open_nursery() as nursery:
            for id in list(rows)[:MAX_DETAILED]:
                nursery.start_soon(complete, id)
        return dict(sorted(rows.items(), key=lambda item: not item[1].get("tools", True)))

    async def check_key(self) -> dict[str, Row]:
        if "openrouter" in self._host.quirks:
            await self._ask(self._dialect.url("/key"))
        return await self.models()

    async def details(self, model: str) -> Row:
        """What a local server tells of one model, and leaves out of its list."""
        if self._host.dialect == "ollama":
            return await self._from_ollama(model)
        if self._host.name != "llama.cpp":
            return {}
        properties = await self._ask(self._beside("/props"))
        window = _count(properties, "default_generation_settings.n_ctx")
        return _known(window=window, vision=_flag(_at(properties, "modalities.vision")))

    async def _from_ollama(self, model: str) -> Row:
        """The window is ours to set. A larger one that is loaded or configured stands, up to what the model has."""
        shown = await self._ask(self._dialect.url("/show"), {"model": model})
        facts = _at(shown, "model_info")
        trained = facts.get(f"{facts.get('general.architecture')}.context_length") if isinstance(facts, dict) else None
        sizes = [OLLAMA_WINDOW, *map(int, re.findall(r"(?m)^num_ctx\s+(\d{1,9})", str(_at(shown, "parameters"))))]
        for loaded in _list(await self._ask(self._dialect.url("/ps")), "models"):
            if _at(loaded, "name") in (model, f"{model}:latest"):
                sizes.append(_count(loaded, "context_length") or 0)
        row: Row = {"window": min(max(sizes), trained) if isinstance(trained, int) and trained > 0 else max(sizes)}
        if abilities := _list(shown, "capabilities"):
            row |= {
                "vision": "vision" in abilities,
                "reasoning": "thinking" in abilities,
                "tools": "tools" in abilities,
            }
        return row

    def _beside(self, path: str) -> SplitResult:
        url = self._dialect.url("")
        return url._replace(path=url.path.removesuffix("/v1") + path)

    async def _ask(self, url: SplitResult, question: object = None) -> object:
        body, credential = bytearray(), await self._access.fresh()
        with trio.move_on_after(PATIENCE):
            headers = self._dialect.headers(credential.secret, credential.source == LOGIN)
            async with self._connections.request(url, headers, [json_bytes(question)] if question else ()) as response:
                if response.status != 200:
                    raise await refusal(response, credential, self._host)
                async for chunk in response.aiter_stream():
                    body += chunk
                    if len(body) > MAX_BYTES:
                        raise Failure(f"{url.netloc} sent more than {MAX_BYTES >> 20} MiB about its models")
            try:
                return json.loads(body)
            except ValueError, RecursionError:
                raise Failure(f"{url.netloc} did not answer in JSON; check the base URL") from None
        raise Failure(f"{url.netloc} did not answer within {PATIENCE} s")


def _rows(answer: object) -> Iterator[tuple[str, Row]]:
    """Every host has its own names for the same few facts."""
    entries = _list(answer, "data") or _list(answer, "models")
    for entry in sorted(entries, key=lambda entry: _at(entry, "state") != "loaded"):
        id = next(filter(None, (_at(entry, key) for key in ("slug", "id", "name"))), None)
        if isinstance(id, str) and id.isprintable() and _can_work(id, entry):
            methods = _list(entry, "supportedGenerationMethods")
            yield id.removeprefix("models/") if methods else id, _row(entry)


def _can_work(id: str, entry: object) -> bool:
    """Whether it may be a model that chats and calls tools."""
    methods, parameters = _list(entry, "supportedGenerationMethods"), _list(entry, "supported_parameters")
    return not (
        re.search(_NOT_FOR_CHAT, id)
        or _at(entry, "remote_host")  # one of Ollama's cloud models, which must never become the default
        or _at(entry, "visibility") not in (None, "list")
        or _at(entry, "model_picker_enabled") is False
        or _at(entry, "policy.state") == "disabled"
        or (methods and "generateContent" not in methods)
        or (parameters and "tools" not in parameters)
    )


def _row(entry: object) -> Row:
    inputs = _list(entry, "architecture.input_modalities") or _list(entry, "input_modalities")
    parameters = _list(entry, "supported_parameters")
    sight = (_flag(_at(entry, f"capabilities.{key}")) for key in ("image_input.supported", "supports.vision"))
    row = _known(
        window=_count(entry, *_WINDOWS),
        max_output=_count(entry, *_OUTPUTS),
        vision="image" in inputs if inputs else next((flag for flag in sight if flag is not None), None),
        adaptive=_flag(_at(entry, "capabilities.thinking.types.adaptive.supported")),
    )
    if (parameters and "reasoning" not in parameters) or _at(entry, "thinking") is False:
        row["efforts"] = {}
    with suppress(TypeError, ValueError):
        rates = [round(1e6 * float(_at(entry, f"pricing.{name}") or 0), 6) for name in _PRICES]
        if any(rates) and all(0 <= rate < 1e6 for rate in rates) and parameters:  # others count in other units
            row["prices"] = [[0, *rates]]
    return row


def _known(**facts: object) -> Row:
    return {name: value for name, value in facts.items() if value is not None}


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _list(value: object, path: str) -> list[Any]:
    return found if isinstance(found := _at(value, path), list) else []


def _count(value: object, *paths: str) -> int | None:
    return next((found for path in paths if type(found := _at(value, path)) is int and found > 0), None)


def _flag(value: object) -> bool | None:
    return value if isinstance(value, bool) else None
