"""A row for each case, made from the alerts and verdicts so far, and the history of what reviewers do."""

import hashlib
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import orjson
import sqlalchemy as sa
from alembic import op
from xxhash import xxh3_64_digest

from monitor.service.store.migrations.versions.v0002_cases import HEADER, _pages

revision = "0007"
down_revision = "0006"

Record = dict[str, Any]
PLACE = "CASE status WHEN 'closed' THEN changed_at ELSE risk + 2 * acute END"
OF_USERS = sa.text("""
    SELECT a.user_key, number, raised_at, looked_at, answered_at, payload, state FROM monitor_alerts a
    LEFT JOIN monitor_users u ON u.user_key = a.user_key
    WHERE a.user_key BETWEEN :first AND :last ORDER BY a.user_key, number
""")


def upgrade() -> None:
    op.add_column("monitor_alerts", sa.Column("episode", sa.Integer))
    moments = ("waiting_since", "unseen_since", "acute_unseen_since", "looked_at", "claimed_at")
    cases = op.create_table(
        "monitor_cases",
        sa.Column("user_key", sa.LargeBinary, primary_key=True),
        sa.Column("episode", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("name", "status", "reason")),
        *(sa.Column(name, sa.Integer, nullable=False) for name in ("acute", "alert_count")),
        *(sa.Column(name, sa.Double, nullable=False) for name in ("risk", "opened_at", "changed_at")),
        *(sa.Column(name, sa.Text) for name in ("concern", "verdict", "reviewer")),
        *(sa.Column(name, sa.Double) for name in moments),
        sa.Column("place", sa.Double, sa.Computed(PLACE, persisted=True)),
        sa.Index("monitor_queue", "status", "place", "id"),
        sa.Index("monitor_queue_by_concern", "concern", "status", "place", "id"),
        sa.Index("monitor_queue_by_reviewer", "reviewer", "status", "place", "id"),
        sa.Index("monitor_cases_by_day", "opened_at", "verdict", "looked_at"),
    )
    op.create_table(
        "monitor_history",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("user_key", sa.LargeBinary, nullable=False, index=True),
        sa.Column("deed", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        *(sa.Column(name, sa.Text) for name in ("case_id", "reviewer", "route", "verdict", "other", "note")),
        sa.Index("monitor_history_by_reviewer", "reviewer", "number"),
    )
    store = op.get_bind()
    for page in _pages("SELECT DISTINCT user_key FROM monitor_alerts WHERE true", "user_key", b""):
        rows = store.execute(OF_USERS, {"first": page[0][0], "last": page[-1][0]}).all()
        if raised := list(_readable(rows)):
            episodes = [{"number": own["number"], "episode": own["episode"]} for own in raised]
            store.execute(
                sa.text("UPDATE monitor_alerts SET episode = :episode WHERE number = :number"), episodes
            )
            users = (list(own) for _, own in groupby(raised, lambda alert: alert["user_key"]))
            store.execute(cases.insert(), [case for own in users for case in _cases(own)])
    _carry_verdicts_over()


def _readable(rows: Sequence[Any]) -> Iterator[Record]:
    for row in rows:
        try:
            alert = orjson.loads(row.payload)
            found = {
                "episode": int(alert["episode"]),
                "risk": float(alert["risk"]),
                "user": str(alert["user"]),
            }
        except (TypeError, ValueError, KeyError):
            continue
        yield (
            row._asdict()
            | found
            | {"reason": alert.get("reason", "threshold"), "concern": alert.get("concern")}
        )


def _cases(raised: list[Record]) -> Iterator[Record]:
    """One user's. If their state is damaged, the last case is taken not to be over."""
    key, state = raised[-1]["user_key"], raised[-1]["state"]
    risk, present = 0.0, raised[-1]["episode"]
    if type(state) is bytes and xxh3_64_digest(state[:-8]) == state[-8:]:
        _, risk, _, present, *_ = HEADER.unpack_from(state)
    for episode in {alert["episode"] for alert in raised}:
        own, is_over = [alert for alert in raised if alert["episode"] == episode], episode < present
        waiting = [alert for alert in own if not (is_over or alert["answered_at"])]
        acute = [alert for alert in waiting if alert["reason"] == "acute"]
        answers = [alert["answered_at"] for alert in own if alert["answered_at"]]
        looks = [alert["looked_at"] for alert in own if alert["looked_at"]]
        yield {
            "user_key": key,
            "episode": episode,
            "id": hashlib.blake2b(b"%b:%d" % (key, episode), digest_size=12).hexdigest(),
            "name": own[-1]["user"],
            "status": "closed" if is_over else "open" if waiting else "watching",
            "acute": int(bool(acute)),
            "risk": own[-1]["risk"] if is_over or not risk else risk,
            "reason": own[-1]["reason"],
            "concern": next((alert["concern"] for alert in reversed(acute or own) if alert["concern"]), None),
            "alert_count": len(own),
            "opened_at": own[0]["raised_at"],
            "changed_at": max([own[-1]["raised_at"], *answers]),
            "waiting_since": waiting[0]["raised_at"] if waiting else None,
            "unseen_since": next((alert["raised_at"] for alert in waiting if not alert["looked_at"]), None),
            "acute_unseen_since": next(
                (alert["raised_at"] for alert in acute if not alert["looked_at"]), None
            ),
            "looked_at": min(looks + answers, default=None),
            "verdict": "no-risk" if is_over else "risk" if answers else None,
        }


def _carry_verdicts_over() -> None:
    """Only each user's latest verdict was kept, but a case that is over must have had `no-risk`."""
    # A case can also have been answered by a `no-risk` that a later alert superseded.
    op.execute("""
        UPDATE monitor_cases SET verdict = NULL WHERE verdict = 'risk' AND NOT EXISTS (
            SELECT 1 FROM monitor_verdicts WHERE user_key = monitor_cases.user_key AND at_risk
        )
    """)
    op.execute("""
        INSERT INTO monitor_history (user_key, case_id, deed, at, verdict)
        SELECT user_key, id, 'verdict', coalesce((
            SELECT max(answered_at) FROM monitor_alerts WHERE user_key = c.user_key AND episode = c.episode
        ), changed_at), verdict FROM monitor_cases c WHERE verdict IS NOT NULL ORDER BY changed_at
    """)
    op.execute("""
        INSERT INTO monitor_history (user_key, deed, at, verdict)
        SELECT user_key, 'verdict', sent_at, verdict FROM (
            SELECT user_key, sent_at, CASE WHEN at_risk THEN 'risk' ELSE 'no-risk' END AS verdict
            FROM monitor_verdicts
        ) v
        WHERE NOT EXISTS (SELECT 1 FROM monitor_history WHERE user_key = v.user_key AND verdict = v.verdict)
    """)
