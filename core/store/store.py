"""This module opens the store, brings its tables up to date, and provides its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import event
from sqlalchemy.exc import ArgumentError, DBAPIError

from ..model.errors import BesomError, Refused
from ..model.schema import STORE_SCHEMA
from . import tables

_MIGRATIONS = Path(__file__).parent / "migrations"
_POSTGRESQL_SCHEMES = ("postgresql", "postgres")
_SQLITE_PRAGMAS = (
    "busy_timeout = 30000",
    "synchronous = NORMAL",
    "foreign_keys = ON",
    "secure_delete = ON",
)
_alembic_version = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


class StoreError(BesomError):
    """The store itself failed, as opposed to a target."""


def server_url(text: str) -> sa.URL:
    """Parse the value of BESOM_STORE_URL. An error never quotes it, as it may hold a password."""
    try:
        url = sa.make_url(text.strip())
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in _POSTGRESQL_SCHEMES or not url.database:
        raise Refused(
            "BESOM_STORE_URL must be a PostgreSQL URL, such as postgresql://besom@db.internal/besom"
        )
    return url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})


class Store:
    """The workspace's database, in SQLite or PostgreSQL. Opening it creates or migrates it."""

    def __init__(self, url: sa.URL | str) -> None:
        is_sqlite = sa.make_url(url).get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            url, hide_parameters=True, max_overflow=-1, pool_pre_ping=not is_sqlite
        )
        if is_sqlite:
            event.listen(self.engine, "connect", _set_up_sqlite)
            self._begin_reading = "BEGIN"
            self._begin_writing = "BEGIN IMMEDIATE"
        else:
            event.listen(self.engine, "connect", _set_up_postgresql)
            self._begin_reading = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            self._begin_writing = "SELECT pg_advisory_xact_lock(hashtext('besom'))"
        with self.reading() as connection:
            is_up_to_date = _version(connection) == tables.VERSION
        if not is_up_to_date:
            with self.writing() as connection:
                _bring_up_to_date(connection)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """Yield a transaction in which all that is read comes from one instant."""
        with self._transaction(self._begin_reading) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Yield a transaction that holds the store's one write lock.

        Writers take turns, so what a writer has read stays true until it commits.
        """
        with self._transaction(self._begin_writing) as connection:
            yield connection

    @contextmanager
    def _transaction(self, first_statement: str) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(first_statement)
                yield connection
        except DBAPIError as error:
            raise StoreError(f"The workspace's store failed: {str(error.orig).strip()}") from error

    def erase_old_content(self) -> None:
        """Rewrite a SQLite store's files, so that nothing overwritten lingers in them.

        It does what it can while others are reading. PostgreSQL has its autovacuum for this.
        """
        if self.engine.dialect.name != "sqlite":
            return
        with self.engine.connect() as connection:
            for statement in ("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):
                with suppress(DBAPIError):
                    connection.exec_driver_sql(statement)

    def close(self) -> None:
        """Close the idle connections. The store connects again if it is used afterwards."""
        self.engine.dispose()


def _set_up_sqlite(connection: Any, _pool_record: object) -> None:
    connection.isolation_level = None  # `Store` begins transactions itself, in place of the driver.
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
    if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
        connection.execute("PRAGMA journal_mode = WAL")


def _set_up_postgresql(connection: Any, _pool_record: object) -> None:
    # The time-outs keep a process that freezes while it writes from holding up all the others.
    connection.execute(
        f"SET search_path = {STORE_SCHEMA};"
        " SET lock_timeout = '60s';"
        " SET idle_in_transaction_session_timeout = '30s';"
        " SET default_transaction_isolation = 'read committed'"
    )
    connection.commit()


def _version(connection: sa.Connection) -> str | None:
    """Return the revision of the store's tables, or None if it has no tables yet."""
    if not sa.inspect(connection).has_table(_alembic_version.name):
        return None
    return connection.scalar(sa.select(_alembic_version))


def _bring_up_to_date(connection: sa.Connection) -> None:
    """Migrate an existing store, or create the tables of a new one."""
    if _version(connection) is not None:
        migrate(connection)
        return
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {STORE_SCHEMA}")
    # A new store is made without Alembic, because importing that takes longer than a small run.
    # A test shows that the migrations add up to these tables.
    tables.metadata.create_all(connection)
    _alembic_version.create(connection)
    connection.execute(_alembic_version.insert().values(version_num=tables.VERSION))


def migrate(connection: sa.Connection) -> None:
    """Apply the migrations that the store lacks. Refuse a store that a newer Besom has written."""
    from alembic import command
    from alembic.config import Config

    if (_version(connection) or "") > tables.VERSION:
        raise Refused("This workspace was written by a newer Besom. Upgrade Besom to open it.")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def setting(connection: sa.Connection, key: str) -> Any:
    """Return the JSON value that is stored under a key, or None if there is none."""
    return connection.scalar(sa.select(tables.settings.c.value).where(tables.settings.c.key == key))


def put_setting(connection: sa.Connection, key: str, value: Any) -> None:
    """Store a JSON value under a key. A value of None removes the key."""
    connection.execute(tables.settings.delete().where(tables.settings.c.key == key))
    if value is not None:
        connection.execute(tables.settings.insert().values(key=key, value=value))
