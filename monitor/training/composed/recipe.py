"""Fitting a composed model. Its risk is calibrated on out-of-fold scores."""

from dataclasses import dataclass

import numpy as np

from monitor.errors import MonitorError
from monitor.models.composed.combining import Joined
from monitor.models.composed.model import ComposedModel, as_readings, running_counts
from monitor.models.composed.stopping_rules import Rule
from monitor.odds import probability
from monitor.progress import Progress
from monitor.training.calibrate import calibrate
from monitor.training.composed.samples import NO_EVIDENCE, Part, Sample
from monitor.training.composed.training_set import TrainingSet
from monitor.training.examples import FOLDS, Examples, Fitted


@dataclass(frozen=True)
class ComposedRecipe:
    """A recipe from parts, such as `ComposedRecipe(scores=(Ss3(),), rule=Leads())`."""

    scores: tuple[Part, ...]
    """Each gives one column that grows with the risk. The risk is calibrated on their mean."""
    rule: Rule
    """`--policy paper`. It reads the scores, and after them the signals."""
    signals: tuple[Part, ...] = ()

    def __call__(self, examples: Examples, seed: int, progress: Progress) -> Fitted:
        training_set = TrainingSet(examples, seed, progress)
        everyone = Sample(training_set)
        scores = np.empty((len(examples.writings), len(self.scores)))
        informative = np.empty(len(examples.writings), np.bool_)
        for done, (others, held) in enumerate(everyone.splits()):
            progress("Training", done, FOLDS + 1)
            reader = self._fit(others)
            for users, batch in held.batches():
                reading, rows = reader.read([b""] * len(users), batch), training_set.rows(users)
                scores[rows], informative[rows] = reading.values[:, : len(self.scores)], reading.informative
        if not informative.any():
            raise MonitorError(NO_EVIDENCE)

        progress("Training", FOLDS, FOLDS + 1)
        readings = as_readings(scores, running_counts(informative, examples.bounds))
        calibration = calibrate(examples, readings, informative)
        model = ComposedModel(
            reader=self._fit(everyone),
            voters=len(self.scores),
            rule=self.rule,
            horizon=int(np.median(np.diff(examples.bounds))),
            calibration=calibration.coefficients,
            maturity=calibration.maturity,
            prior=calibration.prior,
        )
        _check_storable(model)
        progress("Training", FOLDS + 1, FOLDS + 1)
        return Fitted(model, probability(calibration.log_odds(readings)), informative)

    def _fit(self, sample: Sample) -> Joined:
        reader = Joined(members=tuple(map(sample.fit, self.scores + self.signals)))
        if any(len(member.names) != 1 for member in reader.members[: len(self.scores)]):
            raise MonitorError("A recipe's score has several columns. Put such features in a Classifier.")
        if len(reader.names) < self.rule.columns:
            raise MonitorError(
                f"The recipe's rule reads {self.rule.columns} scores and signals. Give as many."
            )
        return reader


def _check_storable(model: ComposedModel) -> None:
    try:
        ComposedModel.from_parts(model.to_parts())
    except KeyError as error:
        raise MonitorError(
            f"A model file holds no code, so one with a {error.args[0]} could not be opened. "
            "Use the built-in readers and rules, or list yours in monitor/models/composed/model.py."
        ) from None
