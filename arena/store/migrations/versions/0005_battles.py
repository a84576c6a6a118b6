"""Live battles and voters' keys."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.alter_column("issued_battles", "attempt", new_column_name="rounds")
    for column in (
        sa.Column("touched_at", sa.Float(), nullable=False, server_default="0"),
        sa.Column("abandoned", sa.Boolean(), nullable=False, server_default=sa.false()),
        sa.Column("version_a", sa.String()),
        sa.Column("version_b", sa.String()),
        sa.Column("failure", sa.Text()),
        sa.Column("unanswered", sa.Text()),
    ):
        op.add_column("issued_battles", column)
    op.execute("UPDATE issued_battles SET touched_at = created_at")

    op.add_column("api_key", sa.Column("one_voter", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("charges", sa.Column("key_id", sa.String()))
    op.create_index("ix_charges_key_id_created_at", "charges", ["key_id", "created_at"])
