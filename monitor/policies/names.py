"""Policies by name."""

import math
import re
from collections.abc import Callable
from typing import NamedTuple

from monitor.errors import MonitorError
from monitor.policies.base import Policy
from monitor.policies.curve import CurvePolicy, FixedPolicy
from monitor.policies.erde import LONGEST_DEADLINE, ErdePolicy
from monitor.policies.fits import PolicyFits
from monitor.policies.recent import LONGEST_WINDOW, checked
from monitor.policies.rules import Consecutive, MinimumDelay

DEFAULT_POLICY = "budget@0.05"

_PARAMETERS = {
    "budget": "A is a share of controls between 0 and 1, as in budget@0.05",
    "capacity": "N is a number of new cases a day from 0.1 to 10000000, as in capacity@20",
    "erde": f"O is a whole number of writings from 1 to {LONGEST_DEADLINE}, as in erde@50",
    "fixed": "P is a risk from 0 to 1, as in fixed@0.9",
}
# Each with its largest number.
_RULES: dict[str, tuple[Callable[[Policy, int], Policy], int]] = {
    "delay": (MinimumDelay, LONGEST_DEADLINE),
    "consecutive": (Consecutive, LONGEST_WINDOW),
}


class PolicyName(NamedTuple):
    family: str
    value: float = math.nan
    rules: tuple[tuple[str, int], ...] = ()
    """The rules that make it wait, each with its number."""

    @classmethod
    def parse(cls, text: str) -> "PolicyName":
        """
        >>> str(PolicyName.parse("ERDE@50")), str(PolicyName.parse("budget@.10 + delay@5"))
        ('erde@50', 'budget@0.1+delay@5')
        """
        policy, *rules = re.split(r"\+(?!\d)", text)
        return cls._parse_alone(policy)._replace(rules=tuple(map(_parse_rule, rules)))

    @classmethod
    def _parse_alone(cls, text: str) -> "PolicyName":
        family, at, written = (part.strip() for part in text.lower().replace("_", "-").partition("@"))
        if family in ("f-latency", "paper") and not at:
            return cls(family)
        if family not in _PARAMETERS:
            raise MonitorError(
                f'There is no policy "{text}". Use budget@A, capacity@N, erde@O, f-latency, fixed@P or '
                "paper, and add any rule to it, as in fixed@0.9+delay@5+consecutive@2."
            )
        try:
            value = float(written)
        except ValueError:
            value = math.nan
        in_range = {
            "budget": 0 < value < 1,
            "capacity": 0.1 <= value <= 1e7,
            "erde": 1 <= value <= LONGEST_DEADLINE and value.is_integer(),
            "fixed": 0 <= value <= 1,
        }
        if not in_range[family]:
            raise MonitorError(f'Policy "{text}" is out of range: {_PARAMETERS[family]}.')
        return cls(family, value)

    def __str__(self) -> str:
        alone = self.family if math.isnan(self.value) else f"{self.family}@{self.value:.15g}"
        return "+".join([alone, *(f"{rule}@{number}" for rule, number in self.rules)])

    def with_rules(self, policy: Policy) -> Policy:
        for rule, number in self.rules:
            policy = _RULES[rule][0](policy, number)
        return checked(policy)

    def build(self, fits: PolicyFits | None, shift: float, cost_ratio: float) -> Policy:
        """The policy for a feed whose base rate is `shift` log-odds from training's, without its rules."""
        name = str(self._replace(rules=()))
        if self.family == "fixed":
            return FixedPolicy(name, self.value)
        if fits and self.family == "budget":
            return CurvePolicy(name, fits.budget.curve(self.value).raised(shift))
        if fits is None or fits.walk is None:
            raise MonitorError(
                f"Policy {name} is fitted on labels, and this model had none. Use fixed@P, or budget@A "
                "after `monitor calibrate`."
            )
        if self.family == "erde":
            return ErdePolicy(name, int(self.value), cost_ratio, fits.walk)
        return CurvePolicy(name, fits.f_latency_curve(shift).raised(shift))


def _parse_rule(text: str) -> tuple[str, int]:
    rule, _, number = (part.strip() for part in text.lower().partition("@"))
    if not (rule in _RULES and re.fullmatch("[0-9]{1,9}", number) and 1 <= int(number) <= _RULES[rule][1]):
        raise MonitorError(
            f'There is no rule "{text}". After a policy and +, give delay@K with K from 1 to '
            f"{LONGEST_DEADLINE}, or consecutive@N with N from 1 to {LONGEST_WINDOW}."
        )
    return rule, int(number)
