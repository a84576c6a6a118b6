"""Versions, tags and notes of runs, and replies that replace earlier ones."""

from collections import defaultdict

import sqlalchemy as sa
from alembic import op

from arena.store.columns import AnyText
from arena.store.encoding import digest

revision = "0006"
down_revision = "0005"

RUNS = sa.table(
    "runs",
    *map(sa.column, ("id", "kind", "source", "set_id", "created_at", "version", "set_version")),
    *(sa.column(name, AnyText()) for name in ("benchmark", "model")),
    *(sa.column(name, sa.JSON()) for name in ("identities", "options", "protocol")),
    sa.column("fresh", sa.Boolean()),
)
CALLS = sa.table(
    "calls",
    *map(sa.column, ("key", "run_id", "replaces")),
    sa.column("model", AnyText()),
    sa.column("request", sa.JSON()),
)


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
    op.add_column("question_sets", sa.Column("warnings", sa.JSON(), nullable=False, server_default="[]"))
    _give_versions(op.get_bind())
    _link_fresh_calls(op.get_bind())


def _give_versions(connection: sa.Connection) -> None:
    """A run's version is the identity that it called. A rescored one has that of its only possible source."""
    runs = connection.execute(sa.select(RUNS).order_by(RUNS.c.created_at)).all()
    asked: dict[tuple[str, str], set[str]] = defaultdict(set)
    for run in runs:
        version, earlier = "", asked[run.model, run.set_id]
        if run.source == "asked":
            earlier.add(version := run.identities.get(run.model, ""))
        elif run.source == "rescored" and run.protocol.get("answers") == "asked" and len(earlier) == 1:
            (version,) = earlier
        has_all = run.source != "rescored" and not (run.options.get("limit") or run.options.get("baselines"))
        set_version = run.set_id if has_all and run.benchmark != run.kind else ""
        found = sa.update(RUNS).where(RUNS.c.id == run.id)
        connection.execute(found.values(version=version, set_version=set_version))


def _link_fresh_calls(connection: sa.Connection) -> None:
    """Their replies become the ones that are reused, as those of later fresh runs are."""
    link = sa.update(CALLS).where(CALLS.c.key == sa.bindparam("own")).values(replaces=sa.bindparam("plain"))
    for run in connection.execute(sa.select(RUNS).where(RUNS.c.fresh)).all():
        links = []
        for call in connection.execute(sa.select(CALLS).where(CALLS.c.run_id == run.id)):
            same = [call.model, run.identities.get(call.model), call.request]
            if digest([*same, run.id]) == call.key:
                links.append({"own": call.key, "plain": digest([*same, ""])})
        if links:
            connection.execute(link, links)
