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
from monitor.training.starter.lessons import from_posts
from monitor.training.starter.posts import SOURCES, Post, read_posts
from monitor.training.starter.terms import FEWEST_POSTS, choose_terms

OWN_WORDS = {
    "SuicideWatch": "abyss",
    "depression": "gloom",
    "EDAnonymous": "scales",
    "stopdrinking": "flask",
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
    concerns = [CONCERNS[weights[word][:SUBJECT].argmax()] for word in ("abyss", "gloom", "scales", "flask")]
    assert concerns == ["suicide", "depression", "eating-disorder", "addiction"]


def test_the_subject_is_suicide_and_eating_and_a_word_learns_it_from_those_like_it(weights):
    subject = {word: own[SUBJECT] for word, own in weights.items()}
    assert min(subject["abyss"], subject["scales"]) > 0 > max(subject["gloom"], subject["flask"])
    assert subject["chasm"] > subject["plain"]


def test_rare_terms_are_left_out_and_dates_house_style_and_topics_have_no_weight(weights):
    assert "rare" not in weights and "2018" not in weights
    assert not any(weights[term].any() for term in ("dated", "throwaway", "tulip"))


def test_a_full_table_keeps_every_word_and_fewer_pairs(posts, weights, monkeypatch):
    words = {term for term in weights if " " not in term}
    monkeypatch.setattr("monitor.training.starter.terms._MOST_TERMS", len(words) + 3)
    kept = set(choose_terms(posts)[0].spellings)
    assert words < kept and len(kept - words) == 3


def test_a_post_of_other_distress_is_a_control_only_if_it_states_no_sign():
    stating, other = from_posts(
        [Post("reddit-2013", "anxiety", f"I am {mood}.") for mood in ("lonely", "shy")]
    )
    assert other.concern is None and other.weight > stating.weight == 0


def test_training_again_gives_the_same_model_as_its_file(posts, model):
    again = StarterModel.from_parts(fit(posts, embed).to_parts())
    assert np.array_equal(again.scorer.weights, model.scorer.weights)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(MonitorError, match=r"reddit-mental-health\.jsonl\.gz"):
        read_posts(tmp_path)
