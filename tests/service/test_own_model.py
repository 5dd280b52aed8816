"""A river pipeline from a recipe file, through the real commands and the real broker."""

import pytest

from monitor.corpora.corpus import Corpus
from monitor.model_file import ModelFile
from tests.service.harness import replayed_alerts, serving

pytestmark = pytest.mark.servers

RECIPE = """from river import feature_extraction, naive_bayes
recipe = feature_extraction.TFIDF() | naive_bayes.MultinomialNB()
"""


def test_a_two_line_recipe_trains_replays_and_serves_with_the_same_alerts(
    run_monitor, call_monitor, write_corpus, invented_test, feed, sqlite_url, tmp_path
):
    writings = invented_test.writings[:1500]
    corpus = write_corpus(Corpus(writings, invented_test.labels), tmp_path / "corpus")
    (tmp_path / "bayes.py").write_text(RECIPE)
    # In another process, which must give the file the same version as this one does.
    trained = run_monitor("train", corpus, "--recipe", "bayes.py", "--out", "m", cwd=tmp_path)
    (tmp_path / "bayes.py").unlink()
    replay = ("replay", corpus, "--model", "m", "--policy", "f-latency", "--decisions", "decisions")
    call_monitor(*replay, "--trust-code", cwd=tmp_path)
    decisions = [line.split() for line in (tmp_path / "decisions").read_text().splitlines()]
    refused = run_monitor("serve", "--model", "m", "--kafka", feed.address, cwd=tmp_path, ok=False)
    assert "--trust-code" in refused.stderr

    model_file = ModelFile.load(tmp_path / "m", trust_code=True)
    with serving(model_file, store=sqlite_url, policy="f-latency", **feed.settings) as service:
        feed.send(writings)
        service.wait_for("writings_total", len(writings))
    alerts = feed.alerts()
    assert alerts == replayed_alerts(model_file.engine("f-latency"), writings)
    first_alerts = {alert.user: alert.k for alert in alerts if alert.reason == "threshold"}
    assert first_alerts == {user: int(k) for user, alerted, k in decisions if alerted == "1"}
    assert f"model {alerts[0].model}," in trained.stdout
