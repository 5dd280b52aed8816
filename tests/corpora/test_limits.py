"""A small file that unpacks to gigabytes is refused by every reader, before it has taken the memory."""

import gzip
import io
import os
import random
import tracemalloc
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
import zstandard

from monitor.corpora.files import LONGEST_LINE, open_bytes
from monitor.corpora.liwc import read_dictionary
from monitor.corpora.read import read_corpus
from monitor.corpora.user_lists import read_truth
from monitor.errors import MonitorError
from monitor.evaluation.run_files import read_run
from monitor.model_file import ModelFile
from monitor.records import to_record
from monitor.unpacking import ALLOWANCE, TOO_MUCH

MIB = 1 << 20
PACKERS = {".gz": gzip.compress, ".zst": zstandard.compress}


def scored(path):
    return read_run(path, {"a": True}, None, [])


def peak_of_refusal(read, path, message):
    tracemalloc.start()
    try:
        with pytest.raises(MonitorError, match=message):
            read(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("read", "name", "start", "filler"),
    [
        (read_corpus, "feed.json.zst", b"[", b" "),
        (read_corpus, "feed.json.zst", b"[", b"{},"),
        (read_corpus, "feed.jsonl.zst", b'{"user": "a", "text": "', b"a"),
        (read_corpus, "feed.jsonl.zst", b"", b"\n"),
        (read_corpus, "feed.csv.zst", b"", b"a"),
        (read_corpus, "feed.csv.zst", b"user,text\n", b","),
        (read_corpus, "feed.csv.zst", b"user,text\n", b'"\n",'),
        (read_corpus, "feed.tsv.zst", b"user\ttext\n", b"\n"),
        (read_corpus, "a.xml.zst", b"<INDIVIDUAL>", b"<a/>"),
        (read_truth, "truth.txt.zst", b"", b"a 1\n"),
        (scored, "run.txt.zst", b"", b"\n"),
        (read_dictionary, "words.dic.zst", b"%\n", b"\n"),
        # The readers share one limit, which a gzip file takes far longer to reach.
        (read_corpus, "feed.json.gz", b"[", b"{},"),
        (read_corpus, "feed.csv.gz", b"user,text\n", b'"\n",'),
        (read_truth, "truth.txt.gz", b"", b"a 1\n"),
    ],
)
def test_every_reader_refuses_a_gigabyte_in_a_small_file(read, name, start, filler, tmp_path):
    path = tmp_path / name
    pack = PACKERS[path.suffix]
    path.write_bytes(pack(start) + pack(filler * (MIB // len(filler))) * 1024)
    assert peak_of_refusal(read, path, TOO_MUCH) < 100 * MIB


def test_one_frame_with_the_largest_window_is_refused(tmp_path):
    options = zstandard.ZstdCompressionParameters(window_log=31, compression_level=1)
    frame = zstandard.ZstdCompressor(compression_params=options).compressobj()
    path = tmp_path / "feed.jsonl.zst"
    path.write_bytes(b"".join(frame.compress(b"\n" * MIB) for _ in range(200)) + frame.flush())
    assert peak_of_refusal(read_corpus, path, TOO_MUCH) < 100 * MIB


@pytest.mark.parametrize("packing", PACKERS)
def test_real_writings_read_far_beyond_the_allowance(packing, invented_test, tmp_path):
    part, path = b"\n".join(map(to_record, invented_test.writings)), tmp_path / f"feed.jsonl{packing}"
    copies = 3 * ALLOWANCE // len(part)
    path.write_bytes(PACKERS[packing](part) * copies + bytes(2000))
    with open_bytes(path) as file:
        assert file.read() == part * copies


@pytest.mark.parametrize("packing", PACKERS)
def test_a_repetitive_start_is_judged_by_the_whole_file_unless_it_is_a_pipe(packing, tmp_path):
    content = b"\n" * (2 * ALLOWANCE) + random.Random(0).randbytes(MIB)
    packed, path = PACKERS[packing](content), tmp_path / f"feed.jsonl{packing}"
    path.write_bytes(packed)
    with open_bytes(path) as file:
        assert file.read() == content
    path.unlink()
    os.mkfifo(path)
    with ThreadPoolExecutor(1) as writer, pytest.raises(MonitorError, match=TOO_MUCH):
        writer.submit(path.write_bytes, packed)
        with open_bytes(path) as file:
            file.read()


def test_an_endless_line_is_refused_in_a_plain_file_too(tmp_path):
    path = tmp_path / "feed.csv"
    path.write_bytes(b"user,text\n" + b"," * (LONGEST_LINE + 1))
    for read in (read_corpus, read_truth, scored, read_dictionary):
        with pytest.raises(MonitorError, match="a line is over"):
            read(path)


@pytest.mark.parametrize(
    ("method", "lies"),
    [(zipfile.ZIP_DEFLATED, False), (zipfile.ZIP_DEFLATED, True), (zipfile.ZIP_BZIP2, True)],
)
def test_a_model_file_is_not_unpacked_beyond_the_limit_or_what_it_declares(method, lies, tmp_path):
    packed, path = io.BytesIO(), tmp_path / "large.model"
    with zipfile.ZipFile(packed, "w", method) as archive:
        archive.writestr("manifest.json", bytes(2 * ALLOWANCE))
        if lies:
            archive.getinfo("manifest.json").file_size = 100
    path.write_bytes(packed.getvalue())
    assert peak_of_refusal(lambda own: ModelFile.from_bytes(own.read_bytes()), path, "damaged") < MIB
