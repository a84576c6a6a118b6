"""Live battles and voters' keys."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.alter_column("issued_battles", "attempt", new_column_name="rounds")
