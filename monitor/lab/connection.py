"""Requests to the lab's server. The token is in their path, so no error quotes a URL or a reply."""

import json
import logging
import re
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import SecretStr

from monitor.collectors.credentials import is_loopback
from monitor.lab import Task

CONNECTING_SECONDS = 30
_PASSING_STATUSES = (408, 425, 429)
_GATEWAY_STATUSES = (502, 504)
# People paste a whole address, with its route and perhaps the token.
_ROUTE = re.compile(r"(?<!/)/(?:getwritings|getdiscussions)(?:/.*)?$")


class RequestError(Exception):
    """A request that did not succeed. The message is safe to show."""

    def __init__(
        self, cause: str, *, refused: bool = False, unreached: bool = False, unanswered: bool = False
    ) -> None:
        super().__init__(cause)
        self.refused = refused
        """The server objects to the request itself, so waiting is unlikely to help."""
        self.unreached = unreached
        self.unanswered = unanswered
        """The server may still be working on the request."""
        self.retry_after = 0


class Connection:
    def __init__(self, base: httpx.URL, token: SecretStr, timeout: float) -> None:
        # These libraries log each request's URL.
        for library in ("httpx", "httpcore"):
            logging.getLogger(library).setLevel(logging.WARNING)
        self.timeout = timeout
        self._base = _ROUTE.sub("", str(base)).rstrip("/")
        # A plus sign means itself in a path, and not every server decodes %2B.
        self._token = SecretStr(quote(token.get_secret_value(), safe="+=:@!$&'()*,"))
        # Redirects are not followed, and plain HTTP passes no proxy: either would hand the token on.
        self._client = httpx.Client(
            timeout=httpx.Timeout(timeout, connect=CONNECTING_SECONDS),
            transport=httpx.HTTPTransport() if is_loopback(base.host) else None,
        )

    def get(self, task: Task) -> bytes:
        return self._request("GET", f"get{task}")

    def submit(self, run: int, decisions: list[dict[str, Any]]) -> None:
        self._request("POST", "submit", f"/{run}", json.dumps(decisions).encode())

    def close(self) -> None:
        self._client.close()

    def _request(self, method: str, action: str, tail: str = "", body: bytes | None = None) -> bytes:
        try:
            reply = self._client.request(
                method,
                f"{self._base}/{action}/{self._token.get_secret_value()}{tail}",
                content=body,
                headers={"Content-Type": "application/json"} if body else None,
            )
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            # The path has not been sent yet, so the message cannot hold it.
            fault = RequestError(f"no connection ({error})", unreached=True)
        except httpx.HTTPError as error:
            fault = RequestError(f"no whole reply ({type(error).__name__})", unanswered=True)
        else:
            if reply.is_success:
                return reply.content
            fault = _from_status(reply)
        # Raised out here, it has no link to the library's exception, which holds the URL.
        raise fault


def _from_status(reply: httpx.Response) -> RequestError:
    status = reply.status_code
    fault = RequestError(
        f"status {status} {httpx.codes.get_reason_phrase(status)}".strip(),
        refused=status < 500 and status not in _PASSING_STATUSES,
        unanswered=status in _GATEWAY_STATUSES,
    )
    with suppress(ValueError):
        fault.retry_after = int(reply.headers.get("retry-after", ""))
    return fault
