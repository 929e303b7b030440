"""All that can be known to be wrong with a purge, or worth a warning, before it counts its rows."""

from ...model.definitions.purge import Purge
from ...model.errors import Refused, TargetError
from ...model.schema import Entity, Link
from ...selection.emptying import links_among
from ...selection.keys import KeySet
from ...selection.tree import LinkTree
from ...targets.base.conditions import link_applies
from ...writes.checks import Warn, check_changeable, check_delete, check_update
from ...writes.large_objects import check_objects_go_with_rows
from ..base import Context
from .scope import Scope

_LONGEST_INDEX_NAME = 55


def check_purge(purge: Purge, scope: Scope, context: Context) -> None:
    """Log every error and warning, so that a person can mend them all at once."""
    tree, database, target = scope.tree, scope.database, purge.target
    for entity in dict.fromkeys([*tree.deleted, *tree.orphans]):
        with context.logging_errors(target, entity.name):
            _check_deleting(purge, tree, entity, context.warn)
            check_objects_go_with_rows(database, entity, keeps_undo=purge.retention is not None)
            if purge.retention:
                _warn_of_obstacles_to_undo(tree, entity, context.warn)
    with context.logging_errors(target, scope.root.name):
        _check_every_link_has_a_choice(tree)
        due_rows = database.dialect.rows_where(scope.root, scope.roots.due)
        database.rows(f"SELECT 1 FROM {due_rows} LIMIT 0")
        scope.roots.check_dates()
    for step in tree.steps:
        link = step.link
        with context.logging_errors(target, link.child.name):
            database.rights.check_readable(link.child)
            link_applies(database, link, database.dialect.name(link.child))  # Checks its `where`.
            database.dialect.link_equalities(link)  # Refuses a link that is not understood.
            if link.caveat:
                context.warn(link.caveat)
            if tree.effective_action(step) in ("delete", "unlink"):
                _check_parent_is_unique(tree, link)
            if tree.effective_action(step) == "unlink":
                _check_unlinking(purge, tree, link, context.warn)
    for entity in tree.orphans:
        with context.logging_errors(target, entity.name):
            _check_orphans(tree, entity)
    for replica in purge.pace.replicas:
        with context.logging_errors(replica):
            context.connections.open(replica).lag_behind(database)
    _warn_of_unindexed_links(purge, tree, context.warn)
    _warn_of_limits(purge, scope, context.warn)


def _check_every_link_has_a_choice(tree: LinkTree) -> None:
    """Raise, with the lines to add, if a link has neither a choice nor a safe default."""
    lines: list[str] = []
    for step in tree.steps:
        if tree.effective_action(step) is not None:
            continue
        if step.link.temporal:
            lines.append(f"  {step.link}: keep   # {step.reason}")
        elif tree.unlink_values(step.link):
            lines.append(f"  {step.link}: unlink   # {step.reason}; or keep, or delete")
        else:
            lines.append(f"  {step.link}: keep   # {step.reason}; or delete")
    if lines:
        heading = ["Choose what happens to the rows that point to it. Add:", "related:"]
        raise Refused("\n".join([*heading, *lines]))


def _check_parent_is_unique(tree: LinkTree, link: Link) -> None:
    if link.temporal:
        raise Refused(
            f"{link} is a PERIOD foreign key, so one row may point to several rows of"
            f" {link.parent.name}, of which some stay. Choose 'keep'."
        )
    if not tree.database.catalog.table(link.parent).is_unique(link.references):
        raise Refused(
            f"{link} points to {link.parent.name}({', '.join(link.references)}), which is not"
            " unique, so a row that stays may share these rows. Give it a unique index, or"
            " choose 'keep'."
        )


def _check_unlinking(purge: Purge, tree: LinkTree, link: Link, warn: Warn) -> None:
    database = tree.database
    table = database.catalog.table(link.child)
    values = tree.unlink_values(link)

    def cannot_unlink(reason: str) -> Refused:
        return Refused(f"{link} cannot be unlinked, since {reason}. Choose 'delete' or 'keep'.")

    if not values:
        raise cannot_unlink("it is NOT NULL")
    for other in database.catalog.links_into(link.child):
        if values.keys() & set(other.references):
            raise cannot_unlink(f"{other} points to these columns")
    if values.keys() & set(table.key):
        raise cannot_unlink("its key holds these columns")
    if purge.retention and not table.key:
        raise Refused(
            "It has no key, so an undo could not tell which rows to link again. Give it a key,"
            f" choose 'delete' or 'keep' for {link}, or set 'undo: none'."
        )
    check_update(database, link.child, values, warn)


def _check_orphans(tree: LinkTree, entity: Entity) -> None:
    """Check a table whose rows go once the purge has deleted all that pointed to them."""
    if entity in tree.deleted:
        raise Refused(
            "It is in 'orphans', but its rows go with their roots already."
            " Take it out of 'orphans'."
        )
    links = tree.database.catalog.links_into(entity)
    deleted = [*tree.deleted, *tree.orphans]
    if not any(link.child in deleted and link.child != entity for link in links):
        raise Refused("It is in 'orphans', but nothing that this purge deletes points to it.")
    for link in links:
        tree.database.rights.check_readable(link.child)


def _check_deleting(purge: Purge, tree: LinkTree, entity: Entity, warn: Warn) -> None:
    database = tree.database
    table = database.catalog.table(entity)
    with_heirs = purge.inherited and entity == tree.root
    check_delete(database, entity, warn, [*tree.deleted, *tree.orphans], with_heirs=with_heirs)
    if tree.steps or tree.orphans or table.triggers:
        database.rights.check_lockable(entity)
    if entity not in tree.in_cycles:
        return
    if not table.key:
        raise Refused(
            "It is part of a cycle of links, and has no key to tell its rows apart. Give it one."
        )
    cycle = next(group for group in tree.groups if entity in group)
    own_links = [link for link in links_among(database, cycle) if link.child == entity]
    if any(link.on_delete in ("set null", "set default") for link in own_links):
        check_changeable(database, entity, "update", warn)


def _warn_of_obstacles_to_undo(tree: LinkTree, entity: Entity, warn: Warn) -> None:
    database = tree.database
    if not database.rights.may_insert(entity):
        warn(f"{entity.name}: an undo will need the INSERT right, which the account lacks.")
    for trigger in database.catalog.table(entity).triggers:
        if "insert" in trigger.events:
            warn(f"{entity.name}: an undo would fire the trigger {trigger.name}.")
    for link in database.catalog.links_from(entity):
        if not link.validated:
            warn(f"{link} is NOT VALID. An undo cannot put back a row that points to nothing.")


def _warn_of_unindexed_links(purge: Purge, tree: LinkTree, warn: Warn) -> None:
    for link in tree.beyond_indexes:
        warn(
            f"{link} has another collation than {link.parent.name}({', '.join(link.references)}),"
            " so no index finds its rows, which makes a purge slow. Give both the same collation."
        )
    for link in tree.unindexed:
        if purge.temporary_indexes:
            warn(f"{link} has no index. One is made for the run, and dropped after it.")
            continue
        name = "_".join([link.child.table, *link.columns, "idx"])[-_LONGEST_INDEX_NAME:]
        statements = tree.database.statements.indexing(link.child, link.columns, name)
        warn(
            f"{link} has no index, which makes a purge slow."
            f" Set 'temporary_indexes', or run: {'; '.join(statements.values())};"
        )


def _warn_of_limits(purge: Purge, scope: Scope, warn: Warn) -> None:
    """Warn where the account, the table or the engine keeps the purge from working as usual."""
    database = scope.database
    # A purge without links runs without temporary tables, but its undo needs them.
    if purge.retention and not scope.tree.steps:
        try:
            KeySet.of_rows(database, scope.root).create_table()
        except TargetError as error:
            warn(f"An undo would fail. {error}")
    if not scope.windows.can_split:
        warn(
            f"{scope.root.name} has no key or index to cut it into batches by,"
            " so it goes in one transaction."
        )
    if purge.pace.workers > 1 and database.capabilities.one_writer:
        warn("It runs with one worker, since this database has one writer at a time.")
    elif purge.pace.workers > 1 and scope.tree.families_overlap:
        warn("It runs with one worker, since a row can belong to several roots.")
