"""Compare settings of the default recipe by repeated cross-validation. Give it training splits only.

    python -m benchmarks.experiment CORPUS... --try half_life=30 --try "windows=(16,), epochs=20"

Every setting meets the same folds, and each fold's policies are fitted without its users.
"""

import argparse
import ast
from pathlib import Path

import numpy as np

from monitor.cli.tables import print_table
from monitor.corpora.read import read_corpus
from monitor.evaluation.folds import cross_validate
from monitor.evaluation.results import evaluate
from monitor.progress import silent
from monitor.training.examples import Examples
from monitor.training.linear.recipe import LinearRecipe
from monitor.training.train import with_policies

COLUMNS = ("ERDE@5", "ERDE@50", "F_latency", "budget: recall", "controls alerted")


def recipe_from(settings):
    call = ast.parse(f"recipe({settings})", mode="eval").body
    return LinearRecipe(**{keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords})


def figures(recipe, corpus, folds, seed):
    """Each measure under its own policy, in percent."""

    def fit(part):
        examples = Examples.of(part)
        return with_policies(examples, recipe(examples, seed, silent), "default", seed)

    budget, erde_5, erde_50, f_latency, *_ = evaluate(
        corpus.labels, cross_validate(fit, corpus, folds, seed=seed)
    ).rows
    own = erde_5.figures["ERDE@5"], erde_50.figures["ERDE@50"], f_latency.figures["F_latency"]
    return 100 * np.array([*own, budget.figures["recall"], budget.controls_alerted])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", nargs="+", type=Path, metavar="CORPUS")
    parser.add_argument("--try", dest="tries", action="append", default=[], metavar="SETTINGS")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    recipes = {settings or "the defaults": recipe_from(settings) for settings in ["", *arguments.tries]}
    for path in arguments.corpora:
        corpus = read_corpus(path)
        lines = [[str(path), *COLUMNS]]
        for name, recipe in recipes.items():
            repeats = np.array(
                [figures(recipe, corpus, arguments.folds, seed) for seed in range(arguments.repeats)]
            )
            spreads = np.ptp(repeats, axis=0) / 2
            lines.append([name, *map("{:.1f} ±{:.1f}".format, repeats.mean(axis=0), spreads)])
        print_table(lines)
        print(flush=True)


if __name__ == "__main__":
    main()
