import math

import numpy as np
import pytest

from benchmarks.simulated_feeds import DAY, START, Shape, opened, weekly_errors
from monitor.capacity import partitions
from monitor.capacity.controller import HEADROOM, Controller
from monitor.capacity.partitions import Partition
from monitor.policies.capacity import CapacityPolicy

POLICY = CapacityPolicy("capacity@10", 10, start=0.0, floor=-6.0)


@pytest.fixture(scope="module")
def feed():
    """Every writing is a new user's, so each that passes opens a case."""
    feed = Shape(200).feed(50)
    return feed._replace(users=np.arange(len(feed.users)))


def rows_of(feed, times, arrivals):
    columns = np.broadcast_arrays(feed.users, feed.log_odds, times, arrivals)
    return list(zip(*(column.tolist() for column in columns), strict=True))


def worst_week(feed, thresholds):
    return abs(weekly_errors(feed.times[feed.log_odds >= thresholds], 10)).max()


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"history": 1.5},
        {"history": 25, "stay_days": 91},
        {"weekend": 0.4},
        {"burst": 6},
        {"shift": 0.8},
        {"scale": 0.1},
        {"scale": 4, "centre": 2},
        {"whole_days": True},
    ],
    ids=str,
)
def test_each_week_is_within_a_fifth_while_the_volume_doubles(changes):
    feed = Shape(400, **changes).feed(51)
    assert abs(weekly_errors(feed.times[opened(feed, 10)], 10)).max() <= 0.2


def test_an_outage_is_not_made_up_for():
    feed = Shape(400, outage_days=11).feed(52)
    errors = weekly_errors(feed.times[opened(feed, 10)], 10)
    assert errors[6] == -1
    assert abs(errors[7:]).max() <= 0.2


def spoiled(times, how):
    random, times = np.random.default_rng(0), times.copy()
    some = random.random(len(times))
    if how == "a few wild":
        times[some < 0.03] = random.uniform(0, 4e9, (some < 0.03).sum())
    elif how == "half undated":
        times[some < 0.5] = np.nan
    elif how == "in the future":
        times += 3650 * DAY
    elif how == "undated":
        times[:] = np.nan
    elif how == "all the same":
        times[:] = START
    elif how == "a run from 2099":
        times[5000:5040] = 4.1e9
    elif how == "random years":
        times -= some * 3650 * DAY
    return times


@pytest.mark.parametrize("how", ["a few wild", "half undated", "in the future"])
def test_a_backlog_goes_by_its_own_times(feed, how):
    rows = rows_of(feed, spoiled(feed.times, how), arrivals=2e9)
    assert worst_week(feed, Controller.cold(POLICY).follow(POLICY, rows)) <= 0.2


@pytest.mark.parametrize(
    "how", ["half undated", "undated", "all the same", "a run from 2099", "random years"]
)
def test_a_live_feed_goes_by_the_clock_where_its_times_fail(feed, how):
    rows = rows_of(feed, spoiled(feed.times, how), arrivals=feed.times)
    errors = weekly_errors(feed.times[feed.log_odds >= Controller.cold(POLICY).follow(POLICY, rows)], 10)
    # Random dates pass for real ones until the latest of them has stood for a while.
    assert abs(errors[how == "random years" :]).max() <= 0.2


def test_an_earlier_quarter_after_a_later_one_is_followed_again(feed):
    controller = Controller.cold(POLICY)
    controller.follow(POLICY, rows_of(feed, feed.times + 365 * DAY, 0.0))
    thresholds = controller.follow(POLICY, rows_of(feed, feed.times, 0.0))
    assert abs(weekly_errors(feed.times[feed.log_odds >= thresholds], 10)[2:]).max() <= 0.2


def test_a_very_high_risk_is_heard_however_many_came_before_and_leaves_no_debt(feed):
    rows, controller = rows_of(feed, feed.times, 0.0), Controller.cold(POLICY)
    controller.follow(POLICY, rows[:5000])
    high = controller.usual + HEADROOM + 0.1
    crisis = [(user, high, rows[5000][2], 0.0) for user in range(500)]
    assert max(controller.follow(POLICY, crisis)) < high
    thresholds = controller.follow(POLICY, rows[5000:])
    later = feed.times[5000:][feed.log_odds[5000:] >= thresholds]
    assert (later < rows[5000][2] + 7 * DAY).sum() >= 50


def test_a_model_whose_risks_lie_close_together_has_very_high_ones_too():
    feed = Shape(200, scale=0.2, centre=0).feed(50)
    rows, controller = rows_of(feed, feed.times, 0.0), Controller.cold(POLICY)
    controller.follow(POLICY, rows[:5000])
    high = feed.log_odds.max()
    assert high < controller.usual + HEADROOM / 4
    assert max(controller.follow(POLICY, [(user, high, rows[5000][2], 0.0) for user in range(500)])) <= high


def test_a_quiet_month_opens_no_case_under_the_floor_and_saves_none_up(feed):
    calm = feed._replace(log_odds=np.where(feed.times < START + 28 * DAY, POLICY.floor - 0.01, feed.log_odds))
    thresholds = Controller.cold(POLICY).follow(POLICY, rows_of(calm, calm.times, 0.0))
    errors = weekly_errors(calm.times[calm.log_odds >= thresholds], 10)
    assert errors[:4].tolist() == [-1] * 4
    assert abs(errors[5:]).max() <= 0.2


def test_a_backlog_of_partitions_shares_the_capacity():
    feed = Shape(600).feed(53)
    assert abs(weekly_errors(feed.times[opened(feed, 15, count=6)], 15)).max() <= 0.2


@pytest.mark.parametrize("used", [1, 4])
def test_live_partitions_act_as_one_even_if_some_are_empty(feed, used):
    rows, partition_of = rows_of(feed, feed.times, feed.times), feed.users % used
    topic = {number: Partition((partition_of == number).sum(), waiting=False) for number in range(4)}
    controllers, thresholds = {}, np.empty(len(rows))
    for batch in np.array_split(np.arange(len(rows)), len(rows) // 8):
        batch = sorted(batch, key=partition_of.__getitem__)
        by_partition = {
            number: [rows[at] for at in batch if partition_of[at] == number]
            for number in partition_of[batch].tolist()
        }
        thresholds[batch] = partitions.follow(controllers, POLICY, topic, by_partition)
    assert worst_week(feed, thresholds) <= 0.2
    assert math.isclose(controllers[0].level, controllers[3].level, abs_tol=1)
