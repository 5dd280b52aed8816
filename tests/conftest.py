"""Fixtures for every test. All text in the tests is invented."""

import gc
import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

from monitor.corpora.invented import invent_corpus
from monitor.corpora.save import save_corpus
from monitor.training.train import train
from tests.wide import wide_corpus

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="module")
def garbage_collected():
    """kafka-python leaves refused sockets open, whose warnings would fail a later test that allows none."""
    yield
    gc.collect()


@pytest.fixture(scope="session")
def run_monitor():
    """Runs the real command in a new process and returns it, finished. `ok=False` expects a refusal."""

    def run(*arguments, ok=True, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", "monitor", *map(str, arguments)],
            capture_output=True,
            text=True,
            env=os.environ | (env or {}),
            **options,
        )
        assert (done.returncode == 0) == ok, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def invented_train():
    return invent_corpus(users=160, seed=1)


@pytest.fixture(scope="session")
def invented_test():
    return invent_corpus(users=80, seed=2)


@pytest.fixture(scope="session")
def trained(invented_train):
    return train(invented_train)


@pytest.fixture(scope="session")
def model_path(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "invented.model"
    trained.save(path)
    return path


@pytest.fixture(scope="session")
def write_corpus():
    return save_corpus


@pytest.fixture(scope="session")
def wide_model():
    return train(wide_corpus(users=45, seed=0))
