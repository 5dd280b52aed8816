"""A network link on loopback that can be cut, slowed or silenced: a TCP proxy in front of one port."""

import asyncio
import socket
import struct
import threading
import time
from contextlib import suppress

RESET_ON_CLOSE = struct.pack("ii", 1, 0)


class Link:
    """Clients connect to `address`, and reach `target_port`. Use it as a context, or `close` it.

    `round_trips` counts how often a client sent something after an answer. Requests that leave without
    waiting for each other count once, provided that the link is slow enough for all to leave first.
    """

    def __init__(self, target_port):
        self.target_port = target_port
        self.round_trips = 0
        self._delay, self._rate = 0.0, float("inf")
        self._connections = set()
        self._flowing = asyncio.Event()
        self._server = None
        # This socket never listens. It keeps the port ours while the link is cut.
        self._reserved = socket.socket()
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
        self._reserved.bind(("127.0.0.1", 0))
        self.port = self._reserved.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="link", daemon=True)
        self._thread.start()
        self.heal()

    def cut(self):
        """Reset the open connections, and refuse new ones."""
        self._run(self._cut())

    def slow(self, round_trip_seconds, bytes_per_second=float("inf")):
        """Delay every byte. Any number can be on their way at once, unless a rate is given."""
        self._delay, self._rate = round_trip_seconds / 2, bytes_per_second

    def silence(self):
        """Accept connections and acknowledge bytes, but forward nothing until the link is healed."""
        self._run(self._silence())

    def strand(self):
        """Silence the connections that are open now, for ever. Neither end learns if the other closes."""
        self._run(self._strand())

    def heal(self):
        """End a cut, a delay or a silence. Stranded connections stay so."""
        self.slow(0)
        self._run(self._heal())

    def close(self):
        self.cut()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        self._reserved.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()

    def _run(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _cut(self):
        if self._server:
            self._server.close()
            self._server = None
        while tasks := asyncio.all_tasks() - {asyncio.current_task()}:
            for connection in self._connections:
                connection.task.cancel()
            await asyncio.wait(tasks, timeout=0.01)

    async def _silence(self):
        self._flowing.clear()

    async def _strand(self):
        for connection in self._connections:
            connection.flowing = asyncio.Event()

    async def _heal(self):
        self._flowing.set()
        if not self._server:
            self._server = await asyncio.start_server(self._serve, "127.0.0.1", self.port, reuse_port=True)

    async def _serve(self, from_client, to_client):
        connection, writers = _Connection(self._flowing), [to_client]
        self._connections.add(connection)
        try:
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self.target_port)
            writers.append(to_server)
            async with asyncio.TaskGroup() as tasks:
                for reader, writer in ((from_client, to_server), (from_server, to_client)):
                    on_the_way = asyncio.Queue()
                    tasks.create_task(self._take(connection, reader, on_the_way, reader is from_client))
                    tasks.create_task(self._deliver(connection, on_the_way, writer, writer is to_client))
        except* (OSError, asyncio.CancelledError):
            for writer in writers:
                with suppress(OSError):
                    writer.get_extra_info("socket").setsockopt(
                        socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE
                    )
                writer.transport.abort()
        finally:
            self._connections.discard(connection)

    async def _take(self, connection, reader, on_the_way, is_request):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                if is_request and connection.answered:
                    connection.answered = False
                    self.round_trips += 1
                on_the_way.put_nowait((time.monotonic() + self._delay, data))
        on_the_way.put_nowait((time.monotonic() + self._delay, b""))

    async def _deliver(self, connection, on_the_way, writer, is_answer):
        while True:
            due, data = await on_the_way.get()
            await asyncio.sleep(max(due - time.monotonic(), len(data) / self._rate))
            while not connection.flowing.is_set():
                await connection.flowing.wait()
            if not data:
                writer.close()
                return
            connection.answered |= is_answer
            writer.write(data)
            await writer.drain()


class _Connection:
    def __init__(self, flowing):
        self.task, self.flowing, self.answered = asyncio.current_task(), flowing, True
