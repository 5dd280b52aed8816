"""The one exception that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager


class MonitorError(Exception):
    """A fault in the input or the set-up. Its message is one line: the place, the cause and the way out."""


@contextmanager
def file_faults() -> Iterator[None]:
    """Raises a file that cannot be read or written as a `MonitorError`. It also serves as a decorator."""
    try:
        yield
    except OSError as error:
        if not error.filename:
            raise
        raise MonitorError(f"{error.filename}: {error.strerror}.") from error
