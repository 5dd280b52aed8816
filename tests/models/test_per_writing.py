"""River and scikit-learn estimators, and other systems' scores, as models."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from river import ensemble, facto, feature_extraction, linear_model, naive_bayes, preprocessing
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from monitor import MonitorError, Writing, checks
from monitor.checks import models as model_checks
from monitor.corpora.corpus import Corpus
from monitor.corpora.invented import invent_corpus
from monitor.model_file import ModelFile
from monitor.models.per_writing.estimator import EstimatorModel
from monitor.models.per_writing.model import warn_unscored
from monitor.models.per_writing.pooling import Pooling
from monitor.training.per_writing.estimator import EstimatorRecipe
from monitor.training.per_writing.recipe import PerWritingRecipe
from monitor.training.train import train
from tests.service.harness import assert_store_equals_replay, save, serve_input


@pytest.fixture(scope="module")
def corpus():
    """Each writing has a score in percent, which leans to its user's label."""
    invented, random = invent_corpus(users=40, seed=3), np.random.default_rng(0)
    writings = [
        replace(writing, score=random.uniform(0, 70) + 30 * invented.labels[user])
        for user, history in invented.histories().items()
        for writing in history[:8]
    ]
    return Corpus(writings, invented.labels)


@pytest.fixture(autouse=True)
def warnings_not_yet_given():
    warn_unscored.cache_clear()


@pytest.mark.parametrize(
    "recipe",
    [
        naive_bayes.MultinomialNB(),
        feature_extraction.TFIDF(on="text") | linear_model.LogisticRegression(),
        feature_extraction.BagOfWords() | preprocessing.StandardScaler() | linear_model.LogisticRegression(),
        facto.FMClassifier(n_factors=2, seed=0),
        ensemble.VotingClassifier([linear_model.LogisticRegression(), linear_model.PAClassifier()]),
        LinearSVC(),
        make_pipeline(TfidfVectorizer(), TruncatedSVD(8, random_state=0), LinearSVC()),
        *(f"scores:high=100,rule={rule}" for rule in ("mean", "max", "sum", "mean+max")),
    ],
    ids=lambda recipe: str(recipe)[:40],
)
def test_it_conforms_and_what_was_given_stays_unchanged(recipe, corpus):
    before = pickle.dumps(recipe)
    checks.check_model(train(corpus, recipe), corpus.writings[:40], "fixed@0.3")
    assert pickle.dumps(recipe) == before


@pytest.mark.parametrize(
    "rule, expected", [("mean", [2, 2, 0]), ("max", [2, 2, 1]), ("sum", np.arcsinh([2, 2, 1]))]
)
def test_each_rule_pools_as_the_manual_says(rule, expected):
    _, readings = Pooling(rule, 0.5, neutral=1).add([b""], np.array([3, np.nan, 0]), np.array([0, 3]))
    assert readings == pytest.approx(np.column_stack([expected, [1, 1, 1.5]]))


def picky(text):
    if "poison" in text:
        raise ValueError(text)
    return text


@pytest.mark.parametrize(
    "estimator",
    [
        feature_extraction.TFIDF(preprocessor=picky) | naive_bayes.MultinomialNB(),
        make_pipeline(TfidfVectorizer(preprocessor=picky), LinearSVC()),
    ],
    ids=["river", "scikit-learn"],
)
def test_a_text_that_raises_costs_only_its_own_evidence(estimator, corpus, tmp_path, caplog):
    model_file, url = train(corpus, estimator), f"sqlite:///{tmp_path}/store.db"
    feed = [*corpus.writings[:50], Writing(user="odd", text="a poison pen"), *corpus.writings[50:100]]
    serve_input(model_file, save(tmp_path / "feed.jsonl", feed), url, policy="fixed@0")
    assert_store_equals_replay(url, model_file.engine("fixed@0"), feed)
    assert model_file.engine().step({}, feed).scores.informative.sum() == 100
    assert caplog.text.count("raised ValueError") == 1 and "poison" not in caplog.text


@pytest.mark.parametrize(
    "recipe, cause",
    [
        (linear_model.LinearRegression(), "cannot classify texts"),
        (naive_bayes.MultinomialNB, r"MultinomialNB\(\)"),
        (3, "river or scikit-learn"),
        ("scores", r"but the scale is 0 to 1\. Give its ends"),
        ("scores:rule=median", "rule=median"),
    ],
)
def test_a_recipe_that_cannot_work_is_refused(recipe, cause, corpus):
    with pytest.raises(MonitorError, match=cause):
        train(corpus, recipe)


def test_given_scores_decide_and_a_bad_one_gives_no_evidence(corpus, invented_test, tmp_path, caplog):
    with pytest.raises(MonitorError, match='no labelled writing has a "score"'):
        train(invented_test, "scores")
    model_file, url = train(corpus, "scores:high=100"), f"sqlite:///{tmp_path}/store.db"
    assert not model_file.holds_code and model_file.manifest.training.auc > 0.95
    feed = [Writing(user="u", text="", score=score) for score in (5, None, 101, -1, 100, 100, 100)]
    scores = model_file.engine().step({}, feed).scores
    assert scores.informative.tolist() == [True, False, False, False, True, True, True]
    assert len(set(scores.risk[:4])) == 1 and scores.risk[0] < 0.5 < scores.risk[-1]
    assert 'no "score"' in caplog.text and "outside this model's scale, 0 to 100" in caplog.text
    serve_input(model_file, save(tmp_path / "feed.jsonl", feed), url)
    assert_store_equals_replay(url, model_file.engine(), feed)


def test_store_commands_never_run_a_stored_models_code(call_monitor, corpus, tmp_path):
    class Tripwire(naive_bayes.MultinomialNB):
        def __setstate__(self, state):
            (tmp_path / "ran").touch()
            vars(self).update(state)

    train(corpus, Tripwire()).save(tmp_path / "m")
    store, user = ("--store", tmp_path / "store.db"), corpus.writings[0].user
    feed = save(tmp_path / "feed.jsonl", corpus.writings[:40])
    serve_input(ModelFile.load(tmp_path / "m", trust_code=True), feed, str(store[1]), policy="fixed@0")
    (tmp_path / "ran").unlink()
    for command in (
        ["explain", user],
        ["label", user, "no-risk"],
        ["alerts"],
        ["versions"],
        ["forget", user],
    ):
        call_monitor(*command, *store)
    assert not (tmp_path / "ran").exists()


class Careless(naive_bayes.MultinomialNB):
    """Learns from what it scores."""

    def predict_proba_one(self, x):
        self.learn_one(x, True)
        return super().predict_proba_one(x)


@pytest.mark.parametrize(
    "check",
    [
        model_checks.check_batching_changes_nothing,
        model_checks.check_no_look_ahead,
        model_checks.check_scoring_does_not_grow_the_model,
        model_checks.check_a_saved_file_decides_the_same,
    ],
)
def test_the_checks_catch_a_model_that_changes_as_it_scores(check, corpus):
    sound = train(corpus, "scores:high=100")
    careless = EstimatorModel(
        sound.trained.pooling, sound.trained.calibration, feature_extraction.TFIDF() | Careless()
    )
    careless.estimator.learn_one("calm", False)
    model_file = ModelFile(
        sound.manifest.model_copy(update={"kind": "code", "space": careless.space}), careless
    )
    model_file.to_bytes()
    careless.scores(corpus.writings[:5])
    with pytest.raises(AssertionError):
        check(model_file, corpus.writings[:40], None)


def test_the_checks_catch_a_recipe_that_sees_the_labels(corpus):
    def leaking(examples, seed, progress):
        return PerWritingRecipe().calibrated(
            examples, examples.per_writing(examples.labels) * 1.0, lambda *_: None
        )

    with pytest.raises(AssertionError, match="saw their label"):
        checks.check_folds_do_not_leak(leaking, corpus)
    checks.check_folds_do_not_leak(EstimatorRecipe(linear_model.LogisticRegression()), corpus)
