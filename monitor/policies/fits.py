"""What training learns for the policies."""

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from monitor.policies.budget import BudgetFit
from monitor.policies.curve import Curve
from monitor.policies.erde import Walk

# The best F-latency curve depends on the base rate, so there is one for each of these shifts of its log-odds.
BASE_RATE_SHIFTS = np.arange(-8.0, 5.0)


class PolicyFits(BaseModel):
    """For one protocol. Curves are in the log-odds of training's base rate."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    budget: BudgetFit
    walk: Walk | None = None
    """None, like the next, where only unlabelled traffic has set the budget."""
    f_latency: list[Curve] | None = Field(
        None, min_length=len(BASE_RATE_SHIFTS), max_length=len(BASE_RATE_SHIFTS)
    )

    def f_latency_curve(self, shift: float) -> Curve:
        return Curve(
            *(float(np.interp(shift, BASE_RATE_SHIFTS, column)) for column in np.array(self.f_latency).T)
        )
