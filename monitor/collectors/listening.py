"""Serves a web application until a stop."""

import logging
import socket
import threading

from starlette.types import ASGIApp

from monitor.errors import MonitorError
from monitor.service.threads import in_thread

log = logging.getLogger(__name__)

MOST_CONNECTIONS, FINISHING_SECONDS = 100, 20


def listen(app: ASGIApp, host: str, port: int, stop: threading.Event) -> None:
    with bind(host, port) as listener:
        log.info("Listening at %s", url_of(listener))
        answer(app, listener, stop)


def bind(host: str, port: int, option_prefix: str = "--") -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise MonitorError(
            f"{host}:{port}: cannot listen there: {error.strerror}. "
            f"Change {option_prefix}port or {option_prefix}host."
        ) from None
    # asyncio sets this only on sockets that it made. Without it, each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://{f'[{host}]' if ':' in host else host}:{port}/"


def answer(
    app: ASGIApp, listener: socket.socket, stop: threading.Event, most_connections: int = MOST_CONNECTIONS
) -> None:
    """Requests that are under way at the stop are still answered."""
    import uvicorn

    # uvicorn's own log would name clients and paths.
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        # Otherwise any client on this machine could choose the address that the application sees.
        proxy_headers=False,
        ws="none",
        limit_concurrency=most_connections,
        timeout_graceful_shutdown=FINISHING_SECONDS,
    )
    server = uvicorn.Server(config)
    # On the main thread it would take over the signals.
    serving = in_thread(lambda: server.run([listener]), "uvicorn")
    while not (stop.wait(1) or serving.done()):
        pass
    server.should_exit = True
    serving.result()
