"""Every spelling of a run gives the same decisions or a refusal, and every id survives a run's files."""

import json

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from monitor.corpora.read import read_corpus
from monitor.corpora.user_lists import read_counts, read_truth, user_line
from monitor.errors import MonitorError
from monitor.evaluation.run_files import is_ranking, read_ranking, read_run
from monitor.messages import SPACES
from tests.corpora.formats import lines, put

TRUTH = {"a": True, "b": False}


def alerts(path, truth=TRUTH, notes=None):
    assert not is_ranking(path)
    delays = read_run(path, truth, None, [] if notes is None else notes).delays
    return {user: k for user, k in delays.items() if k}


@pytest.mark.parametrize("name", ["decision", "Decision", "alert", "isAlert", "flagged", "prediction"])
@pytest.mark.parametrize(
    ("no", "yes"),
    [(0, 1), (2, 1), (0.0, 1.0), (False, True), ("0", "1.00"), ("No", "YES"), ("no_risk", "risk")],
)
def test_every_spelling_of_a_decision(name, no, yes, tmp_path):
    records = [{"user": "a", "k": 2, name: yes}, {"user": "b", "k": "1", name: no}]
    forms = [lines(*records), json.dumps(records), json.dumps(records, indent=1)]
    for delimiter in ",\t ":
        table = [records[0], *(record.values() for record in records)]
        forms.append("".join(delimiter.join(map(str, row)) + "\n" for row in table))
    for form in forms:
        assert alerts(put(tmp_path / "run.json", form)) == {"a": 2}, form


def test_the_earliest_final_decision_counts(tmp_path):
    rounds = [("a", 9, 1), ("a", 1, 0), ("a", 4, 1), ("a", 5, 0), ("b", 3, 1), ("b", 2, 2)]
    content = lines(*({"nick": user, "k": k, "decision": code, "score": 0} for user, k, code in rounds))
    assert alerts(put(tmp_path / "run.jsonl", content)) == {"a": 4}


def test_assessments_hold_an_alert_or_null(tmp_path):
    content = lines({"user": "a", "k": 3, "alert": {"id": "x"}}, {"user": "b", "k": 1, "alert": None})
    assert alerts(put(tmp_path / "run.jsonl", content)) == {"a": 3}


def test_another_systems_reason_or_evidence_hides_nothing(tmp_path):
    content = lines({"user": "a", "k": 2, "reason": "sad posts", "evidence": [], "status": "clear"})
    assert alerts(put(tmp_path / "run.jsonl", content), notes=(notes := [])) == {"a": 2}
    assert "status" in notes[0]


def test_only_an_alert_for_the_threshold_is_a_decision(tmp_path):
    raised = [("a", 1, "acute"), ("a", 8, "threshold"), ("a", 5, "threshold"), ("b", 2, "worsened")]
    rest = {"risk": 1, "episode": 0, "evidence": {}, "writing_id": "0", "writing_time": None}
    rest |= {"id": "x", "threshold": 0.5, "model": "m", "policy": "p"}
    content = lines(*({"user": user, "k": k, "reason": reason} | rest for user, k, reason in raised))
    assert alerts(path := put(tmp_path / "run.jsonl", content), notes=(notes := [])) == {"a": 5}
    assert notes == [f"{path}: left out 2 alerts whose reason is not threshold: acute, worsened."]


def test_records_with_no_decision_are_alerts_and_a_note_names_what_was_ignored(tmp_path):
    path = put(tmp_path / "run.jsonl", lines({"user": "b", "k": 1, "score": 0.02}))
    assert alerts(path, notes=(notes := [])) == {"b": 1}
    assert notes == [f'{path}: no line has a "decision", so each is an alert, whatever is in score.']


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ([{"at_risk": False}], '"atrisk" may say that this is no alert'),
        ([{"label": 1}, {"label": 0}], 'line 2: "label" may say'),
        ([{"risk": "no"}], '"risk" may say'),
        ([{"decision": 0.3}], "0.3, which is no decision"),
        ([{"decision": None}], "which is no decision"),
        ([{"decision": 1, "alert": False}], "decision, alert disagree"),
        ([{"decision": 1, "Decision": 0}], "differ only in case"),
        ([{"alert": True}, {}], "line 2: no decision, though line 1 has one"),
        ([{"user": "a\nb"}], "line 1: That is no user id"),
    ],
)
def test_a_doubtful_decision_is_refused(fields, message, tmp_path):
    with pytest.raises(MonitorError, match=message):
        alerts(put(tmp_path / "run.jsonl", lines(*({"user": "a", "k": 1} | own for own in fields))))


def test_a_line_that_is_not_json_is_refused_as_such(tmp_path):
    with pytest.raises(MonitorError, match="line 1: the record is not JSON"):
        alerts(put(tmp_path / "run.jsonl", '{"user": "a", "k": 1,}\n'))


def test_a_table_with_two_columns_of_decisions_is_refused(tmp_path):
    with pytest.raises(MonitorError, match="two columns could hold the decision"):
        alerts(put(tmp_path / "run.csv", "user,k,decision,alert\na,1,1,0\n"))


def test_a_named_column_keeps_its_place_beside_one_with_another_name(tmp_path):
    assert alerts(put(tmp_path / "run.csv", "user,k,answer\na,2,1\nb,1,0\n")) == {"a": 2}


def test_lists_read_ids_as_the_parser_does(tmp_path):
    truth = {"a": True, "a\x1c": False, "\x1fa": False, "a\u2028b": True, "7": False}
    spelled = {"\x85a\xa0": 1, "a\x1c": 0, "\x1fa": 0, "a\u2028b": 1, "7": 0, "[deleted]": 1}
    for delimiter in " \t,":
        content = "".join(f"{user}{delimiter}{label}\n" for user, label in spelled.items())
        assert read_truth(put(tmp_path / "truth.txt", content)) == truth
    content = lines({"user": " a\x85", "k": 1}, {"user": "a\x1c", "k": 2}, {"user": 7.0, "k": 3})
    assert alerts(put(tmp_path / "run.jsonl", content), truth) == {"a": 1, "a\x1c": 2, "7": 3}
    assert is_ranking(ranking := put(tmp_path / "ranking.txt", "\x1fa\na\\u{1c}\na\n"))
    assert read_ranking(ranking, truth, []) == ["\x1fa", "a\x1c", "a"]


def test_a_thread_finds_its_target_by_the_same_rule(tmp_path):
    comments = [{"user_id": "a ", "body": "mine"}, {"user_id": "a\x1c", "body": "another's"}]
    thread = {"targetSubject": "a", "submissionId": "s", "comments": comments}
    [writing] = read_corpus(put(tmp_path / "a.json", json.dumps([thread]))).writings
    assert (writing.user, writing.text) == ("a", "mine")


PIECES = [*'a1 \t,;|"\\{}[]#:\x1b\x1c\x7f\x85\u2028\u202e\ufeffé', "\\u{1c}", "id", "k", "user", "Total"]
USERS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map(lambda own: "".join(own).strip(SPACES))


@given(st.lists(USERS.filter(bool), min_size=1, max_size=6, unique=True))
@example(["a", "Total"])
@example(["id|a|k", "a,", "a,1,", "|", "{}", "[{}", "[]", "user decision k"])
def test_any_id_is_written_safely_and_read_back(tmp_path_factory, users):
    path = tmp_path_factory.getbasetemp() / "round-trip.txt"

    def written(order, *values, **how):
        rows = [user_line(user, *values, **how) for user in order]
        assert "".join(rows).replace("\t\t", "").isprintable()
        return put(path, "\n".join(rows))

    expected = dict.fromkeys(users, 1)
    for order in (users[at:] + users[:at] for at in range(len(users))):
        assert read_truth(written(order, 1)) == expected
        assert read_counts(written(order, 1, separator="\t\t")) == expected
        assert alerts(written(order, 1, 1), expected) == expected


def test_what_replay_writes_is_scored_alike(call_monitor, tmp_path):
    truth = {"ann": False, "ann\x1c": True, "\x1b[2J": True, "a\u2028b": False, "Total": True, '"q"': False}
    texts = {True: "I was diagnosed with depression.", False: "I baked bread."}
    records = ({"user": user, "text": texts[label], "label": label} for user, label in truth.items())
    put(tmp_path / "feed.jsonl", lines(*records))
    put(tmp_path / "labels" / "own.txt", "".join(f"{user} {label:d}\n" for user, label in truth.items()))
    arguments = "replay feed.jsonl --model starter --protocol chunk --decisions run.txt --submission ORG"
    call_monitor(*arguments.split(), cwd=tmp_path)
    for path in (tmp_path / "run.txt", *(tmp_path / "ORG").iterdir()):
        assert path.read_text().replace("\n", "").replace("\t", "").isprintable()
    for run in ("run.txt", "ORG"):
        done = call_monitor("score", run, "--truth", "labels/own.txt", "--json", cwd=tmp_path)
        assert json.loads(done.stdout)["F1"] == 1
        assert "no label" not in done.stderr
