"""What happens when zot has no credential: it looks for a server on this machine, and then asks."""

from typing import TYPE_CHECKING

from actors.failures import Failure
from actors.messages import ModelInfo
from zot.config.saved import remember
from zot.dialog import Dialog, Dismissed, Item

if TYPE_CHECKING:
    from zot.providers.hosts import Models

ADVICE = (
    "no API key, login or local server was found; run `zot auth login`, "
    "set ANTHROPIC_API_KEY, OPENAI_API_KEY or another provider's variable, or use --provider local"
)
WAYS = (
    Item("openai-codex", "Continue with ChatGPT", "use your plan; opens the browser"),
    Item("key", "Use an API key", "Anthropic, OpenAI, Google, OpenRouter and more"),
    Item("local", "Run a local model", "no account; asks before it downloads"),
)


async def get_started(models: Models, dialog: Dialog | None) -> None:
    """Give `models` its first one. Raises `Dismissed` if the person would rather leave."""
    wanted = models.options.model
    if found := await models.discover():
        having = (
            name for name in found if any(info.id.removesuffix(":latest") == wanted for info in models.listed(name))
        )
        await models.start_with(ModelInfo(next(having, found[0]), wanted), dialog)
        models.notify(f"no API key or login was found, so zot is using {models.first.key} on this machine")
        return None
    if not dialog:
        raise Failure(ADVICE)
    while True:
        way = await dialog.pick("Welcome to zot. How should it reach a model?", WAYS)
        try:
            await models.start_with(ModelInfo(await _set_up(models, dialog, way), wanted), dialog)
        except Dismissed:
            continue
        except Failure as error:
            await dialog.say(str(error))
        else:
            return remember(models.options.home, provider=models.first.provider, model=models.first.id)


async def _set_up(models: Models, dialog: Dialog, way: str) -> str:
    from zot.providers.logins.flows import log_in, pick_provider

    if way == "local":
        return way
    provider = await pick_provider(dialog, models.options.home, models.directory, plans=False) if way == "key" else way
    await log_in(dialog, models.options.home, models.directory, provider, by_key=way == "key")
    return provider
