"""One signed request to a receiver. Its URL can be a secret, and so goes into no log or error."""

import logging
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

import httpx
from pydantic import SecretStr
from standardwebhooks import Webhook

from monitor.service.webhooks.bodies import Message

REQUEST_SECONDS = 15
REQUEST_THREAD = "webhook-request"
LONGEST_RETRY_AFTER = 600
_SHORT_ANSWER_BYTES = 4096

# These quote URLs and hosts.
for _name in "httpx", *(f"httpcore.{part}" for part in ("connection", "http11", "proxy", "socks")):
    logging.getLogger(_name).addFilter(lambda record: record.threadName != REQUEST_THREAD)


class Failure(NamedTuple):
    cause: str
    retry_after: float = 0


class Receiver:
    def __init__(self, url: SecretStr, secret: SecretStr | None) -> None:
        self._url = httpx.URL(url.get_secret_value())
        self._signer = Webhook(secret.get_secret_value()) if secret else None
        self._client: httpx.Client | None = None

    def post(self, message: Message) -> Failure | None:
        """Call in a thread named `REQUEST_THREAD`. Only a 2xx answer counts, and no redirect is followed."""
        now = datetime.now(UTC)
        headers = {
            "content-type": "application/json",
            "user-agent": "erisk-monitor",
            "webhook-id": message.id,
            "webhook-timestamp": str(int(now.timestamp())),
        }
        if self._signer:
            headers["webhook-signature"] = self._signer.sign(message.id, now, message.body)
        try:
            # A proxy would read plain HTTP.
            client = self._client = self._client or httpx.Client(
                timeout=httpx.Timeout(REQUEST_SECONDS, connect=5), trust_env=self._url.scheme == "https"
            )
            with client.stream("POST", self._url, content=message.body, headers=headers) as answer:
                _keep_connection(answer)
        except Exception as error:
            return Failure(f"it cannot be reached ({type(error).__name__})")
        if answer.is_success:
            return None
        return Failure(f"it answers with status {answer.status_code}", _retry_after(answer))

    def close(self) -> None:
        """The next request connects afresh."""
        client, self._client = self._client, None
        if client:
            client.close()


def _keep_connection(answer: httpx.Response) -> None:
    """One is used again only if its answer was read. What that says makes no difference."""
    with suppress(httpx.HTTPError):
        size = 0
        for piece in answer.iter_raw():
            if (size := size + len(piece)) > _SHORT_ANSWER_BYTES:
                return


def _retry_after(answer: httpx.Response) -> float:
    seconds = answer.headers.get("retry-after", "")
    return min(float(seconds), LONGEST_RETRY_AFTER) if seconds.isdecimal() else 0
