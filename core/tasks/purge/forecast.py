"""What a person sees of a purge beforehand. It is counted by the run's own walk, over all roots at once."""

import shutil
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta

from ...archive.rowfile import packed_size
from ...model.definitions.purge import Action
from ...model.results.forecast import Branch, Bucket, Forecast
from ...model.schema import Entity, Link
from ...model.wording import counted, size
from ...selection.family import Family, HeldRoots
from ...selection.tree import LinkTree
from ...selection.walk import disjoint
from ...targets.base.conditions import dangling
from ...targets.base.sql import TRUE, all_of, shown, where
from ..base import Context
from ..removal import Group, statements
from .scope import Scope, Survey

_BUCKETS = 10
_WEIGHED = 500
_YEAR_ONE = -62_000_000_000


def outline(tree: LinkTree) -> Forecast:
    """The tree alone, which an editor needs even where the plan is refused."""

    def choices(link: Link) -> tuple[Action, ...]:
        return ("delete", "unlink", "keep") if tree.cutting(link) else ("delete", "keep")

    branches = (
        Branch(
            link=str(step.link),
            entity=step.link.child.name,
            parent=step.link.parent.name,
            depth=step.depth,
            action=tree.effective(step),
            default=step.default,
            choices=("keep",) if step.why == "protected" else choices(step.link),
            why=step.why,
        )
        for step in tree.steps
    )
    return Forecast(
        entity=tree.root.name, branches=tuple(branches), orphans=tuple(e.name for e in tree.orphans)
    )


def sql(scope: Scope) -> list[str]:
    """Of one batch, without the range of keys that bounds it."""
    database, family = scope.database, scope.family
    if family is None:
        return [shown(each) for each in statements(database, {scope.root: [scope.is_root]})]
    tree = family.tree
    found = [family.starting(), *family.walk.statements()]
    found += [
        database.statements.updating(link.child, tree.cutting(link), family.unlinking(link))
        for link in tree.links("unlink")
    ]
    for group in tree.groups:
        found += statements(
            database, {entity: family.rows.conditions(entity, even_empty=True) for entity in group}
        )
    return [shown(each) for each in found]


def forecast(
    scope: Scope, survey: Survey, context: Context, tallies: Mapping[Entity, int], archived: bool
) -> Forecast:
    database, family, log = scope.database, scope.family, context.log
    found = outline(scope.tree).replace(total=survey.total, histogram=_histogram(scope))
    going: Group = {scope.root: [scope.is_root]}
    log.amend(tallies[scope.root], deleted=survey.roots)
    if family:
        family.gather(TRUE)
        going = {
            entity: family.rows.conditions(entity)
            for group in family.tree.groups
            for entity in group
        }
        for entity in going:
            log.amend(tallies[entity], deleted=family.rows.count(entity))
        for entity in family.tree.unlinked:
            terms = [
                family.terms[link] for link in family.tree.links("unlink") if link.child == entity
            ]
            staying = (all_of([each, family.rows.outside(entity)]) for each in disjoint(terms))
            log.amend(
                tallies[entity], unlinked=sum(database.count(entity, each) for each in staying)
            )
        found = found.replace(branches=_counted(found.branches, scope, family, survey))
    if archived:
        needed = sum(
            _weight(scope, e, each[0]) * log.tallies[tallies[e]].deleted
            for e, each in going.items()
            if each
        )
        found = found.replace(
            archive_bytes=round(needed), free_bytes=shutil.disk_usage(context.records.archives).free
        )
        if needed > 0.8 * (found.free_bytes or 0):
            log.warn(
                f"The undo archive needs about {size(needed)}, and {size(found.free_bytes or 0)} are free."
            )
        _warn_of_dangling(scope, going, context)
    return found


def _counted(
    branches: Sequence[Branch], scope: Scope, family: Family, survey: Survey
) -> tuple[Branch, ...]:
    held = dict.fromkeys(survey.held_by, survey.held)
    if len(held) > 1:
        everything = Family(scope.tree, scope.roots.condition, None)
        everything.start(TRUE)
        everything.walk.spread()
        held = {
            link: HeldRoots(scope.tree, scope.roots.condition).add(everything.blocked([link]))
            for link in held
        }

    def rows(link: Link, action: Action | None) -> int | None:
        condition = family.unlinking(link) if action == "unlink" else family.terms[link].selects()
        return None if action == "keep" else scope.database.count(link.child, condition)

    return tuple(
        branch.replace(rows=rows(step.link, branch.action), held=held.get(step.link, 0))
        for branch, step in zip(branches, scope.tree.steps, strict=True)
    )


def _weight(scope: Scope, entity: Entity, condition: str) -> float:
    """Of one row in the archive, in bytes."""
    transfer = scope.database.transfer
    rows = packed = 0
    for chunk in transfer.read(
        entity, transfer.whole(entity), condition, ending=f" LIMIT {_WEIGHED}"
    ):
        rows, packed = rows + chunk.count(b"\n"), packed + packed_size(chunk)
    return packed / max(1, rows)


def _warn_of_dangling(scope: Scope, going: Group, context: Context) -> None:
    """SQLite checks links only for programs that ask it to, so its rows can point to nothing."""
    database = scope.database
    for entity, conditions in going.items():
        for link in database.catalog.links_from(entity):
            if not link.enforced or (link.validated and database.capabilities.always_checks_links):
                continue
            if rows := sum(
                database.count(entity, all_of([each, dangling(database, link)]))
                for each in conditions
            ):
                context.log.warn(
                    f"{link} points to nothing in {counted(rows, 'row')}. No undo restores those."
                )


def _histogram(scope: Scope) -> tuple[Bucket, ...]:
    """One edge is the cutoff. The first and the last bucket are open."""
    database, age, cutoff = scope.database, scope.roots.age, scope.roots.cutoff
    if not age or not cutoff:
        return ()
    source, present = database.dialect.source(scope.root), datetime.now(UTC).timestamp()
    so_far = f"{age.seconds} BETWEEN {_YEAR_ONE} AND {present}"
    ((first, last),) = database.rows(
        f"SELECT min({age.seconds}), max({age.seconds}) FROM {source} WHERE {so_far}"
    )
    if first is None:
        return ()
    first, last, at = float(first), float(last), cutoff.timestamp()
    width = max((last - first) / (_BUCKETS - 1), 1)
    width = float(round(width / 86400) * 86400 if width > 86400 else round(width))
    steps = {0, *range(int((first - at) // width) + 1, int((last - at) // width) + 1)}
    edges = [cutoff + timedelta(seconds=step * width) for step in sorted(steps)]

    def bucket(low: int, high: int) -> str:
        middle = (low + high) // 2
        if low == high:
            return str(low)
        return f"CASE WHEN {age.before(edges[middle])} THEN {bucket(low, middle)} ELSE {bucket(middle + 1, high)} END"

    def counts(condition: str) -> dict[int, int]:
        return dict(
            database.rows(
                f"SELECT {bucket(0, len(edges))}, count(*) FROM {source}{where(condition)} GROUP BY 1"
            )
        )

    rows, roots = counts(f"{age.value} IS NOT NULL"), counts(scope.is_root)
    return tuple(
        Bucket(
            since=since, rows=rows.get(n, 0), roots=roots.get(n, 0), old=n <= edges.index(cutoff)
        )
        for n, since in enumerate([None, *edges])
    )
