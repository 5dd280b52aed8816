"""A trained model with everything that its policies need."""

import os
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import orjson

from monitor.acute import Screen
from monitor.arguments import as_path
from monitor.arrays import Parts
from monitor.engine import Engine
from monitor.errors import MonitorError
from monitor.manifest import FORMAT_VERSION, NOTHING_LEARNED, LearningSummary, Manifest
from monitor.messages import Writing
from monitor.models import archive, pickled
from monitor.models.base import Model
from monitor.models.kinds import CODE, find_kind
from monitor.models.rebased import Rebased
from monitor.odds import log_odds
from monitor.peaks import Baseline
from monitor.policies.base import DecisionProtocol, Policy
from monitor.policies.budget import BudgetFit
from monitor.policies.capacity import CapacityPolicy
from monitor.policies.costs import AS_TRAINED, Costs
from monitor.policies.fits import PolicyFits
from monitor.policies.names import PolicyName
from monitor.policies.recent import checked

STARTER = "starter"
UNCALIBRATED = (
    "The starter's score is uncalibrated: it is no probability. It reads English only, learned from "
    "where posts appeared and not from diagnoses, and is not clinically validated."
)


@dataclass(frozen=True, repr=False)
class ModelFile:
    manifest: Manifest
    trained: Model
    """The model at training's base rate."""
    overrides: Costs = AS_TRAINED
    """Settings for this use alone. They are not saved."""

    def __repr__(self) -> str:
        return f"<Model {self.version}: recipe {self.recipe}, default policy {self.default_policy}>"

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], costs: Costs = AS_TRAINED, *, trust_code: bool = False
    ) -> "ModelFile":
        """Open a model file. The name "starter" gives the built-in model, unless a file has that name.

        A file that holds code is refused without `trust_code`.
        """
        if not as_path(path).is_file() and os.fspath(path) == STARTER:
            return cls.starter(costs)
        try:
            with Path(path).open("rb") as file:
                data = file.read(archive.LARGEST_UNPACKED)
        except OSError as error:
            raise MonitorError(
                f"{path}: {error.strerror}. Name a file made by `monitor train`, or {STARTER}."
            ) from None
        return cls.for_scoring(data, costs, str(path), trust_code)

    @classmethod
    def for_scoring(cls, data: bytes, costs: Costs, place: str, trust_code: bool) -> "ModelFile":
        """As `from_bytes`, but ready to score. So a file that holds code is refused without `trust_code`."""
        model_file = cls.from_bytes(data, costs, place, trust_code=trust_code)
        if model_file.holds_code and not trust_code:
            raise MonitorError(f"{place}: it {pickled.HOLDS_CODE}")
        model_file.trained.prepare()
        return model_file

    @classmethod
    def starter(cls, costs: Costs = AS_TRAINED) -> "ModelFile":
        from monitor.models.starter.model import StarterModel

        model = StarterModel.shipped()
        manifest = Manifest(
            recipe=STARTER,
            kind=model.kind,
            space=model.space,
            seed=0,
            training=None,
            default_policy="fixed@0.5",
            policies={},
        )
        return cls(manifest, model, costs)

    def __post_init__(self) -> None:
        if self.manifest.training is None and self.overrides.base_rate:
            raise MonitorError(
                "--base-rate: the starter's score is uncalibrated, so it has none. Leave it out."
            )

    @classmethod
    def from_bytes(
        cls,
        data: bytes,
        costs: Costs = AS_TRAINED,
        place: str = "The stored model",
        *,
        trust_code: bool = False,
    ) -> "ModelFile":
        """Without `trust_code`, any code in the file is not run, and its model refuses to score."""
        too_new = MonitorError(f"{place}: made by another release of erisk-monitor. Upgrade, or train again.")
        try:
            text, parts = archive.unpack(data)
            header = orjson.loads(text)
            if header["format"] != FORMAT_VERSION:
                raise too_new
            manifest = Manifest.model_validate(header)
            if manifest.kind == CODE:
                trained = (
                    pickled.from_parts(parts, place)
                    if trust_code
                    else pickled.Untrusted(manifest.space, parts)
                )
            elif kind := find_kind(manifest.kind):
                trained = kind.from_parts(parts)
            else:
                raise MonitorError(
                    f"{place}: made by another release of erisk-monitor, or with a package that adds the "
                    f"kind of model {manifest.kind!r}. Upgrade, or install that package."
                )
        except (ValueError, KeyError, TypeError):
            raise MonitorError(
                f"{place}: damaged, or not a model file. Copy it again, or train again."
            ) from None
        if trained.space != manifest.space:
            raise too_new
        model_file = cls(manifest, trained, costs)
        if model_file.holds_code:
            # A second pickle of one model can have other bytes, and would then have another version.
            vars(model_file)["_parts"] = parts
        return model_file

    @property
    def holds_code(self) -> bool:
        return self.manifest.kind == CODE

    @property
    def trusted(self) -> bool:
        """Whether it holds code that the user allowed to run. That consent covers its learned versions."""
        return self.holds_code and not isinstance(self.trained, pickled.Untrusted)

    @cached_property
    def _parts(self) -> Parts:
        return pickled.to_parts(self.trained) if self.holds_code else self.trained.to_parts()

    def to_bytes(self) -> bytes:
        return archive.pack(self.manifest.model_dump_json().encode(), self._parts)

    def save(self, path: str | os.PathLike[str]) -> None:
        archive.write(as_path(path), self.to_bytes())

    @cached_property
    def version(self) -> str:
        # Defaults are left out, so that adding a field to the manifest changes no older file's version.
        return archive.fingerprint(self.manifest.model_dump_json(exclude_defaults=True).encode(), self._parts)

    @property
    def recipe(self) -> str:
        return self.manifest.recipe

    @property
    def default_policy(self) -> str:
        return self.manifest.default_policy

    @cached_property
    def model(self) -> Model:
        """The model at the feed's base rate."""
        return Rebased(self.trained, self._shift) if self._shift else self.trained

    @property
    def learned(self) -> LearningSummary:
        return self.manifest.learned or NOTHING_LEARNED

    def revised(self, trained: Model, **changes: object) -> "ModelFile":
        """With another model of the same kind, and these changes to the manifest."""
        version = ModelFile(self.manifest.model_copy(update=changes), trained, self.overrides)
        if trained is self.trained:
            vars(version)["_parts"] = self._parts
        return version

    def budget(self, policy: str | Policy | None = None) -> float | None:
        """The share of controls that a policy may alert, if it has one."""
        name = self._parse(policy)
        return name.value if name.family == "budget" else None

    def policy(self, name: str | Policy | None = None, protocol: DecisionProtocol = "writing") -> Policy:
        """By default the model's own. A policy from Python is given back as it is."""
        if name is not None and not isinstance(name, str):
            return checked(name)
        parsed = self._parse(name)
        if parsed.family == "paper":
            if (published := self.trained.paper_policy(protocol)) is None:
                raise MonitorError(
                    f"Policy paper: the {self.recipe} recipe is from no paper. Use {self.default_policy}."
                )
            return parsed.with_rules(published)
        if parsed.family == "capacity":
            return parsed.with_rules(self._capacity(parsed._replace(rules=())))
        if self.manifest.learned and self.manifest.policies and protocol not in self.manifest.policies:
            raise MonitorError("This version learned writing by writing. Leave out --protocol chunk.")
        cost_ratio = (self._costs.false_alert_cost or self._base_rate) / (self._costs.miss_cost or 1)
        return parsed.with_rules(parsed.build(self.manifest.policies.get(protocol), self._shift, cost_ratio))

    def with_budget(self, budget: BudgetFit, share: float, users: int) -> "ModelFile":
        """With a budget that was fitted on this model's risks for unlabelled users, as its default policy."""
        budget = budget.model_copy(update={"margins": budget.margins.raised(-self._shift)})
        fits = self.manifest.policies.get("writing", PolicyFits(budget=budget))
        changes = {
            "policies": self.manifest.policies | {"writing": fits.model_copy(update={"budget": budget})},
            "default_policy": str(PolicyName("budget", share)),
            "traffic_users": users,
        }
        return self.revised(self.trained, **changes)

    def engine(
        self, policy: str | Policy | None = None, deployment: str | None = None, acute: str | None = None
    ) -> Engine:
        """`acute` is a file of phrases for the acute screen, or "off". The default is the built-in ones."""
        learned, budget = self.learned, self.budget(policy)
        baseline = (
            Baseline.of(learned.base or self.version, budget, learned.lift, learned.spread)
            if budget
            else None
        )
        names = self.version, deployment or self.version
        return Engine(self.model, self.policy(policy), *names, load_screen(acute), baseline)

    def cautions(self, policy: str | Policy | None = None) -> list[str]:
        """The warnings to show to a user who picks this policy."""
        name = self._parse(policy)
        lines: list[str | None] = [*self.manifest.cautions, None if self.manifest.training else UNCALIBRATED]
        if name.family == "budget":
            users = "unlabelled users" if self.manifest.traffic_users else "training controls"
            lines.append(self.manifest.policies["writing"].budget.caution(name.value, users))
        if name.family == "budget" and self.manifest.traffic_users:
            lines.append("This budget was set on unlabelled traffic, so it counts users at risk too.")
        if name.family != "erde" and (self.overrides.false_alert_cost or self.overrides.miss_cost):
            lines.append("The costs of a false alert and of a miss move erde@O alone, and no other policy.")
        return [line for line in lines if line]

    def _capacity(self, name: PolicyName) -> CapacityPolicy:
        """Its first threshold is the long-run one of the model's default budget, or else a risk of 0.5."""
        fits, default = self.manifest.policies.get("writing"), self._parse(None)
        start = (
            fits.budget.curve(default.value).level + self._shift
            if fits and default.family == "budget"
            else 0.0
        )
        blank_risk = self.model.accumulate_one(b"", Writing(user="-", text=""))[1]
        return CapacityPolicy.for_model(str(name), name.value, start, blank_risk)

    def _parse(self, policy: str | Policy | None) -> PolicyName:
        if not isinstance(policy, str | None):
            return PolicyName("custom")
        return PolicyName.parse(self.default_policy if policy is None else policy)

    @property
    def _costs(self) -> Costs:
        return self.overrides.over(self.manifest.costs)

    @property
    def _base_rate(self) -> float:
        return self._costs.base_rate or self._trained_rate

    @property
    def _trained_rate(self) -> float:
        return self.manifest.training.base_rate if self.manifest.training else 0.5

    @property
    def _shift(self) -> float:
        return float(log_odds(self._base_rate) - log_odds(self._trained_rate))


def load_screen(acute: str | None) -> Screen | None:
    return _built_in_screen() if acute is None else Screen.load(acute)


@cache
def _built_in_screen() -> Screen | None:
    return Screen.load(None)
