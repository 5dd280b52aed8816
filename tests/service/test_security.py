"""TLS and SASL on the real broker."""

import base64
import json
import os
import shutil
import ssl
import subprocess
import sys
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote_plus

import pytest
from kafka.admin import ScramMechanism, UserScramCredentialUpsertion

from monitor.errors import MonitorError
from monitor.service.kafka.clients import Cluster
from monitor.service.kafka.login import ClientCredentials
from monitor.service.kafka.publish import publish
from monitor.service.kafka.topics import Topics
from monitor.service.settings import Settings
from tests.service.harness import SASL_PASSWORD, replayed_alerts, serving

pytestmark = pytest.mark.servers


@pytest.fixture
def secured(broker, feed, certificate):
    def settings(protocol, **changes):
        tls = {"security_protocol": protocol, "ssl_cafile": certificate / "cert.pem"}
        if protocol == "SSL":
            login = {"ssl_certfile": certificate / "cert.pem", "ssl_keyfile": certificate / "key.pem"}
        else:
            login = {"sasl_mechanism": "PLAIN", "sasl_username": "monitor", "sasl_password": SASL_PASSWORD}
        return feed.settings | {"kafka": f"127.0.0.1:{broker.ports[protocol]}"} | tls | login | changes

    return settings


@pytest.mark.parametrize(
    ("protocol", "changes"),
    [("SSL", {}), ("SASL_SSL", {}), ("SASL_SSL", {"sasl_mechanism": "SCRAM-SHA-512"})],
)
def test_the_whole_path_works_secured(secured, trained, feed, engine, alerted, sqlite_url, protocol, changes):
    credential = UserScramCredentialUpsertion("monitor", ScramMechanism.SCRAM_SHA_512, SASL_PASSWORD)
    feed.admin.alter_user_scram_credentials([credential])
    settings = secured(protocol, **changes)
    publish(alerted, Settings(**settings))
    with serving(trained, store=sqlite_url, **settings) as service:
        service.wait_for("alerts_relayed_total", 1)
    assert feed.alerts() == replayed_alerts(engine, alerted)


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"sasl_password": "canary-wrong"}, "Check sasl_mechanism, sasl_username"),
        ({"ssl_cafile": None}, r"ssl_\*"),
    ],
)
def test_a_refused_connection_names_its_cause_and_no_secret(secured, alerted, changes, complaint, caplog):
    caplog.set_level("DEBUG")
    with pytest.raises(MonitorError, match=complaint) as refusal:
        publish(alerted, Settings(**secured("SASL_SSL", connect_timeout=4, **changes)))
    assert "canary" not in str(refusal.value) + caplog.text


def test_an_encrypted_key_needs_its_password(secured, certificate, alerted, tmp_path):
    locked = tmp_path / "locked.pem"
    encrypt = ["pkey", "-in", certificate / "key.pem", "-aes256", "-passout", "pass:canary", "-out", locked]
    subprocess.run([shutil.which("openssl"), *encrypt], check=True)
    with pytest.raises(MonitorError, match="ssl_password"):
        publish(alerted, Settings(**secured("SSL", ssl_keyfile=locked)))
    assert publish(alerted, Settings(**secured("SSL", ssl_keyfile=locked, ssl_password="canary")))


class TokenEndpoint(BaseHTTPRequestHandler):
    """Grants unsigned tokens, which last for the server's `lifetime`."""

    SECRET = "canary +:%/é"

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
        login = base64.b64decode(self.headers["Authorization"].removeprefix("Basic ")).decode().split(":")
        known = list(map(unquote_plus, login)) == ["monitor", self.SECRET]
        if self.server.down or not known or form["grant_type"] != ["client_credentials"]:
            self.send_error(503 if self.server.down else 401)
            return
        claims = {"sub": "monitor", "scope": form["scope"], "exp": time.time() + self.server.lifetime}
        parts = [base64.urlsafe_b64encode(json.dumps(part).encode()) for part in ({"alg": "none"}, claims)]
        token = b".".join([*parts, b""]).decode().replace("=", "")
        grant = {"access_token": token, "expires_in": self.server.lifetime} if self.path == "/token" else {}
        self.server.granted += 1
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(grant).encode())

    def log_message(self, *message):
        pass


@pytest.fixture
def provider(certificate, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), TokenEndpoint) as server:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate / "both.pem")
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.granted, server.lifetime, server.down = 0, 3600, False
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


@pytest.fixture
def oauth(secured, provider):
    return secured(
        "SASL_SSL",
        sasl_mechanism="OAUTHBEARER",
        sasl_password=TokenEndpoint.SECRET,
        sasl_token_url=f"https://127.0.0.1:{provider.server_port}/token",
        sasl_scope="kafka",
        sasl_extensions={"logicalCluster": "lkc-1"},
    )


def test_a_service_outlives_its_oauth_tokens(oauth, provider, trained, feed, engine, alerted, sqlite_url):
    provider.lifetime = 3
    with serving(trained, store=sqlite_url, **oauth) as service:
        # The third is asked for no sooner than the first expires.
        service.wait_until(lambda: provider.granted >= 3)
        publish(alerted, Settings(**oauth))
        service.wait_for("alerts_relayed_total", 1)
    assert feed.alerts() == replayed_alerts(engine, alerted)


def test_a_token_is_shared_and_is_used_to_its_end_if_the_provider_is_down(oauth, provider, monkeypatch):
    tokens, now = ClientCredentials(Settings(**oauth)), time.time()
    first = tokens.token()
    assert (tokens.token(), provider.granted) == (first, 1)
    provider.down = True
    monkeypatch.setattr(time, "time", lambda: now + 3000)
    assert tokens.token() == first
    monkeypatch.setattr(time, "time", lambda: now + 3700)
    with pytest.raises(MonitorError, match="status 503"):
        tokens.token()
    provider.down = False
    assert tokens.token() != first


def refusal(settings):
    cluster = Cluster(Settings(**settings, connect_timeout=1))
    with pytest.raises(MonitorError) as refused, cluster.plain_errors(), closing(Topics(cluster)):
        pass
    assert "canary" not in str(refused.value)
    return str(refused.value)


def test_a_refused_oauth_login_names_its_cause_and_no_secret(oauth):
    assert "status 401. Check sasl_username" in refusal(oauth | {"sasl_password": "canary-wrong"})
    assert "SSLCertVerificationError" in refusal(oauth | {"ssl_cafile": None})
    assert "no access_token" in refusal(oauth | {"sasl_token_url": oauth["sasl_token_url"] + "s"})
    assert "the token's" in refusal(oauth | {"sasl_scope": "other"})


@pytest.fixture
def aws(secured, monkeypatch, tmp_path):
    """botocore finds only what the test gives it, and asks no server."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG":
        monkeypatch.setenv(name, str(tmp_path / "missing"))
    return secured("SASL_SSL", sasl_mechanism="AWS_MSK_IAM", sasl_username=None, sasl_password=None)


def test_aws_iam_says_which_extra_it_needs(aws, monkeypatch):
    monkeypatch.setitem(sys.modules, "botocore.session", None)
    assert ".[msk]" in refusal(aws)


def test_aws_iam_names_what_is_missing_and_is_then_offered_to_the_broker(aws, monkeypatch):
    pytest.importorskip("botocore")
    assert "Set AWS_DEFAULT_REGION" in refusal(aws)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "eu-west-1")
    assert "no AWS credentials" in refusal(aws)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "dummy")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "canary")
    # Only Amazon's brokers have this mechanism.
    assert "Check sasl_mechanism" in refusal(aws)
