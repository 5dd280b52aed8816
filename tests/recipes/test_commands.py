import html
import json
import re
from pathlib import Path

import pytest
from typer.testing import CliRunner

from monitor.cli.main import app
from monitor.errors import MonitorError
from monitor.evaluation.replay import replay
from monitor.evaluation.results import evaluate
from monitor.model_file import ModelFile
from monitor.training import train as training
from monitor.training.recipes import ALL_RECIPES, RECIPES, find_recipe
from tests.recipes.inputs import corpus_of, shortened

MANUAL = Path(__file__).parents[2] / "docs" / "recipes.md"


def monitor(*arguments):
    """In this process, which saves each test the seconds that a new one takes."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def splits(write_corpus, small_train, invented_test, tmp_path_factory):
    folder = tmp_path_factory.mktemp("splits")
    return write_corpus(small_train, folder / "train"), write_corpus(invented_test, folder / "test")


@pytest.fixture(scope="module")
def short(write_corpus, small_train, invented_test, tmp_path_factory):
    """Splits for tests that do not ask how good a model is."""
    folder = tmp_path_factory.mktemp("short")
    return (
        write_corpus(shortened(small_train), folder / "train"),
        write_corpus(shortened(invented_test), folder / "test"),
    )


def test_recipes_lists_all_and_the_manual_has_a_row_for_each():
    assert re.findall(r"^(\S+)  +\S", monitor("recipes").stdout, re.MULTILINE) == list(ALL_RECIPES)
    assert json.loads(monitor("recipes", "--json").stdout)["tvt-nb"]["options"] == {"f": 4, "p": 0.8}
    assert all(f"\n| `{name}` |" in MANUAL.read_text(encoding="utf-8") for name in RECIPES)


def test_recipes_describes_one_with_its_source():
    shown = monitor("recipes", "FHDO_LSTM").stdout
    assert shown.startswith("fhdo-lstm ") and "units=32" in shown and "Source: Trotzek" in shown
    listed = json.loads(monitor("recipes", "--json").stdout)
    assert all("Source: " in listed[name]["details"] for name in RECIPES[1:])
    with pytest.raises(MonitorError, match="no recipe"):
        monitor("recipes", "lstm")


def test_the_manuals_example_trains_and_replays(run_monitor, splits, tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.DOTALL)
    (tmp_path / "nights.py").write_text(example, encoding="utf-8")
    run_monitor("train", splits[0], "--recipe", "nights.py", "--out", "nights.model", cwd=tmp_path)
    (tmp_path / "nights.py").unlink()
    shown = monitor("replay", splits[1], "--model", tmp_path / "nights.model", "--json")
    runs = json.loads(shown.stdout)["runs"]
    assert runs["f-latency"]["F1"] > runs["alert everyone"]["F1"] + 0.1


def test_train_says_what_the_file_and_the_state_hold(short, tmp_path):
    notes = monitor("train", short[0], "--recipe", "lyr", "--out", tmp_path / "m").stderr
    assert "state grows" in notes and "one training user" in notes


def test_liwc_takes_a_dictionary_and_the_model_then_needs_none(splits, tmp_path):
    dictionary = tmp_path / "my, own.dic"
    dictionary.write_text("%\n1\tlow\n2\tpets\n%\nburden*\t1\nempty\t1\npuppy\t2\n")
    monitor(
        "train",
        splits[0],
        "--recipe",
        f"liwc:dictionary={dictionary},classifier=svm",
        "--out",
        tmp_path / "m",
    )
    dictionary.unlink()
    model_file = ModelFile.load(tmp_path / "m")
    assert model_file.recipe == "liwc:classifier=svm,dictionary=my, own.dic"
    (alert,) = (
        model_file.engine("fixed@0")
        .step({}, corpus_of([["an empty burdensome day"]], []).writings)
        .alerts.values()
    )
    assert alert.evidence.terms[0].term == "<more: low>"


@pytest.mark.parametrize(
    "text, cause",
    [
        ("nope", "no recipe"),
        ("mine.py", "no recipe"),
        ("tvt-nb:f=10", "f=10: input should be less than or equal to 9"),
        ("tvt-nb:p=nan", "p=nan"),
        ("tvt-nb:g=1", "each of f, p"),
        ("tvt-nb:f", "KEY=VALUE"),
        ("tvt-nb:f=1,f=2", "at most once"),
        ("chepe:f=1", "It has none"),
    ],
)
def test_a_faulty_recipe_is_refused(text, cause):
    with pytest.raises(MonitorError, match=cause):
        find_recipe(text)


def test_compare_trains_once_and_ranks_what_replay_measures(splits, model_of, invented_test, monkeypatch):
    trained = []
    train = training.train
    monkeypatch.setattr(
        training, "train", lambda *given, **named: trained.append(1) or train(*given, **named)
    )
    recipes, protocols = ["--recipe=default", "--recipe=ss3"], ["--protocol=writing", "--protocol=chunk"]
    shown = json.loads(monitor("compare", *splits, *recipes, *protocols, "--against=csa", "--json").stdout)
    assert len(trained) == 3
    for protocol, table in shown["protocols"].items():
        *runs, _, _ = table["runs"]
        errors = [table["runs"][run]["ERDE@50"] for run in runs]
        assert len(runs) == 5 and errors == sorted(errors)
        for run, error in zip(runs, errors, strict=True):
            recipe, policy = run.split()
            alone = replay(model_of(recipe), invented_test, [policy], protocol)
            assert evaluate(invented_test.labels, alone).rows[0].figures["ERDE@50"] == error
        gap = table["runs"]["ss3 paper"]["F1"] - table["runs"]["csa paper"]["F1"]
        assert table["differences"]["ss3 paper"]["F1"]["difference"] == pytest.approx(gap)
        assert {"difference", "low", "high", "p", "corrected_p"} == table["differences"]["ss3 paper"][
            "recall"
        ].keys()
    assert list(shown["protocols"]) == ["writing", "chunk"]


def test_compare_prints_a_table_and_writes_a_report(short, tmp_path):
    options = ["--recipe=bow", "--against=gpl", "--policy=paper", "--rank-by=f1", "--no-quotes"]
    shown = monitor("compare", *short, *options, "--report", tmp_path / "r.html").stdout
    scores = [float(line.split()[6]) for line in shown.splitlines()[3:5]]
    assert scores == sorted(scores, reverse=True) and "alert no one" in shown
    page = (tmp_path / "r.html").read_text()
    in_report = re.findall(r"<small>(.*)</small>", page.partition('id="tests"')[2].partition("</table>")[0])
    assert re.findall(r"\((.*?)\)", shown.splitlines()[-1]) == list(map(html.unescape, in_report)) != []
    assert "bow paper" in page and "gpl paper" in page and "invented-2" not in page
    assert "rule decides, not the risk" in page and "Black:" not in page


def test_a_report_on_many_runs_lists_all_and_colours_the_first(short, tmp_path, monkeypatch):
    monkeypatch.setattr("monitor.evaluation.report.drawing.MOST_RUNS_COLOURED", 1)
    protocols = ["--protocol=chunk", "--protocol=writing"]
    monitor("compare", *short, "--recipe=ss3", *protocols, "--report", tmp_path / "r.html")
    for protocol in ("chunk", "writing"):
        _, table, _, lines, *_ = (tmp_path / f"r-{protocol}.html").read_text().split("<h2>")
        assert table.count("ss3 ") == 2 and "#0072b2" in lines and "#d55e00" not in lines


def test_compare_warns_of_shared_users_and_goes_on_past_a_recipe_that_cannot_learn(short, tmp_path):
    (tmp_path / "own.dic").write_text("%\n1\tnever\n%\nzzzz\t1\n")
    liwc = f"--recipe=liwc:dictionary={tmp_path}/own.dic"
    shown = monitor("compare", short[0], short[0], liwc, "--recipe=ss3")
    assert "shares 80 users" in shown.stderr and "own.dic is left out" in shown.stderr
    assert "ss3 paper" in shown.stdout


def test_compare_names_the_recipe_that_a_caution_is_about(splits, tmp_path):
    (tmp_path / "own.dic").write_text("%\n1\tpets\n%\npuppy\t1\n")
    notes = monitor("compare", *splits, f"--recipe=liwc:dictionary={tmp_path}/own.dic", "--recipe=bow").stderr
    assert f"\nliwc:dictionary=own.dic: {training.NO_SIGNAL}" in notes
    assert f"\n{training.FROM_INVENTED}" in notes


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--rank-by=AUC"], "not a column"),
        (["--policy=soon"], "no policy"),
        (["--recipe=ss3", "--recipe=SS3"], "both be called"),
        (["--recipe=default", "--policy=paper"], "Every recipe was left out"),
        (["--report=nowhere/r.html"], "does not exist"),
    ],
)
def test_compare_refuses(options, cause, short):
    with pytest.raises(MonitorError, match=cause):
        monitor("compare", *short, *options)
