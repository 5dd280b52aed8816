import pandas as pd
import pytest

from monitor import Monitor, MonitorError, Writing
from monitor.evaluation.replay import replay


def test_one_at_a_time_all_at_once_and_replay_agree(trained, model_path, invented_test):
    feed = invented_test.writings + invented_test.writings[-40:]
    one_by_one = Monitor.load(model_path)
    assessments = Monitor.load(model_path).observe_many(writing.model_dump() for writing in feed)
    assert assessments == [one_by_one.observe(writing) for writing in feed]
    assert [own.duplicate for own in assessments] == [False] * (len(feed) - 40) + [True] * 40
    delays = replay(trained, invented_test)[0].delays
    firsts = [(own.user, own.k) for own in assessments if own.alert and own.alert.reason == "threshold"]
    assert sorted(firsts) == sorted((user, k) for user, k in delays.items() if k)


def test_an_invalid_writing_counts_none_of_its_batch(model_path):
    monitor = Monitor.load(model_path)
    with pytest.raises(MonitorError, match=r"writings\[1\]: .*user") as refusal:
        monitor.observe_many([{"user": "u", "text": "fine"}, {"text": "private words"}])
    assert "private" not in str(refusal.value)
    assert monitor.observe({"user": "u", "text": "fine"}).k == 1


@pytest.mark.parametrize("convert", [pd.DataFrame.copy, pd.DataFrame.convert_dtypes])
def test_a_data_frames_rows_and_cells_count_as_plain_values(model_path, convert):
    records = [
        {"user": 5, "id": 1, "text": "I feel so alone.", "time": "2024-03-05"},
        {"user": 5, "title": "Still awake"},
    ]
    frame = convert(pd.DataFrame(records).astype({"time": "datetime64[ns]"}))
    expected = Monitor.load(model_path).observe_many(records)
    for rows in (frame.iloc[at] for at in (0, 1)), (row._asdict() for row in frame.itertuples()):
        monitor = Monitor.load(model_path)
        assert monitor.observe_many(rows) == expected
    assert monitor.explain(frame.user[0]) == monitor.explain("5")
    assert monitor.forget(frame.user[0])


@pytest.mark.parametrize("given", ["private words", None, [("user", "u"), ("text", "private")]])
def test_what_is_no_mapping_is_refused(model_path, given):
    with pytest.raises(MonitorError, match="A writing is a mapping") as refusal:
        Monitor.load(model_path).observe(given)
    assert "private" not in str(refusal.value)


def test_numbers_and_gaps_are_read_as_in_a_file(model_path):
    monitor, gap = Monitor.load(model_path), float("nan")
    feed = [
        {"user": 12, "id": gap, "text": "a"},
        {"user": 12.0, "id": gap, "title": "b"},
        Writing(user=12.0, id=gap, text="c"),
    ]
    assert [(own.user, own.k) for own in monitor.observe_many(feed)] == [("12", 1), ("12", 2), ("12", 3)]
    assert [monitor.forget(12), monitor.forget("12")] == [True, False]
    with pytest.raises(ValueError, match="user"):
        Writing(user=gap, text="")


def test_explain_and_forget(model_path):
    monitor = Monitor.load(model_path, "fixed@0.99")
    assert monitor.observe(Writing(user="u", id="w", text="Lately I barely eat.")).threshold == 0.99
    assert monitor.explain("u").writings[0].id == "w"
    monitor.forget("u")
    with pytest.raises(MonitorError):
        monitor.explain("u")
