"""A model from a corpus and a recipe."""

import os
import runpy
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from monitor.arguments import as_whole
from monitor.corpora.corpus import Corpus
from monitor.errors import MonitorError
from monitor.model_file import ModelFile
from monitor.policies.costs import Costs
from monitor.progress import Progress, silent
from monitor.research.reading import read
from monitor.research.wording import Note, warn
from monitor.training import train as training
from monitor.training.recipes import ALL_RECIPES, WHAT_A_RECIPE_IS, NamedRecipe, as_recipe, find_recipe

LARGEST_SEED = 2**32 - 1


def train(
    corpus: Any,
    recipe: Any = "default",
    *,
    truth: Any = None,
    fields: Mapping[str, str] | None = None,
    platform: str | None = None,
    seed: int = 0,
    base_rate: float | None = None,
    false_alert_cost: float | None = None,
    miss_cost: float | None = None,
    progress: Progress = silent,
    note: Note = warn,
) -> ModelFile:
    """Fit a model and its policies on a labelled corpus, which is anything that `read` takes.

    `recipe` is a name from `monitor recipes`, a river or scikit-learn classifier, or a recipe file's path.
    Give the model to `replay` or to `Monitor`, or `save` it for `monitor serve`.
    """
    costs = Costs.checked(base_rate, false_alert_cost, miss_cost)
    fit = fitter(recipe, seed, costs, progress)
    model_file = fit(read(corpus, truth, fields, platform, progress=progress, note=note))
    for line in (*model_file.trained.cautions, *model_file.cautions()):
        note(line)
    return model_file


def fitter(recipe: Any, seed: int, costs: Costs, progress: Progress) -> Callable[[Corpus], ModelFile]:
    chosen, seed = choose_recipe(recipe), as_whole(seed, "seed", most=LARGEST_SEED)
    return partial(training.train, recipe=chosen, seed=seed, costs=costs, progress=progress)


def choose_recipe(given: Any) -> NamedRecipe:
    """Only here can a recipe be a file of code: the name in a model file never comes this way."""
    if not isinstance(given, str | os.PathLike):
        return as_recipe(given)
    path = Path(given)
    if path.suffix != ".py":
        return find_recipe(os.fspath(given))
    if path.stem in ALL_RECIPES:
        raise MonitorError(f"{path}: a built-in recipe has this name. Rename the file.")
    recipe = runpy.run_path(os.fspath(given)).get("recipe")
    if recipe is None:
        raise MonitorError(f"{path}: it defines no `recipe`. {WHAT_A_RECIPE_IS}")
    return as_recipe(recipe, path.stem)
