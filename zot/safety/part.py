"""The tool policy and the jail."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from actors.commands import Prompt
from actors.failures import Refused, ToolError
from actors.ports import Guard, Invocation, Tool
from zot.config.settings import Layer
from zot.dialog import Dialog, Slash
from zot.parts import Part, Site
from zot.tools.search import Find, Grep

if TYPE_CHECKING:
    from zot.safety.policy import Policy
    from zot.safety.warden import Warden

STAND_INS = ("mcp_find", "mcp_call")  # they reach only tools that are offered, and those are judged by their own names
_NETWORK = {"": None, "online": True, "offline": False}


class Safety(Part, Guard):
    def __init__(self, site: Site) -> None:
        self._site = site
        self._disabled = self._wanted = False
        self._policy: Policy | None = None
        self._warden: Warden | None = None
        self.guards = [self]
        self.commands = [
            Slash("jail", "Confine the tools to this folder", self._jail, "[offline|online]", ("offline", "online")),
            Slash("unjail", "Lift the jail", self._unjail),
        ]

    async def reload(self) -> None:
        options, settings = self._site.options, self._site.settings
        self._disabled = any(_disables_tools(layer, options.agent) for layer in settings.layers)
        keys = ("tool_policy",), ("agents", options.agent, "tool_policy")
        if any(layer.get(key, dict) for layer in settings.layers for key in keys):
            from zot.safety.policy import load_policy

            self._policy = load_policy(settings, options.agent)
        else:
            self._policy = None
        shell_hidden = options.tools is None and self._policy and not self._offers("bash") and self._offers("read")
        self.tools = [Grep(self._site.workspace), Find(self._site.workspace)] if shell_hidden else []
        if options.zotfile:  # its ceiling is its jail, and has taken the jail's settings in
            return
        before, implied = self._wanted, options.jail_network is False or any(settings.each("jail.enabled", bool))
        self._wanted = implied if options.jail is None else options.jail
        if options.jail_network is False and not self._wanted:
            raise Refused("only the jail can cut the network; leave out --no-jail")
        if self._site.workspace.jail:
            self._lock()
        elif self._wanted and not before:
            for line in self._lock().shortfalls():
                self._site.notify(line)

    def offers(self, tool: Tool) -> bool:
        return self._offers(tool.spec.name)

    def _offers(self, name: str) -> bool:
        policy = self._policy
        if self._disabled or policy is None or name in STAND_INS:
            return not self._disabled
        return not policy.bars(name) and (self._site.options.confirm or policy.lists(name))

    async def review(self, invocation: Invocation) -> None:
        name, workspace = invocation.call.name, self._site.workspace
        granted = name in STAND_INS and not invocation.external
        if self._policy and not granted:
            verdict = self._policy.judge(name, invocation.arguments, workspace.cwd, workspace.shell)
            if verdict.outside and not self._site.options.confirm:
                allowed = self._policy.describe(name)
                raise ToolError(f"the user's policy does not allow {verdict.outside}; it allows: {allowed}")
            if verdict.outside or verdict.doubt:
                invocation.approved, invocation.doubt = False, invocation.doubt or verdict.doubt
            granted = verdict.granted
        invocation.approved |= granted and not invocation.doubt
        if self._warden:
            self._warden.review(invocation, granted)

    async def after_tool(self, invocation: Invocation) -> None:
        if self._warden:
            self._warden.look_for_triggers()

    async def after_prompt(self, prompt: Prompt) -> None:
        if self._warden:
            self._warden.look_for_triggers()

    def close(self) -> None:
        if self._warden:
            self._warden.close()

    def _lock(self, network: bool | None = None) -> Warden:
        from zot.safety.warden import Warden

        self._warden = self._warden or Warden(self._site)
        self._warden.lock(network)
        self.tags, self.instructions = self._warden.tags, self._warden.instructions
        return self._warden

    async def _jail(self, dialog: Dialog, words: str) -> None:
        if words not in _NETWORK:
            raise Refused("say /jail, /jail offline or /jail online")
        lines = self._lock(_NETWORK[words]).describe()
        if free := self._site.jobs.begun(jailed=False):
            lines.append(f"These began before the jail and go on outside it (see /jobs): {'; '.join(free)}")
        await dialog.say("\n".join(lines))

    async def _unjail(self, dialog: Dialog, words: str) -> None:
        if not (self._warden and self._site.workspace.jail):
            raise Refused("there is no jail to lift")
        self._warden.unlock()
        self.tags, self.instructions = (), ""
        held = self._site.jobs.begun(jailed=True)
        await dialog.say("The jail is lifted." + f" These stay in it: {'; '.join(held)}" * bool(held))


def _disables_tools(layer: Layer, agent: str) -> bool:
    own = layer.get(("agents", agent, "disable_tools"), bool)
    return bool(layer.get("disable_tools", bool) if own is None else own)


@asynccontextmanager
async def open_safety(site: Site) -> AsyncIterator[Part]:
    safety = Safety(site)
    try:
        await safety.reload()
        yield safety
    finally:
        safety.close()
