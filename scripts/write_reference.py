"""Writes docs/reference/ from the code: help texts, the settings' docstrings and the OpenAPI document.

.venv/bin/python -m scripts.write_reference
"""

import ast
import inspect
import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from pydantic import SecretStr
from typer.main import get_command

from monitor.cli.main import app
from monitor.desk.api import openapi
from monitor.desk.api.outline import kind, outline
from monitor.policies.costs import Costs
from monitor.service.settings import PREFIX, Settings

COMMAND = ".venv/bin/python -m scripts.write_reference"
FOLDER = Path(__file__).parents[1] / "docs" / "reference"
WIDTH = 110


def pages() -> dict[Path, str]:
    """What each file should hold."""
    warning = f"<!-- Generated. Change the code, and run `{COMMAND}`. -->"
    blocks = {"commands.md": _commands(), "settings.md": _settings(), "api.md": _api()}
    return {FOLDER / name: "\n\n".join([warning, *filter(None, own)]) + "\n" for name, own in blocks.items()}


def _commands() -> Iterator[str]:
    contexts = list(_contexts(get_command(app), "monitor", None))[1:]
    yield "# Commands"
    yield "Each section is what the command prints for `--help`."
    rows = [
        (
            f"[`{own.command_path}`](#{own.command_path.replace(' ', '-')})",
            own.command.get_short_help_str(200),
        )
        for own in contexts
    ]
    yield _table(("Command", "Does"), rows)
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
        "Many are also options. An option wins over a variable, and a variable over the file."
    )
    schemas, meanings, rows = Settings.model_json_schema()["properties"], setting_meanings(), []
    for name, field in sorted(Settings.model_fields.items()):
        default = schemas[name].get("default")
        if isinstance(field.default, SecretStr):
            default = field.default.get_secret_value()
        shown = "" if default is None else f"`{json.dumps(default)}`"
        type_name = kind(schemas[name]).removesuffix(" or null")
        choices = f" It is {type_name}." if type_name.startswith('"') else ""
        rows.append((f"`{name}`", shown, meanings.get(name, "") + choices))
    yield _table(("Setting", "Default", "Meaning"), rows)


def setting_meanings() -> dict[str, str]:
    """The docstring under each field. pydantic could read them too, but at the start of every command."""
    bodies = [ast.parse(inspect.getsource(own)).body[0].body for own in (Costs, Settings)]
    return {
        field.target.id: below.value.value
        for body in bodies
        for field, below in pairwise(body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def _api() -> Iterator[str]:
    api = outline(openapi())
    yield "# The JSON API's routes"
    yield "[The JSON API](../api.md) shows how to begin."
    yield from api.paragraphs
    for title, routes in api.sections.items():
        yield f"## {title}"
        for route in routes:
            yield f"### `{route.method} {route.path}`"
            yield route.meaning
            body = f"Body: {_linked(route.body, api.shapes)}. " if route.body else ""
            yield f"{body}Answer: {_linked(route.answer, api.shapes)}."
            yield _table(("Query", "Type", "Meaning"), _members(route.query, api.shapes))
    yield "## Objects"
    for name, shape in api.shapes.items():
        yield f"### {name}"
        yield shape.meaning
        yield _table(("Field", "Type", "Meaning"), _members(shape.members, api.shapes))


def _members(members, shapes) -> list[tuple[str, str, str]]:
    return [(f"`{own.name}`", _linked(own.kind, shapes), own.meaning) for own in members]


def _linked(type_name: str, shapes) -> str:
    return " ".join(f"[{word}](#{word.lower()})" if word in shapes else word for word in type_name.split())


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    lines = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    return (
        "\n".join(f"| {' | '.join(own)} |" for own in [header, ["---"] * len(header), *lines])
        if lines
        else ""
    )


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
