"""Gathering the settings. An option beats a MONITOR_* variable, which beats a key in the TOML file."""

import difflib
import os
import re
import tomllib
from collections import ChainMap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import (
    ValidationError,
)
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from monitor.errors import MonitorError
from monitor.service.settings import PREFIX, Settings

# Kubernetes sets such variables for each Service, so one named monitor makes them look like ours.
_SERVICE_LINK = re.compile(r"_SERVICE_(HOST|PORT)|_PORT_\d+_|_PORT=(tcp|udp|sctp)://")
# An empty variable mostly comes from a broken template. Using the default would open the wrong data.
_NEVER_EMPTY = ("store", "config", "writings_topic", "alerts_topic", "verdicts_topic")
# The highest layer that names one of these chooses where writings come from.
_SOURCES = ("kafka", "input")


class _Variables(Settings, BaseSettings):
    """Separate from `Settings`, so that the demo and Python programs never read a deployment's variables."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, enable_decoding=False)


def load_settings(options: Mapping[str, Any], config: Path | None = None) -> Settings:
    """Gather the settings. An option that is None was not given."""
    _check_variables({**options, "config": config})
    config = config or (Path(named) if (named := os.environ.get(_variable("config"))) else None)
    given = {name: value for name, value in options.items() if value is not None}
    variables = EnvSettingsSource(_Variables)()
    # BaseSettings would merge the layers' tables, where a field mapping must replace the one below it.
    layers = ChainMap(given, variables, _read_toml(config) if config else {})
    source = next((layer for layer in layers.maps if layer.keys() & _SOURCES), {})
    try:
        return Settings(**{**layers, **{name: source.get(name) for name in _SOURCES}})
    except ValidationError as error:
        places = {name: f"{config}, {name}" for name in layers} | {
            name: _variable(name) for name in variables
        }
        places |= {name: "--field" if name == "fields" else f"--{name.replace('_', '-')}" for name in given}
        raise MonitorError(_one_line(error, places)) from None


def _check_variables(options: Mapping[str, Any]) -> None:
    """Refuse a variable that looks meant for the service but sets nothing."""
    known = [*map(_variable, Settings.model_fields), _variable("config")]
    for name, value in os.environ.items():
        if name in known or not name.upper().startswith(PREFIX) or _SERVICE_LINK.search(f"{name}={value}"):
            continue
        if close := difflib.get_close_matches(name.upper(), known, 1, 0.85):
            raise MonitorError(f"{name}: there is no such setting. Rename it {close[0]}, or unset it.")
    for name in _NEVER_EMPTY:
        if options.get(name) is None and not os.environ.get(_variable(name), "unset").strip():
            raise MonitorError(f"{_variable(name)}: it is empty. Give it a value, or unset it.")


def _variable(name: str) -> str:
    return PREFIX + name.upper()


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        keys = tomllib.loads(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise MonitorError(f"{path}: the file is not UTF-8. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise MonitorError(f'{path}: not TOML: {error}. Each line is key = "value".') from None
    return {name.replace("-", "_"): value for name, value in keys.items()}


def _one_line(error: ValidationError, places: Mapping[str, str]) -> str:
    """Never quotes a value, which could be a secret."""
    fault = error.errors()[0]
    name = str(fault["loc"][0]) if fault["loc"] else "settings"
    cause = fault["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if fault["type"] == "extra_forbidden":
        close = difflib.get_close_matches(name, Settings.model_fields, 1)
        cause = "there is no such setting" + (f". The nearest is {close[0]}" if close else "")
    return f"{places.get(name, name)}: {cause}."
