"""Advice on whether an entity that no tenant owns is shared or private, from a sample of the data.

The sample is the first and the last rows of a table that points to the entity, since neighbouring
rows are often one tenant's. From there only links to parents are joined, each by a key, so the cost
does not grow with the tables.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace

from ..model.definitions.file import to_yaml
from ..model.definitions.package import SharingChoice, Visibility
from ..model.errors import TargetError
from ..model.schema import Entity, Link
from ..model.wording import counted, listed
from ..targets.base.conditions import joined
from ..targets.base.sql import Sql, number
from .sharing import Sharing

_ROWS_FROM_EACH_END = 1000
_MAX_LINKS_SAMPLED = 3
_MAX_JOINS = 12


@dataclass(frozen=True)
class _Sample:
    """What the sampled rows of one table say of the entity that they lead to."""

    source: Entity
    rows: int
    """This many of them lead both to a tenant and to a row of the entity."""
    to_common_rows: int
    """This many of those lead to a row that another tenant uses as well."""

    @property
    def common_share(self) -> float:
        return self.to_common_rows / self.rows


def sharing_choices(sharing: Sharing) -> list[SharingChoice]:
    """Return each entity that is shared, private or undecided, with what the data suggests."""
    chosen: dict[Entity, Visibility | None] = dict.fromkeys(sharing.undecided)
    for entity in sharing.shared:
        chosen[entity] = "shared"
    for entity in sharing.private:
        chosen[entity] = "private"
    return [
        _advise(sharing, entity).replace(chosen=chosen[entity])
        for entity in sharing.entities
        if entity in chosen
    ]


def undecided_refusal(sharing: Sharing) -> str:
    """Return the message for a package with undecided entities. It ends with the lines to paste."""
    advice = [_advise(sharing, entity) for entity in sharing.undecided]
    lists = {
        "shared": [entity.name for entity in sharing.shared],
        "private": [entity.name for entity in sharing.private],
    }
    for choice in advice:
        lists[choice.suggested].append(choice.entity)
    yaml = to_yaml({key: names for key, names in lists.items() if names})
    return "\n".join(
        [
            f"No tenant owns the rows of {listed([choice.entity for choice in advice])}, so the"
            " package has to say which are shared (all rows go to every tenant) and which are"
            " private (only the rows that this tenant's rows point to).",
            *(f"  {choice.entity}: {choice.evidence}" for choice in advice),
            "Check these lines, and put them into the package's tenancy:",
            *(f"  {line}" for line in yaml.splitlines()),
        ]
    )


def _advise(sharing: Sharing, entity: Entity) -> SharingChoice:
    """Suggest shared only if, by every link that was sampled, most rows lead to common rows."""
    paths = _paths_from_owned(sharing, entity)
    samples: list[_Sample] = []
    if paths:
        evidence = "The sample has no tenant's row that points to it."
    else:
        evidence = "No tenant's row points to it, so as private it goes out empty."
    try:
        samples = [sample for path in paths if (sample := _take_sample(sharing, path))]
    except TargetError as error:
        evidence = f"No sample could be taken: {error}"
    suggested: Visibility = "private"
    if samples:
        sample = min(samples, key=lambda sample: sample.common_share)
        if sample.common_share > 0.5:
            suggested = "shared"
        sampled = f"{counted(sample.rows, 'sampled row')} of {sample.source.name}"
        if sample.to_common_rows:
            evidence = (
                f"{sample.to_common_rows:,} of {sampled} lead to rows that several tenants use."
            )
        else:
            evidence = f"Each row is used by one tenant only, in {sampled}."
    return SharingChoice(entity=entity.name, suggested=suggested, evidence=evidence)


def _paths_from_owned(sharing: Sharing, entity: Entity) -> list[list[Link]]:
    """Return a few paths of links that each lead from an owned entity of the package to this."""
    catalog = sharing.tenants.database.catalog
    members = set(sharing.entities)

    def steps_down(parent: Entity) -> dict[Link, Entity]:
        return {
            link: link.child
            for link in catalog.links_into(parent)
            if link.child in members and link.child != entity
        }

    paths: list[list[Link]] = []
    for link in steps_down(entity):
        rest = _shortest_path(link.child, steps_down, sharing.tenants.owned)
        if rest is not None:
            paths.append([*reversed(rest), link])
    return sorted(paths, key=len)[:_MAX_LINKS_SAMPLED]


def _shortest_path(
    start: Entity, steps: Callable[[Entity], dict[Link, Entity]], goals: Container[Entity]
) -> list[Link] | None:
    """Return the fewest links that lead to a goal. `steps` gives each link with its far end."""
    paths: dict[Entity, list[Link]] = {start: []}
    queue = [start]
    for entity in queue:
        if entity in goals:
            return paths[entity]
        for link, far_end in steps(entity).items():
            if far_end not in paths:
                paths[far_end] = [*paths[entity], link]
                queue.append(far_end)
    return None


def _take_sample(sharing: Sharing, to_entity: list[Link]) -> _Sample | None:
    """Sample the table at the start of a path. Return None if that shows nothing."""
    tenants = sharing.tenants
    database = tenants.database
    dialect = database.dialect
    source = to_entity[0].child
    to_tenant = _shortest_path(
        source,
        lambda child: {link: link.parent for link in tenants.links_towards_tenant(child)},
        tenants.columns,
    )
    if to_tenant is None or len(to_entity) + len(to_tenant) > _MAX_JOINS:
        return None
    joins: list[Sql] = []

    def join_along(path: list[Link]) -> Sql:
        """Join the parents along a path, and return the alias of the last table."""
        child: Sql = "besom_sample"
        for link in path:
            parent = f"besom_p{number(len(joins))}"
            on = joined(database, replace(link, child_partitions=()), child, parent)
            joins.append(f"JOIN {dialect.source(link.parent)} AS {parent} ON {on}")
            child = parent
        return child

    owner = to_tenant[-1].parent if to_tenant else source
    (tenant,) = dialect.columns(join_along(to_tenant), [tenants.columns[owner]])
    row_key = dialect.columns(join_along(to_entity), to_entity[-1].references)
    first_links = [to_entity[0], *to_tenant[:1]]
    ((rows, to_common_rows),) = database.rows(
        "SELECT sum(uses), sum(CASE WHEN tenants > 1 THEN uses ELSE 0 END)"
        f" FROM (SELECT count(*) AS uses, count(DISTINCT {tenant}) AS tenants"
        f" FROM ({_first_and_last_rows(sharing, source, first_links)}) AS besom_sample"
        f" {' '.join(joins)} WHERE {tenant} IS NOT NULL"
        f" GROUP BY {', '.join(row_key)}) AS besom_uses"
    )
    return _Sample(source, int(rows), int(to_common_rows)) if rows else None


def _first_and_last_rows(sharing: Sharing, entity: Entity, links: list[Link]) -> Sql:
    """Return a query for the sample, with the columns that the links and the tenant need."""
    database = sharing.tenants.database
    dialect = database.dialect
    table = database.catalog.table(entity)
    names = [*table.key, *(name for link in links for name in link.columns)]
    if entity in sharing.tenants.columns:
        names.append(sharing.tenants.columns[entity])
    if any(link.where for link in links):
        names = [column.name for column in table.columns]
    select = f"SELECT {dialect.quote_list(dict.fromkeys(names))} FROM {dialect.source(entity)}"
    both_ends = 2 * _ROWS_FROM_EACH_END
    if not table.key or database.count(entity, most=both_ends) < both_ends:
        return f"{select} LIMIT {number(both_ends)}"
    limit = f"LIMIT {number(_ROWS_FROM_EACH_END)}"
    descending = ", ".join(f"{dialect.quote(name)} DESC" for name in table.key)
    return (
        f"SELECT * FROM ({select} ORDER BY {dialect.quote_list(table.key)} {limit}) AS besom_first"
        f" UNION ALL SELECT * FROM ({select} ORDER BY {descending} {limit}) AS besom_last"
    )
