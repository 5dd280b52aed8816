"""Where each user's writings are in their feed, and their risk over k."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("monitor_users", sa.Column("trail", sa.LargeBinary))
    op.create_table(
        "monitor_citations",
        sa.Column("user_key", sa.LargeBinary, primary_key=True),
        sa.Column("alert", sa.Text, primary_key=True),
        sa.Column("entries", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "monitor_feeds",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("served_at", sa.Double, nullable=False),
    )
