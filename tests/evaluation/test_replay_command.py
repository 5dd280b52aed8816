"""`monitor replay`, as users call it."""

import json

import pytest

from monitor.evaluation.replay import USUAL_POLICIES


@pytest.fixture
def folder(write_corpus, invented_test, tmp_path):
    write_corpus(invented_test, tmp_path / "corpus")
    return tmp_path


@pytest.fixture
def monitor(call_monitor, folder):
    return lambda *arguments, **how: call_monitor(*arguments, cwd=folder, **how)


@pytest.fixture
def replay(monitor, model_path):
    return lambda *arguments, **how: monitor("replay", "corpus", "--model", model_path, *arguments, **how)


def scored(monitor, run):
    return json.loads(monitor("score", run, "--truth", "corpus/risk_golden_truth.txt", "--json").stdout)


def test_the_default_table(replay):
    table, ranking = replay("--ranking").stdout.split("\n\n")[1:]
    names = [line.split("  ")[0] for line in table.splitlines()[1:]]
    assert names == [*USUAL_POLICIES, "alert everyone", "alert no one"]
    assert "ranked at k = 1000" in ranking


def test_a_decisions_file_scores_as_replay_said(replay, monitor, folder, invented_test):
    runs = json.loads(replay("--policy", "erde@50", "--decisions", "run.txt", "--json").stdout)["runs"]
    assert scored(monitor, "run.txt").items() <= runs["erde@50"].items()
    rows = [line.split(" ") for line in (folder / "run.txt").read_text().splitlines()]
    histories = invented_test.histories()
    assert [user for user, _, _ in rows] == sorted(histories)
    assert all(int(k) == len(histories[user]) for user, decision, k in rows if decision == "0")


def test_a_submission_scores_as_replay_said(replay, monitor, folder):
    done = replay("--protocol", "chunk", "--policy", "f-latency", "--submission", "ORG", "--json")
    figures = json.loads(done.stdout)["runs"]["f-latency"]
    assert figures["recall"] > 0
    assert scored(monitor, "ORG").items() <= figures.items()
    assert scored(monitor, "ORG/ORG_global.txt").items() <= figures.items()
    for chunk, codes in ((5, {"0", "1"}), (10, {"1", "2"})):
        lines = (folder / "ORG" / f"ORG_{chunk}.txt").read_text().splitlines()
        assert {line.split("\t\t")[1] for line in lines} == codes


def test_dearer_false_alerts_mean_fewer(replay):
    cheap, dear = (
        json.loads(replay("--policy", "erde@50", "--false-alert-cost", cost, "--json").stdout)["runs"][
            "erde@50"
        ]
        for cost in (0.01, 5)
    )
    assert cheap["controls_alerted"] > dear["controls_alerted"]


def test_a_corpus_with_no_labels_gives_a_forecast_and_decisions(replay, folder, invented_test):
    (folder / "corpus" / "risk_golden_truth.txt").unlink()
    assert "per 1,000 writings" in replay().stdout
    assert replay("--decisions", "run.txt").stdout == ""
    assert len((folder / "run.txt").read_text().splitlines()) == len(invented_test.labels)


@pytest.mark.parametrize("option", ["--report", "--by-k", "--figures"])
def test_what_needs_labels_is_refused_before_scoring(option, replay, folder, monkeypatch):
    (folder / "corpus" / "risk_golden_truth.txt").unlink()
    monkeypatch.delattr("monitor.evaluation.replay.trace")
    assert "found no labels" in replay(option, "out", ok=False).stderr


def test_a_label_column_will_do_for_measures_by_k(monitor, model_path, folder):
    (folder / "posts.csv").write_text("user,text,label\n" + "a,Rain,\n" * 300 + "b,Sun,1\n")
    monitor("replay", "posts.csv", "--model", model_path, "--by-k", "by-k.csv")
    assert "alert no one" in (folder / "by-k.csv").read_text()


def test_cross_validation_with_a_report(monitor, folder, invented_test):
    done = monitor("replay", "corpus", "--folds", 2, "--policy", "erde@50", "--report", "page.html", "--json")
    assert json.loads(done.stdout)["users"] == len(invented_test.labels)
    assert "2-fold cross-validation" in (folder / "page.html").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--policy erde@5 --policy erde@50 --decisions run.txt", "Give one --policy"),
        ("--submission ORG", "Add --protocol chunk"),
        ("--folds 3", "Give either --model"),
        ("--policy soon", "soon"),
        ("--base-rate 2", "--base-rate"),
        ("--field user", "NAME=PATH"),
        ("--report absent/page.html", "does not exist"),
        ("--decisions corpus/risk_golden_truth.txt", "this is an input"),
        ("--report corpus/writings.jsonl", "this is an input"),
        ("--report same --decisions same", "another output"),
    ],
)
def test_refusals_are_one_line_and_change_nothing(arguments, message, replay, folder):
    def files():
        return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    before = files()
    [line] = replay(*arguments.split(), ok=False).stderr.splitlines()
    assert message in line
    assert files() == before
