"""The libraries of the extra `papers`. Only training needs them."""

from importlib import import_module
from typing import Any

from monitor.errors import MonitorError


def library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError:
        package = name.partition(".")[0]
        raise MonitorError(f"Training this recipe needs {package}. Install erisk-monitor[papers].") from None
