"""Drive `zot rpc` from Python, with the standard library alone.

python client.py "PROMPT" [zot's flags]
"""

import json
import os
import subprocess
import sys


def main() -> int:
    prompt, *flags = sys.argv[1:]
    argv = [os.environ.get("ZOT_BINARY", "zot"), "rpc", *flags]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as zot:
        hello = {"id": "1", "type": "hello", "token": os.environ.get("ZOTCORE_RPC_TOKEN")}
        for command in hello, {"id": "2", "type": "prompt", "message": prompt}:
            zot.stdin.write(json.dumps(command).encode() + b"\n")
        zot.stdin.flush()

        for line in zot.stdout:
            match frame := json.loads(line):
                case {"type": "text_delta", "delta": text}:
                    print(text, end="", flush=True)
                case {"type": "tool_call", "name": name}:
                    print(f"[{name}]", file=sys.stderr)
                case {"type": "retry", "error": error}:
                    print(f"\n[starting again: {error}]")
                case {"type": "response", "success": False} | {"type": "done"}:
                    print()
                    if "error" in frame:
                        print(frame["error"], file=sys.stderr)
                    return 0 if frame.get("reason") == "end" else 1
    return 1


if __name__ == "__main__":
    sys.exit(main())
