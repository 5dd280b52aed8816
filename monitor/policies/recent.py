"""Each user's recent risks, for the policies that read them."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from monitor.arrays import Floats, Ints
from monitor.errors import MonitorError
from monitor.policies.base import Policy, Scores

LONGEST_WINDOW = 100
_NO_RISK = np.float64(np.nan).tobytes()


def window_of(policy: Policy) -> int:
    """How many of a user's latest risks the policy reads."""
    return getattr(policy, "window", 0)


def checked(policy: object) -> Policy:
    if not isinstance(policy, Policy):
        raise MonitorError(
            "That is no policy. Give a name, or wrap your function in monitor.policies.rules.Rule."
        )
    if not 0 <= (window := window_of(policy)) <= LONGEST_WINDOW:
        raise MonitorError(f"Policy {policy.name} reads {window} risks. Make that {LONGEST_WINDOW} or fewer.")
    return policy


def with_recent_risks(
    scores: Scores, bounds: Ints, earlier: Sequence[bytes], window: int, policy: Policy | None = None
) -> tuple[Scores, list[bytes]]:
    """The scores with `recent` filled in, and for each user what to give as `earlier` the next time.

    The i-th user owns rows `bounds[i]:bounds[i + 1]`. A new user's `earlier` is `b""`.

    >>> scores = Scores(np.arange(1, 4), np.array([0.1, 0.1, 0.3]), np.array([True, False, True]))
    >>> with_recent_risks(scores, np.array([0, 3]), [b""], window=2)[0].recent.tolist()
    [[nan, 0.1], [nan, 0.1], [0.1, 0.3]]
    """
    if not (window and earlier):
        return scores._replace(recent=np.empty((0, window)) if window else None), [b""] * len(earlier)
    # One series holds each user's earlier risks, and then their new ones.
    padding = _NO_RISK * window
    carried = np.frombuffer(b"".join((padding + own)[-len(padding) :] for own in earlier))
    so_far = np.concatenate([[0], np.cumsum(scores.informative)])
    series = np.insert(
        _to_remember(scores, policy)[scores.informative], so_far[bounds[:-1]].repeat(window), carried
    )
    windows, starts = sliding_window_view(series, window), np.arange(len(earlier)) * window
    recent = windows[starts.repeat(np.diff(bounds)) + so_far[1:]]
    return scores._replace(recent=recent), [own.tobytes() for own in windows[starts + so_far[bounds[1:]]]]


def _to_remember(scores: Scores, policy: Policy | None) -> Floats:
    """A paper's rule reads signals, which are not kept. So a risk at which it did not fire is kept as NaN."""
    while inner := getattr(policy, "policy", None):
        policy = inner
    if policy and getattr(policy, "reads_signals", False):
        return np.where(scores.risk >= policy.thresholds(scores), scores.risk, np.nan)
    return scores.risk
