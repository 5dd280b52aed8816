"""The `monitor` command. Commands import their heavy parts when called, so that `--help` is quick."""

import gc
import io
import os
import sys

import typer

from monitor.cli import (
    accounts,
    calibrate,
    collect,
    compare,
    demo,
    desk,
    lab,
    recipes,
    replay,
    score,
    service,
    train,
)
from monitor.cli.terminal import printable
from monitor.errors import MonitorError, file_faults
from monitor.garbage import collect_rarely

# Typer's own tracebacks print local variables, which hold people's writings.
app = typer.Typer(
    help="Early risk detection on streams of social-media writings.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (
    demo,
    train,
    calibrate,
    recipes,
    replay,
    compare,
    score,
    lab,
    service,
    desk,
    accounts,
    collect,
):
    app.add_typer(module.commands)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    collect_rarely()
    # Nothing here multiplies large matrices, and the idle threads would spin on every core at each start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        run(sys.argv[1:])
    finally:
        # Python's last collection would walk all that was imported, for a tenth of a second.
        gc.freeze()


def run(arguments: list[str]) -> None:
    """Always ends in `SystemExit`, which holds one line for a fault that users should read."""
    try:
        with file_faults():
            app(arguments, prog_name="monitor")
    except (MonitorError, OSError) as error:
        sys.exit(printable(f"error: {error}"))
    except SystemError as error:
        if not _is_interruption(error):
            raise
        sys.exit(130)


def _is_interruption(error: BaseException | None) -> bool:
    """numba wraps a Ctrl-C that falls while it returns from compiled code."""
    return error is not None and (isinstance(error, KeyboardInterrupt) or _is_interruption(error.__cause__))
