"""The recipe `encoder`, on the real default encoder."""

import shutil
import sys
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download

from monitor import Monitor, MonitorError, Writing
from monitor.checks import check_model
from monitor.corpora.corpus import Corpus
from monitor.model_file import ModelFile
from monitor.models.per_writing import sentence_encoder
from monitor.training.per_writing import encoder
from monitor.training.train import train
from tests.requirements import unavailable

pytestmark = pytest.mark.servers

DEFAULT = encoder.EncoderRecipe()
LOW = ["I feel hopeless and alone.", "I cry every night.", "Nothing matters to me any more."]
CALM = ["We baked bread today.", "The match was great.", "My tomatoes are ripening."]


@pytest.fixture(scope="module")
def downloaded():
    try:
        return Path(snapshot_download(DEFAULT.encoder, allow_patterns=["tokenizer.json", DEFAULT.file]))
    except OSError as error:
        unavailable(f"The Hugging Face Hub did not give {DEFAULT.encoder}: {error}")


@pytest.fixture
def corpus(monkeypatch):
    monkeypatch.setattr(encoder, "_FEWEST_STEPS", 400)
    labels = {f"u{number}": number % 2 == 0 for number in range(12)}
    return Corpus(
        [Writing(user=u, text=text) for u in labels for text in (LOW if labels[u] else CALM)], labels
    )


def test_it_conforms_holds_no_code_and_hears_words_that_training_never_saw(downloaded, corpus, tmp_path):
    train(corpus, "encoder").save(tmp_path / "m")
    model_file = ModelFile.load(tmp_path / "m")
    assert model_file.trained.encoder.revision == downloaded.name
    check_model(model_file, corpus.writings)
    unseen = [
        Writing(user="a", text="So depressed, miserable, lonely"),
        Writing(user="b", text="Lovely pasta recipe"),
    ]
    low, calm = model_file.engine().step({}, unseen).scores.risk
    assert low > 0.5 > calm
    monitor = Monitor(model_file)
    monitor.learn_one(unseen[1], True)
    assert monitor.observe(unseen[1]).risk > calm


def test_a_folder_is_pinned_by_its_contents(downloaded, corpus, tmp_path):
    folder = shutil.copytree(downloaded, tmp_path / "encoder", ignore=shutil.ignore_patterns("model.onnx"))
    trained = train(corpus, f"encoder:encoder={folder}")
    trained.save(tmp_path / "m")
    with (folder / "tokenizer.json").open("a") as file:
        file.write(" ")
    sentence_encoder._load.cache_clear()
    with pytest.raises(MonitorError, match="not those that the model was trained with"):
        ModelFile.load(tmp_path / "m")
    # The store's commands open the file in this way, and must not need the encoder.
    assert ModelFile.from_bytes(trained.to_bytes()).version == trained.version

    with pytest.raises(MonitorError, match=r"has no other\.onnx"):
        train(corpus, f"encoder:encoder={folder},file=other.onnx")
    with pytest.raises(MonitorError, match="takes 600 tokens"):
        train(corpus, f"encoder:encoder={folder},tokens=600")


def test_a_missing_extra_is_named(corpus, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(MonitorError, match=r"Install erisk-monitor\[encoder\]"):
        train(corpus, "encoder")
