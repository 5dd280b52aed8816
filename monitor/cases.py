"""A user's case: it opens with their first alert, and raises more if they get worse or relapse."""

from datetime import datetime
from typing import NamedTuple

from monitor.messages import Reason

WORSE_ODDS = 4.0
"""A user is clearly worse once the odds of their risk have grown by this factor."""
CALM_WRITINGS = 20
"""So many informative writings in a row under the threshold are a calm stretch."""
CALM_SECONDS = 14 * 86_400
"""And so is this long, by the writings' own times, with no writing that points to risk."""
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
    """The `worsened` alerts since the last verdict, each faded by its age at the latest alert."""
    worrying_at: float = 0.0
    """The Unix time of the latest dated writing that pointed to risk, or 0."""


def follow(
    case: Case | None, k: int, risk: float, threshold: float, worrying: datetime | None = None
) -> tuple[Case | None, Reason | None]:
    """The case after an informative writing, and the reason for an alert if one is due.

    `worrying` is the writing's time, if it has one and by itself points to risk. Each recent `worsened` alert
    adds to the rise, and to the calm stretch, that the next one needs.

    >>> case, reasons = None, []
    >>> for k, risk in enumerate([0.2, 0.56, 0.6, 0.9, 0.99, 0.999], 1):
    ...     case, reason = follow(case, k, risk, threshold=0.5)
    ...     reasons.append(reason)
    >>> reasons
    [None, 'threshold', None, 'worsened', None, 'worsened']
    """
    passes, odds = risk >= threshold, risk / max(1 - risk, _LEAST_DOUBT)
    moment = worrying.timestamp() if worrying else 0.0
    if case is None:
        return (Case(k, odds, threshold, worrying_at=moment), "threshold") if passes else (None, None)
    alert_k, baseline, _, calm, worsenings, worrying_at = case
    pace = 1 + worsenings * 0.5 ** ((k - alert_k) / PACING_HALF_LIFE)
    quiet, worrying_at = moment - worrying_at if worrying_at else 0, max(moment, worrying_at)
    # For a few alerts the bar stays low enough that one plain statement of crisis clears it.
    rise = WORSE_ODDS ** max(min(pace, 2), pace - 2)
    if passes and (odds > baseline * rise or calm >= CALM_WRITINGS * pace or quiet >= CALM_SECONDS * pace):
        return Case(k, odds, threshold, 0, pace, worrying_at), "worsened"
    if odds < baseline:
        baseline = max(odds, baseline * WORSE_ODDS ** (-1 / (CALM_WRITINGS * pace)))
    calm = 0 if passes else calm + 1
    return tuple.__new__(Case, (alert_k, baseline, threshold, calm, worsenings, worrying_at)), None
