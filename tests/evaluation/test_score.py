"""`monitor score`, on a run small enough to work by hand."""

import csv
import json
import math

import pytest

from monitor.errors import MonitorError
from monitor.evaluation.run_files import read_run
from tests.corpora.formats import lines, put

TRUTH = {"early": True, "late": True, "missed": True, "false": False, "calm": False, "short": False}
COUNTS = {"early": 59, "late": 107, "missed": 30, "false": 25, "calm": 10, "short": 4}
DELAYS = {"early": 5, "late": 107, "false": 6}
# The first code that is not 0 is final, whatever follows.
CODES = {
    "early": "1200000000",
    "late": "0000000001",
    "missed": "0211111111",
    "false": "0010000002",
    "calm": "0" * 10,
}
SPEED = 2 - 1 / (1 + math.exp(-0.0078 * 4)) - 1 / (1 + math.exp(-0.0078 * 106))
EXPECTED = {
    "ERDE@5": (0.5 + 1 + 1 + 0.5) / 6,
    "ERDE@50": (0 + 1 + 1 + 0.5) / 6,
    "precision": 2 / 3,
    "recall": 2 / 3,
    "F1": 2 / 3,
    "latency": 56,
    "speed": SPEED,
    "F_latency": SPEED * 2 / 3,
}


@pytest.fixture
def folder(tmp_path):
    put(tmp_path / "truth.txt", "".join(f"{user} {label:d}\n" for user, label in TRUTH.items()))
    put(tmp_path / "sizes.txt", "".join(f"{user}\t\t{count}\n" for user, count in COUNTS.items()))
    put(tmp_path / "run.txt", "".join(f"{u} {int(u in DELAYS)} {DELAYS.get(u, 9)}\n" for u in TRUTH))
    alerts = ({"user": user, "k": k} for user, k in [("early", 40), *DELAYS.items(), ("false", 20)])
    put(tmp_path / "alerts.jsonl", lines(*alerts))
    for chunk in range(10):
        codes = "".join(f"{user}\t\t{own[chunk]}\n" for user, own in CODES.items())
        put(tmp_path / "chunks" / f"ORG_{chunk + 1}.txt", codes)
    return tmp_path


@pytest.fixture
def score(call_monitor, folder):
    return lambda *arguments, **how: call_monitor(
        "score", *arguments, "--truth", "truth.txt", cwd=folder, **how
    )


@pytest.mark.parametrize("run", [["run.txt"], ["alerts.jsonl"], ["chunks", "--counts", "sizes.txt"]])
def test_every_form_of_a_run_gives_the_same_figures(run, score):
    assert json.loads(score(*run, "--json").stdout) == pytest.approx(EXPECTED, abs=1e-12)


def test_the_table_has_trivial_rows_intervals_and_a_comparison(score, folder):
    put(folder / "silent.jsonl", "")
    done = score("run.txt", "--erde", "200", "--intervals", "--against", "silent.jsonl")
    rows = {line.split("  ")[0]: line.split() for line in done.stdout.splitlines()}
    assert rows["run.txt"][1:4] == ["50.00%", "41.67%", "25.00%"]
    assert rows["alert no one"][3:6] == rows["silent.jsonl"][1:4] == ["50.00%"] * 3
    assert rows["ERDE@200"][1] == "-25.00%"
    assert "95% interval" in done.stdout
    assert "silent.jsonl is empty" in done.stderr


def test_a_pair_has_the_p_values_of_its_report(score, folder):
    put(folder / "silent.jsonl", "")
    done = score("run.txt", "--against", "silent.jsonl", "--json", "--report", "page.html")
    gap = json.loads(done.stdout)["against"]["F1"]
    assert gap["p"] < gap["corrected_p"]
    assert f"<small>{gap['corrected_p']:.3f}</small>" in (folder / "page.html").read_text()
    assert "against itself" in score("run.txt", "--against", "./run.txt", ok=False).stderr


def test_with_no_true_alert_latency_is_null(score, folder):
    put(folder / "run.txt", "false 1 3\nstranger 1 1\n")
    done = score("run.txt", "--json")
    figures = json.loads(done.stdout)
    assert (figures["latency"], figures["speed"], figures["F_latency"]) == (None, None, 0)
    assert "left out 1 user with no label: stranger" in done.stderr
    assert "5 users with no decision" in done.stderr


def test_a_run_by_writing_is_not_compared_with_a_run_in_chunks(score, folder):
    put(folder / "other.txt", "early 1 3\n")
    for other in ("other.txt", "alerts.jsonl"):
        done = score("chunks", "--counts", "sizes.txt", "--against", other, ok=False)
        assert "different protocols" in done.stderr


def test_a_ranking(score, folder):
    put(folder / "ranking.txt", "early\nlate\nmissed\nfalse\n")
    assert json.loads(score("ranking.txt", "--json").stdout) == {"P@10": 0.3, "NDCG@10": 1, "NDCG@100": 1}


def test_chunk_files_need_counts_which_are_found_by_their_usual_name(score, folder):
    assert "Give --counts FILE" in score("chunks", ok=False).stderr
    (folder / "sizes.txt").rename(folder / "writings_all_test_users.txt")
    done = score("chunks")
    assert "1 user with under ten writings" in done.stderr
    [everyone] = [line.split() for line in done.stdout.splitlines() if line.startswith("alert everyone")]
    assert everyone[7] == "5", "the median of the official k at chunk 1: 5, 10 and 3"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("early 1 0\n", "line 1: an alert at k = 0"),
        ("early 1 2.5\n", 'k "2.5" is not a whole number'),
        ("early 3 1\n", 'decision "3" is unknown'),
        ("early 1\n", "a value is missing"),
        ("early 1 4\nearly 1 5\n", "line 2: early is listed again"),
        ("stranger 1 4\n", "none of its users"),
        ('{"user": "early", "k": 1}\n{"user": "late"}\n', "line 2: no alert"),
    ],
)
def test_a_faulty_run(content, message, tmp_path):
    with pytest.raises(MonitorError, match=message):
        read_run(put(tmp_path / "run.txt", content), TRUTH, None, [])


def test_faulty_chunk_folders(folder):
    chunks = folder / "chunks"
    with pytest.raises(MonitorError, match="early has no count"):
        read_run(chunks, TRUTH, {"late": 107}, [])
    (chunks / "ORG_7.txt").unlink()
    with pytest.raises(MonitorError, match=r"found no ORG_7\.txt"):
        read_run(chunks, TRUTH, COUNTS, [])
    put(chunks / "OTHER_7.txt", "")
    with pytest.raises(MonitorError, match="several runs: ORG, OTHER"):
        read_run(chunks, TRUTH, COUNTS, [])


def test_a_folder_of_other_runs_is_not_asked_for_counts(tmp_path):
    put(tmp_path / "run0.txt", "early 1 2\n")
    with pytest.raises(MonitorError, match="found no chunk files"):
        read_run(tmp_path, TRUTH, None, [])


def test_several_runs_are_ranked_in_one_table_with_their_tests(score, folder):
    put(folder / "best.txt", "early 1 1\nlate 1 1\nmissed 1 1\n")
    put(folder / "silent.jsonl", "")
    runs = ["silent.jsonl", "run.txt", "best.txt", "./run.txt"]
    found = json.loads(score(*runs, "--json").stdout)
    assert list(found["runs"]) == ["best.txt", "run.txt", "silent.jsonl", "alert everyone", "alert no one"]
    test = next(own for own in found["paired_tests"] if (own["run"], own["measure"]) == ("run.txt", "F1"))
    assert (test["against"], test["difference"]) == ("best.txt", pytest.approx(-1 / 3))
    assert test["p"] < test["corrected_p"]

    options = ["--against", "run.txt", "--rank-by", "latency", "--intervals"]
    rows = list(csv.DictReader(score(*runs, *options, "--format", "csv").stdout.splitlines()))
    assert [row["difference"] for row in rows] == ["-55.0", "", "", "-55.0", ""]
    assert score(*runs, *options).stdout.splitlines()[3].split()[-2] == "-55"


def test_several_rankings_are_ranked_and_mix_with_no_decisions(score, folder):
    put(folder / "poor.txt", "false\ncalm\nearly\n")
    put(folder / "good.txt", "early\nlate\nmissed\n")
    assert list(json.loads(score("poor.txt", "good.txt", "--json").stdout)["runs"]) == [
        "good.txt",
        "poor.txt",
    ]
    assert "good.txt is a ranking" in score("run.txt", "good.txt", ok=False).stderr


def test_decisions_of_no_risk_keep_their_time(folder):
    from_chunks = read_run(folder / "chunks", TRUTH, COUNTS, []).decided
    assert from_chunks == {
        **{"early": (5, 1), "late": (107, 10), "missed": (6, 2)},
        **{"false": (6, 3), "calm": (10, 10), "short": (4, 10)},
    }
    put(folder / "global.txt", "early 1 5\nlate 1 107\nmissed 0 6\nmissed 0 30\nfalse 1 6\ncalm 0 -\n")
    assert read_run(folder / "global.txt", TRUTH, COUNTS, []).decided == from_chunks


def test_the_report_and_figures_of_outside_runs(score, folder):
    runs = ["chunks", "run.txt", "--counts", "sizes.txt"]
    assert "is an input" in score(*runs, "--report", "run.txt", ok=False).stderr
    score(*runs, "--report", "r.html", "--figures", "figures", "--figure-format", "svg")
    page = (folder / "r.html").read_text()
    assert "Missed by every run: 1 of 3. By none: 2." in page and "<bdi>missed</bdi>" in page
    assert len(list((folder / "figures").glob("*.svg"))) == page.count("<figure") == 11
    assert "run.txt" in (folder / "figures" / "chunks-to-decision.svg").read_text()
    score(*runs, "--report", "r.html", "--no-quotes")
    assert "<bdi>" not in (folder / "r.html").read_text()
