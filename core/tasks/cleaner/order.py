"""The order in which a cleaner empties its tables, and which of them have to go together."""

from collections.abc import Mapping

from ...model.errors import Refused
from ...model.graph import components
from ...model.schema import Link
from ...targets.base.database import Database
from ...targets.base.documents import Place
from ...writes.link_check import deletion_must_fail, in_use_error, is_in_use
from ..base import Context, place_of
from .tables import ListedTable


def group_by_transaction(
    listed: Mapping[Place, ListedTable], context: Context
) -> list[list[ListedTable]]:
    """Return the tables in the order in which they go. Those in one list share a transaction.

    This makes the link check of the plan: it logs an error for each link that is in the way.
    """
    tables = list(listed.values())
    referrers: dict[ListedTable, list[tuple[Link, ListedTable | None]]] = {}
    for table in tables:
        referrers[table] = []
        with context.logging_errors(*table.position):
            for link in table.database.catalog.links_into(table.entity):
                referrers[table].append((link, listed.get(place_of(table.database, link.child))))

    goes_after = {table: [child for _, child in referrers[table] if child] for table in tables}
    cycles = components(tables, goes_after.__getitem__)
    cycle_of = {table: cycle for cycle in cycles for table in cycle}
    position = {table: number for number, table in enumerate(tables)}
    for table in tables:
        for link, child in referrers[table]:
            if child and (position[child] <= position[table] or cycle_of[child] is cycle_of[table]):
                continue  # The child is empty by then, or is emptied in the same transaction.
            together = False
            with context.logging_errors(*table.position):
                together = _must_go_together(table.database, link, child is not None, context)
            if child and together:
                goes_after[child].append(table)  # That closes a cycle, which shares a transaction.
            elif child:
                goes_after[table].remove(child)
    return components(tables, goes_after.__getitem__)


def _must_go_together(database: Database, link: Link, is_listed: bool, context: Context) -> bool:
    """Check a link whose child is not emptied before its parent.

    Return whether the two have to be emptied in one transaction. Raise if that is no help.
    """
    child, parent = link.child.name, link.parent.name
    database.rights.check_readable(link.child)
    if place_of(database, link.child) in context.emptied_earlier or not is_in_use(database, link):
        return False
    if not is_listed and link.child in database.catalog.protection.entities:
        raise in_use_error(link, f"{child} is protected, so leave out {parent}.")
    if not is_listed:
        raise in_use_error(
            link,
            f"List {child} before {parent}, or leave out {parent}."
            f" If another task empties {child}, run this one 'after' it.",
        )
    if deletion_must_fail(database, link):
        raise Refused(
            f"Rows of {link} point to it, so this order is certain to fail."
            f" Move {child} before {parent}, or sort by dependencies."
        )
    context.warn(f"{child} points to {parent} but is listed after it, so they go together.")
    return True
