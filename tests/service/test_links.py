"""The store behind a link that is slow, cut or silent."""

import pytest
from sqlalchemy import delete, select

from monitor.service.outage import OutageError
from monitor.service.store import progress, schema
from monitor.service.store.database import ConflictError
from monitor.service.store.store import open_store
from scripts.links import Link

pytestmark = pytest.mark.servers

LEASE = ("role", "holder", "expires_at")


@pytest.fixture
def link(postgres):
    with Link(postgres.port) as made:
        yield made


@pytest.fixture
def linked_url(postgres, postgres_url, link):
    return postgres_url.replace(f":{postgres.port}/", f":{link.port}/")


@pytest.fixture
def store(linked_url):
    with open_store(linked_url, as_worker=True, patience=1) as opened:
        yield opened


def roles(store):
    with store.reading() as transaction:
        return sorted(transaction.execute(select(schema.leases.c.role)).scalars())


def add(transaction, role):
    transaction.insert(schema.leases, LEASE, [(role, "holder", 0.0)])


@pytest.mark.parametrize(("then_commit", "round_trips"), [(False, 3), (True, 2)])
def test_pipelined_writes_share_one_round_trip(store, link, then_commit, round_trips):
    places = progress.positions(store, "test", {0: 0, 1: 0}).values()
    link.slow(0.3)
    before = link.round_trips
    with store.writing() as transaction:
        progress.lock(transaction, [place.id for place in places])
        with transaction.pipelined(then_commit):
            add(transaction, "a")
            transaction.upsert(schema.leases, LEASE, [("b", "holder", 0.0)])
            transaction.execute(delete(schema.leases).where(schema.leases.c.role == "a"))
            progress.move(transaction, [place._replace(offset=7) for place in places])
            transaction.announce_alerts()
    assert link.round_trips - before == round_trips
    link.heal()
    assert roles(store) == ["b"]
    assert [place.offset for place in progress.known_positions(store, "test").values()] == [7, 7]


@pytest.mark.parametrize("then_commit", [False, True])
def test_a_pipeline_that_fails_commits_nothing(url, then_commit):
    with open_store(url, as_worker=True) as store:
        with pytest.raises(ConflictError), store.writing() as writing, writing.pipelined(then_commit):
            for role in "abac":
                add(writing, role)
        with pytest.raises(KeyError), store.writing() as writing, writing.pipelined(then_commit):
            add(writing, "d")
            assert writing.execute(select(schema.leases.c.role)).scalar_one() == "d"
            raise KeyError
        assert roles(store) == []


def test_a_cut_link_is_an_outage_that_passes(store, link):
    link.cut()
    for _ in ("reset", "refused"):
        with pytest.raises(OutageError):
            roles(store)
    link.heal()
    assert roles(store) == []
