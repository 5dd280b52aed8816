"""The service's settings, and the checks on them."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    FilePath,
    HttpUrl,
    InstanceOf,
    IPvAnyNetwork,
    SecretStr,
    field_validator,
    model_validator,
)

from monitor.policies.base import Policy
from monitor.policies.costs import Costs
from monitor.service.webhooks.settings import Secrets, Urls

PREFIX = "MONITOR_"
KAFKA_HTTP_PORT = 9464

_HOST = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:(?P<port>\d{1,5}))?")
LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
KafkaName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
_ANY_CASE = BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value)
_COMMAS = BeforeValidator(lambda value: value.replace(",", " ").split() if isinstance(value, str) else value)


def _pairs(advice: str, key: Callable[[str], str] = str) -> BeforeValidator:
    """Lets a table also be written as `a=b,c=d`, or as a list of such pairs."""

    def read(value: Any) -> Any:
        if not isinstance(value, str | list):
            return value
        pairs = [str(pair).split("=", 1) for pair in (value.split(",") if isinstance(value, str) else value)]
        if any(len(pair) != 2 for pair in pairs):
            raise ValueError(advice)
        return {key(name.strip()): given.strip() for name, given in pairs}

    return BeforeValidator(read)


Fields = Annotated[
    dict[str, str], _pairs("write each mapping as FIELD=PATH, such as user=account.id", str.lower)
]
Extensions = Annotated[dict[str, str], _pairs("write each as NAME=VALUE")]
Security = Annotated[Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], _ANY_CASE]
Mechanism = Annotated[
    Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"], _ANY_CASE
]


class Settings(Costs):
    """The fields' docstrings are the manual's reference of settings."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True, coerce_numbers_to_str=True)

    model: Path | None = None
    """A model file from `monitor train`, or `starter` for the built-in model."""
    trust_code: bool = False
    """Allow a model file that holds Python code. The code runs with your rights, so trust its source."""
    policy: str | InstanceOf[Policy] | None = None
    """The rule for when to alert, such as `budget@0.05`. Unset, it is the model's own."""
    acute: str | None = None
    """A file of phrases for the acute screen, or `off`. Unset, the built-in phrases are used."""
    fields: Fields = Field(default_factory=dict)
    """Where to find a writing's fields in your records, as a table or as `user=account.id,text=body`."""
    platform: str | None = None
    """The platform whose records to expect, such as `mastodon`, or `none`. Unset, the platform is recognised
    from each record's shape."""
    reset_evidence: bool = False
    """Accept a model whose features differ from the last one's. Each user's evidence then starts afresh, and
    workers that still run the old model stop with an error."""
    audit_share: float = Field(0, ge=0, le=1)
    """The share of new users to draw at random for review, whatever their risk."""
    learn_interval: float = Field(3, ge=0)
    """The shortest time between two learned versions of the model, in seconds."""

    store: SecretStr = SecretStr("sqlite:///monitor.db")
    """The path of an SQLite file, or an SQLAlchemy URL for SQLite or PostgreSQL. Options such as
    `?sslmode=verify-full` go in the URL. To follow a failover, list the servers, as in
    `postgresql://monitor@db1:5432,db2:5432/monitor?target_session_attrs=read-write`. A new PostgreSQL store
    needs the encoding UTF8 or SQL_ASCII. To move an older store out of another encoding, restore a dump into
    a UTF8 database."""
    retention_days: float | None = Field(None, gt=0)
    """Erase users who have written nothing for this many days. The service checks every hour and at the end
    of a file. A pause in serving counts only if it is at most a tenth of this period. The store remembers the
    value, which is 90 at first."""

    input: str | None = None
    """A JSON Lines file, a folder of them, or `-` for stdin, to read in place of `kafka`. The store keeps 8
    bytes for each line of a file, and a run takes an estimated 60 bytes of memory for each line of the file
    that it reads."""
    follow: bool = False
    """Keep reading `input` as it grows. Half a line at the end of a file waits for the rest."""
    kafka: str | None = None
    """The brokers, as `HOST:PORT,HOST:PORT`."""
    writings_topic: KafkaName = "writings"
    """The topic that writings are read from."""
    alerts_topic: KafkaName = "alerts"
    """The topic that alerts are published on."""
    verdicts_topic: KafkaName = "verdicts"
    """The topic that verdicts are read from."""
    share_alerts_topic: bool = False
    """Let a new store publish on a topic that has another store's alerts. Otherwise it refuses to start if it
    finds one in a partition's last 10,000 offsets, because it would read the feed from the beginning and
    raise every old alert again, also for erased users."""
    partitions: int = Field(12, ge=1, le=10_000)
    """How many partitions the writings topic gets, if it must be created. The other topics get one."""
    group: KafkaName = "erisk-monitor"
    """The prefix of the consumer group's name and of the transactional id. The rest comes from the store and
    the alerts topic, so a copy of a store has a group of its own. The group's offsets are only a copy for lag
    tools: changing them has no effect."""
    compression: Literal["none", "gzip", "snappy", "lz4", "zstd"] | None = None
    """How to compress what is sent to Kafka. Every codec can be read. Unset, it is `lz4` for `monitor
    publish` and `none` for alerts."""

    security_protocol: Security = "PLAINTEXT"
    """How to connect to the brokers."""
    ssl_cafile: FilePath | None = None
    """A PEM file of the certificate authorities that sign the brokers' certificates. Unset, the system's are
    used. Host names are always checked."""
    ssl_certfile: FilePath | None = None
    """A client certificate, in PEM."""
    ssl_keyfile: FilePath | None = None
    """The client certificate's key, in PEM."""
    ssl_password: SecretStr | None = None
    """The password of `ssl_keyfile`."""
    sasl_mechanism: Mechanism | None = None
    """How to log in to the brokers. `OAUTHBEARER` gets tokens from `sasl_token_url` by the client credentials
    grant, and has been tested only with unsigned tokens. `AWS_MSK_IAM` needs the `msk` extra and
    `AWS_DEFAULT_REGION`, finds credentials where botocore does, and has never been run against Amazon's
    brokers."""
    sasl_username: str | None = None
    """The name to log in with. For `OAUTHBEARER`, the client's id."""
    sasl_password: SecretStr | None = None
    """The password to log in with. For `OAUTHBEARER`, the client's secret."""
    sasl_token_url: HttpUrl | None = None
    """For `OAUTHBEARER`, the provider's token endpoint. It must be `https`, except on loopback. Its
    certificate is checked against the system's authorities and `ssl_cafile`."""
    sasl_scope: str | None = None
    """For `OAUTHBEARER`, the scope to ask for."""
    sasl_extensions: Extensions = Field(default_factory=dict)
    """For `OAUTHBEARER`, what the broker wants beside the token, as a table or `NAME=VALUE,NAME=VALUE`."""

    http_host: str = Field("127.0.0.1", min_length=1)
    """The address on which `/metrics`, `/healthz` and `/readyz` listen. They need no login."""
    http_port: int | None = Field(None, ge=0, le=65535)
    """The port of `/metrics`, `/healthz` and `/readyz`, or 0 for any free one. Unset, it is 9464 with `kafka`
    or `follow`, and otherwise they are not served."""

    desk: bool = False
    """Run the review desk beside the service."""
    desk_host: str = Field("127.0.0.1", min_length=1)
    """The address on which the desk listens."""
    desk_port: int = Field(8080, ge=0, le=65535)
    """The desk's port, or 0 for any free one."""
    desk_proxies: Annotated[list[IPvAnyNetwork], _COMMAS] = Field(default_factory=list)
    """The addresses or networks of the proxies in front of the desk, with commas between."""
    desk_sso_header: str | None = Field(None, pattern=r"^[A-Za-z0-9-]+$")
    """For single sign-on, the header in which `desk_proxies` name the reviewer. It turns passwords off."""
    desk_protocol: FilePath | None = None
    """A Markdown file with your protocol and crisis contacts, which the desk shows beside each case."""
    desk_session_hours: float = Field(8, gt=0, le=168)
    """A reviewer who does nothing for this many hours is logged out."""
    desk_url: HttpUrl | None = None
    """The desk's public address, for the links in webhooks. `serve --desk` defaults to its own."""

    webhooks: Annotated[Urls, _pairs("write each as NAME=URL")] = Field(default_factory=dict)
    """The receivers of signed webhooks, as a table or `NAME=URL,NAME=URL`."""
    slack_webhooks: Annotated[Urls, _pairs("write each as NAME=URL")] = Field(default_factory=dict)
    """The receivers of Slack-style notices, in the same form as `webhooks`."""
    webhook_secrets: Annotated[Secrets, _pairs("write each as NAME=SECRET")] = Field(default_factory=dict)
    """The secret that each of `webhooks` is signed with, as a table or `NAME=SECRET,NAME=SECRET`."""

    workers: int = Field(1, ge=1, le=256)
    """How many worker processes to run. More than one needs Kafka and PostgreSQL. They share one port, a
    probe passes only if it passes for all, and one that is killed is replaced."""
    cache_mb: float = Field(192, ge=0)
    """The megabytes that each worker may use to cache the ids of busy users' writings."""
    batch_size: int = Field(25_000, ge=1, le=1_000_000)
    """About the most records to store in one transaction. Slow batches shrink by themselves."""
    commit_interval: float = Field(0.1, ge=0, le=5)
    """How long a worker that has caught up gathers records before it stores them, in seconds."""
    session_timeout: float = Field(10, ge=1, le=300)
    """After this many seconds of silence from a worker, the others take over its work."""
    connect_timeout: float = Field(10, gt=0, le=300)
    """Seconds to wait for a broker's first answer."""

    @property
    def costs(self) -> Costs:
        return Costs(**self.model_dump(include=set(Costs.model_fields)))

    @property
    def mapping(self) -> str:
        """`fields` and `platform` as one string, by which the store notices that they have changed."""
        return str(sorted(self.fields.items())) + (self.platform or "")

    @property
    def receivers(self) -> dict[str, SecretStr]:
        """The URL of each webhook of either kind, by its name."""
        return self.webhooks | self.slack_webhooks

    @field_validator("desk_url")
    @classmethod
    def _check_desk_url(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and (url.username or url.password or url.query or url.fragment):
            raise ValueError("write it as https://HOST, with no login or query, since notices show it")
        return url

    @field_validator("sasl_token_url")
    @classmethod
    def _check_token_url(cls, url: HttpUrl | None) -> HttpUrl | None:
        if url and (url.username or url.password or not (url.scheme == "https" or url.host in LOOPBACK)):
            raise ValueError("write it with https://, since the secret is sent there, and with no login")
        return url

    @field_validator("desk_protocol")
    @classmethod
    def _check_protocol(cls, path: Path | None) -> Path | None:
        """Fail at the start, and not when a reviewer opens a case."""
        try:
            if path:
                path.read_text("utf-8")
        except UnicodeDecodeError:
            raise ValueError("the file is not UTF-8 text. Save it as UTF-8") from None
        return path

    @field_validator("kafka", mode="before")
    @classmethod
    def _read_hosts(cls, value: Any) -> Any:
        if value is None:
            return None
        hosts = [str(host).strip() for host in (value if isinstance(value, list) else str(value).split(","))]
        matches = [_HOST.fullmatch(host) for host in hosts]
        if not (matches and all(match and 0 < int(match["port"] or 9092) < 65536 for match in matches)):
            raise ValueError("write each broker as HOST:PORT, with commas between and no scheme or login")
        return ",".join(hosts)

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.writings_topic == self.alerts_topic:
            raise ValueError("writings_topic and alerts_topic name one topic. Give each its own")
        if self.verdicts_topic in (self.writings_topic, self.alerts_topic):
            raise ValueError("verdicts_topic names the topic of writings or of alerts. Give it its own")
        if any(network.prefixlen == 0 for network in self.desk_proxies):
            raise ValueError("desk_proxies would trust every address. Give only your proxy's")
        if self.desk_sso_header and not self.desk_proxies:
            raise ValueError("desk_sso_header needs desk_proxies, the addresses that may send it")
        if shared := self.webhooks.keys() & self.slack_webhooks.keys():
            raise ValueError(f"webhooks and slack_webhooks both have a {min(shared)}. Give each its own name")
        if unsigned := self.webhooks.keys() - self.webhook_secrets.keys():
            raise ValueError(f"the webhook {min(unsigned)} needs a secret in webhook_secrets, as NAME=SECRET")
        # Ignoring these would send health data in the clear, to the surprise of whoever set them.
        if "SSL" not in self.security_protocol and (self.ssl_cafile or self.ssl_certfile or self.ssl_keyfile):
            raise ValueError("the ssl_* settings need security_protocol SSL or SASL_SSL")
        login = (self.sasl_mechanism, self.sasl_username, self.sasl_password)
        if self.sasl_mechanism == "AWS_MSK_IAM":
            if self.security_protocol != "SASL_SSL" or self.sasl_username or self.sasl_password:
                raise ValueError("AWS_MSK_IAM needs security_protocol SASL_SSL, and no username or password")
        elif "SASL" in self.security_protocol and not all(login):
            raise ValueError("SASL needs sasl_mechanism, sasl_username and sasl_password")
        if "SASL" not in self.security_protocol and any(login):
            raise ValueError("the sasl_* settings need security_protocol SASL_SSL or SASL_PLAINTEXT")
        if self.sasl_mechanism == "OAUTHBEARER":
            if not self.sasl_token_url:
                raise ValueError("OAUTHBEARER needs sasl_token_url")
        elif self.sasl_token_url or self.sasl_scope or self.sasl_extensions:
            raise ValueError("sasl_token_url, sasl_scope and sasl_extensions need sasl_mechanism OAUTHBEARER")
        return self
