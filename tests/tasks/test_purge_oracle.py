"""Random schemas and data, against a purge that is done row by row in Python."""

import random
from dataclasses import dataclass

import pytest

from besom.core.selection import windows
from support.besom import counts, purge


@dataclass(frozen=True)
class Link:
    child: str
    column: str
    parent: str
    action: str
    declared: bool


def build(db, rng):
    """Links may point anywhere, so there are diamonds, self-references and cycles."""
    tables = [f"t{n}" for n in range(rng.randint(2, 5))]
    links = []
    for number, child in enumerate(tables):
        parents = [rng.choice(tables[:number])] if number else []
        parents += rng.choices(tables, k=rng.choice([0, 0, 1, 1, 2]))
        for place, parent in enumerate(parents):
            action = (
                "delete"
                if number and not place and rng.random() < 0.8
                else rng.choice(["delete", "unlink", "keep"])
            )
            links.append(Link(child, f"r{place}", parent, action, declared=rng.random() < 0.2))
    sizes = {table: rng.randint(4, 24) for table in tables}
    density = {
        link: rng.choice([0.1, 0.3] if link.action == "keep" or link.column != "r0" else [0.5, 1])
        for link in links
    }
    rows = {
        table: {
            n: {"status": rng.choice(["done", "done", "done", "running", None])}
            | {k.column: rng.randint(1, sizes[k.parent]) if rng.random() < density[k] else None for k in links if k.child == table}
            for n in range(1, sizes[table] + 1)
        }
        for table in tables
    }  # fmt: skip
    rules = {
        link: rng.choice(["", "ON DELETE CASCADE", "ON DELETE SET NULL", "ON DELETE RESTRICT"])
        for link in links
    }
    keys = {
        table: [f"FOREIGN KEY ({k.column}) REFERENCES {k.parent} (id) {rules[k]}" for k in links if k.child == table and not k.declared]
        for table in tables
    }  # fmt: skip
    db.run(sqlite="PRAGMA foreign_keys = OFF")
    for table in tables:
        columns = [f"{link.column} int" for link in links if link.child == table]
        inline = keys[table] if db.engine == "sqlite" else []
        db.run(
            f"CREATE TABLE {table} ({', '.join(['id int PRIMARY KEY', 'status varchar(9)', *columns, *inline])})"
        )
        db.insert(table, [(n, *row.values()) for n, row in rows[table].items()])
    for table in tables if db.server else ():
        for key in keys[table]:
            db.run(f"ALTER TABLE {table} ADD {key}")
    return links, rows


def naive(links, rows, orphans):
    """Changes `rows` as the purge should. Returns how many roots are held."""

    def pointing(link, key):
        return [(link.child, n) for n, row in rows[link.child].items() if row[link.column] == key]

    roots = {("t0", n) for n, row in rows["t0"].items() if row["status"] == "done"}
    families, held = {}, set()
    for root in roots:
        family = [root]
        for table, key in family:
            for link in (
                link for link in links if link.parent == table and link.action != "unlink"
            ):
                for child in pointing(link, key):
                    if link.action == "keep" or (child[0] == "t0" and child not in roots):
                        held.add(root)
                    elif child not in family:
                        family.append(child)
        families[root] = set(family)
    while more := {
        root for root in roots - held if any(families[root] & families[other] for other in held)
    }:
        held |= more
    going = set().union(*(families[root] for root in roots - held))
    while (
        more := {
            (table, key)
            for table in orphans
            for key in rows[table]
            if (
                referrers := {
                    child for link in links if link.parent == table for child in pointing(link, key)
                }
            )
            and referrers <= going
        }
        - going
    ):
        going |= more
    for table, key in going:
        del rows[table][key]
    for link in links:
        for row in rows[link.child].values():
            if (link.parent, row[link.column]) in going:
                row[link.column] = None
    return len(held)


def reached(links, actions):
    tables = ["t0"]
    for table in tables:
        tables += {
            link.child for link in links if link.parent == table and link.action in actions
        } - set(tables)
    return tables


@pytest.mark.parametrize("seed", range(24))
def test_a_purge_agrees_with_a_naive_one_and_is_undone(besom, db, seed, monkeypatch):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 5)
    rng = random.Random(f"{seed} {db.engine}")
    links, rows = build(db, rng)
    deleted, below = reached(links, ["delete"]), reached(links, ["delete", "unlink", "keep"])
    orphans = (
        sorted({link.parent for link in links if link.child in deleted} - set(deleted))
        if seed % 2
        else []
    )
    related = {
        f"{link.child}({link.column})": link.action for link in links if link.parent in below
    }
    declared = [
        {"entity": k.child, "columns": [k.column], "to": k.parent, "references": ["id"]}
        for k in links
        if k.declared
    ]
    besom.define(
        db,
        purge("t0", related=related, orphans=orphans, pace={"workers": 1 + seed % 3}),
        links=declared,
    )
    held = naive(links, rows, orphans)

    run, left = besom.round_trip(db)

    assert left == {
        table: [(n, *row.values()) for n, row in own.items()] for table, own in rows.items()
    }
    assert counts(run, "held").get("t0", 0) == held
