import pytest


@pytest.fixture(scope="session")
def small(retrained):
    """A model with much to learn."""
    return retrained
