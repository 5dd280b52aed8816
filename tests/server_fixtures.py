"""One broker and one PostgreSQL serve each process of pytest. A test gets topics and a store of its own."""

import secrets
import shutil
import subprocess
from contextlib import closing
from functools import partial

import pytest
from playwright.sync_api import sync_playwright

from monitor.models import archive
from monitor.service.store.store import open_store
from tests.requirements import unavailable
from tests.rig.kafka_broker import KafkaBroker
from tests.rig.postgres_server import PostgresServer
from tests.rig.servers import MissingProgramError
from tests.service.harness import SASL_PASSWORD, Feed


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """A folder with a self-signed certificate for 127.0.0.1, which both the broker and clients present."""
    if not shutil.which("openssl"):
        unavailable("openssl is not installed")
    folder = tmp_path_factory.mktemp("tls")
    command = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -keyout key.pem -out cert.pem -subj /CN=test"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command.split(), *names], cwd=folder, check=True, capture_output=True)
    (folder / "both.pem").write_text((folder / "key.pem").read_text() + (folder / "cert.pem").read_text())
    return folder


@pytest.fixture(scope="session")
def broker(tmp_path_factory, certificate):
    security, listener = "org.apache.kafka.common.security", "listener.name.sasl_ssl"
    properties = {
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        # Kafka's own validator for tests. It checks a token's scope and expiry, and wants no signature.
        f"{listener}.oauthbearer.sasl.jaas.config": (
            f"{security}.oauthbearer.OAuthBearerLoginModule required "
            'unsecuredLoginStringClaim_sub="broker" unsecuredValidatorRequiredScope="kafka";'
        ),
        f"{listener}.oauthbearer.connections.max.reauth.ms": 3_600_000,
        "log.cleaner.backoff.ms": 200,
        f"{listener}.plain.sasl.jaas.config": (
            f'{security}.plain.PlainLoginModule required user_monitor="{SASL_PASSWORD}";'
        ),
        f"{listener}.scram-sha-512.sasl.jaas.config": f"{security}.scram.ScramLoginModule required;",
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": certificate / "both.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": certificate / "cert.pem",
        "ssl.client.auth": "required",
    }
    yield from _running(KafkaBroker, tmp_path_factory.mktemp("kafka"), None, ["SSL", "SASL_SSL"], properties)


@pytest.fixture(scope="session")
def postgres():
    yield from _running(PostgresServer, fsync=False)


def _running(kind, *arguments, **options):
    try:
        server = kind(*arguments, **options)
    except MissingProgramError as error:
        unavailable(str(error))
    with server:
        yield server


@pytest.fixture(scope="module")
def browser():
    """For one module at a time, since Playwright keeps an event loop running in this thread."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def sqlite_url(tmp_path, monkeypatch):
    # Compressing the store's copy of each model would take longer than most of these tests.
    monkeypatch.setattr(archive, "pack", partial(archive.pack, compress=False))
    return f"sqlite:///{tmp_path}/store.db"


@pytest.fixture(scope="session")
def empty_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("empty") / "store.db"
    with open_store(path, as_worker=True):
        return path


@pytest.fixture
def migrated(empty_store, tmp_path):
    """Puts an empty store at `sqlite_url`, which saves the migrations where a test is not about them."""
    shutil.copy(empty_store, tmp_path)


@pytest.fixture
def postgres_url(postgres):
    return postgres.new_database()


@pytest.fixture(params=["sqlite_url", pytest.param("postgres_url", marks=pytest.mark.servers)])
def url(request):
    """A new store, in each database."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def feed(broker):
    with closing(Feed(broker, secrets.token_hex(4))) as made:
        yield made
