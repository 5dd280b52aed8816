"""Where a feed's writings lie in time, whatever a few wild dates say."""

import numpy as np

from monitor.arrays import Floats, Ints

DAY = 86_400
_TRUSTED = (0.1, 0.9)
_LONGEST_GAP_DAYS, _LONGEST_GAP_SHARE = 7, 0.2


def plausible(times: Floats) -> Floats:
    """The times, with NaN for those that a long gap parts from the bulk of the feed.

    >>> plausible(np.array([-1e9, *range(20), np.nan, 4e9]))[[0, 1, 20, 21, 22]].tolist()
    [nan, 0.0, 19.0, nan, nan]
    """
    ordered = np.sort(times[~np.isnan(times)])
    if not len(ordered):
        return times
    early, late = np.quantile(ordered, _TRUSTED, method="nearest")
    longest = max(_LONGEST_GAP_DAYS * DAY, _LONGEST_GAP_SHARE * (late - early))
    after_gaps = ordered[1:][np.diff(ordered) > longest]
    start = after_gaps[after_gaps <= early].max(initial=-np.inf)
    end = after_gaps[after_gaps > late].min(initial=np.inf)
    return np.where((times >= start) & (times < end), times, np.nan)


def days_covered(times: Floats) -> float:
    """From the first time to the last, and one mean gap more, so that seven dates are seven days.

    >>> days_covered(np.arange(7.0).repeat(3) * DAY)
    7.0
    """
    distinct = np.unique(times[~np.isnan(times)])
    return float(np.ptp(distinct) / DAY * len(distinct) / (len(distinct) - 1)) if len(distinct) > 1 else 0.0


def in_time_order(times: Floats, bounds: Ints) -> Ints:
    """The rows as a live feed would bring them. User i owns rows `bounds[i]:bounds[i + 1]`, in their order.

    A row with no time follows its user's row before it. A user with none comes beside the user before.

    >>> in_time_order(np.array([1.0, np.nan, 5.0, 2.0, 3.0, np.nan]), np.array([0, 3, 5, 6])).tolist()
    [0, 1, 3, 5, 4, 2]
    """
    firsts = np.fmin.reduceat(times, bounds[:-1])
    starts = times.copy()
    starts[bounds[:-1]] = _carried_forward(firsts)
    return np.argsort(_carried_forward(starts), kind="stable")


def _carried_forward(times: Floats) -> Floats:
    dated = ~np.isnan(times)
    return times[np.maximum.accumulate(np.where(dated, np.arange(len(times)), dated.argmax()))]
