"""Labels on single answers, and judges' confidence."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("battles", sa.Column("reference", sa.Text()))
    op.add_column("votes", sa.Column("score", sa.Float()))
    op.add_column("votes", sa.Column("confidence", sa.Float()))
