"""A user's case: it opens with their first alert, and raises more if they get worse or relapse."""

from typing import NamedTuple

from monitor.messages import Reason

WORSE_ODDS = 4.0
"""A user is clearly worse once the odds of their risk have grown by this factor."""
CALM_WRITINGS = 20
"""So many informative writings in a row under the threshold are a calm stretch."""
PACING_HALF_LIFE = 200
"""After so many writings, a `worsened` alert does half as much to hold back the next."""

# Keeps the odds finite where a risk has been rounded to 1.
_LEAST_DOUBT = 1e-15


class Case(NamedTuple):
    alert_k: int
    """The k of the latest alert."""
    baseline: float
    """The odds that a rise is measured from. They start at the alert's, and sink slowly with the risk."""
    threshold: float
    """At the latest informative writing."""
    calm: int = 0
    """How many informative writings in a row, up to the latest, were under the threshold."""
    worsenings: float = 0.0
    """The `worsened` alerts so far, each faded by its age at the latest alert."""


def follow(case: Case | None, k: int, risk: float, threshold: float) -> tuple[Case | None, Reason | None]:
    """The case after an informative writing, and the reason for an alert if one is due.

    Each recent `worsened` alert adds to the rise, and to the calm stretch, that the next one needs.

    >>> case, reasons = None, []
    >>> for k, risk in enumerate([0.2, 0.56, 0.6, 0.9, 0.99, 0.999], 1):
    ...     case, reason = follow(case, k, risk, threshold=0.5)
    ...     reasons.append(reason)
    >>> reasons
    [None, 'threshold', None, 'worsened', None, 'worsened']
    """
    passes, odds = risk >= threshold, risk / max(1 - risk, _LEAST_DOUBT)
    if case is None:
        return (Case(k, odds, threshold), "threshold") if passes else (None, None)
    alert_k, baseline, _, calm, worsenings = case
    pace = 1 + worsenings * 0.5 ** ((k - alert_k) / PACING_HALF_LIFE)
    if passes and (odds > baseline * WORSE_ODDS**pace or calm >= CALM_WRITINGS * pace):
        return Case(k, odds, threshold, 0, pace), "worsened"
    if odds < baseline:
        baseline = max(odds, baseline * WORSE_ODDS ** (-1 / (CALM_WRITINGS * pace)))
    return tuple.__new__(Case, (alert_k, baseline, threshold, 0 if passes else calm + 1, worsenings)), None
