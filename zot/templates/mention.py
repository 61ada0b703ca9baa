"""A one-shot that starts with `@name`."""

from attrs import evolve

from actors.failures import Failure
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.config.trust import is_trusted
from zot.templates.library import Library, Template


async def claim(options: Options, words: str) -> tuple[Options, str, Template | None]:
    """The options with the template in force, the other words, and that template. Unknown names stay words."""
    trusted = await is_trusted(options, None, [])  # the session gives the notices
    settings = load_settings(options.home, options.cwd / ".zot" if trusted else None)
    mention, *rest = words.split(maxsplit=1)
    library = Library(options, settings)
    if not (template := library.named.get(name := mention[1:].lower())):
        if name in library.broken:
            raise Failure(library.broken[name])
        return options, words, None
    tools = () if template.disable_tools and options.tools is None else options.tools
    return evolve(options, template=name, tools=tools), "".join(rest), template
