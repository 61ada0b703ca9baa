"""Chromium, a person's window on the page, and a line to the server that can be cut."""

import shutil
import socket
import threading
from contextlib import contextmanager, suppress

from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
FLAGS = [*QUIET, "--disable-gpu", "--no-first-run", "--use-fake-device-for-media-stream"]
DESKTOP = {"viewport": {"width": 1280, "height": 860}}
PHONE = {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True}
PATIENCE = 60_000  # milliseconds


@contextmanager
def open_browser(*flags):
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=[*FLAGS, *flags])


class Window:
    def __init__(self, context):
        context.set_default_timeout(PATIENCE)
        self.page, self.requests, self.faults = context.new_page(), [], []
        self.page.on("request", lambda request: self.requests.append(request.url))
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("console", lambda line: "Content Security" in line.text and self.faults.append(line.text))
        self._devtools = context.new_cdp_session(self.page)
        self.editor = self.page.get_by_role("textbox", name="Message")
        self.transcript, self.replies = self("#transcript"), self(".reply .markdown")

    def __call__(self, selector, **filters):
        return self.page.locator(selector, **filters)

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def ready(self):
        expect(self("#context")).not_to_be_empty()
        return self

    def reload(self):
        self.page.reload()
        self.ready()

    def wipe(self):
        """Leave the page, and forget all about it."""
        for other in self.page.context.pages[1:]:
            other.close()
        origin = self.page.evaluate("sessionStorage.clear(), origin")  # another server may get the same port
        self.page.goto("about:blank")
        self._devtools.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "local_storage"})
        self.requests.clear()
        self.faults.clear()

    def send(self, text):
        self.editor.fill(text)
        self("#send").click()

    def talk(self, text, answer="done"):
        """Send, and wait for the turn to end."""
        self.send(text)
        expect(self(".prompt").last).to_have_text(text)
        expect(self("#transcript > :last-child")).to_contain_text(answer)
        expect(self.button("Stop")).to_be_hidden()

    def answer(self, text):
        """The question in the dialog."""
        self("dialog input").fill(text)
        self.page.keyboard.press("Enter")

    @property
    def session_id(self):
        return self.page.evaluate("location.hash").removeprefix("#session_id=")


class Line:
    """Passes connections on to the server while it `is_up`. While it `is_deaf`, what the browser sends is lost."""

    def __init__(self, web):
        self._listener, self._port, self._sockets = socket.create_server(("127.0.0.1", 0)), web.port, []
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/?token={web.token}"
        self.is_up, self.is_deaf = True, False
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self.is_up = False
        while self._sockets:
            _hang_up(self._sockets.pop())
        self.is_deaf = False

    def close(self):
        self.cut()
        _hang_up(self._listener)

    def _accept(self):
        with suppress(OSError):
            while near := self._listener.accept()[0]:
                if not self.is_up:
                    near.close()
                    continue
                self._sockets += [near, far := socket.create_connection(("127.0.0.1", self._port))]
                for ends in ((near, far, True), (far, near, False)):
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink, is_outward):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                if not (is_outward and self.is_deaf):
                    sink.sendall(data)
        _hang_up(sink)


def _hang_up(end):
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
    end.close()
