"""The tables as the newest migration leaves them. Times are Unix seconds by the service's clock.

The docstring under each table goes into the manual's reference, for whoever must account for personal data.
"""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Computed,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
)
from sqlalchemy import UniqueConstraint as Unique

REVISION = "0009"
VERSION_TABLE = "monitor_schema"

# SQLite numbers rows by itself only in a column that is spelled INTEGER.
_Serial = BigInteger().with_variant(Integer, "sqlite")

metadata = MetaData()

identity = Table(
    "monitor_store",
    metadata,
    Column("id", Text, primary_key=True),
    Column("secret", LargeBinary, nullable=False),
    Column("state_schema", Integer, nullable=False),
    Column("retention_days", Double, nullable=False),
    Column("space", Text),  # The feature space that workers must write evidence in.
    Column("base", Integer),  # The model file that was last served.
    Column("watched", Double, nullable=False, server_default="0"),  # The reading of the watch clock.
    Column("watched_at", Double),
)
"""The store's id and settings, and the key with which users' ids are hashed. Kept until the store is
deleted."""

models = Table(
    "monitor_models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("version", Text, nullable=False, unique=True),
    Column("space", Text, nullable=False),
    Column("added_at", Double, nullable=False),
    Column("content", LargeBinary, nullable=False),
    Column("base", Integer),  # For a learned version, the model file that it began from.
    Column("replaced", Integer),  # And the version that was in use before it.
    Column("remark", Text, nullable=False),
    Column("prunable", Boolean),  # Only a learned version that no user's row refers to is.
)
"""Every model file that has served, and recent learned versions. The vocabulary comes from the training
users' writings, and learned weights from reviewed users'. Model files stay, and an old learned version is
dropped within 30 days while learning goes on."""

lines = Table(
    "monitor_lines",
    metadata,
    Column("base", Integer, primary_key=True, autoincrement=False),
    Column("serving", Integer, nullable=False),
    Column("paused", Boolean, nullable=False),
    Column("turn", BigInteger, nullable=False),
    Column("tried_at", Double, nullable=False),
    Column("remark", Text, nullable=False),
    Column("last_example", BigInteger, nullable=False),
    Column("examples", BigInteger, nullable=False),
    Column("stamp", BigInteger, nullable=False),
    Column("budget", Double),  # That of the policy under which it was last served.
)
"""For each model file, which version of it is in use and how much that has learned. Kept until the store is
deleted."""

capacity = Table(
    "monitor_capacity",
    metadata,
    Column("base", Integer, primary_key=True, autoincrement=False),
    Column("state", LargeBinary, nullable=False),  # The controllers of `capacity@N`, as JSON.
)
"""The threshold and the counts of `capacity@N`, and the times of the last few writings, with no user. Kept
until the store is deleted."""

progress = Table(
    "monitor_progress",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("source", Text, nullable=False),
    Column("part", Integer, nullable=False),
    Column("next_offset", BigInteger, nullable=False),
    Column("checkpoint", Text),  # For a file: the checksum of what was read.
    Column("model", Integer),  # The version that last scored it.
    Unique("source", "part"),
)
"""How far each partition or file has been read. Kept until the store is deleted."""

scored = Table(
    "monitor_scored",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("progress", BigInteger, nullable=False),
    Column("first_offset", BigInteger, nullable=False),
    Column("model", Integer, nullable=False),
)
"""Which version of the model scored which offsets. Kept until the store is deleted."""

# `last_seen` has no index, which every commit would have to rewrite to spare an hourly scan.
users = Table(
    "monitor_users",
    metadata,
    Column("user_key", LargeBinary, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("forgotten_at", Double),
    Column("last_seen", Double),  # Null, like the columns after it, in a bare tombstone.
    Column("model", Integer),
    Column("state", LargeBinary),
    Column("follow_until", BigInteger),  # The last k to learn from, for a user who has a verdict.
    Column("last_watched", Double),  # `last_seen` by the watch clock.
    Column("excluded", Boolean),  # True while the user has opted out.
    Column("trail", LargeBinary),  # The risk over k, and the places of the latest and the cited writings.
)
"""Under a keyed hash of the user's id: their risk over k, when they last wrote, and fading counts of their
terms, which the stored model can turn back into words. Also the ids, **links** and places in the feed of
their weightiest writings, the places of their latest, and the kind of their latest acute statement. A link
may name the user. Kept until the user is erased. After `forget` or `exclude`, the hash and the time of
erasure stay."""

citations = Table(
    "monitor_citations",
    metadata,
    Column("user_key", LargeBinary, primary_key=True),
    Column("alert", Text, primary_key=True),
    Column("entries", LargeBinary, nullable=False),
)
"""The places in the feed of cited writings, and of their edits. Kept until the user is erased."""

feeds = Table(
    "monitor_feeds",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("description", Text, nullable=False),
    Column("served_at", Double, nullable=False),
)
"""The brokers or the folder that each feed came from, and its field mapping, with no login or file name. Kept
until the store is deleted."""

verdicts = Table(
    "monitor_verdicts",
    metadata,
    Column("user_key", LargeBinary, primary_key=True),
    Column("revision", BigInteger, nullable=False),
    Column("at_risk", Boolean, nullable=False),
    Column("model", Integer, nullable=False),
    Column("sent_at", Double, nullable=False),
    Column("state", LargeBinary, nullable=False),
)
"""The latest verdict on a user, with their evidence as it then stood. Kept until the user is erased."""

audits = Table(
    "monitor_audits",
    metadata,
    Column("user_key", LargeBinary, primary_key=True),
    Column("name", Text, nullable=False),
    Column("draw", Double, nullable=False),
)
"""**The id in the clear** of each user in the audit sample, which is off by default. Kept until the user is
erased."""

# A number is never used twice, so that the trainer can tell when the log has changed behind it.
examples = Table(
    "monitor_examples",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("user_key", LargeBinary, nullable=False, index=True),
    Column("at_risk", Boolean),
    Column("model", Integer, nullable=False),
    Column("features", LargeBinary, nullable=False),
    Column("stamp", BigInteger, nullable=False, server_default="0"),
    Index("monitor_example_stamps", "number", "stamp"),
    sqlite_autoincrement=True,
)
"""What the model learns from: the evidence at each verdict, and the hashed terms of up to 128 later writings.
With the stored model, **much of a short writing can be pieced together** from them. Kept until the user is
erased."""

seen_ids = Table(
    "monitor_seen_ids",
    metadata,
    Column("user_key", LargeBinary, primary_key=True),
    Column("slot", Integer, primary_key=True, autoincrement=False),
    Column("block", BigInteger, nullable=False),
    Column("digests", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)
"""A hash of each writing's id and text, with its weight. Kept until the user is erased. A deleted account's
hashes stay, with no weights, until they expire, so that its history cannot count again."""

# The relay marks alerts by number, so a forgotten alert's number must never be given to another.
alerts = Table(
    "monitor_alerts",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("user_key", LargeBinary, nullable=False, index=True),
    Column("arrived_at", Double, nullable=False),
    Column("raised_at", Double, nullable=False),
    Column("relayed_at", Double),
    Column("payload", LargeBinary, nullable=False),
    Column("looked_at", Double),  # When a reviewer was first shown it.
    Column("answered_at", Double),  # When the first verdict on it was sent, or it was marked as handled.
    Column("episode", Integer),
    sqlite_autoincrement=True,
)
"""Each alert, with **the user's id in the clear**, the risk, the ids and links of writings, and up to ten
terms. Kept until the user is erased."""
in_outbox = alerts.c.relayed_at.is_(None)
Index("monitor_outbox", alerts.c.number, sqlite_where=in_outbox, postgresql_where=in_outbox)

cases = Table(
    "monitor_cases",
    metadata,
    Column("user_key", LargeBinary, primary_key=True),
    Column("episode", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False, unique=True),
    Column("name", Text, nullable=False),  # The user's id.
    Column("status", Text, nullable=False),
    Column("reason", Text, nullable=False),
    Column("acute", Integer, nullable=False),  # 1 while an acute alert is unanswered, else 0.
    Column("alert_count", Integer, nullable=False),
    Column("risk", Double, nullable=False),
    Column("opened_at", Double, nullable=False),
    Column("changed_at", Double, nullable=False),  # At its latest alert or decision.
    Column("concern", Text),
    Column("verdict", Text),
    Column("reviewer", Text),  # Who has claimed it, or with no `claimed_at`, who last decided on it.
    Column("waiting_since", Double),  # When its oldest unanswered alert was raised.
    Column("unseen_since", Double),  # Likewise, of those that no one has looked at.
    Column("acute_unseen_since", Double),  # And of the acute ones among those.
    Column("looked_at", Double),  # The first look, or decision.
    Column("claimed_at", Double),  # When the claim was last renewed.
    # Where it stands among the cases of its status, highest first.
    Column(
        "place", Double, Computed("CASE status WHEN 'closed' THEN changed_at ELSE risk + 2 * acute END", True)
    ),
    Index("monitor_queue", "status", "place", "id"),
    Index("monitor_queue_by_concern", "concern", "status", "place", "id"),
    Index("monitor_cases_by_day", "opened_at", "verdict", "looked_at"),
)
"""Each case, with **the user's id in the clear**, its status, concern, risk, times, verdict and reviewer.
Kept until the user is erased."""
_has_reviewer = cases.c.reviewer.is_not(None)
Index(
    "monitor_queue_by_reviewer",
    *cases.c["reviewer", "status", "place", "id"],
    sqlite_where=_has_reviewer,
    postgresql_where=_has_reviewer,
)

history = Table(
    "monitor_history",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("user_key", LargeBinary, nullable=False, index=True),
    Column("deed", Text, nullable=False),
    Column("at", Double, nullable=False),
    Column("case_id", Text),
    Column("reviewer", Text),
    Column("route", Text),
    Column("verdict", Text),
    Column("other", Text),  # The reviewer to whom a case was handed, or from whom it was taken.
    Column("note", Text),
    Index("monitor_history_by_reviewer", "reviewer", "number"),
)
"""Who looked at a user and when, each claim and decision with its author, and **reviewers' notes as they
typed them**. Kept until the user is erased. Also who listed cases, which is kept for the retention period."""

notices = Table(
    "monitor_notices",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("payload", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)
"""Notices of erasure: a hash of the user's id, the time, the reason and, with Kafka, the ids of their alerts.
Kept until they are published on Kafka."""

receivers = Table(
    "monitor_receivers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("keeps_copies", Boolean, nullable=False),  # Whether it gets whole alerts, and so erasures too.
)
"""Each webhook's name, with no URL or secret. Kept until you remove it."""

# The webhooks' outbox. A row has an alert's number and its user, or else a notice of erasure.
deliveries = Table(
    "monitor_deliveries",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("receiver", Text, nullable=False),
    Column("queued_at", Double, nullable=False),
    Column("failures", Integer, nullable=False, server_default="0"),
    Column("user_key", LargeBinary, index=True),
    Column("alert", BigInteger),
    Column("erasure", LargeBinary),
    # True for an acute alert, and for its user's other alerts in the same batch.
    Column("acute", Boolean, nullable=False, server_default=false()),
    Index("monitor_delivery_order", "receiver", "acute", "failures", "number"),
    sqlite_autoincrement=True,
)
"""Which alerts wait for which webhook, and notices of erasure with the ids of the user's alerts. Kept until
they are delivered, or the alert is erased."""

rejects = Table(
    "monitor_rejects",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("progress", BigInteger, nullable=False),
    Column("record_offset", BigInteger, nullable=False),
    Column("reason", Text, nullable=False),
    Column("rejected_at", Double, nullable=False),
)
"""A bad record's position and reason, and nothing from the record. The latest 100,000 are kept."""

counted_lines = Table(
    "monitor_counted_lines",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("progress", BigInteger, nullable=False),
    Column("digests", LargeBinary, nullable=False),
)
"""A keyed hash of each line that was read from a file, with no link to its user. It stops an old file from
bringing an erased user back. Whoever has the store and a line can tell that it was read. Kept until the store
is deleted, or the file leaves a folder that is served."""

leases = Table(
    "monitor_leases",
    metadata,
    Column("role", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)
"""Which worker has which role, such as publishing alerts. Kept until another takes over."""

reviewers = Table(
    "monitor_reviewers",
    metadata,
    Column("folded_name", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("admin", Boolean, nullable=False),
    Column("added_at", Double, nullable=False),
    Column("password_hash", Text, nullable=False),
    Column("stamp", Text, nullable=False),  # Drawn anew with each password. Sessions end when it changes.
)
"""Reviewers' names and roles, with hashes of their passwords. Kept until you remove them."""

tokens = Table(
    "monitor_tokens",
    metadata,
    Column("folded_name", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("admin", Boolean, nullable=False),
    Column("added_at", Double, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),
)
"""API tokens' names and roles, with hashes of the tokens. Kept until you remove them."""

sessions = Table(
    "monitor_sessions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("used_at", Double, nullable=False),
)
"""Who is logged in to the desk. An expired session is dropped at a later login."""

login_tries = Table(
    "monitor_login_tries",
    metadata,
    Column("counter", LargeBinary, primary_key=True),
    Column("attempt", Text, primary_key=True),
    Column("tried_at", Double, nullable=False),
)
"""Keyed hashes of the names and addresses of failed logins. Expired ones are dropped at a later login."""
