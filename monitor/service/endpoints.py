"""/metrics, /healthz and /readyz."""

import socket
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any
from urllib.parse import urlsplit

from prometheus_client import generate_latest
from prometheus_client.core import Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector

from monitor.errors import MonitorError
from monitor.service.health import Status


class _Snapshot(Collector):
    def __init__(self, status: Status) -> None:
        self._status = status

    def collect(self) -> Iterator[Metric]:
        return iter(self._status.metrics)


class _Server(ThreadingTCPServer):
    """Not http.server's own, which looks its name up in DNS before it serves."""

    daemon_threads = True
    # On Windows this would let two services take one port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(self, host: str, port: int, status: Callable[[], Status]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.status = status
        super().__init__((host, port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A scraper that hangs up is not worth a traceback."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 10

    def do_GET(self) -> None:
        path, status = urlsplit(self.path).path, self.server.status()
        if path == "/metrics":
            self._answer(200, generate_latest(_Snapshot(status)), CONTENT_TYPE_PLAIN_0_0_4)
        elif path == "/healthz":
            self._answer(*((200, b"ok\n") if status.alive else (503, b"stuck\n")))
        elif path == "/readyz":
            lines = "".join(f"{line}\n" for line in status.problems or ["ok"])
            self._answer(503 if status.problems else 200, lines.encode())
        else:
            self._answer(404, b"There are /metrics, /healthz and /readyz.\n")

    def _answer(self, code: int, body: bytes, content_type: str = "text/plain; charset=utf-8") -> None:
        self.send_response(code)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Probes would fill the log."""


@contextmanager
def endpoints(host: str, port: int, status: Callable[[], Status], options: str = "--http") -> Iterator[str]:
    """Serve for as long as the context lasts. It gives the URL of the metrics."""
    try:
        server = _Server(host, port, status)
    except OSError as error:
        raise MonitorError(
            f"{host}:{port}: cannot serve metrics there: {error.strerror}. "
            f"Change {options}-port or {options}-host."
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, args=[0.25], name="http", daemon=True).start()
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{server.server_address[1]}/metrics"
        finally:
            server.shutdown()
