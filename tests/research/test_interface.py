import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from river import feature_extraction, naive_bayes

import monitor
from monitor import Monitor, MonitorError
from monitor.corpora.invented import invent_corpus
from monitor.corpora.read import read_corpus
from monitor.evaluation.replay import replay
from monitor.evaluation.report.page import write_report
from monitor.evaluation.results import evaluate
from monitor.model_file import ModelFile
from monitor.service.run import serve_file
from monitor.service.store.inspection import stored_alerts


@pytest.fixture(scope="module")
def small():
    return invent_corpus(users=24, seed=3)


def test_importing_the_package_imports_nothing_heavy():
    code = "import sys, monitor; sys.exit(bool({'numpy', 'pydantic', 'narwhals'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_plain_replay_imports_only_what_it_needs(model_path, small, write_corpus, tmp_path):
    write_corpus(small, tmp_path / "corpus")
    command = ["-X", "importtime", "-m", "monitor", "replay", tmp_path / "corpus", "--model", model_path]
    done = subprocess.run([sys.executable, *command], capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "monitor.research.replaying" in imported
    assert not imported & {"scipy.special", "matplotlib", "narwhals", "sklearn", "river", "monitor.training"}


def test_a_model_from_a_frame_is_the_commands_and_serves(
    small, call_monitor, write_corpus, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_corpus(small, tmp_path / "corpus")
    call_monitor("train", "corpus", "--out", "command.model")
    model = monitor.train(small.table().to_pandas())
    model.save("own.model")
    assert Path("own.model").read_bytes() == Path("command.model").read_bytes()

    result = monitor.replay("own.model", "corpus", "fixed@0.3")
    printed = call_monitor("replay", "corpus", "--model", "own.model", "--policy", "fixed@0.3").stdout
    assert result.to_text() == printed == f"{result!r}\n"
    replayed = {user: k for user, k in result.runs[0].delays.items() if k}
    serve_file(ModelFile.load("own.model"), "corpus/writings.jsonl", "monitor.db", "fixed@0.3")
    observed = [own.alert for own in Monitor(model, "fixed@0.3").observe_many(small.writings) if own.alert]
    for alerts in (stored_alerts("monitor.db"), observed):
        assert {own.user: own.k for own in alerts if own.reason == "threshold"} == replayed != {}

    result.write_report("report.html", quotes=False)
    assert f"corpus, model {model.version}" in Path("report.html").read_text()


def test_costs_move_a_model_in_memory_as_they_do_its_file(trained, model_path, small):
    plain = monitor.replay(trained, small, "erde@50").to_csv()
    tables = {
        monitor.replay(own, small, "erde@50", false_alert_cost=9).to_csv() for own in (trained, model_path)
    }
    assert len(tables) == 1 and plain not in tables


def test_compare_takes_names_and_estimators(small, invented_test):
    bayes = feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
    result = monitor.compare(
        small, invented_test, {"my bayes": bayes, "ours": "default"}, "erde@5", against="ours"
    )
    errors = result.to_pandas().set_index("run")["ERDE@50"]
    [gap] = result.paired_tests().to_pandas().query("measure == 'ERDE@50'").itertuples()
    assert (gap.run, gap.against) == ("my bayes erde@5", "ours erde@5")
    assert gap.difference == pytest.approx(errors[gap.run] - errors[gap.against])
    assert errors.iloc[0] <= errors.iloc[1]


def test_the_deep_imports_take_one_policy_and_a_str_for_a_path(model_path, small, tmp_path):
    [run] = replay(ModelFile.load(str(model_path)), small, "erde@5")
    runs = [replace(run, name="renamed")]
    assert evaluate(small.labels, runs).rows[0].name == "renamed"
    write_report(str(tmp_path / "x.html"), small, runs * 2, "Old against new")
    assert "renamed (2)" in (tmp_path / "x.html").read_text()


def test_what_a_notebook_shows_holds_no_ones_id_or_words(trained, small):
    result = monitor.replay(trained, small)
    shown = f"{small!r} {trained!r} {result.runs!r} {result._repr_html_()}"
    assert "invented-3" not in shown and small.writings[0].text not in shown and "alert no one" in shown


def test_a_saved_monitor_prepares_its_model(trained, tmp_path, monkeypatch):
    Monitor(trained).save(tmp_path / "saved")
    prepared = []
    monkeypatch.setattr(type(trained.trained), "prepare", lambda model: prepared.append(model))
    Monitor.load(tmp_path / "saved")
    assert len(prepared) == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("monitor.replay(corpus, model)", "model is of type Corpus"),
        ("monitor.replay(model)", "corpus is None"),
        ("monitor.replay(corpus=corpus)", "Give either model=MODEL, or folds=N"),
        ("monitor.replay(corpus=corpus, folds='5')", "folds is '5'"),
        ("monitor.replay(model, corpus, 5)", "policies is 5"),
        ("monitor.replay(model, corpus, ['erde@5', 5])", "An item of policies is 5"),
        ("monitor.replay(model, corpus, 'soon')", 'no policy "soon"'),
        ("monitor.replay(model, corpus, protocol='chunks')", "protocol is 'chunks'"),
        ("monitor.replay(model, corpus, deadlines=0)", "A deadline is 0"),
        ("monitor.replay(model, corpus, base_rate=2)", "^base_rate 2"),
        ("monitor.replay(model, corpus, acute=False)", "acute is False"),
        ("monitor.replay(model, corpus).ranking('erde')", "one of: budget@0.05"),
        ("monitor.replay(model, corpus).write_report(None)", "path is None"),
        ("monitor.read([{'user': 'a', 'text': 'Hi'}])", "corpus is of type list"),
        ("monitor.read('x.csv', fields=['user=a'])", "fields is of type list"),
        ("monitor.train(corpus, seed=-1)", "seed is -1"),
        ("monitor.train(corpus, 5)", "Recipe own is a int"),
        ("monitor.compare(corpus, corpus, 'bow', rank_by='AUC')", '^rank_by "AUC"'),
        ("monitor.compare(corpus, pd.DataFrame({'user': 'a', 'text': ['Hi']}))", "test_truth=FILE"),
        ("replay('my.model', corpus)", "model_file is 'my.model'"),
        ("replay(model, 'test')", "corpus is 'test'"),
        ("evaluate(corpus, replay(model, corpus))", "truth is of type Corpus"),
        ("evaluate(corpus.labels, ['erde@5'])", "An item of runs"),
        ("read_corpus(None)", "corpus is None"),
        ("monitor.train(corpus, 'absent.py')", "absent.py: No such file"),
        ("monitor.replay(model, corpus, 'erde@5').paired_tests()", "needs two runs"),
        ("monitor.replay(model, corpus, progress=True)", "progress is True. Give a function"),
        ("monitor.replay(model, corpus).to_csv('absent/x.csv')", "absent/x.csv: No such file"),
        ("monitor.replay(model, corpus).ranking([1])", "There is no run"),
        ("monitor.read(corpus.table().to_pandas(), truth='.')", "Is a directory"),
        ("write_report(3, corpus, replay(model, corpus), 'Title')", "path is 3"),
        ("write_report('x.html', corpus, monitor.replay(model, corpus), 'Title')", "runs is of type Result"),
        ("ModelFile.load(3)", "path is 3"),
        ("model.save(None)", "path is None"),
        ("Monitor('my.model')", "Monitor.load opens a file"),
        ("Monitor.load(model)", "path is of type ModelFile"),
        ("Monitor(model).save(b'x')", "path is of type bytes"),
        ("serve_file(model, None, 'x.db')", "path is None"),
        ("list(stored_alerts(None))", "url is None"),
    ],
)
def test_a_wrong_argument_is_named(call, message, trained, small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    documented = (replay, evaluate, read_corpus, write_report, serve_file, stored_alerts, ModelFile, Monitor)
    names = {own.__name__: own for own in documented} | {"monitor": monitor, "pd": pd}
    with pytest.raises(MonitorError, match=message):
        eval(call, names | {"model": trained, "corpus": small})
    assert not list(tmp_path.iterdir())
