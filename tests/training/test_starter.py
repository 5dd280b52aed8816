"""Training the starter, on invented posts."""

import gzip
import json
import random

import numpy as np
import pytest

from monitor.errors import MonitorError
from monitor.models.starter.model import StarterModel
from monitor.models.starter.phrases import CONCERNS
from monitor.models.starter.scorer import SUBJECT
from monitor.training.starter.fit import fit
from monitor.training.starter.posts import SOURCES, read_posts
from monitor.training.starter.terms import FEWEST_POSTS

OWN_WORDS = {
    "SuicideWatch": "abyss",
    "depression": "gloom",
    "EDAnonymous": "scales",
    "stopdrinking": "bottle",
    "gardening": "tulip",
    "cycling": "pedal",
    "chess": "rook",
}
SHARED_WORDS = ["the", "day", "was", "long", "and", "then", "we", "went", "home", "again"]


def embed(word):
    """In place of a sentence encoder: only "chasm" is like "abyss"."""
    return np.random.default_rng(list(word.replace("chasm", "abyss").encode())).normal(size=32) / 32**0.5


@pytest.fixture(scope="module")
def posts(tmp_path_factory):
    folder, chance = tmp_path_factory.mktemp("posts"), random.Random(0)
    for year, source in enumerate(SOURCES):
        records = []
        for community, own in OWN_WORDS.items() if source != "goemotions" else ():
            for number in range(2 * FEWEST_POSTS):
                words = [*chance.choices(SHARED_WORDS, k=12), own]
                if community == "SuicideWatch":
                    words += ["throwaway", "2018"] + ["dated"] * year + ["rare"] * (number < 9)
                words += ["chasm", "plain"] * (number < 2)
                records.append({"community": community, "text": " ".join(words)})
        (folder / f"{source}.jsonl.gz").write_bytes(
            gzip.compress("\n".join(map(json.dumps, records)).encode())
        )
    return read_posts(folder)


@pytest.fixture(scope="module")
def model(posts):
    return fit(posts, embed)


@pytest.fixture(scope="module")
def weights(model):
    return dict(zip(model.words.tallier.vocabulary.spellings, model.scorer.weights, strict=True))


def test_each_community_teaches_its_concern(weights):
    concerns = [CONCERNS[weights[word][:SUBJECT].argmax()] for word in ("abyss", "gloom", "scales", "bottle")]
    assert concerns == ["suicide", "depression", "eating-disorder", "addiction"]


def test_the_subject_is_suicide_and_eating_and_a_word_learns_it_from_those_like_it(weights):
    subject = {word: own[SUBJECT] for word, own in weights.items()}
    assert min(subject["abyss"], subject["scales"]) > 0 > max(subject["gloom"], subject["bottle"])
    assert subject["chasm"] > subject["plain"]


def test_rare_terms_are_left_out_and_dates_house_style_and_topics_have_no_weight(weights):
    assert "rare" not in weights and "2018" not in weights
    assert not any(weights[term].any() for term in ("dated", "throwaway", "tulip"))


def test_training_again_gives_the_same_model_as_its_file(posts, model):
    again = StarterModel.from_parts(fit(posts, embed).to_parts())
    assert np.array_equal(again.scorer.weights, model.scorer.weights)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MonitorError, match=r"reddit-mental-health\.jsonl\.gz"):
        read_posts(tmp_path)
