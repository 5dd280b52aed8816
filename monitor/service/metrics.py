"""What a worker tells Prometheus. No label holds a user's id or text, or grows with the feed."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike
from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, disable_created_metrics
from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from monitor.messages import Alert, Reason

# They would double the series of every counter, and nothing reads them.
disable_created_metrics()  # type: ignore[no-untyped-call]

RISK_BUCKETS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
DELAY_BUCKETS = (1, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000)
SECONDS_BUCKETS = (0.01, 0.025, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 1, 2.5, 5, 15, 60, 300, 3600)


class BatchHistogram(Collector):
    """A histogram that takes a whole array of values at the cost of one."""

    def __init__(self, name: str, meaning: str, bounds: Sequence[float], registry: CollectorRegistry) -> None:
        self._name, self._meaning = name, meaning
        self._bounds = np.array([*bounds, np.inf])
        # One attribute, replaced whole, so that a scrape never sees the counts without their sum.
        self._totals = (np.zeros(len(self._bounds), np.int64), 0.0)
        registry.register(self)

    def observe_many(self, values: ArrayLike) -> None:
        observed = np.asarray(values, np.float64)
        counts, total = self._totals
        added = np.bincount(self._bounds.searchsorted(observed), minlength=len(counts))
        self._totals = (counts + added[: len(counts)], total + float(observed.sum()))

    def collect(self) -> Iterator[Metric]:
        counts, total = self._totals
        buckets = list(zip(map(floatToGoString, self._bounds), counts.cumsum().tolist(), strict=True))
        yield HistogramMetricFamily(self._name, self._meaning, buckets=buckets, sum_value=total)


class Metrics:
    """Each worker reports its own share, so take the `sum` over workers unless the meaning says otherwise.

    With `--workers N`, every series has a `worker` label. Counters move after the commit that they describe,
    and restart from 0 with their worker, so a crash can leave them short. The store has the exact record.

    If a store publishes alerts on Kafka and has no reviewer or API token, its alerts are taken to be reviewed
    in another tool. The gauges of unseen cases and of cases' ages then stay 0.
    """

    def __init__(self, reject_reasons: Iterable[str]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"monitor_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"monitor_{name}", meaning, labels, registry=registry)

        def store_gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return gauge(name, f"{meaning} Every worker reports the whole store's, so take the max.", *labels)

        def histogram(name: str, meaning: str, bounds: Sequence[float]) -> BatchHistogram:
            return BatchHistogram(f"monitor_{name}", meaning, bounds, registry)

        self.writings = counter("writings_total", "Writings that counted towards a user's risk.")
        self.uninformative = counter(
            "uninformative_writings_total",
            "Counted writings with no term that the model knows. They add no evidence.",
        )
        self.duplicates = counter(
            "duplicates_total", "Writings dropped because they had counted before, or had been deleted."
        )
        self.deletions = counter("deletions_total", "Writings and accounts that their writers deleted.")
        self.forgotten = counter(
            "forgotten_writings_total",
            "Writings dropped because they are older than their user's erasure, or their user is excluded.",
        )
        self.ignored = counter(
            "ignored_records_total",
            "Platforms' records that hold no one's own words, such as likes and reposts.",
        )
        self.rejects = counter(
            "rejects_total", "Records that could not be used as a writing or a verdict.", "reason"
        )
        self.lost_offsets = counter(
            "lost_offsets_total",
            "Records that Kafka, or a collector's folder, no longer had when the worker came to them.",
        )
        self.last_writing = gauge(
            "last_writing_timestamp_seconds",
            "When a writing last counted, or 0 if none has since the start. Take the max.",
        )
        self.risk = histogram("risk", "The user's risk after each counted writing.", RISK_BUCKETS)

        self.alerts = counter("alerts_total", "Alerts raised.")
        self.reasons = counter(
            "alerts_by_reason_total", "Alerts raised, as `threshold`, `worsened` or `acute`.", "reason"
        )
        self.relayed = counter("alerts_relayed_total", "Alerts that this worker put on the alerts topic.")
        self.alert_delay = histogram(
            "alert_delay_writings", "How many writings the user had at each `threshold` alert.", DELAY_BUCKETS
        )
        self.alert_latency = histogram(
            "alert_latency_seconds",
            "The time from a record's Kafka timestamp to its alert on the topic, so a producer's "
            "wrong clock shows here. Without Kafka, from reading the record to storing its alert.",
            SECONDS_BUCKETS,
        )

        self.webhook_tries = counter(
            "webhook_tries_total", "Requests to webhooks, as `delivered` or `failed`.", "receiver", "outcome"
        )

        self.verdicts = counter(
            "verdicts_total",
            "Verdicts read from the topic, repeats included. Those from the desk, the API and "
            "`monitor label` are not counted.",
            "verdict",
        )
        self.rounds = counter(
            "learning_rounds_total",
            "Rounds of learning, which made a `version` or were `withheld`. `monitor versions` says why.",
            "outcome",
        )

        self.lag = gauge(
            "lag_records",
            "Records on this worker's partitions that it has yet to store. NaN while that is "
            "unknown, as in an outage of Kafka.",
        )
        self.partitions = gauge("assigned_partitions", "Partitions that this worker reads.")
        self.commit_duration = histogram(
            "commit_duration_seconds", "The time to score and store one batch.", SECONDS_BUCKETS
        )
        self.conflicts = counter("conflicts_total", "Batches recomputed after a race with another worker.")
        self.cache_bytes = gauge(
            "state_cache_bytes", "The estimated size of the busy users' writing ids in memory."
        )
        self.up = gauge(
            "dependency_up",
            "0 while this worker waits for `kafka` or the `store`, else 1. Take the min.",
            "dependency",
        )
        self.outages = counter("outages_total", "Outages that began.", "dependency")
        self.relay_active = gauge("relay_active", "1 on the worker that publishes alerts, else 0.")
        self.expired_users = counter("expired_users_total", "Idle users that this worker deleted.")
        self.spared_users = store_gauge(
            "spared_users", "Idle users kept at the last expiry because no one has seen their alerts."
        )
        self.damaged = counter("damaged_states_total", "Users whose stored evidence was found damaged.")
        self.capacity_threshold = gauge(
            "capacity_threshold",
            "The risk that now opens a case under `capacity@N`, or NaN under another policy. Take the max.",
        )
        self.capacity_threshold.set(np.nan)
        self.model = gauge(
            "model_info",
            "Always 1. The labels name the `--model` file's version and the policy.",
            "version",
            "policy",
        )
        self.model_changed = gauge(
            "model_changed_timestamp_seconds",
            "When this worker began to use its present version of the model. Take the max.",
        )

        self.active_users = store_gauge(
            "active_users",
            "Users who wrote in the last 24 hours. A large store is counted only once an hour.",
        )
        self.stored_users = store_gauge("stored_users", "Users in the store.")
        self.backlog = store_gauge(
            "outbox_backlog_alerts", "Alerts in the store that are not on the topic yet, or 0 without Kafka."
        )
        self.backlog_age = store_gauge(
            "outbox_oldest_age_seconds", "How long the oldest alert that is not on the topic has waited."
        )
        self.webhook_backlog = store_gauge(
            "webhook_backlog_messages", "Messages that wait for a webhook.", "receiver"
        )
        self.webhook_age = store_gauge(
            "webhook_oldest_age_seconds", "How long the oldest message for a webhook has waited.", "receiver"
        )
        self.open_cases = store_gauge(
            "open_cases", "Cases that await a person, as `acute` or `other`.", "urgency"
        )
        self.unseen_cases = store_gauge("unseen_cases", "Open cases with an alert that no one has looked at.")
        self.case_wait = store_gauge(
            "open_case_oldest_age_seconds", "The longest that an open case has waited for a decision."
        )
        self.acute_wait = store_gauge(
            "unseen_acute_oldest_age_seconds", "The age of the oldest acute alert that no one has looked at."
        )

        for reason in reject_reasons:
            self.rejects.labels(reason)
        for verdict in ("risk", "no-risk"):
            self.verdicts.labels(verdict)
        for urgency in ("acute", "other"):
            self.open_cases.labels(urgency)
        for outcome in ("version", "withheld"):
            self.rounds.labels(outcome)
        for reason in get_args(Reason):
            self.reasons.labels(reason)

    def count_alerts(self, raised: Collection[Alert]) -> None:
        self.alerts.inc(len(raised))
        for alert in raised:
            self.reasons.labels(alert.reason).inc()
        self.alert_delay.observe_many([alert.k for alert in raised if alert.reason == "threshold"])
