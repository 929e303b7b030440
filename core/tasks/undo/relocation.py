"""Choosing the schema that archived rows go into, when a person names their target.

An archive knows its tables by schema and name. On MySQL the schema is the database, so without
this an undo into a copy on the same server would write into the original.
"""

from ...archive.manifest import SchemaMove, TargetManifest
from ...model.errors import Refused
from ...model.wording import listed
from ...targets.base.database import Database


def find_move(database: Database, manifest: TargetManifest) -> SchemaMove | None:
    """Return the schema whose rows go into the target's default schema, if that is another one.

    Refuse a target that would get only some of the rows, while the others went to their origin.
    """
    catalog = database.catalog
    here = catalog.default_schema
    places = manifest.changed_places
    schemas = sorted({schema for schema, _ in places})
    if here == manifest.default_schema or schemas in ([], [here]):
        return None
    if catalog.schemas_are_databases:
        if manifest.location.endswith(f"/{here}"):  # Release 0.1.0 recorded no default schema.
            return None
        if len(schemas) > 1:
            raise _cannot_stand_in(database, "databases", schemas)
        return SchemaMove(old=schemas[0], new=here)

    home = schemas[0] if len(schemas) == 1 else manifest.default_schema
    tables_here = {entity.table for entity in catalog.entities.values() if entity.schema == here}
    has_copy = any(schema == home and table in tables_here for schema, table in places)
    move = SchemaMove(old=home, new=here) if home and has_copy and here not in schemas else None
    if not _is_origin(database, manifest):
        return move
    if len(schemas) > 1 and manifest.default_schema:
        raise _cannot_stand_in(database, "schemas", schemas)
    if len(schemas) == 1 and move is None and manifest.default_schema:
        raise Refused(
            f"The target '{database.target.name}' has the default schema {here}, which lacks the"
            f" run's tables. To put the rows back into {home}, name a target with that default."
        )
    return move


def _is_origin(database: Database, manifest: TargetManifest) -> bool:
    if manifest.identity:
        return database.identity == manifest.identity
    return database.target.address.location == manifest.location


def _cannot_stand_in(database: Database, kind: str, schemas: list[str]) -> Refused:
    return Refused(
        f"The run changed the {kind} {listed(schemas)}, and '{database.target.name}' stands for"
        f" {database.catalog.default_schema} alone, so some rows would go elsewhere."
        " Use a copy that has them all under their own names."
    )
