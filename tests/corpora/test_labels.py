import pytest

from monitor.corpora.read import read_corpus
from monitor.corpora.user_lists import read_counts, read_truth
from monitor.errors import MonitorError
from tests.corpora.formats import lines, put


@pytest.fixture
def folder(tmp_path):
    return put(tmp_path / "corpus" / "w.csv", "user,text\na,one\nb,two\n").parent


@pytest.mark.parametrize(
    "content",
    [
        "a 1\nb c 0\n",
        "\ufeff a\t\t1  \r\n\r\nb c\t0",
        "user,label\na,1\nb c,0\n,\n",
        'Labels for 2024\n"Subject";"Risk"\n"a";TRUE\n"b c";FALSE\n',
        "a, 1.0\nb c, 0.0\na, 1\n",
        'Label,Remarks,User ID\n1,,a\n0,"well, 1",b c\n',
        ",author,depressed\n0,a,1\n1,b c,0\n",
        '"a"\t""\t"1"\n"b c";0\n',
        "a 1\nuser label\nb c 0\n",
        "user,label\na,1\nb c,0\nTotal,1\n",
        "a 1\nb c 0\n\nGrand total: 2\n",
        "SUM;1.0\na;1\nb c;0\n",
        "user,label\na,yes\nb c,no\nTotal,\n",
        "a,yes\nb c,no\nTotal,\n",
    ],
)
def test_truth_files_as_people_save_them(content, tmp_path):
    assert read_truth(put(tmp_path / "t.txt", content)) == {"a": True, "b c": False}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a maybe\nb 1\n", 'line 1: label "maybe" is neither 0 nor 1'),
        ("a 1\nb 2\n", 'line 2: label "2"'),
        ("a\t1,0\n", 'line 1: label "1,0"'),
        ("user,label\na,\n", "line 2: a value is missing"),
        ("a 1\nb\n", "line 2: a value is missing"),
        ("a 1\na 0\n", "line 2: a is listed again"),
    ],
)
def test_a_faulty_truth_file(content, message, tmp_path):
    with pytest.raises(MonitorError, match=message):
        read_truth(put(tmp_path / "t.txt", content))


def test_a_total_is_told_from_a_user_of_that_name_by_its_sum(tmp_path):
    assert read_counts(put(tmp_path / "c.txt", "a 700\nb 500\nTotal 1200\n")) == {"a": 700, "b": 500}
    assert read_counts(put(tmp_path / "c.txt", "a 700\nTotal 30\n")) == {"a": 700, "Total": 30}
    assert read_truth(put(tmp_path / "t.txt", "a 1\nb 1\nTotal 1\n"))["Total"] is True
    assert read_truth(put(tmp_path / "t.txt", "a 1\ntotal 1\nz 0\n"))["total"] is True


@pytest.mark.parametrize("name", ["truth_social_posts.csv", "posts-truth.tsv", "truth_social.jsonl"])
def test_writings_are_read_whatever_their_file_is_named(folder, name):
    rows = {".csv": "user,text\nc,three\n", ".tsv": "user\ttext\nc\tthree\n"}
    path = put(folder / name, rows.get(name[-4:]) or lines({"user": "c", "text": "three"}))
    put(folder / "truth.txt", "a 1\nb 0\nc 1\n")
    corpus = read_corpus(folder)
    assert (sorted(each.text for each in corpus.writings), corpus.notes) == (["one", "three", "two"], [])
    assert read_corpus(folder / "w.csv").labels == read_corpus(path).labels == corpus.labels


def test_a_table_of_writings_with_unreadable_times_is_still_no_truth_file(folder):
    put(folder / "truth_social.csv", "user,text,time\nc,three,01/02/2024\n")
    (note,) = read_corpus(folder).notes
    assert "truth_social.csv" in note
    assert "time" in note


def test_labelled_writings_are_not_taken_for_a_truth_file(folder):
    put(folder / "truth_social.csv", "user,text,label\nc,three,1\nc,four,1\n")
    corpus = read_corpus(folder)
    assert (len(corpus.writings), corpus.labels) == (4, {"c": True})


def test_a_folders_only_table_of_texts_is_its_corpus(tmp_path):
    path = put(tmp_path / "corpus" / "posts_with_ground_truth.csv", "user,text,label\na,one,1\nb,two,0\n")
    corpus = read_corpus(path.parent)
    assert (len(corpus.writings), corpus.labels, corpus.notes) == (2, {"a": True, "b": False}, [])


@pytest.mark.parametrize(("name", "again"), [("truth_2024.csv", ""), ("labels.csv", "a,1,agreed\n")])
def test_remarks_in_a_truth_file_are_no_writings(folder, name, again):
    path = put(folder / name, f"user,label,comment\na,1,clear\n{again}b,0,unsure\n")
    corpus = read_corpus(folder)
    assert (len(corpus.writings), corpus.labels) == (2, {"a": True, "b": False})
    assert corpus.notes == [f"Read only the labels of {path}. If its texts are writings, rename it."]


def test_a_truth_file_with_remarks_and_no_label_heading_is_refused_and_not_read_as_writings(folder):
    put(folder / "truth.csv", "user,depressed,comment\na,1,clear\nb,0,unsure\n")
    with pytest.raises(MonitorError, match=r"truth\.csv, line 1"):
        read_corpus(folder)


def test_a_file_that_is_taken_for_a_truth_file_by_its_name_alone_says_so(folder):
    path = put(folder / "truth_social.csv", "account,status\nc,three\n")
    with pytest.raises(MonitorError, match="If it is no truth file, rename it"):
        read_corpus(folder)
    (folder / "w.csv").unlink()
    with pytest.raises(MonitorError, match=r"truth_social\.csv.*give the file itself"):
        read_corpus(folder)
    assert len(read_corpus(path, fields={"user": "account", "text": "status"}).writings) == 1


def test_users_who_do_not_match_are_named(folder):
    put(folder / "risk_golden_truth.txt", "a 1\nghost 0\n")
    assert read_corpus(folder).notes == [
        "1 user with a label but no writings: ghost.",
        "1 user with writings but no label: b.",
    ]


def test_no_labels_is_no_fault(folder):
    assert read_corpus(folder).labels == {}


def test_the_truth_file_that_names_these_users_is_chosen(folder):
    put(folder / "train_golden_truth.txt", "x 1\n")
    put(folder / "test_golden_truth.txt", "a 0\nb 1\n")
    put(folder.parent / "truth.txt", "a 1\nb 0\n")
    assert read_corpus(folder).labels == {"a": False, "b": True}


def test_truth_files_that_disagree(folder):
    put(folder / "truth.txt", "a 1\n")
    put(folder / "labels.tsv", "a\t0\n")
    with pytest.raises(MonitorError, match="disagree"):
        read_corpus(folder)
    assert read_corpus(folder, truth=folder / "truth.txt").labels == {"a": True}


def test_another_corpus_truth_file_is_refused(folder):
    with pytest.raises(MonitorError, match="names no user of the corpus"):
        read_corpus(folder, truth=put(folder.parent / "other.txt", "x 1\n"))


def test_a_label_column_may_be_filled_once_for_each_user(tmp_path):
    path = put(tmp_path / "w.csv", "user,text,Label\na,one,yes\na,two,\nb,three,control\n")
    assert read_corpus(path).labels == {"a": True, "b": False}


def test_labels_of_writings_are_not_taken_for_labels_of_users(tmp_path):
    path = put(tmp_path / "w.jsonl", lines(*({"user": "a", "text": "b", "label": label} for label in (0, 1))))
    with pytest.raises(MonitorError, match="a has both labels"):
        read_corpus(path)
    put(tmp_path / "truth.txt", "a 1\n")
    corpus = read_corpus(path)
    assert corpus.labels == {"a": True}
    assert corpus.notes == ["The truth file overrides the corpus's own label for a."]


@pytest.mark.parametrize(("present", "absent", "kept"), [(2, 10, 12), (2, 11, 2), (300, 11, 311)])
def test_a_truth_file_of_both_splits_gives_only_this_split(present, absent, kept, tmp_path):
    put(tmp_path / "labels.txt", "".join(f"u{user} 1\n" for user in range(present + absent)))
    path = put(
        tmp_path / "test.jsonl", lines(*({"user": f"u{user}", "text": "x"} for user in range(present)))
    )
    assert list(read_corpus(path).labels) == [f"u{user}" for user in range(kept)]
