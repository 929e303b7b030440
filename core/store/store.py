"""Opening the store, bringing it up to date, and its transactions."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy import event
from sqlalchemy.exc import ArgumentError, DBAPIError

from ..model.errors import BesomError, Refused
from ..model.schema import STORE_SCHEMA
from . import tables

_MIGRATIONS = Path(__file__).parent / "migrations"
_alembic_version = sa.Table(
    "alembic_version", sa.MetaData(), sa.Column("version_num", sa.String(32), primary_key=True)
)


class StoreError(BesomError):
    """The store itself failed."""


def server_url(text: str) -> sa.URL:
    """Errors never repeat it, as it may hold a password."""
    try:
        url = sa.make_url(text.strip())
    except (ArgumentError, ValueError):
        url = None
    if (
        not url
        or url.drivername not in ("postgresql", "postgres", "postgresql+psycopg")
        or not url.database
    ):
        raise Refused(
            "BESOM_STORE_URL must be a PostgreSQL URL, such as postgresql://besom@db.internal/besom"
        )
    return url.set(drivername="postgresql+psycopg", query={"connect_timeout": "10", **url.query})


class Store:
    def __init__(self, url: sa.URL | str) -> None:
        self._sqlite = sa.make_url(url).get_backend_name() == "sqlite"
        self.engine = sa.create_engine(
            url, hide_parameters=True, max_overflow=-1, pool_pre_ping=not self._sqlite
        )
        event.listen(self.engine, "connect", _set_up_sqlite if self._sqlite else _set_up_postgresql)
        with self.reading() as connection:
            current = _version(connection) == tables.VERSION
        if not current:
            with self.writing() as connection:
                _bring_up_to_date(connection)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        """All that is read in it comes from one instant."""
        first = "BEGIN" if self._sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
        with self._transaction(first) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sa.Connection]:
        """Writers take turns, so what one has read stays true until it commits."""
        first = (
            "BEGIN IMMEDIATE" if self._sqlite else "SELECT pg_advisory_xact_lock(hashtext('besom'))"
        )
        with self._transaction(first) as connection:
            yield connection

    @contextmanager
    def _transaction(self, first: str) -> Iterator[sa.Connection]:
        try:
            with self.engine.begin() as connection:
                connection.exec_driver_sql(first)
                yield connection
        except DBAPIError as error:
            raise StoreError(f"The workspace's store failed: {str(error.orig).strip()}") from error

    def close(self) -> None:
        self.engine.dispose()


def _set_up_sqlite(connection: Any, _record: object) -> None:
    connection.isolation_level = None
    for pragma in (
        "busy_timeout = 30000",
        "synchronous = NORMAL",
        "foreign_keys = ON",
        "secure_delete = ON",
    ):
        connection.execute(f"PRAGMA {pragma}")
    if connection.execute("PRAGMA journal_mode").fetchone()[0] != "wal":
        connection.execute("PRAGMA journal_mode = WAL")


def _set_up_postgresql(connection: Any, _record: object) -> None:
    """A process that freezes while it writes must not hold up all the others."""
    connection.execute(
        f"SET search_path = {STORE_SCHEMA}; SET lock_timeout = '60s'; SET idle_in_transaction_session_timeout = '30s';"
        " SET default_transaction_isolation = 'read committed'"
    )
    connection.commit()


def _version(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(_alembic_version.name):
        return None
    return connection.scalar(sa.select(_alembic_version))


def _bring_up_to_date(connection: sa.Connection) -> None:
    if _version(connection) is not None:
        migrate(connection)
        return
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"CREATE SCHEMA IF NOT EXISTS {STORE_SCHEMA}")
    # Importing Alembic takes longer than a small run. A test shows that the migrations add up to these tables.
    tables.metadata.create_all(connection)
    _alembic_version.create(connection)
    connection.execute(_alembic_version.insert().values(version_num=tables.VERSION))


def migrate(connection: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    if (_version(connection) or "") > tables.VERSION:
        raise Refused("This workspace was written by a newer Besom. Upgrade Besom to open it.")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")


def setting(connection: sa.Connection, key: str) -> Any:
    return connection.scalar(sa.select(tables.settings.c.value).where(tables.settings.c.key == key))


def put_setting(connection: sa.Connection, key: str, value: Any) -> None:
    """None removes it."""
    connection.execute(tables.settings.delete().where(tables.settings.c.key == key))
    if value is not None:
        connection.execute(tables.settings.insert().values(key=key, value=value))
