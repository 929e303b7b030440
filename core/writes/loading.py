"""Filling a staging table. A value is converted if need be, but never altered to make it fit."""

from collections.abc import Iterable, Sequence

from ..model.errors import TargetError
from ..model.schema import NUMBERS, Kind
from ..targets.base.conversion import raw_column
from ..targets.base.scratch import NUMBER_SQL
from ..targets.base.sql import TRUE, Sql, all_of, number, unless
from .rejected_rows import find_rejected_spans
from .row_source import RowSource
from .staging import Span, StagingTable, describe_values, first_values


def load_source(staging: StagingTable, source: RowSource) -> None:
    """Stage the rows of a source, converting them only if their types differ."""
    columns = staging.column_definitions
    if source.has_types_of(staging.database, columns):
        load_stored(staging, source.read_stored())
    else:
        text = source.read_text([column.kind for column in columns])
        load_text(staging, text, [column.kind for column in source.columns])


def load_stored(staging: StagingTable, content: Iterable[bytes]) -> None:
    """Stage rows that this engine wrote from columns of the same types."""
    database = staging.database
    database.transfer.write(staging.table, staging.field_names, staging.count_arriving(content))
    database.scratch.analyze(staging.table)


def load_text(staging: StagingTable, content: Iterable[bytes], kinds: Sequence[Kind]) -> None:
    """Stage rows of text that came from columns of these kinds.

    If a value does not fit its column unaltered, the error names its row.
    """
    _TextLoader(staging, kinds).load(content)


class _TextLoader:
    """Lets the database convert the values, and then compares each result with its text.

    The text first goes into a second temporary table, the raw table, whose columns take any text.
    """

    def __init__(self, staging: StagingTable, kinds: Sequence[Kind]) -> None:
        self._staging = staging
        self._database = staging.database
        self._kinds = kinds
        self._columns = staging.column_definitions
        raw_columns = [raw_column(position) for position in range(len(self._columns))]
        self._raw_names = [column.name for column in raw_columns]
        self._raw_table = self._database.scratch.create_staging_table(staging.table, raw_columns)
        self._raw: Sql = self._database.dialect.name(self._raw_table)

    def load(self, content: Iterable[bytes]) -> None:
        database = self._database
        chunks = self._staging.count_arriving(map(self._check_chunk, content))
        database.conversion.write(self._raw_table, self._raw_names, chunks)
        texts = self._texts()
        self._convert(texts)
        database.scratch.analyze(self._staging.table)
        self._check_unaltered(texts)
        database.scratch.clear(self._raw_table)

    def _check_chunk(self, chunk: bytes) -> bytes:
        """Raise if the chunk holds something that not even the raw table can take."""
        unfit = self._database.conversion.find_unstorable_line(chunk)
        if unfit:
            fields, why = unfit
            names = self._staging.naming_columns
            values = [fields[self._staging.columns.index(name)] for name in names]
            raise TargetError(f"{describe_values(names, values)} does not fit: {why}.")
        return chunk

    def _texts(self) -> list[Sql]:
        """Return the text of each column, as SQL on the raw table."""
        raw_values = self._database.dialect.columns(self._raw, self._raw_names)
        texts: list[Sql] = []
        for text, kind, column in zip(raw_values, self._kinds, self._columns, strict=True):
            # In a file, "" or a space is how many programs write a missing number or date.
            if kind == "any" and column.kind not in ("text", "enum", "any"):
                text = f"NULLIF(TRIM({text}), '')"
            texts.append(text)
        return texts

    def _convert(self, texts: Sequence[Sql]) -> None:
        database = self._database
        names = ", ".join(map(database.dialect.quote, self._staging.columns))
        values = ", ".join(map(database.conversion.from_text, texts, self._columns, self._kinds))

        def convert(span: Span) -> None:
            database.execute(
                f"INSERT INTO {self._staging.name} ({NUMBER_SQL}, {names})"
                f" SELECT {self._raw}.{NUMBER_SQL}, {values} FROM {self._raw}"
                f" WHERE {self._within(span)}"
            )

        with database.scratch_transaction():
            last = database.value(f"SELECT max({NUMBER_SQL}) FROM {self._raw}") or 0
            for span, error in find_rejected_spans(database, Span(1, last), convert):
                raise self._misfit(span, str(error))

    def _check_unaltered(self, texts: Sequence[Sql]) -> None:
        """Raise if a conversion rounded, cut or otherwise changed a value."""
        staged = self._staging.name
        typed_values = list(self._staging.values(self._staging.columns).values())
        cases: list[Sql] = []
        for position, column in enumerate(self._columns):
            text, kind = texts[position], self._kinds[position]
            kept = self._database.conversion.is_lossless(typed_values[position], text, column, kind)
            if kind == "text" and column.kind in NUMBERS:
                # A code such as 007 would lose its zeros.
                kept = all_of([kept, f"{text} NOT LIKE '0_%' OR {text} LIKE '0.%'"])
            if kept != TRUE:
                altered = all_of([f"{text} IS NOT NULL", unless(kept)])
                cases.append(f"WHEN {altered} THEN {number(position)}")
        if not cases:
            return
        first_altered = f"CASE {' '.join(cases)} END"
        found = self._database.rows(
            f"SELECT {self._raw}.{NUMBER_SQL}, {first_altered} FROM {self._raw} JOIN {staged}"
            f" ON {self._raw}.{NUMBER_SQL} = {staged}.{NUMBER_SQL}"
            f" WHERE {first_altered} IS NOT NULL LIMIT 1"
        )
        if found:
            row_number, position = found[0]
            row = Span(row_number, row_number)
            column = self._columns[position]
            (value,) = self._raw_values(row, [column.name])
            raise self._misfit(
                row, f"the column '{column.name}' ({column.type}) cannot hold '{value}' unaltered"
            )

    def _within(self, span: Span) -> Sql:
        return f"{self._raw}.{NUMBER_SQL} BETWEEN {number(span.first)} AND {number(span.last)}"

    def _raw_values(self, span: Span, columns: Sequence[str]) -> Sequence[str | None]:
        """Return the text of these columns in the first row of the span."""
        names = [self._raw_names[self._staging.columns.index(name)] for name in columns]
        return first_values(self._database, self._raw_table, self._within(span), names)

    def _misfit(self, span: Span, why: str) -> TargetError:
        names = self._staging.naming_columns
        row = describe_values(names, self._raw_values(span, names))
        return TargetError(f"{row} does not fit: {why.rstrip('.')}.")
