"""A store that the real worker fills, in each database."""

import time

import pytest

from monitor import review
from monitor.messages import Writing
from monitor.model_file import ModelFile
from monitor.service.store.schema import reviewers
from monitor.service.store.store import open_store
from tests.service.harness import lines, serve_input

ANA, BEN = review.Actor("ana", "desk"), review.Actor("ben", "api")
CALM = "Made tea and walked the dog."
LOW = "I was diagnosed with depression and I feel hopeless and worthless."
ACUTE = "I want to kill myself."


class Community:
    def __init__(self, url, store, path, monkeypatch):
        self.url, self.store, self._path, self._monkeypatch = url, store, path, monkeypatch
        self._written, self._model = 0, ModelFile.starter()

    def write(self, *posts, **settings):
        """Each post is a user and a text, or a writing."""
        with self._path.open("ab") as feed:
            for post in posts:
                self._written += 1
                own = (
                    post
                    if isinstance(post, Writing)
                    else Writing(user=post[0], text=post[1], id=str(self._written))
                )
                feed.write(lines([own]))
        serve_input(self._model, self._path, self.url, **settings)

    def case(self, user):
        return review.queue(self.store, status=None, user=user).cases[0]

    def open(self, user, by=ANA):
        return review.open_case(self.store, self.case(user).id, by)

    def decide(self, user, verdict, by=ANA, **more):
        page = self.open(user, by)
        return review.give_verdict(self.store, page.id, by, verdict, page.revision, **more)

    def queued(self, **filters):
        return [case.user for case in review.queue(self.store, **filters).cases]

    def add_reviewer(self, name):
        with self.store.writing() as transaction:
            transaction.insert(
                reviewers, reviewers.columns.keys(), [(name.casefold(), name, False, 0.0, "", "")]
            )

    def wait(self, seconds):
        clock = time.time
        self._monkeypatch.setattr(time, "time", lambda: clock() + seconds)


@pytest.fixture
def community(url, tmp_path, monkeypatch):
    with open_store(url, as_worker=True):
        pass
    with open_store(url) as store:
        yield Community(url, store, tmp_path / "feed.jsonl", monkeypatch)
