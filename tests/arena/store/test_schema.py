import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text

from arena.errors import InputError, StoreUnavailable
from arena.store.database import Store
from arena.store.schema import metadata, migrate


def test_the_migrations_give_the_declared_tables(either_database, service):
    with service.store.transaction() as connection:
        metadata.drop_all(connection)
        connection.execute(text("DROP TABLE alembic_version"))
        migrate(connection)
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []


def test_a_newer_version_s_database_is_refused(service):
    with service.store.transaction() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(InputError, match="newer version"):
        Store()


def test_a_file_that_is_no_database_gets_a_plain_message(home):
    (home / "arena.db").write_text("Dear diary, " * 100)
    with pytest.raises(StoreUnavailable, match="not a database"):
        Store()
