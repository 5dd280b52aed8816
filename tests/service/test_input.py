"""The service on a file or a pipe."""

import gzip
import json
import os
import resource

import pytest

from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.records import MAX_RECORD_BYTES, to_record
from monitor.service.run import serve_file
from monitor.service.store import rejects
from monitor.service.store.inspection import stored_alerts
from monitor.service.store.store import open_store
from tests.rig.service_process import ServiceProcess, wait_until
from tests.service.harness import (
    assert_store_equals_replay,
    comparable,
    lines,
    replayed_alerts,
    save,
    serve_input,
    serving_pipe,
)

pytestmark = pytest.mark.usefixtures("migrated")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "in.jsonl"


@pytest.fixture
def serve(trained, path, sqlite_url):
    return lambda given=path, **settings: serve_input(trained, given, sqlite_url, **settings)


def rejected(url):
    with open_store(url) as store:
        return [(reject.offset, reject.reason) for reject in rejects.listed(store)]


def test_the_python_functions_serve_a_file_and_list_its_alerts(trained, engine, writings, path, tmp_path):
    totals = serve_file(trained, save(path, writings), tmp_path / "store.db")
    assert comparable(stored_alerts(tmp_path / "store.db")) == replayed_alerts(engine, writings)
    assert totals.writings == len(writings)


def test_a_file_that_grows_at_any_byte_counts_each_line_once(serve, engine, without_ids, path, sqlite_url):
    content = lines(without_ids[:40]).replace(b"\n", b"\r\n") + b"junk\n"
    ends = [index for index, byte in enumerate(content) if byte == ord("\n")]
    # In a line, before its CR, between CR and LF, after them, and with nothing new.
    for size in ends[2] + 9, ends[5] - 1, ends[5], ends[5] + 1, ends[9] - 1, ends[9] - 1, len(content):
        path.write_bytes(content[:size])
        serve()
    assert_store_equals_replay(sqlite_url, engine, without_ids[:40])
    assert rejected(sqlite_url) == [(4, "not_json"), (41, "not_json")]


def test_a_renamed_packed_or_extended_copy_resumes(serve, engine, without_ids, path, tmp_path, sqlite_url):
    assert serve(save(path, without_ids[:100])).writings == 100
    assert serve(save(tmp_path / "copy.jsonl", without_ids[:100])).writings == 0
    (tmp_path / "all.jsonl.gz").write_bytes(gzip.compress(lines(without_ids[:300])))
    assert serve(tmp_path / "all.jsonl.gz").writings == 200
    assert serve().writings == 0
    assert serve(save(path, without_ids[:350])).writings == 50
    assert_store_equals_replay(sqlite_url, engine, without_ids[:350])


@pytest.mark.parametrize("new_size", [20, 300])
def test_a_replaced_file_is_read_from_its_start(serve, engine, without_ids, path, sqlite_url, new_size):
    serve(save(path, without_ids[:100]))
    assert serve(save(path, without_ids[100 : 100 + new_size])).writings == new_size
    assert_store_equals_replay(sqlite_url, engine, without_ids[: 100 + new_size])


@pytest.mark.parametrize(
    "edit",
    [
        lambda old: old[1:],
        lambda old: old[-1:],
        lambda old: old[:1],
        lambda old: old[:5] + old[6:],
        lambda old: old[::3],
        lambda old: old[::-1],
        lambda old: [b"\xef\xbb\xbf", *(line.replace(b"\n", b"\r\n\r\n") for line in old)],
    ],
    ids=["head cut", "last kept", "first kept", "line deleted", "filtered", "sorted", "saved on Windows"],
)
@pytest.mark.parametrize("name", ["in.jsonl", "copy.jsonl"])
def test_no_edit_makes_a_line_count_again(serve, engine, without_ids, path, sqlite_url, edit, name):
    feed = [writing.model_copy(update={"time": None}) for writing in without_ids[:150]]
    serve(save(path, feed[:100]))
    edited = b"".join(edit(lines(feed[:100]).splitlines(keepends=True)))
    for new, counted in (b"", 0), (lines(feed[100:]), 50):
        path.with_name(name).write_bytes(edited + new)
        assert serve(path.with_name(name)).writings == counted
    assert_store_equals_replay(sqlite_url, engine, feed)


def test_files_that_are_joined_or_merged_count_once(serve, engine, without_ids, path, sqlite_url):
    monday, tuesday, new = without_ids[:50], without_ids[50:100], without_ids[100:150]
    serve(save(path.with_name("monday"), monday))
    serve(save(path.with_name("tuesday"), tuesday))
    assert serve(save(path, monday + tuesday)).duplicates == 50
    merged = [each for pair in zip(new, monday, strict=True) for each in pair]
    assert serve(save(path, merged)).writings == 50
    assert_store_equals_replay(sqlite_url, engine, without_ids[:150])


def test_someone_who_says_the_same_again_is_heard_again(serve, path):
    again, *others = (Writing(user="u", text=text) for text in "abcde")
    assert serve(save(path, [again] * 3)).writings == 3
    assert serve(save(path, [again] * 5)).writings == 2
    tuesday = path.with_name("tuesday")
    assert serve(save(tuesday, [others[0], again, others[1]])).writings == 3
    assert serve(save(tuesday, [others[0], again, others[1], again])).writings == 1


def test_chance_repeats_count_but_a_file_that_was_sorted_into_another_does_not(serve, path):
    def saying(users):
        return save(path, [Writing(user=user, text="ok") for user in users])

    assert serve(saying("pvqz")).writings == 4
    assert serve(saying("rqvs")).writings == 4
    assert serve(saying("bdf")).writings == 3
    assert serve(saying("abcdefg")).writings == 4


def test_a_shorter_file_with_only_the_same_first_line_counts(serve, without_ids, path):
    for name, some in ("monday", without_ids[:100]), ("tuesday", without_ids[100:130]):
        path.with_name(name).write_bytes(b'{"export": 1}\n' + lines(some))
        assert serve(path.with_name(name)).writings == len(some)


def test_lines_that_needed_a_mapping_count_once_it_is_given(serve, path, caplog):
    path.write_bytes(b'{"user": "u", "who": "u", "text": "hi"}\n' + b'{"who": "u", "text": "hello"}\n' * 1000)
    assert serve().writings == 1
    assert "again with --field" in caplog.text
    assert serve(fields={"user": "who"}).writings == 1000
    assert serve(fields={"user": "who"}).writings == 0


def test_bad_records_cost_no_neighbour(url, trained, engine, writings, path):
    bad = {
        "not_json": to_record(writings[0]) + b"," + to_record(writings[1]),
        "no_user": b'{"text": "hello"}',
        "bad_id": b'{"user": "u", "text": "hello", "id": []}',
        "too_large": b'{"user": "u", "text": "%s"}' % (b"x" * 3 * MAX_RECORD_BYTES),
        "not_utf8": b'{"user": "u", "text": "\xff"}',
        "deleted_user": b'{"user": "[deleted]", "text": "hello"}',
    }
    mixed = [
        lines([writing]) + record + b"\n \n" for writing, record in zip(writings, bad.values(), strict=False)
    ]
    path.write_bytes(b"\xef\xbb\xbf" + b"".join(mixed) + lines(writings[len(bad) :]))
    assert serve_input(trained, path, url).rejects == dict.fromkeys(bad, 1)
    assert rejected(url) == [(3 * index + 2, reason) for index, reason in enumerate(bad)]
    assert_store_equals_replay(url, engine, writings)


def test_a_file_with_no_writing_is_an_error_and_can_be_tried_again(serve, engine, alerted, path, sqlite_url):
    records = [{"who": {"name": each.user}, "said": each.model_dump(mode="json")} for each in alerted]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    for _ in range(2):
        with pytest.raises(MonitorError, match=r"no line is a writing.*names no user"):
            serve()
    fields = {"user": "who.name"} | {name: f"said.{name}" for name in ("text", "id", "time", "title")}
    serve(fields=fields)
    assert_store_equals_replay(sqlite_url, engine, alerted)


def test_a_cut_off_archive_is_an_error(serve, writings, tmp_path):
    (tmp_path / "in.jsonl.gz").write_bytes(gzip.compress(lines(writings))[:-500])
    with pytest.raises(MonitorError, match=r"in\.jsonl\.gz: not a whole"):
        serve(tmp_path / "in.jsonl.gz")


def test_a_pipe_is_counted_as_it_arrives(trained, engine, writings, path, sqlite_url):
    with serving_pipe(trained, path, store=sqlite_url) as (service, send):
        first, rest = lines(writings[:1]), lines(writings[1:50])
        send(first + rest[:10])
        service.wait_for("writings_total", 1)
        send(rest[10:])
        service.wait_for("writings_total", 50)
    assert_store_equals_replay(sqlite_url, engine, writings[:50])


def test_kill_9_in_a_file_loses_and_doubles_nothing(serve, model_path, engine, without_ids, path, sqlite_url):
    feed = without_ids * 12
    settings = {"model": model_path, "input": save(path, feed), "store": sqlite_url, "batch_size": 1}
    with ServiceProcess(path.with_name("log"), **settings) as service:
        wait_until(
            lambda: (
                "Serving" in service.log.read_text() and path.with_name("store.db-wal").stat().st_size > 3e6
            )
        )
    assert serve().writings < len(feed)
    assert_store_equals_replay(sqlite_url, engine, feed)


def test_a_full_disk_is_waited_out(model_path, engine, without_ids, tmp_path, sqlite_url):
    settings = {"model": model_path, "input": "-", "store": sqlite_url}
    reader, writer = os.pipe()
    with ServiceProcess(tmp_path / "log", stdin=reader, **settings) as service:
        os.close(reader)
        service.wait_until_ready()
        # The kernel now refuses any write beyond the start of a file, as it would on a full disk.
        limits = resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, (8192, limits[1]))
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(lines(without_ids[:20]))
            pipe.flush()
            wait_until(lambda: service.metric("monitor_dependency_up", dependency="store") == 0)
            assert service.get("/healthz").status_code == 200
            assert (service.get("/readyz").status_code, service.metric("monitor_writings_total")) == (503, 0)
            resource.prlimit(service.process.pid, resource.RLIMIT_FSIZE, limits)
            pipe.write(lines(without_ids[20:]))
        assert service.process.wait(60) == 0
    assert_store_equals_replay(sqlite_url, engine, without_ids)
