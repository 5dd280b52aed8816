"""Several recipes, trained on one corpus and ranked on another."""

from collections.abc import Mapping, Sequence
from typing import Any

from monitor.corpora.corpus import Corpus
from monitor.errors import MonitorError
from monitor.evaluation import comparison
from monitor.evaluation.comparison import Comparison, Plan
from monitor.policies.base import DecisionProtocol
from monitor.policies.costs import AS_TRAINED
from monitor.progress import Progress, silent
from monitor.research.reading import name_of, read
from monitor.research.result import Result
from monitor.research.training import choose_recipe, fitter
from monitor.research.wording import Note, warn
from monitor.training.examples import Examples
from monitor.training.recipes import RECIPES, NamedRecipe


def compare(
    train: Any,
    test: Any,
    recipes: Any = None,
    policies: str | Sequence[str] = (),
    protocol: DecisionProtocol = "writing",
    *,
    rank_by: str = "ERDE@50",
    against: str | None = None,
    train_truth: Any = None,
    test_truth: Any = None,
    fields: Mapping[str, str] | None = None,
    platform: str | None = None,
    deadlines: Sequence[int] = (),
    intervals: bool = False,
    seed: int = 0,
    progress: Progress = silent,
    note: Note = warn,
) -> Result:
    """Train recipes on one corpus, and rank them on another. Each corpus is anything that `read` takes.

    `recipes` is a list of what `monitor.train` takes, or a dict of those by name. The default is all the
    built-in ones. `against` names the recipe that the result's `paired_tests` set the others against.
    """
    chosen, baseline = choose_recipes(recipes, against)
    plan = Plan(policies, [protocol], rank_by, baseline, deadlines, intervals)
    corpora = (
        labelled(train, train_truth, "--train-truth", fields, platform, progress, note),
        labelled(test, test_truth, "--test-truth", fields, platform, progress, note),
    )
    compared = run_plan(plan, chosen, *corpora, seed, progress, note)
    return as_result(compared, protocol, corpora[1], train, test)


def choose_recipes(recipes: Any, against: str | None) -> tuple[list[NamedRecipe], str | None]:
    """The recipes to train, and the name of the one that the others are set against."""
    if isinstance(recipes, Mapping):
        chosen = [NamedRecipe(str(name), choose_recipe(own).fit) for name, own in recipes.items()]
    else:
        is_many = isinstance(recipes, list | tuple | set) and not isinstance(recipes, NamedRecipe)
        given = RECIPES if recipes is None else recipes if is_many else [recipes]
        chosen = list(
            {own if isinstance(own, str) else id(own): choose_recipe(own) for own in given}.values()
        )
    names = [recipe.name for recipe in chosen]
    if not names:
        raise MonitorError("recipes is empty. Give at least one, or leave it out for all.")
    for name in names:
        if names.count(name) > 1:
            raise MonitorError(f'Two recipes would both be called "{name}". Leave one out, or rename it.')
    if against is None or against in names:
        return chosen, against
    baseline = choose_recipe(against)
    return chosen + [baseline] * (baseline.name not in names), baseline.name


def labelled(
    source: Any,
    truth: Any,
    truth_option: str,
    fields: Mapping[str, str] | None,
    platform: str | None,
    progress: Progress,
    note: Note,
) -> Corpus:
    corpus = read(source, truth, fields, platform, progress=progress, note=note)
    if not corpus.labels:
        raise MonitorError(f"{name_of(source)}: found no labels. Give {truth_option} FILE.")
    return corpus


def run_plan(
    plan: Plan,
    recipes: Sequence[NamedRecipe],
    train: Corpus,
    test: Corpus,
    seed: int,
    progress: Progress,
    note: Note,
) -> Comparison:
    # Too few users is refused here once, and not by each recipe in turn.
    Examples.of(train)
    fits = {recipe.name: fitter(recipe, seed, AS_TRAINED, progress) for recipe in recipes}
    compared = comparison.compare(fits, train, test, plan, progress, note)
    for line in compared.remarks:
        note(line)
    return compared


def as_result(
    compared: Comparison, protocol: DecisionProtocol, corpus: Corpus, train: Any, test: Any
) -> Result:
    """One protocol's part. `train` and `test` are the corpora as they were given, for the report's title."""
    runs, results, tests = compared.tables[protocol]
    return Result.of(
        results.table(),
        title=f"{name_of(test)}, recipes trained on {name_of(train)}",
        runs=runs,
        corpus=corpus,
        results=results,
        rank_by=compared.plan.rank_by,
        against=tests,
    )
