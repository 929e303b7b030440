"""All that can be known to be wrong with a purge, or worth a warning, before any row is read."""

from ...model.definitions.purge import Purge
from ...model.errors import Refused, TargetError
from ...model.schema import Entity, Link
from ...selection.emptying import links_among
from ...selection.keys import KeySet
from ...selection.tree import LinkTree
from ...targets.base.conditions import link_applies
from ..base import Context
from .scope import Scope


def check_purge(purge: Purge, scope: Scope, context: Context) -> None:
    tree, database, target = scope.tree, scope.database, purge.target
    for entity in dict.fromkeys([*tree.deleted, *tree.orphans]):
        with context.blaming(target, entity.name):
            _check_deleting(purge, tree, entity, context)
    with context.blaming(target, scope.root.name):
        _check_choices(tree)
        database.rows(
            f"SELECT 1 FROM {database.dialect.source(scope.root)} WHERE {scope.roots.due} LIMIT 0"
        )
    for step in tree.steps:
        with context.blaming(target, step.link.child.name):
            database.rights.check_readable(step.link.child)
            link_applies(database, step.link, database.dialect.name(step.link.child))
            if tree.effective(step) in ("delete", "unlink"):
                _check_unique(tree, step.link)
            if tree.effective(step) == "unlink":
                _check_unlinking(purge, tree, step.link, context)
    for entity in tree.orphans:
        with context.blaming(target, entity.name):
            _check_orphans(tree, entity)
    for name in purge.pace.replicas:
        with context.blaming(name):
            context.connections.open(name).lag_behind(database)
    _warn(purge, scope, context)


def _check_choices(tree: LinkTree) -> None:
    if undecided := [step for step in tree.steps if tree.effective(step) is None]:
        lines = [
            f"  {step.link}: {'unlink' if tree.cutting(step.link) else 'keep'}   # {step.why}; or "
            + ("keep, or delete" if tree.cutting(step.link) else "delete")
            for step in undecided
        ]
        raise Refused(
            "\n".join(
                ["Choose what happens to the rows that point to it. Add:", "related:", *lines]
            )
        )


def _check_unique(tree: LinkTree, link: Link) -> None:
    indexes = tree.database.catalog.table(link.parent).indexes
    if not any(index.unique and set(index.columns) <= set(link.references) for index in indexes):
        raise Refused(
            f"{link} points to {link.parent.name}({', '.join(link.references)}), which is not unique, so a row that"
            " stays may share these rows. Give it a unique index, or choose 'keep'."
        )


def _check_unlinking(purge: Purge, tree: LinkTree, link: Link, context: Context) -> None:
    database, values = tree.database, tree.cutting(link)
    table = database.catalog.table(link.child)
    if not values:
        raise Refused(
            f"{link} cannot be unlinked, since it is NOT NULL. Choose 'delete' or 'keep'."
        )
    pointed_to = [
        other
        for other in database.catalog.links_into(link.child)
        if values.keys() & set(other.references)
    ]
    if pointed_to or values.keys() & set(table.key):
        what = f"{pointed_to[0]} points to" if pointed_to else "its key holds"
        raise Refused(
            f"{link} cannot be unlinked, since {what} these columns. Choose 'delete' or 'keep'."
        )
    if purge.retention and not table.key:
        raise Refused(
            f"It has no key, so an undo could not tell which rows to link again. Give it a key, choose 'delete' or"
            f" 'keep' for {link}, or set 'undo: none'."
        )
    context.check_changeable(database, link.child, "update", atomic=True)
    database.rights.check_updatable(link.child, values)


def _check_orphans(tree: LinkTree, entity: Entity) -> None:
    links = tree.database.catalog.links_into(entity)
    if entity in tree.deleted:
        raise Refused(
            "It is in 'orphans', but its rows go with their roots already. Take it out of 'orphans'."
        )
    if not any(
        link.child in (*tree.deleted, *tree.orphans) and link.child != entity for link in links
    ):
        raise Refused("It is in 'orphans', but nothing that this purge deletes points to it.")
    for link in links:
        tree.database.rights.check_readable(link.child)


def _check_deleting(purge: Purge, tree: LinkTree, entity: Entity, context: Context) -> None:
    database = tree.database
    context.check_changeable(database, entity, "delete", atomic=True)
    database.rights.check_deletable(entity)
    if tree.steps or tree.orphans or database.catalog.table(entity).triggers:
        database.rights.check_lockable(entity)
    if entity in tree.in_cycles:
        if not database.catalog.table(entity).key:
            raise Refused(
                "It is part of a cycle of links, and has no key to tell its rows apart. Give it one."
            )
        cycle = links_among(database, next(group for group in tree.groups if entity in group))
        if any(
            link.child == entity and link.on_delete in ("set null", "set default") for link in cycle
        ):
            context.check_changeable(database, entity, "update")
    if purge.retention:
        if not database.rights.may_insert(entity):
            context.log.warn(
                f"{entity.name}: an undo will need the INSERT right, which the account lacks."
            )
        for trigger in (
            each for each in database.catalog.table(entity).triggers if "insert" in each.events
        ):
            context.log.warn(f"{entity.name}: an undo would fire the trigger {trigger.name}.")
        for link in (link for link in database.catalog.links_from(entity) if not link.validated):
            context.log.warn(
                f"{link} is NOT VALID. An undo cannot put back a row that points to nothing."
            )


def _warn(purge: Purge, scope: Scope, context: Context) -> None:
    database, log = scope.database, context.log
    for link in scope.tree.unindexed:
        if purge.temporary_indexes:
            log.warn(f"{link} has no index. One is made for the run, and dropped after it.")
        else:
            name = "_".join([link.child.table, *link.columns, "idx"])[-55:]
            statements = "; ".join(
                database.statements.indexing(link.child, link.columns, name).values()
            )
            log.warn(
                f"{link} has no index, which makes a purge slow. Set 'temporary_indexes', or run: {statements};"
            )
    if purge.retention and not scope.tree.steps:  # With links, it cannot run without them at all.
        try:
            KeySet.of_rows(database, scope.root).create_table()
        except TargetError as error:
            log.warn(f"An undo would fail. {error}")
    if not scope.windows.possible:
        log.warn(
            f"{scope.root.name} has no key or index to cut it into batches by, so it goes in one transaction."
        )
    if purge.pace.workers > 1 and (database.capabilities.one_writer or scope.tree.families_overlap):
        why = (
            "this database has one writer at a time"
            if database.capabilities.one_writer
            else "a row can belong to several roots"
        )
        log.warn(f"It runs with one worker, since {why}.")
