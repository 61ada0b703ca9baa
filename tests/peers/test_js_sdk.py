"""Opt-in: set ZOT_TEST_JS_SDK to a checkout of github.com/patriceckhart/zot-sdk-javascript."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.program import ZOT
from tests.support.server import bash, say

SDK = os.environ.get("ZOT_TEST_JS_SDK")
PROGRAM = """
const { createZotClient } = await import(process.argv[1]);
const zot = await createZotClient({
  provider: "anthropic", model: "claude-opus-4-5", baseUrl: process.argv[2], cwd: process.cwd(), apiKey: "key",
  systemPrompt: "Be brief.", appendSystemPrompt: ["-one", "two"], reasoning: "maximum", maxSteps: 9,
  tools: ["read", "bash"], rpcToken: "token", env: { ZOTCORE_RPC_TOKEN: "token" },
});
const seen = { hello: (await zot.hello()).protocol_version, ping: await zot.ping() };
seen.text = (await zot.prompt("one")).text;
for await (const event of zot.promptStream("two")) {
  if (event.type === "tool_progress") {
    seen.busy = await zot.clear().catch((error) => error.message.slice(0, 13));
    await zot.abort();
  }
  seen.reason = event.reason;
}
seen.summary = await zot.compact();
seen.first = (await zot.getMessages())[0].content[0].text.slice(0, 18);
seen.listed = (await zot.getModels()).some((model) => model.id === "claude-haiku-4-5");
await zot.setModel("claude-haiku-4-5");
await zot.clear();
const { model, message_count, busy } = await zot.getState();
seen.state = [model, message_count, busy];
zot.close();
console.log(JSON.stringify(seen));
"""


@pytest.mark.skipif(not SDK, reason=__doc__)
def test_all_of_its_api_works_unchanged(zot, server):
    server.script = [say("Hello ", "there"), bash("echo began; sleep 99"), say("SUMMARY")]
    argv = ["node", "--input-type=module", "-e", PROGRAM, Path(SDK, "dist/index.js").resolve().as_uri(), server.url]
    assert json.loads(subprocess.check_output(argv, cwd=zot.work, env=zot.env | {"ZOT_BINARY": ZOT})) == {
        "hello": 1,
        "ping": {"pong": True},
        "text": "Hello there",
        "busy": "agent is busy",
        "reason": "aborted",
        "summary": "SUMMARY",
        "first": "## Context Summary",
        "listed": True,
        "state": ["claude-haiku-4-5", 0, False],
    }
