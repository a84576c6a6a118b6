"""One key for a battle; the versions of judges and of a battle's models; and ids for imports."""

import sqlalchemy as sa
from alembic import op

from arena.store.battle_key import battle_key
from arena.store.columns import AnyText

revision = "0004"
down_revision = "0003"

_ROWS_AT_ONCE = 2000


def upgrade() -> None:
    op.add_column("battles", sa.Column("key", sa.String(), nullable=False, server_default=""))
    for table, name in (
        ("battles", "version_a"),
        ("battles", "version_b"),
        ("votes", "judge_version"),
        ("votes", "import_id"),
        ("vote_imports", "import_id"),
    ):
        op.add_column(table, sa.Column(name, sa.String()))
    op.create_table(
        "imported_files",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("pool", AnyText(), nullable=False),
        sa.Column("file", AnyText(), nullable=False),
        sa.Column("votes", sa.BigInteger(), nullable=False),
        sa.Column("replaced", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
    )
    _count_by_version()
    _fill_keys()


def _count_by_version() -> None:
    op.execute("CREATE TABLE old_pair_counts AS SELECT * FROM pair_counts")
    op.drop_table("pair_counts")
    op.create_table(
        "pair_counts",
        sa.Column("pool", AnyText(), primary_key=True),
        sa.Column("judge", AnyText(), primary_key=True),
        sa.Column("judge_version", sa.String(), primary_key=True),
        sa.Column("excluded", sa.String(), primary_key=True),
        *(sa.Column(name, AnyText(), primary_key=True) for name in ("model_a", "model_b")),
        *(sa.Column(name, sa.String(), primary_key=True) for name in ("version_a", "version_b")),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("wins_a", "wins_b", "ties")),
        sa.Column("since", sa.Float(), nullable=False),
    )
    op.execute(
        "INSERT INTO pair_counts SELECT pool, judge, '', excluded, model_a, model_b, '', '', "
        "wins_a, wins_b, ties, 0 FROM old_pair_counts"
    )
    op.drop_table("old_pair_counts")


def _fill_keys() -> None:
    battles = sa.table(
        "battles",
        *(sa.column(name) for name in ("id", "key", "turn")),
        *(sa.column(name, AnyText) for name in ("model_a", "model_b", "question")),
        *(sa.column(f"{name}_{side}", sa.JSON) for name in ("style", "conversation") for side in "ab"),
    )
    connection, last = op.get_bind(), ""
    page = sa.select(battles).order_by(battles.c.id).limit(_ROWS_AT_ONCE)
    fill = sa.update(battles).where(battles.c.id == sa.bindparam("battle"))
    while rows := connection.execute(page.where(battles.c.id > last)).all():
        connection.execute(fill, [{"battle": row.id, "key": battle_key(row)} for row in rows])
        last = rows[-1].id
