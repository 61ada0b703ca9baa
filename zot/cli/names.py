"""The names that a shell can complete: the user's agents, models, chats, templates and settings."""

from typing import get_args

from actors.commands import Level
from actors.failures import Failure
from zot.config.options import Options
from zot.config.settings import Settings, load_settings


def names_of_kind(kind: str, typed: str) -> dict[str, str]:
    """Each with a summary. `kind` is a flag's name or a placeholder, in capitals. Broken settings give none."""
    try:
        options = Options()
        settings = load_settings(options.home)
        if kind == "TEMPLATE":
            from zot.display import one_line
            from zot.templates.library import Library

            return {f"@{name}": one_line(it.summary, 60) for name, it in Library(options, settings).named.items()}
        return dict.fromkeys(_names(kind, typed, options, settings), "")
    except Failure, OSError:
        return {}


def _names(kind: str, typed: str, options: Options, settings: Settings) -> list[str]:
    def own(table: str) -> list[str]:
        return list(settings.get(table, dict, {}))

    match kind:
        case "AGENT":
            return own("agents")
        case "REASONING":
            return list(get_args(Level)[1:])
        case "PROVIDER":
            from zot.providers.known import HOSTS

            return [*own("providers"), *HOSTS]
        case "MODEL":
            from zot.providers import catalog
            from zot.providers.known import HOSTS

            return [*own("models"), *(id for provider in HOSTS for id in catalog.ids(provider))]
        case "TOOLS":
            from zot.tools.builtin import NAMES

            *given, _ = typed.split(",")
            return [",".join((*given, name)) for name in NAMES if name not in given]
        case "CHAT":
            from zot.sessions.chats import chats

            return list(chats(options.store))
        case "KEY":
            from zot.config.schema import known_keys

            return list(known_keys(settings.user))
    return []
