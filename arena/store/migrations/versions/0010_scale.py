"""Imports that are stored bit by bit, and figures that are kept from one process to the next."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("battles", sa.Column("import_id", sa.String()))
    has_cost = sa.text("cost_a IS NOT NULL OR cost_b IS NOT NULL")
    op.create_index(
        "ix_battles_costed", "battles", ["pool"], sqlite_where=has_cost, postgresql_where=has_cost
    )
    op.create_table("unfinished_imports", sa.Column("id", sa.String(), primary_key=True))
    op.create_table(
        "kept_figures",
        sa.Column("key", sa.String(), primary_key=True),
        sa.Column("value", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
    )
