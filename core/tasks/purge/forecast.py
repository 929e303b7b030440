"""What a person sees of a purge beforehand: its links with their counts, its SQL and its archive.

The counts come from the run's own walk, so they cannot drift from what the run does. The only
difference is that a forecast walks from all roots at once, and locks nothing.
"""

import shutil
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from ...archive.rowfile import compressed_size
from ...model.definitions.purge import Action
from ...model.errors import TargetError
from ...model.results.forecast import Branch, Forecast
from ...model.schema import Entity, Link
from ...model.wording import counted, listed, size
from ...selection.family import Family, HeldRoots
from ...selection.tree import LinkTree, Step
from ...selection.walk import disjoint
from ...targets.base.conditions import dangling
from ...targets.base.database import Database
from ...targets.base.sql import TRUE, Sql, all_of, any_of, number, with_values_inlined
from ...writes.delete import delete_statements
from ...writes.staging import column_holds
from ..base import Context
from ..log import Log
from .hierarchy import Hierarchy
from .histogram import histogram
from .scope import Scope, Survey

_Deletions: TypeAlias = dict[Entity, list[Sql]]
"""For each entity, the conditions for the rows that would be deleted."""

_ROWS_WEIGHED = 500
_DISK_WARNING_SHARE = 0.8


def outline(hierarchy: Hierarchy) -> Forecast:
    """Return the tree of links without counts. An editor needs it even if the plan is refused."""
    return Forecast(
        entity=hierarchy.entity.name,
        branches=tuple(branch for scope in hierarchy.scopes for branch in _branches(scope.tree)),
        heirs=tuple(heir.name for heir in hierarchy.heirs),
        orphans=tuple(entity.name for entity in hierarchy.whole.tree.orphans),
    )


def _branches(tree: LinkTree) -> tuple[Branch, ...]:
    return tuple(
        Branch(
            link=str(step.link),
            entity=step.link.child.name,
            parent=step.link.parent.name,
            depth=step.depth,
            action=tree.effective_action(step),
            default=step.default,
            choices=_possible_actions(tree, step),
            why=step.reason,
        )
        for step in tree.steps
    )


def _possible_actions(tree: LinkTree, step: Step) -> tuple[Action, ...]:
    if step.reason == "protected" or step.link.temporal:
        return ("keep",)
    if tree.unlink_values(step.link):
        return ("delete", "unlink", "keep")
    return ("delete", "keep")


def batch_statements(scope: Scope) -> list[str]:
    """Return the statements of one batch for a person to read, without its range of keys."""
    database = scope.database
    family = scope.family
    if family is None:
        return list(
            map(with_values_inlined, delete_statements(database, {scope.root: [scope.is_root]}))
        )
    tree = family.tree
    batch: list[Sql] = [family.start_statement(), *family.walk.statements()]
    for link in tree.links("unlink"):
        batch.append(
            database.statements.updating(
                link.child, tree.unlink_values(link), family.unlink_condition(link)
            )
        )
    for group in tree.groups:
        deletions: _Deletions = {
            entity: family.rows.conditions(entity, even_empty=True) for entity in group
        }
        batch += delete_statements(database, deletions)
    return list(map(with_values_inlined, batch))


def forecast(
    hierarchy: Hierarchy,
    surveys: Mapping[Scope, Survey],
    context: Context,
    tallies: Mapping[Entity, int],
    archived: bool,
) -> Forecast:
    """Count what the purge would do now. Put the counts and any warnings into the context's log.

    `tallies` says which of the log's tallies belongs to each entity. `archived` says whether the
    purge keeps an undo archive.
    """
    log = context.log
    branches: list[Branch] = []
    deletions: _Deletions = {}
    for scope, survey in surveys.items():
        deletions |= _count_changes(scope, survey, log, tallies)
        if scope.family:
            branches += _with_counts(_branches(scope.tree), scope, scope.family, survey)
    result = outline(hierarchy).replace(
        total=sum(survey.total for survey in surveys.values()),
        histogram=histogram(hierarchy.whole),
        branches=tuple(branches),
    )
    if not archived:
        return result

    needed = 0.0
    for entity, conditions in deletions.items():
        if conditions:
            rows = log.tallies[tallies[entity]].deleted
            needed += rows * _archive_bytes_per_row(hierarchy.database, entity, conditions[0])
    free = shutil.disk_usage(context.state.archives).free
    if needed > _DISK_WARNING_SHARE * free:
        log.warn(f"The undo archive needs about {size(needed)}, and {size(free)} are free.")
    _warn_of_dangling_rows(hierarchy.database, deletions, context)
    for entity, conditions in deletions.items():
        _warn_of_invalid_rows(hierarchy.database, entity, conditions, log)
    return result.replace(archive_bytes=round(needed), free_bytes=free)


def _count_changes(
    scope: Scope, survey: Survey, log: Log, tallies: Mapping[Entity, int]
) -> _Deletions:
    """Walk from all of a scope's roots, and log the counts. Return the rows that would go."""
    family = scope.family
    if family is None:
        log.update_tally(tallies[scope.root], deleted=survey.roots)
        return {scope.root: [scope.is_root]}
    family.gather(TRUE)
    entities = [entity for group in family.tree.groups for entity in group]
    for entity in entities:
        log.update_tally(tallies[entity], deleted=family.rows.count(entity))
    for entity in family.tree.unlinked:
        log.update_tally(tallies[entity], unlinked=count_unlinked(family, entity))
    return {entity: family.rows.conditions(entity) for entity in entities}


def count_unlinked(family: Family, entity: Entity) -> int:
    """Count the entity's rows that would lose a link. A row that loses several counts once."""
    terms = [family.terms[link] for link in family.tree.links("unlink") if link.child == entity]
    stays = family.rows.outside(entity)
    return sum(
        family.database.count(entity, all_of([points_to_deleted, stays]))
        for points_to_deleted in disjoint(terms)
    )


def _with_counts(
    branches: Sequence[Branch], scope: Scope, family: Family, survey: Survey
) -> tuple[Branch, ...]:
    """Return the branches, each with the rows that it changes and the roots that it holds."""
    held = _count_held_by_link(scope, survey)
    return tuple(
        branch.replace(
            rows=_count_changed(family, step.link, branch.action), held=held.get(step.link, 0)
        )
        for branch, step in zip(branches, scope.tree.steps, strict=True)
    )


def _count_changed(family: Family, link: Link, action: Action | None) -> int | None:
    """Count the rows that would be deleted or unlinked along the link. A `keep` link has none."""
    if action == "keep":
        return None
    condition = (
        family.unlink_condition(link) if action == "unlink" else family.terms[link].matching_rows()
    )
    return family.database.count(link.child, condition)


def _count_held_by_link(scope: Scope, survey: Survey) -> dict[Link, int]:
    """Count the roots that each link would hold by itself.

    The survey knows only the total. With several links, the families of all roots are therefore
    walked once more, and each link's blocking rows are followed up separately.
    """
    if len(survey.held_by) <= 1:
        return dict.fromkeys(survey.held_by, survey.held)
    all_families = Family(scope.tree, scope.roots.condition, None)
    all_families.start(TRUE)
    all_families.walk.spread()
    return {
        link: HeldRoots(scope.tree, scope.roots.condition).add(
            all_families.find_blocking_rows([link])
        )
        for link in survey.held_by
    }


def _archive_bytes_per_row(database: Database, entity: Entity, condition: Sql) -> float:
    """Estimate a row's size in the undo archive, by compressing some that meet the condition."""
    transfer = database.transfer
    limit = f" LIMIT {number(_ROWS_WEIGHED)}"
    rows = 0
    packed_bytes = 0
    for chunk in transfer.read(entity, transfer.all_fields(entity), condition, ending=limit):
        rows += chunk.count(b"\n")
        packed_bytes += compressed_size(chunk)
    return packed_bytes / max(1, rows)


def _warn_of_dangling_rows(database: Database, deletions: _Deletions, context: Context) -> None:
    """Warn of rows that point to nothing already, since the database would refuse them in an undo.

    SQLite checks links only for programs that ask it to, and a link may never have been validated.
    """
    for entity, conditions in deletions.items():
        for link in database.catalog.links_from(entity):
            cannot_dangle = link.validated and database.capabilities.always_checks_links
            if not link.enforced or cannot_dangle:
                continue
            rows = sum(
                database.count(entity, all_of([condition, dangling(database, link)]))
                for condition in conditions
            )
            if rows:
                context.log.warn(
                    f"{link} points to nothing in {counted(rows, 'row')}. No undo restores those."
                )


def _warn_of_invalid_rows(
    database: Database, entity: Entity, conditions: Sequence[Sql], log: Log
) -> None:
    """Warn of rows that break a constraint already, since an undo could not insert them.

    The constraint may be NOT VALID, or the program that wrote them had switched the checks off.
    """
    checks = [check for check in database.catalog.checks(entity) if not check.validated]
    violations: list[tuple[str, Sql]] = [
        (f"the check {check.name}", f"NOT ({check.condition})") for check in checks
    ]
    for column in database.catalog.table(entity).columns:
        if column.refuses_new_nulls:
            is_null = column_holds(database, entity, column.name, "NULL")
            violations.append((f"the NOT NULL of {column.name}", is_null))
    if not violations or not conditions:
        return
    breaks: list[Sql] = [violation for _, violation in violations]
    try:
        counts = [
            database.count_each(entity, [any_of(breaks), *breaks], rows) for rows in conditions
        ]
    except TargetError as error:  # A check may raise an error for some values, as in a division.
        log.warn(f"{entity.name}: an undo may not restore every row, since a check fails: {error}")
        return
    total, *by_constraint = map(sum, zip(*counts, strict=True))
    broken = [name for (name, _), rows in zip(violations, by_constraint, strict=True) if rows]
    if total:
        log.warn(
            f"{entity.name} breaks {listed(broken)} in {counted(total, 'row')}."
            " While that is in force, no undo restores those, or the rows that belong to them."
        )
