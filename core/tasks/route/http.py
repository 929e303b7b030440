"""An HTTP endpoint as a route's destination. It cannot be read back, so the route remembers a digest of each row that
it acknowledged, and compares in a private database.
"""

import json
import re
import uuid
from collections.abc import Iterator, Sequence
from functools import partial

from ...model.definitions.route import Route
from ...model.errors import Refused
from ...model.lines import rows_of
from ...model.results.notice import Sample
from ...model.schema import NUMBERS, TIMES, Column, Entity, Kind, Table
from ...selection.keys import KeyCondition, KeySet
from ...selection.samples import sample
from ...targets.base.scratch import DIGEST
from ...targets.base.sql import TRUE, bound
from ...targets.http import ATTEMPTS, Endpoint
from ...targets.sqlite.database import PrivateSQLite
from ..base import Context
from ..column_mapping import mapping_of
from ..doubts import Keys
from ..halving import Span, between
from ..intake import Intake, RowSource
from ..pace import BatchSizer
from .destination import Destination
from .ledger import DIGESTS, DestinationId, Ledger

PROTOCOL = 1
MOST_ROWS = 500
MOST_BYTES = 1_000_000
_TEXT: Kind = "text"
_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?")


def _as_json(text: str | None, kind: Kind) -> str:
    """A number keeps all its digits."""
    if text is None:
        return "null"
    if kind == "boolean" and text in ("0", "1"):
        return "true" if text == "1" else "false"
    if kind in NUMBERS and _NUMBER.fullmatch(text):
        return text
    if kind in TIMES and re.fullmatch(r"[-0-9]{10} [-+:.0-9Z]+", text):
        text = text.replace(" ", "T") + "Z" * (kind == "instant")
    return json.dumps(text.removeprefix("\\x") if kind == "binary" else text)


class _TextIntake(Intake):
    def take(self, row_source: RowSource) -> None:
        # An offset in SQLite's text is sent as it stands.
        kinds: list[Kind] = [
            _TEXT if column.kind in ("timestamp", "date") else column.kind
            for column in row_source.columns
        ]
        self.take_text(row_source.as_text(kinds), (_TEXT,) * len(kinds))


class HttpDestination(Destination):
    undoable = False

    def __init__(self, route: Route, context: Context, source: Table) -> None:
        super().__init__(route, context)
        self._endpoint = endpoint = context.connections.endpoint(route.destination.target)
        if endpoint.target.read_only:
            raise Refused("The target is read-only.")
        address, self.label = (
            endpoint.target.address,
            route.destination.entity or route.source.entity,
        )
        if self.label in endpoint.target.protected:
            raise Refused(
                f"It is protected by target '{endpoint.target.name}', so no task may change it."
            )
        if address.scheme == "http" and not address.is_local:
            self.log.warn(
                f"{endpoint.target.name} is reached without TLS, so its rows and token can be read on the way."
            )
        self.database = database = context.connections.adopt(PrivateSQLite())
        self.mapping = mapping = mapping_of(route, source, None)
        columns = [Column(name, "TEXT", "text") for name in mapping.names]
        like = database.catalog.adopt(Table(Entity(self.label, "temp", "rows"), tuple(columns)))
        self.intake, self.keys = (
            _TextIntake(database, like, columns, mapping.key),
            Keys(database, like, mapping.key),
        )
        whereto = DestinationId(address.location, address.location, ("", self.label))
        self.ledger = Ledger(context.records, whereto, mapping.key)
        self.effect = f"sends {{rows}} to {endpoint.target.name} as deletions"
        self._known = KeySet(
            database, like, [*(column for _, column in self.keys.fields("")), DIGEST]
        )

    def _state(self, qualifier: str) -> list[tuple[str, Column]]:
        """A staged row's key and digest. The names count too, so a renamed column is sent again."""
        database = self.database
        fields = database.dialect.fields(self.keys.like, self.mapping.names, qualifier)
        names = (bound(json.dumps(self.mapping.names)), DIGEST)
        return [*self.keys.fields(qualifier), (database.transfer.digest([names, *fields]), DIGEST)]

    @property
    def _unsent(self) -> str:
        return KeyCondition(
            self._known, self.intake.table, lambda q: [value for value, _ in self._state(q)]
        ).misses()

    def compare(self) -> int:
        self._known.load(self.ledger.content(DIGESTS))
        return self.database.count(self.intake.table, self._unsent)

    def write(self) -> None:
        database, unsent = self.database, self.intake.subset(self._unsent)
        self.give_up(unsent)
        acknowledged = 0

        def send(span: Span) -> None:
            nonlocal acknowledged
            self.ledger.add_batch(self.keys.read(unsent, between(database, unsent, span)))
            self._send(unsent, self.mapping.names, "upserts", "written", span)
            acknowledged = span[1]

        try:
            self.in_batches(unsent, f"Sending {self.label}", send, BatchSizer(MOST_ROWS, MOST_ROWS))
        finally:
            sent = between(database, unsent, (0, acknowledged))
            self.ledger.add(
                database.transfer.read(unsent, self._state(database.dialect.name(unsent)), sent),
                DIGESTS,
            )

    def give_up(self, staged: Entity) -> None:
        """Also before rows are sent: if no answer comes, nobody knows what the destination holds for their keys."""
        database, known = self.database, self._known.create_table()
        others = self.keys.absent(known, staged)
        database.scratch.clear(known)
        self._known.load(self.ledger.content(DIGESTS))
        self.ledger.replace(
            database.transfer.read(
                known, database.dialect.fields(known, self._known.names), others
            ),
            DIGESTS,
        )

    def clean(self, left: Entity) -> None:
        self.give_up(left)
        send = partial(self._send, left, self.mapping.key, "deletions", self.count)
        self.in_batches(left, f"Cleaning up {self.label}", send, BatchSizer(MOST_ROWS, MOST_ROWS))

    def sample(self, left: Entity, most: int) -> Sample:
        found = sample(self.database, left, [TRUE], most)
        return Sample(columns=found.columns[1:], rows=tuple(row[1:] for row in found.rows))

    def _send(
        self, staged: Entity, names: Sequence[str], what: str, count: str, span: Span
    ) -> None:
        log, progress = self.log, self.log.progress
        self._endpoint.tell = lambda waiting: setattr(
            log, "progress", progress and progress.replace(activity=waiting)
        )
        for objects in self._bodies(staged, names, span):
            self.context.checkpoint("its last request")
            lists = (", ".join(objects), "") if what == "upserts" else ("", ", ".join(objects))
            post_batch(
                self._endpoint,
                self.label,
                self.mapping.key,
                self.route.on_missing.action,
                lists[0],
                lists[1],
            )
            log.add({self.tally: {count: len(objects)}})
            self.context.checkpoint(None)

    def _bodies(self, staged: Entity, names: Sequence[str], span: Span) -> Iterator[list[str]]:
        database = self.database
        kinds: list[Kind] = [self.mapping.source_of(name).kind for name in names]
        labels = [json.dumps(name) for name in names]
        row_source = RowSource(
            database,
            staged,
            list(map(database.catalog.table(staged).column, names)),
            between(database, staged, span),
        )
        objects: list[str] = []
        size = 0
        for row in rows_of(row_source.as_text((_TEXT,) * len(names))):
            members = (
                f"{label}: {_as_json(value, kind)}"
                for label, value, kind in zip(labels, row, kinds, strict=True)
            )
            objects.append("{" + ", ".join(members) + "}")
            if (size := size + len(objects[-1])) > MOST_BYTES:
                yield objects
                objects, size = [], 0
        if objects:
            yield objects


def post_batch(
    endpoint: Endpoint,
    entity: str,
    key: Sequence[str],
    action: str,
    upserts: str = "",
    deletions: str = "",
    attempts: int = ATTEMPTS,
) -> None:
    head = json.dumps(
        {"version": PROTOCOL, "entity": entity, "key": list(key), "on_missing": action}
    )
    body = f'{head[:-1]}, "upserts": [{upserts}], "deletions": [{deletions}]}}'
    endpoint.send(
        body.encode(),
        {"Content-Type": "application/json", "Idempotency-Key": str(uuid.uuid4())},
        attempts,
    )
