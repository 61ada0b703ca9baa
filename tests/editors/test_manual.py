"""The editors' settings in the manual name a command that serves the protocol."""

import json
import re

from tests.support.manual import example, in_shell

PAGE = "docs/editors.md"


def test_the_command_in_the_settings_answers(zot):
    zed = json.loads(example(PAGE, "agent_servers"))["agent_servers"]["zot"]
    neovim = json.loads("[" + re.search(r"default = {(.*?)}", example(PAGE, "codecompanion"))[1] + "]")
    assert neovim == [zed["command"], *zed["args"]]
    hello = {"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"protocolVersion": 1}}
    answer = json.loads(in_shell(zot, " ".join(neovim), json.dumps(hello) + "\n").stdout)
    assert answer["result"]["agentInfo"]["name"] == "zot"
