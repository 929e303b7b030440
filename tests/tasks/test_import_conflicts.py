"""What becomes of the rows that depend on a conflicting row of an import."""

import json

import pytest

from support.besom import counts

SHOP = """
CREATE TABLE customer (id int PRIMARY KEY, name varchar(20));
CREATE TABLE orders (id int PRIMARY KEY, customer_id int NOT NULL,
    FOREIGN KEY (customer_id) REFERENCES customer (id));
CREATE TABLE line (order_id int NOT NULL, FOREIGN KEY (order_id) REFERENCES orders (id));
CREATE TABLE note (id int PRIMARY KEY, order_id int, reply_to int,
    FOREIGN KEY (order_id) REFERENCES orders (id), FOREIGN KEY (reply_to) REFERENCES note (id));
"""
ROWS = """
INSERT INTO customer VALUES (1, 'Ann'), (2, 'Bob'); INSERT INTO orders VALUES (1, 1), (2, 1), (3, 2);
INSERT INTO line VALUES (1), (2), (3);
INSERT INTO note VALUES (1, 2, NULL), (2, NULL, 1), (3, 3, 2), (4, 3, NULL)
"""
STRANGER = "INSERT INTO customer VALUES (1, 'Zoe'); INSERT INTO orders VALUES (1, 1)"


@pytest.fixture
def to(besom, db, new_db):
    """The target's customer 1 is a stranger, whose order 1 looks just like the file's."""
    to = new_db(db.engine).run(SHOP + STRANGER)
    besom.package(db.run(SHOP + ROWS), {"to": to}).export()
    return to


def test_skip_gives_a_stranger_no_row_at_any_depth(besom, to):
    run = besom.import_(on_conflict="skip", preview=True)
    assert to.rows("SELECT * FROM orders ORDER BY 1") == [(1, 1), (3, 2)]
    assert (to.column("SELECT order_id FROM line"), to.ids("note")) == ([3], [4])
    assert counts(run, "skipped") == {"customer": 1, "orders": 1, "line": 2, "note": 3}
    assert counts(run, "conflicts") == {"customer": 1}
    assert counts(run, "present") == {"orders": 1}
    assert not run.total("attached")


def test_attach_lets_the_dependants_point_to_the_row_of_the_target(besom, to):
    run = besom.import_(on_conflict="attach", preview=True)
    assert to.rows("SELECT * FROM customer ORDER BY 1") == [(1, "Zoe"), (2, "Bob")]
    assert (to.ids("orders"), to.ids("note")) == ([1, 2, 3], [1, 2, 3, 4])
    assert counts(run, "attached") == {"orders": 1}
    assert counts(run, "skipped") == {"customer": 1}


@pytest.mark.engines("sqlite")
def test_the_command_reports_attached_rows(besom, to):
    arguments = [
        "import",
        str(besom.file),
        "--target",
        "to",
        "--dry-run",
        "--on-conflict",
        "attach",
    ]
    assert "1 attached to the target's rows" in besom.cli(*arguments).stdout
    assert '"attached": 1' in json.dumps(besom.json(*arguments))


def test_an_orphan_whose_other_key_is_taken_hands_over_no_dependant(besom, db, new_db):
    schema = """CREATE TABLE plan (id int PRIMARY KEY);
        CREATE TABLE account (id int PRIMARY KEY, code int NOT NULL UNIQUE, plan_id int NOT NULL,
            FOREIGN KEY (plan_id) REFERENCES plan (id));
        CREATE TABLE bill (id int PRIMARY KEY, code int, FOREIGN KEY (code) REFERENCES account (code));"""
    to = new_db(db.engine).run(
        schema + "INSERT INTO plan VALUES (9); INSERT INTO account VALUES (9, 7, 9)"
    )
    db.run(
        schema + "INSERT INTO plan VALUES (1); INSERT INTO account VALUES (1, 7, 1);"
        " INSERT INTO bill VALUES (1, 7)"
    )
    besom.package(db, {"to": to}, entities=["account", "bill"]).export()
    assert counts(besom.import_(on_conflict="skip"), "skipped") == {"account": 1, "bill": 1}
    assert to.ids("bill") == []


@pytest.mark.parametrize("first_row", ["conflicts", "is missing"])
def test_a_long_mandatory_chain_is_skipped_whole(besom, db, new_db, first_row):
    length = 300
    schema = """CREATE TABLE event (id int PRIMARY KEY, previous int NOT NULL, name varchar(9),
        FOREIGN KEY (previous) REFERENCES event (id));"""
    to = new_db(db.engine).run(schema)
    db.run(schema).insert("event", [(n, max(n - 1, 1), "a") for n in range(1, length + 1)])
    db.run("INSERT INTO event VALUES (0, 0, 'a')")
    filters = {"event": "id <> 1"}
    if first_row == "conflicts":
        to.run("INSERT INTO event VALUES (1, 1, 'b')")
        filters = {}
    besom.package(db, {"to": to}, entity_filters=filters).export()
    run = besom.import_(on_conflict="skip")
    assert counts(run, "written", "skipped") == {"event": (1, length - len(filters))}
    assert to.column("SELECT id FROM event WHERE name = 'a'") == [0]
