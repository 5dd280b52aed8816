"""What the reference's pages share: tables, links between types, and docstrings that Python does not keep."""

import ast
import inspect
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from types import ModuleType

from monitor.desk.api.outline import Member


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Empty if there are no rows."""
    lines = [[" ".join(cell.split()).replace("|", "\\|") for cell in row] for row in rows]
    return (
        "\n".join(f"| {' | '.join(own)} |" for own in [header, ["---"] * len(header), *lines])
        if lines
        else ""
    )


def member_rows(members: Iterable[Member], shapes: Collection[str]) -> list[tuple[str, str, str]]:
    return [(f"`{own.name}`", linked(own.kind, shapes), own.meaning) for own in members]


def linked(type_name: str, shapes: Collection[str]) -> str:
    return " ".join(f"[{word}](#{word.lower()})" if word in shapes else word for word in type_name.split())


def docstrings(owner: type | ModuleType) -> dict[str, str]:
    """The docstring under each assignment. pydantic could read them too, but would slow every command."""
    tree = ast.parse(inspect.getsource(owner))
    body = tree.body if inspect.ismodule(owner) else tree.body[0].body
    return {
        ast.unparse(own.target if isinstance(own, ast.AnnAssign) else own.targets[0]): below.value.value
        for own, below in pairwise(body)
        if isinstance(own, ast.Assign | ast.AnnAssign)
        and isinstance(below, ast.Expr)
        and isinstance(below.value, ast.Constant)
    }
