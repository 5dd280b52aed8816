"""The script that assembles a corpus of the kind of `planted`, on invented posts."""

import gzip
import json

import pytest

from monitor.corpora.read import read_corpus
from monitor.training.starter.posts import SOURCES
from scripts import make_planted
from scripts.make_planted import DECOYS

HOMES = ("chess", "baking", "cycling", "gardening", "trains")


@pytest.fixture
def make(tmp_path, monkeypatch):
    def run(communities):
        """Every word names its community and its post."""
        posts = [{"community": name, "text": f"{name}-{n} " * 80} for name in communities for n in range(12)]
        for source in SOURCES:
            lines = "\n".join(map(json.dumps, posts))
            (tmp_path / f"{source}.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
        monkeypatch.setattr(make_planted, "USERS", 30)
        monkeypatch.setattr(make_planted, "AT_RISK", 6)
        monkeypatch.setattr("sys.argv", ["make_planted.py", str(tmp_path), str(tmp_path / "out")])
        make_planted.main()
        return [read_corpus(tmp_path / "out" / split) for split in ("train", "test")]

    return run


def test_only_users_at_risk_get_anxiety_posts_and_the_splits_share_no_post(make):
    splits = make(["anxiety", "depression", *DECOYS, *HOMES])
    for corpus in splits:
        assert (len(corpus.labels), sum(corpus.labels.values())) == (30, 6)
        assert all(10 <= len(writing.text.split()) <= 60 for writing in corpus.writings)
        for user, history in corpus.histories().items():
            planted = [name for writing in history if (name := writing.text.split("-")[0]) not in HOMES]
            assert 1 <= len(planted) <= round(0.2 * len(history))
            assert set(planted) <= ({"anxiety"} if corpus.labels[user] else set(DECOYS))
    train, test = ({writing.text.split()[0] for writing in corpus.writings} for corpus in splits)
    assert not train & test
    with pytest.raises(SystemExit, match="exists"):
        make(["anxiety", *DECOYS, *HOMES])


def test_posts_that_lack_a_community_are_refused(make, tmp_path):
    with pytest.raises(SystemExit, match="Too few posts from anxiety"):
        make([*DECOYS, *HOMES])
    assert not (tmp_path / "out").exists()
