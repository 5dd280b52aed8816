"""Takes records over HTTP, and answers only once they are safe."""

import hmac
import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Mapping

from fastapi import FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import SecretStr

from monitor.collectors.base import UNKNOWN_AUTHOR
from monitor.collectors.bodies import read_body
from monitor.collectors.collector import Collector
from monitor.collectors.posted import Posted, Webhooks, read_json
from monitor.errors import MonitorError
from monitor.messages import Writing
from monitor.records import MAX_RECORD_BYTES, BadRecord, RecordParser

log = logging.getLogger(__name__)

SECRET_VARIABLE = "MONITOR_COLLECT_SECRET"
# Discourse asks for as many.
SHORTEST_SECRET = 12
MOST_BYTES = 4 << 20
BODY_SECONDS, TURN_SECONDS, BURST_SECONDS = 30, 5, 5
_SIGNATURE = "x-discourse-event-signature"
_STATUSES = {"bad_request": 400, "unauthorized": 401, "too_large": 413, "too_fast": 429, "unavailable": 503}


class Receiver:
    """`rate` is in records a second. `parser` reads plain JSON, and `categories` are Discourse's."""

    def __init__(
        self,
        collector: Collector,
        secret: SecretStr,
        parser: RecordParser,
        rate: float,
        categories: Collection[int],
    ) -> None:
        self._collector, self._secret, self._rate = collector, secret.get_secret_value().encode(), rate
        self._parser, self._webhooks = parser, Webhooks(categories)
        parser.authors.stand_in = UNKNOWN_AUTHOR
        self._turn = threading.Lock()
        self._paid_until = -math.inf
        """When the records taken so far would all have come, at `rate`."""
        self.app = FastAPI(openapi_url=None)
        # Any path, so that a proxy in front needs to rewrite none.
        self.app.post("/{path:path}")(self._receive)

    async def _receive(self, request: Request) -> JSONResponse:
        headers = request.headers
        if _SIGNATURE in headers:
            body = await self._body(request)
            signature = hmac.new(self._secret, body, "sha256").hexdigest()
            self._check(headers[_SIGNATURE], f"sha256={signature}".encode())
            if not self._webhooks.categories:
                advice = "Name the forum's categories to monitor, by `monitor collect http --category ID`."
                log.error("A webhook from Discourse was refused. %s", advice)
                raise self._refusal("bad_request", advice)
            return await run_in_threadpool(self._store, lambda: self._webhooks.read(body, headers))
        scheme, _, token = headers.get("authorization", "").partition(" ")
        self._check(token.strip() if scheme.lower() == "bearer" else "", self._secret)
        body = await self._body(request)
        return await run_in_threadpool(self._store, lambda: read_json(body, self._parser))

    def _check(self, given: str, expected: bytes) -> None:
        if not hmac.compare_digest(given.encode(), expected):
            advice = "Send the secret as a bearer token, or have Discourse sign with it."
            raise self._refusal("unauthorized", advice, {"WWW-Authenticate": "Bearer"})

    async def _body(self, request: Request) -> bytes:
        try:
            return await read_body(request, MOST_BYTES, BODY_SECONDS)
        except HTTPException as error:
            reason = "too_large" if error.status_code == _STATUSES["too_large"] else "bad_request"
            raise self._refusal(reason, error.detail) from None

    def _store(self, read: Callable[[], list[Posted]]) -> JSONResponse:
        if not self._turn.acquire(timeout=TURN_SECONDS):
            raise self._unavailable()
        try:
            now = time.monotonic()
            if (wait := self._paid_until - BURST_SECONDS - now) > 0:
                advice = f"Send at most {self._rate:g} records a second."
                raise self._refusal("too_fast", advice, {"Retry-After": str(math.ceil(wait))})
            try:
                posted = read()
            except MonitorError as error:
                raise self._refusal("too_large", str(error)) from None
            self._paid_until = max(self._paid_until, now) + max(1, len(posted)) / self._rate
            return self._write(posted)
        finally:
            self._turn.release()

    def _write(self, posted: list[Posted]) -> JSONResponse:
        """A bad record costs no other. It is not stored, since its sender can be told of it."""
        records, rejected = [], []
        for number, (value, found) in enumerate(posted, 1):
            if len(value) > MAX_RECORD_BYTES:
                found = [BadRecord("too_large")]
            kept = self._collector.keep(value, found)
            if found and not any(isinstance(own, Writing) for own in found):
                rejected.append({"record": number, "cause": str(found[0])})
            else:
                records += kept
        if records:
            if not self._collector.write(records):
                raise self._unavailable()
            self._collector.working()
        answer = {
            "stored": len(records),
            "ignored": len(posted) - len(records) - len(rejected),
            "rejected": rejected,
        }
        return JSONResponse(answer, 422 if rejected and not records else 200)

    def _unavailable(self) -> HTTPException:
        return self._refusal("unavailable", "Nothing can be stored now. Send it again.", {"Retry-After": "5"})

    def _refusal(self, reason: str, advice: str, headers: Mapping[str, str] | None = None) -> HTTPException:
        self._collector.metrics.refusals.labels(reason).inc()
        return HTTPException(_STATUSES[reason], advice, headers)
