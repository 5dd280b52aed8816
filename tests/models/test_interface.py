"""A model of one's own, written against the public interface alone."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.checks.invariants import run
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.models import kinds
from monitor.models.base import Accumulated, Model
from monitor.training.examples import Fitted
from monitor.training.recipes import NamedRecipe
from monitor.training.train import train


class Pronouns(Model):
    """The risk follows the latest writing's count of "I"."""

    def accumulate(self, evidence, batch):
        counts = np.array([writing.text.split().count("I") for writing in batch.writings], float)
        return Accumulated(list(evidence), (counts + 1) / (counts + 4), np.ones(len(counts), bool), counts)


class PronounsAsArrays(Pronouns):
    kind = "pronouns"

    def to_parts(self):
        return {}

    @classmethod
    def from_parts(cls, parts):
        return cls()


def train_as_it_is(corpus, model):
    def fit(examples, seed, progress):
        scored = model.accumulate([], examples)
        return Fitted(model, scored.risk, scored.informative)

    return train(corpus, NamedRecipe("pronouns", fit))


def test_an_unregistered_model_opens_again_only_with_consent(invented_test, tmp_path):
    trained, feed = train_as_it_is(invented_test, Pronouns()), invented_test.writings[:500]
    trained.save(tmp_path / "m")
    with pytest.raises(MonitorError, match="--trust-code"):
        ModelFile.load(tmp_path / "m")
    loaded = ModelFile.load(tmp_path / "m", trust_code=True)
    assert run(loaded.engine(), feed) == run(trained.engine(), feed)

    unopened = replace(ModelFile.from_bytes(trained.to_bytes()))
    assert (unopened.version, unopened.to_bytes()) == (trained.version, trained.to_bytes())
    with pytest.raises(MonitorError, match="--trust-code"):
        unopened.engine().step({}, [Writing(user="u", text="I")])


def test_an_installed_kind_needs_no_consent(invented_test, tmp_path, monkeypatch):
    package = tmp_path / "pronouns-1.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Name: pronouns\nVersion: 1\n")
    (package / "entry_points.txt").write_text(
        f"[{kinds.ENTRY_POINTS}]\npronouns = {__name__}:PronounsAsArrays\n"
    )
    with monkeypatch.context() as installed:
        installed.syspath_prepend(tmp_path)
        train_as_it_is(invented_test, PronounsAsArrays()).save(tmp_path / "m")
        assert type(ModelFile.load(tmp_path / "m").trained) is PronounsAsArrays
    with pytest.raises(MonitorError, match=r"'pronouns'\. Upgrade, or install"):
        ModelFile.load(tmp_path / "m")
