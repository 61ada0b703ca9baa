"""A packaged agent that is ready to run, and what that changes in a run's options."""

from contextlib import suppress
from pathlib import Path

from attrs import evolve

from actors.failures import Failure, ToolError
from actors.values import frozen
from zot.config.agents import apply_settings
from zot.config.options import Options, Packaged
from zot.config.settings import load_settings
from zot.config.trust import is_trusted
from zot.providers.choice import choose
from zot.providers.hosts import open_directory
from zot.safety.confinement import real
from zot.sessions.shelves import agent_shelf
from zot.tools import processes
from zot.zotfile.allowlist import check_command
from zot.zotfile.bundle import Bundle
from zot.zotfile.grant import Grant, settle
from zot.zotfile.manifest import Manifest
from zot.zotfile.requirements import check_machine, fitting_model


@frozen
class PackagedAgent(Packaged):
    bundle: Bundle
    grant: Grant
    command: str
    model_is_named: bool

    @property
    def name(self) -> str:
        return self.bundle.manifest.name

    @property
    def skills(self) -> Path:
        return self.bundle.tree.root / "skills"

    @property
    def persona(self) -> str:
        text = self.bundle.persona.replace("${workspace}", str(self.grant.workspace))
        return text.replace("${agent_data}", str(self.grant.data))

    def may_read(self, path: Path) -> bool:
        return self.grant.scope.may_read(real(path))

    def applied_to(self, options: Options) -> Options:
        """No MCP server is started, as none of their tools could be offered."""
        replaced = self.bundle.manifest.replaces_prompt and options.system_prompt is None
        prompt = self.persona if replaced else options.system_prompt
        shelf = agent_shelf(options.home, self.name)
        return evolve(options, zotfile=self, shelf=shelf, system_prompt=prompt, mcp=False)


async def prepare(bundle: Bundle, given: Options, command: str, may_be_unconfined: bool) -> PackagedAgent:
    """Raise now, before the user is asked, all that would keep the agent from starting."""
    check_machine(manifest := bundle.manifest)
    settings = load_settings(given.home, given.cwd / ".zot" if await is_trusted(given, None, []) else None)
    options = apply_settings(given, settings, [])
    grant = settle(manifest, options, settings, may_be_unconfined)
    _check_pre(manifest, options)
    async with open_directory(options, settings, []) as models:
        usual = None
        with suppress(Failure):  # the session asks for a missing key, or starts a local model, and chooses then
            if choice := choose(models.directory, options, settings, None, []):
                models.direct(choice.provider, choice.base_url, options.api_key)
                usual = models.find(choice.provider, choice.id).info
        if usual:
            fitting_model(manifest, models, usual, bool(given.model))
    return PackagedAgent(bundle, grant, command, bool(given.model))


def _check_pre(manifest: Manifest, options: Options) -> None:
    asked = manifest.permissions
    if manifest.pre.startswith("!") and asked.shell == "none":
        raise Failure(f"{manifest.name} starts with a command (entry.pre), but its permissions give it no shell")
    if manifest.pre.startswith("!") and asked.shell == "allowlist":
        try:
            check_command(manifest.pre[1:], asked.programs, options.shell or processes.shell())
        except ToolError as error:
            raise Failure(f"entry.pre: {error}") from None
