"""A log of examples in place of the terms that were kept by user and k."""

import sqlalchemy as sa
from alembic import op
from xxhash import xxh3_64_digest

from monitor.service.store.migrations.versions.v0002_cases import HEADER

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    examples = op.create_table(
        "monitor_examples",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("user_key", sa.LargeBinary, nullable=False, index=True),
        sa.Column("at_risk", sa.Boolean),
        sa.Column("model", sa.Integer, nullable=False),
        sa.Column("features", sa.LargeBinary, nullable=False),
        sa.Column("stamp", sa.BigInteger, nullable=False, server_default="0"),
        sa.Index("monitor_example_stamps", "number", "stamp"),
        sqlite_autoincrement=True,
    )
    store = op.get_bind()
    verdicts = sa.text(
        "SELECT user_key, at_risk, model, state FROM monitor_verdicts ORDER BY sent_at, user_key"
    )
    later = sa.text("SELECT model, terms FROM monitor_sketches WHERE user_key = :key AND k > :k ORDER BY k")
    for key, at_risk, model, state in store.execute(verdicts).all():
        k, evidence = _k_and_evidence(state)
        rows: list[tuple[bool | None, int, bytes]] = [(bool(at_risk), model, evidence)]
        # The first four bytes were the starter's signs.
        rows += [(None, own, terms[4:]) for own, terms in store.execute(later, {"key": key, "k": k})]
        names = ("at_risk", "model", "features")
        store.execute(examples.insert(), [dict(zip(names, row, strict=True), user_key=key) for row in rows])
    op.drop_table("monitor_sketches")
    op.execute("""
        UPDATE monitor_users SET follow_until = NULL
        WHERE follow_until IS NOT NULL AND user_key NOT IN (SELECT user_key FROM monitor_verdicts)
    """)

    op.add_column("monitor_models", sa.Column("prunable", sa.Boolean))
    op.add_column("monitor_lines", sa.Column("budget", sa.Double))
    for old, new in ("verdicts", "last_example"), ("sketches", "examples"):
        op.execute(f"ALTER TABLE monitor_lines RENAME COLUMN {old} TO {new}")
    # A learned version stays in use until there is something new to learn.
    op.execute("""
        UPDATE monitor_lines SET (last_example, examples, stamp) = (
            SELECT coalesce(max(number), 0), count(*), 0
            FROM monitor_examples WHERE serving != base
        )
    """)


def _k_and_evidence(state: bytes) -> tuple[int, bytes]:
    body = state[:-8]
    if type(body) is not bytes or xxh3_64_digest(body) != state[-8:]:
        return 0, b""
    k, _, _, _, *sizes = HEADER.unpack_from(body)
    return k, body[HEADER.size + sum(sizes) :]
