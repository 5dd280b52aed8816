"""The tables as the newest migration leaves them. Times are Unix seconds by the service's clock."""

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
)
from sqlalchemy import UniqueConstraint as Unique

REVISION = "0008"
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

# One row for each model file: which version of it is in use, and how much of the log that has learned.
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

capacity = Table(
    "monitor_capacity",
    metadata,
    Column("base", Integer, primary_key=True, autoincrement=False),
    Column("state", LargeBinary, nullable=False),  # The controllers of `capacity@N`, as JSON.
)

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

scored = Table(
    "monitor_scored",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("progress", BigInteger, nullable=False),
    Column("first_offset", BigInteger, nullable=False),
    Column("model", Integer, nullable=False),
)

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

# The places of the writings that each alert cites.
citations = Table(
    "monitor_citations",
    metadata,
    Column("user_key", LargeBinary, primary_key=True),
    Column("alert", Text, primary_key=True),
    Column("entries", LargeBinary, nullable=False),
)

feeds = Table(
    "monitor_feeds",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("description", Text, nullable=False),
    Column("served_at", Double, nullable=False),
)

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

audits = Table(
    "monitor_audits",
    metadata,
    Column("user_key", LargeBinary, primary_key=True),
    Column("name", Text, nullable=False),
    Column("draw", Double, nullable=False),
)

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

seen_ids = Table(
    "monitor_seen_ids",
    metadata,
    Column("user_key", LargeBinary, primary_key=True),
    Column("slot", Integer, primary_key=True, autoincrement=False),
    Column("block", BigInteger, nullable=False),
    Column("digests", LargeBinary, nullable=False),
    sqlite_with_rowid=False,
)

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
    Index("monitor_queue_by_reviewer", "reviewer", "status", "place", "id"),
    Index("monitor_cases_by_day", "opened_at", "verdict", "looked_at"),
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

# The outbox's notices of erasure. Each is deleted once it is published.
notices = Table(
    "monitor_notices",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("payload", LargeBinary, nullable=False),
    sqlite_autoincrement=True,
)

receivers = Table(
    "monitor_receivers",
    metadata,
    Column("name", Text, primary_key=True),
    Column("keeps_copies", Boolean, nullable=False),  # Whether it gets whole alerts, and so erasures too.
)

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
    Index("monitor_delivery_order", "receiver", "failures", "number"),
    sqlite_autoincrement=True,
)

rejects = Table(
    "monitor_rejects",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("progress", BigInteger, nullable=False),
    Column("record_offset", BigInteger, nullable=False),
    Column("reason", Text, nullable=False),
    Column("rejected_at", Double, nullable=False),
)

counted_lines = Table(
    "monitor_counted_lines",
    metadata,
    Column("number", _Serial, primary_key=True),
    Column("progress", BigInteger, nullable=False),
    Column("digests", LargeBinary, nullable=False),
)

leases = Table(
    "monitor_leases",
    metadata,
    Column("role", Text, primary_key=True),
    Column("holder", Text, nullable=False),
    Column("expires_at", Double, nullable=False),
)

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

tokens = Table(
    "monitor_tokens",
    metadata,
    Column("folded_name", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("admin", Boolean, nullable=False),
    Column("added_at", Double, nullable=False),
    Column("digest", LargeBinary, nullable=False, unique=True),
)

sessions = Table(
    "monitor_sessions",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("stamp", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("used_at", Double, nullable=False),
)

login_tries = Table(
    "monitor_login_tries",
    metadata,
    Column("counter", LargeBinary, primary_key=True),
    Column("attempt", Text, primary_key=True),
    Column("tried_at", Double, nullable=False),
)
