"""Every way in which a task changes rows, each set up to change the same table, `item`.

Items 2 and 3 are changed, in one transaction where the task allows it. Item 1 stays, unless the
whole table is emptied or filled again.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from .besom import cleaner, counts, load, purge, route


class Item(NamedTuple):
    id: int
    code: str
    owner_id: int | None
    active: int


ITEMS = [Item(1, "a", 1, 1), Item(2, "b", 2, 1), Item(3, "c", 2, 1)]


def _with(**values):
    return [ITEMS[0], *(item._replace(**values) for item in ITEMS[1:])]


NO_ITEMS = []
FIRST_ITEM = ITEMS[:1]
RENAMED = [ITEMS[0], ITEMS[1]._replace(code="x"), ITEMS[2]._replace(code="y")]
PADDED = [*ITEMS[:2], ITEMS[2]._replace(code="c ")]
UNLINKED = _with(owner_id=None)
INACTIVE = _with(active=0)

_COUNTS = ("deleted", "unlinked", "deactivated", "written", "relinked", "skipped")
_ENDS = {
    "source": {"target": "db", "entity": "origin"},
    "destination": {"target": "db", "entity": "item"},
    "guard": "none",
}
_DELETING_ROUTE = route(**_ENDS)
_MARKING_ROUTE = route(
    **_ENDS, on_missing={"deactivate": {"column": "active", "value": False, "otherwise": True}}
)
_PURGE_OF_ITEMS = purge("item", where="id > 1")
_DELETING_PURGE = purge("owner", where="id = 2", related={"item": "delete"})
_UNLINKING_PURGE = purge("owner", where="id = 2", related={"item": "unlink"})


@dataclass(frozen=True)
class Operation:
    """A kind of run, with the one change that it makes to `item`."""

    name: str
    """Its first word is the kind of run."""
    event: str
    """The event on which a trigger sees the change."""
    task: dict | None
    """The task that is run, or that is undone."""
    before: list[Item]
    after: list[Item]
    count: str
    """The field of the tally that counts the changed rows."""
    column: str | None = None
    """The column that an update sets."""
    source: list[Item] = field(default_factory=lambda: ITEMS)
    """What the table `origin` holds, which loads and routes read."""

    @property
    def kind(self):
        return self.name.split()[0]

    @property
    def changed_ids(self):
        return sorted({item.id for item in {*self.before} ^ {*self.after}})


# fmt: off
OPERATIONS = [
    Operation("cleaner", "delete", cleaner("item"), ITEMS, NO_ITEMS, "deleted"),
    Operation("purge of roots", "delete", _PURGE_OF_ITEMS, ITEMS, FIRST_ITEM, "deleted"),
    Operation("purge of children", "delete", _DELETING_PURGE, ITEMS, FIRST_ITEM, "deleted"),
    Operation("purge unlinking", "update", _UNLINKING_PURGE, ITEMS, UNLINKED, "unlinked", "owner_id"),
    Operation("load clearing", "delete", load("item", "clear"), ITEMS, NO_ITEMS, "deleted"),
    Operation("load streamed", "insert", load("item", ("db", "origin")), FIRST_ITEM, ITEMS, "written", source=ITEMS[1:]),
    Operation("load staged", "insert", load("item", ("files", "items.csv")), FIRST_ITEM, PADDED, "written"),
    Operation("route inserting", "insert", _MARKING_ROUTE, FIRST_ITEM, ITEMS, "written"),
    Operation("route updating", "update", _MARKING_ROUTE, ITEMS, RENAMED, "written", "code", RENAMED),
    Operation("route deactivating", "update", _MARKING_ROUTE, ITEMS, INACTIVE, "deactivated", "active", FIRST_ITEM),
    Operation("route reactivating", "update", _MARKING_ROUTE, INACTIVE, ITEMS, "written", "active"),
    Operation("route deleting", "delete", _DELETING_ROUTE, ITEMS, FIRST_ITEM, "deleted", source=FIRST_ITEM),
    Operation("import", "insert", None, FIRST_ITEM, ITEMS, "written"),
    Operation("undo inserting", "insert", cleaner("item", undo="1 day"), NO_ITEMS, ITEMS, "written"),
    Operation("undo relinking", "update", _UNLINKING_PURGE, UNLINKED, ITEMS, "relinked", "owner_id"),
    Operation("undo reactivating", "update", _MARKING_ROUTE, INACTIVE, ITEMS, "written", "active", FIRST_ITEM),
]
# fmt: on


class Job:
    """An operation on one database. Once it is prepared, its next run makes the change."""

    def __init__(self, operation, besom, db):
        self.operation = operation
        self.besom = besom
        self.db = db
        self._files = besom.path.with_name("files")
        self._earlier_run = None
        self.rows_put_back = 0
        """How many rows an undo has put back before it failed on another."""

    def prepare(self, constraint=None):
        """Create the tables, and make whatever earlier run the operation builds on."""
        operation, db = self.operation, self.db
        constraints = ["FOREIGN KEY (owner_id) REFERENCES owner (id)"]
        if constraint:
            constraints.append(constraint)
        db.run(
            f"""CREATE TABLE owner (id int PRIMARY KEY); INSERT INTO owner VALUES (1), (2), (7);
            CREATE TABLE origin (id int PRIMARY KEY, code varchar(9), owner_id int);
            CREATE TABLE item (id int PRIMARY KEY, code varchar(9), owner_id int, active int DEFAULT 1, {", ".join(constraints)})"""
        )
        self._files.mkdir()
        # A column might cut off the space after a text, so these rows are never streamed.
        (self._files / "items.csv").write_text("id,code,owner_id\n2,b,2\n3,c ,2\n")
        self.define()

        if operation.kind == "import":
            db.insert("item", ITEMS)
            self.besom.export()
            db.run("DELETE FROM item WHERE id > 1")
        elif operation.task["kind"] == "route" and operation.event != "insert":
            self._fill_origin(ITEMS)
            self.besom.succeed()  # A route cleans up only the rows that it has sent.
        else:
            db.insert("item", ITEMS if operation.kind == "undo" else operation.before)
        self._fill_origin(operation.source)
        if operation.kind == "undo":
            self._earlier_run = self.besom.succeed()
        elif operation.before == INACTIVE:
            db.run("UPDATE item SET active = 0 WHERE id > 1")
        assert self.items() == operation.before
        return self

    def _fill_origin(self, items):
        self.db.run("DELETE FROM origin")
        self.db.insert("origin", [(item.id, item.code, item.owner_id) for item in items])

    def define(self, **target):
        """Define the task again, with these keys on its target."""
        if self.operation.kind == "import":
            self.besom.package(self.db, entities=["owner", "item"], target=target)
        else:
            files = {"name": "files", "url": f"csv:///{self._files}"}
            self.besom.define(self.db, self.operation.task, targets=[files], **target)
        return self

    def plan(self):
        if self.operation.kind == "undo":
            return self.besom.workspace.undo.plan(self._earlier_run.id)
        return self.besom.plan()

    def run(self, status):
        """Run it to its end, which has to be that status."""
        if self.operation.kind == "import":
            return self.besom.import_("db", status=status)
        if self.operation.kind == "undo":
            return self.besom.undo(self._earlier_run, status)
        run = self.besom.run()
        assert run.status == status, (run.errors, run.warnings, run.stack_trace)
        return run

    def items(self):
        return [Item(*row) for row in self.db.rows("SELECT * FROM item ORDER BY id")]


def item_counts(run):
    """Return the counts that the run reports of `item`, without those that are zero."""
    amounts = {name: counts(run, name).get("item") for name in _COUNTS}
    return {name: amount for name, amount in amounts.items() if amount}
