import csv
import io
import math
import re

import lxml.html
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from monitor.errors import MonitorError
from monitor.tables import Table, render
from monitor.tables.formats import printable

ORDINARY = ["subject12", "4711", "0", "3f2a9c", "did:plc:abc", "ann@example.org", "a, b", 'say "hi"', "Zoë"]
ORDINARY += ["may", "e5", "marta1", "550e8400-e29b-41d4-a716-446655440000", "two\nlines", "budget@0.05"]
MISREAD = ["=1+1", "+49", "-x", "@ann", " =A1", "\tx", "007", "123456789012", "1e5", "1.10", "1-2", "Sept2"]
MISREAD += ["december 5", "2024-01-02", "5%", "TRUE", "NA", "null", "#N/A", "'quoted", "＝1"]
AWKWARD = st.text("a1 \\`*_[]()<>|&~$#!%{}^-\"';:\n\x1b", min_size=1).map(
    lambda text: f"{text}".strip() or "a"
)


def read_back(users):
    return pd.read_csv(io.StringIO(Table("users", {"user": users}).to_csv()))["user"].tolist()


def test_ordinary_ids_read_back_unchanged():
    assert read_back(ORDINARY) == ORDINARY


def test_ids_that_a_spreadsheet_would_run_or_change_get_one_apostrophe():
    assert read_back(MISREAD) == [f"'{user}" for user in MISREAD]


def test_no_separator_lets_a_formula_or_a_row_begin_inside_an_id():
    assert read_back(["a;=1", "a\t@b", "a\r=1", "a\x1b[2J"]) == ["a;'=1", "a\t'@b", r"a\x0d=1", r"a\x1b[2J"]


def test_numbers_keep_their_digits_and_their_sign():
    table = Table("t", {"k": np.array([1, 2]), "gap": np.array([-1 / 3, math.nan])})
    assert table.to_csv() == f"k,gap\n1,{-1 / 3!r}\n2,\n"
    assert table.to_polars().rows() == [(1, -1 / 3), (2, None)]
    assert table.to_pandas()["gap"].isna().tolist() == [False, True]


@given(AWKWARD)
def test_markdown_and_html_show_any_text_as_it_is(name):
    table = Table("t", {"run": [name], "F_latency": [0.5]}, "A <b>caption</b>")
    markdown = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(table.to_markdown())
    for page in map(lxml.html.fromstring, (markdown, table._repr_html_())):
        assert [cell.text for cell in page.iter("th", "td")] == ["run", "F_latency", printable(name), "0.5"]
        assert page.findtext(".//p") == "A <b>caption</b>"


@given(AWKWARD)
def test_latex_leaves_no_special_character_bare(name):
    row = Table("t", {"run": [name], "F1": [0.5]}).to_latex().splitlines()[5]
    cell = row.removesuffix(r" & 0.5 \\")
    rest = re.sub(r"\\text[a-z]+\{(\\char34)?\}|\\[&%$#_{}]|\{[\[\]*]?\}|^\$-\$", "x", cell)
    assert not re.search(r'[\\&%$#_{}~^<>|\[\]*`"]|--', rest)


def test_several_tables_are_one_csv():
    tables = [Table("results", {"run": ["a"], "F1": [0.5]}), Table("ranking", {"k": [1], "P@10": [0.1]})]
    assert list(csv.reader(io.StringIO(render(tables, "csv")))) == [
        ["table", "run", "F1", "k", "P@10"],
        ["results", "a", "0.5", "", ""],
        ["ranking", "", "", "1", "0.1"],
    ]


def test_a_long_table_is_previewed_but_written_whole(tmp_path):
    table = Table("t", {"k": np.arange(40_000)}, private=True)
    assert "The first 10 of 40,000 rows" in repr(table) and table._repr_html_().count("<tr>") == 11
    table.to_csv(str(path := tmp_path / "t.csv"))
    assert path.read_text().split() == ["k", *map(str, range(40_000))]
    assert path.stat().st_mode & 0o777 == 0o600
    with pytest.raises(MonitorError, match="path is 3"):
        table.to_latex(3)
