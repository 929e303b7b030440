"""Updating rows, with their old values archived and the effect checked."""

from collections.abc import Mapping

from ..model.errors import Contention, Rejected
from ..model.schema import Entity
from ..targets.base.database import Database
from ..targets.base.sql import Sql, all_of, unless
from .errors import suspected_triggers
from .kept_rows import archive_fingerprints
from .transaction import Transaction


def update_rows(
    transaction: Transaction,
    entity: Entity,
    values: Mapping[str, Sql],
    outdated: Sql,
    *,
    intended: Sql | None = None,
    staged: Entity | None = None,
    archive_as: int | None = None,
    sets_defaults: bool = False,
    as_application: bool = False,
) -> int:
    """Set columns in the rows that meet the condition `outdated`. Return how many rows that were.

    `outdated` must select only rows that still need the change. If any row meets it afterwards,
    something has kept the update from taking effect, and `Rejected` is raised.

    - `intended` is a condition that each updated row must meet afterwards. Without it, a row also
      counts as updated if a trigger has given it another key or a third value.
    - `staged` is a temporary table that `values` and the conditions may name.
    - `archive_as` is the number of this change in the manifest of the undo archive.
    - `sets_defaults` says that the values are column defaults, which may equal the old values.
    - `as_application` makes it an update like one of the application's own: a column that stamps
      each update does so, and a trigger may adjust the values. A trigger may still not skip a row.
    """
    database = transaction.database
    table = database.catalog.table(entity)
    archived = archive_values(transaction, entity, outdated, archive_as)
    lock = database.dialect.for_update
    expected = 0
    already_as_intended = 0
    if table.triggers and (as_application or intended):
        expected = _count(database, entity, outdated, staged, lock)
    if table.triggers and intended:
        # Only where values may be adjusted can a row be both outdated and as intended.
        untouched = all_of([intended, unless(outdated)]) if as_application else intended
        already_as_intended = _count(database, entity, untouched, staged, lock)

    statement = database.statements.updating(
        entity, values, outdated, using=staged, stamping=as_application
    )
    updated = transaction.execute([statement], [entity])
    transaction.audit.expect(entity, "update", updated)
    transaction.written_tables[entity] = None

    culprit = suspected_triggers(table, "update")
    if updated < expected:
        raise Rejected(f"{culprit} skips the UPDATE of {entity.name}")
    still_outdated = False
    if table.triggers or sets_defaults:
        still_outdated = _count(database, entity, outdated, staged) > 0
    if still_outdated and not as_application:
        culprit = "a trigger or a default" if sets_defaults else culprit
        raise Rejected(
            f"{entity.name}({', '.join(values)}) did not take its new value in the UPDATE:"
            f" {culprit} keeps or changes it."
        )
    if table.triggers and intended:
        as_intended = _count(database, entity, intended, staged)
        if as_intended < already_as_intended + expected:
            raise Rejected(
                f"{entity.name} is not as the UPDATE should have left it:"
                f" {culprit} changes a row's key, or overrides a value that has to be exact."
            )
    if still_outdated:
        transaction.warn(
            f"{entity.name}: {culprit} stores other values than the source has."
            " Such rows are written again whenever they are compared."
        )
    if archived is not None and updated > archived:
        raise Contention("New rows came between archiving and updating.")
    return updated


def archive_values(
    transaction: Transaction,
    entity: Entity,
    condition: Sql,
    change_number: int | None,
    part: str = "cut",
) -> int | None:
    """Lock and archive the rows. Return how many they are, or None if nothing is archived."""
    if transaction.manifest is None or change_number is None:
        return None
    database = transaction.database
    columns = list(transaction.manifest.cuts[change_number].table.columns)
    fields = database.dialect.fields(entity, columns)
    archive_fingerprints(transaction, entity, condition)
    rows = database.transfer.read(entity, fields, condition, lock=True)
    return transaction.archive({part: change_number}, rows)


def _count(
    database: Database, entity: Entity, condition: Sql, staged: Entity | None, ending: Sql = ""
) -> int:
    """Count the rows that an update with this condition would change."""
    dialect = database.dialect
    if staged is None:
        rows = dialect.rows_where(entity, condition)
    else:
        rows = f"{dialect.name(staged)}, {dialect.source(entity)} WHERE {condition}"
    return database.value(f"SELECT count(*) FROM (SELECT 1 AS one FROM {rows}{ending}) AS besom_n")
