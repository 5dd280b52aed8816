"""The starter's parts joined into a risk, writing by writing, in one compiled loop."""

import numpy as np

from monitor.arrays import Bools, Floats, Ints
from monitor.compiled import compiled, inlined
from monitor.models.calibration import MOST_LOG_ODDS
from monitor.models.starter.evidence import (
    ALERTING_MEAN,
    MOST_MENTIONS,
    POINTS_TO_ALERT,
    add_writing,
    concern_points,
    leading_concern,
    subject_points,
)
from monitor.models.starter.phrases import CONCERNS, CRISIS_LANGUAGE, SIGNS, SUICIDE
from monitor.models.starter.scorer import SUBJECT

# A doubtful statement counts in full where its writing scores this high.
_BEARS_OUT = 2.0
# From this score for suicide to the next, a writing goes from no mention of CRISIS_LANGUAGE to a whole one.
_CRISIS_FROM, _CRISIS_TO = 4.0, 5.5
# A longer writing has room to say more. All three scores are this much lower for a writing of no terms,
# and rise evenly to this much higher for one of _LONG terms.
_MORE_IF_LONG, _LONG = 2.0, 60
_CRISIS, _SUICIDE = SIGNS.index(CRISIS_LANGUAGE), CONCERNS.index(SUICIDE)


@compiled
def _share(number: float) -> float:
    return min(max(number, 0.0), 1.0)


@inlined
def _weigh(mentions: Floats, scores: Floats, terms: int) -> float:
    """Raises mentions as far as the writing's scores bear them out. Returns its highest concern's score."""
    highest = scores[0]
    for concern in range(SUBJECT):
        highest = max(highest, scores[concern])
    for_length = _MORE_IF_LONG * (2 * _share(terms / _LONG) - 1)
    borne_out = _share((highest - for_length) / _BEARS_OUT)
    for sign in range(len(mentions)):
        mentions[sign] += (mentions[sign] > 0) * (1 - mentions[sign]) * borne_out
    mentions[_CRISIS] = _share((scores[_SUICIDE] - for_length - _CRISIS_FROM) / (_CRISIS_TO - _CRISIS_FROM))
    return float(highest)


@compiled
def follow(
    rows: Floats,
    bounds: Ints,
    points: Floats,
    mentions: Floats,
    scores: Floats,
    terms: Ints,
    risk: Floats,
    informative: Bools,
    weight: Floats,
) -> Bools:
    """Adds writings to `rows`, and returns whether each user's changed.

    From `mentions` on, each array has a row for each writing. `scores` may have no columns. The last three
    come in as the part that verdicts teach gives them, and are changed into the whole model's.
    """
    changed, columns = np.zeros(len(rows), np.bool_), scores.shape[1]
    for user in range(len(rows)):
        row = rows[user]
        for at in range(bounds[user], bounds[user + 1]):
            if columns:
                weight[at] += max(_weigh(mentions[at], scores[at], terms[at]) - ALERTING_MEAN, 0.0)
            stated = by_signs = 0.0
            for sign in range(len(points)):
                stated += points[sign] * mentions[at, sign]
            weight[at] += stated
            if informative[at] or stated:
                informative[at] = changed[user] = True
                add_writing(row, mentions[at], scores[at], terms[at])
            for sign in range(len(points)):
                by_signs += points[sign] * min(row[sign], MOST_MENTIONS)
            log_odds = np.log(risk[at] / (1 - risk[at])) + by_signs
            if columns > SUBJECT:
                log_odds += subject_points(row)
            if columns:
                log_odds += concern_points(row, leading_concern(row))
                if by_signs >= POINTS_TO_ALERT:
                    # Whatever verdicts have taught, a plain disclosure alerts.
                    log_odds = max(log_odds, by_signs - POINTS_TO_ALERT)
            risk[at] = 1 / (1 + np.exp(-min(max(log_odds, -MOST_LOG_ODDS), MOST_LOG_ODDS)))
    return changed
