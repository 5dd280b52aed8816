"""`budget@A`: alert at most a share A of the controls, over histories like training's.

With n controls, the level is the r-th highest of their peaks, where r is A × (n + 1) rounded down. The share
of new controls who pass it is distributed as Beta(r, n + 1 − r), if the final model scores as the folds'
models do. Since evidence fades, the level stays reachable at every k.
"""

import math

from pydantic import BaseModel, ConfigDict, Field

from monitor.policies.curve import Curve

# A risk must pass a control's peak, not equal it, and this outlasts the rounding from log-odds to risk.
_JUST_ABOVE = 1e-4


class BudgetFit(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    margins: Curve
    peaks: list[float] = Field(min_length=1)
    """How far each out-of-fold control rose above the margins at its highest, in descending order."""

    def curve(self, budget: float) -> Curve:
        """A conformal quantile: a new control is as likely to take any rank among the peaks as any other.

        >>> fit = BudgetFit(margins=Curve(0.0), peaks=list(range(39, 0, -1)))
        >>> round(fit.curve(0.05).level)
        38
        """
        return self.margins.raised(self.peaks[max(self._ranks_allowed(budget), 1) - 1] + _JUST_ABOVE)

    def caution(self, budget: float, users: str) -> str | None:
        if self._ranks_allowed(budget):
            return None
        return (
            f"budget@{budget:g} needs {math.ceil(1 / budget) - 1} {users}, and this model had "
            f"{len(self.peaks)}: expect up to {1 / (len(self.peaks) + 1):.1%} of such users to be alerted."
        )

    def _ranks_allowed(self, budget: float) -> int:
        return min(math.floor(round(budget * (len(self.peaks) + 1), 9)), len(self.peaks))
