import pytest

from monitor.collectors import bluesky
from monitor.collectors.bluesky import Jetstream
from monitor.collectors.bluesky_filter import read_accounts
from monitor.errors import MonitorError
from tests.collectors.harness import collecting, metric, wait_for
from tests.rig.local_jetstream import LocalJetstream, frame
from tests.rig.service_process import wait_until


@pytest.fixture
def server():
    with LocalJetstream() as made:
        yield made


def test_it_keeps_the_frames_of_posts_edits_and_deletions_alone(server, out):
    with collecting(Jetstream(server.address), out) as collector:
        key, first = server.post("ann", "Hello")
        server.commit("ann", "1", "create", "app.bsky.feed.like", subject="x")
        server.emit("account", "did:plc:ann", account={"active": False, "status": "deactivated"})
        server.edit("ann", key, "Hello again")
        server.delete("ann", key)
        server.emit("account", "did:plc:ann", account={"active": False, "status": "deleted"})
        wait_for(out, ["Hello", "Hello again", "delete", "delete-account"])
        wait_until(lambda: metric(collector, "records_total") == 4)
        assert metric(collector, "ignored_total") == 1
    assert next(out.glob("*.jsonl")).read_bytes().startswith(first + b"\n")


@pytest.mark.parametrize("most_asked", [100, 1])
def test_filters(server, out, monkeypatch, most_asked):
    monkeypatch.setattr(bluesky, "MOST_ACCOUNTS_ASKED", most_asked)
    with collecting(Jetstream(server.address, ["did:plc:ann", "did:plc:bo"], ["EN", "pt"]), out):
        server.post("cy", "A stranger", langs=["en"])
        server.post("ann", "Hallo", langs=["de"])
        server.post("ann", "Oi", langs=["de", "pt-BR"])
        key, _ = server.post("bo", "No language")
        server.delete("bo", key)
        wait_for(out, ["Oi", "No language", "delete"])
    assert ("dids" in server.queries[0]) == (most_asked > 1)


def test_it_resumes_by_sequence_number_and_by_time_on_another_server(server, out):
    server.refusals = [503, 502]
    with collecting(Jetstream(server.address), out, wait=False) as collector:
        server.post("ann", "one")
        wait_for(out, ["one"])
        assert metric(collector, "interruptions_total", side="platform") == 2
    server.post("ann", "two")
    with collecting(Jetstream(server.address), out):
        wait_for(out, ["one", "two"])
    with LocalJetstream(first_seq=-1) as other:
        other.post("ann", "three")
        with collecting(Jetstream(other.address), out):
            wait_for(out, ["one", "two", "three"])


def test_a_cursor_that_is_too_old_is_a_gap(server, out, caplog):
    with collecting(Jetstream(server.address), out):
        server.post("ann", "one")
        wait_for(out, ["one"])
    server.post("ann", "lost")
    server.post("ann", "three")
    server.floor = 2
    with collecting(Jetstream(server.address), out) as collector:
        wait_for(out, ["one", "three"])
        assert metric(collector, "gaps_total") == 1
    assert "Some posts are lost" in caplog.text


def test_a_silent_connection_is_replaced(server, out, monkeypatch, caplog):
    monkeypatch.setattr(bluesky, "SILENCE_SECONDS", 0.3)
    with collecting(Jetstream(server.address), out):
        server.mute()
        server.post("ann", "one")
        wait_for(out, ["one"])
    assert "sent nothing" in caplog.text


def test_bad_frames_cost_no_post(server, out):
    with collecting(Jetstream(server.address), out) as collector:
        for bad in "{", "[]", b"\xff", '{"payload": 3}', frame("commit", seq="x"), "x" * (2 << 20):
            server.send(bad)
        server.send('{"$type": "error", "error": "ConsumerTooSlow"}')
        server.post("ann", "so \ud83d")
        wait_for(out, ["so \ufffd"])
        assert metric(collector, "rejects_total") == 6


def test_a_refusal_ends_a_start_and_is_waited_out_later(server, out):
    with (
        pytest.raises(MonitorError, match=r"HTTP 404.*version 2"),
        collecting(Jetstream(f"{server.address}/subscribe"), out),
    ):
        pass
    with collecting(Jetstream(server.address), out):
        server.refusals = [403]
        server.cut()
        server.post("ann", "one")
        wait_for(out, ["one"])


@pytest.mark.parametrize("options", [{"accounts": ["ann.example"]}, {"languages": ["english"]}])
def test_a_filter_that_could_match_nothing_is_refused(server, options):
    with pytest.raises(MonitorError, match="give each"):
        Jetstream(server.address, **options)


def test_a_file_of_accounts_is_read_as_saved(tmp_path):
    file = tmp_path / "members.txt"
    file.write_bytes(b"\xef\xbb\xbfdid:plc:ann \r\n\r\ndid:web:bo.example")
    assert read_accounts(file) == ["did:plc:ann", "did:web:bo.example"]
    for content, message in ("\n", "names no account"), ("did:plc:ann\n@bo.example", "line 2"):
        file.write_text(content)
        with pytest.raises(MonitorError, match=message):
            read_accounts(file)
