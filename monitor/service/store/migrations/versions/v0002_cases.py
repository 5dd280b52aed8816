"""Cases, checksums on states, the clock of watched time, the digests of files' lines, and opt-outs."""

import struct
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import op
from xxhash import xxh3_64_digest

revision = "0002"
down_revision = "0001"

# The layouts are repeated here, since this migration must go on writing them when the code has moved on.
OLD_HEADER, HEADER, CASE = struct.Struct("<QdQI?I"), struct.Struct("<QdQIBHHHI"), struct.Struct("<QddQdd")
ID_BLOCK = 64
PAGE = 2000


def upgrade() -> None:
    # Workers of the last release would misread the new states. They name this column, and so stop instead.
    op.execute("ALTER TABLE monitor_users RENAME COLUMN newest_ids TO moved_ids")
    op.add_column("monitor_users", sa.Column("last_watched", sa.Double))
    op.add_column("monitor_users", sa.Column("excluded", sa.Boolean))
    op.add_column("monitor_alerts", sa.Column("looked_at", sa.Double))
    op.add_column("monitor_alerts", sa.Column("answered_at", sa.Double))
    op.add_column("monitor_store", sa.Column("watched", sa.Double, nullable=False, server_default="0"))
    op.add_column("monitor_store", sa.Column("watched_at", sa.Double))
    op.create_table(
        "monitor_counted_lines",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("progress", sa.BigInteger, nullable=False),
        sa.Column("digests", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "monitor_notices",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("payload", sa.LargeBinary, nullable=False),
        sqlite_autoincrement=True,
    )
    _convert_states("monitor_users", "moved_ids", ", last_watched = last_seen, moved_ids = NULL")
    _convert_states("monitor_verdicts", "NULL", "")
    op.execute("ALTER TABLE monitor_users DROP COLUMN moved_ids")
    _add_reasons_in_outbox()
    op.execute(
        "UPDATE monitor_store SET state_schema = 2, watched_at = (SELECT max(last_seen) FROM monitor_users)"
    )
    op.execute("UPDATE monitor_store SET watched = coalesce(watched_at, 0)")
    op.execute("""
        UPDATE monitor_alerts SET answered_at = (
            SELECT sent_at FROM monitor_verdicts
            WHERE user_key = monitor_alerts.user_key AND sent_at >= raised_at
        ) WHERE user_key IN (SELECT user_key FROM monitor_verdicts)
    """)


def _convert_states(table: str, recent_ids: str, more_changes: str) -> None:
    change = sa.text(f"UPDATE {table} SET state = :state {more_changes} WHERE user_key = :key")
    raised = sa.text("SELECT user_key, payload FROM monitor_alerts WHERE user_key IN :keys ORDER BY number")
    raised = raised.bindparams(sa.bindparam("keys", expanding=True))
    for page in _pages(
        f"SELECT user_key, state, {recent_ids} FROM {table} WHERE state IS NOT NULL", "user_key", b""
    ):
        alerts: dict[bytes, list[bytes]] = {}
        for key, payload in op.get_bind().execute(raised, {"keys": [row[0] for row in page]}):
            alerts.setdefault(key, []).append(payload)
        rows = [
            {"key": key, "state": _converted(old, ids or b"", alerts.get(key, []))} for key, old, ids in page
        ]
        op.get_bind().execute(change, rows)


def _converted(old: bytes, recent_ids: bytes, payloads: list[bytes]) -> bytes:
    try:
        k, risk, ids_counted, episode, alerted, cited_size = OLD_HEADER.unpack_from(old)
        evidence_at = OLD_HEADER.size + cited_size
        cited = [[*own, None] for own in orjson.loads(old[OLD_HEADER.size : evidence_at])]
        case = b""
        if alerted:
            *_, alert = (own for own in map(orjson.loads, payloads) if own["episode"] == episode)
            odds = alert["risk"] / max(1 - alert["risk"], 1e-15)
            written_at = datetime.fromisoformat(time).timestamp() if (time := alert["writing_time"]) else 0
            case = CASE.pack(alert["k"], odds, alert["threshold"], 0, 0, written_at)
    except (struct.error, TypeError, ValueError, KeyError):
        # With no checksum it stays a damaged state, which the service sets aside.
        return old
    varied = orjson.dumps([None, 0.0, None, 0, cited])
    header = HEADER.pack(
        k, risk, ids_counted // ID_BLOCK, episode, len(case), len(recent_ids), 0, 0, len(varied)
    )
    body = header + case + recent_ids + varied + old[evidence_at:]
    return body + xxh3_64_digest(body)


def _add_reasons_in_outbox() -> None:
    """The relay sends a payload as it is, and readers may go by the reason."""
    change = sa.text("UPDATE monitor_alerts SET payload = :payload WHERE number = :number")
    for page in _pages("SELECT number, payload FROM monitor_alerts WHERE relayed_at IS NULL", "number", 0):
        rows = [{"number": number, "payload": b'{"reason":"threshold",' + old[1:]} for number, old in page]
        op.get_bind().execute(change, rows)


def _pages(query: str, key: str, last: bytes | int) -> Iterator[Sequence[Any]]:
    """`key` is the query's first column."""
    paged = sa.text(f"{query} AND {key} > :last ORDER BY {key} LIMIT {PAGE}")
    while page := op.get_bind().execute(paged, {"last": last}).all():
        yield page
        last = page[-1][0]
