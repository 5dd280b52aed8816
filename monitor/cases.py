"""A user's case: it opens with their first alert, and raises more if they get worse or relapse.

The policy and the acute screen each follow the case by themselves, so neither holds back the other's alerts.
"""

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
ACUTE_BACKOFF, LONGEST_ACUTE_GAP = 4, 256
"""Each unanswered `acute` alert multiplies the writings that must pass before the next, up to a limit."""
ACUTE_SECONDS = 86_400
"""But a statement this long after the last `acute` alert, by the writings' own times, always raises one."""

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


class Statement(NamedTuple):
    """What the acute screen heard, and in which writing."""

    k: int
    concern: str
    sign: str
    id: str | None = None
    url: str | None = None


class Acute(NamedTuple):
    """The acute screen's part of a case."""

    alert_k: int
    """The k of the latest `acute` alert."""
    latest: Statement | None = None
    """The latest statement, whether or not it raised one."""
    unanswered: int = 0
    """The `acute` alerts since the last verdict."""
    signs: tuple[str, ...] = ()
    """The kinds of statement that have raised one since the last verdict, or the last pause of a day."""
    alerted_at: float = 0.0
    """The Unix time of the writing that raised the latest, or 0."""


def follow_acute(acute: Acute | None, statement: Statement, time: datetime | None) -> tuple[Acute, bool]:
    """The case after a statement, and whether it raises an alert.

    A statement is held back only while an alert for one of its kind awaits a verdict.

    >>> acute, alerted = None, []
    >>> for k in range(1, 101):
    ...     acute, due = follow_acute(acute, Statement(k, "suicide", "plan" if k == 50 else "wish"), None)
    ...     alerted += [k] * due
    >>> alerted
    [1, 2, 6, 22, 50]
    """
    alert_k, latest, unanswered, signs, alerted_at = acute = acute or Acute(0)
    moment = time.timestamp() if time else alerted_at
    # In either direction, so that one wrong date silences no one.
    if abs(moment - alerted_at) >= ACUTE_SECONDS:
        signs = ()
    if statement.sign not in signs:
        signs += (statement.sign,)
    elif latest and statement.id and (statement.id, statement.sign) == (latest.id, latest.sign):
        return acute, False  # An edit that says the same.
    elif statement.k - alert_k < min(ACUTE_BACKOFF ** (unanswered - 1), LONGEST_ACUTE_GAP):
        return acute._replace(latest=statement), False
    return Acute(statement.k, statement, unanswered + 1, signs, moment), True
