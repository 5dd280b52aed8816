"""A Mastodon server's REST API and its stream. The token goes in a header, and no redirect is followed."""

import math
import re
import time
from collections.abc import Generator, Mapping
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
from pydantic import SecretStr

from monitor.collectors.base import (
    USER_AGENT,
    RefusalError,
    failed_connection,
    failed_status,
)
from monitor.collectors.credentials import read_address
from monitor.collectors.event_stream import EventStream
from monitor.platforms.base import at
from monitor.records.wire import load_json

TOKEN_VARIABLE = "MONITOR_MASTODON_TOKEN"
REQUEST_SECONDS = 15
# The server sends a heartbeat every 15 seconds.
SILENCE_SECONDS = 50
RATE_WINDOW_SECONDS = 300
_SCHEMES = ("https", "http")


class MastodonApi:
    def __init__(self, address: str, token: SecretStr | None, streaming_address: str | None = None) -> None:
        self._url = read_address(address, "SERVER", _SCHEMES)
        self._streaming = _streaming_url(streaming_address) if streaming_address else None
        self.name, self.has_token = self._url.netloc.decode(), token is not None
        login = {"Authorization": f"Bearer {token.get_secret_value()}"} if token else {}
        self._client = httpx.Client(headers={"User-Agent": USER_AGENT} | login, timeout=REQUEST_SECONDS)
        self.ready_at = 0.0
        """When the rate limit allows the next call, by `time.monotonic`."""

    def get(self, path: str, parameters: Mapping[str, str] | None = None) -> Any:
        """The answer's JSON, or None if there is no such thing."""
        try:
            answer = self._client.get(self._url.join(path), params=parameters)
        except httpx.HTTPError as error:
            raise failed_connection(self.name, error) from None
        if answer.headers.get("X-RateLimit-Remaining") == "0":
            self.ready_at = time.monotonic() + _seconds_to_reset(answer.headers)
        if answer.status_code in (404, 410):
            return None
        self._check(answer)
        try:
            return load_json(answer.content)
        except ValueError:
            raise RefusalError(f"{self.name}: its answer is not JSON. Check that it runs Mastodon.") from None

    def stream(self, path: str, parameters: Mapping[str, str]) -> EventStream:
        timeout = httpx.Timeout(REQUEST_SECONDS, read=SILENCE_SECONDS)
        url = self._streaming or self._find_streaming()

        def chunks() -> Generator[bytes, None, None]:
            with self._client.stream("GET", url.join(path), params=parameters, timeout=timeout) as answer:
                self._check(answer)
                yield b""
                yield from answer.iter_bytes()

        return EventStream(url.netloc.decode(), chunks(), REQUEST_SECONDS)

    def _find_streaming(self) -> httpx.URL:
        named = at(self.get("/api/v2/instance"), "configuration.urls.streaming")
        url = _streaming_url(str(named)) if named else self._url
        if url.host != self._url.host and not url.host.endswith(f".{self._url.host}"):
            raise RefusalError(
                f"{self.name}: its stream is on another domain. To send the token there, give "
                f"--streaming-server {url.netloc.decode()}."
            )
        return url

    def _check(self, answer: httpx.Response) -> None:
        if answer.is_success:
            return
        if answer.is_redirect:
            advice = "No redirect is followed. Give the address at which the server's own pages are."
        elif answer.status_code in (401, 403, 422):
            advice = f"Put a valid token with the scope read:statuses in {TOKEN_VARIABLE}."
        else:
            advice = "Check that it runs Mastodon."
        is_limited = answer.status_code == 429 and "X-RateLimit-Reset" in answer.headers
        reset = str(_seconds_to_reset(answer.headers)) if is_limited else None
        raise failed_status(self.name, answer.status_code, answer.headers.get("Retry-After", reset), advice)


def _streaming_url(address: str) -> httpx.URL:
    """A server names its stream by the WebSocket address, and has server-sent events at the same place."""
    return read_address(re.sub("^ws(s?)://", r"http\1://", address), "--streaming-server", _SCHEMES)


def _seconds_to_reset(headers: httpx.Headers) -> int:
    """By the server's own clock, since ours may differ."""
    try:
        left = datetime.fromisoformat(headers["X-RateLimit-Reset"]) - parsedate_to_datetime(headers["Date"])
    except (KeyError, ValueError, TypeError):
        return RATE_WINDOW_SECONDS
    return min(max(1, math.ceil(left.total_seconds())), RATE_WINDOW_SECONDS)
