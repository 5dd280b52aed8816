"""What the starter remembers of a user, and the points that it is worth.

Evidence is a mark, a row of numbers and a tally. The row has a fading count of each sign, a fading count of
writings, and for each concern a fading sum of the writings' scores.
"""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Bools, Floats, Ints, as_rows
from monitor.compiled import compiled, inlined
from monitor.models.starter.phrases import CONCERNS, FIRST_SIGNS, SIGNS

POINTS_TO_ALERT = 3.75
"""The points at which the risk is one half."""
MOST_MENTIONS = 2.0
"""A sign that is stated more often than this counts no more."""
FADE = 0.5 ** (1 / 20)
ALERTING_MEAN = -1.15
"""The mean score that alerts with no sign to help it."""

_SIGN_FADE = 0.5 ** (1 / 30)
# The mean is taken of exp(_SHARPNESS * score), so that a high score lifts it more than a low one lowers it.
_SHARPNESS = 0.2
# Each mean starts from this many ordinary writings, of this score.
_PRIOR_WRITINGS, _ORDINARY = 1.3, -3.0
_SLOPE = 6.0
# Past the threshold the trained points grow this slowly, so that a stated sign still stands out as a change.
_SHARE_PAST_ALERT = 0.15

_WRITINGS = len(SIGNS)
_SUMS = _WRITINGS + 1
_WIDTH = _SUMS + len(CONCERNS)
# No count has these bits. Evidence without them has only the counts of FIRST_SIGNS before its tally.
_MARK = b"\xff" * 8
_TALLY_AT, _UNMARKED_TALLY_AT = len(_MARK) + 8 * _WIDTH, 8 * len(FIRST_SIGNS)


def tally_of(evidence: bytes) -> bytes:
    return evidence[_TALLY_AT if evidence.startswith(_MARK) else _UNMARKED_TALLY_AT :]


def rows_of(evidence: Sequence[bytes]) -> Floats:
    """A row for each user, to write to."""
    rows = [
        own[len(_MARK) : _TALLY_AT]
        if own.startswith(_MARK)
        else own[:_UNMARKED_TALLY_AT].ljust(8 * _WIDTH, b"\0")
        for own in evidence
    ]
    return as_rows(rows, _WIDTH, "<f8")


def pack(row: Floats, tally: bytes) -> bytes:
    return b"".join((_MARK, row.data, tally))


@inlined
def _trained_points(writings: float, total: float) -> float:
    """Near 0 for an ordinary history, and `POINTS_TO_ALERT` where the mean score is `ALERTING_MEAN`."""
    prior = _PRIOR_WRITINGS * np.exp(_SHARPNESS * _ORDINARY)
    mean = np.log((total + prior) / (writings + _PRIOR_WRITINGS)) / _SHARPNESS
    points = np.logaddexp(0.0, _SLOPE * (mean - ALERTING_MEAN) + np.log(np.expm1(POINTS_TO_ALERT)))
    return float(min(points, POINTS_TO_ALERT + _SHARE_PAST_ALERT * (points - POINTS_TO_ALERT)))


def points_by_concern(row: Floats) -> Floats:
    """What each concern's scores are worth."""
    return np.array([_trained_points(row[_WRITINGS], total) for total in row[_SUMS:]])


@compiled
def follow(
    rows: Floats, mentions: Floats, scores: Floats, informative: Bools, bounds: Ints, points: Floats
) -> tuple[Floats, Floats]:
    """Brings `rows` up to date. Returns the user's points after each writing, and those from signs alone.

    `mentions` has a column for each sign, and `scores` one for each concern, or none at all.
    """
    total, concerns = np.zeros(len(informative)), scores.shape[1]
    by_signs = np.zeros(len(informative))
    for user in range(len(rows)):
        row = rows[user]
        for at in range(bounds[user], bounds[user + 1]):
            if informative[at]:
                for sign in range(len(points)):
                    row[sign] = row[sign] * _SIGN_FADE + mentions[at, sign]
                for concern in range(concerns):
                    row[_SUMS + concern] = row[_SUMS + concern] * FADE + np.exp(
                        _SHARPNESS * scores[at, concern]
                    )
            for sign in range(len(points)):
                total[at] += points[sign] * min(row[sign], MOST_MENTIONS)
            by_signs[at] = total[at]
            if concerns:
                if informative[at]:
                    row[_WRITINGS] = row[_WRITINGS] * FADE + 1
                total[at] += _trained_points(row[_WRITINGS], row[_SUMS:].max())
    return total, by_signs
