"""The source on a pipe, with none of the calls that Windows lacks."""

import os
import select
from contextlib import closing

import pytest

from monitor.records import RecordParser
from monitor.service.sources import pipe as pipe_module
from monitor.service.sources.pipe import PipeSource
from monitor.service.store.store import open_store


@pytest.fixture
def open_source(sqlite_url, monkeypatch):
    with open_store(sqlite_url, as_worker=True) as store:
        monkeypatch.delattr(select, "select")
        monkeypatch.delattr(os, "O_NONBLOCK")
        yield lambda path: closing(PipeSource(path, RecordParser(), store, commit_interval=0.05))


@pytest.fixture
def path(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


def values(batch):
    return [value for record_range in batch for value in record_range.values]


def next_values(source):
    while (batch := source.read(100)) == []:
        pass
    return batch and values(batch)


def test_a_pipe_is_waited_for_and_read_to_its_end_byte_for_byte(open_source, path):
    with open_source(path) as source:
        assert source.read(100) == []
        path.write_bytes(b"one\r\nt\x1awo\nthree")
        assert [value for batch in iter(lambda: next_values(source), None) for value in batch] == [
            b"one",
            b"t\x1awo",
            b"three",
        ]
        assert source.finish() == []


def test_what_arrives_between_the_last_batch_and_a_stop_is_handed_over(open_source, path):
    with path.open("r+b", buffering=0) as pipe, open_source(path) as source:
        assert source.read(100) == []
        pipe.write(b"late\n")
        assert values(source.finish()) == [b"late"]


def test_a_stop_ends_at_a_lines_end_and_leaves_the_rest_in_the_pipe(open_source, path):
    with path.open("r+b", buffering=0) as pipe, open_source(path) as source:
        pipe.write(b"one\ntw")
        while not (batch := source.read(1)):
            pass
        pipe.write(b"o\nthree\n")
        assert values(batch + source.finish()) == [b"one", b"two"]
        assert pipe.read(100) == b"three\n"


def test_a_non_blocking_standard_input_is_waited_for(open_source, monkeypatch):
    ours, theirs = os.pipe()
    os.set_blocking(ours, False)
    monkeypatch.setattr(pipe_module, "_take_standard_input", lambda: ours)
    with os.fdopen(theirs, "wb", buffering=0) as pipe, open_source(None) as source:
        assert source.read(100) == []
        pipe.write(b"one\ntw")
        while not (batch := source.read(1)):
            pass
        pipe.write(b"o")
        batch += source.finish()
        pipe.write(b"!\n")
        assert values(batch + source.finish()) == [b"one", b"two!"]


def test_a_pipe_that_cannot_be_opened_fails_the_start(open_source, tmp_path):
    with pytest.raises(FileNotFoundError):
        open_source(tmp_path / "absent")
