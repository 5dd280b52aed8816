"""Each run is a fork of a process that has done the same on a tiny input, so start-up cannot hide growth."""

import gc
import io
import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from functools import partial
from multiprocessing import get_context
from os import devnull
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from monitor.cli.main import run

TINY, TENTH, WHOLE = 0, 1, 10


class Cost(NamedTuple):
    seconds: float
    mebibytes: float
    """The peak above that at the start, in this process alone."""


class Job(NamedTuple):
    """Its functions run in a folder of their own, where later works find what earlier ones wrote."""

    prepare: Callable[[int], None]
    """Writes an input of so many tenths. For 0, any small one will do."""
    works: dict[str, Callable[[], float | None]]
    """One may return the CPU seconds that count, such as those of another process."""


def command(line):
    return partial(_call, line)


def _call(line):
    with (
        Path(devnull).open("w") as nowhere,
        redirect_stdout(nowhere),
        redirect_stderr(io.StringIO()) as errors,
    ):
        try:
            run(line.split())
        except SystemExit as end:
            if end.code:
                raise RuntimeError(f"{line}: {end.code}. {errors.getvalue()}") from None


def measure(job: Job) -> Iterator[tuple[str, Cost, Cost]]:
    """Each work's name, and its cost on a tenth of the input and on the whole."""
    with TemporaryDirectory() as root:
        folders = {size: Path(root, str(size)) for size in (TINY, TENTH, WHOLE)}
        for size, folder in folders.items():
            folder.mkdir()
            with chdir(folder):
                _forked(job.prepare, size)
        for name, work in job.works.items():
            with chdir(folders[TINY]):
                work()
            yield name, *(_forked(_cost, work, folders[size]) for size in (TENTH, WHOLE))


@contextmanager
def served_apart(serving):
    """Enters `serving` in another process, whose CPU does not count, and gives its value."""
    ours, theirs = get_context("fork").Pipe()

    def serve():
        with serving as value:
            theirs.send(value)
            theirs.recv()

    server = get_context("fork").Process(target=serve)
    server.start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        ours.send(None)
        server.join()


def _cost(work, folder):
    with chdir(folder):
        memory, start = _mebibytes("VmRSS"), time.process_time()
        return Cost(work() or time.process_time() - start, _mebibytes("VmHWM") - memory)


def _mebibytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _forked(function, *arguments):
    gc.freeze()
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return pool.submit(function, *arguments).result()
