"""Versions, tags and notes of runs, and replies that replace earlier ones."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("calls", sa.Column("replaces", sa.String()))
    op.create_index("ix_calls_replaces", "calls", ["replaces"])
    for column in (
        sa.Column("version", sa.String(), nullable=False, server_default=""),
        sa.Column("revision", sa.Text()),
        sa.Column("set_version", sa.String(), nullable=False, server_default=""),
        sa.Column("tags", sa.JSON(), nullable=False, server_default="[]"),
        sa.Column("note", sa.Text()),
        sa.Column("origin", sa.JSON(), nullable=False, server_default="{}"),
    ):
        op.add_column("runs", column)
