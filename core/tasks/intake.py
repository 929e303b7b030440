"""Rows on their way into a table: staged with its types, and checked that no value was altered to fit."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..model.errors import Rejected, TargetError
from ..model.schema import NUMBERS, Column, Entity, Kind
from ..selection.emptying import links_among
from ..targets.base.conditions import dangling
from ..targets.base.conversion import raw_column
from ..targets.base.database import Database
from ..targets.base.scratch import NUMBER
from ..targets.base.sql import TRUE, all_of, unless
from .halving import Span, between, numbers, refused


@dataclass(frozen=True)
class RowSource:
    """Some columns of the rows of a table that meet a condition."""

    database: Database
    entity: Entity
    columns: Sequence[Column]
    condition: str

    def as_stored(self) -> Iterator[bytes]:
        fields = self.database.dialect.fields(self.entity, [column.name for column in self.columns])
        return self.database.transfer.read(self.entity, fields, self.condition)

    def as_text(self, into: Sequence[Kind]) -> Iterator[bytes]:
        fields = self.database.dialect.fields(self.entity, [column.name for column in self.columns])
        return self.database.conversion.read(self.entity, fields, into, self.condition)


def described(names: Sequence[str], values: Sequence[str | None]) -> str:
    pairs = (
        f"{name} = {'NULL' if value is None else value}"
        for name, value in zip(names, values, strict=False)
    )
    return f"The row with {', '.join(pairs)}"


class Intake:
    """`key` are the columns that a row is looked up and named by. Without any, it is named by its first ones."""

    def __init__(
        self,
        database: Database,
        entity: Entity,
        columns: Sequence[Column],
        key: Sequence[str] = (),
        *,
        looked_up: bool = True,
    ) -> None:
        self.database, self.entity, self.columns = database, entity, columns
        self._lookups = (
            [key] if key and looked_up and not database.capabilities.hashes_key_sets else []
        )
        self.names = [column.name for column in columns]
        self._naming = list(key) or self.names[:3]
        self.rows = 0
        self.tell: Callable[[int], None] = lambda rows: None

    def new_table(self) -> Entity:
        return self.database.scratch.stage(self.entity, self.columns, self._lookups)

    @cached_property
    def table(self) -> Entity:
        return self.new_table()

    @cached_property
    def _raw(self) -> Entity:
        return self.database.scratch.stage(
            self.entity, [raw_column(n) for n in range(len(self.columns))]
        )

    def subset(self, condition: str) -> Entity:
        """A table of those staged rows that meet the condition."""
        database, subset = self.database, self.new_table()
        names = ", ".join(map(database.dialect.quote, self.names))
        selected = ", ".join(
            database.dialect.columns(database.dialect.name(self.table), self.names)
        )
        rows = database.dialect.rows_where(self.table, condition)
        database.execute(
            f"INSERT INTO {database.dialect.name(subset)} ({names}) SELECT {selected} FROM {rows}"
        )
        database.scratch.filled(subset)
        return subset

    def takes_as_stored(self, row_source: RowSource) -> bool:
        same = map(self.database.conversion.same_type, row_source.columns, self.columns)
        return type(row_source.database) is type(self.database) and all(same)

    def take(self, row_source: RowSource) -> None:
        if self.takes_as_stored(row_source):
            self.take_stored(row_source.as_stored())
        else:
            self.take_text(
                row_source.as_text([column.kind for column in self.columns]),
                [c.kind for c in row_source.columns],
            )

    def take_stored(self, content: Iterable[bytes]) -> None:
        self.database.transfer.write(self.table, self.names, self.counting(content))
        self.database.scratch.filled(self.table)

    def take_text(self, content: Iterable[bytes], kinds: Sequence[Kind]) -> None:
        """`kinds` are those of the columns that the text came from."""
        database, conversion, raw = self.database, self.database.conversion, self._raw
        names = [raw_column(n).name for n in range(len(self.columns))]
        conversion.write(raw, names, self.counting(map(self._checked, content)))
        texts, staged = (
            database.dialect.columns(database.dialect.name(raw), names),
            database.dialect.name(self.table),
        )
        # In a file, `""` or a space is how many programs write a number or a date that is not there.
        blank = (
            was == "any" and column.kind not in ("text", "enum", "any")
            for was, column in zip(kinds, self.columns, strict=True)
        )
        texts = [
            f"NULLIF(TRIM({text}), '')" if is_null else text
            for text, is_null in zip(texts, blank, strict=True)
        ]
        values = map(conversion.from_text, texts, self.columns, kinds)
        start = f"INSERT INTO {staged} ({NUMBER.name}, {', '.join(map(database.dialect.quote, self.names))})"
        start += f" SELECT {database.dialect.name(raw)}.{NUMBER.name}, {', '.join(values)} FROM {database.dialect.name(raw)} WHERE "

        def convert(span: Span) -> None:
            database.execute(start + between(database, raw, span))

        with database.scratch_transaction():
            for span, error in refused(database, numbers(database, raw), convert):
                raise self._misfit(between(database, raw, span), str(error))
        database.scratch.filled(self.table)
        self._check_kept(texts, kinds)
        database.scratch.clear(raw)

    def _check_kept(self, texts: Sequence[str], kinds: Sequence[Kind]) -> None:
        database, raw, staged = (
            self.database,
            self.database.dialect.name(self._raw),
            self.database.dialect.name(self.table),
        )
        kept = list(
            map(
                database.conversion.kept,
                database.dialect.columns(staged, self.names),
                texts,
                self.columns,
                kinds,
            )
        )
        for n in (
            n for n, was in enumerate(kinds) if was == "text" and self.columns[n].kind in NUMBERS
        ):
            kept[n] = all_of(
                [kept[n], f"{texts[n]} NOT LIKE '0_%' OR {texts[n]} LIKE '0.%'"]
            )  # A code such as 007.
        lost = {
            n: all_of([f"{texts[n]} IS NOT NULL", unless(each)])
            for n, each in enumerate(kept)
            if each != TRUE
        }
        if not lost:
            return
        first = f"CASE {' '.join(f'WHEN {each} THEN {n}' for n, each in lost.items())} END"
        both = f"{raw} JOIN {staged} ON {raw}.{NUMBER.name} = {staged}.{NUMBER.name}"
        for number, n in database.rows(
            f"SELECT {raw}.{NUMBER.name}, {first} FROM {both} WHERE {first} IS NOT NULL LIMIT 1"
        ):
            column, this = self.columns[n], between(database, self._raw, (number, number))
            (value,) = self._first(self._raw, this, [raw_column(n).name])
            raise self._misfit(
                this, f"the column '{column.name}' ({column.type}) cannot hold '{value}' unaltered"
            )

    def _misfit(self, condition: str, why: str) -> TargetError:
        names = [raw_column(self.names.index(name)).name for name in self._naming]
        row = described(self._naming, self._first(self._raw, condition, names))
        return TargetError(f"{row} does not fit: {why.rstrip('.')}.")

    def name_row(self, table: Entity, condition: str, columns: Sequence[str] = ()) -> str:
        """The first row of a staged table that meets the condition."""
        return described(
            columns or self._naming, self._first(table, condition, columns or self._naming)
        )

    def _first(self, table: Entity, condition: str, columns: Sequence[str]) -> Sequence[str | None]:
        database = self.database
        shown = ", ".join(
            database.transfer.shown(*field) for field in database.dialect.fields(table, columns)
        )
        return database.rows(
            f"SELECT {shown} FROM {database.dialect.rows_where(table, condition)} LIMIT 1"
        )[0]

    def _checked(self, chunk: bytes) -> bytes:
        if unfit := self.database.conversion.unfit(chunk):
            values = [unfit[0][self.names.index(name)] for name in self._naming]
            raise TargetError(f"{described(self._naming, values)} does not fit: {unfit[1]}.")
        return chunk

    def counting(self, content: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in content:
            self.rows += chunk.count(b"\n")
            self.tell(self.rows)
            yield chunk

    def insert(self, staged: Entity, span: Span, also: Mapping[str, str] | None = None) -> None:
        """Staged rows into the entity. Those of one that points to itself have to come in one span."""
        database, name, cycle = (
            self.database,
            self.database.dialect.name(staged),
            links_among(self.database, [self.entity]),
        )
        values = dict(
            zip(self.names, database.dialect.columns(name, self.names), strict=True)
        ) | dict(also or {})
        rows = f"{database.dialect.rows_where(staged, between(database, staged, span))} ORDER BY {name}.{NUMBER.name}"
        for statement in database.statements.inserting(
            {self.entity: (values, rows)}, cycle, whole=True
        ):
            database.execute(statement)
        for link in (
            database.catalog.links_from(self.entity)
            if cycle and database.capabilities.checks_links_row_by_row
            else ()
        ):
            if link.enforced and database.exists(self.entity, dangling(database, link)):
                raise Rejected(f"{link} points to nothing")

    def write(self, table: Entity, span: Span, write: Callable[[Span], None]) -> None:
        """Inside a transaction. Where the target refuses a row of the staged table, the error names it."""
        for bad, error in refused(self.database, span, write):
            row = self.name_row(table, between(self.database, table, bad))
            raise TargetError(f"{row} is refused: {error}") from error
