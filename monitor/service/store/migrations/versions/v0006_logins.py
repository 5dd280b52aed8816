"""Who may use the desk and its API."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    _create_accounts(
        "monitor_reviewers",
        sa.Column("password_hash", sa.Text, nullable=False),
        sa.Column("stamp", sa.Text, nullable=False),
    )
    _create_accounts("monitor_tokens", sa.Column("digest", sa.LargeBinary, nullable=False, unique=True))
    op.create_table(
        "monitor_sessions",
        sa.Column("digest", sa.LargeBinary, primary_key=True),
        sa.Column("stamp", sa.Text, nullable=False),
        sa.Column("started_at", sa.Double, nullable=False),
        sa.Column("used_at", sa.Double, nullable=False),
    )
    op.create_table(
        "monitor_login_tries",
        sa.Column("counter", sa.LargeBinary, primary_key=True),
        sa.Column("attempt", sa.Text, primary_key=True),
        sa.Column("tried_at", sa.Double, nullable=False),
    )


def _create_accounts(table: str, *secret: sa.schema.SchemaItem) -> None:
    op.create_table(
        table,
        sa.Column("folded_name", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("admin", sa.Boolean, nullable=False),
        sa.Column("added_at", sa.Double, nullable=False),
        *secret,
    )
