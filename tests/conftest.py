"""Fixtures for every test. All text in the tests is invented."""

import gc
import io
import os
import pickle
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from monitor.cli import main
from monitor.corpora.invented import invent_corpus
from monitor.corpora.save import save_corpus
from monitor.garbage import gc_paused
from monitor.training.train import train
from tests.rig.servers import exclusive
from tests.wide import wide_corpus

pytest_plugins = ["tests.server_fixtures"]

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

# The longest groups of tests. One that began late would end long after the other workers had.
STARTED_FIRST = ("tests/recipes/", "tests/test_engine.py", "tests/test_guides.py")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """What is imported stays to the end, so the cycle collector need never walk it."""
    with gc_paused():
        try:
            return (yield)
        finally:
            gc.freeze()


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Under pytest-xdist, a file's tests stay in one worker. So do the recipes', which share models."""
    for item in items:
        folder, file = item.path.parent.name, item.path.stem
        item.add_marker(pytest.mark.xdist_group(folder if folder == "recipes" else f"{folder}-{file}"))
    items.sort(key=lambda item: not item.nodeid.startswith(STARTED_FIRST))


@pytest.fixture(autouse=True, scope="module")
def garbage_collected():
    """kafka-python leaves refused sockets open, whose warnings would fail a later test that allows none."""
    yield
    gc.collect()
    # What outlives a file is imports and shared fixtures, which would slow every later collection.
    gc.freeze()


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
def call_monitor():
    """As `run_monitor`, but in this process, which saves seconds. Not for `serve`, which takes signals."""

    def call(*arguments, ok=True, cwd="."):
        out, err = io.StringIO(), io.StringIO()
        with chdir(cwd), redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
            main.run(list(map(str, arguments)))
        status = ended.value.code
        stderr = err.getvalue() + (f"{status}\n" if isinstance(status, str) else "")
        assert (not status) == ok, stderr
        return SimpleNamespace(stdout=out.getvalue(), stderr=stderr)

    return call


@pytest.fixture(scope="session")
def invented_train():
    return invent_corpus(users=160, seed=1)


@pytest.fixture(scope="session")
def invented_test():
    return invent_corpus(users=80, seed=2)


@pytest.fixture(scope="session")
def train_once(tmp_path_factory, worker_id):
    """One worker trains, and compiles the loops if the cache is empty. The others load what it made."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent

    def trained_as(name, corpus):
        # A pickle, so that a test of saving and loading still starts from the model as it was trained.
        path = shared / f"{name}.pickle"
        with exclusive(shared / "training.lock"):
            if not path.exists():
                path.write_bytes(pickle.dumps(train(corpus)))
        return pickle.loads(path.read_bytes())

    return trained_as


@pytest.fixture(scope="session")
def trained(invented_train, train_once):
    return train_once("trained", invented_train)


@pytest.fixture(scope="session")
def retrained(train_once):
    """A smaller model, of other users."""
    return train_once("retrained", invent_corpus(users=40, seed=7))


@pytest.fixture(scope="session")
def model_path(trained, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "invented.model"
    trained.save(path)
    return path


@pytest.fixture(scope="session")
def write_corpus():
    return save_corpus


@pytest.fixture(scope="session")
def wide_model(train_once):
    return train_once("wide", wide_corpus(users=45, seed=0))
