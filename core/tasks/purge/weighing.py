"""Counting what a purge would take from other tables than its roots', for the guard to weigh.

A plan has these numbers from its forecast. A run has to count them too, and does so range by
range, so that no statement and no temporary table grows with the purge.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from ...guard.rules import total_if_large
from ...model.definitions.guard import Guard
from ...model.results.guard import TableLoss
from ...model.schema import Entity
from ...selection.windows import ROWS_PER_WINDOW, Window
from ...targets.base.database import Database
from ...targets.base.sql import TRUE, all_of
from .forecast import count_unlinked
from .key_ranges import bound_by_key_ranges
from .scope import Scope, Survey

_MOST_JOINED_WINDOWS = 12


@dataclass
class RelatedRows:
    """The numbers of rows that a purge would change beside its roots."""

    deleted: Counter[Entity] = field(default_factory=Counter)
    unlinked: Counter[Entity] = field(default_factory=Counter)


def related_entities(scope: Scope) -> list[Entity]:
    """Return the entities that would lose rows along with the scope's roots."""
    entities = dict.fromkeys([*scope.tree.deleted, *scope.tree.orphans])
    return [entity for entity in entities if entity != scope.root]


def count_exactly(scopes: Sequence[Scope]) -> RelatedRows:
    """Count what happens to the related entities as a plan does, from all roots at once."""
    rows = RelatedRows()
    for scope in scopes:
        if scope.family:
            scope.family.gather(TRUE)
            for entity in related_entities(scope):
                rows.deleted[entity] = scope.family.rows.count(entity)
            for entity in scope.tree.unlinked:
                rows.unlinked[entity] = count_unlinked(scope.family, entity)
    return rows


def count_at_most(
    surveys: Mapping[Scope, Survey], check_cancelled: Callable[[], None]
) -> RelatedRows:
    """Count the rows that would be deleted from each related entity, range by range.

    The numbers are upper bounds: a row of roots in two ranges counts twice, and a range of ids may
    include rows that stay.
    """
    rows = RelatedRows()
    for scope, survey in surveys.items():
        rows.deleted.update(_count_in_ranges(scope, survey, check_cancelled))
    return rows


def _count_in_ranges(
    scope: Scope, survey: Survey, check_cancelled: Callable[[], None]
) -> Counter[Entity]:
    family, tree = scope.family, scope.tree
    entities = related_entities(scope)
    rows = Counter[Entity]()
    if not family or not entities or not survey.roots:
        return rows
    # An orphan shows only once all its referrers are known to go. And along a link that has no
    # index, each range would read the whole table.
    at_once = bool(tree.orphans or tree.unindexed)
    ranges = [Window(survey.windows[0].after, survey.windows[-1].up_to)]
    if not at_once:
        ranges = list(_joined(survey.windows))
    links = tree.links("delete")
    ranges_serve = not at_once and len(links) == len(entities)
    with scope.database.index_lookups(not tree.unindexed):
        for window in ranges:
            check_cancelled()
            among = scope.windows.condition(window)
            if ranges_serve:
                roots = all_of([among, scope.is_root])
                bounds = bound_by_key_ranges(scope.database, scope.root, roots, links)
                if bounds is not None:
                    rows.update(bounds)
                    continue
                ranges_serve = False  # The other ranges are likely to have gaps too.
            family.gather(among)
            for entity in entities:
                rows[entity] += family.rows.count(entity)
    return rows


def _joined(windows: Sequence[Window]) -> Iterator[Window]:
    """Join neighbouring windows that have few roots, which saves walks."""
    current = windows[0]
    parts = 1
    for window in windows[1:]:
        roots = current.roots + window.roots
        fits = roots <= ROWS_PER_WINDOW and parts < _MOST_JOINED_WINDOWS
        if fits and window.after == current.up_to:
            current = replace(current, up_to=window.up_to, roots=roots)
            parts += 1
        else:
            yield current
            current = window
            parts = 1
    yield current


def weigh(guard: Guard, database: Database, rows: Mapping[Entity, int]) -> tuple[TableLoss, ...]:
    """Return the loss of each entity that has one, with the table's size where that matters."""
    return tuple(
        TableLoss(
            entity=entity.name,
            rows=going,
            total=total_if_large(guard, going, partial(database.count, entity, TRUE)),
        )
        for entity, going in rows.items()
        if going
    )
