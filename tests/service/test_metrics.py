import shutil
import subprocess

import pytest
from prometheus_client import CollectorRegistry, Histogram, generate_latest

from monitor.messages import Writing
from monitor.service.metrics import BatchHistogram, Metrics
from monitor.service.worker import REJECT_REASONS
from tests.requirements import unavailable
from tests.service.harness import serving


def test_a_batch_histogram_agrees_with_the_librarys_own():
    bounds, values = (0.25, 0.5, 1), [0, 0.25, 0.375, 0.5, 1, 7]
    ours, theirs = (
        BatchHistogram("h", "", bounds, CollectorRegistry()),
        Histogram("h", "", buckets=bounds, registry=None),
    )
    ours.observe_many(values[:2])
    ours.observe_many([])
    ours.observe_many(values[2:])
    for value in values:
        theirs.observe(value)
    expected = [sample for sample in theirs.collect()[0].samples if sample.name != "h_created"]
    assert next(ours.collect()).samples == expected


@pytest.mark.servers
def test_the_metrics_say_what_happened(trained, engine, writings, feed, url):
    sent = [*writings, Writing(user="foreign", text="ᚠᚢᚦ")]
    step = engine.step({}, sent)
    with serving(trained, store=url, **feed.settings) as service:
        assert [service.metric("rejects_total", reason=reason) for reason in REJECT_REASONS] == [0] * len(
            REJECT_REASONS
        )
        feed.send([*sent, *writings[:7], b"junk"])
        for name, value in {
            "writings_total": len(sent),
            "duplicates_total": 7,
            "rejects_total": 1,
            "uninformative_writings_total": (~step.scores.informative).sum(),
            "risk_count": len(sent),
            "alerts_total": len(step.alerts),
            "alerts_by_reason_total": len(step.alerts),
            "alert_delay_writings_sum": sum(
                own.k for own in step.alerts.values() if own.reason == "threshold"
            ),
            "alerts_relayed_total": len(step.alerts),
            "alert_latency_seconds_count": len(step.alerts),
            "active_users": len(step.states),
            "stored_users": len(step.states),
            "outbox_backlog_alerts": 0,
            "lag_records": 0,
            "assigned_partitions": 3,
            "relay_active": 1,
            "dependency_up": 2,
        }.items():
            service.wait_for(name, value)
        assert service.metric("uninformative_writings_total") > 0
        assert service.metric("risk_sum") == pytest.approx(step.scores.risk.sum())
        assert service.metric("risk_bucket", le="0.5") == (step.scores.risk <= 0.5).sum()
        assert service.metric("model_info", version=trained.version, policy=engine.policy.name) == 1


@pytest.mark.servers
def test_the_names_pass_prometheuss_own_check():
    if not shutil.which("promtool"):
        unavailable("promtool is not installed")
    page = generate_latest(Metrics(REJECT_REASONS).registry)
    done = subprocess.run(["promtool", "check", "metrics"], input=page, capture_output=True)
    assert done.returncode == 0, done.stderr + done.stdout
