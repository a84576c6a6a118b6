"""Jobs of every kind. Each run gets a job with the same id, which takes over its state."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

MOVED = ("budget_id", "status", "queue", "halted", "error", "started_at", "finished_at")


def upgrade() -> None:
    op.create_table(
        "jobs",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.String(), nullable=False, index=True),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("identities", sa.JSON(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("budget_id", sa.String(), sa.ForeignKey("budgets.id")),
        sa.Column("status", sa.String(), nullable=False, index=True),
        sa.Column("queue", sa.String(), nullable=False),
        sa.Column("halted", sa.String()),
        sa.Column("error", sa.Text()),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("started_at", sa.Float(), nullable=False),
        sa.Column("done_at_start", sa.Integer(), nullable=False),
        sa.Column("finished_at", sa.Float()),
    )
    op.create_table(
        "steps",
        sa.Column("job_id", sa.String(), sa.ForeignKey("jobs.id"), primary_key=True),
        sa.Column("position", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("task", sa.JSON(), nullable=False),
        sa.Column("outcome", sa.String()),
        sa.Column("result", sa.JSON(), nullable=False),
    )
    same = ", ".join(("id", "fingerprint", "identities", "created_at", *MOVED))
    op.execute(
        f"INSERT INTO jobs (kind, title, settings, done_at_start, size, {same}) "
        "SELECT 'run', model || ' on ' || benchmark, '{}', 0, "
        f"CASE WHEN source = 'judgments' THEN 0 ELSE questions END, {same} FROM runs"
    )
    op.drop_table("shards")
    op.alter_column("idempotency_keys", "run_ids", new_column_name="job_ids")
    op.add_column("runs", sa.Column("job_id", sa.String()))
    op.execute("UPDATE runs SET job_id = id")
    op.drop_index("ix_runs_status", "runs")
    op.drop_index("ix_runs_fingerprint", "runs")
    # SQLite makes the table anew, and the results point at nothing in between.
    is_sqlite = op.get_bind().dialect.name == "sqlite"
    if is_sqlite:
        op.execute("PRAGMA defer_foreign_keys = ON")
    with op.batch_alter_table("runs") as runs:
        runs.drop_constraint("fk_runs_budget_id", type_="foreignkey")
        for column in MOVED:
            runs.drop_column(column)
        runs.alter_column("job_id", nullable=False)
        runs.create_foreign_key("fk_runs_job_id", "jobs", ["job_id"], ["id"])
    if is_sqlite:
        op.execute("PRAGMA defer_foreign_keys = OFF")
    op.create_index("ix_runs_job_id", "runs", ["job_id"])
