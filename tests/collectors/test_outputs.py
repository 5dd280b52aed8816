import os
import re
import stat
import threading
from contextlib import closing
from datetime import date, timedelta
from uuid import uuid4

import pytest

from monitor.collectors import daily_files
from monitor.collectors.base import UNKNOWN_AUTHOR, Record
from monitor.collectors.bluesky import Jetstream
from monitor.collectors.collector import open_collector
from monitor.collectors.topic import TopicOutput
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.service.settings import Settings
from tests.collectors.harness import collecting, metric, wait_for
from tests.rig.local_jetstream import LocalJetstream
from tests.rig.service_process import read_topic, wait_until
from tests.service.harness import serving


def opened(folder):
    return open_collector(Settings(), folder, 2, None, threading.Event())


def test_a_folder_is_private_and_has_one_writer(out):
    for _ in range(2):
        with opened(out) as collector:
            collector.write([Record("a", b"{}")])
            assert {stat.S_IMODE(path.stat().st_mode) for path in out.iterdir()} == {0o600}
            with pytest.raises(MonitorError, match="another collector"), opened(out):
                pass
    assert stat.S_IMODE(out.stat().st_mode) == 0o700


def test_its_own_files_expire_even_when_nothing_comes(out, monkeypatch):
    monkeypatch.setattr(daily_files, "EXPIRY_SECONDS", 0.01)
    with opened(out) as collector:
        (out / "2020-01-01.jsonl").touch()
        for day in 1, 2, 3:
            monkeypatch.setattr(daily_files, "today", lambda day=day: date(2024, 1, day))
            collector.write([Record("a", b"{}")])
        monkeypatch.setattr(daily_files, "today", lambda: date(2024, 1, 5))
        left = ["2020-01-01.jsonl", "collected-2024-01-03.jsonl"]
        wait_until(lambda: sorted(path.name for path in out.glob("*.jsonl")) == left)


def test_the_service_reports_what_expired_unread_once(out, trained, tmp_path, monkeypatch, caplog):
    def on_day(day, writings=0):
        monkeypatch.setattr(daily_files, "today", lambda: date(2024, 1, 1) + timedelta(day))
        with opened(out / "forum") as collector:
            lines = (b'{"user": "a", "text": "%s"}' % uuid4().hex.encode() for _ in range(writings))
            collector.write([Record("a", line) for line in lines])

    def lost_by(day):
        on_day(day)
        with serving(trained, input=str(out), follow=True, store=f"sqlite:///{tmp_path}/store.db") as service:
            # The second comes after the service has caught up, which is when it looks.
            for count in 1, 2:
                on_day(day, 1)
                service.wait_for("writings_total", count)
            return service.metric("lost_offsets_total")

    assert [lost_by(0), lost_by(1)] == [0, 0]
    on_day(1, 3)
    on_day(2, 4)
    assert [lost_by(9), lost_by(9)] == [7, 0]
    assert re.findall(r"(\d\d).jsonl expired with (\d+) of", caplog.text) == [("02", "3"), ("03", "4")]
    on_day(200)
    assert not list(out.rglob("*expired"))


@pytest.mark.parametrize("half", [b'{"us', bytes(2 << 20)], ids=["kill", "power cut"])
def test_half_a_line_from_a_crash_is_cut_off(out, half):
    with opened(out) as collector:
        collector.write([Record("a", b"1")])
    (path,) = out.glob("*.jsonl")
    path.write_bytes(b"1\n" + half)
    with opened(out) as collector:
        collector.write([Record("a", b"2")])
    assert b"".join(file.read_bytes() for file in sorted(out.glob("*.jsonl"))) == b"1\n2\n"


def test_the_cursor_waits_for_the_disk(out, monkeypatch):
    def fail(descriptor):
        os.ftruncate(descriptor, 5)
        raise OSError(28, "No space left on device")

    with LocalJetstream() as server:
        with monkeypatch.context() as patch, collecting(Jetstream(server.address), out) as collector:
            patch.setattr(os, "fsync", fail)
            server.post("ann", "one")
            wait_until(lambda: metric(collector, "interruptions_total", side="output") > 1)
            assert collector.status().problems == ["waiting for the output"]
        with collecting(Jetstream(server.address), out):
            wait_for(out, ["one"])


def test_a_page_with_an_untraced_deletion_is_keyed_by_a_real_user(out):
    untraced = Writing(user=UNKNOWN_AUTHOR, id="1", action="delete")
    with opened(out) as collector:
        assert collector.keep(b"{}", [untraced, Writing(user="ann", text="Hello")]) == [Record("ann", b"{}")]
        assert collector.keep(b"{}", [untraced]) == [Record(UNKNOWN_AUTHOR, b"{}")]


@pytest.mark.servers
def test_a_deletion_whose_author_is_unknown_goes_to_every_partition(feed):
    with closing(TopicOutput(Settings(**feed.settings))) as output:
        output.write([Record(UNKNOWN_AUTHOR, b"{}"), Record("[unknown]", b"a feed's own placeholder")])
    sent = read_topic(feed.address, feed.writings_topic)
    assert sorted(own.partition for own in sent if own.value == b"{}") == [0, 1, 2]
    assert len(sent) == 4
