"""Reads the user's `models.json`: more providers, more models, and corrections to the catalog."""

from pathlib import Path
from typing import Any

from actors.failures import Failure
from zot.config.saved import read_object
from zot.fields import get
from zot.providers.catalog import LEVEL_WORDS, USUAL_EFFORTS, Row
from zot.providers.known import HOSTS, spelt
from zot.providers.tables import Engine, ProviderTable

_ENGINES: dict[str, Engine | None] = {
    "": None,
    **dict.fromkeys(("openai", "openai-completions", "openai-chat", "chat"), "openai"),
    **dict.fromkeys(("openai-responses", "responses"), "openai-responses"),
    **dict.fromkeys(("anthropic", "anthropic-messages", "messages"), "anthropic"),
    "google": "google",
    "ollama": "ollama",
}
MAX_AMOUNT = 1e9  # of tokens or dollars
_PRICES = ("priceInput", "priceOutput", "priceCacheRead", "priceCacheWrite")
_KEYS = {key.lower(): key for key in ("baseUrl", "contextWindow", "maxTokens", "reasoningLevelMap", *_PRICES)}


def read_models(path: Path, complaints: list[str]) -> tuple[dict[str, ProviderTable], dict[str, dict[str, Row]]]:
    """The providers, and the rows of their models. A provider that is wrongly written is left out, with a complaint.

    A fault that may hide a known provider's other address is a `Failure`, or its requests would go to the vendor.
    """
    providers, rows = {}, {}
    try:
        entries = get(found := read_object(path), "providers", dict[str, Any]())
        if found and "providers" not in found:
            complaints.append(f'{path} is not used; it must look like {{"providers": {{"NAME": {{…}}}}}}')
    except ValueError as error:
        raise Failure(f"{path}: {error}") from None
    for given, entry in entries.items():
        try:
            entry = _respelt(entry)
            if (api := get(entry, "api", "").strip().lower()) not in _ENGINES:
                raise ValueError(f"api must be one of: {', '.join(filter(None, _ENGINES))}")
            listed = map(_respelt, get(entry, "models", list[Any]()))
            chat = (model for model in listed if get(model, "type", "chat") == "chat")
            models = {_id(model): _row(model) for model in chat}
            table = ProviderTable(_ENGINES[api], get(entry, "baseUrl", ""))
        except ValueError as error:
            if spelt(given) in HOSTS and "baseUrl" in str(entry):
                raise Failure(f"{path}: under {given}, {error}") from None
            complaints.append(f"{path}: {given} is left out, as {error}")
        else:
            providers[spelt(given)], rows[spelt(given)] = table, models
    return providers, rows


def _respelt(entry: Any) -> Any:
    """`base_url` for `baseUrl` is an easy slip beside config.toml, and to ignore it would send requests elsewhere."""
    if not isinstance(entry, dict):
        return entry
    return {_KEYS.get(key.lower().replace("_", ""), key): value for key, value in entry.items()} | entry


def _id(model: object) -> str:
    if not (id := get(model, "id", "")):
        raise ValueError("every model needs an id")
    return id


def _row(model: dict[str, Any]) -> Row:
    row = {
        "window": int(_amount(model, "contextWindow")),
        "max_output": int(_amount(model, "maxTokens")),
        "base_url": get(model, "baseUrl", ""),
        "rates": {n: rate for n, name in enumerate(_PRICES) if (rate := _amount(model, name))},
    }
    row = {name: value for name, value in row.items() if value}
    if inputs := get(model, "input", list[str]()):
        row["vision"] = "image" in inputs
    if stated := get(model, "reasoningLevelMap", dict[str, Any]()):
        words = {
            ours: stated.get(ours, stated.get(word, USUAL_EFFORTS.get(ours))) for ours, word in LEVEL_WORDS.items()
        }
        row["efforts"] = {level: word for level, word in words.items() if isinstance(word, str)}
    if model.get("reasoning") is not None:
        row["reasoning"] = get(model, "reasoning", True)
    return row


def _amount(model: dict[str, Any], key: str) -> float:
    amount = model.get(key) or 0
    if not isinstance(amount, (int, float)) or not 0 <= amount < MAX_AMOUNT:
        raise ValueError(f"{key} must be a number")
    return amount
