"""Studies."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "studies",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("fingerprint", sa.String(), nullable=False),
        sa.Column("job_id", sa.String(), nullable=False),
        sa.Column("benchmark", sa.Text(), nullable=False),
        sa.Column("question", sa.Text(), nullable=False),
        sa.Column("scale", sa.String(), nullable=False),
        sa.Column("raters", sa.Integer(), nullable=False),
        sa.Column("hold_minutes", sa.Float(), nullable=False),
        sa.Column("invited_only", sa.Boolean(), nullable=False),
        sa.Column("prompts", sa.Integer(), nullable=False),
        sa.Column("models", sa.JSON(), nullable=False),
        sa.Column("tasks", sa.JSON()),
        sa.Column("warnings", sa.JSON(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("closed_at", sa.Float()),
    )
    op.create_table(
        "study_prompts",
        sa.Column("study", sa.Text(), sa.ForeignKey("studies.name"), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True),
        sa.Column("item_id", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("category", sa.Text()),
        sa.Column("answers", sa.JSON(), nullable=False),
    )
    op.create_table(
        "invitations",
        sa.Column("key_id", sa.String(), sa.ForeignKey("api_key.id"), primary_key=True),
        sa.Column("study", sa.Text(), sa.ForeignKey("studies.name"), nullable=False),
        sa.Column("rater", sa.Text(), nullable=False),
    )
    op.create_table(
        "assignments",
        sa.Column(
            "id", sa.String(), sa.ForeignKey("issued_battles.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("study", sa.Text(), sa.ForeignKey("studies.name"), nullable=False),
        sa.Column("task", sa.Integer(), nullable=False),
        sa.Column("seat", sa.Integer()),
        sa.Column("voter", sa.String(), nullable=False),
        sa.Column("held_until", sa.Float(), nullable=False),
        sa.Column("shown_at", sa.Float(), nullable=False),
        sa.Column("skipped", sa.Boolean(), nullable=False),
        sa.Column("vote_id", sa.Integer(), sa.ForeignKey("votes.id", ondelete="SET NULL"), index=True),
        sa.Column("seconds", sa.Float()),
        sa.Column("comment", sa.Text()),
        sa.UniqueConstraint("study", "task", "seat"),
        sa.UniqueConstraint("study", "voter", "task"),
    )
