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
    """One worker's metrics. Counters move only after the commit that they describe."""

    def __init__(self, reject_reasons: Iterable[str]) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"monitor_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"monitor_{name}", meaning, labels, registry=registry)

        def histogram(name: str, meaning: str, bounds: Sequence[float]) -> BatchHistogram:
            return BatchHistogram(f"monitor_{name}", meaning, bounds, registry)

        self.writings = counter("writings_total", "Writings that counted towards a user's risk.")
        self.uninformative = counter("uninformative_writings_total", "Counted writings with no known term.")
        self.duplicates = counter("duplicates_total", "Writings dropped as repeats, or as deleted.")
        self.deletions = counter("deletions_total", "Writings and accounts that their writers deleted.")
        self.forgotten = counter("forgotten_writings_total", "Writings dropped for an erasure or an opt-out.")
        self.ignored = counter("ignored_records_total", "Records passed over, such as likes and reposts.")
        self.rejects = counter("rejects_total", "Records that are no usable writing or verdict.", "reason")
        self.lost_offsets = counter("lost_offsets_total", "Records that were gone before their turn.")
        self.last_writing = gauge(
            "last_writing_timestamp_seconds", "When a writing last counted, or 0 if none has yet."
        )
        self.risk = histogram("risk", "The user's risk after each counted writing.", RISK_BUCKETS)

        self.alerts = counter("alerts_total", "Alerts raised.")
        self.reasons = counter("alerts_by_reason_total", "Alerts raised, by their reason.", "reason")
        self.relayed = counter("alerts_relayed_total", "Alerts that this worker put on the alerts topic.")
        self.alert_delay = histogram(
            "alert_delay_writings", "The user's k at each `threshold` alert.", DELAY_BUCKETS
        )
        self.alert_latency = histogram(
            "alert_latency_seconds",
            "From a record's Kafka timestamp to its alert on the topic; with no broker, from read to stored.",
            SECONDS_BUCKETS,
        )

        self.webhook_tries = counter("webhook_tries_total", "Requests to webhooks.", "receiver", "outcome")

        self.verdicts = counter("verdicts_total", "Verdicts taken from the verdicts topic.", "verdict")
        self.rounds = counter("learning_rounds_total", "Rounds of learning that this worker ran.", "outcome")

        self.lag = gauge("lag_records", "Offsets not yet committed on this worker's partitions.")
        self.partitions = gauge("assigned_partitions", "Partitions that this worker reads.")
        self.commit_duration = histogram(
            "commit_duration_seconds", "The time to score and store one batch.", SECONDS_BUCKETS
        )
        self.conflicts = counter("conflicts_total", "Batches recomputed after a race with another worker.")
        self.cache_bytes = gauge(
            "state_cache_bytes", "The estimated size of the busy users' writing ids in memory."
        )
        self.up = gauge("dependency_up", "0 while this worker waits out an outage, else 1.", "dependency")
        self.outages = counter("outages_total", "Outages that began.", "dependency")
        self.relay_active = gauge("relay_active", "1 on the worker that publishes alerts, else 0.")
        self.expired_users = counter("expired_users_total", "Idle users that this worker deleted.")
        self.spared_users = gauge("spared_users", "Idle users kept because no one has seen their alerts.")
        self.damaged = counter("damaged_states_total", "Users whose stored evidence was found damaged.")
        self.capacity_threshold = gauge("capacity_threshold", "The risk that opens a case under capacity@N.")
        self.capacity_threshold.set(np.nan)
        self.model = gauge("model_info", "Always 1. The model file and policy in use.", "version", "policy")
        self.model_changed = gauge("model_changed_timestamp_seconds", "When this worker took up its version.")

        # Every worker reports these for the whole store, so queries take the max and not the sum.
        self.active_users = gauge("active_users", "Users in the store who wrote in the last 24 hours.")
        self.stored_users = gauge("stored_users", "Users in the store.")
        self.backlog = gauge("outbox_backlog_alerts", "Alerts in the store that are not on the topic yet.")
        self.backlog_age = gauge("outbox_oldest_age_seconds", "How long the oldest of those has waited.")
        self.webhook_backlog = gauge(
            "webhook_backlog_messages", "Messages that wait for a webhook.", "receiver"
        )
        self.webhook_age = gauge("webhook_oldest_age_seconds", "How long the oldest has waited.", "receiver")
        self.open_cases = gauge("open_cases", "Cases that await a person, as `acute` or `other`.", "urgency")
        self.unseen_cases = gauge("unseen_cases", "Open cases with an alert that no one has looked at.")
        self.case_wait = gauge("open_case_oldest_age_seconds", "The longest that an open case has waited.")
        self.acute_wait = gauge(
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
