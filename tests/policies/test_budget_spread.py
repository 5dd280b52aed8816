"""The manual's table of how far one model strays from its budget, against simulated training sets."""

import re
from pathlib import Path

import numpy as np
import pytest

from monitor.policies.budget import BudgetFit
from monitor.policies.curve import Curve

PAGE = (Path(__file__).parents[2] / "docs" / "policies.md").read_text()


@pytest.mark.parametrize("controls", [20, 100, 1000])
def test_the_spread_of_false_alerts_is_as_stated(controls):
    (row,) = re.findall(rf"^\| {controls:,} \|(.+)", PAGE, re.MULTILINE)
    mean, low, high, over = (float(each) / 100 for each in re.findall(r"([\d.]+)%", row))
    # With uniform peaks, the share of new controls above a level is 1 minus that level.
    peaks = -np.sort(-np.random.default_rng(0).random((20_000, controls)))
    fits = (BudgetFit(margins=Curve(0.0), peaks=own.tolist()) for own in peaks)
    shares = np.array([1 - fit.curve(0.05).level for fit in fits])
    assert [shares.mean(), *np.quantile(shares, [0.05, 0.95])] == pytest.approx(
        [mean, low, high], rel=0.04, abs=0.001
    )
    assert (shares > 0.05).mean() == pytest.approx(over, abs=0.025)
