import csv
import subprocess
import sys
from pathlib import Path

from monitor.corpora.read import read_corpus
from monitor.corpora.user_lists import read_counts

ROOT = Path(__file__).parents[2]


def run(script, *arguments):
    return subprocess.run([sys.executable, ROOT / script, *arguments], capture_output=True, text=True)


def test_cssrs_conversion_keeps_cells_that_were_cut_short(tmp_path):
    rows = [
        ("u0", "['One, two', \"It's three\"]", "Supportive"),
        ("u1", "['Whole', 'Cut in the mid", "Ideation"),
        ("u2", "['Whole', ", "Attempt"),
        ("u3", "['Cut in an escape \\x9", "Indicator"),
        ("u4", "['Whole']", "Behavior"),
    ]
    with (original := tmp_path / "original.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("User", "Post", "Label"), *rows])
    assert run("scripts/convert_cssrs.py", original, tmp_path / "out").stdout.endswith(
        "as far as they go: 3\n"
    )
    train, test = (read_corpus(tmp_path / "out" / split) for split in ("train", "test"))
    assert (len(train.labels), len(test.labels)) == (3, 2)
    assert train.labels | test.labels == {"u0": False, "u1": True, "u2": True, "u3": False, "u4": True}
    assert {user: [w.text for w in own] for user, own in (train.histories() | test.histories()).items()} == {
        "u0": ["One, two", "It's three"],
        "u1": ["Whole", "Cut in the mid"],
        "u2": ["Whole"],
        "u3": ["Cut in an escape "],
        "u4": ["Whole"],
    }


def test_cssrs_conversion_refuses_another_file(tmp_path):
    (other := tmp_path / "other.csv").write_text("user,text\n")
    done = run("scripts/convert_cssrs.py", other, tmp_path / "out")
    assert done.returncode == 1
    assert "the columns are not User, Post and Label" in done.stderr


def test_the_invented_collection_is_read_from_its_path(tmp_path):
    assert run("benchmarks/invent_collection.py", tmp_path, "--scale", "0.02").returncode == 0
    for split, users, writings in (("train", 10, 5900), ("test", 8, 4720)):
        corpus = read_corpus(tmp_path / split)
        assert (len(corpus.labels), len(corpus.writings)) == (users, writings)
        counts = read_counts(tmp_path / split / f"writings-per-subject-all-{split}.txt")
        assert {user: ends[-1] for user, ends in corpus.chunk_ends.items()} == counts
