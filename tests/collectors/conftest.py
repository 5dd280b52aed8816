import pytest

from monitor.collectors import bluesky, collector, event_stream, mastodon


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(collector, "FIRST_PAUSE", 0.01)
    for module in bluesky, event_stream, mastodon:
        monkeypatch.setattr(module, "IDLE_SECONDS", 0.02)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "feed"
