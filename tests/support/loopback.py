"""What the tests' HTTP servers share."""

import threading
from socketserver import ThreadingTCPServer


class _Listener(ThreadingTCPServer):  # HTTPServer looks up its own name, which can take half a minute on macOS
    daemon_threads = True
    request_queue_size = 256

    def handle_error(self, *_):
        """Clients hang up at any moment, on purpose."""


class Loopback:
    """Serves on a free port while it is entered. The handler finds it as `server.owner`."""

    def __init__(self, handler, tls=None):
        self._http = _Listener(("127.0.0.1", 0), handler)
        self._http.owner = self
        if tls:
            self._http.socket = tls.wrap_socket(self._http.socket, server_side=True)
        self.port = self._http.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()
