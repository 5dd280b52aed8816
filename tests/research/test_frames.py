"""A data frame gives what its file gives."""

import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest

import monitor
from monitor import MonitorError
from tests.platforms import samples

CSV = """\
Author,Body,Created At,ID,Label
12,Second by time,2024-03-02 10:00:00+01:00,1,yes
12,First by time,2024-03-01 09:00:00+01:00,2,
,No one wrote this,2024-03-01 09:00:00+01:00,3,
7,,,,no
7,"Two
lines",2024-03-05 09:00:00+01:00,5,no
,,,,
"""
LOADERS = {
    "pandas": pd.read_csv,
    "pandas with dates": lambda path: pd.read_csv(path, parse_dates=["Created At"]),
    "pandas with nullable types": lambda path: pd.read_csv(path).convert_dtypes(),
    "pandas with categories": lambda path: pd.read_csv(
        path, dtype={"Author": "category", "Label": "category"}
    ),
    "pandas with an index": lambda path: pd.read_csv(path, index_col="Author"),
    "pandas with arrays": lambda path: pd.read_csv(path).assign(vector=[np.zeros(2)] * 5 + [None]),
    "polars": pl.read_csv,
    "polars with dates": lambda path: pl.read_csv(path, try_parse_dates=True),
    "lazy polars": pl.scan_csv,
}


def saved(folder, text, name="posts.csv"):
    (folder / name).write_text(text)
    return folder / name


def content(source, **options):
    corpus = monitor.read(source, **options)
    return corpus.writings, corpus.labels


@pytest.mark.parametrize("load", LOADERS.values(), ids=LOADERS)
def test_columns_gaps_times_and_labels_are_read_as_in_the_file(load, tmp_path, caplog):
    path = saved(tmp_path, CSV)
    writings, labels = content(load(path))
    assert "the data frame row 2" in caplog.text
    assert (writings, labels) == content(path)
    assert [(own.user, own.id) for own in writings] == [("12", "2"), ("12", "1"), ("7", None), ("7", "5")]
    assert labels == {"12": True, "7": False}


@pytest.mark.parametrize("load", [pd.read_csv, pl.read_csv])
@pytest.mark.parametrize(
    "times", [("45000", "45001.5"), ("01/02/2024", "17/02/2024"), ("1709632800", ""), ("2024-01-02", "NA")]
)
def test_times_that_need_the_whole_column(load, times, tmp_path):
    path = saved(tmp_path, "user,text,date\n" + "".join(f"a,Hi,{time}\n" for time in times))
    assert content(load(path)) == content(path)
    assert content(path)[0][0].time > datetime(2020, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize("load", [lambda path: pd.read_json(path, lines=True), pl.read_ndjson])
def test_nested_records_and_mapped_fields(load, tmp_path):
    records = [{"user": {"name": name}, "note": {"words": f"By {name}"}} for name in ("a", "b")]
    path = saved(tmp_path, "\n".join(map(json.dumps, records)), "posts.jsonl")
    fields = {"user": "user.name", "text": "note.words"}
    assert content(load(path), fields=fields) == content(path, fields=fields)


@pytest.mark.parametrize("load", [lambda path: pd.read_json(path, lines=True, dtype=False), pl.read_ndjson])
@pytest.mark.parametrize(
    "cases", [samples.BLUESKY[:10], samples.MASTODON[:8], samples.TELEGRAM, samples.X[16:17]]
)
def test_a_platforms_own_records(load, cases, tmp_path):
    path = saved(tmp_path, "\n".join(json.dumps(record) for record, *_ in cases), "feed.jsonl")
    assert content(load(path)) == content(path) != ([], {})


@pytest.mark.parametrize("others", [[], ['[{"type": "typed by hand"}] :)']])
@pytest.mark.parametrize("load", ["polars", "pandas", "csv"])
def test_quotes_stay_out_where_a_column_mixes_strings_and_lists(load, others, tmp_path):
    pieces = [samples.PIECES[0] | {"collapsed": False}, *samples.PIECES[1:]]
    messages = [samples.EXPORTED | {"id": at, "text": own} for at, own in enumerate([pieces, *others])]
    path = saved(tmp_path, "\n".join(map(json.dumps, messages)), "chat.jsonl")
    source = pl.read_ndjson(path) if load == "polars" else pd.DataFrame(messages)
    source = saved(tmp_path, source.to_csv()) if load == "csv" else source
    assert [own.text for own in monitor.read(source).writings] == [samples.OWN, *others]


@pytest.mark.parametrize(
    "truth",
    [
        {12: 1, "7": "no"},
        pd.Series([True, False], index=[12, 7]),
        pd.DataFrame({"label": [1.0, 0.0], "remark": ["", ""], "Subject": [12.0, 7.0]}),
        pd.DataFrame([[12, 1], [7, 0]]),
        pd.DataFrame({"depressed": [1, 0]}, index=pd.Index([12, 7], name="user")),
        pl.read_csv(b"user,label\n12,1\n \n7,0\n\n"),
        pl.DataFrame({"at_risk": [True, False], "user": ["12", "7"]}),
    ],
)
def test_labels_given_apart(truth):
    frame = pl.DataFrame({"user": [12, 7], "text": ["a", "b"]})
    assert monitor.read(frame, truth).labels == {"12": True, "7": False}


@pytest.mark.parametrize("form", ["to_pandas", "to_polars"])
def test_a_corpus_survives_being_a_frame(form, invented_test):
    assert content(getattr(invented_test.table(), form)()) == (invented_test.writings, invented_test.labels)


ONE = {"user": ["a"], "text": ["Hi"]}


@pytest.mark.parametrize(
    ("frame", "truth", "message"),
    [
        (pd.DataFrame({"who": [1], "what": ["Hi"]}), None, r"no user.*with fields=\{'user': 'PATH', 'text'"),
        (pd.DataFrame([["a", "b", "c"]], columns=["user", "text", "text"]), None, "two columns"),
        (pd.DataFrame({"user": [1234567890123456789, None], "text": "Hi"}), None, "row 0.*rounded"),
        (pd.DataFrame({"user": "a", "text": ["x", "y"], "label": [0, 1]}), None, "row 1.*both labels"),
        (pd.DataFrame(ONE).head(0), None, "no writings"),
        (pd.DataFrame(ONE), {"a": "maybe"}, "truth, row 0: label"),
        (pd.DataFrame(ONE), {"b": 1}, "names no user"),
        (pd.DataFrame(ONE), [1], "truth is of type list"),
        (pd.DataFrame(ONE)["text"], None, "corpus is of type Series"),
    ],
)
def test_refusals(frame, truth, message):
    with pytest.raises(MonitorError, match=message):
        monitor.read(frame, truth)
