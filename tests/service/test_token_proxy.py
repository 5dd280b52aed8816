"""Where a request for an OAuth token goes when the environment names a proxy."""

import select
import socket

import pytest

from monitor.service.kafka.login import ClientCredentials
from monitor.service.outage import OutageError
from monitor.service.settings import Settings


@pytest.mark.parametrize("origin", ["http://127.0.0.1", "http://localhost", "https://127.0.0.1"])
def test_a_loopback_token_url_is_asked_with_no_proxy(origin, monkeypatch):
    monkeypatch.setattr("monitor.service.kafka.login.TOKEN_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as proxy, socket.create_server(("127.0.0.1", 0)) as provider:
        for name in "http_proxy", "https_proxy":
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "")
        settings = Settings(
            security_protocol="SASL_PLAINTEXT",
            sasl_mechanism="OAUTHBEARER",
            sasl_username="monitor",
            sasl_password="secret",
            sasl_token_url=f"{origin}:{provider.getsockname()[1]}/token",
        )
        with pytest.raises(OutageError, match="cannot be reached"):
            ClientCredentials(settings).token()
        assert select.select([proxy, provider], [], [], 1)[0] == [provider]
