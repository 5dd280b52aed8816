"""Keeping Python's cycle collector from the many objects that have no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


def collect_rarely() -> None:
    """For a process of our own. By default the collector would keep scanning imports, batches and states."""
    gc.set_threshold(1_000_000, 10, 10)


@contextmanager
def gc_paused() -> Iterator[None]:
    """Writings hold no cycles, and the collector's walks over a growing heap of them double the time."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
