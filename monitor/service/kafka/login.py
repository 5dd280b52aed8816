"""Logins whose credentials come from somewhere else: an OAuth token endpoint, or AWS."""

import base64
import ssl
import threading
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import HTTPSHandler, ProxyHandler, Request, build_opener

from kafka.net.sasl.oauth import AbstractTokenProvider
from pydantic import BaseModel, ValidationError

from monitor.errors import MonitorError
from monitor.service.outage import OutageError
from monitor.service.settings import LOOPBACK, Settings

# A renewal runs on a client's I/O thread, and holds up its heartbeats.
TOKEN_SECONDS = 5
MOST_ANSWER_BYTES = 1 << 20


class _Grant(BaseModel):
    access_token: str
    expires_in: float = 60


class ClientCredentials(AbstractTokenProvider):  # type: ignore[misc]
    """OAuth's client credentials grant (RFC 6749, section 4.4). All of a worker's clients share one token."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._token, self._renew_at, self._expires_at = "", 0.0, 0.0

    def token(self) -> str:
        with self._lock:
            now = time.time()
            if now >= self._renew_at:
                try:
                    grant = self._request()
                    self._token, self._expires_at = grant.access_token, now + grant.expires_in
                except OutageError:
                    if now >= self._expires_at:
                        raise
                # Half way, so that a connection that logs in again near the end gets a new token.
                self._renew_at = (now + self._expires_at) / 2
            return self._token

    def extensions(self) -> dict[str, str]:
        return self._settings.sasl_extensions

    def _request(self) -> _Grant:
        settings = self._settings
        form = {"grant_type": "client_credentials"}
        if settings.sasl_scope:
            form["scope"] = settings.sasl_scope
        request = Request(str(settings.sasl_token_url), urlencode(form).encode())
        secret = settings.sasl_password.get_secret_value() if settings.sasl_password else ""
        login = f"{quote_plus(str(settings.sasl_username))}:{quote_plus(secret)}"
        request.add_unredirected_header("Authorization", f"Basic {base64.b64encode(login.encode()).decode()}")
        # A provider is often public where the brokers are not, so both sets of authorities count.
        context = ssl.create_default_context()
        if settings.ssl_cafile:
            context.load_verify_locations(settings.ssl_cafile)
        # A loopback URL may be plain HTTP, in which a proxy would read the secret.
        local = settings.sasl_token_url and settings.sasl_token_url.host in LOOPBACK
        opener = build_opener(ProxyHandler({} if local else None), HTTPSHandler(context=context))
        try:
            with opener.open(request, timeout=TOKEN_SECONDS) as answer:
                return _Grant.model_validate_json(answer.read(MOST_ANSWER_BYTES))
        except HTTPError as error:
            error.close()
            cause = f"it answers with status {error.code}. Check sasl_username, sasl_password and sasl_scope"
        except (OSError, HTTPException) as error:
            kind = type(getattr(error, "reason", error)).__name__
            cause = f"it cannot be reached ({kind}). Check the URL, the network and ssl_cafile"
        except ValidationError:
            cause = "its answer holds no access_token. Give the provider's token endpoint"
        raise OutageError("kafka", f"sasl_token_url: {cause}.")


def check_aws() -> None:
    """kafka-python looks for these as it connects, and reports any that is missing as a timeout."""
    try:
        from botocore.exceptions import BotoCoreError, ClientError  # type: ignore
        from botocore.session import Session  # type: ignore
    except ImportError:
        raise MonitorError(
            'AWS_MSK_IAM needs botocore. Install the extra msk: pip install ".[msk]"'
        ) from None
    try:
        session = Session()
        if not session.get_config_variable("region"):
            raise MonitorError("AWS_MSK_IAM needs the cluster's region. Set AWS_DEFAULT_REGION.")
        if (credentials := session.get_credentials()) and credentials.get_frozen_credentials():
            return
        cause = "there are no AWS credentials"
    except (BotoCoreError, ClientError) as error:
        cause = f"the AWS credentials cannot be loaded ({type(error).__name__})"
    raise OutageError("kafka", f"AWS_MSK_IAM: {cause}. Give a role, AWS_PROFILE or AWS_ACCESS_KEY_ID.")
