"""What a collector tells Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector

REFUSALS = ("unauthorized", "too_large", "too_fast", "bad_request", "unavailable")


class CollectorMetrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "monitor", "collector", registry=registry)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(name, meaning, (), "monitor", "collector", registry=registry)

        self.written = counter("records_total", "Records that are safe on the topic or in the folder.")
        self.ignored = counter("ignored_total", "Records left out as filtered, not public or no writing.")
        self.rejected = counter("rejects_total", "Records that could not be read.")
        self.interruptions = counter("interruptions_total", "Failures of the platform or the output.", "side")
        self.gaps = counter("gaps_total", "Times that the platform no longer had what was missed.")
        self.refusals = counter("refusals_total", "Requests that `collect http` refused.", "reason")
        self.up = gauge("up", "0 while the platform or the output fails, else 1.")
        self.last_record = gauge("last_record_timestamp_seconds", "When it last wrote a record, or started.")

        self.last_record.set_to_current_time()
        for side in "platform", "output":
            self.interruptions.labels(side)
        for reason in REFUSALS:
            self.refusals.labels(reason)
