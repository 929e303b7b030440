"""A load into a CSV file or a graph, which is replaced whole."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ...model.definitions.load import CLEAR, Input
from ...model.errors import Refused
from ...model.schema import Column, Entity, Kind, Table
from ...targets.base.documents import Place
from ..column_mapping import paired
from ..sources import TabularSource
from .work import LoadWork

if TYPE_CHECKING:
    from ...targets.rdf.graphs import Graphs

_TEXT: Kind = "text"


class _HolderLoad(LoadWork):
    def open_destination(self) -> None:
        self.documents = documents = self.context.connections.documents(self.load.target)
        self.entity = entity = documents.entity(
            self.load.entity, may_be_new=any(each != CLEAR for each in self.load.inputs)
        )
        self.label, self.place, self.unit = entity.name, documents.place(entity), documents.unit
        self.context.check_replaceable(documents, entity)

    def count_destination(self) -> int:
        return self.documents.count(self.entity)

    @abstractmethod
    def content(self) -> Iterable[Any]: ...

    def write(self) -> None:
        counts: dict[str, int] = {}

        def ready(cleared: int, written: int) -> None:
            self.check_not_emptied(cleared, written)
            self.context.connections.cancellation.check()
            counts.update(cleaned=self.clears, deleted=cleared, written=written)
            self.context.checkpoint(f"loading {self.label}")

        self.documents.replace(self.entity, self.clears, self.content(), ready)
        self.log.add({self.tally: counts})
        self.context.checkpoint(None)


@dataclass
class _Rows:
    source: TabularSource
    pairs: dict[str, Column]

    def count(self) -> int:
        return self.source.count()


class CsvLoad(_HolderLoad):
    _table: Table | None = None

    def open_input(self, definition: Input, target: str, entity: str) -> tuple[_Rows, Place]:
        source = TabularSource(
            self.context.connections, target, entity, definition.where, self.instant
        )
        table = self._table or self.documents.table(self.entity)
        pairs = paired(definition.columns, source.table, table if table.columns else None)
        if not table.columns:  # The first input gives the header.
            table = Table(self.entity, tuple(Column(name, "", "any") for name in pairs))
        self._table = table
        return _Rows(
            source, {c.name: pairs[c.name] for c in table.columns if c.name in pairs}
        ), source.place

    def content(self) -> Iterator[tuple[list[str], Iterator[bytes]]]:
        for feed in self.feeds:
            lines = feed.source.row_source(list(feed.pairs.values())).as_text(
                (_TEXT,) * len(feed.pairs)
            )
            yield list(feed.pairs), self.watched(self._noting_blanks(lines, len(feed.pairs)))

    def _noting_blanks(self, lines: Iterable[bytes], columns: int) -> Iterator[bytes]:
        blank = b"\t".join([b"\\N"] * columns) + b"\n"
        for chunk in lines:
            if chunk.startswith(blank) or b"\n" + blank in chunk:
                self.log.warn(
                    f"{self.label} gets rows of nothing but NULL, which CSV cannot hold. Read again, they are"
                    " passed over as blank, or in a file of one column, are empty text."
                )
            yield chunk


@dataclass
class _Triples:
    graphs: "Graphs"
    entity: Entity

    def count(self) -> int:
        return self.graphs.count(self.entity)


class GraphLoad(_HolderLoad):
    def open_input(self, definition: Input, target: str, entity: str) -> tuple[_Triples, Place]:
        if definition.where or definition.columns:
            raise Refused("A graph has no columns, so 'where' and 'columns' do not apply to it.")
        graphs = self.context.connections.graphs(target)
        feed = _Triples(graphs, graphs.entity(entity))
        feed.count()  # Which shows that it can be read.
        return feed, graphs.place(feed.entity)

    def content(self) -> Iterator[Any]:
        return self.watched(
            triple for feed in self.feeds for triple in feed.graphs.triples(feed.entity)
        )
