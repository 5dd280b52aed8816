"""The report, in a real browser."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.corpora.corpus import Corpus
from monitor.evaluation.replay import replay
from monitor.evaluation.report.curves import reliability
from monitor.evaluation.report.errors import costliest_errors
from monitor.evaluation.report.page import write_report
from monitor.evaluation.results import evaluate, shown
from monitor.messages import Writing

MARKUP = '</bdi></title><img id="canary" src="canary.png"><script>document.title="canary"</script>{{7*7}}$x^$'


@pytest.fixture(scope="module")
def corpus(invented_test):
    """Every id and text opens with markup."""
    writings = [
        writing.model_copy(update={"user": MARKUP + writing.user, "text": f"{MARKUP} {writing.text}"})
        for writing in invented_test.writings
    ]
    labels = {MARKUP + user: label for user, label in invented_test.labels.items()}
    return Corpus(writings, labels, notes=[f"Skipped {MARKUP}"])


@pytest.fixture(scope="module")
def runs(trained, corpus):
    return replay(trained, corpus, ["budget@0.05", "erde@5"])


@pytest.fixture
def page(browser):
    return browser.new_page()


def test_no_control_character_reaches_the_page(corpus, runs, tmp_path):
    write_report(tmp_path / "report.html", corpus, runs[:1], title="a\x1b[2Jb")
    assert r"a\x1b[2Jb" in (tmp_path / "report.html").read_text()


@pytest.mark.servers
def test_text_stays_text_and_nothing_is_loaded(page, corpus, runs, tmp_path):
    path = tmp_path / "report.html"
    write_report(path, corpus, [runs[0], replace(runs[1], name=MARKUP)], title=MARKUP)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    # What the page's security policy blocks is reported here instead.
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(path.as_uri())

    assert page.locator("#canary, script, img, iframe, a").count() == 0
    assert page.title() == f"Replay report: {MARKUP}"
    assert not page.locator("#run-2").is_visible()
    page.locator("label", has_text=MARKUP).click()
    assert not page.locator("#run-1").is_visible()
    assert page.locator("#run-2 h4 bdi").first.inner_text().startswith(MARKUP)
    assert page.locator("#run-2 blockquote bdi").first.inner_text().startswith(MARKUP)
    assert page.locator("figure svg:visible").count() == 13
    assert page.locator("#hardest bdi").first.inner_text().startswith(MARKUP)
    assert page.locator("#tests").inner_text().count(MARKUP) == 1
    assert (requests, complaints) == ([path.as_uri()], [])

    rows = evaluate(corpus.labels, runs).rows
    assert page.locator("#results tbody th").all_inner_texts() == [
        rows[0].name,
        MARKUP,
        rows[2].name,
        rows[3].name,
    ]
    expected = [shown("ERDE@50", row.figures["ERDE@50"]) for row in rows]
    assert page.locator("#results tbody td:nth-child(3) span").all_inner_texts() == expected
    page.set_viewport_size({"width": 380, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 380


def test_quotes_are_private_or_absent(corpus, runs, tmp_path):
    path = tmp_path / "report.html"
    write_report(path, corpus, runs[1:], "Invented", quotes=False)
    assert "canary" not in path.read_text()
    write_report(path, corpus, runs[1:], "Invented")
    assert "canary" in path.read_text()
    assert path.stat().st_mode & 0o077 == 0


def test_a_false_alerts_evidence_is_the_alerts_own(trained, corpus, runs):
    run, histories = runs[1], corpus.histories()
    missed, _, false = costliest_errors(run, corpus.labels, histories)
    assert missed.total == sum(label and not run.delays[user] for user, label in corpus.labels.items())
    assert false.cases
    for case in false.cases:
        [alert] = trained.engine(run.name).step({}, histories[case.user]).alerts.values()
        assert not corpus.labels[case.user]
        assert (case.k, case.risk, case.threshold) == (alert.k, alert.risk, alert.threshold)
        assert case.terms == alert.evidence.terms
        assert [quote.k for quote in case.quotes] == [one.k for one in alert.evidence.writings[:2]]


def test_reliability_keeps_equal_risks_together():
    assert np.column_stack(reliability(np.repeat([0.1, 0.8], 50), np.arange(100) >= 45)) == pytest.approx(
        np.array([[0.1, 0.1], [0.8, 1.0]])
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("protocol", "label"), [("writing", True), ("chunk", False)])
def test_one_user_with_one_empty_writing(protocol, label, trained, tmp_path):
    corpus = Corpus([Writing(user="a", text="")], {"a": label})
    write_report(tmp_path / "report.html", corpus, replay(trained, corpus, ["erde@5"], protocol), "Invented")
    assert "1 user," in (tmp_path / "report.html").read_text()


def test_two_models_share_a_report(trained, invented_test, tmp_path):
    [run] = replay(trained, invented_test, ["erde@50"])
    runs = [replace(run, name=name) for name in ("old.model", "new.model")]
    write_report(tmp_path / "report.html", invented_test, runs, "Old against new")
    assert "Costliest errors of new.model" in (tmp_path / "report.html").read_text()
