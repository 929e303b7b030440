"""Finding the tables that a trigger writes, itself or through links and further triggers."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ...model.graph import reachable
from ...model.schema import Entity, Trigger, TriggerWrite
from .catalog import Catalog
from .trigger_text import named_writes


class _Write(NamedTuple):
    entity: Entity
    event: str
    """The event is insert, update or delete."""
    on_conflict: bool = False


def written_by(catalog: Catalog, trigger: Trigger, event: str | None = None) -> list[Entity]:
    """Return the entities that a trigger writes, itself or through links and further triggers.

    `event` limits them to those that it inserts into, updates or deletes from. A REPLACE is no
    deletion. Only what the trigger's text names is seen. What it builds at run time is left to
    the audit.
    """
    writes = reachable(_writes_of(catalog, trigger), partial(_writes_set_off_by, catalog))
    if event == "delete":
        writes = [write for write in writes if not write.on_conflict]
    return list(dict.fromkeys(write.entity for write in writes if event in (None, write.event)))


def unreadable_triggers(catalog: Catalog, trigger: Trigger) -> Iterator[tuple[Entity, Trigger]]:
    """Yield each unreadable trigger that this one sets off, with its table."""
    for write in reachable(_writes_of(catalog, trigger), partial(_writes_set_off_by, catalog)):
        for other in catalog.table(write.entity).triggers:
            if other.body is None and write.event in other.events:
                yield write.entity, other


def only_inserted_by(catalog: Catalog, trigger: Trigger) -> set[Entity]:
    """Return the entities that a trigger's own text inserts into, and does nothing else to."""
    writes = [write for write in _writes_of(catalog, trigger) if not write.on_conflict]
    inserted = {write.entity for write in writes if write.event == "insert"}
    changed = {write.entity for write in writes if write.event != "insert"}
    return inserted - changed


def _writes_of(catalog: Catalog, trigger: Trigger) -> Iterator[_Write]:
    writes = trigger.writes
    if writes is None:
        writes = [TriggerWrite(*write) for write in named_writes(trigger.body or "")]
    for write in writes:
        name = write.table.casefold()
        for entity in catalog.entities.values():
            if name in (entity.table.casefold(), f"{entity.schema}.{entity.table}".casefold()):
                yield _Write(entity, write.event, write.on_conflict)


def _writes_set_off_by(catalog: Catalog, write: _Write) -> Iterator[_Write]:
    for trigger in catalog.table(write.entity).triggers:
        if write.event in trigger.events:
            yield from _writes_of(catalog, trigger)
    if write.event == "delete":
        for link in catalog.links_into(write.entity):
            if link.enforced and link.on_delete not in ("no action", "restrict"):
                event = "update" if link.on_delete.startswith("set") else "delete"
                yield _Write(link.child, event)
