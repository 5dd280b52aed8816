"""Learning, saving and restoring in Python."""

import stat

import numpy as np
import pytest
from river import feature_extraction, naive_bayes

from monitor import Monitor, MonitorError
from monitor.corpora.invented import invent_corpus
from monitor.learning import versions
from monitor.model_file import ModelFile
from monitor.training.train import train

TEXT = "I walked the dog in the rain and then made some coffee"


@pytest.fixture(scope="module")
def pipeline():
    return train(
        invent_corpus(users=30, seed=7), feature_extraction.BagOfWords() | naive_bayes.MultinomialNB()
    )


@pytest.fixture(params=["small", "starter", "pipeline"])
def model_file(request):
    return ModelFile.starter() if request.param == "starter" else request.getfixturevalue(request.param)


def risk(monitor):
    found = monitor.observe({"user": "probe", "text": TEXT}).risk
    monitor.forget("probe")
    return found


@pytest.mark.parametrize("label", [True, False])
def test_each_label_moves_later_risks_and_forgetting_undoes_it(model_file, label):
    monitor = Monitor(model_file)
    risks = [risk(monitor)]
    for _ in range(3):
        monitor.learn_one({"user": "teacher", "text": TEXT}, label)
        risks.append(risk(monitor))
    assert risks == sorted(risks, reverse=not label) and risks[0] != risks[1]
    assert risk(Monitor(model_file)) == risks[0]
    assert monitor.forget("teacher")
    assert risk(monitor) == risks[0]


@pytest.mark.parametrize("many", [True, False])
def test_a_deleted_writing_is_unlearned(small, many):
    monitor, writing = Monitor(small), {"user": "u", "id": "1", "text": TEXT}
    before, deletion = risk(monitor), {"user": "u", "id": "1", "action": "delete"}
    monitor.observe(writing)
    monitor.learn_one(writing, True)
    monitor.observe_many([deletion]) if many else monitor.observe(deletion)
    assert risk(monitor) == before


def test_a_restored_monitor_goes_on_as_the_first_does(model_file, invented_test, tmp_path):
    def go(monitor, writings):
        for writing in writings:
            yield monitor.observe(writing)._replace(alert=None, acute=None)
            monitor.learn_one(writing, invented_test.labels[writing.user])

    first, writings = Monitor(model_file, "fixed@0.6"), invented_test.writings[:60]
    list(go(first, writings[:40]))
    first.save(saved := tmp_path / "monitor.zip")
    restored = Monitor.load(saved, trust_code=model_file.holds_code)
    assert restored.observe(writings[0]).duplicate
    assert list(go(restored, writings[40:])) == list(go(first, writings[40:]))
    assert not any(own.text.encode() in saved.read_bytes() for own in writings if len(own.text) > 40)
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


@pytest.mark.parametrize("observed", [True, False])
def test_many_true_labels_neither_flood_nor_silence(small, invented_train, invented_test, observed):
    def alerted(monitor):
        renamed = [own.model_copy({"user": f"new {own.user}"}) for own in invented_test.writings]
        users = {own.user[4:] for own in monitor.observe_many(renamed) if own.risk >= own.threshold}
        labels = invented_test.labels
        return [np.mean([user in users for user in labels if labels[user] == side]) for side in (True, False)]

    monitor = Monitor(small)
    for writing in invented_train.writings[:1500]:
        if observed:
            monitor.observe(writing)
        monitor.learn_one(writing, invented_train.labels[writing.user])
    recall, false = alerted(monitor)
    assert recall > 0.6 * alerted(Monitor(small))[0] and false < 0.2


def test_a_full_log_keeps_its_users_labels(small, monkeypatch):
    monkeypatch.setattr(versions, "MOST_EXAMPLES", 8)
    monkeypatch.setattr(versions, "AFTER_TRIMMING", 4)
    monitor = Monitor(small)
    before = risk(monitor)
    for _ in range(8):
        monitor.learn_one({"user": "teacher", "text": TEXT}, True)
    assert risk(monitor) > before
    assert monitor.forget("teacher") and risk(monitor) == before


def test_a_saved_pipeline_says_that_it_cannot_unlearn(pipeline, tmp_path):
    monitor = Monitor(pipeline)
    monitor.learn_one({"user": "teacher", "text": TEXT}, True)
    monitor.save(tmp_path / "saved")
    with pytest.raises(MonitorError, match="cannot unlearn"):
        Monitor.load(tmp_path / "saved", trust_code=True).forget("teacher")


def test_mistakes_are_named(small, pipeline, tmp_path):
    with pytest.raises(MonitorError, match="True for a user at risk"):
        Monitor(small).learn_one({"user": "u", "text": TEXT}, "no-risk")
    with pytest.raises(MonitorError, match="fixed weights"):
        Monitor(train(invent_corpus(users=30, seed=7), "ss3")).learn_one({"user": "u", "text": TEXT}, True)
    Monitor(pipeline).save(saved := tmp_path / "saved")
    with pytest.raises(MonitorError, match="trust-code"):
        Monitor.load(saved)
    Monitor(small, small.policy()).save(saved)
    with pytest.raises(MonitorError, match="policy of your own"):
        Monitor.load(saved)
    data = bytearray(saved.read_bytes())
    data[len(data) // 2] ^= 1
    saved.write_bytes(data)
    with pytest.raises(MonitorError, match="damaged"):
        Monitor.load(saved, "fixed@0.5")
