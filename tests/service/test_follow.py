"""The service on a folder, and on files that grow, rotate and expire."""

import gzip
import os
import random
import threading

import pytest
from sqlalchemy import func, select

from monitor.errors import MonitorError
from monitor.service.sources import folder as folder_source
from monitor.service.store import schema, vanished_files
from monitor.service.store.store import open_store
from tests.service.harness import assert_store_equals_replay, lines, save, serve_input, serving

pytestmark = pytest.mark.usefixtures("migrated")


@pytest.fixture(autouse=True)
def quick_polls(monkeypatch):
    monkeypatch.setattr(folder_source, "POLL_SECONDS", 0.005)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "feed").mkdir()
    return tmp_path / "feed"


@pytest.fixture
def follow(trained, sqlite_url):
    return lambda path, **more: serving(trained, input=str(path), follow=True, store=sqlite_url, **more)


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def kept(url):
    """The store's digests of lines, and its files."""
    with open_store(url) as store, store.reading() as transaction:
        size = transaction.execute(select(func.sum(func.length(schema.counted_lines.c.digests)))).scalar()
        return (size or 0) // 8, transaction.execute(
            select(func.count()).select_from(schema.progress)
        ).scalar()


def test_a_folder_is_read_in_order_and_once(trained, engine, without_ids, folder, url):
    with pytest.raises(MonitorError, match=r"no \.jsonl file"):
        serve_input(trained, folder, url)
    (folder / "older").mkdir()
    save(folder / "2024-01-03.jsonl", without_ids[200:300])
    (folder / "2024-01-02.jsonl.gz").write_bytes(gzip.compress(lines(without_ids[100:200])))
    save(folder / "older" / "2024-01-01.jsonl", without_ids[:100])
    for other in "notes.txt", ".hidden.jsonl", "2024-01-04.jsonl.tmp":
        save(folder / other, without_ids[300:310])
    assert [serve_input(trained, folder, url).writings for _ in range(2)] == [300, 0]
    assert_store_equals_replay(url, engine, without_ids[:300])


def test_half_a_line_waits_for_the_rest_across_a_restart(follow, engine, without_ids, folder, sqlite_url):
    path, content = folder / "not yet.log", lines(without_ids[:9])
    ends = [at for at, byte in enumerate(content) if byte == ord("\n")]
    written = 0
    for steps in (
        [(9, 0), (ends[1] + 9, 2), (ends[3], 4), (ends[4] + 9, 5)],
        [(ends[6] + 1, 2), (ends[8] + 1, 4)],
    ):
        with follow(path) as service:
            for size, counted in steps:
                append(path, content[written:size])
                written = size
                service.wait_for("writings_total", counted)
            assert service.metric("rejects_total") == 0
    assert_store_equals_replay(sqlite_url, engine, without_ids[:9])


def test_a_file_with_no_line_feeds_is_not_waited_for_in_silence(follow, without_ids, folder):
    (folder / "feed.jsonl").write_bytes(lines(without_ids[:3]).replace(b"\n", b"\r"))
    with pytest.raises(MonitorError, match="no line is a writing"), follow(folder) as service:
        service.wait_for("rejects_total", 1)


def rename(path, copy):
    path.rename(copy)


def copy_and_empty(path, copy):
    content = path.read_bytes()
    for start in range(0, len(content), 700):
        append(copy, content[start : start + 700])
        threading.Event().wait(0.003)
    os.truncate(path, 0)


def pack(path, copy):
    copy.with_name(f"{copy.name}.gz").write_bytes(gzip.compress(path.read_bytes()))
    path.unlink()


@pytest.mark.parametrize("rotate", [rename, copy_and_empty, pack])
@pytest.mark.parametrize("header", [b"", b'{"export": 1}\n'])
def test_rotation_loses_and_doubles_nothing(follow, engine, without_ids, folder, sqlite_url, rotate, header):
    path, chance = folder / "feed.jsonl", random.Random(0)
    days = [without_ids[start : start + 30] for start in range(0, 240, 30)]

    def write(numbers):
        for number in numbers:
            content = header + lines(days[number])
            while content:
                size = chance.randrange(1, 2000)
                append(path, content[:size])
                content = content[size:]
                threading.Event().wait(chance.random() / 100)
            rotate(path, folder / f"feed.jsonl-2024010{number}")

    with follow(path) as service:
        write(range(4))
        service.wait_for("writings_total", 120)
    write([4, 5])
    with follow(path) as service:
        write([6, 7])
        service.wait_for("writings_total", 120)
    assert_store_equals_replay(sqlite_url, engine, without_ids[:240])


def test_a_file_that_is_rewritten_longer_is_read_afresh(follow, engine, without_ids, folder, sqlite_url):
    path = save(folder / "feed.jsonl", without_ids[:20])
    with follow(path) as service:
        service.wait_for("writings_total", 20)
        with path.open("r+b") as file:
            file.write(lines(without_ids[10:60]))
        service.wait_for("writings_total", 60)
    assert_store_equals_replay(sqlite_url, engine, without_ids[:60])


def test_expired_files_leave_the_store(follow, engine, without_ids, folder, sqlite_url, monkeypatch):
    monkeypatch.setattr(folder_source, "TIDY_SECONDS", 0)
    monkeypatch.setattr(vanished_files, "MOST_REMEMBERED", 3)
    with follow(folder) as service:
        for day in range(9):
            save(folder / f"{day}.jsonl", without_ids[10 * day :][:10])
            service.wait_for("writings_total", 10 * day + 10)
            (folder / f"{day - 2}.jsonl").unlink(missing_ok=True)
        service.wait_until(lambda: kept(sqlite_url) == (20, 5))
        save(folder / "6.jsonl", without_ids[60:70])
        save(folder / "9.jsonl", without_ids[90:100])
        service.wait_for("writings_total", 100)
    assert_store_equals_replay(sqlite_url, engine, without_ids[:100])


def test_tidying_spares_lines_that_are_still_there_and_other_inputs(trained, without_ids, folder, url):
    apart = save(folder.with_name("apart.jsonl"), without_ids[500:520])
    serve_input(trained, apart, url)
    for start in range(0, 50, 10):
        save(folder / "feed.jsonl", without_ids[start : start + 30])
        assert serve_input(trained, folder, url).writings == (10 if start else 30)
    assert kept(url)[0] == 20 + 30
    assert serve_input(trained, save(apart, without_ids[505:520]), url).writings == 0


def test_a_followed_input_learns_and_expires_users(follow, without_ids, folder):
    save(folder / "feed.jsonl", without_ids[:1])
    with follow(folder, retention_days=0.3 / 86400) as service:
        service.wait_for("expired_users_total", 1)
        assert "trainer" in {thread.name for thread in threading.enumerate()}
