"""Versions of runs, and replies that replace earlier ones."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("calls", sa.Column("replaces", sa.String()))
    op.create_index("ix_calls_replaces", "calls", ["replaces"])
