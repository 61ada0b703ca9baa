import hashlib
import json
import re
import sys
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from tests.support.loopback import Loopback


@contextmanager
def serving(answer):
    """`answer` maps a request to a status, headers and a body. Yields the port."""

    class Handler(BaseHTTPRequestHandler):
        def log_message(self, *_):
            pass

        def do_GET(self):
            status, headers, body = answer(self)
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            for name, value in {"content-length": len(body), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body)

    with Loopback(Handler) as http:
        yield http.port


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda answer: stack.enter_context(serving(answer))


class Hub:
    """One repository, whose files lie on a second host."""

    def __init__(self, serve):
        self.files = {"model-Q4_K_M.gguf": b"GGUF" + bytes(range(256)) * 400, "model-Q8_0.gguf": b"GGUF8"}
        self.repository = "maker/model-GGUF"  # a pattern
        self.allowances = []  # for each answer, the bytes after which its connection drops
        self.starts, self.tokens = [], []
        self.ranges, self.damage = True, b""
        self._store = f"http://127.0.0.1:{serve(self._deliver)}"
        self.url = f"http://127.0.0.1:{serve(self._describe)}"

    def _describe(self, request):
        self.tokens.append(("hub", request.headers["authorization"]))
        if re.fullmatch(rf"/api/models/{self.repository}\?blobs=true", request.path):
            rows = [
                {"rfilename": name, "lfs": {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}}
                for name, data in self.files.items()
            ]
            return 200, {}, {"sha": "c0ffee", "siblings": [{"rfilename": "README.md"}, *rows]}
        if found := re.fullmatch(f"/{self.repository}/resolve/c0ffee(/.*)", request.path):
            return 302, {"location": self._store + found[1]}, b""
        return 401, {}, {"error": "Invalid username or password."}

    def _deliver(self, request):
        self.tokens.append(("store", request.headers["authorization"]))
        data = self.damage + self.files[request.path[1:]][len(self.damage) :]
        start = int(re.sub(r"\D", "", request.headers["range"] or "0")) if self.ranges else 0
        self.starts.append(start)
        headers = {"content-range": f"bytes {start}-{len(data) - 1}/{len(data)}"} if start else {}
        allowance = self.allowances.pop(0) if self.allowances else None
        return 206 if start else 200, {**headers, "content-length": len(data) - start}, data[start:][:allowance]


@pytest.fixture
def hub(serve, monkeypatch):
    hub = Hub(serve)
    monkeypatch.setenv("HF_ENDPOINT", hub.url)
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    return hub


class Llama:
    def __init__(self, root, upstream):
        self.model, self._starts, program = root / "tiny.gguf", root / "starts", root / "llama-server"
        self.model.write_bytes(b"GGUF")
        exports = f"STARTS='{self._starts}' UPSTREAM='{upstream}'"
        script = Path(__file__).with_name("stand_in.py")
        program.write_text(f"#!/bin/sh\n{exports} exec '{sys.executable}' -I '{script}' \"$@\"\n")
        program.chmod(0o755)
        self.settings = root / "home/config.toml"
        self.settings.parent.mkdir(exist_ok=True)
        self.settings.write_text(f"[local]\nserver = '{program}'\n")

    def set(self, line):
        self.settings.write_text(f"{self.settings.read_text()}{line}\n")

    @property
    def starts(self):
        return [json.loads(line) for line in self._starts.read_text().splitlines()] if self._starts.exists() else []


@pytest.fixture
def llama(tmp_path, server):
    return Llama(tmp_path, server.url)
