"""The converter for the Blog Authorship Corpus, on invented files in its layout."""

import shutil

import pytest

from monitor.corpora.read import read_corpus
from scripts import convert_blogs

COMMON = [f"Group post {number} " + "word " * 20 for number in range(3)]


def blog(posts, own=50, mark="", encoding="utf-8"):
    dated = [*posts, *(("03,June,2004", f"Post {number} {mark}") for number in range(own))]
    entries = (f"<date>{date}</date>\r\n<post>\r\n\r\n\t {text}\r\n</post>\r\n\r\n" for date, text in dated)
    return f"<Blog>\r\n\r\n{''.join(entries)}</Blog>\r\n".encode(encoding)


@pytest.fixture
def convert(tmp_path, monkeypatch):
    def run(original, out="out"):
        monkeypatch.setattr("sys.argv", ["convert_blogs.py", str(original), str(tmp_path / out)])
        convert_blogs.main()
        return [read_corpus(tmp_path / out / split) for split in ("train", "test")]

    return run


@pytest.fixture
def folder(tmp_path):
    odd = [
        ("02,May,2004", "Café & <b> it’s&nbsp; urlLink here\r\n too"),
        ("01,May,2004", "long " * 60),
        (",,", "Undated"),
        ("04,Juni,2004", "Not English"),
        ("05,May,2004", " urlLink "),
    ]
    shared = [("01,May,2004", text) for text in COMMON]
    files = {
        "1.female.33.Arts.Leo.xml": blog(odd, mark="one", encoding="cp1252"),
        "2.male.27.Museums-Libraries.Aries.xml": blog(odd, mark="two"),
        "3.male.25.indUnk.Leo.xml": blog(shared[:2], own=2100, mark="three"),
        "4.male.17.Student.Leo.xml": blog([], mark="minor"),
        "5.male.40.Law.Leo.xml": blog([(",,", "Undated")], own=49, mark="few"),
        "6.male.40.Law.Leo.xml": blog(shared, mark="sharer"),
        "7.male.24.Law.Leo.xml": blog(shared, mark="sharer"),
    }
    (blogs := tmp_path / "original" / "blogs").mkdir(parents=True)
    for name, content in files.items():
        (blogs / name).write_bytes(content)
    return blogs.parent


def test_the_rules_of_the_cut(convert, folder):
    train, test = convert(folder)
    assert (len(train.labels), len(test.labels)) == (1, 2)
    labels = train.labels | test.labels
    histories = {own[-1].text.split()[-1]: own for own in (train.histories() | test.histories()).values()}
    assert {mark: (len(own), labels[own[0].user]) for mark, own in histories.items()} == {
        "one": (52, True),
        "two": (52, False),
        "three": (2000, False),
    }
    for mark in ("one", "two"):
        first, second = histories[mark][:2]
        assert (first.text.split(), str(first.time.date())) == (["long"] * 40, "2004-05-01")
        assert second.text == "Café & <b> it’s&nbsp; here too"


def test_the_archive_gives_what_its_folder_does(convert, folder, tmp_path):
    assert convert(shutil.make_archive(tmp_path / "blogs", "zip", folder), "zipped") == convert(folder)


def test_refusals(convert, folder, tmp_path):
    for original, message in [("absent.zip", "No such file"), (__file__, "not a zip")]:
        with pytest.raises(SystemExit, match=message):
            convert(original)
    (tmp_path / "out" / "train").mkdir(parents=True)
    with pytest.raises(SystemExit, match="under two adults"):
        convert(tmp_path / "out", "other")
    with pytest.raises(SystemExit, match="Name another folder"):
        convert(folder)
