from contextlib import closing

import pytest

from besom.core.model.definitions.target import Target
from besom.core.model.errors import Rejected, TargetError
from besom.core.targets.base.sql import TRUE
from besom.core.targets.connections import Connections


@pytest.fixture
def connect(db):
    """Open the test's database the way a task does. Call it once the tables exist."""
    with Connections({"db": Target(name="db", url=db.url)}, lambda path: False) as connections:
        yield lambda: connections.open("db")


def test_a_link_has_its_update_rule(db, connect):
    db.run(
        "CREATE TABLE parent (id int PRIMARY KEY);"
        "CREATE TABLE child (a int, b int, c int,"
        " FOREIGN KEY (a) REFERENCES parent (id) ON UPDATE CASCADE,"
        " FOREIGN KEY (b) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE SET NULL,"
        " FOREIGN KEY (c) REFERENCES parent (id))"
    )
    catalog = connect().catalog
    links = catalog.links_into(catalog.entity("parent"))
    assert [(link.on_delete, link.on_update) for link in links] == [
        ("no action", "cascade"),
        ("cascade", "set null"),
        ("no action", "no action"),
    ]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        ("TABLE t (a UNIQUE ON CONFLICT REPLACE)", True),
        ("TABLE t (a UNIQUE on/* it's */conflict IGNORE)", True),
        ("TABLE t (a NOT NULL ON -- it's\n\tCONFLICT IGNORE)", True),
        ("TABLE t (a DEFAULT '--' UNIQUE ON CONFLICT REPLACE)", True),
        ("TABLE t (a DEFAULT 'it''s on conflict', [on conflict] /* ON CONFLICT */)", False),
        ("TABLE t (a UNIQUE)", False),
        ("VIRTUAL TABLE t USING fts4(a on conflict replace)", False),
    ],
)
def test_a_conflict_clause_is_recognised(db, connect, definition, expected):
    db.run(f"CREATE {definition}")
    database = connect()
    entity = database.catalog.entity("t")
    assert database.catalog.table(entity).has_conflict_clause == expected
    (insert,) = database.statements.inserting({entity: ({"a": "1"}, "(SELECT 1)")})
    assert ("OR ABORT" in insert) == expected
    assert ("OR ABORT" in database.statements.updating(entity, {"a": "1"}, TRUE)) == expected


@pytest.mark.engines("sqlite")
def test_a_conflict_clause_never_replaces_a_live_row(db, connect):
    db.run("CREATE TABLE t (id int, code int UNIQUE ON CONFLICT REPLACE)")
    db.insert("t", [(1, 1), (2, 2)])
    database = connect()
    entity = database.catalog.entity("t")
    update = database.statements.updating(entity, {"code": "1"}, "id = 2")
    (insert,) = database.statements.inserting({entity: ({"code": "1"}, "(SELECT 1)")})
    for statement in (update, insert):
        with pytest.raises(Rejected):
            database.execute(statement)
    assert db.ids("t") == [1, 2]


def test_lock_counts_its_rows(db, connect):
    db.run("CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2), (3)")
    database = connect()
    with database.transaction():
        assert database.lock(database.catalog.entity("t"), "id > 1") == 2


@pytest.mark.engines("postgresql")
def test_index_lookups_end_with_their_block(connect):
    database = connect()

    def state():
        return database.uses_index_lookups, database.value("SHOW enable_seqscan")

    with database.index_lookups(True):
        with database.index_lookups(False):
            assert state() == (False, "on")
        assert state() == (True, "off")
    assert state() == (False, "on")

    failure = pytest.raises(TargetError, match="division by zero")
    with failure, database.transaction(), database.index_lookups(True):
        database.value("SELECT 1 / 0")
    assert state() == (False, "on")

    with pytest.raises(KeyError), database.index_lookups(True), closing(database):
        raise KeyError
    assert not database.uses_index_lookups
