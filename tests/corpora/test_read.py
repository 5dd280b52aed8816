"""Order, repeats, skipped records and folders, on JSON Lines."""

import gzip
import json
import os
import threading

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from monitor.corpora.read import read_corpus, stream_writings
from monitor.errors import MonitorError
from monitor.records import MAX_RECORD_BYTES
from tests.corpora.formats import lines, put

ONE, TWO = {"user": "a", "text": "one"}, {"user": "b", "text": "two"}


def texts(path, **options):
    return [writing.text for writing in read_corpus(path, **options).writings]


def test_bad_records_are_named_and_cost_no_neighbour(tmp_path):
    huge = {"user": "a", "text": "x" * 3 * MAX_RECORD_BYTES}
    content = (
        "\ufeff" + lines(ONE) + "\n \r\n{oops\n" + lines(huge, {"author": "[deleted]", "body": "x"}, TWO)
    )
    corpus = read_corpus(put(tmp_path / "w.jsonl", content))
    assert [writing.text for writing in corpus.writings] == ["one", "two"]
    assert corpus.notes == [
        "Skipped 1 record where the record is not JSON: w.jsonl line 4.",
        "Skipped 1 record where the record is over 512 KiB: w.jsonl line 5.",
        "Skipped 1 record where the author is [deleted] or [removed], "
        "which names no one person: w.jsonl line 6.",
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize("excess", [0, 1, 2, 3])
def test_the_size_limit_is_the_services(excess, ending, tmp_path):
    frame = '{"user":"a","text":"%s"}'
    edge = frame % ("x" * (MAX_RECORD_BYTES - len(frame % "") + excess))
    assert len(texts(put(tmp_path / "w.jsonl", edge + ending + lines(TWO)))) == (1 if excess else 2)


@pytest.mark.parametrize("first", ["[1, 2]", "[", "{"])
def test_a_bad_first_line_is_a_bad_record_like_any_other(first, tmp_path):
    assert texts(put(tmp_path / "w.jsonl", f"{first}\n{lines(ONE)}")) == ["one"]


def test_exports_that_overlap_count_each_dated_writing_once(tmp_path):
    monday, tuesday = (ONE | {"time": day} for day in ("2024-03-04", "2024-03-05"))
    put(tmp_path / "week1.jsonl", lines(monday, monday, TWO))
    put(tmp_path / "week2.jsonl", lines(monday, monday, monday, tuesday, TWO))
    corpus = read_corpus(tmp_path)
    assert [own.time and own.time.day for own in corpus.writings] == [4, 4, None, 4, 5, None]
    assert corpus.notes[0].startswith("Skipped 2 records where an earlier file has this writing")


def test_only_the_same_user_id_and_text_is_a_repeat(tmp_path):
    content = lines(
        ONE | {"id": 1}, TWO | {"id": 1}, ONE | {"id": "1"}, ONE | {"id": 1, "text": "edited"}, ONE, ONE
    )
    corpus = read_corpus(put(tmp_path / "w.jsonl", content))
    assert [writing.text for writing in corpus.writings] == ["one", "two", "edited", "one", "one"]
    assert "earlier writing with this id and text: w.jsonl line 3" in corpus.notes[0]


def test_sorting_keeps_edits_and_deletions_after_their_writing(tmp_path):
    late, early = ONE | {"id": 2, "time": 20}, ONE | {"id": 1, "time": 10}
    edit = early | {"text": "edited", "action": "edit"}
    path = put(tmp_path / "w.jsonl", lines(late, {"user": "a", "id": 2, "action": "delete"}, edit, early))
    order = [(writing.id, writing.action) for writing in read_corpus(path).writings]
    assert order == [("1", None), ("1", "edit"), ("2", None), ("2", "delete")]


@pytest.mark.parametrize(("other", "month"), [("01/13/2024", 1), ("13/01/2024", 2)])
def test_a_files_other_dates_settle_an_ambiguous_one(other, month, tmp_path):
    path = put(tmp_path / "w.jsonl", lines(ONE | {"date": "01/02/2024"}, TWO | {"date": other}))
    assert read_corpus(path).writings[0].time.month == month


def test_dates_in_both_orders_settle_nothing(tmp_path):
    dates = ("01/02/2024", "01/13/2024", "13/01/2024")
    corpus = read_corpus(put(tmp_path / "w.jsonl", lines(*(ONE | {"date": date} for date in dates))))
    assert [writing.time and writing.time.day for writing in corpus.writings] == [None, 13, 13]
    assert "Kept 1 record where the time is ambiguous" in corpus.notes[-1]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [
        {"user": {"0": "a", "1": "b"}, "text": {"0": "one", "1": "two"}},
        {"0": ONE, "1": TWO},
        {"columns": ["user", "text"], "index": [0, 1], "data": [["a", "one"], ["b", "two"]]},
        {"user": ["a", "b"], "text": ["one", "two"]},
        {"users": [{"name": "a"}], "count": 2, "posts": [ONE, TWO]},
        [[ONE], [TWO]],
    ],
)
def test_documents_that_hold_records(document, indent, tmp_path):
    assert texts(put(tmp_path / "w.json", json.dumps(document, indent=indent))) == ["one", "two"]


def test_a_document_that_is_one_record_is_not_searched_for_others(tmp_path):
    assert texts(put(tmp_path / "w.json", json.dumps(ONE | {"parent": TWO, "replies": [TWO]}))) == ["one"]


def test_zones_count_in_the_order(tmp_path):
    content = lines(
        ONE | {"time": "2024-01-01T10:00:00"}, ONE | {"text": "first", "time": "2024-01-01T11:00+02:00"}
    )
    assert texts(put(tmp_path / "w.jsonl", content)) == ["first", "one"]


@given(st.lists(st.tuples(st.sampled_from("abc"), st.none() | st.integers(0, 4)), min_size=1))
def test_each_user_is_sorted_stably_within_their_own_places(tmp_path_factory, entries):
    records = [{"user": user, "time": time, "text": str(place)} for place, (user, time) in enumerate(entries)]
    path = put(tmp_path_factory.mktemp("order") / "w.jsonl", lines(*records))
    corpus = read_corpus(path)
    assert [(w.user, w.time is None) for w in corpus.writings] == [
        (user, time is None) for user, time in entries
    ]
    assert sorted(int(writing.text) for writing in corpus.writings) == list(range(len(entries)))
    for history in corpus.histories().values():
        dated = [(writing.time, int(writing.text)) for writing in history if writing.time]
        assert dated == sorted(dated)
    assert list(stream_writings(path)) == corpus.writings


def test_a_pipe_is_read_once(tmp_path):
    os.mkfifo(pipe := tmp_path / "feed")
    content = lines(ONE | {"time": 2}, ONE | {"text": "first", "time": 1})
    threading.Thread(target=pipe.write_text, args=[content], daemon=True).start()
    assert [writing.text for writing in stream_writings(pipe)] == ["first", "one"]


def test_a_dump_with_a_2_gib_window_and_several_frames(tmp_path):
    settings = zstandard.ZstdCompressionParameters(window_log=31, hash_log=10, chain_log=10)
    frames = []
    for record in (ONE, TWO):
        packer = zstandard.ZstdCompressor(compression_params=settings).compressobj()
        frames.append(packer.compress(lines(record).encode()) + packer.flush())
    assert zstandard.get_frame_parameters(frames[0]).window_size == 2**31
    (tmp_path / "RC_2024-01.zst").write_bytes(b"".join(frames))
    assert texts(tmp_path) == ["one", "two"]


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip.compress), ("zst", zstandard.compress)])
def test_a_download_that_was_cut_short_is_refused(suffix, pack, tmp_path):
    packed = pack(lines(*({"user": "a", "text": str(number**3)} for number in range(20_000))).encode())
    (path := tmp_path / f"w.jsonl.{suffix}").write_bytes(packed[: len(packed) * 3 // 4])
    for read in (read_corpus, stream_writings):
        with pytest.raises(MonitorError, match=f"not a whole .{suffix} file"):
            read(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("w.jsonl", "", "holds no writings"),
        ("w.jsonl", lines({"who": "a", "text": "b"}), "names no user.*--field user=PATH"),
        ("w.jsonl", lines(ONE, TWO).encode("utf-16"), "UTF-8"),
        (
            "w.jsonl",
            lines(ONE, *[TWO | {"date": "01/02/2024"}] * 2),
            "line 2: the time .* ambiguous.*--field time=",
        ),
        ("w.json", '[{"user": "a", ', "not JSON"),
        ("w.txt", "user,text\na,b\n", "name a table .csv"),
        ("w.zip", "PK", "Unpack it"),
        ("w.tar.gz", "", "Unpack it"),
        ("w.xlsx", "PK", "Save the table as CSV"),
    ],
)
def test_a_file_that_is_wrong_throughout_names_the_cause(name, content, message, tmp_path):
    with pytest.raises(MonitorError, match=message):
        read_corpus(put(tmp_path / name, content))


def test_a_folder_is_read_in_natural_order_and_strays_are_named(tmp_path):
    put(tmp_path / "part10.jsonl", lines(TWO))
    put(tmp_path / "part2.jsonl", lines(ONE))
    put(tmp_path / "__MACOSX" / "part2.jsonl", lines(ONE))
    put(tmp_path / "._part2.jsonl", lines(ONE))
    put(tmp_path / "pom.xml", "<project/>")
    put(tmp_path / "scores.csv", "run,F1\nx,0.5\n")
    corpus = read_corpus(tmp_path)
    assert [writing.text for writing in corpus.writings] == ["one", "two"]
    assert "Skipped 2 files with no writings: pom.xml" in corpus.notes[-1]


def test_a_file_and_its_packed_copy_are_not_both_read(tmp_path):
    for name in ("w.jsonl", "w.jsonl.gz"):
        put(tmp_path / name, lines(ONE))
    with pytest.raises(MonitorError, match="would count twice"):
        read_corpus(tmp_path)


@pytest.mark.parametrize("pattern", ["{}/w.jsonl", "{}.jsonl", "2017_{}/w.jsonl"])
def test_training_and_test_splits_are_pooled_only_on_purpose(pattern, tmp_path):
    put(tmp_path / pattern.format("train"), lines(ONE))
    put(tmp_path / pattern.format("test"), lines(TWO))
    with pytest.raises(MonitorError, match="a training split and another"):
        read_corpus(tmp_path)
    assert len(texts(tmp_path, truth=put(tmp_path / "all.csv", "a,1\nb,0\n"))) == 2


@pytest.mark.parametrize("other", ["feed/w.jsonl", "dev/w.jsonl", "w.jsonl"])
def test_a_training_folder_is_not_pooled_with_whatever_lies_beside_it(other, tmp_path):
    put(tmp_path / "train/w.jsonl", lines(ONE))
    assert texts(tmp_path) == ["one"]
    put(tmp_path / other, lines(TWO))
    with pytest.raises(MonitorError, match="a training split and another"):
        read_corpus(tmp_path)


def test_a_missing_path_and_an_empty_folder(tmp_path):
    with pytest.raises(MonitorError, match="no such file"):
        read_corpus(tmp_path / "absent")
    with pytest.raises(MonitorError, match="no XML, JSON"):
        read_corpus(tmp_path)


def test_ids_that_look_alike_stay_apart_and_are_named(tmp_path):
    corpus = read_corpus(put(tmp_path / "w.jsonl", lines(ONE, TWO, ONE | {"user": "A"})))
    assert list(corpus.histories()) == ["a", "b", "A"]
    assert corpus.notes[0].endswith("different users: a / A.")


def test_files_that_give_nothing_are_named(tmp_path):
    put(tmp_path / "RC_1.jsonl", lines(ONE))
    for name in ("RC_2.bz2", "RC_3", "RC_4.jsonl", "README.txt"):
        put(tmp_path / name, "")
    assert read_corpus(tmp_path).notes == [
        "Skipped 1 file with no writings: RC_4.jsonl (it holds no writings).",
        "Skipped 2 files not named as XML, JSON, JSON Lines, CSV or TSV: RC_2.bz2, RC_3.",
    ]


def test_users_with_only_empty_writings_are_named(tmp_path):
    path = put(tmp_path / "w.jsonl", lines(ONE | {"text": ""}, ONE, TWO | {"text": " "}))
    assert read_corpus(path).notes == ["1 user with only empty writings: b."]
