"""PostgreSQL's catalog, read by OID across all schemas."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from ...model.graph import reachable
from ...model.schema import Column, Entity, Equality, Kind, Link, Table, Trigger
from ...model.wording import listed
from ..base.catalog import Catalog, Check
from ..base.sql import Sql, number, trusted
from .catalog_sql import (
    calls_no_volatile_function,
    collation_sql,
    fires,
    hidden_equality,
    under_domains,
)
from .domains import read_base_types, read_domain_checks
from .indexes import read_indexes
from .links import LinkReader
from .obstacles import find_obstacles

_KIND_BY_BASE_TYPE: dict[str, Kind] = {
    "int2": "integer",
    "int4": "integer",
    "int8": "integer",
    "numeric": "decimal",
    "float4": "float",
    "float8": "float",
    "bool": "boolean",
    "uuid": "uuid",
    "bytea": "binary",
    "date": "date",
    "timestamp": "timestamp",
    "timestamptz": "instant",
}
_KIND_BY_CATEGORY: dict[str, Kind] = {"S": "text", "E": "enum"}
_TRIGGER_EVENT_BITS = {"insert": 4, "delete": 8, "update": 16, "truncate": 32}
_RULE_EVENTS = {"2": "update", "3": "insert", "4": "delete"}


def kind_of(base_type: str, category: str) -> Kind:
    """Return the kind of a type, given the `typname` and the `typcategory` of its base type."""
    return _KIND_BY_BASE_TYPE.get(base_type) or _KIND_BY_CATEGORY.get(category, "other")


class _Relation(NamedTuple):
    """A table or a partition, as `pg_class` lists it."""

    schema: str
    table: str
    root_oid: int
    """For a partition, this is the table at the top of its tree. Any other table has its own."""
    partitioned: bool
    belongs_to_extension: bool
    estimated_rows: float


class _WithHeirs(Entity):
    """A table with the tables that inherit from it. Its class keeps it unequal to the table."""


class _Attribute(NamedTuple):
    """A column, as `pg_attribute` lists it."""

    name: str
    declared_type: str
    base_type: str
    category: str
    nullable: bool
    default: str | None
    generated: bool
    enum_labels: list[str]
    numbered: bool
    has_unvalidated_not_null: bool
    operator: str | None
    collation: str | None
    is_deterministic: bool | None


class PostgreSQLCatalog(Catalog):
    """A partition is no entity here. Its rows, links and triggers count as those of its table."""

    # Tables and partitions

    @cached_property
    def _relations(self) -> dict[int, _Relation]:
        """All tables and partitions outside the system's schemas, by OID."""
        rows = self._rows(
            """SELECT c.oid, n.nspname, c.relname, coalesce(pg_partition_root(c.oid)::oid, c.oid),
                c.relkind = 'p',
                c.oid IN (SELECT objid FROM pg_depend
                    WHERE deptype = 'e' AND classid = 'pg_class'::regclass),
                c.reltuples
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE c.relkind IN ('r', 'p')
                AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"""
        )
        return {oid: _Relation(*facts) for oid, *facts in rows}

    @cached_property
    def _oids(self) -> dict[tuple[str, str], int]:
        return {(relation.schema, relation.table): oid for oid, relation in self._relations.items()}

    def has_relation(self, oid: int) -> bool:
        """Return whether a table or partition existed when the catalog was read."""
        return oid in self._relations

    def oid(self, entity: Entity) -> int:
        """Return the OID of the entity's table."""
        return self._oids[entity.schema, entity.table]

    def partitioned(self, entity: Entity) -> bool:
        """Tell whether the entity is a partitioned table. A temporary table never is."""
        oid = self._oids.get((entity.schema, entity.table))
        return oid is not None and self._relations[oid].partitioned

    def leaves(self, entity: Entity) -> dict[int, tuple[str, str]]:
        """Return the schema and name of each table that holds the entity's rows, by OID.

        These are the entity's partitions, or else its own table.
        """
        root_oid = self.oid(entity)
        return {
            oid: (relation.schema, relation.table)
            for oid, relation in self._relations.items()
            if relation.root_oid == root_oid and not relation.partitioned
        }

    def _is_partition(self, oid: int) -> bool:
        return self._relations[oid].root_oid != oid

    def _entity_of(self, oid: int) -> Entity:
        """Return the entity that a table is, or that a partition belongs to."""
        root = self._relations[self._relations[oid].root_oid]
        return self._entities_by_location[root.schema, root.table]

    def _read_entities(self) -> Iterable[tuple[str, str, bool]]:
        return [
            (relation.schema, relation.table, not relation.belongs_to_extension)
            for oid, relation in self._relations.items()
            if not self._is_partition(oid)
        ]

    def _read_other_relations(self) -> Iterable[tuple[str, str, str]]:
        return self._rows(
            """SELECT n.nspname, c.relname, CASE c.relkind WHEN 'v' THEN 'view'
                WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table' ELSE 'sequence' END
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE c.relkind IN ('v', 'm', 'f', 'S')"""
        )

    def part_of(self, name: str) -> Entity | None:
        full_names = (name, f"{self.default_schema}.{name}")
        for oid, relation in self._relations.items():
            if self._is_partition(oid) and f"{relation.schema}.{relation.table}" in full_names:
                return self._entity_of(oid)
        return None

    def estimates(self) -> dict[Entity, int]:
        # The statistics collector's figure is fresher than the planner's, but it starts from zero
        # after a crash or a reset. So it is used only if the collector has seen a change.
        live_rows = dict(
            self._rows(
                "SELECT relid, n_live_tup FROM pg_stat_user_tables WHERE n_tup_ins + n_tup_del > 0"
            )
        )
        estimates: dict[Entity, int] = {}
        for oid, relation in self._relations.items():
            if not relation.partitioned:
                entity = self._entity_of(oid)
                rows = max(0, int(live_rows.get(oid, relation.estimated_rows)))
                estimates[entity] = estimates.get(entity, 0) + rows
        return estimates

    # Inheritance

    @cached_property
    def _direct_heirs(self) -> dict[int, list[int]]:
        """The OIDs of the tables that inherit from each table. Partitions are not among them."""
        return dict(
            self._rows(
                """SELECT inhparent, array_agg(inhrelid ORDER BY relname) FROM pg_inherits
                JOIN pg_class c ON c.oid = inhrelid WHERE NOT relispartition GROUP BY 1"""
            )
        )

    def _heir_oids(self, entity: Entity) -> list[int]:
        return reachable([self.oid(entity)], lambda oid: self._direct_heirs.get(oid, ()))[1:]

    def heirs(self, entity: Entity) -> list[Entity]:
        return [self._entity_of(oid) for oid in self._heir_oids(entity) if oid in self._relations]

    def foreign_heirs(self, entity: Entity) -> list[str]:
        oids = ", ".join(map(number, [self.oid(entity), *self._heir_oids(entity)]))
        rows = self._rows(
            f"SELECT oid::regclass::text FROM pg_class WHERE oid IN ({oids}) AND relkind = 'f'"
        )
        return [name for (name,) in rows]

    def with_heirs(self, entity: Entity) -> Entity:
        whole = _WithHeirs(entity.name, entity.schema, entity.table)
        return self.register(replace(self.table(entity), entity=whole))

    def includes_heirs(self, entity: Entity) -> bool:
        """Tell whether `with_heirs` made the entity."""
        return isinstance(entity, _WithHeirs)

    # Links

    def _read_links(self) -> Iterable[Link]:
        entities = {oid: self._entity_of(oid) for oid in self._relations}
        partitions = set(filter(self._is_partition, self._relations))
        return LinkReader(self._rows, entities, partitions).read()

    # One table

    def _read_table(self, entity: Entity) -> Table:
        oid = number(self.oid(entity))
        partitions = self.leaves(entity) if self.partitioned(entity) else ()
        obstacles = find_obstacles(self._rows, self.oid(entity))
        return Table(
            entity,
            self._columns(oid),
            read_indexes(self._rows, self.oid(entity), partitions),
            (*self._triggers(oid), *self._rules(oid)),
            caveats=obstacles.caveats,
            inheritance_caveat=self._inheritance_caveat(entity),
            unsupported=obstacles.unsupported,
        )

    def _inheritance_caveat(self, entity: Entity) -> str:
        heirs = [heir.name for heir in self.heirs(entity)]
        if not heirs:
            return ""
        return f"Tables that inherit from it are entities of their own: {listed(heirs)}."

    def _columns(self, oid: Sql) -> tuple[Column, ...]:
        rows = self._rows(
            f"""SELECT a.attname, format_type(a.atttypid, a.atttypmod),
                b.typname, b.typcategory::text,
                NOT (a.attnotnull OR base.not_null),
                coalesce(pg_get_expr(d.adbin, d.adrelid), pg_get_expr(t.typdefaultbin, 0)),
                a.attgenerated <> '',
                ARRAY(SELECT enumlabel::text FROM pg_enum
                    WHERE enumtypid IN (b.oid, b.typelem) ORDER BY enumsortorder),
                a.attidentity <> ''
                    OR coalesce(pg_get_expr(d.adbin, d.adrelid) ~ '^nextval[(]', false),
                EXISTS (SELECT 1 FROM pg_constraint WHERE conrelid = a.attrelid
                    AND contype = 'n' AND NOT convalidated AND conkey[1] = a.attnum),
                {hidden_equality("b.oid")},
                CASE WHEN l.oid IS NOT NULL THEN {collation_sql("l")} END, l.collisdeterministic
            FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
            CROSS JOIN {under_domains("t.oid")} base JOIN pg_type b ON b.oid = base.oid
            LEFT JOIN pg_collation l ON l.oid = a.attcollation AND l.collprovider <> 'd'
            LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
            WHERE a.attrelid = {oid} AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum"""
        )
        return tuple(
            Column(
                attribute.name,
                attribute.declared_type,
                kind_of(attribute.base_type, attribute.category),
                nullable=attribute.nullable or attribute.has_unvalidated_not_null,
                default=attribute.default,
                generated=attribute.generated,
                choices=tuple(attribute.enum_labels),
                numbered=attribute.numbered,
                ignores_case=attribute.base_type == "citext",
                refuses_new_nulls=attribute.has_unvalidated_not_null,
                # Only a nondeterministic collation bears on what the column's values mean.
                collation=None if attribute.is_deterministic else attribute.collation,
                equality=Equality(
                    attribute.operator or "=",
                    left_collation=attribute.collation or "",
                    right_collation=attribute.collation or "",
                    of_arrays=attribute.category == "A",
                ),
            )
            for attribute in map(_Attribute._make, rows)
        )

    def _triggers(self, oid: Sql) -> Iterator[Trigger]:
        """Yield the enabled triggers of a table and of its partitions.

        Up to version 14, a partition's copy of its table's trigger counts as internal.
        """
        rows = self._rows(
            f"""SELECT DISTINCT t.tgname, t.tgtype, p.prosrc
            FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
            WHERE (t.tgrelid = {oid} OR t.tgrelid IN (SELECT relid FROM pg_partition_tree({oid})))
                AND (NOT t.tgisinternal OR t.tgparentid <> 0 AND t.tgconstraint = 0)
                AND {fires("t.tgenabled")} ORDER BY 1"""
        )
        for name, type_bits, body in rows:
            events = [event for event, bit in _TRIGGER_EVENT_BITS.items() if type_bits & bit]
            yield Trigger(name, frozenset(events), body)

    def _rules(self, oid: Sql) -> Iterator[Trigger]:
        """Yield a table's enabled rules as triggers, since they too act on a write.

        The rules of a partition do not apply to a statement that names its table.
        """
        rows = self._rows(
            f"""SELECT rulename, ev_type::text, pg_get_ruledef(oid) FROM pg_rewrite
            WHERE ev_class = {oid} AND ev_type <> '1' AND {fires("ev_enabled")} ORDER BY 1"""
        )
        for name, event_code, definition in rows:
            yield Trigger(name, frozenset([_RULE_EVENTS[event_code]]), definition)

    def checks(self, entity: Entity) -> list[Check]:
        """Leave out those that read a system column or call a volatile function."""
        rows = self._rows(
            f"""SELECT conname, pg_get_expr(conbin, conrelid), convalidated FROM pg_constraint c
            WHERE conrelid = {number(self.oid(entity))} AND contype = 'c' AND 0 < ALL (conkey)
            AND coalesce(to_jsonb(c) ->> 'conenforced', 'true') = 'true'
            AND {calls_no_volatile_function("conbin")} ORDER BY conname"""
        )
        checks = [Check(name, trusted(condition), valid) for name, condition, valid in rows]
        return [*checks, *read_domain_checks(self._rows, number(self.oid(entity)))]

    def base_types(self, entity: Entity) -> dict[str, str]:
        return read_base_types(self._rows, number(self.oid(entity)))

    def required_columns(self, entity: Entity) -> list[str]:
        """Leave out the columns whose domain has a default."""
        rows = self._rows(
            "SELECT attname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid"
            f" WHERE attrelid = {number(self.oid(entity))} AND t.typdefault IS NOT NULL"
        )
        return [name for name in super().required_columns(entity) if (name,) not in rows]

    def fingerprints(self, entities: Sequence[Entity]) -> dict[Entity, object]:
        return {entity: self._stamp(entity) for entity in entities}

    def _stamp(self, entity: Entity) -> object:
        """Read the columns, triggers and rules. A link is a trigger on the table it points to."""
        tables = [self.oid(entity)]
        if self.partitioned(entity):
            tables.extend(self.leaves(entity))
        oids = ", ".join(map(number, tables))
        return self._rows(
            f"""SELECT ARRAY(SELECT concat(attname, atttypid, atttypmod) FROM pg_attribute
                    WHERE attrelid IN ({oids}) AND attnum > 0 ORDER BY attrelid, attnum),
                ARRAY(SELECT concat(oid, tgenabled) FROM pg_trigger
                    WHERE tgrelid IN ({oids}) ORDER BY oid),
                ARRAY(SELECT oid FROM pg_rewrite WHERE ev_class IN ({oids}) ORDER BY oid)"""
        )
