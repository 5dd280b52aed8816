"""Serves a web application until a stop."""

import logging
import socket
import threading

import uvicorn
from fastapi import FastAPI

from monitor.errors import MonitorError
from monitor.service.threads import in_thread

log = logging.getLogger(__name__)

MOST_CONNECTIONS, FINISHING_SECONDS = 100, 20


def listen(app: FastAPI, host: str, port: int, stop: threading.Event) -> None:
    """Requests that are under way at the stop are still answered."""
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET)
    except OSError as error:
        raise MonitorError(
            f"{host}:{port}: cannot listen there: {error.strerror}. Change --port or --host."
        ) from None
    # uvicorn's own log would name clients and paths.
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        ws="none",
        limit_concurrency=MOST_CONNECTIONS,
        timeout_graceful_shutdown=FINISHING_SECONDS,
    )
    server = uvicorn.Server(config)
    with listener:
        # asyncio sets this only on sockets that it made. Without it, each answer would wait 40 ms.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        log.info("Listening at http://%s:%d/", f"[{host}]" if is_ipv6 else host, listener.getsockname()[1])
        # On the main thread it would take over the signals.
        serving = in_thread(lambda: server.run([listener]), "uvicorn")
        while not (stop.wait(1) or serving.done()):
            pass
        server.should_exit = True
        serving.result()
