"""This module encrypts what release 0.1.0 left in the store as plain text.

Every step can be repeated, and decides what is left to do while it holds the store's write lock. So
a process may be killed at any point, and several may do the work at once.
"""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import sqlalchemy as sa

from ..archive.key import Key
from ..model.base import validate
from ..model.definitions.process import EXPORTS, Runnable
from ..model.errors import Invalid
from .sealed import Sealed, is_sealed
from .sealed_urls import seal_plain_urls
from .store import Store, put_sealed_setting, put_setting, setting
from .tables import metadata, runs, settings, snapshots, tasks
from .task_names import names_tenant, stored_task_name

_PROGRESS = "sealing"
"""This setting says how far the work has come. A store of release 0.1.0 does not have it."""
_NAMES_SEALED = "names"
_VALUES_SEALED = "values"
_DONE = "done"
_ROWS_AT_ONCE = 1000

_Change = Callable[[sa.Row[Any]], dict[str, Any] | None]
"""A function that returns the new values of a row's columns, or None to leave the row alone."""


def is_all_sealed(connection: sa.Connection) -> bool:
    """Return whether the store has no plain values left, not even in its free space."""
    return setting(connection, _PROGRESS) == _DONE


def mark_all_sealed(connection: sa.Connection) -> None:
    """Record that the store has no plain values, as a new one has none."""
    put_setting(connection, _PROGRESS, _DONE)


def seal_plain_values(store: Store, key: Key) -> None:
    """Encrypt every plain value in a sealed column, and erase what the old rows leave behind."""
    with store.reading() as connection:
        progress = setting(connection, _PROGRESS)
    if progress is None:
        seal_plain_urls(store, key)
        _describe_runs(store)
        _hide_tenants_in_task_names(store, key)
    if progress in (None, _NAMES_SEALED):
        for table in metadata.sorted_tables:
            _seal_table(store, table)
        with store.writing() as connection:
            _seal_preferences(connection)
            put_setting(connection, _PROGRESS, _VALUES_SEALED)
    # If this fails, because someone is reading or the disk is full, the next opening tries again.
    if store.erase_old_content():
        with store.writing() as connection:
            mark_all_sealed(connection)


def _describe_runs(store: Store) -> None:
    """Give each old run the filter that its log shows, and the name of a tenant's export."""

    @cache
    def describe(snapshot_id: int) -> dict[str, str]:
        query = sa.select(snapshots.c.body).where(snapshots.c.id == snapshot_id)
        with store.reading() as connection:
            body = connection.execute(query).scalar_one()
        facts: dict[str, str] = {}
        job = f"{EXPORTS}/{body.get('name')}"
        if body.get("kind") == "export" and names_tenant(job):
            facts["task"] = job
        try:
            filter_text = validate(Runnable, body).filter_text
        except Invalid:  # A definition that is refused today must not keep the store shut.
            return facts
        if filter_text:
            facts["filter"] = filter_text
        return facts

    def change(run: sa.Row[Any]) -> dict[str, Any] | None:
        if is_sealed(run.about) or run.kind == "undo":
            return None
        return {"about": run.about | describe(run.snapshot_id)}

    _rewrite(store, runs, [runs.c.about, runs.c.kind, runs.c.snapshot_id], change)


def _hide_tenants_in_task_names(store: Store, key: Key) -> None:
    """Rename the exports. This alone must not be repeated, so it commits with its record."""
    with store.writing() as connection:
        if setting(connection, _PROGRESS) is not None:
            return
        exports = sa.select(tasks.c.id, tasks.c.name).where(tasks.c.process == EXPORTS)
        for of_task, name in connection.execute(exports).all():
            update = tasks.update().where(tasks.c.id == of_task)
            connection.execute(update.values(name=stored_task_name(EXPORTS, name, key)))
        put_setting(connection, _PROGRESS, _NAMES_SEALED)


def _seal_table(store: Store, table: sa.Table) -> None:
    """Write the values of the table's sealed columns again, which encrypts the plain ones."""
    columns = [column for column in table.columns if isinstance(column.type, Sealed)]
    if columns:
        _rewrite(store, table, columns, partial(_plain_values, columns))


def _plain_values(columns: list[sa.Column[Any]], row: sa.Row[Any]) -> dict[str, Any] | None:
    stored = {column.name: getattr(row, column.name) for column in columns}
    return {
        name: value for name, value in stored.items() if value is not None and not is_sealed(value)
    }


def _seal_preferences(connection: sa.Connection) -> None:
    """Encrypt people's preferences, which are the settings that are named PERSON/KEY."""
    query = sa.select(settings).where(settings.c.key.contains("/"))
    for name, value in connection.execute(query).all():
        if not is_sealed(value):
            put_sealed_setting(connection, name, value)


def _rewrite(store: Store, table: sa.Table, columns: list[sa.Column[Any]], change: _Change) -> None:
    """Pass each row to `change`, with these columns as they are stored, and write what it returns.

    Each portion of rows has a transaction of its own, so that other writers get their turn.
    """
    key_columns = list(table.primary_key)
    first_portion = (
        sa.select(*key_columns, *map(_as_stored, columns))
        .order_by(*key_columns)
        .limit(_ROWS_AT_ONCE)
    )
    key_names = [f"old_{column.name}" for column in key_columns]
    update = table.update().where(
        sa.tuple_(*key_columns) == sa.tuple_(*map(sa.bindparam, key_names))
    )
    portion = first_portion
    while True:
        with store.writing() as connection:
            rows = connection.execute(portion).all()
            # One statement takes only rows that change the same columns.
            by_columns: dict[tuple[str, ...], list[dict[str, Any]]] = {}
            for row in rows:
                values = change(row)
                if values:
                    row_key = dict(zip(key_names, row, strict=False))
                    by_columns.setdefault(tuple(values), []).append(values | row_key)
            for parameters in by_columns.values():
                connection.execute(update, parameters)
        if len(rows) < _ROWS_AT_ONCE:
            return
        last_key = tuple(rows[-1][: len(key_columns)])
        portion = first_portion.where(sa.tuple_(*key_columns) > last_key)


def _as_stored(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
    """Return an expression that reads a column without decrypting it."""
    if not isinstance(column.type, Sealed):
        return column
    return sa.type_coerce(column, column.type.impl_instance).label(column.name)
