"""Builds kafka-python's clients with settings that are right for us, and contains their failures."""

import logging
import ssl
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from kafka.errors import BrokerResponseError, KafkaConnectionError, KafkaTimeoutError, RetriableError
from kafka.net.compat import KafkaNetClient

from monitor.errors import MonitorError
from monitor.service.kafka.login import ClientCredentials, check_aws
from monitor.service.outage import OutageError
from monitor.service.settings import Settings
from monitor.service.threads import in_thread

T = TypeVar("T")

# How long one broker is given while another could be asked.
TRY_SECONDS = 4
REQUEST_SECONDS = 15
# Enough for one request to a dead broker to time out, and for the next to reach the broker that took over.
SILENCE_SECONDS = 25
ADVICE = {
    "Authentication": "Check sasl_mechanism, sasl_username and sasl_password, or the token's rights.",
    "SaslMechanism": "Check sasl_mechanism.",
    "Authorization": "Grant the rights that docs/operations.md lists.",
    "Compression": "Set compression to a codec that the broker takes, such as gzip.",
    "SSL": "Check security_protocol and the ssl_* settings.",
    "SessionTimeout": "Keep session_timeout within the broker's limits.",
    "Fenced": "Another worker has taken this work over.",
}
NO_ANSWER = ("Timeout", "TimedOut", "Connection", "NotReady")


class _LastRefusal(logging.Handler):
    """kafka-python only logs why a broker turned it away, and then raises a bare timeout."""

    error: BaseException | None = None

    def emit(self, record: logging.LogRecord) -> None:
        if str(record.msg).startswith("Bootstrap connection") and isinstance(record.args, tuple):
            for error in record.args:
                if isinstance(error, BrokerResponseError) and not isinstance(error, RetriableError):
                    self.error = error
                elif "Handshake failed" in str(error):
                    self.error = ssl.SSLError()


# Its log goes nowhere else, since it can quote records.
_last_refusal = _LastRefusal()
logging.getLogger("kafka").addHandler(_last_refusal)
logging.getLogger("kafka").setLevel(logging.WARNING)
logging.getLogger("kafka").propagate = False


class _Network(KafkaNetClient):  # type: ignore[misc]
    def await_ready(self, node: Any, timeout_ms: int = 0) -> bool:
        """If this raises for a dead coordinator, the producer drops its request and waits for ever."""
        try:
            return bool(super().await_ready(node, min(timeout_ms, TRY_SECONDS * 1000)))
        except KafkaConnectionError:
            return False


def construct(kind: Any, **config: Any) -> Any:
    """A connected client. Left to itself, one that fails to connect leaks its thread and its sockets."""
    networks = []

    def network(**given: Any) -> Any:
        networks.append(_Network(**given))
        return networks[-1]

    _last_refusal.error = None
    try:
        return kind(kafka_client=network, **config)
    except BaseException as error:
        cause = _last_refusal.error
        for each in networks:
            with suppress(Exception):
                each.close()
        if isinstance(error, KafkaTimeoutError) and cause:
            raise cause from None
        raise


def within(seconds: float, call: Callable[[], T], stop: threading.Event | None = None) -> T:
    """Transaction and admin calls can block for ever. After a timeout, the client must be discarded."""
    outcome = in_thread(call, "kafka-call")
    deadline = time.monotonic() + seconds
    while not wait([outcome], min(seconds, 1)).done:
        if time.monotonic() >= deadline or (stop and stop.is_set()):
            raise TimeoutError
    return outcome.result()


def discard(client: Any) -> None:
    """Close a client in any state, within a few seconds."""
    with suppress(Exception):
        if isinstance(client, KafkaProducer):
            # `close` gives up half way while records are unsent, and would leave this thread retrying them.
            client._sender.force_close()
            client.close(timeout=0)
        elif isinstance(client, KafkaConsumer):
            within(3, lambda: client.close(autocommit=False, timeout_ms=2000))
        else:
            within(3, client.close)


class Cluster:
    def __init__(self, settings: Settings) -> None:
        self.name = f"Kafka at {settings.kafka}"
        self._hosts, self._connect_seconds = str(settings.kafka).split(","), settings.connect_timeout
        self._tokens = ClientCredentials(settings) if settings.sasl_mechanism == "OAUTHBEARER" else None
        self._compression = settings.compression
        self._common = {
            "client_id": "erisk-monitor",
            "request_timeout_ms": REQUEST_SECONDS * 1000,
            "reconnect_backoff_max_ms": 1000,
            "security_protocol": settings.security_protocol,
            "ssl_context": _tls(settings) if "SSL" in settings.security_protocol else None,
            "sasl_mechanism": settings.sasl_mechanism,
            "sasl_plain_username": settings.sasl_username,
            "sasl_plain_password": settings.sasl_password and settings.sasl_password.get_secret_value(),
            "sasl_oauth_token_provider": self._tokens,
        }
        self._for_records = self._common | {
            "allow_auto_create_topics": False,
            "metrics_enabled": False,
            # This is how a client learns that a silent broker's partitions have a new leader.
            "metadata_max_age_ms": 5000,
        }

    @contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Whatever a client raises is an outage, named by its kind alone: messages can quote records."""
        try:
            yield
        except MonitorError:
            raise
        except Exception as error:
            kind = type(error).__name__
            advice = next((text for word, text in ADVICE.items() if word in kind), None)
            if advice is None and any(word in kind for word in NO_ANSWER):
                kind, advice = "no broker answers", "Check that it runs, its address and security_protocol."
                if self._common["sasl_mechanism"]:
                    # If a refusal and the hang-up arrive together, the client sees only the latter.
                    advice += f" It may also have refused the login. {ADVICE['Authentication']}"
            raise OutageError("kafka", f"{self.name}: {kind}. {advice or 'See the broker log.'}") from None

    def admin(self) -> Any:
        return self._connect(KafkaAdminClient, **self._common)

    def consumer(self, **config: Any) -> Any:
        return self._connect(
            KafkaConsumer,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            **self._for_records,
            **config,
        )

    def producer(self, usual_codec: str = "none", **config: Any) -> Any:
        codec = self._compression or usual_codec
        return self._connect(
            KafkaProducer,
            compression_type=None if codec == "none" else codec,
            enable_idempotence=True,
            max_block_ms=REQUEST_SECONDS * 1000,
            batch_size=256 << 10,
            **self._for_records,
            **config,
        )

    def _connect(self, kind: Any, **config: Any) -> Any:
        # Credentials first: on the client's own thread, a failure to get them would look like a dead broker.
        if self._tokens:
            within(REQUEST_SECONDS, self._tokens.token)
        elif self._common["sasl_mechanism"] == "AWS_MSK_IAM":
            within(REQUEST_SECONDS, check_aws)

        def through(host: str, seconds: float) -> Any:
            return construct(
                kind, bootstrap_servers=host, bootstrap_timeout_ms=round(seconds * 1000), **config
            )

        # Given all the hosts, the client picks one at random, and a silent one takes all of its time.
        *firsts, last = hosts = self._hosts
        for failed, host in enumerate(firsts, 1):
            try:
                return through(host, min(TRY_SECONDS, self._connect_seconds))
            except KafkaTimeoutError:
                self._hosts = hosts[failed:] + hosts[:failed]
        return through(last, self._connect_seconds)


def _tls(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ssl_cafile)
        if settings.ssl_certfile:
            # With no password at all, OpenSSL would ask for one on the terminal.
            password = settings.ssl_password.get_secret_value() if settings.ssl_password else ""
            context.load_cert_chain(settings.ssl_certfile, settings.ssl_keyfile, password)
    except ssl.SSLError:
        raise MonitorError(
            "ssl_cafile, ssl_certfile or ssl_keyfile cannot be loaded. Give PEM files, "
            "and ssl_password if the key is encrypted."
        ) from None
    return context
