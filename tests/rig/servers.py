"""What the local Kafka and PostgreSQL have in common."""

import fcntl
import os
import random
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path


class MissingProgramError(Exception):
    """This machine lacks something that a server needs. The message says what."""


# Below the ports that the system hands out, one of which a client could take while a server restarts.
# For the same reason, no two of pytest-xdist's workers share any.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
_WORKERS = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1"))
_OWN_PORTS = range(12_000, 32_000)[_WORKER % _WORKERS :: _WORKERS]
_PORTS = cycle(random.SystemRandom().sample(_OWN_PORTS, len(_OWN_PORTS)))


def free_ports(count):
    ports = []
    while len(ports) < count:
        with suppress(OSError), socket.create_server(("127.0.0.1", next(_PORTS))) as probe:
            ports.append(probe.getsockname()[1])
    return ports


@contextmanager
def exclusive(lock_file):
    """One process at a time."""
    with lock_file.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def together(action, servers):
    """The brokers of a cluster start only once most of them are starting."""
    with ThreadPoolExecutor(len(servers)) as pool:
        list(pool.map(action, servers))


class Server:
    """A child process on loopback with its files in one folder. It can be stopped and started again."""

    STOP_SIGNAL = signal.SIGTERM
    CRASH_SIGNAL = signal.SIGKILL

    def __init__(self, folder):
        self.folder = Path(folder).absolute()
        self.log = self.folder / "server.log"
        self.process = None

    def launch(self, log):
        raise NotImplementedError

    def answers(self):
        raise NotImplementedError

    def start(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.log.open("ab") as log:
            self.process = self.launch(log)
        try:
            deadline = time.monotonic() + 120
            while not self.answers():
                if self.process.poll() is not None or time.monotonic() > deadline:
                    last_lines = self.log.read_text(errors="replace").splitlines()[-15:]
                    raise RuntimeError("\n".join([f"{type(self).__name__} did not start:", *last_lines]))
                time.sleep(0.1)
        except BaseException:
            self.stop(crash=True)
            raise
        return self

    def stop(self, crash=False):
        if self.process is None:
            return
        self.process.send_signal(self.CRASH_SIGNAL if crash else self.STOP_SIGNAL)
        try:
            self.process.wait(60)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop(crash=True)
