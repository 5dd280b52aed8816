import json
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import monitor
from monitor.corpora.corpus import Corpus
from monitor.evaluation.measures import false_alert_rate, measure, measure_by_k


@pytest.fixture
def replay(call_monitor, write_corpus, invented_test, model_path, tmp_path):
    write_corpus(invented_test, tmp_path / "corpus")
    return lambda line, **how: call_monitor(
        "replay", "corpus", "--model", model_path, *line.split(), cwd=tmp_path, **how
    )


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 12)), min_size=1))
def test_running_counts_agree_with_the_measures(users):
    labels, delays = map(np.array, zip(*users, strict=True))
    stopped = np.where(delays <= np.arange(1, 11)[:, None], delays, 0)
    expected = measure(labels, stopped) | {"controls_alerted": false_alert_rate(labels, stopped)}
    found = measure_by_k(labels, delays, 10)
    assert list(found) == list(expected)
    np.testing.assert_allclose(list(found.values()), list(expected.values()), atol=1e-12)


def test_by_k_is_what_replays_cut_at_k_measure(replay, trained, invented_test, tmp_path):
    whole = json.loads(replay("--by-k k.csv --erde 10 --json").stdout)["runs"]
    by_k, histories = pd.read_csv(tmp_path / "k.csv"), invented_test.histories().values()
    longest = max(map(len, histories))
    assert list(by_k) == ["run", "k", *whole["erde@5"]] and len(by_k) == len(whole) * longest
    for k in (1, 2, 5, 13, 50, longest):
        cut = Corpus([writing for own in histories for writing in own[:k]], invented_test.labels)
        expected = monitor.replay(trained, cut, deadlines=10).to_pandas()
        pd.testing.assert_frame_equal(by_k[by_k.k == k].drop(columns="k").reset_index(drop=True), expected)


def test_trajectories_are_what_a_monitor_sees(replay, trained, invented_test, tmp_path):
    replay("--policy erde@50 --policy fixed@0.5 --trajectories t.csv")
    written = pd.read_csv(tmp_path / "t.csv", index_col=["run", "user", "k"]).sort_index()
    assert len(written) == 2 * len(invented_test.writings)
    seen = monitor.Monitor(trained, "erde@50").observe_many(invented_test.writings)
    own = written.loc["erde@50"].loc[[(one.user, one.k) for one in seen]]
    np.testing.assert_allclose(own[["risk", "threshold"]], [(one.risk, one.threshold) for one in seen])
    assert own.alert.tolist() == [bool(one.alert and one.alert.reason == "threshold") for one in seen]


def test_under_chunks_both_end_where_the_results_do(trained, invented_test):
    result = monitor.replay(trained, invented_test, "erde@50", "chunk")
    last = result.by_k().to_pandas().groupby("run", sort=False).tail(1).drop(columns="k")
    pd.testing.assert_frame_equal(last.reset_index(drop=True), result.to_pandas())
    assert result.trajectories().to_polars()["chunk"].to_list() == [*range(1, 11)] * len(invented_test.labels)


def test_ids_are_guarded_in_the_file_and_plain_in_a_frame(trained):
    table = monitor.replay(
        trained, pd.DataFrame({"user": ["=A1", "007", "ann"], "text": "Hi"})
    ).trajectories()
    assert pd.read_csv(StringIO(table.to_csv())).user.tolist()[:3] == ["'=A1", "'007", "ann"]
    assert table.to_polars()["user"].to_list()[:3] == ["=A1", "007", "ann"]


def test_each_format_has_the_tables(replay):
    runs = json.loads(replay("--intervals --json").stdout)["runs"]
    table = pd.read_csv(StringIO(replay("--intervals --ranking --format csv").stdout))
    assert table.table.tolist() == ["results"] * len(runs) + ["ranking"] * 4
    own, expected = table.set_index("run").loc["erde@5"], runs["erde@5"]
    assert [own.F1, own.F1_low, own.F1_high] == pytest.approx([expected["F1"], *expected["intervals"]["F1"]])
    percent = f"{expected['ERDE@5']:.2%}"
    assert f" {percent} |" in replay("--format markdown").stdout
    latex = replay("--ranking --format latex").stdout
    assert percent.replace("%", r"\%") in latex and latex.count(r"\end{tabular}") == 2
    assert "Give one of them" in replay("--format csv --json", ok=False).stderr


def test_with_no_labels_there_are_trajectories_and_a_forecast_but_no_measures(replay, tmp_path):
    (tmp_path / "corpus" / "risk_golden_truth.txt").unlink()
    assert "no labels" in replay("--by-k k.csv --trajectories t.csv", ok=False).stderr
    assert not list(tmp_path.glob("*.csv"))
    forecast = pd.read_csv(StringIO(replay("--trajectories t.csv --format csv").stdout), index_col="run")
    assert pd.read_csv(tmp_path / "t.csv").groupby("run").alert.sum().to_dict() == forecast.cases.to_dict()
