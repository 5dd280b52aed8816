"""Early risk detection on streams of social-media writings."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.api import Assessment, Monitor
    from monitor.errors import MonitorError
    from monitor.messages import Alert, Writing
    from monitor.research.comparing import compare
    from monitor.research.reading import read
    from monitor.research.replaying import replay
    from monitor.research.training import train

__all__ = ["Alert", "Assessment", "Monitor", "MonitorError", "Writing", "compare", "read", "replay", "train"]

_FUNCTIONS = {"compare": "comparing", "read": "reading", "replay": "replaying", "train": "training"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that the command starts without numpy and numba.
    if name in _FUNCTIONS:
        from monitor.research.wording import for_python

        found = for_python(getattr(importlib.import_module(f"monitor.research.{_FUNCTIONS[name]}"), name))
        # So that pickle, and with it a pool of processes, finds the function here.
        found.__module__ = __name__
    elif name in __all__:
        found = getattr(importlib.import_module("monitor.api"), name)
    else:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
