"""An OpenAPI document as plain rows, for the API's own page and the manual's reference."""

import json
from typing import Any, NamedTuple

Schema = dict[str, Any]


class Member(NamedTuple):
    name: str
    kind: str
    meaning: str


class Route(NamedTuple):
    method: str
    path: str
    meaning: str
    query: list[Member]
    body: str | None
    answer: str


class Shape(NamedTuple):
    meaning: str
    members: list[Member]


class Outline(NamedTuple):
    paragraphs: list[str]
    sections: dict[str, list[Route]]
    shapes: dict[str, Shape]


def outline_of(document: Schema) -> Outline:
    sections: dict[str, list[Route]] = {}
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            sections.setdefault(operation["tags"][0], []).append(_route(method, path, operation))
    shapes = {
        name: Shape(_meaning(schema), [member(*named) for named in schema.get("properties", {}).items()])
        for name, schema in document["components"]["schemas"].items()
    }
    return Outline(document["info"]["description"].strip().split("\n\n"), sections, shapes)


def member(name: str, schema: Schema) -> Member:
    has_default = schema.get("default") not in (None, "", [], {})
    default = f"Default: `{json.dumps(schema['default'])}`." if has_default else ""
    return Member(name, kind(schema), f"{_meaning(schema)} {default}".strip())


def kind(schema: Schema) -> str:
    """A JSON Schema's type, in words.

    >>> kind({"anyOf": [{"type": "array", "items": {"$ref": "#/components/schemas/Case"}}, {"type": "null"}]})
    'list of Case or null'
    """
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return " or ".join(dict.fromkeys(map(kind, schema["anyOf"])))
    if "enum" in schema:
        return " or ".join(map(json.dumps, schema["enum"]))
    if isinstance(schema.get("additionalProperties"), dict):
        return f"table of {kind(schema['additionalProperties'])}"
    if "items" in schema:
        return f"list of {kind(schema['items'])}"
    return str(schema.get("format") or schema.get("type", "any"))


def _route(method: str, path: str, operation: Schema) -> Route:
    query = [
        member(own["name"], own["schema"]) for own in operation.get("parameters", []) if own["in"] == "query"
    ]
    body = _content(operation["requestBody"]) if "requestBody" in operation else None
    return Route(
        method.upper(), path, _meaning(operation), query, body, _content(operation["responses"]["200"])
    )


def _content(message: Schema) -> str:
    return kind(message["content"]["application/json"]["schema"])


def _meaning(schema: Schema) -> str:
    return " ".join(schema.get("description", "").split())
