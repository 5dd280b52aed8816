"""The receivers of webhooks, and what waits to be sent to each."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "monitor_receivers",
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("keeps_copies", sa.Boolean, nullable=False),
    )
    op.create_table(
        "monitor_deliveries",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
        sa.Column("receiver", sa.Text, nullable=False),
        sa.Column("queued_at", sa.Double, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False, server_default="0"),
        sa.Column("user_key", sa.LargeBinary, index=True),
        sa.Column("alert", sa.BigInteger),
        sa.Column("erasure", sa.LargeBinary),
        sa.Index("monitor_delivery_order", "receiver", "failures", "number"),
        sqlite_autoincrement=True,
    )
