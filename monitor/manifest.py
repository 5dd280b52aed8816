"""What a model file says of its model, in `manifest.json`."""

from pydantic import BaseModel, ConfigDict, Field

from monitor.policies.base import DecisionProtocol
from monitor.policies.costs import AS_TRAINED, Costs
from monitor.policies.fits import PolicyFits
from monitor.policies.names import DEFAULT_POLICY

FORMAT_VERSION = 1


class TrainingSummary(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    at_risk: int = Field(gt=0)
    controls: int = Field(gt=0)
    writings: int
    horizon: int
    """The median length of the controls' histories."""
    late_false_alerts: float | None
    """False alerts per 1,000 writings past the horizon, out of fold, under the default budget."""
    auc: float | None = None
    """Out of fold, at the end of each history."""
    recall: float | None = None
    """Out of fold, under the default budget."""

    @property
    def base_rate(self) -> float:
        return self.at_risk / (self.at_risk + self.controls)


class LearningSummary(BaseModel):
    """What a version has learned from verdicts, on top of a model file."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    base: str
    """The version of the model file that learning started from."""
    at_risk: int
    controls: int
    lift: float = 0.0
    """How far false alerts have raised the thresholds of `budget@A`, in the base's log-odds."""
    spread: float = Field(1.0, gt=0)
    """How many times more widely the controls' log-odds are spread than the base's."""
    # Unused, but versions that the first release learned have these, and their hashes depend on them.
    auc: float | None = None
    calibrated_on: int = 0
    budgeted_on: int = 0


NOTHING_LEARNED = LearningSummary(base="", at_risk=0, controls=0)


class Manifest(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = FORMAT_VERSION
    recipe: str
    kind: str
    space: str
    seed: int
    training: TrainingSummary | None
    """None where no labels have calibrated the model."""
    learned: LearningSummary | None = None
    traffic_users: int | None = None
    """If `monitor calibrate` set the budget, on how many unlabelled users."""
    cautions: list[str] = []
    """What training found that every user of the file should be told."""
    costs: Costs = AS_TRAINED
    default_policy: str = DEFAULT_POLICY
    policies: dict[DecisionProtocol, PolicyFits]
