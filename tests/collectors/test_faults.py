"""A short run of tests/rig/collector_run.py."""

import pytest

from tests.rig.collector_run import PLATFORMS, run


@pytest.mark.parametrize("output", ["folder", pytest.param("Kafka", marks=pytest.mark.servers)])
@pytest.mark.parametrize("platform", PLATFORMS)
def test_kills_and_cuts_lose_and_double_nothing(platform, output, trained, tmp_path, request):
    feed = request.getfixturevalue("feed") if output == "Kafka" else None
    findings = run(platform, trained, tmp_path, 3, feed)
    assert findings.faults.total() == 3
    assert not any(findings.wrong.values()), findings
