"""Every table, and the migrations that bring a database up to them."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text
from sqlmodel import SQLModel

from arena.errors import InputError
from arena.store import access, audits, calls, jobs, limits, live, runs, score_tables, studies, votes  # noqa: F401  (they declare the tables)

metadata = SQLModel.metadata
MIGRATIONS = Path(__file__).parent / "migrations"


def revisions() -> list[str]:
    """In order. Each file's name starts with its revision, which spares most commands importing Alembic."""
    return sorted(path.name.partition("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def current_revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.scalar(text("SELECT version_num FROM alembic_version"))


def upgrade(connection: Connection) -> None:
    if connection.dialect.name == "postgresql":  # replicas may start together; SQLite has one writer anyway
        connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('arena migrations'))"))
    found = current_revision(connection)
    if found not in (None, *revisions()):
        raise InputError("This database was made by a newer version of Arena. Upgrade Arena to open it.")
    if found:
        migrate(connection)
        return
    metadata.create_all(connection)  # a new database need not go through every older format
    connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32) PRIMARY KEY)"))
    connection.execute(text("INSERT INTO alembic_version VALUES (:newest)"), {"newest": revisions()[-1]})


def migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
