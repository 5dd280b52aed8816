"""`capacity@N` in a replay: the service's controller, over the rows in the order of their times."""

from dataclasses import replace
from itertools import repeat

import numpy as np

from monitor.capacity.controller import Controller
from monitor.capacity.steering import reach
from monitor.evaluation.calendar import in_time_order, plausible
from monitor.evaluation.forecast import NO_DAYS, feed_days
from monitor.evaluation.trajectories import Trajectories
from monitor.odds import probability
from monitor.policies.base import Policy
from monitor.policies.capacity import capacity_of


def steered(paths: Trajectories, policy: Policy) -> Trajectories:
    """With the threshold that each row meets, if the policy is `capacity@N` and the rows have times."""
    capacity = capacity_of(policy)
    if capacity is None or paths.scores.time is None:
        return paths
    times = plausible(paths.scores.time)
    order = in_time_order(times, paths.bounds)
    users = np.arange(len(paths.users)).repeat(np.diff(paths.bounds))
    log_odds = reach(policy, paths.scores_for(policy))
    rows = zip(users[order].tolist(), log_odds[order].tolist(), times[order].tolist(), repeat(0.0))
    thresholds = np.empty(len(order))
    thresholds[order] = probability(np.array(Controller.cold(capacity).follow(capacity, rows)))
    return replace(paths, scores=paths.scores._replace(given_threshold=thresholds))


def undated_note(paths: Trajectories, policy: Policy) -> list[str]:
    if capacity_of(policy) and feed_days(paths) is None:
        return [f"{policy.name} takes this feed as arriving all at once. To spread it over days, {NO_DAYS}."]
    return []
