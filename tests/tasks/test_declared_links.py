"""Declared links between columns that differ in type or in collation."""

import re

import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.target import Target
from besom.core.selection.walk import RowSet, Walk
from besom.core.targets.base.conditions import joined
from besom.core.targets.connections import Connections
from support.besom import cleaner, counts, purge
from support.random_schemas import POSTGRESQL_SETUP

LINK = {"entity": "note", "columns": ["ref"], "to": "job", "references": ["k"]}
UUID = "0a1b2c3d-0000-4000-a000-00000000000"
NOT_SEVEN = ["7f3a", "07", "7 ", " 7", "7.0", "+7", "7e0", "7\n", "\uff17", "", "9" * 30]

# Each case has the parent's type, the child's, the key that goes, the key that stays, the values
# that point to the first, and the values that point to the second or to nothing.
CASES = {
    "text to integer": ("bigint", "varchar(40)", 7, 0, ["7"], ["0", *NOT_SEVEN]),
    "text to a small integer": ("smallint", "varchar(40)", -7, 8, ["-7"], ["8", "7", "99999999"]),
    "text to decimal": ("decimal(18,0)", "varchar(40)", 7, 8, ["7"], ["8", "7.0", "7x"]),
    "integer to text": ("varchar(40)", "bigint", "7", "07", [7], [8, 0]),
    "text to uuid": (
        "uuid",
        "varchar(40)",
        f"{UUID}7",
        f"{UUID}8",
        [f"{UUID}7"],
        [f"{UUID}8", "7", f"{UUID}7x"],
    ),
    "uuid to text": ("varchar(40)", "uuid", f"{UUID}7", "7", [f"{UUID}7"], [f"{UUID}8"]),
}
MYSQL_COLLATIONS = {
    "a binary parent": ("utf8mb4_bin", "utf8mb4_general_ci", ["abc"], ["ABC", "äbc"]),
    "a binary child": ("utf8mb4_general_ci", "utf8mb4_bin", ["abc", "ABC"], ["abd"]),
    "two that ignore case": ("utf8mb4_general_ci", "utf8mb4_unicode_ci", ["abc", "ABC"], ["abd"]),
    "a narrower parent": ("latin1_swedish_ci", "utf8mb4_general_ci", ["ABC"], ["😀", "ab😀"]),
    "a narrower child": ("utf8mb4_general_ci", "utf8mb3_general_ci", ["ABC"], ["ab?"]),
}


def build(db, parent_type, child_type, going, staying, pointing, others):
    """Job 1 is done. Returns the ids of the notes that do not point to it."""
    db.run(
        f"""CREATE TABLE job (id int PRIMARY KEY, k {parent_type} NOT NULL UNIQUE, status text);
        CREATE TABLE note (id int PRIMARY KEY, ref {child_type});
        CREATE INDEX note_ref ON note (ref);"""
    )
    db.insert("job", [(1, going, "done"), (2, staying, "running")])
    db.insert("note", enumerate([*pointing, *others, None]))
    return list(range(len(pointing), len(pointing) + len(others) + 1))


def purged_notes(besom, db, action="delete"):
    besom.define(db, purge(related={"note": action}), links=[LINK])
    return besom.round_trip(db)


@pytest.mark.parametrize("case", CASES)
def test_only_the_plain_spelling_of_a_key_points_to_it(besom, db, case):
    staying = build(db, *CASES[case])
    _, left = purged_notes(besom, db)
    assert [row[0] for row in left["note"]] == staying


@pytest.mark.parametrize("case", ["text to integer", "integer to text"])
def test_rows_are_unlinked_and_linked_again(besom, db, case):
    build(db, *CASES[case])
    run, left = purged_notes(besom, db, "unlink")
    assert counts(run, "unlinked") == {"note": 1}
    assert left["note"][0] == (0, None)


@pytest.mark.parametrize("case", ["text to integer", "integer to text", "text to uuid"])
def test_a_row_holds_only_the_root_that_it_points_to(besom, db, case):
    *types, going, staying, pointing, _ = CASES[case]
    build(db, *types, going, staying, pointing, NOT_SEVEN if "text to" in case else [])
    db.run("UPDATE job SET status = 'done'")
    run, left = purged_notes(besom, db, "keep")
    assert [row[0] for row in left["job"]] == [1]
    assert counts(run, "held") == {"job": 1}


def test_a_parent_is_no_orphan_of_a_row_that_only_resembles_its_child(besom, db):
    build(db, "bigint", "varchar(9)", 7, 8, ["7", "8x", "08"], ["7x"])
    besom.define(db, purge("note", where="id < 3", orphans=["job"]), links=[LINK])
    _, left = besom.round_trip(db)
    assert [row[0] for row in left["job"]] == [2]


def test_a_cleaner_is_stopped_only_by_a_row_that_really_points(besom, db):
    build(db, "bigint", "varchar(40)", 7, 0, ["7"], NOT_SEVEN)
    besom.define(db, cleaner("job"), links=[LINK])
    assert "would be left pointing to nothing" in str(besom.run().errors)
    db.run("DELETE FROM note WHERE id = 0")
    assert counts(besom.succeed()) == {"job": 2}


@pytest.mark.parametrize("entity", ["job", "note"])
def test_an_export_follows_the_link_both_ways_and_is_imported(besom, db, new_db, entity):
    build(db, "bigint", "varchar(9)", 7, 8, ["7"], ["7x", "8x"])
    to = new_db(db.engine)
    where = {"job": "id = 1", "note": "id < 3"}[entity]
    custom = [{"name": "some", "entity": entity, "where": where}]
    besom.package(db, {"to": to}, custom_filters=custom, target={"links": [LINK]})
    besom.export(custom="some")
    besom.import_()
    assert to.ids("job") == [1]
    assert to.ids("note") == {"job": [0], "note": [0, 1, 2]}[entity]
    assert to.column("SELECT ref FROM note WHERE id = 0") == ["7"]


def test_a_link_may_mix_converted_and_plain_columns_and_have_a_filter(besom, db):
    db.run(
        """CREATE TABLE job (tenant int, k bigint, status text, PRIMARY KEY (tenant, k));
        INSERT INTO job VALUES (1, 7, 'done'), (2, 8, 'done'), (1, 8, 'running');
        CREATE TABLE note (id int PRIMARY KEY, tenant int, ref varchar(9), kind varchar(9));
        INSERT INTO note VALUES (1, 1, '7', 'job'), (2, 1, '8', 'job'), (3, 2, '7', 'job'),
            (4, 1, '7', 'user'), (5, 2, '8', 'job'), (6, NULL, '7', 'job');"""
    )
    link = LINK | {"columns": ["tenant", "ref"], "references": ["tenant", "k"]}
    link["where"] = "kind = 'job'"
    besom.define(db, purge(related={"note": "delete"}), links=[link])
    _, left = besom.round_trip(db)
    assert [row[0] for row in left["note"]] == [2, 3, 4, 6]


@pytest.mark.engines("postgresql", "mariadb")
def test_a_uuid_may_be_spelled_in_capitals(besom, db):
    if getattr(db.server, "mysqld", None):
        pytest.skip("MySQL proper has no uuid")
    text = "varchar(40) COLLATE utf8mb4_bin" if db.engine == "mariadb" else "char(40)"
    staying = build(db, "uuid", text, f"{UUID}7", f"{UUID}8", [f"{UUID}7".upper()], ["A"])
    _, left = purged_notes(besom, db)
    assert [row[0] for row in left["note"]] == staying


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("types", [("colour", "text"), ("text", "colour")])
def test_an_enum_is_linked_by_its_label(besom, db, types):
    db.run("CREATE TYPE colour AS ENUM ('red', 'blue', 'green')")
    other = "mauve" if types[1] == "text" else "green"
    staying = build(db, *types, "red", "blue", ["red"], ["blue", other])
    _, left = purged_notes(besom, db)
    assert [row[0] for row in left["note"]] == staying


@pytest.mark.engines("mariadb")
@pytest.mark.parametrize("case", MYSQL_COLLATIONS)
def test_texts_are_compared_in_the_collation_of_the_parent(besom, db, case):
    *collations, pointing, others = MYSQL_COLLATIONS[case]
    types = [f"varchar(9) COLLATE {collation}" for collation in collations]
    staying = build(db, *types, "abc", "?", pointing, others)
    _, left = purged_notes(besom, db)
    assert [row[0] for row in left["note"]] == staying
    is_slow = any("no index finds its rows" in warning for warning in besom.plan().warnings)
    assert is_slow == (case not in ("a binary parent", "a narrower child"))

    db.run("UPDATE job SET status = 'done'")
    _, left = purged_notes(besom, db, "keep")
    assert [row[0] for row in left["job"]] == [1]


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("loose", ["extensions.citext", "text COLLATE any_case"])
@pytest.mark.parametrize("loose_end", ["parent", "child"])
def test_only_the_parent_decides_whether_case_counts(besom, db, loose, loose_end):
    db.run(POSTGRESQL_SETUP)
    if loose_end == "parent":
        staying = build(db, loose, "text", "abc", "x", ["abc", "ABC"], ["X"])
    else:
        staying = build(db, "text", loose, "abc", "Abc", ["abc"], ["ABC"])
    _, left = purged_notes(besom, db)
    assert [row[0] for row in left["note"]] == staying

    db.run("UPDATE job SET status = 'done'; DELETE FROM note WHERE ref = 'X'")
    _, left = purged_notes(besom, db, "keep")
    assert [row[0] for row in left["job"]] == [1]


@pytest.mark.engines("postgresql", "mariadb")
def test_columns_that_cannot_be_compared_exactly_are_refused_by_name(besom, db):
    build(db, "date", "varchar(20)", "2020-01-01", "2020-01-02", ["2020-01-01"], [])
    besom.define(db, purge(related={"note": "delete"}), links=[LINK])
    assert "and k (date) cannot be compared exactly" in str(besom.plan().errors)
    assert besom.run().status != "success"
    assert db.counts("job", "note") == [2, 2]


@pytest.mark.parametrize(
    "case", ["text to integer", "integer to text", "text to uuid", "collations"]
)
def test_both_ends_are_found_through_their_indexes(db, case):
    loose = {"sqlite": "NOCASE", "postgresql": "any_case", "mariadb": "utf8mb4_general_ci"}
    strict = {"sqlite": "BINARY", "postgresql": '"C"', "mariadb": "utf8mb4_bin"}
    collated = [f"varchar(40) COLLATE {collation[db.engine]}" for collation in (strict, loose)]
    parent_type, child_type = CASES.get(case, collated)[:2]
    db.run(postgresql=POSTGRESQL_SETUP)
    keys = [f"{UUID[:-3]}{n:04}" if "uuid" in case else str(n) for n in range(1, 1001)]
    build(db, parent_type, child_type, keys[0], keys[1], [], [])
    db.insert("job", [(n, key, "running") for n, key in enumerate(keys[2:], 3)])
    db.insert("note", enumerate(keys, 1))
    db.run(sqlite="ANALYZE", postgresql="ANALYZE", mariadb="ANALYZE TABLE job, note")
    target = validate(Target, {"name": "db", "url": db.url, "links": [LINK]})

    with (
        Connections({"db": target}, lambda path: False) as connections,
        (database := connections.open("db")).index_lookups(True),
    ):
        dialect = database.dialect
        job, note = map(database.catalog.entity, ("job", "note"))
        (link,) = database.catalog.links_into(job)
        walk = Walk(database)
        rows = RowSet(walk)
        starts = {entity: rows.pin(entity) for entity in (job, note)}
        terms = {note: walk.follow_down(rows, link, None), job: walk.follow_up(rows, link, None)}
        walk.open()
        for entity, keys in starts.items():
            keys.add_rows(entity, "id = 5")
        walk.spread()
        walk.analyze()
        for entity, term in terms.items():
            query = f"SELECT * FROM {dialect.rows_where(entity, term.matching_rows())}"
            assert database.count(entity, term.matching_rows()) == 1
            assert not scans(database, db.engine, query, entity.table)

        join = joined(database, link, dialect.name(note), dialect.name(job))
        for one, other in [(job, note), (note, job)]:
            query = (
                f"SELECT * FROM {dialect.name(one)} WHERE id = 5"
                f" AND EXISTS (SELECT 1 FROM {dialect.name(other)} WHERE {join})"
            )
            assert not scans(database, db.engine, query, other.table)


def scans(database, engine, query, table):
    """Returns the engine's plan if it reads all of the table, or all of an index on it."""
    if engine == "sqlite":
        plan = [row[3] for row in database.rows(f"EXPLAIN QUERY PLAN {query}")]
        is_sought = any(line.startswith(f"SEARCH {table} USING") for line in plan)
    elif engine == "postgresql":
        plan = [line for (line,) in database.rows(f"EXPLAIN {query}")]
        column = {"job": "k", "note": "ref"}[table]
        is_sought = any(re.search(rf"Index Cond: \(+{column}\b", line) for line in plan)
    else:
        plan = database.rows(f"EXPLAIN FORMAT=TRADITIONAL {query}")
        is_sought = any(
            row[2] == table and {"ref", "eq_ref", "const", "range"} & set(row[3:5]) for row in plan
        )
    return None if is_sought else plan


def test_a_filter_cannot_limit_a_foreign_key(besom, db):
    db.run(
        """CREATE TABLE job (a int, b int, status text, PRIMARY KEY (a, b));
        CREATE TABLE note (id int PRIMARY KEY, a int, b int, kind varchar(9),
            FOREIGN KEY (a, b) REFERENCES job (a, b) ON DELETE CASCADE);
        INSERT INTO job VALUES (1, 1, 'done'); INSERT INTO note VALUES (1, 1, 1, 'other');"""
    )
    link = LINK | {"columns": ["b", "a"], "references": ["b", "a"], "where": "kind = 'job'"}
    besom.define(db, purge(), links=[link])
    assert "so 'where' cannot limit it. Remove the link from 'links'" in str(besom.run().errors)
    assert db.counts("job", "note") == [1, 1]


def test_a_filter_holds_where_the_foreign_key_leads_to_another_table(besom, db):
    db.run(
        """CREATE TABLE thing (id int PRIMARY KEY); INSERT INTO thing VALUES (1);
        CREATE TABLE job (k int PRIMARY KEY, status text); INSERT INTO job VALUES (1, 'done');
        CREATE TABLE note (id int PRIMARY KEY, ref int, kind varchar(9),
            FOREIGN KEY (ref) REFERENCES thing (id));
        INSERT INTO note VALUES (1, 1, 'job'), (2, 1, 'other');"""
    )
    besom.define(db, purge(related={"note": "delete"}), links=[LINK | {"where": "kind = 'job'"}])
    _, left = besom.round_trip(db)
    assert left["note"] == [(2, 1, "other")]
