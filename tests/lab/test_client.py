"""`monitor lab` against a server that fails."""

import json
import random
import shutil
import traceback

import httpx
import pytest
from pydantic import SecretStr

from monitor.corpora.read import read_corpus
from monitor.evaluation.replay import replay
from monitor.lab.connection import Connection, RequestError
from monitor.lab.runs import split_run
from monitor.lab.store import LabStore, open_store
from tests.rig.local_lab import TOKEN, LocalLab, rounds_of

POLICIES = ["erde@5", "fixed@0.3+consecutive@2", "fixed@0.4"]


class Killed(BaseException):
    pass


def once(faults):
    return lambda number, run: faults.pop((number, run), None)


def refusing_from(last):
    return lambda number, run: 403 if number >= last and run == 1 else None


@pytest.fixture(scope="module")
def rounds(short):
    return rounds_of(short)


@pytest.fixture(scope="module")
def right_posts(trained, short, rounds):
    """Checks every post of every round, down to its scores."""
    delays, histories = [run.delays for run in replay(trained, short, POLICIES)], short.histories()
    assert all(any(own.values()) for own in delays) and delays[0] != delays[1] != delays[2]
    risks = {user: trained.engine().step({}, own).scores.risk.tolist() for user, own in histories.items()}

    def post(run, k):
        return [
            {"nick": user, "decision": int(0 < delays[run][user] <= k), "score": own[:k][-1]}
            for user, own in risks.items()
        ]

    return lambda runs=3: [{run: post(run, k + 1) for run in range(runs)} for k in range(len(rounds))]


@pytest.mark.parametrize(("runs", "takes_repeats"), [(1, True), (3, True), (3, False)])
def test_faults_at_random_change_no_post(runs, takes_repeats, enter, rounds, right_posts):
    faults = [*[None] * 8, "drop", "lose", "lose", 500, 503, 504, 429, b"<html>", b'[{"nick": "a"', b"{}"]
    draw = random.Random(runs).choice
    lab = LocalLab(rounds, runs, fault=lambda *_: draw(faults), takes_repeats=takes_repeats)
    enter(lab, POLICIES[:runs])
    assert lab.posts == right_posts(runs)


def test_a_post_whose_reply_was_lost_is_not_sent_again(enter, rounds, right_posts):
    lab = LocalLab(rounds, 3, fault=once({(0, 0): "lose", (2, 2): "lose", (11, 2): "lose"}))
    enter(lab, POLICIES)
    assert (lab.posts, lab.repeats) == (right_posts(), 0)


def test_pauses_double_or_are_as_long_as_the_server_asks(enter, rounds, pauses):
    statuses = [429, 503, 503, 503]
    enter(LocalLab(rounds[:1], 1, fault=lambda *_: statuses.pop() if statuses else None), POLICIES[:1])
    assert pauses == [0.5, 1, 2, 7]


def test_a_post_that_arrives_after_its_repeat_does_not_close_the_next_round(enter, rounds, right_posts):
    late = {(3, 2): 504}

    def fault(number, run):
        if number == 4 and not lab.posts[4]:
            lab.take(2, lab.posts[3][2])
        return late.pop((number, run), None)

    enter(lab := LocalLab(rounds, 3, fault=fault), POLICIES)
    assert lab.posts == right_posts()


@pytest.mark.parametrize("method", ["note", "add_round", "extend_corpus", "note_post"])
def test_a_kill_around_any_write_changes_no_post(method, enter, rounds, right_posts, monkeypatch, tmp_path):
    lab, real = LocalLab(rounds[:3], 2), getattr(LabStore, method)
    # Each start gets one step further than the last, and so dies before or after a different write.
    steps = {"left": 0}

    def dying(*arguments, **options):
        for write in (lambda: real(*arguments, **options), lambda: None):
            steps["left"] -= 1
            if steps["left"] < 0:
                raise Killed
            write()

    monkeypatch.setattr(LabStore, method, dying)
    for start in range(50):
        steps["left"] = start
        try:
            enter(lab, POLICIES[:2])
            break
        except Killed:
            if (corpus := tmp_path / "lab.jsonl").exists() and lab.posts[0]:
                corpus.write_bytes(corpus.read_bytes() + b'{"user": "half a li')
    assert start > 1
    assert (lab.posts, lab.repeats) == (right_posts(2)[:3], 0)
    kept = read_corpus(tmp_path / "lab.jsonl")
    assert (len(kept.writings), kept.notes) == (sum(map(len, rounds[:3])), [])


def test_a_server_that_lost_the_posts_gets_them_again(enter, rounds, right_posts):
    forgetful = {(5, 2): True}

    def fault(number, run):
        if forgetful.pop((number, run), None):
            lab.posts[5].clear()

    enter(lab := LocalLab(rounds, 3, fault=fault), POLICIES)
    assert lab.posts == right_posts()


def test_discussions_are_found_and_only_the_targets_words_count(enter, rounds, right_posts):
    def thread(item):
        alarming = {"author": "another", "body": "I was diagnosed with depression and feel hopeless"}
        own = {"author": item["nick"], "body": item["content"]}
        shared = {"targetSubject": item["nick"], "number": item["number"], "date": item["date"]}
        if item["title"]:
            return shared | own | {"title": item["title"], "comments": [alarming]}
        return shared | alarming | {"title": "So hopeless", "comments": [None, own, alarming]}

    enter(lab := LocalLab([list(map(thread, own)) for own in rounds], 3, "discussions"), POLICIES)
    assert lab.posts == right_posts()


@pytest.mark.parametrize("lacking", [(500, b""), (200, b"<html>"), (200, b"[]")])
def test_discussions_are_found_however_the_server_lacks_writings(lacking, enter, rounds, right_posts):
    lab = LocalLab(rounds[:1], 1, "discussions")
    answer = lab.answer
    lab.answer = lambda path, body: lacking if "getwritings" in path else answer(path, body)
    enter(lab, POLICIES[:1])
    assert lab.posts == right_posts(1)[:1]


def test_a_restart_takes_the_same_runs_from_anywhere_and_no_others(
    enter, rounds, right_posts, model_path, tmp_path
):
    lab = LocalLab(rounds, 3, fault=refusing_from(4))
    assert "Round 4, run 1: status 403" in enter(lab, POLICIES, ok=False).stderr
    lab.fault, sent = once({}), json.dumps(lab.posts)
    assert "started with 3 runs, not 2" in enter(lab, POLICIES[:2], ok=False).stderr
    assert "run 0 was" in enter(lab, POLICIES[::-1], ok=False).stderr
    assert "run 0 was" in enter(lab, ["fixed@0.5"] * 3, model="starter", ok=False).stderr
    assert "lacks the rounds from 0" in enter(lab, POLICIES, "--store", "other.jsonl", ok=False).stderr
    assert "another task" in enter(LocalLab(rounds, 3), POLICIES, ok=False).stderr
    assert json.dumps(lab.posts) == sent
    moved = shutil.copy(model_path, tmp_path / "C:v2:erde@5.model")
    enter(lab, [policy.upper() for policy in POLICIES], model=moved)
    assert lab.posts == right_posts()
    enter(lab, POLICIES)
    assert lab.repeats == 0


def test_with_other_runs_anyway_no_alert_is_taken_back(enter, rounds):
    lab = LocalLab(rounds, 2, fault=refusing_from(6))
    enter(lab, ["fixed@0.1"] * 2, ok=False)
    lab.fault = once({})
    enter(lab, ["fixed@1"] * 2, "--anyway")
    assert 0 < max(lab.delays(0).values()) <= 7


@pytest.mark.parametrize(
    ("lab", "message"),
    [
        ({"runs": 4}, "has not moved on"),
        ({"runs": 2}, "run 2: status 404"),
        ({"fault": lambda *_: 401}, "status 401 Unauthorized. Check URL"),
        ({"fault": lambda *_: 302}, "status 302"),
        ({"fault": lambda *_: b"<html>"}, "no list of writings"),
        ({"fault": lambda *_: b"[]"}, "its task is over"),
        ({"fault": lambda number, _: 503 if number else None}, "the same command goes on"),
    ],
)
def test_what_waiting_cannot_mend_ends_in_one_line(lab, message, enter, rounds, pauses):
    done = enter(LocalLab(rounds, **{"runs": 3} | lab), POLICIES, "--patience", 300, ok=False)
    assert message in done.stderr.splitlines()[-1]
    assert sum(pauses) >= 300 if "goes on" in message else sum(pauses) < 60


def test_mistakes_are_refused_before_any_request(enter, rounds, tmp_path, monkeypatch):
    lab = LocalLab(rounds, 1, fault=lambda *_: pytest.fail("A request was sent"))
    assert "at most 5 runs" in enter(lab, POLICIES * 2, ok=False).stderr
    assert "rounds, not days" in enter(lab, ["capacity@20"], ok=False).stderr
    assert 'no policy "a:b"' in enter(lab, ["a:b"], ok=False).stderr
    (tmp_path / "mine.jsonl").write_text("mine")
    assert "not empty" in enter(lab, POLICIES, "--store", "mine.jsonl", ok=False).stderr
    assert (tmp_path / "mine.jsonl").read_text() == "mine"
    with open_store(tmp_path / "busy.jsonl"):
        assert "is using it" in enter(lab, POLICIES, "--store", "busy.jsonl", ok=False).stderr
    monkeypatch.delenv("MONITOR_LAB_TOKEN")
    assert "MONITOR_LAB_TOKEN is not set" in enter(lab, POLICIES, ok=False).stderr


def test_a_store_named_as_compressed_is_refused(enter, rounds):
    done = enter(LocalLab(rounds, 1), POLICIES[:1], "--store", "lab.jsonl.gz", ok=False)
    assert "plain JSON Lines" in done.stderr


@pytest.mark.parametrize("route", ["getwritings", "getdiscussions/TOKEN"])
def test_the_address_may_hold_a_route(route, rounds):
    with LocalLab(rounds, 1).serving() as url:
        connection = Connection(httpx.URL(url + route), SecretStr(TOKEN), 10)
        assert json.loads(connection.get("writings")) == rounds[0]
        connection.close()


def test_a_model_with_a_colon_and_no_policy(tmp_path):
    (path := tmp_path / "12:30.model").touch()
    assert split_run(str(path)) == (str(path), None)


@pytest.mark.parametrize("fault", ["lose", 500])
def test_no_traceback_could_show_the_token(fault, rounds):
    with LocalLab(rounds, 1, fault=lambda *_: fault).serving() as url, pytest.raises(RequestError) as raised:
        Connection(httpx.URL(url), SecretStr(TOKEN), 60).get("writings")
    assert raised.value.__context__ is None
    assert "s3cret" not in "".join(traceback.format_exception(raised.value))
