"""Stands in for llama-server: it notes how it was started, is slow to load, and passes requests on to $UPSTREAM."""

import json
import os
import sys
import urllib.request
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer

with open(os.environ["STARTS"], "a") as starts:
    print(json.dumps({"pid": os.getpid(), "argv": sys.argv[1:]}), file=starts)
if "--fail" in sys.argv:
    sys.exit("0.00.008 E llama_model_load: error loading model: unknown architecture\nmain: exiting")
loading = [True, True]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/health":
            self.answer(503 if loading and loading.pop() else 200, b'{"status": "ok"}')
        else:
            self.answer(200, b'{"default_generation_settings": {"n_ctx": 8192}}')

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.answer(200, urllib.request.urlopen(os.environ["UPSTREAM"] + self.path, body).read())

    def answer(self, status, body):
        allowed = self.path == "/health" or self.headers["authorization"] == f"Bearer {os.environ['LLAMA_API_KEY']}"
        self.send_response(status if allowed else 401)
        self.end_headers()
        self.wfile.write(body)


ThreadingTCPServer.daemon_threads = ThreadingTCPServer.allow_reuse_address = True
ThreadingTCPServer(("127.0.0.1", int(sys.argv[sys.argv.index("--port") + 1])), Handler).serve_forever()
