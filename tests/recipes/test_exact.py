"""The methods that are exact to their descriptions, against sums done on paper and against pyss3."""

import random
from dataclasses import dataclass, field

import numpy as np
import pytest
from pytest import approx

from monitor.training.composed import Concepts, NaiveBayes, Ss3, TellingWords, WhiteList
from monitor.training.composed.papers.unsl import _tvt
from monitor.training.train import train
from tests.recipes.inputs import corpus_of, sample_of, values
from tests.requirements import unavailable

# One writing a chunk. Among controls "day" weighs log2(1 + 1/4) and "sun" log2(1 + 3/4): 0.28507 and 0.71493
# of their concept. At risk, "sad" and "day" have half each. So "day" is 0.28507 : 0.5, or 0.36312 : 0.63688.
AT_RISK = [["sad", "day", *[""] * 8]] * 5
CONTROLS = [["day sun sun sun", *[""] * 9]] * 5


def table(reader):
    return dict(zip(reader.vocabulary.spellings, reader.table.tolist(), strict=True))


def close(*row):
    return approx(list(row), abs=1e-5)


def test_csa_by_hand():
    reader = Concepts().fit(sample_of(AT_RISK, CONTROLS))
    assert table(reader) == {"sad": close(0, 1), "day": close(0.36312, 0.63688), "sun": close(1, 0)}
    rows = values(reader, "sad day", "sun, sun, unheard").tolist()
    assert rows == [close(0.36312 / 2, 1.63688 / 2), close(2.36312 / 4, 1.63688 / 4)]


def test_csa_sums_over_documents_and_does_not_pool_them():
    # "sad" weighs log2(2) + log2(1 + 1/4) = 1.32193 and "day" log2(1 + 3/4) = 0.80735, a share of 0.37917.
    reader = Concepts().fit(sample_of([["sad"], ["sad day day day"]] * 5, [["day"]] * 5))
    assert table(reader)["day"] == close(1 / 1.37917, 0.37917 / 1.37917)


def test_tvt_by_hand():
    # The first chunk's concept is all "sad", and that of the first two equals the whole history's.
    reader = Concepts(f=2).fit(sample_of(AT_RISK, CONTROLS))
    assert table(reader) == {
        "sad": close(0, 0.25, 0.5, 0.25),
        "day": close(0.28507 / 1.28507, 0.5 / 1.28507, 0, 0.5 / 1.28507),
        "sun": close(1, 0, 0, 0),
    }
    assert values(reader, "sad sun").tolist() == [close(0.5, 0.125, 0.25, 0.125)]


def test_tvt_learns_from_whole_histories_and_the_prefixes_of_those_at_risk():
    @dataclass(eq=False)
    class Watched:
        shown: list = field(default_factory=list)

        def fit(self, rows, labels, random):
            self.shown += zip(labels.tolist(), rows.round(3).tolist(), strict=True)
            return NaiveBayes().fit(rows, labels, random)

    _tvt(1, learner := Watched()).fit(sample_of(AT_RISK, CONTROLS))
    control, whole, first_chunk = [0.841, 0.159, 0], [0.182, 0.485, 0.333], [0, 0.333, 0.667]
    assert sorted(learner.shown) == [(False, control)] * 5 + [(True, first_chunk)] * 5 + [(True, whole)] * 5


def test_f_sets_the_number_of_concepts(small_train):
    for recipe, width in (("csa", 2), ("tvt-nb", 6), ("tvt-rf:f=2", 4)):
        assert train(small_train, recipe).trained.reader.members[0].head.width == width


def test_the_trees_words_have_the_highest_gain_and_are_no_names():
    at_risk = [["I'm on meds says Obama", "often here"]] * 6 + [["I'm on meds says Obama"]] * 2
    reader = TellingWords(most=4).fit(sample_of(at_risk, [["on says here"]] * 8))
    assert sorted(reader.vocabulary.spellings) == ["i'm", "meds", "often"]
    assert values(reader, "meds meds", "meds often").sum(axis=1).tolist() == [1, 2]


def test_the_white_list_comes_from_the_first_chunk_and_needs_every_word():
    at_risk = [["so diagnosed depression in China", *["therapy"] * 9]] * 5
    reader = WhiteList(size=3).fit(sample_of(at_risk, [["so glad in", *["sun"] * 9]] * 5))
    assert sorted(reader.features.vocabulary.spellings) == ["depression", "diagnosed"]
    whole = values(reader, "depression depression therapy", "diagnosed")[:, 0] > 0
    assert whole.tolist() == [False, True]


@pytest.mark.parametrize("s, l, p", [(0.455, 1, 1), (0.3, 1.5, 0.6)])
def test_ss3_word_values_equal_pyss3s(s, l, p):  # noqa: E741
    try:
        from pyss3 import SS3
        from pyss3.util import VERBOSITY, Print
    except ImportError:
        unavailable("pyss3 is not installed")
    chance, words = random.Random(0), [a + b for a in "bcdfg" for b in "aeiou"]
    classes = []
    for own in ("only", "other"):
        weights = [chance.paretovariate(0.8) for _ in words]
        classes.append([[" ".join([own, *chance.choices(words, weights, k=150)])] for _ in range(8)])
    # Written once in one class, which SS3 takes for noise.
    classes[1][0][0] += " only"

    Print.set_verbosity(VERBOSITY.QUIET)
    oracle = SS3(s=s, l=l, p=p, cv_m="gv", sg_m="vanilla")
    for label, histories in zip(("risk", "control"), classes, strict=True):
        oracle.learn(" ".join(text for (text,) in histories), label)
    method, sample = Ss3(s, l, p), sample_of(*classes)
    documents = sample.documents("words")
    known = documents.vocabulary.spellings
    expected = np.array([[oracle.gv(word, label) for word in known] for label in ("control", "risk")])
    totals = np.array([~sample.labels, sample.labels]) @ documents.counts
    assert len(known) > 20 and ((expected > 0.01).sum(axis=1) > 2).all()
    assert method.word_values(totals) == approx(expected, abs=1e-12)
    assert values(method.fit(sample), " ".join(known))[0, 0] == approx(np.diff(expected.sum(axis=1))[0])


def test_ss3_alerts_once_the_positive_sum_leads():
    engine = train(corpus_of([["sad sad"]] * 8, [["sun sun"]] * 8), "ss3").engine("paper")
    feed = corpus_of([["sun", "sad", "sad", "sad"]], []).writings
    assert [alert.k for alert in engine.step({}, feed).alerts.values()] == [3]
