"""An MCP server with a handshake, whose habits a test chooses. As a program, it serves stdio."""

import json
import os
import sys
import threading
import time
from pathlib import Path

ANYTHING = {"type": "object", "properties": {}}


def text(words):
    return {"content": [{"type": "text", "text": words}]}


class Fake:
    """`tools` are names or whole listings. One that has no method here says what it was called with."""

    def __init__(self, tools=("echo",), page=1000, record=None, **habits):
        self.tools = [{"name": tool, "inputSchema": ANYTHING} if isinstance(tool, str) else tool for tool in tools]
        self.page, self.record, self.habits, self.heard = page, record, habits, []

    def answer(self, message, emit):
        self.heard.append(message)
        if self.record:
            with open(self.record, "a") as file:
                file.write(json.dumps(message) + "\n")
        if "id" not in message or "method" not in message:
            return
        method, params = message["method"], message.get("params", {})
        if method == "initialize":
            about = {"protocolVersion": self.habits.get("version", "2025-06-18"), "capabilities": {"tools": {}}}
            outcome = {"result": about | {"instructions": self.habits.get("instructions")}}
        elif method == "tools/list":
            start = int(params.get("cursor", 0))
            more = {"nextCursor": str(start + self.page)} if start + self.page < len(self.tools) else {}
            outcome = {"result": {"tools": self.tools[start : start + self.page], **more}}
        elif method == "tools/call":
            outcome = getattr(self, f"tool_{params['name']}", self.tool_echo)(params, emit)
        elif self.habits.get("strangers") == "die":
            os._exit(1)
        else:
            outcome = self.habits.get("strangers") != "ignore" and {"error": {"code": -32601, "message": "what?"}}
        if outcome:
            emit({"jsonrpc": "2.0", "id": message["id"], **outcome})

    def tool_echo(self, params, emit):
        return {"result": text(f"{params['name']} {json.dumps(params['arguments'])}")}

    def tool_give(self, params, emit):
        return params["arguments"]

    def tool_about(self, params, emit):
        return {"result": text(json.dumps({"pid": os.getpid(), "cwd": os.getcwd(), "env": dict(os.environ)}))}

    def tool_flood(self, params, emit):
        return {"result": text("".join(f"line {number}\n" for number in range(params["arguments"]["lines"])))}

    def tool_hang(self, params, emit):
        progress = {"progressToken": params["_meta"]["progressToken"], "progress": 1, "total": 2}
        emit({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress})

    def tool_die(self, params, emit):
        sys.exit("RuntimeError: out of luck")

    def tool_grow(self, params, emit):
        self.tools.append({"name": "grown", "description": "A late arrival", "inputSchema": ANYTHING})
        emit({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"})
        return {"result": text("grew")}

    def tool_ask(self, params, emit):
        """It answers with what it is told."""
        schema = {"properties": {"name": {"type": "string"}, "seats": {"type": "integer", "default": 2}}}
        emit({"id": "form", "method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": schema}})
        return {"result": text(json.dumps(json.loads(sys.stdin.readline()).get("result")))}

    def tool_pester(self, params, emit):
        for method in ("ping", "roots/list"):
            emit({"jsonrpc": "2.0", "id": method, "method": method})
        return {"result": text("asked")}


if __name__ == "__main__":
    fake = Fake(**json.loads(Path(sys.argv[1]).read_text()))
    print("Welcome to a server that prints a banner", flush=True)
    while (gate := fake.habits.get("gate")) and not os.path.exists(gate):
        time.sleep(0.01)
    for line in sys.stdin:
        fake.answer(json.loads(line), lambda message: print(json.dumps(message), flush=True))
    if fake.habits.get("lingers"):
        threading.Event().wait()
