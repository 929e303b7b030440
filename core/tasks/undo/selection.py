"""The archived rows that an undo with a filter puts back."""

from collections.abc import Iterable

from ...archive.manifest import TargetManifest
from ...archive.positions import NO_POSITIONS, RowsByPart
from ...archive.undo import Archive
from ...model.filters.parser import Filter
from ...model.schema import Entity
from ...selection.walk import RowSet, Walk
from ...targets.base.conditions import matching
from ...targets.base.database import Database
from ...targets.base.sql import Sql, all_of, any_of
from .links import family_links, from_staging, links_between_staged
from .staged_batch import StagedArchive
from .staging import ArchivedRows, UpdatedRows


def select_rows(
    database: Database,
    archive: Archive,
    target: str,
    manifest: TargetManifest,
    entity: Entity,
    filter_: Filter,
) -> dict[int, RowsByPart]:
    """Return the rows of each batch, by its number, that a filter on one table's rows selects.

    They are the rows that match, the rows that went because they point to those, and the archived
    rows that any of these point to. The whole archive is staged, since a parent that several rows
    share has left in the batch of the last of them.
    """
    staged = StagedArchive(database, manifest)
    matching(database, entity, filter_)  # A mistake in the filter shows before anything is read.
    staged.load_batches(archive, archive.batches(), target)
    if entity in staged.deleted:
        conditions = _select_families(staged, entity, filter_)
        if staged.overwritten:
            conditions |= _select_deactivated([staged.overwritten], filter_)
    else:
        conditions = _select_deactivated(staged.updated, filter_)
    selected = {rows.part: rows.positions(condition) for rows, condition in conditions.items()}
    for part, rows in staged.parts.items():
        selected.setdefault(part, NO_POSITIONS)
        rows.clear()
    return {batch: staged.in_batch(batch, selected) for batch in staged.batch_sizes}


def _select_families(
    staged: StagedArchive, entity: Entity, filter_: Filter
) -> dict[ArchivedRows, Sql]:
    database = staged.database
    walk = Walk(database, lasting=True)
    families = RowSet(walk)
    needed = RowSet(walk)
    for rows in staged.deleted.values():
        families.pin(rows.table)
        needed.pin(rows.table)

    followed_by_run = family_links(staged)
    for link, staged_link in links_between_staged(staged).items():
        # A cleaner has no roots and follows no links, so every link between its tables counts.
        if link in followed_by_run or staged.roots is None:
            walk.follow_down(families, staged_link, families)
        walk.follow_up(families, staged_link, needed)
        walk.follow_up(needed, staged_link, needed)
    unlinked = {
        rows: walk.follow_down(
            families, from_staging(rows.link, rows, staged.deleted[rows.link.parent].table), None
        )
        for rows in staged.updated
        if rows.link
    }
    walk.open()

    first = staged.deleted[entity]
    families.pin(first.table).add_rows(first.table, matching(database, entity, filter_, first.name))
    walk.spread()

    conditions: dict[ArchivedRows, Sql] = {}
    for rows in staged.deleted.values():
        conditions[rows] = any_of(families.conditions(rows.table) + needed.conditions(rows.table))
    for rows, children in unlinked.items():
        conditions[rows] = children.matching_rows()
    return conditions


def _select_deactivated(updated: Iterable[UpdatedRows], filter_: Filter) -> dict[ArchivedRows, Sql]:
    """Try the filter on the live rows, since the archive has only some of their columns."""
    conditions: dict[ArchivedRows, Sql] = {}
    for rows in updated:
        matches = matching(rows.database, rows.entity, filter_)
        conditions[rows] = rows.has_live_row(all_of([rows.same_key_as_live(), matches]))
    return conditions
