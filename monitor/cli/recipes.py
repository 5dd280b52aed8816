"""`monitor recipes`."""

import typer

from monitor.cli.options import AsJson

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
