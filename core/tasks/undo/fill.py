"""The values that a person gives for columns which were added since the run."""

from collections import defaultdict
from collections.abc import Iterable

from ...archive.manifest import TargetManifest
from ...model.errors import Refused, TargetError
from ...model.lines import as_line
from ...model.names import suggestion
from ...model.schema import Column, Entity
from ...model.undo import Fill
from ...targets.base.database import Database
from ...targets.base.sql import TRUE
from ...writes.loading import load_text
from ...writes.staging import StagingTable


def archived_entities(database: Database, manifest: TargetManifest) -> dict[str, Entity]:
    """Return the tables that the archive may hold deleted rows of, by their names."""
    entities = [database.catalog.entity_at(*table.place) for table in manifest.tables]
    return {entity.name: entity for entity in entities}


def check_entities(fills: Iterable[Fill], archived: Iterable[str]) -> None:
    """Refuse a value for a table that the run deleted no rows from, in any of its targets."""
    names = list(archived)
    for fill in fills:
        if fill.entity not in names:
            raise Refused(
                f"--fill names '{fill.entity}', which the run deleted no rows from."
                + suggestion(fill.entity, names)
            )


def convert_fills(
    database: Database, manifest: TargetManifest, fills: Iterable[Fill]
) -> dict[Entity, dict[str, bytes]]:
    """Return the values for this target's tables, by column, as the engine stores them."""
    entities = archived_entities(database, manifest)
    fields: dict[Entity, dict[str, bytes]] = defaultdict(dict)
    for fill in fills:
        entity = entities.get(fill.entity)
        if entity is None:
            continue
        column = database.catalog.table(entity).column(fill.column)
        name = f"{entity.name}.{column.name}"
        if column.name in manifest.tables[manifest.table_number(entity)].columns:
            raise Refused(
                f"The archive has the values of {name}, and an undo alters none."
                " --fill is for a column that was added since the run."
            )
        if column.generated:
            raise Refused(f"The database computes {name}, so --fill cannot set it.")
        if column.name in fields[entity]:
            raise Refused(f"--fill gives {name} twice.")
        fields[entity][column.name] = _as_stored(database, entity, column, fill.value)
    return fields


def _as_stored(database: Database, entity: Entity, column: Column, value: str) -> bytes:
    """Convert the text as a load converts a cell of a CSV file, which never alters a value."""
    staging = StagingTable(database, entity, [column.name]).create()
    try:
        load_text(staging, [as_line([value])], ["any"])
    except TargetError:
        # That error repeats the value, which must not reach the log.
        raise Refused(
            f"The value for {entity.name}.{column.name} does not fit its type, {column.type}."
        ) from None
    fields = database.dialect.fields(staging.table, [column.name])
    return b"".join(database.transfer.read(staging.table, fields, TRUE)).removesuffix(b"\n")
