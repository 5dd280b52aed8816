"""What the starter remembers of a user, and the points that it is worth.

Evidence is a mark, a row of numbers and a tally. The row has a fading count of each sign, a fading count of
writings, and for each of the scorer's columns a fading sum of the writings' scores.
"""

from collections.abc import Sequence

import numpy as np

from monitor.arrays import Floats, as_rows
from monitor.compiled import inlined
from monitor.models.starter.phrases import FIRST_SIGNS, SIGNS
from monitor.models.starter.scorer import SUBJECT

POINTS_TO_ALERT = 3.75
"""The points at which the risk is one half."""
MOST_MENTIONS = 2.0
"""A sign that is stated more often than this counts no more."""
FADE = 0.5 ** (1 / 20)
ALERTING_MEAN = -1.11
"""The mean score that alerts with nothing to help it."""

_SIGN_FADE = 0.5 ** (1 / 30)
# The mean is taken of exp(_SHARPNESS * score), so that a high score lifts it more than a low one lowers it.
_SHARPNESS = 0.1
# Each mean starts from this many ordinary writings, of this score.
_PRIOR_WRITINGS, _ORDINARY = 1.3, -3.0
# A longer writing's score is surer, whether high or low, so it counts as up to this many writings.
_USUAL_TERMS, _MOST_WRITINGS = 60, 2.1
_SLOPE = 6.0
# Past the threshold the trained points grow this slowly, so that a stated sign still stands out as a change.
_SHARE_PAST_ALERT = 0.02
# Talk of the subject is worth one point at most, and half of that at this mean score.
_SUBJECT_MIDDLE, _SUBJECT_SLOPE = -1.5, 2.0

_WRITINGS = len(SIGNS)
_SUMS = _WRITINGS + 1
_WIDTH = _SUMS + SUBJECT + 1
# No count has a mark's bits. Earlier rows are shorter: one had no subject, and the first had no mark either.
_MARK, _EARLIER_MARK = b"\xfe" + b"\xff" * 7, b"\xff" * 8
_TALLY_AT = {_MARK: 8 + 8 * _WIDTH, _EARLIER_MARK: 8 * _WIDTH}
_UNMARKED_TALLY_AT = 8 * len(FIRST_SIGNS)


def tally_of(evidence: bytes) -> bytes:
    return evidence[_TALLY_AT.get(evidence[:8], _UNMARKED_TALLY_AT) :]


def rows_of(evidence: Sequence[bytes]) -> Floats:
    """A row for each user, to write to."""
    end = _TALLY_AT[_MARK]
    return as_rows([own[8:end] if own[:8] == _MARK else _earlier_row(own) for own in evidence], _WIDTH, "<f8")


def _earlier_row(evidence: bytes) -> bytes:
    if not evidence.startswith(_EARLIER_MARK):
        return evidence[:_UNMARKED_TALLY_AT].ljust(8 * _WIDTH, b"\0")
    row = np.append(np.frombuffer(evidence, "<f8", _WIDTH - 1, offset=8), 0)
    # Its sums were taken at twice the sharpness. This keeps their means.
    row[_SUMS:] = np.sqrt(row[_SUMS:] * row[_WRITINGS])
    return row.tobytes()


def pack(row: Floats, tally: bytes) -> bytes:
    return b"".join((_MARK, row.data, tally))


@inlined
def add_writing(row: Floats, mentions: Floats, scores: Floats, terms: int) -> None:
    for sign in range(len(mentions)):
        row[sign] = row[sign] * _SIGN_FADE + mentions[sign]
    if len(scores):
        counts_as = min(max(terms / _USUAL_TERMS, 1.0), _MOST_WRITINGS)
        row[_WRITINGS] = row[_WRITINGS] * FADE + counts_as
        for column in range(len(scores)):
            added = counts_as * np.exp(_SHARPNESS * scores[column])
            row[_SUMS + column] = row[_SUMS + column] * FADE + added


@inlined
def _mean_score(row: Floats, column: int) -> float:
    prior = _PRIOR_WRITINGS * np.exp(_SHARPNESS * _ORDINARY)
    return float(np.log((row[_SUMS + column] + prior) / (row[_WRITINGS] + _PRIOR_WRITINGS)) / _SHARPNESS)


@inlined
def leading_concern(row: Floats) -> int:
    leading = 0
    for concern in range(SUBJECT):
        leading = concern if row[_SUMS + concern] > row[_SUMS + leading] else leading
    return leading


@inlined
def concern_points(row: Floats, concern: int) -> float:
    """Near 0 for an ordinary history, and `POINTS_TO_ALERT` where the mean score is `ALERTING_MEAN`."""
    excess = _SLOPE * (_mean_score(row, concern) - ALERTING_MEAN)
    points = np.logaddexp(0.0, excess + np.log(np.expm1(POINTS_TO_ALERT)))
    return float(min(points, POINTS_TO_ALERT + _SHARE_PAST_ALERT * (points - POINTS_TO_ALERT)))


@inlined
def subject_points(row: Floats) -> float:
    """Too few to alert. They rank those who write of suicide, self-harm or eating disorders above others."""
    return float(1 / (1 + np.exp(_SUBJECT_SLOPE * (_SUBJECT_MIDDLE - _mean_score(row, SUBJECT)))))
