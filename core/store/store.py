"""This module opens the store, brings its tables up to date, and provides its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import event
from sqlalchemy.exc import ArgumentError, DBAPIError

from ..archive.key import Key
from ..model.errors import BesomError, Refused
from ..model.schema import STORE_SCHEMA
from . import tables
from .sealed import SealedDocument, use_key

MOVED = "moved"
"""The setting that marks a SQLite store as having moved."""
MOVED_MESSAGE = "it has moved to PostgreSQL. Start again, with BESOM_STORE_URL"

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
            version = _version(connection)
        if version != tables.VERSION and not self.has_moved():
            with self.writing() as connection:
                _bring_up_to_date(connection)

    def unlock(self, key: Key) -> None:
        """Give the store the workspace's key, without which its sealed columns cannot be used."""
        use_key(self.engine, key)

    def has_moved(self) -> bool:
        """Return whether this is a SQLite file whose rows are in PostgreSQL now."""
        if self.engine.dialect.name != "sqlite":
            return False
        with suppress(DBAPIError), self.engine.connect() as connection:
            return bool(setting(connection, MOVED))
        return False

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
            cause = MOVED_MESSAGE if self.has_moved() else str(error.orig).strip()
            raise StoreError(f"The workspace's store failed: {cause}") from error

    def erase_old_content(self) -> bool:
        """Rewrite the store's files, so that nothing overwritten lingers in them.

        Return False if that failed, because others were using the store or the disk is full.
        """
        try:
            with self.engine.connect() as connection:
                if self.engine.dialect.name == "sqlite":
                    return _vacuum_sqlite(connection)
                _vacuum_postgresql(connection)
                return True
        except DBAPIError:
            return False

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


def _vacuum_sqlite(connection: sa.Connection) -> bool:
    """Rebuild the file and empty its write-ahead log. Return False if a reader still needs that."""
    # secure_delete clears what is deleted, but not the copies that moving a row leaves in a page.
    connection.exec_driver_sql("VACUUM")
    is_busy = connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
    return not is_busy


def _vacuum_postgresql(connection: sa.Connection) -> None:
    """Rewrite the tables, and renew the planner's statistics, which hold samples of values."""
    connection.execution_options(isolation_level="AUTOCOMMIT")
    try:
        # All workers queue behind a VACUUM FULL that waits for its lock, as it does for pg_dump.
        connection.exec_driver_sql("SET lock_timeout = '3s'")
        connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {', '.join(tables.metadata.tables)}")
    finally:
        connection.invalidate()  # No other work is to inherit that time-out.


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


def sealed_setting(connection: sa.Connection, key: str) -> Any:
    """Return the value that `put_sealed_setting` has stored under a key, or None."""
    value = sa.type_coerce(tables.settings.c.value, SealedDocument)
    return connection.scalar(sa.select(value).where(tables.settings.c.key == key))


def put_sealed_setting(connection: sa.Connection, key: str, value: Any) -> None:
    """Store a JSON value under a key, encrypted. A value of None removes the key."""
    put_setting(connection, key, None if value is None else sa.literal(value, SealedDocument))
