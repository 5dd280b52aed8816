"""The report's charts as figures and files."""

import pytest

import monitor
from monitor.errors import MonitorError
from monitor.evaluation.paired_tests import paired_tests
from monitor.evaluation.report.across_runs import decision_charts, paired_chart
from monitor.evaluation.report.earliness import by_k_chart
from monitor.evaluation.results import evaluate
from monitor.evaluation.runs import Run


@pytest.fixture(scope="module")
def result(trained, invented_test):
    return monitor.replay(trained, invented_test, policies=["erde@5", "erde@50"], protocol="chunk")


@pytest.mark.parametrize("name", ["ERDE@50", "erde50-by-k", "f-latency", "controls_alerted"])
def test_a_curve_ends_at_the_tables_figure(name, result):
    [axes] = result.plot(name).axes
    ends = {line.get_ydata()[-1] for line in axes.lines if len(line.get_ydata())}
    assert sorted(ends) == pytest.approx(sorted(set(result.columns[axes.get_ylabel().replace(" ", "_")])))
    assert [text.get_text() for text in axes.get_legend().texts] == result.columns["run"]


def test_the_bars_count_users_by_the_runs_that_were_right(result, invented_test):
    found = [
        sum(bool(run.delays[user]) for run in result.runs)
        for user, own in invented_test.labels.items()
        if own
    ]
    bars = result.plot("difficulty-at-risk").axes[0].patches
    assert [bar.get_height() for bar in bars] == [found.count(runs) for runs in range(3)]


def test_the_diamond_is_the_latency(result):
    diamonds = [
        line for line in result.plot("writings-to-decision").axes[0].lines if line.get_marker() == "D"
    ]
    assert [line.get_xdata()[0] for line in diamonds] == result.columns["latency"][:2]


def test_wrong_names_get_the_right_ones(result, tmp_path):
    with pytest.raises(MonitorError, match="chunks-to-decision"):
        result.plot("pie")
    with pytest.raises(MonitorError, match="erde@5, erde@50"):
        result.plot("calibration", run="other")
    with pytest.raises(MonitorError, match="png, svg, pdf"):
        result.save_figures(tmp_path, "doc")
    assert result.plot("calibration", "erde@50")._repr_png_().startswith(b"\x89PNG")


def test_replay_writes_every_figure(call_monitor, write_corpus, invented_test, model_path, tmp_path):
    options = ["--policy", "erde@5", "--figures", tmp_path / "f", "--figure-format", "pdf"]
    call_monitor("replay", write_corpus(invented_test, tmp_path / "feed"), "--model", model_path, *options)
    files = {path.stem: path.read_bytes() for path in (tmp_path / "f").iterdir()}
    assert len(files) == 11 and {"erde5-by-k", "paired-tests", "run1-erde-5-calibration"} <= files.keys()
    assert all(own.startswith(b"%PDF") and b"/Type3" not in own for own in files.values())


@pytest.mark.filterwarnings("error")
def test_thirty_runs_with_awkward_names_stay_readable():
    truth = {str(user): user < 5 for user in range(20)}
    names = [f"/far/above/_${'W' * number}\x1b^$ {number}" for number in range(30)]
    runs = [Run(name, "writing", {str(k % 7): k} if k else {}, {}) for k, name in enumerate(names)]
    results = evaluate(truth, runs)
    for chart in (
        *decision_charts(results, runs),
        paired_chart(results, paired_tests(results)),
        by_k_chart(results, "F1"),
    ):
        (figure := chart.figure()).draw_without_rendering()
        [axes] = figure.axes
        texts = axes.get_yticklabels() if chart.rows else axes.get_legend().texts
        boxes = [text.get_window_extent() for text in texts]
        assert len(boxes) in (9, 30, 31) and not any("above" in text.get_text() for text in texts)
        assert all(
            box.x0 >= 0 and box.x1 <= figure.bbox.x1 and box.count_overlaps(boxes) == 1 for box in boxes
        )
