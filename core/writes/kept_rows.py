"""Taking fingerprints of the rows that archived rows depend on, and that stay in the database.

Such a row is the parent of a deleted row, or a row that is only updated. If it is deleted later
and its id is given out again, an undo can tell by the fingerprint that the id is a stranger's.
Only ids that the database itself gives out are watched.

A table that reuses ids as a matter of course gets a fingerprint of each such row, in every batch.
Any other does so only after its counter was set back, which the rows at its two ends show. Those
are read once for the whole run.
"""

import re
from collections.abc import Collection, Iterator

from ..archive.manifest import ArchivedTable, KeptRows, TargetManifest
from ..model.errors import TargetError
from ..model.schema import Column, Entity, Link, Table
from ..targets.base.conversion import raw_column
from ..targets.base.database import Database
from ..targets.base.dialect import Field
from ..targets.base.sql import TRUE, Sql, number
from .transaction import Transaction

_MOST_COLUMNS = 4
_DIGEST_CHARACTERS = 8
_ROWS_AT_EACH_END = 32
_TELLING_KINDS = ("text", "any", "uuid", "date", "timestamp", "instant")
"""Numbers and flags say little, since they count, change, and are shared by many rows."""
_CHANGES_ROUTINELY = re.compile(r"status|state$|updated|modified|changed|^last_(?!name)", re.I)


def numbered_key(table: Table) -> str | None:
    """Return the table's key, if that is one column which the database numbers."""
    if len(table.key) == 1 and table.column(table.key[0]).numbered:
        return table.key[0]
    return None


def identifies_row(table: Table, column: Column) -> bool:
    """Tell whether a stranger would hardly have the same value in the column."""
    is_time = column.kind in ("timestamp", "instant") or "created" in column.name.lower()
    return is_time or column.kind == "uuid" or table.is_unique((column.name,))


def fingerprint(database: Database, entity: Entity, column: str) -> Sql:
    """Return a short hash of a live row's value."""
    digest = database.transfer.digest(database.dialect.fields(entity, [column]))
    return f"substr({digest}, 1, {number(_DIGEST_CHARACTERS)})"


def with_kept_rows(database: Database, manifest: TargetManifest) -> TargetManifest:
    """Add the tables to watch to a finished manifest. Call this outside any transaction."""
    catalog = database.catalog
    entities = [catalog.entity_at(*change.table.place) for change in manifest.cuts]
    for table in manifest.tables:
        child = catalog.entity_at(*table.place)
        entities += [link.parent for link in _links_to_kept_rows(database, manifest, child)]
    kept = [_watch(database, manifest, entity) for entity in dict.fromkeys(entities)]
    return manifest.replace(kept=tuple(rows for rows in kept if rows))


def archive_parents(transaction: Transaction, child: Entity, condition: Sql) -> None:
    """Archive fingerprints of the parents of the rows that are about to be deleted."""
    database, manifest = transaction.database, transaction.manifest_for(child)
    if manifest is None or not manifest.kept:
        return
    dialect = database.dialect
    for link in _links_to_kept_rows(database, manifest, child):
        (key,) = dialect.columns(dialect.name(link.parent), link.references)
        (column,) = dialect.columns(dialect.name(child), link.columns)
        is_parent = f"{key} IN (SELECT {column} FROM {dialect.rows_where(child, condition)})"
        archive_fingerprints(transaction, link.parent, is_parent)


def archive_fingerprints(transaction: Transaction, entity: Entity, condition: Sql) -> None:
    """Archive fingerprints of the rows that meet the condition, if their table reuses ids."""
    database, manifest = transaction.database, transaction.manifest
    if manifest is None or not database.catalog.table(entity).reuses_ids:
        return
    for index, kept in enumerate(manifest.kept):
        if kept.table.place == (entity.schema, entity.table):
            rows = database.transfer.read(entity, _fields(database, entity, kept.table), condition)
            transaction.archive({"kept": index}, rows)


def _links_to_kept_rows(
    database: Database, manifest: TargetManifest, child: Entity
) -> Iterator[Link]:
    """Yield the links along which deleted rows may point to the id of a row that stays."""
    place = (child.schema, child.table)
    followed = [link for link in manifest.family if link.child == place]
    for link in database.catalog.links_from(child):
        is_emptied = manifest.root is None and manifest.has(link.parent)
        is_only_way = place != manifest.root and [way.columns for way in followed] == [link.columns]
        if is_emptied or is_only_way:
            continue
        if link.references == (numbered_key(database.catalog.table(link.parent)),):
            yield link


def _watch(database: Database, manifest: TargetManifest, entity: Entity) -> KeptRows | None:
    """Choose a table's columns and read its ends. Return None if nothing tells its rows apart."""
    table = database.catalog.table(entity)
    key = numbered_key(table)
    changed_by_run = {
        name
        for change in manifest.cuts
        if change.table.place == (entity.schema, entity.table)
        for name in change.table.columns
    }
    columns = _telling_columns(table, changed_by_run)
    if key is None or not columns:
        return None
    archived = ArchivedTable.of(table, [key, *columns])
    fields = _fields(database, entity, archived)
    key_value, _ = fields[0]
    ends = b""
    try:
        for direction in ("ASC", "DESC"):
            ending = f" ORDER BY {key_value} {direction} LIMIT {number(_ROWS_AT_EACH_END)}"
            ends += b"".join(database.transfer.read(entity, fields, TRUE, ending=ending))
    except TargetError:
        return None  # Deleting rows takes no right to read their parents.
    return KeptRows(table=archived, ends=ends.decode())


def _telling_columns(table: Table, left_out: Collection[str]) -> list[str]:
    """Name the few columns that best tell one row from another, and that are seldom edited."""
    columns = [
        column
        for column in table.columns
        if column.kind in _TELLING_KINDS or table.is_unique((column.name,))
        if not (column.generated or column.self_updating or _CHANGES_ROUTINELY.search(column.name))
        if column.name not in (*table.key, *left_out)
    ]
    columns.sort(key=lambda column: not identifies_row(table, column))
    return [column.name for column in columns[:_MOST_COLUMNS]]


def _fields(database: Database, entity: Entity, archived: ArchivedTable) -> list[Field]:
    """Return a row's id, and the fingerprint of each of its values that is not NULL."""
    key, *columns = database.dialect.fields(entity, list(archived.columns))
    fields = [key]
    for position, (value, column) in enumerate(columns):
        hashed = fingerprint(database, entity, column.name)
        fields.append((f"CASE WHEN {value} IS NOT NULL THEN {hashed} END", raw_column(position)))
    return fields
