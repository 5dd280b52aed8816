import logging
import sqlite3
from contextlib import closing

import pytest
from pydantic import SecretStr

from monitor.collectors import mastodon, mastodon_api
from monitor.collectors.mastodon import Timeline
from monitor.collectors.mastodon_api import MastodonApi
from monitor.errors import MonitorError
from tests.collectors.harness import collecting, metric, stored, wait_for
from tests.rig.local_mastodon import TOKEN, LocalMastodon
from tests.rig.service_process import wait_until


@pytest.fixture
def server():
    with LocalMastodon() as made:
        yield made


def timeline(server, token=TOKEN, hashtag=None, federated=False, interval=0.05, streaming=None):
    return Timeline(
        MastodonApi(server.address, token and SecretStr(token), streaming), hashtag, federated, interval
    )


def await_stream(server):
    """And the reading that follows its opening."""
    wait_until(lambda: server.streams and "streaming" not in server.requests[-1][0])


def test_the_stream_brings_posts_edits_and_deletions_with_their_author(server, out):
    with collecting(timeline(server, interval=600), out):
        await_stream(server)
        key, _ = server.post("ann", "One\u2028line")
        server.send(b"event: update\ndata: {\n\nevent: update\ndata: []\n\nevent: delete\ndata: 5\n\n")
        server.edit("ann", key, "Two")
        wait_until(lambda: len(stored(out)) and stored(out)[-1].text == "Two")
    server.cut()
    with collecting(timeline(server, interval=600), out):
        await_stream(server)
        server.delete("ann", key)
        wait_until(lambda: stored(out)[-1].action == "delete")
    assert [writing.action for writing in stored(out)] == [None, "edit", "delete"]
    assert {(writing.user, writing.id) for writing in stored(out)} == {("ann@social.example", key)}
    assert b"Two" not in (out / ".collector.db").read_bytes()


@pytest.mark.parametrize("token", [TOKEN, None])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, ["plain", "tagged", "end"]),
        ({"federated": True}, ["plain", "tagged", "remote", "end"]),
        ({"hashtag": "#Tea"}, ["tagged", "end"]),
        ({"hashtag": "tea", "federated": True}, ["tagged", "remote", "end"]),
    ],
)
def test_only_public_posts_of_the_chosen_timeline(server, out, token, options, expected):
    with collecting(timeline(server, token, **options), out):
        server.post("ann", "plain")
        server.post("ann", "tagged", tags=["tea"])
        server.post("bo@far.example", "remote", tags=["tea"])
        for visibility in "unlisted", "private", "direct":
            server.post("ann", visibility, tags=["tea"], visibility=visibility)
        server.post("ann", "end", tags=["tea"])
        wait_until(lambda: any(writing.text == "end" for writing in stored(out)))
    assert sorted(writing.text for writing in stored(out)) == sorted(expected)


def test_a_first_run_takes_one_page_and_a_later_one_all_that_it_missed(server, out):
    keys = [server.post("ann", f"p{number}")[0] for number in range(50)]
    expected = [f"p{number}" for number in range(10, 50)]
    with collecting(timeline(server, None), out):
        wait_for(out, expected)
    for number in range(50, 500):
        server.post("ann", f"p{number}")
    server.edit("ann", keys[20], "edited")
    server.delete("ann", keys[10])
    server.unlisted.add(keys[30])
    with collecting(timeline(server), out):
        wait_for(out, [*expected, "edited", *(f"p{number}" for number in range(50, 500)), "delete"])
        server.streams.clear()
        server.post("bo", "late", status_id=str(int(max(server.statuses, key=int)) - 5))
        wait_until(lambda: stored(out)[-1].text == "late")
    assert [writing.id for writing in stored(out) if writing.action == "delete"] == [keys[10]]


def test_an_edit_of_an_old_post_does_not_bring_the_posts_since(server, out, monkeypatch):
    monkeypatch.setattr(mastodon, "REREAD_SECONDS", 0)
    keys = [server.post("ann", "old")[0] for _ in range(60)]
    with collecting(timeline(server), out):
        await_stream(server)
        server.edit("ann", keys[0], "edited")
        wait_for(out, ["old"] * 40 + ["edited"])
        asked = len(server.requests)
        wait_until(lambda: len(server.requests) > asked + 10)
    assert len(stored(out)) == 41


def test_a_token_that_is_added_later_does_not_bring_the_servers_whole_past(server, out):
    server.needs_token = True
    for number in range(100):
        server.post("ann", f"p{number}", created_at="2019-05-01T12:00:00.000Z")
    with collecting(timeline(server, None), out):
        wait_until(lambda: len(server.requests) > 1)
    with collecting(timeline(server), out):
        wait_for(out, [f"p{number}" for number in range(60, 100)])


def test_posts_that_the_state_has_forgotten_are_not_collected_again(server, out):
    keys = [server.post("ann", text)[0] for text in ("one", "two", "three")]
    with collecting(timeline(server), out):
        await_stream(server)
        server.edit("ann", keys[0], "edited")
        wait_for(out, ["one", "two", "three", "edited"])
    with closing(sqlite3.connect(out / ".collector.db")) as state, state:
        state.execute("UPDATE statuses SET seen_at = 0 WHERE edited_at = ''")
    server.post("ann", "four")
    with collecting(timeline(server, None), out):
        wait_for(out, ["one", "two", "three", "edited", "four"])


def test_a_status_that_the_server_cannot_show_holds_up_nothing(server, out):
    keys = [server.post("ann", text)[0] for text in ("one", "two")]
    with collecting(timeline(server, None), out):
        wait_for(out, ["one", "two"])
    server.broken.add(f"/api/v1/statuses/{keys[0]}")
    server.delete("ann", keys[1])
    with collecting(timeline(server, None), out):
        wait_for(out, ["one", "two", "delete"])


def test_it_keeps_within_the_rate_limit(server, out):
    with collecting(timeline(server, None), out):
        pass
    for _ in range(100):
        server.post("ann", "missed")
    server.limit, server.window, server.reset_at = 2, 0.5, 0
    with collecting(timeline(server, None), out):
        wait_for(out, ["missed"] * 100)
    assert server.throttled == 0


def test_it_waits_as_long_as_it_is_told(server, out):
    server.refusals, server.headers = [429], {"Retry-After": 600}
    with collecting(timeline(server), out, wait=False) as collector:
        wait_until(lambda: metric(collector, "interruptions_total"))
        assert not collector.stop.wait(0.3)
        assert (len(server.requests), metric(collector, "up")) == (1, 0)


def test_a_stream_with_no_heartbeat_is_replaced(server, out, monkeypatch):
    monkeypatch.setattr(mastodon_api, "SILENCE_SECONDS", 0.2)
    server.heartbeat = 5
    with collecting(timeline(server, interval=600), out):
        wait_until(lambda: sum("streaming" in path for path, _ in server.requests) > 1)


def test_the_token_goes_to_no_other_server_and_into_no_log(server, out, caplog):
    caplog.set_level(logging.DEBUG)
    with LocalMastodon() as other:
        elsewhere = other.address.replace("127.0.0.1", "localhost")
        server.refusals, server.headers = (
            [302, 302],
            {"Location": elsewhere, "Link": f'<{elsewhere}>; rel="prev"'},
        )
        with pytest.raises(MonitorError, match="No redirect"), collecting(timeline(server), out):
            pass
        server.streaming_address = elsewhere.replace("http", "ws")
        with collecting(timeline(server), out):
            server.post("ann", "one")
            wait_for(out, ["one"])
            wait_until(lambda: "--streaming-server" in caplog.text)
        assert not other.requests
        with collecting(timeline(server, streaming=other.address), out):
            wait_until(lambda: other.streams)
    with (
        pytest.raises(MonitorError, match=r"401.*read:statuses") as refusal,
        collecting(timeline(server, f"{TOKEN}2"), out),
    ):
        pass
    assert TOKEN not in f"{caplog.text} {refusal.value} {[path for path, _ in server.requests]}"
