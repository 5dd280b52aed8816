from functools import cache

import pytest

from monitor.corpora.invented import invent_corpus
from monitor.training.train import train
from tests.recipes.inputs import tiny


@pytest.fixture(scope="session")
def small_train():
    return invent_corpus(users=80, seed=3)


@pytest.fixture(scope="session")
def model_of(small_train):
    """A recipe's model file, trained on first use."""
    return cache(lambda recipe: train(small_train, tiny(recipe)))
