"""Feeds for the tests of the service."""

import pytest


@pytest.fixture(scope="session")
def writings(invented_test):
    """A few thousand writings, interleaved, of which some raise alerts."""
    users = set(list(invented_test.histories())[:60])
    return [writing for writing in invented_test.writings if writing.user in users]


@pytest.fixture(scope="session")
def without_ids(writings):
    """Nothing but offsets keeps these from counting twice."""
    return [writing.model_copy(update={"id": None}) for writing in writings]


@pytest.fixture(scope="session")
def engine(trained):
    return trained.engine(None)


@pytest.fixture(scope="session")
def alerted(engine, writings):
    """The history of a user who gets an alert, and not at their first writing."""
    user = next(alert.user for alert in engine.step({}, writings).alerts.values() if alert.k > 1)
    return [writing for writing in writings if writing.user == user]
