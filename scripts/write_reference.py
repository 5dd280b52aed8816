"""Writes docs/reference/ from the code: help texts, docstrings and the OpenAPI document.

.venv/bin/python -m scripts.write_reference
"""

import json
from collections.abc import Iterator
from pathlib import Path

from pydantic import SecretStr
from typer.main import get_command

from monitor.cli.main import app
from monitor.desk.api import openapi
from monitor.desk.api.outline import kind, outline_of
from monitor.policies.costs import Costs
from monitor.service.settings import PREFIX, Settings
from scripts.reference import data
from scripts.reference.markdown import docstrings, linked, member_rows, table

COMMAND = ".venv/bin/python -m scripts.write_reference"
FOLDER = Path(__file__).parents[1] / "docs" / "reference"
WIDTH = 110


def pages() -> dict[Path, str]:
    """What each file should hold."""
    warning = f"<!-- Generated. Change the code, and run `{COMMAND}`. -->"
    blocks = {"commands.md": _commands(), "settings.md": _settings(), "api.md": _api()}
    blocks |= {"messages.md": data.messages(), "metrics.md": data.metrics(), "store.md": data.store()}
    return {FOLDER / name: "\n\n".join([warning, *filter(None, own)]) + "\n" for name, own in blocks.items()}


def _commands() -> Iterator[str]:
    contexts = list(_contexts(get_command(app), "monitor", None))[1:]
    yield "# Commands"
    yield "Each section is a command's `--help`. The [glossary](../glossary.md) explains the terms."
    rows = [
        (
            f"[`{own.command_path}`](#{own.command_path.replace(' ', '-')})",
            own.command.get_short_help_str(200),
        )
        for own in contexts
    ]
    yield table(("Command", "Does"), rows)
    for context in contexts:
        yield f"## {context.command_path}"
        yield f"```text\n{context.get_help()}\n```"


def _contexts(command, name: str, parent) -> Iterator:
    context = command.context_class(command, parent, name, terminal_width=WIDTH, max_content_width=WIDTH)
    yield context
    for own_name, own in sorted(getattr(command, "commands", {}).items()):
        if not own.hidden:
            yield from _contexts(own, own_name, context)


def _settings() -> Iterator[str]:
    yield "# Settings"
    yield (
        "These are the settings of `monitor serve`, and of the commands that share its store or its Kafka. "
        f"Each is a key in the `--config` file, and a variable in capitals, such as `{PREFIX}STORE`. "
        "Many are also options. An option overrides a variable, which overrides the file."
    )
    yield (
        f"`{PREFIX}CONFIG` can name the file. Paths are relative to the working directory. "
        f"A misspelled variable, such as `{PREFIX}STOER`, is an error. An empty variable counts as unset, "
        "except that an empty store, file of settings or topic is an error."
    )
    schemas, meanings, rows = Settings.model_json_schema()["properties"], setting_meanings(), []
    for name, field in sorted(Settings.model_fields.items()):
        default = schemas[name].get("default")
        if isinstance(field.default, SecretStr):
            default = field.default.get_secret_value()
        shown = "" if default is None else f"`{json.dumps(default)}`"
        type_name = kind(schemas[name]).removesuffix(" or null")
        choices = f" One of {type_name}." if type_name.startswith('"') else ""
        rows.append((f"`{name}`", shown, meanings.get(name, "") + choices))
    yield table(("Setting", "Default", "Meaning"), rows)


def setting_meanings() -> dict[str, str]:
    return docstrings(Costs) | docstrings(Settings)


def _api() -> Iterator[str]:
    api = outline_of(openapi())
    yield "# The JSON API's routes"
    yield "[The JSON API](../api.md) shows how to begin."
    yield from api.paragraphs
    for title, routes in api.sections.items():
        yield f"## {title}"
        for route in routes:
            yield f"### `{route.method} {route.path}`"
            yield route.meaning
            body = f"Body: {linked(route.body, api.shapes)}. " if route.body else ""
            yield f"{body}Answer: {linked(route.answer, api.shapes)}."
            yield table(("Query", "Type", "Meaning"), member_rows(route.query, api.shapes))
    yield "## Objects"
    for name, shape in api.shapes.items():
        yield f"### {name}"
        yield shape.meaning
        yield table(("Field", "Type", "Meaning"), member_rows(shape.members, api.shapes))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
