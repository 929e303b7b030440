"""An export in words: what each filter does, what that means for an import, and why a row is in."""

from typing import TypeAlias

from ...model.definitions.package import CustomFilter
from ...model.errors import Refused
from ...model.filters.parser import Filter
from ...model.results.notice import Sample
from ...model.schema import Entity
from ...model.wording import listed
from ...selection.related import RelatedRows
from ...selection.samples import sample
from ...selection.sharing import Sharing
from ...selection.subset import Subset
from ...selection.tenancy import Tenants, column_equals
from ...selection.tenant_rows import TenantRows
from ...targets.base.conditions import first_row, linked_to_row, matching
from ...targets.base.database import Database
from ...targets.base.sql import Sql, all_of

Description: TypeAlias = tuple[str, str]
"""What a filter does to an entity: a few words for a table's cell, and whole sentences."""

_Row: TypeAlias = tuple[Entity, Sql]
"""A single row: its entity, and the condition that selects it."""

_ROWS_OFFERED = 500
_PARENTS_IN_CELL = 2
_COLUMNS_NAMING_A_KEYLESS_ROW = 2


def describe_filters(subset: Subset, entity: Entity) -> dict[str, Description]:
    """Describe the filters that act on the entity, by kind: "tenant", "custom" and "entity"."""
    descriptions: dict[str, Description] = {}
    if subset.tenant and subset.sharing:
        descriptions["tenant"] = _describe_tenancy(subset.sharing, subset.tenant, entity)
    if subset.custom and subset.related:
        descriptions["custom"] = _describe_custom_filter(subset.custom, subset.related, entity)
    where = subset.filters.get(entity)
    if where:
        effects = describe_import_effects(subset.database, entity, subset.entities)
        descriptions["entity"] = str(where), " ".join([f"Only the rows where {where}.", *effects])
    return descriptions


def _describe_tenancy(sharing: Sharing, tenant: str, entity: Entity) -> Description:
    tenants = sharing.tenants
    if entity in tenants.columns:
        return f"{tenants.columns[entity]} = {tenant}", f"Only the rows of tenant {tenant}."
    pointed_to = f"It is private, so only the rows go that rows of tenant {tenant} point to."
    if entity not in tenants.owned:
        if entity in sharing.private:
            return "private", pointed_to
        return "shared", "It is shared, so every tenant's export has all of its rows."
    links = tenants.links_towards_tenant(entity)
    parents = list(dict.fromkeys(link.parent.name for link in links))
    ways = listed([f"{', '.join(link.columns)} → {link.parent.name}" for link in links])
    description = f"A row is withheld if it leads to another tenant's row: {ways}."
    if entity in sharing.private:
        return "private", f"{pointed_to} {description}"
    if entity in sharing.shared:
        description += " As it is shared, rows that lead to no tenant go to every tenant."
    elif entity in sharing.partly_owned:
        description += (
            " A row that leads to no tenant goes only if an exported row points to it. To give"
            " those to every tenant, list it as shared."
        )
    return f"via {listed(parents, _PARENTS_IN_CELL)}", description


def _describe_custom_filter(
    custom: CustomFilter, related: RelatedRows, entity: Entity
) -> Description:
    also = ", and rows that an exported row points to" if entity in related.above else ""
    if entity == related.root:
        about = f" {custom.description}" if custom.description else ""
        return "matches", f"{custom.name}: the rows where {custom.where}{also}.{about}"
    if entity in related.below:
        return "dependants", f"Rows that lead to a match of {custom.name}{also}."
    if entity in related.above:
        return "pointed to", "Only rows that an exported row points to."
    return "unrelated", f"No link brings it in from {related.root.name}, so none of its rows go."


def describe_import_effects(
    database: Database, entity: Entity, entities: list[Entity]
) -> list[str]:
    """Say what an import does to rows of `entities` whose parent in `entity` was not exported."""
    sentences: list[str] = []
    for link in database.catalog.links_into(entity):
        if link.child not in entities:
            continue
        nullable = database.catalog.nullable_columns(link)
        effect = f"sets {', '.join(nullable)} to NULL in" if nullable else "skips"
        kind = "optional" if nullable else "mandatory"
        sentences.append(
            f"An import {effect} the rows of {link.child.name} whose {entity.name} is left out,"
            f" as {link} is {kind}."
        )
    return sentences


def exported_rows(subset: Subset, entity: Entity) -> Sample:
    """Return the entity's first exported rows, among which a person can pick one to ask about."""
    return sample(subset.database, entity, subset.conditions(entity), _ROWS_OFFERED)


def explain_row(subset: Subset, entity: Entity, key_or_filter: str) -> list[str]:
    """Say, in a few lines, what brings a row into the export or what keeps it out.

    The row is named by a filter, or by its key with commas between the values. The subset must have
    been gathered with `traced`.
    """
    database = subset.database
    if entity not in subset.entities:
        raise Refused(f"{entity.name} is not among the package's entities.")
    row = _parse_row(database, entity, key_or_filter)
    if not database.exists(entity, row):
        raise Refused(f"{entity.name} has no row '{key_or_filter}'.")
    exported = _first_exported(subset, entity, row)
    if exported is None:
        name = _row_name(database, entity, row)
        return [f"{name} is not exported: {_reason_left_out(subset, entity, row)}."]
    if subset.related and subset.custom:
        return _path_from_match(subset.related, subset.custom, entity, exported)
    return _path_to_tenant(subset, entity, first_row(database, entity, exported) or exported)


def _parse_row(database: Database, entity: Entity, key_or_filter: str) -> Sql:
    """Return the condition for the row that a person named. The first column may serve as key."""
    table = database.catalog.table(entity)
    try:
        return matching(database, entity, Filter.parse(key_or_filter))
    except ValueError:
        key = table.key or (table.columns[0].name,)
    values = [value.strip() for value in key_or_filter.split(",", len(key) - 1)]
    if len(values) != len(key):
        raise Refused(f"A row of {entity.name} goes by {', '.join(key)}. Give each, or a filter.")
    return all_of(
        column_equals(database, entity, name, value)
        for name, value in zip(key, values, strict=True)
    )


def _first_exported(subset: Subset, entity: Entity, rows: Sql) -> Sql | None:
    """Narrow a condition down to rows that are exported. Return None if none of its rows is."""
    for condition in subset.conditions(entity):
        exported = all_of([rows, condition])
        if subset.database.exists(entity, exported):
            return exported
    return None


def _row_name(database: Database, entity: Entity, condition: Sql) -> str:
    """Name the first row that meets the condition by its key, as in "orders (id = 7)"."""
    rows = sample(database, entity, [condition], 1)
    width = len(database.catalog.table(entity).key) or _COLUMNS_NAMING_A_KEYLESS_ROW
    pairs = [f"{name} = {value}" for name, value in zip(rows.columns, rows.rows[0], strict=True)]
    return f"{entity.name} ({', '.join(pairs[:width])})"


def _path_from_match(
    related: RelatedRows, custom: CustomFilter, entity: Entity, row: Sql
) -> list[str]:
    """Describe the links from a row that matches the custom filter to an exported row."""
    lines: list[str] = []
    for step in reversed(related.path(entity, row)):
        name = _row_name(related.database, step.entity, step.row)
        if step.link is None:
            lines.append(f"{name} matches {custom.name}: {custom.where}")
        elif step.is_child:
            lines.append(f"→ {name} points to it, by {step.link}")
        else:
            lines.append(f"→ {name} is pointed to by it, through {step.link}")
    return lines


def _path_to_tenant(subset: Subset, entity: Entity, row: Sql) -> list[str]:
    """Describe the links from an exported row up to the row that says whose it is."""
    database = subset.database
    passes = f" It passes {subset.filters[entity]}." if entity in subset.filters else ""
    lines = [f"{_row_name(database, entity, row)} is exported.{passes}"]
    tenants = subset.tenants
    if not subset.tenant or not tenants:
        return lines
    if subset.private_rows and subset.is_narrowed(entity):
        for link, child in subset.private_rows.referrers(entity, row):
            entity = link.child
            row = child
            lines.append(f"→ {_row_name(database, entity, row)} points to it, by {link}")
    steps = _steps_to_tenant(subset, tenants, entity, row)
    return [*lines, *(steps or ["It is shared, so every tenant's export has it."])]


def _steps_to_tenant(subset: Subset, tenants: Tenants, entity: Entity, row: Sql) -> list[str]:
    """Describe a way from a row up to the tenant's id. Without one, return no lines."""
    database = subset.database
    steps: dict[_Row, list[str]] = {(entity, row): []}
    pending: list[_Row] = [(entity, row)]
    while pending:
        child, child_row = pending.pop()
        so_far = steps[child, child_row]
        if child in tenants.columns:
            return [*so_far, f"→ whose {tenants.columns[child]} is {subset.tenant}"]
        for link in reversed(tenants.links_towards_tenant(child)):  # The first is tried first.
            is_parent = linked_to_row(database, link, child_row, is_child=True)
            if link.parent in tenants.columns:
                is_parent = all_of([is_parent, subset.tenant_condition(link.parent)])
            parent = first_row(database, link.parent, is_parent)
            if parent and (link.parent, parent) not in steps:
                step = f"→ {link} points to {_row_name(database, link.parent, parent)}"
                steps[link.parent, parent] = [*so_far, step]
                pending.append((link.parent, parent))
    return []


def _reason_left_out(subset: Subset, entity: Entity, row: Sql) -> str:
    """Say which filter keeps a row out. The tenant is tried first, and the custom filter last."""
    database = subset.database
    if subset.tenants and subset.tenant_rows:
        is_allowed = database.exists(entity, all_of([row, subset.tenant_rows.allowed(entity)]))
        if not is_allowed and subset.may_withhold(entity):
            return _reason_withheld(subset.tenants, subset.tenant_rows, entity, row)
        if not is_allowed:
            return f"it is not a row of tenant {subset.tenant}"
    if not database.exists(entity, all_of([row, subset.filter_conditions[entity]])):
        return f"it fails the entity filter {subset.filters[entity]}"
    if not database.exists(entity, all_of([row, subset.tenant_condition(entity)])):
        return f"it is private, and no exported row of tenant {subset.tenant} points to it"
    return "the custom filter does not reach it"


def _reason_withheld(tenants: Tenants, tenant_rows: TenantRows, entity: Entity, row: Sql) -> str:
    """Name the links that lead from a withheld row to another tenant."""
    culprits: list[str] = []
    for link in tenants.links_towards_tenant(entity):
        term = tenant_rows.terms.get(link)
        # A link that was not walked is the entity's only way to a tenant, so it is to blame.
        if term is None or tenants.database.exists(entity, all_of([row, term.matching_rows()])):
            culprits.append(str(link))
    if not culprits:
        return "it is withheld, as it points only to rows that are gone or have no tenant"
    return f"it is withheld, as {listed(culprits)} leads to another tenant's row"
