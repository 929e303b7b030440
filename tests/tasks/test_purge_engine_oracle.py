"""Random schemas, on which a purge must leave what the engine's own cascading DELETE leaves.

Besom differs from the engine in two ways, and both are reckoned with exactly:

- Along a link that only forbids (NO ACTION, RESTRICT), it does what the user has chosen. The engine
  is asked on a copy of the schema in which that link has the rule for that choice.
- It holds a root whose family has a row that a `keep` link points to, or a row of the root's table
  that fails the filter, and every root that shares a row with a held one. A family ends at such a row.
  The engine says what each root's family is, and is then asked to delete the other roots.

BESOM_TEST_SEEDS=100:400 runs those seeds in place of the usual ones.
"""

import os
import random

import pytest

from besom.core.selection import windows
from support.besom import counts, purge
from support.random_schemas import POSTGRESQL_SETUP, Schema

USUAL_SEEDS = range(20)
CHOSEN_SEEDS = os.environ.get("BESOM_TEST_SEEDS")
SEEDS = range(*map(int, CHOSEN_SEEDS.split(":"))) if CHOSEN_SEEDS else USUAL_SEEDS


def random_schema(db, seed):
    return Schema(db, random.Random(f"{seed} {db.engine}"))


def left_by_engine(schema, roots, first=()):
    """Run the `first` statements, delete the roots, read all tables, and roll back."""
    cursor = schema.db.connection.cursor()
    cursor.execute("BEGIN")
    try:
        for statement in first:
            cursor.execute(statement)
        cursor.execute(f"DELETE FROM t0 WHERE id IN ({', '.join(map(str, [-1, *roots]))})")
        return schema.contents()
    finally:
        cursor.execute("ROLLBACK")


def row_ids(contents):
    return {(table, row[0]) for table, rows in contents.items() for row in rows}


def held_roots(schema, roots):
    others = [row["id"] for row in schema.root.rows if row["id"] not in roots]
    staying, detaching = set(), []
    for link in schema.links:
        blocking = link.parent_ids if link.action == "keep" else []
        if link.action == "delete" and link.child is schema.root:
            blocking = link.parent_ids.keys() & others
            nulls = [f"{name} = NULL" for name in link.columns if name.startswith(link.column)]
            detaching.append(f"UPDATE t0 SET {', '.join(nulls)} WHERE id IN {tuple(others)}")
        staying |= {(link.parent.name, link.parent_ids[row]) for row in blocking}
    everything = row_ids(schema.contents())
    families = {
        root: everything - row_ids(left_by_engine(schema, [root], detaching)) for root in roots
    }
    held = set()
    while more := {root for root in roots - held if families[root] & staying}:
        held |= more
        staying = staying.union(*(families[root] for root in more))
    return held


def choices(schema):
    """Name the links that need a choice. The others are left to Besom's defaults."""
    below = [schema.root]
    for table in below:
        below += {link.child for link in schema.links if link.parent is table} - set(below)
    return {
        str(link): link.action for link in schema.links if link.is_chosen and link.parent in below
    }


@pytest.mark.parametrize("seed", SEEDS)
def test_a_purge_leaves_what_the_engine_would_and_is_undone(besom, db, seed, monkeypatch):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", [3, 100][seed % 2])
    db.run(postgresql=POSTGRESQL_SETUP)
    schema = random_schema(db, seed)
    roots = {row["id"] for row in schema.root.rows if row["status"] == "done"}
    schema.create(as_chosen=True)
    held = held_roots(schema, roots)
    expected = left_by_engine(schema, roots - held)
    if any(link.is_chosen for link in schema.links):
        schema.drop()
        schema.create()
    before = schema.contents()
    besom.define(db, purge("t0", related=choices(schema), pace={"workers": 1 + seed % 3}))

    plan = besom.plan()
    run = besom.succeed()

    assert schema.contents() == expected
    gone = {table: len(before[table]) - len(rows) for table, rows in expected.items()}
    assert counts(run) == {table: rows for table, rows in gone.items() if rows}
    assert counts(run, "held").get("t0", 0) == len(held)
    assert counts(plan, "deleted", "unlinked", "held") == counts(run, "deleted", "unlinked", "held")
    if roots - held:
        besom.undo(run)
    assert schema.contents() == before


def test_the_usual_seeds_make_the_engine_cascade(db):
    """Agreement would mean little if every root were held, or had no rows below it."""
    db.run(postgresql=POSTGRESQL_SETUP)
    deleting = changing = holding = 0
    for seed in USUAL_SEEDS:
        schema = random_schema(db, seed)
        schema.create(as_chosen=True)
        roots = {row["id"] for row in schema.root.rows if row["status"] == "done"}
        held = held_roots(schema, roots)
        before, after = schema.contents(), left_by_engine(schema, roots - held)
        deleting += any(table != "t0" for table, _ in row_ids(before) - row_ids(after))
        changing += any(row not in before[table] for table in after for row in after[table])
        holding += bool(held)
        schema.drop()
    assert (deleting >= 10, changing >= 5, holding >= 2) == (True,) * 3, (
        deleting,
        changing,
        holding,
    )
