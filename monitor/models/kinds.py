"""The kinds of model that a model file can hold without code.

A file names only a kind, so it can never choose what is imported. An installed package adds a kind with an
entry point, which every command then finds:

    [project.entry-points."erisk_monitor.models"]
    my-kind = "my_package.models:MyModel"
"""

import pkgutil

from monitor.models.base import Model

ENTRY_POINTS = "erisk_monitor.models"
CODE = "code"
"""The kind of a file that holds its model as a pickle."""

_registered: dict[str, str] = {}


def register(kind: str, where: str) -> None:
    """Add a kind for this process. `where` is "module:Class", and is imported when a file asks for it."""
    _registered[kind] = where


def find_kind(kind: str) -> type[Model] | None:
    where = _registered.get(kind) or _installed(kind)
    return pkgutil.resolve_name(where) if where else None


def kind_of(model: Model) -> str:
    """How a file holds this model. A subclass of a registered class is code, since it may act otherwise."""
    return model.kind if find_kind(model.kind) is type(model) else CODE


def _installed(kind: str) -> str | None:
    # Slow to import, and the built-in kinds do not need it.
    from importlib.metadata import entry_points

    return next((entry.value for entry in entry_points(group=ENTRY_POINTS, name=kind)), None)


register("linear", "monitor.models.linear.model:LinearModel")
register("composed", "monitor.models.composed.model:ComposedModel")
register("encoder", "monitor.models.per_writing.encoder:EncoderModel")
register("scores", "monitor.models.per_writing.given_scores:GivenScoresModel")
register("starter", "monitor.models.starter.model:StarterModel")
