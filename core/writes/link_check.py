"""The link check: what a change to some rows would do to the rows that point to them."""

from collections.abc import Collection, Iterable, Iterator

from ..model.errors import Refused
from ..model.graph import reachable
from ..model.schema import Entity, Link
from ..targets.base.catalog import Catalog
from ..targets.base.conditions import has_parent, joined
from ..targets.base.database import Database
from ..targets.base.sql import FALSE, TRUE, Sql, all_of

REFERRER: Sql = "besom_referrer"
"""The alias of the pointing table in a link check, since it may be the table that is pointed to."""

_EFFECTS_OF_DELETING = {
    "cascade": "would be deleted too",
    "set null": "would lose that link",
    "set default": "would lose that link",
    "unknown": "would be changed or make it fail",
}


def is_in_use(database: Database, link: Link, going: Sql = TRUE, staying: Sql = TRUE) -> bool:
    """Return whether any row points through the link to a row that meets `going`.

    Only the pointing rows that meet `staying` count. That condition calls them `REFERRER`.
    """
    if going == TRUE and staying == TRUE:
        return database.exists(link.child, has_parent(database, link))
    dialect = database.dialect
    points_to_it = all_of([joined(database, link, REFERRER, dialect.name(link.parent)), staying])
    referrers = f"SELECT 1 FROM {dialect.source(link.child)} AS {REFERRER} WHERE {points_to_it}"
    return database.exists(link.parent, all_of([going, f"EXISTS ({referrers})"]))


def first_link_in_use(
    database: Database,
    entity: Entity,
    deleted_along: Collection[Entity],
    going: Sql = TRUE,
    staying: Sql = FALSE,
) -> Link | None:
    """Return a link through which a row that stays points to a row of `entity` that goes.

    The rows that meet `going` go. So do the rows of the tables `deleted_along`, except for those
    that meet `staying`.
    """
    for link in database.catalog.links_into(entity):
        referrers = staying if link.child in deleted_along else TRUE
        if referrers != FALSE and is_in_use(database, link, going, referrers):
            return link
    return None


def effect_of_deleting(link: Link) -> str:
    """Say what deleting a row would do to the rows that point to it through the link."""
    if not link.enforced:
        return "would be left pointing to nothing"
    if link.has_gaps:
        return "would be changed, make it fail, or be left pointing to nothing"
    return _EFFECTS_OF_DELETING.get(link.on_delete, "would make it fail")


def in_use_error(link: Link, advice: str, pointed_to: str = "it") -> Refused:
    """Return the error for a deletion that the rows of a link stand in the way of."""
    return Refused(f"Rows of {link} point to {pointed_to} and {effect_of_deleting(link)}. {advice}")


def deletion_must_fail(database: Database, link: Link) -> bool:
    """Return whether the database refuses to delete a row that the link points to."""
    if link.on_delete in ("set null", "set default"):
        cleared = link.cleared_columns or link.columns
        return not set(cleared) <= set(database.catalog.nullable_columns(link))
    return link.enforced and link.on_delete != "cascade"


def follows_updates(link: Link) -> bool:
    """Return whether the database changes the link's rows when the key they point to changes."""
    return link.enforced and link.on_update not in ("no action", "restrict")


def links_reached_by_update(catalog: Catalog, entity: Entity, columns: Iterable[str]) -> list[Link]:
    """Return every link that points to a column which the update would change.

    An ON UPDATE rule changes the link's own columns in turn, so such rules are followed to any
    depth.
    """

    def links_into(table: Entity, changed: frozenset[str]) -> Iterator[tuple[Link, frozenset[str]]]:
        """Yield each link into the changed columns, with those of its own that may follow."""
        computed = (c.name for c in catalog.table(table).columns if c.generated)
        changed = changed.union(computed)
        for link in catalog.links_into(table):
            pairs = zip(link.columns, link.references, strict=True)
            following = [column for column, reference in pairs if reference in changed]
            if following:
                # CASCADE copies the changed columns. The other rules overwrite the whole link.
                yield link, frozenset(following if link.on_update == "cascade" else link.columns)

    def next_level(step: tuple[Link, frozenset[str]]) -> Iterable[tuple[Link, frozenset[str]]]:
        link, changed = step
        return links_into(link.child, changed) if follows_updates(link) else ()

    steps = reachable(links_into(entity, frozenset(columns)), next_level)
    return list(dict.fromkeys(link for link, _ in steps))
