"""Acute alerts get a lane of their own in the webhooks' outbox, and one index of cases gets smaller."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column(
        "monitor_deliveries", sa.Column("acute", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.drop_index("monitor_delivery_order")
    op.create_index(
        "monitor_delivery_order", "monitor_deliveries", ["receiver", "acute", "failures", "number"]
    )
    op.drop_index("monitor_queue_by_reviewer")
    has_reviewer = sa.text("reviewer IS NOT NULL")
    op.create_index(
        "monitor_queue_by_reviewer",
        "monitor_cases",
        ["reviewer", "status", "place", "id"],
        sqlite_where=has_reviewer,
        postgresql_where=has_reviewer,
    )
