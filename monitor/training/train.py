"""From a labelled corpus to a model file."""

from typing import Any

import numpy as np

from monitor.arguments import require
from monitor.corpora.corpus import Corpus
from monitor.corpora.invented import is_invented
from monitor.evaluation.measures import recall
from monitor.evaluation.separation import separation
from monitor.evaluation.trajectories import Trajectories
from monitor.manifest import Manifest, TrainingSummary
from monitor.model_file import ModelFile
from monitor.models.kinds import kind_of
from monitor.policies.base import Scores
from monitor.policies.costs import AS_TRAINED, Costs
from monitor.policies.curve import CurvePolicy
from monitor.policies.names import DEFAULT_POLICY, PolicyName
from monitor.progress import Progress, silent
from monitor.training.examples import Examples, Fitted
from monitor.training.policies import fit_policies, fit_walk, late_false_alerts
from monitor.training.recipes import as_recipe

FROM_INVENTED = (
    "This model was trained on invented text. It will miss real people in distress: never serve it to them."
)
NO_SIGNAL = "In training, this model did no better than chance could. Its alerts mean little."
# Calibration is fitted on the same risks, which flatters them a little.
MOST_CHANCE = 0.01


def train(
    corpus: Corpus,
    recipe: Any = "default",
    seed: int = 0,
    costs: Costs = AS_TRAINED,
    progress: Progress = silent,
) -> ModelFile:
    """Fit a recipe, then its policies. With a built-in recipe, the same corpus and seed give the same file.

    `recipe` is a name from `monitor recipes`, a river or scikit-learn classifier, or a `Recipe` of your own.
    """
    require(corpus, Corpus, "corpus", "a Corpus. monitor.train also takes a path or a data frame")
    name, fit = as_recipe(recipe)
    examples = Examples.of(corpus)
    fitted = fit(examples, seed, progress)
    progress("Fitting policies", 0, None)
    return with_policies(examples, fitted, name, seed, costs)


def with_policies(
    examples: Examples, fitted: Fitted, recipe: str, seed: int, costs: Costs = AS_TRAINED
) -> ModelFile:
    labels, users, ends = examples.labels, examples.users, examples.chunk_ends
    scores = Scores(examples.k, fitted.risk, fitted.informative)
    by_writing = Trajectories("writing", users, examples.bounds, scores, scores.k)
    by_chunk = by_writing.in_chunks(ends)
    walk = fit_walk(by_writing, labels)
    policies = {paths.protocol: fit_policies(paths, labels, walk) for paths in (by_writing, by_chunk)}

    horizon = int(np.median(by_writing.counts[~labels]))
    default_curve = policies["writing"].budget.curve(PolicyName.parse(DEFAULT_POLICY).value)
    delays = by_writing.delays(CurvePolicy(DEFAULT_POLICY, default_curve).thresholds(scores))
    ranked = separation(by_writing.risk_after(len(examples.writings)), labels)
    summary = TrainingSummary(
        at_risk=labels.sum(),
        controls=(~labels).sum(),
        writings=len(examples.writings),
        horizon=horizon,
        late_false_alerts=late_false_alerts(by_writing, labels, delays, horizon),
        auc=ranked.auc,
        recall=float(recall(labels, delays)),
    )
    model = fitted.model
    manifest = Manifest(
        recipe=recipe,
        kind=kind_of(model),
        space=model.space,
        seed=seed,
        training=summary,
        cautions=[FROM_INVENTED] * is_invented(users) + [NO_SIGNAL] * (ranked.p > MOST_CHANCE),
        costs=costs,
        policies=policies,
    )
    return ModelFile(manifest, model)
