"""`monitor recipes`, and what the other commands do with a `--recipe`."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from monitor.cli.options import AsJson
from monitor.errors import MonitorError

if TYPE_CHECKING:
    from monitor.training.recipes import NamedRecipe

RECIPE_HELP = "A name from `monitor recipes`, with any options as in tvt-nb:f=3, or your own FILE.py to run."

commands = typer.Typer()


@commands.command()
def recipes(as_json: AsJson = False) -> None:
    """List what --recipe can train."""
    from monitor.cli.tables import print_json
    from monitor.training.recipes import ALL_RECIPES, default_options, summary

    if as_json:
        print_json(
            {name: {"summary": summary(name), "options": default_options(name)} for name in ALL_RECIPES}
        )
        return
    for name in ALL_RECIPES:
        options = ", ".join(
            f"{key}={'FILE' if value in (None, '') else value}"
            for key, value in default_options(name).items()
        )
        print(f"{name:<9} {summary(name)}" + (f"\n{'':<11} options: {options}" if options else ""))
    print("\nGive options after a colon: --recipe tvt-nb:f=3,p=0.9")
    print("Those from a paper have that paper's stopping rule as --policy paper.")


def choose_recipe(text: str) -> "NamedRecipe":
    """Only here can a recipe be a file of code: the name in a model file never comes this way."""
    import runpy

    from monitor.training.recipes import ALL_RECIPES, WHAT_A_RECIPE_IS, as_recipe, find_recipe

    path = Path(text)
    if path.suffix != ".py":
        return find_recipe(text)
    if path.stem in ALL_RECIPES:
        raise MonitorError(f"{path}: a built-in recipe has this name. Rename the file.")
    recipe = runpy.run_path(text).get("recipe")
    if recipe is None:
        raise MonitorError(f"{path}: it defines no `recipe`. {WHAT_A_RECIPE_IS}")
    return as_recipe(recipe, path.stem)
