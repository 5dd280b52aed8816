"""`monitor lab` with `monitor lab-server`."""

import json
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from fastapi.testclient import TestClient
from pydantic import SecretStr

from monitor.corpora.corpus import Corpus
from monitor.corpora.read import read_corpus
from monitor.evaluation.ranking import rankings
from monitor.evaluation.replay import replay
from monitor.evaluation.results import evaluate
from monitor.evaluation.run_files import write_decisions
from monitor.lab.rehearsal import Decision, Rehearsal
from monitor.lab.replies import Roster
from monitor.lab.runs import EnteredRun
from monitor.lab.server import lab_app
from monitor.messages import Writing
from monitor.model_file import ModelFile
from tests.rig.local_lab import TOKEN


@contextmanager
def started(*arguments):
    command = [sys.executable, "-m", "monitor", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_for(process, pattern):
    for line in process.stderr:
        assert "s3cret" not in line
        if found := re.search(pattern, line):
            return found[0]
    pytest.fail(f"The process ended before {pattern}")


def test_five_runs_killed_three_times_decide_as_replay_does(
    trained, model_path, invented_test, write_corpus, call_monitor, tmp_path, monkeypatch
):
    monkeypatch.setenv("MONITOR_LAB_TOKEN", TOKEN)
    histories = invented_test.histories().values()
    corpus = Corpus([own for history in histories for own in history[:60]], invented_test.labels)
    folder, store, out = write_corpus(corpus, tmp_path / "test"), tmp_path / "kept.jsonl", tmp_path / "runs"
    policies = ["budget@0.05", "erde@5", "f-latency", "fixed@0.5+delay@3+consecutive@2"]
    runs = [*(f"--run={model_path}:{policy}" for policy in policies), "--run=starter:fixed@0.3"]
    expected = replay(trained, corpus, policies) + replay(ModelFile.starter(), corpus, ["fixed@0.3"])

    with started("lab-server", folder, "--port", 0, "--decisions", out, "--json") as server:
        command = ["lab", wait_for(server, r"http://\S+"), *runs, "--store", store]
        for moment in ("Round 0:", r"Round [1-5]\d:", r"Round [3-5]\d:"):
            with started(*command) as client:
                wait_for(client, moment)
            assert client.returncode == -signal.SIGKILL
        with started(*command) as client:
            wait_for(client, "has ended")
            assert client.wait() == 0
        server.terminate()
        measured = json.loads(server.communicate()[0])

    for number, run in enumerate(expected):
        assert any(run.delays.values())
        write_decisions(tmp_path / "replayed.txt", run, run.trajectories, run.thresholds)
        assert (out / f"run{number}.txt").read_text() == (tmp_path / "replayed.txt").read_text()
        assert (
            measured["runs"][f"run {number}"]["ERDE@50"]
            == evaluate(corpus.labels, [run]).rows[0].figures["ERDE@50"]
        )
        assert list(measured["ranking"][f"run {number}"].values()) == [
            *rankings(run.trajectories, corpus.labels).values()
        ]
    assert read_corpus(store).histories() == corpus.histories()
    call_monitor(
        "train", store, "--truth", folder / "risk_golden_truth.txt", "--out", tmp_path / "again.model"
    )


@pytest.mark.parametrize("task", ["writings", "discussions"])
def test_edits_deletions_and_broken_entities_count_as_in_replay(task):
    low, starter = "I feel hopeless and worthless.", ModelFile.starter()
    records = {
        "edits": [("1", "Tea."), ("1", low, "edit"), ("1", f"{low} Sigh.", "edit"), ("2", "I cry.")],
        "resends": [("1", f"{low} It rains."), ("1", f"{low} It pours."), ("1", f"{low} It pours.")],
        "deletes": [("1", low), ("1", "", "delete"), ("2", "", "delete"), ("2", low), ("3", "Tea.")],
        "leaves": [("1", low), ("9", "", "delete-account"), ("2", "Tea.")],
        "garbles": [("1", "I don #39;t want to be alive.")],
    }
    writings = [
        Writing(user=user, **dict(zip(("id", "text", "action"), own, strict=False)))
        for user, history in records.items()
        for own in history
    ]
    corpus = Corpus(writings, dict.fromkeys(records, True))
    rehearsal, roster, run = Rehearsal(corpus, runs=1), Roster(), EnteredRun(starter, "fixed@0.5")
    risks = {user: [] for user in records}
    while not rehearsal.has_ended:
        run.observe(released := roster.writings(rehearsal.items(task)), {})
        decisions = {own["nick"]: Decision(**own) for own in run.decisions(roster.nicks)}
        for writing in released:
            risks[writing.user].append(decisions[writing.user].score)
        rehearsal.submit(0, list(decisions.values()))
    (replayed,) = replay(starter, corpus, ["fixed@0.5"])
    traced = replayed.trajectories
    assert [risk for user in traced.users for risk in risks[user]] == traced.scores.risk.tolist()
    assert rehearsal.delays[0] == {user: k for user, k in replayed.delays.items() if k}


def test_the_server_keeps_to_the_protocol(short):
    rehearsal = Rehearsal(short, runs=2)
    server = TestClient(lab_app(rehearsal, SecretStr("a+b"), lambda: None))
    first = server.get("/getwritings/a+b").json()
    assert first[0].keys() == {"nick", "number", "title", "content", "date", "id"}
    assert Roster().writings(server.get("/getdiscussions/a+b").json()) == Roster().writings(first)

    def post(run, decision, items=first, token="a+b"):
        body = [{"nick": own["nick"], "decision": decision, "score": 0.5} for own in items]
        return server.post(f"/submit/{token}/{run}", json=body).status_code

    assert server.get("/getwritings/a").status_code == post(0, 1, token="a") == 403
    assert post(2, 1) == post(0, 2) == post(0, 1, first[1:]) == post(0, 1, first + first[:1]) == 400
    assert post(0, 1) == post(0, 0) == 200
    assert server.get("/getwritings/a+b").json() == first
    assert post(1, 0) == 200
    assert {own["number"] for own in server.get("/getwritings/a+b").json()} == {1}
    assert rehearsal.delays == [dict.fromkeys(short.labels, 1), {}]
