"""What a collector tells Prometheus."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector

REFUSALS = ("unauthorized", "too_large", "too_fast", "bad_request", "unavailable")


class CollectorMetrics:
    """A collector serves these on port 9465 for Bluesky, 9466 for Mastodon and 9467 for HTTP."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(name, meaning, labels, "monitor", "collector", registry=registry)

        def gauge(name: str, meaning: str) -> Gauge:
            return Gauge(name, meaning, (), "monitor", "collector", registry=registry)

        self.written = counter("records_total", "Records saved to the topic or the folder.")
        self.ignored = counter(
            "ignored_total", "Records left out because they are filtered, not public, or not writings."
        )
        self.rejected = counter("rejects_total", "Records that could not be read.")
        self.interruptions = counter(
            "interruptions_total", "Failures of the `platform` or the `output`.", "side"
        )
        self.gaps = counter("gaps_total", "Times that Jetstream no longer had the posts that were missed.")
        self.refusals = counter("refusals_total", "Requests that `collect http` refused.", "reason")
        self.up = gauge(
            "up",
            "0 while the platform or the output fails, else 1. `collect http` finds out only when "
            "a request comes.",
        )
        self.last_record = gauge("last_record_timestamp_seconds", "When it last wrote a record, or started.")

        self.last_record.set_to_current_time()
        for side in "platform", "output":
            self.interruptions.labels(side)
        for reason in REFUSALS:
            self.refusals.labels(reason)
