"""The real `zot web` on a free port, and a client of its socket."""

import hashlib
import itertools
import json
import secrets
import socket
from urllib.parse import urlencode, urlsplit

import httpx
from wsproto import ConnectionType, WSConnection
from wsproto import events as ws


class Web:
    def __init__(self, zot, *words, port=0):
        self.zot = zot
        self.child = zot.start("web", "--addr", f"127.0.0.1:{port}", *words)
        self.url = self.child.stdout.readline().decode().strip()
        assert self.url, self.child.stderr.read().decode()
        self.origin, _, self.token = self.url.partition("/?token=")
        self.port = urlsplit(self.url).port

    def connect(self, token=None, **query):
        return Socket(self.port, "/rpc?" + urlencode({"token": token or self.token, **query}))

    def follow(self, token=None, **query):
        """A client that has had its snapshot."""
        (client := self.connect(token, **query)).send("follow")
        client.snapshot = client.until("snapshot")[-1]
        client.session_id = client.snapshot["state"]["session_id"]
        client.until("response")
        return client

    def add_user(self, name, password="correct horse"):
        assert self.zot.command("web", "users", "add", name, stdin=f"{password}\n").returncode == 0

    def log_in(self, name, password="correct horse"):
        return self.http("POST", "/login", json={"name": name, "password": password})

    def guest(self, name):
        """The pass of a new account, which has no password: hashing one is slow."""
        path, token = self.zot.home / "web/users.json", secrets.token_hex()
        users = json.loads(path.read_text())["users"] if path.exists() else {}
        users[name] = {"id": token[:16], "passes": {hashlib.sha256(token.encode()).hexdigest(): 2**40}}
        (draft := path.with_suffix(".new")).write_text(json.dumps({"users": users}))
        draft.replace(path)
        return token

    def http(self, method, path, **options):
        options.setdefault("verify", self.origin.startswith("https"))  # loading the authorities is slow
        return httpx.request(method, self.origin + path, trust_env=False, timeout=60, **options)


class Socket:
    """`status` is 101 if the server took it."""

    def __init__(self, port, target, host=None, headers=()):
        self.socket, self.protocol = (
            socket.create_connection(("127.0.0.1", port), 60),
            WSConnection(ConnectionType.CLIENT),
        )
        self._ids, self._events = map(str, itertools.count(1)), self._read()
        self.socket.sendall(
            self.protocol.send(ws.Request(host or f"127.0.0.1:{port}", target, extra_headers=list(headers)))
        )
        self.status, self.close_code = getattr(next(self._events), "status_code", 101), None

    def send(self, type, **fields):
        self.socket.sendall(self.protocol.send(ws.Message(json.dumps({"type": type, **fields}))))

    def receive(self):
        """None once the server has closed it."""
        text = ""
        for event in self._events:
            if isinstance(event, ws.CloseConnection):
                self.close_code = event.code
                break
            if isinstance(event, ws.TextMessage):
                text += event.data
                if event.message_finished:
                    return json.loads(text)
        return None

    def until(self, type, **wanted):
        """The frames up to and including the next of that type, and with those values."""
        found = []
        while not found or found[-1] | wanted | {"type": type} != found[-1]:
            found.append(self.receive())
            assert found[-1], f"closed after {found}"
        return found

    def talk(self, type, **fields):
        """The frames up to and including the command's response."""
        self.send(type, id=(id := next(self._ids)), **fields)
        return self.until("response", id=id)

    def ask(self, type, **fields):
        return self.talk(type, **fields)[-1]

    def ok(self, type, **fields):
        assert (response := self.ask(type, **fields))["success"], response
        return response.get("data")

    def prompt(self, message, **fields):
        self.send("prompt", message=message, **fields)
        return self.until("done")

    def close(self):
        self.socket.close()

    def _read(self):
        while data := self.socket.recv(1 << 16):
            self.protocol.receive_data(data)
            yield from self.protocol.events()
