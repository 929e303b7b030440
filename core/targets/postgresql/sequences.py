"""PostgreSQL's sequences, which take no notice of the ids that are inserted."""

from ...model.schema import Entity
from ..base.sequences import Sequence, Sequences
from ..base.sql import Sql, bound, number, trusted


class PostgreSQLSequences(Sequences):
    """Moves a sequence only in its own direction, since a number given out may be in use."""

    def of(self, entity: Entity) -> list[Sequence]:
        table = self.catalog.table(entity)
        numeric = {column.name for column in table.columns if column.kind in ("integer", "decimal")}
        rows = self.connection.rows(
            f"""SELECT s.seqrelid::regclass::text, a.attname, s.seqincrement,
                CASE WHEN s.seqincrement > 0 THEN s.seqmax ELSE s.seqmin END,
                coalesce(s.seqincrement::numeric + CASE
                    WHEN has_sequence_privilege(s.seqrelid, 'SELECT, USAGE')
                    THEN pg_sequence_last_value(s.seqrelid) END, s.seqstart),
                has_sequence_privilege(s.seqrelid, 'SELECT'),
                has_sequence_privilege(s.seqrelid, 'SELECT, USAGE')
                    AND has_sequence_privilege(s.seqrelid, 'UPDATE')
            FROM pg_attribute a JOIN pg_sequence s
            ON s.seqrelid = pg_get_serial_sequence(a.attrelid::regclass::text, a.attname)::regclass
                OR s.seqrelid IN (
                    SELECT d.refobjid FROM pg_depend d JOIN pg_attrdef f ON f.oid = d.objid
                    WHERE d.classid = 'pg_attrdef'::regclass
                        AND f.adrelid = a.attrelid AND f.adnum = a.attnum)
            WHERE a.attrelid = {bound(self.dialect.name(entity))}::regclass
                AND a.attnum > 0 AND NOT a.attisdropped"""
        )
        sequences: list[Sequence] = []
        for name, column, step, last_possible, next_value, may_select, may_move in rows:
            if column not in numeric:
                continue
            if may_select:  # Only the sequence itself shows where a RESTART has put it.
                query = f"SELECT last_value, is_called FROM {trusted(name)}"
                ((position, is_used),) = self.connection.rows(query)
                next_value = position + step if is_used else position
            sequences.append(Sequence(name, column, step, int(next_value), last_possible, may_move))
        return sequences

    def furthest_id_ahead(self, sequence: Sequence, table: Entity) -> int | None:
        ends = [sequence.next_value, sequence.last_possible_value]
        furthest: Sql = "max"
        if sequence.step < 0:
            ends.reverse()
            furthest = "min"
        column = self.dialect.quote(sequence.column)
        value = self.connection.value(
            f"SELECT {furthest}({column}) FROM {self.dialect.source(table)}"
            f" WHERE {column} BETWEEN {number(ends[0])} AND {number(ends[1])}"
        )
        return None if value is None else int(value)

    def move_past(self, sequence: Sequence, value: int) -> None:
        """Count the steps from a fresh number, since the application may have taken some."""
        regclass = f"{bound(sequence.name)}::regclass"
        step = f"({number(sequence.step)})"
        steps = f"div(({number(value)})::numeric - taken, {step})"
        self.connection.rows(
            f"SELECT setval({regclass}, (taken + {steps} * {step})::bigint)"
            f" FROM nextval({regclass}) AS taken WHERE {steps} > 0"
        )
