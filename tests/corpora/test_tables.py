import pytest

from monitor.corpora.read import read_corpus
from monitor.errors import MonitorError
from tests.corpora.formats import put


def rows(tmp_path, content, name="w.csv", **options):
    return [(w.user, w.text) for w in read_corpus(put(tmp_path / name, content), **options).writings]


@pytest.mark.parametrize(
    "content",
    [
        'user,text\n1,"Well, no"\n2,\n',
        '\ufeffuser,text\r\n1,"Well, no"\r\n2,\r\n',
        'user,text\r1,"Well, no"\r2,',
        "sep=;\nAuthor;Body\n1;Well, no\n;\n\n2;\n",
        'Posts, by user\n\n,user,text,,\n0,1,"Well, no",,\n1,2,,,\n',
        'user, text\n1, "Well, no"\n2, \n',
        'user,text\n1.0,"Well, no"\nuser,text\n2.0,\n',
        '"user","text"\n"7","1","Well, no"\n"9","2",""\n',
        'user,text,label\n1e+00,"Well, no"\n2,\n',
        "user|text\n1|Well, no\n2|\n",
        "user\ttext\n1\tWell, no\n2\t\n",
    ],
)
def test_as_people_save_them(content, tmp_path):
    assert rows(tmp_path, content) == [("1", "Well, no"), ("2", "")]


def test_a_text_that_repeats_its_columns_name_is_kept(tmp_path):
    assert rows(tmp_path, "user,text\na,text\n") == [("a", "text")]


def test_quotes_in_a_tsv_that_does_not_quote_are_text(tmp_path):
    content = 'user\ttext\na\t"It starts\nb\tand ends"\nc\t"Fine", I said\n'
    assert rows(tmp_path, content, "w.tsv") == [
        ("a", '"It starts'),
        ("b", 'and ends"'),
        ("c", '"Fine", I said'),
    ]


def test_a_tsv_that_quotes_keeps_its_line_breaks(tmp_path):
    assert rows(tmp_path, 'user\ttext\na\t"two\nlines"\n', "w.tsv") == [("a", "two\nlines")]


def test_a_row_with_too_many_cells_is_not_cut_short(tmp_path):
    corpus = read_corpus(put(tmp_path / "w.csv", 'user,text\na,"two\nlines"\nb,Well, no\n'))
    assert [writing.user for writing in corpus.writings] == ["a"]
    assert "more cells than the header" in corpus.notes[0]
    assert "w.csv line 4" in corpus.notes[0]


@pytest.mark.parametrize("cut", ["\r", "\n", "\n\n", "\rmore\r"])
def test_half_of_a_text_does_not_become_a_user(cut, tmp_path):
    corpus = read_corpus(
        put(tmp_path / "w.csv", f"user,text,score\na,News.{cut}The bus was late again,1\nb,two,2\n")
    )
    assert [(writing.user, writing.score) for writing in corpus.writings] == [("b", 2)]
    assert corpus.notes[0].endswith("broken by a line break in a text that is not in quotes: w.csv line 2.")


def test_a_broken_last_column_is_named_too(tmp_path):
    assert rows(tmp_path, "user,text\na,News.\rThe bus was late again, so I walked\nb,two\n") == [
        ("b", "two")
    ]


@pytest.mark.parametrize("ending", ["\n", "\r\r\n"])
def test_short_rows_and_doubled_returns_are_not_taken_for_broken_ones(ending, tmp_path):
    text = "The bus was late again"
    assert rows(tmp_path, f"text,user,label\n{text},a{ending}{text},b{ending}") == [("a", text), ("b", text)]


def test_a_mistyped_mapping_is_named(tmp_path):
    path = put(tmp_path / "w.csv", "user,text,when,heading\na,b,1,\n")
    *_, note = read_corpus(path, fields={"time": "wen", "title": "heading"}).notes
    assert note.endswith("--field gives for time.")


def test_mapped_columns(tmp_path):
    fields = {"user": "Account.Name", "text": "what", "time": ""}
    assert rows(tmp_path, "account.name,What,date\na,b,1/2/24\n", fields=fields) == [("a", "b")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,hello\nb,there\n", "no header names a column of users"),
        ('user,text\na,fine\nb,"open\nc,lost\n', "line 3: the quotes do not pair up"),
        ("user,text\n1.23456789012346e+18,b\n", "a spreadsheet has rounded"),
        ("user,text,text\na,b,c\n", 'two columns are named "text"'),
        ("user,text\n1.23457E+17,b\n", "a spreadsheet has rounded"),
        ("user;text;id\na;b;1,2E+18\n", "a spreadsheet has rounded"),
        ("user,text\na,café\n".encode("cp1252"), "CSV UTF-8"),
        ("user,text,date\na,b,01/02/2024\n", "line 2: the time is ambiguous"),
    ],
)
def test_what_is_ambiguous_names_its_cause(content, message, tmp_path):
    with pytest.raises(MonitorError, match=message):
        rows(tmp_path, content)


@pytest.mark.parametrize("gap", ["NA", "None", "nan", "NULL", "#NAME?"])
def test_marks_of_a_gap_pool_no_users_and_drop_no_writings(gap, tmp_path):
    rows = f"{gap},lost,1,,\na,one,{gap},{gap},{gap}\na,{gap},{gap},2024-01-01,1\n"
    corpus = read_corpus(put(tmp_path / "w.csv", f"author,body,id,date,label\n{rows}"))
    assert [(writing.user, writing.text) for writing in corpus.writings] == [("a", "one"), ("a", gap)]
    assert corpus.labels == {"a": True}
    assert corpus.notes[1:] == ["Skipped 1 record where the record names no user: w.csv line 2."]


def test_a_comment_comes_before_the_post_that_it_answers(tmp_path):
    corpus = read_corpus(put(tmp_path / "w.csv", "user,post,comment\na,theirs,mine\n"))
    assert corpus.writings[0].text == "mine"


@pytest.mark.parametrize(
    ("content", "times"),
    [
        ("date\na;b;45356,5\na;c;2024-03-05 10:00\na;d;45356", ["05 00:00", "05 10:00", "05 12:00"]),
        ("date;time\na;b;45357;10:00\na;c;45356;0.75", ["05 18:00", "06 10:00"]),
    ],
)
def test_a_spreadsheets_day_counts_are_dates(content, times, tmp_path):
    writings = read_corpus(put(tmp_path / "w.csv", f"user;text;{content}")).writings
    assert [f"{own.time:%F %R}" for own in writings] == [f"2024-03-{time}" for time in times]


def test_a_count_of_seconds_that_passes_through_the_day_counts_keeps_its_order(tmp_path):
    content = "user,text,time\na,b,10\na,c,45356\na,d,90000\n"
    assert rows(tmp_path, content) == [("a", "b"), ("a", "c"), ("a", "d")]


def test_a_total_is_no_user_unless_it_has_words(tmp_path):
    corpus = read_corpus(put(tmp_path / "w.csv", "user,likes,text\ntotal,1,Hello\nTotal,1,\nCount,1,1\n"))
    assert [own.user for own in corpus.writings] == ["total"]
    assert "Skipped 2 records where the row is a total" in corpus.notes[-1]


def test_a_remark_under_the_header_of_r_hides_no_row(tmp_path):
    content = '"user"\t"text"\n"Report"\t""\t""\n"1"\t"a"\t"Hello"\n'
    assert rows(tmp_path, content, "w.tsv") == [("a", "Hello")]
