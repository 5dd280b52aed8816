"""The recipes that `monitor train` knows, by name and with options: `tvt-nb:f=3,p=0.9`."""

import inspect
import pkgutil
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError, validate_call

from monitor.errors import MonitorError
from monitor.progress import Progress
from monitor.training.examples import Examples, Fitted
from monitor.training.linear.recipe import LinearRecipe

Recipe = Callable[[Examples, int, Progress], Fitted]
"""Called with the examples and a seed."""

WHAT_A_RECIPE_IS = (
    "Set `recipe` to a river or scikit-learn classifier, or to a recipe such as ComposedRecipe."
)

RECIPES = (
    *("default", "csa", "tvt-nb", "tvt-rf", "bow", "bow-rf", "char3", "liwc", "unsla"),
    *("fhdo", "fhdo-lsa", "fhdo-pv", "fhdo-lstm", "uarizona", "uarizona-gru", "uarizona-ensemble"),
    *("uqam", "lyr", "chepe", "gpl", "ss3"),
)
"""The recipes that need nothing but a corpus of texts. `monitor compare` runs these unless told otherwise."""

_PER_WRITING = {
    "scores": "monitor.training.per_writing.given_scores:GivenScores",
    "encoder": "monitor.training.per_writing.encoder:EncoderRecipe",
}
ALL_RECIPES = (*RECIPES, *_PER_WRITING)


class NamedRecipe(NamedTuple):
    name: str
    """What model files and tables call it."""
    fit: Recipe


def find_recipe(text: str) -> NamedRecipe:
    """
    >>> find_recipe("TVT_NB: p=0.9, f=3").name
    'tvt-nb:f=3,p=0.9'
    """
    name, _, listed = text.partition(":")
    name = known_name(name)
    maker, options = _maker(name), _parse_options(name, listed)
    try:
        recipe = validate_call(maker)(**options) if inspect.isfunction(maker) else maker(**options)
    except ValidationError as error:
        fault = error.errors()[0]
        raise MonitorError(
            f"Recipe {name}, {fault['loc'][0]}={fault['input']}: {fault['msg'].lower()}."
        ) from None
    # A model file names a dictionary, but not the folders above it.
    shown = ",".join(f"{key}={Path(value).name}" for key, value in sorted(options.items()))
    return NamedRecipe(f"{name}:{shown}" if shown else name, recipe)


def as_recipe(given: Any, name: str = "own") -> NamedRecipe:
    """From a built-in recipe's name, a river or scikit-learn estimator, or any `Recipe` function."""
    if isinstance(given, NamedRecipe):
        return given
    if isinstance(given, str):
        return find_recipe(given)
    if isinstance(given, type):
        raise MonitorError(f"Recipe {name} is a class. Make an instance of it: {given.__name__}().")
    if hasattr(given, "learn_one") or hasattr(given, "fit"):
        from monitor.training.per_writing.estimator import EstimatorRecipe

        return NamedRecipe(name, EstimatorRecipe(given))
    if not callable(given):
        raise MonitorError(f"Recipe {name} is a {type(given).__name__}. {WHAT_A_RECIPE_IS}")
    return NamedRecipe(name, given)


def known_name(text: str) -> str:
    name = text.strip().lower().replace("_", "-")
    if name not in ALL_RECIPES:
        raise MonitorError(f'There is no recipe "{name}". Use one of: {", ".join(ALL_RECIPES)}.')
    return name


def description(name: str) -> str:
    """Its first line is a summary."""
    return inspect.getdoc(_maker(name)) or ""


def default_options(name: str) -> dict[str, object]:
    return {key: option.default for key, option in inspect.signature(_maker(name)).parameters.items()}


def _default() -> Recipe:
    """Ours: stacked logistic regressions on fading counts of terms"""
    return LinearRecipe()


def _maker(name: str) -> Callable[..., Recipe]:
    if name == "default":
        return _default
    # Imported only now, so that the default recipe starts without river's trees.
    maker: Callable[..., Recipe] = pkgutil.resolve_name(
        _PER_WRITING.get(name) or f"monitor.training.composed.papers:{name.replace('-', '_')}"
    )
    return maker


def _parse_options(name: str, listed: str) -> dict[str, str]:
    known, options = default_options(name), {}
    # A file's name may hold a comma.
    for option in filter(str.strip, re.split(r",(?=\s*[\w-]+\s*=)", listed)):
        key, _, value = map(str.strip, option.partition("="))
        key = key.lower().replace("-", "_")
        if key not in known or not value or key in options:
            way_out = (
                f"Give each of {', '.join(known)} at most once, as KEY=VALUE." if known else "It has none."
            )
            raise MonitorError(f'Recipe {name} cannot take the option "{option.strip()}". {way_out}')
        options[key] = value
    return options
