"""The checks that come before a run's first write. They change nothing.

Each raises if the change is not allowed, and warns of whatever else the change would set off.
"""

from collections.abc import Callable, Collection, Mapping
from typing import TypeAlias

from ..model.errors import Refused
from ..model.schema import Entity, Trigger
from ..model.wording import listed
from ..targets.base.catalog import Catalog
from ..targets.base.database import Database
from ..targets.base.documents import DocumentTarget
from ..targets.base.sql import Sql
from ..targets.base.trigger_text import assigns
from ..targets.base.trigger_writes import unreadable_triggers, written_by
from .link_check import follows_updates, links_reached_by_update

Warn: TypeAlias = Callable[[str], None]


def check_target(database: Database) -> None:
    """Raise unless the target and its server accept writes, and its definition fits its schema."""
    if database.target.read_only:
        raise Refused("The target is read-only.")
    if database.catalog.protection.read_only_twin:
        raise read_only_error(database.catalog.protection.read_only_twin)
    database.rights.check_writable()
    database.catalog.check_names()
    blind_spot = database.changes.blind_spot()
    if blind_spot:
        raise Refused(
            f"Besom cannot audit what it changes, because {blind_spot}. Switch that setting on."
        )


def check_insert(database: Database, entity: Entity, warn: Warn) -> None:
    """Check that rows may be inserted into the table."""
    check_changeable(database, entity, "insert", warn)
    if not database.rights.may_insert(entity):
        raise Refused("The account needs the INSERT right.")


def check_delete(
    database: Database,
    entity: Entity,
    warn: Warn,
    deleted_along: Collection[Entity] = (),
    *,
    with_heirs: bool = False,
) -> None:
    """Check that rows may be deleted from the table. The rows that point to them are not read."""
    check_changeable(
        database, entity, "delete", warn, with_heirs=with_heirs, deleted_along=deleted_along
    )
    database.rights.check_deletable(entity)


def check_update(database: Database, entity: Entity, values: Mapping[str, Sql], warn: Warn) -> None:
    """Check that the columns may be set to these values, and follow the ON UPDATE rules."""
    check_changeable(database, entity, "update", warn)
    if not values:
        return
    database.rights.check_updatable(entity, values)
    for link in links_reached_by_update(database.catalog, entity, values):
        columns = f"{link.parent.name}({', '.join(link.references)})"
        if link.child in database.catalog.protection.entities:
            raise Refused(
                f"{link}, which is protected, points to columns that the update would change:"
                f" {columns}."
            )
        if follows_updates(link):
            warn(f"A change to {columns} changes {link} too: ON UPDATE {link.on_update.upper()}.")
            check_changeable(database, link.child, "update", warn)
        if not link.always_checked:
            warn(f"A change to {columns} leaves the rows of {link} pointing to nothing.")


def check_changeable(
    database: Database,
    entity: Entity,
    event: str,
    warn: Warn,
    *,
    must_roll_back: bool = True,
    spared: Collection[Entity] = (),
    with_heirs: bool = False,
    deleted_along: Collection[Entity] = (),
) -> None:
    """Refuse a protected table, and report the triggers that fire on the event.

    The event is insert, update, delete or truncate. A trigger may not write to a protected table,
    nor to one of the `spared` tables. `deleted_along` are the other tables that the task itself
    deletes from. `with_heirs` says that it also changes the tables that inherit from this one.
    """
    catalog = database.catalog
    table = catalog.table(entity)
    if entity in catalog.protection.entities:
        raise protected_error(catalog.protection.entities[entity])
    if table.unsupported:
        raise Refused(f"Besom cannot safely change {entity.name}. {' '.join(table.unsupported)}")
    if must_roll_back and not table.transactional:
        raise Refused(
            "Its engine cannot roll back, so a failure would leave the work half done. Use InnoDB."
        )
    if table.inheritance_caveat and not with_heirs:
        warn(f"{entity.name}: {table.inheritance_caveat}")
    for caveat in table.caveats:
        warn(f"{entity.name}: {caveat}")
    for trigger in table.triggers:
        if event not in trigger.events:
            continue
        written = [other for other in _written_by(catalog, entity, trigger) if other != entity]
        _check_trigger(entity, trigger, written, catalog.protection.entities, "is protected")
        _check_trigger(entity, trigger, written, spared, "'except' spares")
        for other, unreadable in unreadable_triggers(catalog, trigger):
            _check_trigger(
                other, unreadable, [], [*catalog.protection.entities, *spared], "is protected"
            )
        warning = f"{entity.name}: the trigger {trigger.name} fires on {event}"
        if written:
            warning += f", and writes to {listed([other.name for other in written])}"
        if trigger.body is None:
            warning += ". Without the TRIGGER right and the text of what it uses, it cannot be read"
        warn(f"{warning}.")
        _check_trigger_deletions(database, entity, trigger, deleted_along, warn)


def _written_by(catalog: Catalog, entity: Entity, trigger: Trigger) -> list[Entity]:
    """Return what a trigger's text writes to, and what ON UPDATE rules change because of that."""
    written = written_by(catalog, trigger)
    for table in [entity, *written_by(catalog, trigger, "update")]:
        referenced = {name for link in catalog.links_into(table) for name in link.references}
        assigned = [name for name in referenced if assigns(trigger.body or "", name)]
        links = links_reached_by_update(catalog, table, assigned) if assigned else []
        written += [link.child for link in links if follows_updates(link)]
    return list(dict.fromkeys(written))


def _check_trigger_deletions(
    database: Database,
    entity: Entity,
    trigger: Trigger,
    deleted_along: Collection[Entity],
    warn: Warn,
) -> None:
    """Say beforehand what the audit will make of the rows that a trigger deletes."""
    catalog = database.catalog
    accepted = catalog.protection.side_effect_tables()
    for table in written_by(catalog, trigger, "delete"):
        if table == entity or table in deleted_along:
            continue
        deletes = f"trigger {trigger.name} can delete rows from {table.name}"
        line = f"side_effects: [{', '.join(other.name for other in [*accepted, table])}]"
        if table in accepted:
            warn(f"{entity.name}: the {deletes}. No undo brings those back.")
        elif catalog.table(table).transactional and catalog.table(entity).transactional:
            warn(
                f"{entity.name}: the {deletes}, which Besom does not count. If it does, the run"
                f" rolls back and ends. Declare a link from {table.name}, or give the target this"
                f" line: {line}"
            )
        else:
            raise Refused(
                f"Its {deletes}, and the engine could not roll that back. To let them go without"
                f" undo, give the target this line: {line}"
            )


def _check_trigger(
    entity: Entity, trigger: Trigger, written: list[Entity], kept: Collection[Entity], why: str
) -> None:
    """Raise if the trigger writes, or might write, to a table that has to be kept as it is."""
    reached = [other.name for other in written if other in kept]
    if reached:
        raise Refused(f"Its trigger {trigger.name} changes {listed(reached)}, which {why}.")
    if kept and trigger.body is None:
        raise Refused(
            f"The account cannot read the trigger {trigger.name}, which might change"
            f" {listed([other.name for other in kept])}."
            f" Grant it the TRIGGER right on {entity.name}. If it has that, let it read the"
            " routines and views that the trigger uses."
        )


def check_replace(documents: DocumentTarget, entity: Entity, warn: Warn) -> None:
    """Check that a CSV file or a graph may be replaced."""
    if documents.target.read_only:
        raise Refused("The target is read-only.")
    read_only_twin = documents.read_only_twin(entity)
    if read_only_twin:
        raise read_only_error(read_only_twin)
    protector = documents.protectors.get(documents.place(entity))
    if protector:
        raise protected_error(protector)
    for warning in documents.check_writable(entity):
        warn(warning)


def read_only_error(target: str) -> Refused:
    """Return the error for a change to data that the named, read-only target reaches too."""
    return Refused(
        f"Target '{target}' leads to the same place and is read-only, which holds under every"
        f" address. To allow changes, set 'read_only: false' on '{target}'."
    )


def protected_error(target: str) -> Refused:
    """Return the error for a change to an entity that the named target protects."""
    return Refused(f"It is protected by target '{target}', so no task may change it.")
