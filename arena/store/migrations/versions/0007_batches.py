"""Calls that wait in a provider's batch."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("jobs", sa.Column("batch", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("jobs", sa.Column("notes", sa.JSON(), nullable=False, server_default="[]"))
    op.create_table(
        "batches",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("job_id", sa.String(), nullable=False, index=True),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("most_usd", sa.Float()),
        sa.Column("worker", sa.String(), nullable=False),
        sa.Column("sent_after", sa.String()),
        sa.Column("remote_id", sa.String()),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("cancelled", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("ended_at", sa.Float()),
    )
    op.create_table(
        "batch_calls",
        sa.Column("batch_id", sa.String(), sa.ForeignKey("batches.id"), primary_key=True),
        sa.Column("key", sa.String(), primary_key=True, index=True),
        sa.Column("purpose", sa.String(), nullable=False),
        sa.Column("run_id", sa.String()),
        sa.Column("replaces", sa.String()),
        sa.Column("request", sa.JSON(), nullable=False),
        sa.Column("sent", sa.JSON(), nullable=False),
    )
