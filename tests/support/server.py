"""A scripted model on loopback that speaks both dialects, and knows which requests a real provider would refuse."""

import itertools
import json
import re
import socket
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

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


def anthropic_events(reply):
    def event(kind, **data):
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **data})}\n\n"

    blocks = []
    if reply.thought:
        deltas = [
            {"type": "thinking_delta", "thinking": reply.thought},
            {"type": "signature_delta", "signature": "SIG"},
        ]
        blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    if reply.text:
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": text} for text in reply.text]))
    for call in reply.calls:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in _pieces(call.raw)]
        blocks.append(({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas))
    yield event("message_start", message={"usage": {"input_tokens": reply.input_tokens, "output_tokens": 1}})
    for index, (block, deltas) in enumerate(blocks):
        yield event("content_block_start", index=index, content_block=block)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)
    stop = {"length": "max_tokens"}.get(reply.stop, reply.stop) or ("tool_use" if reply.calls else "end_turn")
    yield event("message_delta", delta={"stop_reason": stop}, usage={"output_tokens": 10})
    yield event("message_stop")


def chat_events(reply):
    def chunk(delta, finish=None):
        return f"data: {json.dumps({'choices': [{'index': 0, 'delta': delta, 'finish_reason': finish}]})}\n\n"

    yield chunk({"role": "assistant", "content": None})
    if reply.thought:
        yield chunk({"reasoning_content": reply.thought})
    yield from (chunk({"content": text}) for text in reply.text)
    for index, call in enumerate(reply.calls):
        yield chunk({"tool_calls": [{"index": index, "id": call.id, "function": {"name": call.name}}]})
        for piece in _pieces(call.raw):
            yield chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    yield chunk({}, reply.stop or ("tool_calls" if reply.calls else "stop"))
    usage = {"prompt_tokens": reply.input_tokens, "completion_tokens": 10}
    yield f"data: {json.dumps({'choices': [], 'usage': usage})}\n\ndata: [DONE]\n\n"


def _pieces(text, size=64):
    return [text[at : at + size] for at in range(0, len(text), size)]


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
    def results(self):
        """The text of every tool result."""
        messages = self.json["messages"]
        if self.path.endswith("/chat/completions"):
            return [message["content"] for message in messages if message["role"] == "tool"]
        blocks = [block for message in messages for block in message["content"] if block["type"] == "tool_result"]
        return ["".join(part.get("text", "") for part in block["content"]) for block in blocks]

    def check(self):
        body = self.json
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
        assert body["messages"][-1]["role"] != "assistant"
        (_check_chat if "/chat/completions" in self.path else _check_anthropic)(body)


def _check_anthropic(body):
    waiting, seen = [], set()
    assert json.dumps(body).count('"cache_control": {') <= 4
    for role, run in itertools.groupby(body["messages"], lambda message: message["role"]):
        run = list(run)
        assert all(message["content"] for message in run)
        blocks = [block for message in run for block in message["content"]]
        assert all(block["text"].strip() for block in blocks if block["type"] == "text")
        assert all(block["signature"] for block in blocks if block["type"] == "thinking")
        assert [block.get("tool_use_id") for block in blocks[: len(waiting)]] == waiting
        assert all(block["type"] != "tool_result" for block in blocks[len(waiting) :])
        calls = [block for block in blocks if block["type"] == "tool_use"]
        for call in calls:
            assert role == "assistant" and isinstance(call["input"], dict)
            assert re.fullmatch(r"[\w-]{1,64}", call["id"], re.ASCII) and call["id"] not in seen
            seen.add(call["id"])
        waiting = [call["id"] for call in calls]
    assert not waiting


def _check_chat(body):
    waiting = []
    assert body.get("tools") != []
    for message in body["messages"]:
        if message["role"] == "tool":
            assert message["tool_call_id"] == waiting.pop(0) and isinstance(message["content"], str)
            continue
        assert not waiting and (message["content"] or message.get("tool_calls"))
        assert all(isinstance(json.loads(c["function"]["arguments"]), dict) for c in message.get("tool_calls", ()))
        waiting = [call["id"] for call in message.get("tool_calls", ())]
    assert not waiting


class Server:
    """Answers with the next of `script`, and then with "done". An item may be a function of the request."""

    def __init__(self, tls=None):
        self.script, self.requests = [], []
        self.otherwise = lambda request: say("done")
        self.closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._http.request_queue_size = 256
        self._http.server_bind()
        self._http.server_activate()
        self._http.owner, self._http.handle_error = self, lambda *_: None
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.port = self._http.server_port
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def last(self):
        return self.requests[-1]

    def answer(self, request):
        self.requests.append(request)
        reply = self.script.pop(0) if self.script else self.otherwise
        return reply(request) if callable(reply) else reply


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_POST(self):
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        body = self.rfile.read(int(self.headers["content-length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, body, self.client_address[1], time.perf_counter())
        reply = self.server.owner.answer(request)
        if reply.status == 200 and reply.raw is None:
            return self._stream(reply, request)
        body = json.dumps({"error": {"message": reply.error}}).encode() if reply.raw is None else reply.raw
        self._head(reply.status, {"content-length": len(body), **reply.headers})
        request.answered = time.perf_counter()
        return self.wfile.write(body)

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _stream(self, reply, request):
        events = list((chat_events if "/chat/completions" in self.path else anthropic_events)(reply))
        if reply.error_after is not None:
            error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
            events[reply.error_after :] = [f"data: {json.dumps(error)}\n\n"]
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
