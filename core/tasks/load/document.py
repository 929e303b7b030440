"""A load into a CSV file or a graph, which is replaced whole."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

from ...archive.manifest import FileTargetManifest, Manifest
from ...model.definitions.load import Input
from ...model.errors import Refused
from ...model.results.notice import Sample
from ...model.schema import Column, Entity, Kind, Table
from ...selection.samples import sample
from ...targets.base.documents import Place
from ...targets.base.sql import TRUE
from ...targets.base.transfer import SHOWN_CHARACTERS
from ...writes.checks import check_replace
from ...writes.transaction import Counts
from ..column_mapping import pair_columns
from ..documents import decide_on_file_undo
from ..sources import TabularSource
from .empty_columns import check_hold_no_values, unfilled_columns
from .work import InputT, LoadWork

if TYPE_CHECKING:
    from ...targets.rdf.graphs import GraphTarget

_TRIPLES_PER_REPORT = 5000


class _DocumentLoad(LoadWork[InputT]):
    """What the loads into files and into graphs share."""

    def open_destination(self) -> None:
        self.documents = self.context.connections.documents(self.load.target)
        self.entity = self.documents.entity(self.load.entity, may_be_new=self.has_inputs)
        self.label = self.entity.name
        self.place = self.documents.place(self.entity)
        self.unit = self.documents.unit
        check_replace(self.documents, self.entity, self.log.warn)

    def decide_on_undo(self) -> None:
        decide_on_file_undo(self.load, self.documents, self.log, self.tally)

    def count_destination(self) -> int:
        return self.documents.count(self.entity)

    @abstractmethod
    def content(self) -> Iterable[Any]:
        """Read all inputs, in the form that the destination's `replace` takes."""

    def write(self) -> None:
        def approve(cleared: int, written: int) -> Counts:
            self.check_sizes(cleared, written)
            self.context.check_not_stopped()
            return {self.tally: {"cleaned": self.clears, "deleted": cleared, "written": written}}

        if self.load.retention and self.documents.has_files:
            target = self.documents.target
            files = {target.name: FileTargetManifest.of(target)}
            self.writer.keep_undo(Manifest(targets={}, files=files))
        self.document_writer.replace(
            self.documents,
            self.entity,
            self.content(),
            clear=self.clears,
            description=f"loading {self.label}",
            approve=approve,
        )


@dataclass
class _RowsInput:
    source: TabularSource
    columns: dict[str, Column]
    """Maps each of the file's columns to the source column that fills it."""

    @property
    def place(self) -> Place:
        return self.source.place

    def count(self) -> int:
        return self.source.count()


class CsvLoad(_DocumentLoad[_RowsInput]):
    """A load of rows into a CSV file."""

    _header: Table | None = None
    _rows_read = 0

    def open_input(self, definition: Input, target: str, entity: str) -> _RowsInput:
        connections = self.context.connections
        source = TabularSource(connections, target, entity, definition.where, self.instant)
        header = self._header or self.documents.table(self.entity)
        pairs = pair_columns(definition.columns, source.table, header if header.columns else None)
        source.check_copyable(pairs.values())
        if not header.columns:  # The first input gives a new file its header.
            header = Table(self.entity, tuple(Column(name, "", "any") for name in pairs))
        self._header = header
        names = [column.name for column in header.columns if column.name in pairs]
        return _RowsInput(source, {name: pairs[name] for name in names})

    def sample_destination(self, most: int) -> Sample:
        old = self._open_old_content()
        return sample(old.database, old.entity, [TRUE], most)

    def check_no_column_is_emptied(self) -> None:
        written = dict.fromkeys(name for opened in self.inputs for name in opened.columns)
        unfilled = unfilled_columns(self.documents.table(self.entity), written)
        if unfilled:
            old = self._open_old_content()
            check_hold_no_values(old.database, old.entity, unfilled, written)

    def _open_old_content(self) -> TabularSource:
        old = TabularSource(self.context.connections, self.load.target, self.label, None)
        old.prepare_for_queries()
        return old

    def content(self) -> Iterator[tuple[list[str], Iterator[bytes]]]:
        for opened in self.inputs:
            yield list(opened.columns), self._chunks(opened)

    def _chunks(self, opened: _RowsInput) -> Iterator[bytes]:
        kinds: list[Kind] = ["text" for _ in opened.columns]
        null_row = b"\t".join(b"\\N" for _ in opened.columns) + b"\n"
        for chunk in opened.source.row_source(list(opened.columns.values())).read_text(kinds):
            if chunk.startswith(null_row) or b"\n" + null_row in chunk:
                self.log.warn(
                    f"{self.label} gets rows of nothing but NULL, which CSV cannot hold."
                    " Read again, they are passed over as blank, or in a file of one column,"
                    " are empty text."
                )
            self._rows_read += chunk.count(b"\n")
            self.report_read(self._rows_read)
            yield chunk


@dataclass
class _GraphInput:
    graphs: "GraphTarget"
    entity: Entity

    @property
    def place(self) -> Place:
        return self.graphs.place(self.entity)

    def count(self) -> int:
        return self.graphs.count(self.entity)


class GraphLoad(_DocumentLoad[_GraphInput]):
    """A load of triples into a graph."""

    def open_input(self, definition: Input, target: str, entity: str) -> _GraphInput:
        if definition.where or definition.columns:
            raise Refused("A graph has no columns, so 'where' and 'columns' do not apply to it.")
        graphs = self.context.connections.graphs(target)
        opened = _GraphInput(graphs, graphs.entity(entity))
        opened.count()  # This shows that all of it can be read.
        return opened

    def sample_destination(self, most: int) -> Sample:
        triples = self.context.connections.graphs(self.load.target).triples(self.entity)
        rows = tuple(
            tuple(str(term)[:SHOWN_CHARACTERS] for term in triple)
            for triple in islice(triples, most)
        )
        return Sample(columns=("subject", "predicate", "object"), rows=rows)

    def content(self) -> Iterator[Any]:
        triples_read = 0
        for opened in self.inputs:
            for triple in opened.graphs.triples(opened.entity):
                triples_read += 1
                if triples_read % _TRIPLES_PER_REPORT == 0:
                    self.report_read(triples_read)
                yield triple
