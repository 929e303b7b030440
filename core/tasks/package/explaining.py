"""An export in words: what each filter does to an entity, what that means for an import, and why a row is in."""

from ...model.errors import Refused
from ...model.filters.parser import Filter
from ...model.results.notice import Sample
from ...model.schema import Entity, Link
from ...model.wording import listed
from ...selection.samples import sample
from ...selection.subset import Subset
from ...selection.tenancy import equals
from ...targets.base.conditions import beside, first_row, matching
from ...targets.base.database import Database
from ...targets.base.sql import TRUE, all_of

_OFFERED = 500


def filters_on(subset: Subset, entity: Entity) -> dict[str, tuple[str, str]]:
    found: dict[str, tuple[str, str]] = {}
    if subset.tenant and (tenants := subset.tenants):
        if entity in tenants.columns:
            found["tenant"] = (
                f"{tenants.columns[entity]} = {subset.tenant}",
                f"Only the rows of tenant {subset.tenant}.",
            )
        elif entity in tenants.owned:
            links = tenants.leading(entity)
            through = listed([f"{', '.join(link.columns)} → {link.parent.name}" for link in links])
            word = f"via {listed(list(dict.fromkeys(link.parent.name for link in links)), 2)}"
            found["tenant"] = (
                word,
                f"A row is withheld if it leads to another tenant's row: {through}.",
            )
        else:
            found["tenant"] = (
                "whole",
                "Its rows belong to no tenant, so every tenant's export has them.",
            )
    if subset.custom and (related := subset.related):
        name = subset.custom.name
        if entity == related.root:
            about = f" {subset.custom.description}" * bool(subset.custom.description)
            also = ", and rows that an exported row points to" * (entity in related.above)
            found["custom"] = (
                "matches",
                f"{name}: the rows where {subset.custom.where}{also}.{about}",
            )
        elif entity in related.below:
            also = ", and rows that an exported row points to" * (entity in related.above)
            found["custom"] = "dependants", f"Rows that lead to a match of {name}{also}."
        elif entity in related.above:
            found["custom"] = "pointed to", "Only rows that an exported row points to."
        else:
            found["custom"] = (
                "unrelated",
                f"No link brings it in from {related.root.name}, so none of its rows go.",
            )
    if where := subset.filters.get(entity):
        effects = consequences(subset.database, entity, subset.entities)
        found["entity"] = str(where), " ".join([f"Only the rows where {where}.", *effects])
    return found


def consequences(database: Database, entity: Entity, entities: list[Entity]) -> list[str]:
    """Of leaving out some rows of an entity."""
    found: list[str] = []
    for link in (link for link in database.catalog.links_into(entity) if link.child in entities):
        optional = database.catalog.nullable_columns(link)
        effect = f"sets {', '.join(optional)} to NULL in" if optional else "skips"
        found.append(
            f"An import {effect} the rows of {link.child.name} whose {entity.name} is left out, as {link} is"
            f" {'optional' if optional else 'mandatory'}."
        )
    return found


def exported_rows(subset: Subset, entity: Entity) -> Sample:
    return sample(subset.database, entity, subset.conditions(entity), _OFFERED)


def why(subset: Subset, entity: Entity, typed: str) -> list[str]:
    """`typed` is a filter, or the row's key with commas between its values."""
    database = subset.database
    if entity not in subset.entities:
        raise Refused(f"{entity.name} is not among the package's entities.")
    row = _row(database, entity, typed)
    if not database.exists(entity, row):
        raise Refused(f"{entity.name} has no row '{typed}'.")
    taken = next(
        (
            each
            for c in subset.conditions(entity)
            if database.exists(entity, each := all_of([row, c]))
        ),
        None,
    )
    if not taken:
        return [
            f"{_named(database, entity, row)} is not exported: {_obstacle(subset, entity, row)}."
        ]
    if not (subset.related and subset.custom):
        return _owners(subset, entity, str(first_row(database, entity, taken)))
    lines = []
    for at, condition, link, points in reversed(subset.related.path(entity, taken)):
        how = f"points to it, by {link}" if points else f"is pointed to by it, through {link}"
        named = _named(database, at, condition)
        lines.append(
            f"→ {named} {how}"
            if link
            else f"{named} matches {subset.custom.name}: {subset.custom.where}"
        )
    return lines


def _owners(subset: Subset, entity: Entity, row: str) -> list[str]:
    """From a row that is exported up to the one that says whose it is."""
    database, tenants = subset.database, subset.tenant and subset.tenants

    def parent_of(link: Link, child: str) -> str | None:
        own = subset.of_tenant(link.parent) if tenants and link.parent in tenants.columns else TRUE
        return first_row(
            database, link.parent, all_of([beside(database, link, child, is_child=True), own])
        )

    passes = f" It passes {subset.filters[entity]}." if entity in subset.filters else ""
    lines, seen = [f"{_named(database, entity, row)} is exported.{passes}"], [(entity, row)]
    while tenants and entity not in tenants.columns:
        parents = ((link, parent_of(link, row)) for link in tenants.leading(entity))
        link, found = next(
            ((ln, at) for ln, at in parents if at and (ln.parent, at) not in seen), (None, None)
        )
        if not link or not found:
            return [*lines, "It leads to no tenant's row, so every tenant's export has it."]
        seen.append((entity := link.parent, row := found))
        lines.append(f"→ {link} points to {_named(database, entity, row)}")
    return [*lines, f"→ whose {tenants.columns[entity]} is {subset.tenant}"] if tenants else lines


def _row(database: Database, entity: Entity, typed: str) -> str:
    table = database.catalog.table(entity)
    try:
        return matching(database, entity, Filter.parse(typed))
    except ValueError:
        key = table.key or (table.columns[0].name,)
    if len(values := [value.strip() for value in typed.split(",", len(key) - 1)]) != len(key):
        raise Refused(f"A row of {entity.name} goes by {', '.join(key)}. Give each, or a filter.")
    return all_of(
        equals(database, entity, name, value) for name, value in zip(key, values, strict=True)
    )


def _named(database: Database, entity: Entity, condition: str) -> str:
    found = sample(database, entity, [condition], 1)
    pairs = list(zip(found.columns, found.rows[0], strict=True))[
        : len(database.catalog.table(entity).key) or 2
    ]
    return f"{entity.name} ({', '.join(f'{name} = {value}' for name, value in pairs)})"


def _obstacle(subset: Subset, entity: Entity, row: str) -> str:
    database = subset.database
    if (
        subset.tenants
        and subset.tenant_rows
        and not database.exists(entity, all_of([row, subset.of_tenant(entity)]))
    ):
        if not subset.may_withhold(entity):
            return f"it is not a row of tenant {subset.tenant}"
        terms, links = subset.tenant_rows.terms, subset.tenants.leading(entity)
        links = [
            ln
            for ln in links
            if ln not in terms or database.exists(entity, all_of([row, terms[ln].selects()]))
        ]
        if not links:
            return "it is withheld, as it points only to rows that are gone or have no tenant"
        return f"it is withheld, as {listed(list(map(str, links)))} leads to another tenant's row"
    if not database.exists(entity, all_of([row, subset.passing[entity]])):
        return f"it fails the entity filter {subset.filters[entity]}"
    return "the custom filter does not reach it"
