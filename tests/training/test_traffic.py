import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from river import feature_extraction, naive_bayes

from monitor.corpora.corpus import Corpus
from monitor.corpora.invented import invent_corpus
from monitor.evaluation.calendar import DAY, days_covered, plausible
from monitor.evaluation.tracing import trace
from monitor.model_file import ModelFile
from monitor.policies.costs import Costs
from monitor.training import traffic
from monitor.training.train import train

START = datetime(2024, 3, 1, tzinfo=UTC)


def save(path, writings):
    path.write_text("".join(own.model_dump_json(exclude_none=True) + "\n" for own in writings))
    return path


@pytest.fixture(scope="module")
def month():
    """200 users over 30 days."""
    writings = [
        own for history in invent_corpus(users=200, seed=5).histories().values() for own in history[:10]
    ]
    gap = timedelta(days=30) / len(writings)
    return [own.model_copy(update={"time": START + at * gap}) for at, own in enumerate(writings)]


@pytest.fixture
def calibrate(call_monitor, model_path, tmp_path):
    def run(writings, *options, model=model_path, ok=True):
        feed = save(tmp_path / "feed.jsonl", writings)
        return call_monitor(
            "calibrate", feed, "--model", model, "--out", tmp_path / "out.model", *options, ok=ok
        )

    return run


def first_row(done):
    return next(iter(json.loads(done.stdout)["forecast"].values()))


def test_the_share_is_met_and_replay_forecasts_the_same(calibrate, call_monitor, month, tmp_path, trained):
    done = calibrate(month, "--share", 0.1, "--json")
    row = first_row(done)
    assert row["cases"] == 19
    assert row["per_day"] == pytest.approx(19 / 30)
    assert row["per_1000_writings"] == pytest.approx(19_000 / len(month))
    replayed = call_monitor("replay", tmp_path / "feed.jsonl", "--model", tmp_path / "out.model", "--json")
    assert first_row(replayed) == row

    after = ModelFile.load(tmp_path / "out.model")
    assert after.model.space == trained.model.space
    assert after.version != trained.version
    assert after.policy("erde@50") == trained.policy("erde@50")


def test_cases_a_day_are_met_despite_wild_dates(calibrate, month):
    wild = {
        7: START.replace(year=1970),
        500: START.replace(year=2099),
        900: START.replace(year=2025),
        901: None,
    }
    feed = [own.model_copy(update={"time": wild.get(at, own.time)}) for at, own in enumerate(month)]
    done = calibrate(feed, "--cases-a-day", 2, "--json")
    assert json.loads(done.stdout)["days"] == pytest.approx(30, abs=0.01)
    assert first_row(done)["per_day"] == pytest.approx(2, abs=0.04)


def test_the_starter_gains_a_budget_and_nothing_that_needs_labels(calibrate, call_monitor, month, tmp_path):
    assert "per day" in calibrate(month, model="starter").stdout
    replay = "replay", tmp_path / "feed.jsonl", "--model", tmp_path / "out.model", "--policy"
    assert 0 < first_row(call_monitor(*replay, "budget@0.2", "--json"))["share_of_users"] <= 0.2
    assert "fitted on labels" in call_monitor(*replay, "erde@50", ok=False).stderr


def test_a_model_that_holds_code_is_calibrated_with_consent(calibrate, invented_test, month, tmp_path):
    few = Corpus(
        [own for history in invented_test.histories().values() for own in history[:4]], invented_test.labels
    )
    own = train(few, feature_extraction.BagOfWords() | naive_bayes.MultinomialNB())
    own.save(path := tmp_path / "own.model")
    assert "--trust-code" in calibrate(month[:600], model=path, ok=False).stderr
    assert (
        first_row(calibrate(month[:600], "--trust-code", "--share", 0.2, "--json", model=path))["cases"] == 11
    )
    assert ModelFile.load(tmp_path / "out.model", trust_code=True).model.space == own.model.space


def test_an_undated_feed_has_no_forecast_per_day(calibrate, month):
    undated = [own.model_copy(update={"time": None}) for own in month]
    done = calibrate(undated)
    assert "per 1,000 writings" in done.stdout
    assert "per day" not in done.stdout
    assert "no forecast per day" in done.stderr
    assert "or use --share" in calibrate(undated, "--cases-a-day", 2, ok=False).stderr


@pytest.mark.parametrize(
    ("writings", "options", "message"),
    [
        (30, (), "needs a feed of 19 users or more, and this one has 3."),
        (None, ("--share", 5), "such as 0.05 for 5%"),
        (None, ("--share", 0.1, "--cases-a-day", 1), "Give one of them"),
        (None, ("--cases-a-day", "nan"), "above 0"),
        (None, ("--cases-a-day", 50), "Ask for fewer"),
        (None, ("--cases-a-day", 0.01), "Give a longer feed"),
    ],
)
def test_an_aim_that_cannot_be_met_is_refused(calibrate, month, tmp_path, writings, options, message):
    assert message in calibrate(month[:writings], *options, ok=False).stderr
    assert not (tmp_path / "out.model").exists()


def test_the_share_holds_at_any_base_rate_and_with_thinned_peaks(trained, month, monkeypatch):
    monkeypatch.setattr(traffic, "MOST_PEAKS", 99)
    manifest = trained.manifest.model_copy(update={"costs": Costs(base_rate=0.001)})
    rare = ModelFile(manifest, trained.trained)
    paths = trace(rare.model, Corpus(month))
    policy = traffic.calibrated(rare, paths, 0.1).policy()
    assert np.count_nonzero(paths.delays(paths.thresholds(policy))) == 19


def test_a_sparse_feed_keeps_all_its_days():
    times = np.cumsum(np.random.default_rng(0).exponential(3 * DAY, 60))
    assert days_covered(plausible(times)) == days_covered(times)
