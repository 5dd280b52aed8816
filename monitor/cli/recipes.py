"""`monitor recipes`."""

from typing import Annotated

import typer

from monitor.cli.options import AsJson

RECIPE_HELP = "A name from `monitor recipes`, with any options as in tvt-nb:f=3, or your own FILE.py to run."

commands = typer.Typer()


@commands.command()
def recipes(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Describe this recipe in full, with its source.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List what --recipe can train, or describe one recipe."""
    from monitor.cli.tables import print_json
    from monitor.training.recipes import ALL_RECIPES, default_options, description, known_name

    listed = {}
    for recipe in [known_name(name)] if name else ALL_RECIPES:
        summary, _, details = description(recipe).partition("\n")
        listed[recipe] = summary, details.strip(), default_options(recipe)
    if as_json:
        keys = ("summary", "details", "options")
        print_json({recipe: dict(zip(keys, own, strict=True)) for recipe, own in listed.items()})
        return
    width = max(map(len, listed))
    for recipe, (summary, details, options) in listed.items():
        print(f"{recipe:<{width}}  {summary}")
        if options:
            shown = (f"{key}={'FILE' if value in (None, '') else value}" for key, value in options.items())
            print(f"{'':<{width}}    options: {', '.join(shown)}")
        if name and details:
            print(f"\n{details}")
    if not name:
        print("\nGive options after a colon: --recipe tvt-nb:f=3,p=0.9")
        print("Those from a paper have that paper's stopping rule as --policy paper.")
        print("`monitor recipes NAME` says what is the paper's, and what stands in.")
