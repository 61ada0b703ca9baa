import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.program import ZOT
from tests.support.server import Reply, bash, say, use

EXAMPLES = Path(__file__).parents[2] / "examples"
CLIENTS = {
    sys.executable: [sys.executable, EXAMPLES / "rpc/client.py"],
    "node": ["node", EXAMPLES / "rpc/client.mjs"],
    "jq": ["sh", EXAMPLES / "rpc/client.sh"],
    "go": ["go", "run", EXAMPLES / "rpc/client.go"],
}


@pytest.mark.parametrize("needs", CLIENTS, ids=["python", "node", "shell", "go"])
def test_rpc_clients(zot, server, needs):
    if not shutil.which(needs):
        pytest.skip(f"{needs} is not installed")
    env = os.environ | {"ZOT_BINARY": ZOT, "ZOTCORE_RPC_TOKEN": "token"}
    server.script = [bash("touch made"), say("é ", "fin"), Reply(status=401, error="bad key")]
    argv = [*CLIENTS[needs], 'say "hi"', *zot.flags]
    good, bad = (subprocess.run(argv, cwd=zot.work, env=env, capture_output=True, text=True) for _ in range(2))
    assert (good.returncode, good.stdout) == (0, "é fin\n") and (zot.work / "made").exists()
    assert bad.returncode == 1 and "bad key" in bad.stderr


def test_the_sdk_program(zot, server):
    server.otherwise = lambda request: say(request.results[0]) if request.results else use("find", pattern="*")
    for name in "ab":
        (zot.work / name).mkdir()
        (zot.work / name / f"{name}.txt").touch()
    argv = [sys.executable, EXAMPLES / "sdk/survey.py", "what is here?", "a", "b", "--base-url", server.url]
    lines = subprocess.check_output(argv, cwd=zot.work, env=zot.env, text=True).splitlines()
    assert {"a: [find]", "a: a.txt", "b: b.txt"} <= set(lines)
