"""A scripted model on loopback that speaks every dialect, and knows which requests a real provider would refuse."""

import itertools
import json
import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qsl

from tests.support.loopback import Loopback
from tests.support.rules import RULES
from tests.support.streams import STREAMS

ENDPOINTS = {
    "/messages": "anthropic",
    "/chat/completions": "chat",
    "/responses": "responses",
    ":streamGenerateContent": "gemini",
    "/api/chat": "ollama",
}
_numbers = itertools.count(1)


@dataclass
class Call:
    name: str
    arguments: dict | str  # a string goes out as it is
    id: str = field(default_factory=lambda: f"call_{next(_numbers)}")

    @property
    def raw(self):
        return self.arguments if isinstance(self.arguments, str) else json.dumps(self.arguments)


@dataclass
class Reply:
    text: list = field(default_factory=list)  # a delta each
    calls: list = field(default_factory=list)
    thought: str = ""
    input_tokens: int = 100
    cached: int = 0  # more of them
    stop: str = ""  # "length", or the wire's own word
    cut_after: int | None = None  # events before the connection drops
    error_after: int | None = None  # events before an overload error
    hang_after: int | None = None  # events before nothing but pings
    pace: float = 0
    status: int = 200
    error: str = ""
    headers: dict = field(default_factory=dict)
    raw: bytes | None = None  # the whole body


def say(*text, **options):
    return Reply(text=list(text), **options)


def use(name, /, **arguments):
    return Reply(calls=[Call(name, arguments)])


def bash(command, **more):
    return use("bash", command=command, **more)


def page(value, status=200):
    return Reply(raw=json.dumps(value).encode(), status=status)


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes
    port: int  # the client's, which tells connections apart
    arrived: float
    answered: float = 0

    @property
    def json(self):
        return json.loads(self.body.decode())

    @property
    def form(self):
        """The fields of a form, of a JSON body, or else of the query."""
        return (
            self.json if self.body[:1] == b"{" else dict(parse_qsl(self.body.decode() or self.path.partition("?")[2]))
        )

    @property
    def dialect(self):
        """None unless this asks a model for a reply."""
        return next((name for end, name in ENDPOINTS.items() if self.path.partition("?")[0].endswith(end)), None)

    @property
    def results(self):
        """The text of every tool result."""
        body = self.json
        if self.dialect == "responses":
            outputs = [item["output"] for item in body["input"] if item["type"] == "function_call_output"]
            return [output if isinstance(output, str) else output[0]["text"] for output in outputs]
        if self.dialect == "gemini":
            answers = (part.get("functionResponse") for content in body["contents"] for part in content["parts"])
            return [text for answer in answers if answer for text in answer["response"].values()]
        messages = body["messages"]
        if self.dialect != "anthropic":
            return [message["content"] for message in messages if message["role"] == "tool"]
        blocks = [block for message in messages for block in message["content"] if block["type"] == "tool_result"]
        return ["".join(part.get("text", "") for part in block["content"]) for block in blocks]

    def check(self):
        body = self.json
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        RULES[self.dialect](body)


class Server(Loopback):
    """Answers with the next of `script`, and then with "done". An item may be a function of the request.

    Requests that are not for a model are `visits`, and get the `pages` at their paths: JSON, a reply or a function.
    """

    def __init__(self, tls=None):
        self.script, self.requests = [], []
        self.pages, self.visits = {}, []
        self.otherwise = lambda request: say("done")
        self.closing = threading.Event()
        super().__init__(_Handler, tls)

    def __exit__(self, *_):
        self.closing.set()
        super().__exit__()

    @property
    def last(self):
        return self.requests[-1]

    def answer(self, request):
        if not request.dialect:
            self.visits.append(request)
            found = self.pages.get(request.path.partition("?")[0], Reply(status=404, error="no such page"))
            found = found(request) if callable(found) else found
            return found if isinstance(found, Reply) else page(found)
        self.requests.append(request)
        reply = self.script.pop(0) if self.script else self.otherwise
        return reply(request) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_POST(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        if len(body) < int(self.headers.get("content-length", 0)):  # the client was killed as it sent this
            return None
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, self.client_address[1], time.perf_counter())
        reply = self.server.owner.answer(request)
        if reply.status == 200 and reply.raw is None:
            return self._stream(reply, request)
        body = json.dumps({"error": {"message": reply.error}}).encode() if reply.raw is None else reply.raw
        self._head(reply.status, {"content-length": len(body), **reply.headers})
        request.answered = time.perf_counter()
        return self.wfile.write(body)

    do_GET = do_POST

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _stream(self, reply, request):
        events = list(STREAMS[request.dialect](reply))
        if reply.error_after is not None:
            error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
            events[reply.error_after :] = [f"{'' if request.dialect == 'ollama' else 'data: '}{json.dumps(error)}\n\n"]
        chunks = [_chunk(event) for event in events[: reply.cut_after][: reply.hang_after]]
        self.close_connection = reply.cut_after is not None or reply.hang_after is not None
        chunks += [] if self.close_connection else [b"0\r\n\r\n"]
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for chunk in chunks if reply.pace else [b"".join(chunks)]:
            if reply.pace:
                time.sleep(reply.pace)
            request.answered = time.perf_counter()
            self.wfile.write(chunk)
        while reply.hang_after is not None and not self.server.owner.closing.wait(0.05):
            self.wfile.write(_chunk(': ping\n\nevent: ping\ndata: {"type": "ping"}\n\n'))


def _chunk(text):
    return b"%x\r\n%s\r\n" % (len(text.encode()), text.encode())


def said(request):
    return [b["text"] for m in request.json["messages"] for b in m["content"] if b["type"] == "text"]


def images_in(request):
    return [b for m in request.json["messages"] for b in m["content"] if b["type"] == "image"]
