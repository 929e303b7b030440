"""PostgreSQL's catalog, read by OID across all schemas. A partition counts as its table."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ...model.schema import Column, Entity, Index, Kind, Link, LinkAction, Table, Trigger
from ..base.catalog import Catalog

_ACTIONS: dict[str, LinkAction] = {
    "a": "no action",
    "r": "restrict",
    "c": "cascade",
    "n": "set null",
    "d": "set default",
}
_KINDS: dict[str, Kind] = {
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
_CATEGORIES: dict[str, Kind] = {"S": "text", "E": "enum"}
_TRIGGER_BITS = {"insert": 4, "delete": 8, "update": 16, "truncate": 32}
_RULE_EVENTS = {"2": "update", "3": "insert", "4": "delete"}


def kind_of(base: str, category: str) -> Kind:
    return _KINDS.get(base) or _CATEGORIES.get(category, "other")


def _names(relation: str, numbers: str) -> str:
    return f"""ARRAY(SELECT a.attname::text FROM unnest({numbers}) WITH ORDINALITY k(number, place)
        LEFT JOIN pg_attribute a ON a.attrelid = {relation} AND a.attnum = k.number ORDER BY k.place)"""


class _Relation(NamedTuple):
    schema: str
    table: str
    root: int
    partitioned: bool
    of_extension: bool
    rows: float


class PostgreSQLCatalog(Catalog):
    @cached_property
    def _relations(self) -> dict[int, _Relation]:
        rows = self._rows(
            """SELECT c.oid, n.nspname, c.relname, coalesce(pg_partition_root(c.oid)::oid, c.oid), c.relkind = 'p',
                c.oid IN (SELECT objid FROM pg_depend WHERE deptype = 'e' AND classid = 'pg_class'::regclass),
                c.reltuples
            FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
            WHERE c.relkind IN ('r', 'p') AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'"""
        )
        return {row[0]: _Relation(*row[1:]) for row in rows}

    @cached_property
    def _oids(self) -> dict[tuple[str, str], int]:
        return {(relation.schema, relation.table): oid for oid, relation in self._relations.items()}

    def oid(self, entity: Entity) -> int:
        return self._oids[entity.schema, entity.table]

    def partitioned(self, entity: Entity) -> bool:
        oid = self._oids.get((entity.schema, entity.table))
        return oid is not None and self._relations[oid].partitioned

    def leaves(self, entity: Entity) -> dict[int, tuple[str, str]]:
        """The tables that hold its rows: itself, or its partitions."""
        root = self.oid(entity)
        return {
            oid: (r.schema, r.table)
            for oid, r in self._relations.items()
            if r.root == root and not r.partitioned
        }

    def _entity_of(self, oid: int) -> Entity:
        root = self._relations[self._relations[oid].root]
        return self._places[root.schema, root.table]

    def _read_entities(self) -> Iterable[tuple[str, str, bool]]:
        return [
            (r.schema, r.table, not r.of_extension)
            for oid, r in self._relations.items()
            if r.root == oid
        ]

    def _part_of(self, name: str) -> Entity | None:
        for oid, r in self._relations.items():
            if r.root != oid and f"{r.schema}.{r.table}" in (name, f"{self.default_schema}.{name}"):
                return self._entity_of(oid)
        return None

    def estimates(self) -> dict[Entity, int]:
        found: dict[Entity, int] = {}
        live = dict(
            self._rows(
                "SELECT relid, n_live_tup FROM pg_stat_user_tables WHERE n_tup_ins + n_tup_del > 0"
            )
        )
        for oid, relation in self._relations.items():
            if not relation.partitioned:
                # The collector's figure is the fresher one, but starts from zero after a crash or a reset.
                rows = live.get(oid, relation.rows)
                found[self._entity_of(oid)] = found.get(self._entity_of(oid), 0) + max(0, int(rows))
        return found

    def _read_links(self) -> Iterator[Link]:
        rows = self._rows(
            f"""SELECT conrelid, {_names("conrelid", "conkey")}, confrelid, {_names("confrelid", "confkey")},
                confdeltype::text, confupdtype::text, convalidated
            FROM pg_constraint WHERE contype = 'f' AND conparentid = 0"""
        )
        merged: dict[tuple[object, ...], Link] = {}
        for child, columns, parent, references, on_delete, on_update, validated in rows:
            if child not in self._relations or parent not in self._relations:
                continue
            # The same key on each of a table's partitions is one link.
            same = (
                self._entity_of(child),
                tuple(columns),
                parent,
                tuple(references),
                on_delete,
                on_update,
            )
            parts = self._partitions(child)
            if earlier := merged.get(same):
                parts = (
                    (*earlier.child_partitions, *parts)
                    if parts and earlier.child_partitions
                    else ()
                )
            merged[same] = Link(
                self._entity_of(child),
                tuple(columns),
                self._entity_of(parent),
                tuple(references),
                _ACTIONS[on_delete],
                validated=validated and (earlier is None or earlier.validated),
                child_partitions=parts,
                parent_partitions=self._partitions(parent),
                on_update=_ACTIONS[on_update],
            )
        yield from merged.values()

    def _partitions(self, oid: int) -> tuple[int, ...]:
        if self._relations[oid].root == oid:
            return ()
        return tuple(
            part for (part,) in self._rows(f"SELECT relid::oid FROM pg_partition_tree({oid})")
        )

    def _read_table(self, entity: Entity) -> Table:
        oid = self.oid(entity)
        heirs = [
            self._entity_of(heir).name
            for (heir,) in self._rows(
                f"SELECT inhrelid FROM pg_inherits WHERE inhparent = {oid} ORDER BY 1"
            )
            if heir in self._relations and not self.partitioned(entity)
        ]
        caveats = (
            [f"Tables that inherit from it are entities of their own: {', '.join(heirs)}."]
            if heirs
            else []
        )
        return Table(
            entity,
            self._columns(oid),
            self._indexes(oid),
            self._triggers(oid),
            caveats=tuple(caveats),
        )

    def stamps(self, entities: Sequence[Entity]) -> dict[Entity, object]:
        return {entity: self._stamp(entity) for entity in entities}

    def _stamp(self, entity: Entity) -> object:
        oids = ", ".join(
            map(str, [self.oid(entity), *(self.leaves(entity) if self.partitioned(entity) else ())])
        )
        return self._rows(
            f"""SELECT ARRAY(SELECT concat(attname, atttypid, atttypmod) FROM pg_attribute
                    WHERE attrelid IN ({oids}) AND attnum > 0 ORDER BY attrelid, attnum),
                ARRAY(SELECT concat(oid, tgenabled) FROM pg_trigger WHERE tgrelid IN ({oids}) ORDER BY oid),
                ARRAY(SELECT oid FROM pg_rewrite WHERE ev_class IN ({oids}) ORDER BY oid)"""
        )  # A link is a trigger on the table that it points to.

    def _columns(self, oid: int) -> tuple[Column, ...]:
        rows = self._rows(
            f"""SELECT a.attname, format_type(a.atttypid, a.atttypmod), b.typname, b.typcategory::text,
                NOT (a.attnotnull OR t.typnotnull), pg_get_expr(d.adbin, d.adrelid), a.attgenerated <> '',
                ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = b.oid ORDER BY enumsortorder),
                a.attidentity <> '' OR coalesce(pg_get_expr(d.adbin, d.adrelid) ~ '^nextval[(]', false)
            FROM pg_attribute a JOIN pg_type t ON t.oid = a.atttypid
            JOIN pg_type b ON b.oid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
            LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
            WHERE a.attrelid = {oid} AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum"""
        )
        return tuple(
            Column(
                name,
                declared,
                kind_of(base, category),
                *facts,
                choices=tuple(choices),
                numbered=numbered,
            )
            for name, declared, base, category, *facts, choices, numbered in rows
        )

    def _indexes(self, oid: int) -> tuple[Index, ...]:
        rows = self._rows(
            f"""SELECT {_names("indrelid", "(indkey::int2[])[0:indnkeyatts - 1]")},
                indisunique AND indpred IS NULL, indisprimary
            FROM pg_index WHERE indrelid = {oid} AND indisvalid
                AND (SELECT amname FROM pg_class c, pg_am a WHERE c.oid = indexrelid AND a.oid = relam)
                    IN ('btree', 'hash')
                AND (indpred IS NULL OR pg_get_expr(indpred, indrelid) ~ '^\\([^ ]+ IS NOT NULL\\)$')
            ORDER BY indexrelid"""
        )
        return tuple(
            Index(tuple(names), unique, primary)
            for names, unique, primary in rows
            if None not in names
        )

    def _triggers(self, oid: int) -> tuple[Trigger, ...]:
        triggers = self._rows(
            f"""SELECT DISTINCT t.tgname, t.tgtype, p.prosrc FROM pg_trigger t JOIN pg_proc p ON p.oid = t.tgfoid
            WHERE (t.tgrelid = {oid} OR t.tgrelid IN (SELECT relid FROM pg_partition_tree({oid})))
                AND NOT t.tgisinternal AND t.tgenabled IN ('O', 'A') ORDER BY 1"""
        )
        rules = self._rows(
            f"""SELECT rulename, ev_type::text, pg_get_ruledef(oid) FROM pg_rewrite
            WHERE ev_class = {oid} AND ev_type <> '1' AND ev_enabled IN ('O', 'A') ORDER BY 1"""
        )
        return (
            *(
                Trigger(n, frozenset(e for e, bit in _TRIGGER_BITS.items() if bits & bit), b)
                for n, bits, b in triggers
            ),
            *(Trigger(name, frozenset([_RULE_EVENTS[event]]), body) for name, event, body in rules),
        )
