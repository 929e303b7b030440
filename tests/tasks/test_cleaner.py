import random

import pytest

from support.besom import cleaner
from support.servers import free_port

ALL = {"all": True}


def three(db):
    for name in "abc":
        db.run(f"CREATE TABLE {name} (id int PRIMARY KEY); INSERT INTO {name} VALUES (1), (2)")
    return db


def family(db, action="", null="NULL"):
    return db.run(
        f"""CREATE TABLE parent (id int PRIMARY KEY); INSERT INTO parent VALUES (1), (2);
        CREATE TABLE child (id int PRIMARY KEY, parent_id int {null}, FOREIGN KEY (parent_id) REFERENCES parent (id) {action});
        INSERT INTO child VALUES (1, 1), (2, 1), (3, 2)"""
    )


def cleaned(run):
    return [(tally.entity, tally.cleaned) for tally in run.entities]


@pytest.mark.parametrize("mode", ["delete", "truncate"])
@pytest.mark.parametrize(
    "sample",
    [
        "chinook sqlite",
        "chinook postgresql",
        "chinook mariadb",
        "sakila postgresql",
        "sakila mariadb",
    ],
)
def test_all_empties_the_samples_with_every_constraint_in_place(besom, new_db, sample, mode):
    sample, kind = sample.split()
    db = new_db(kind)
    structure = db.load(sample).structure()
    before = sum(map(len, db.contents().values()))
    plan = besom.define(db, cleaner(ALL | {"mode": mode})).plan()
    run = besom.run(approved=[plan])
    assert (run.status, run.errors) == ("success", ())
    assert plan.deleted == before > 15_000
    assert not any(db.contents().values())
    assert db.structure() == structure
    # Sakila's trigger on film empties film_text, whichever comes first.
    assert {t.entity: t.deleted for t in run.entities if t.entity != "film_text"} == {
        t.entity: t.deleted for t in plan.entities if t.entity != "film_text"
    }


def test_one_broken_connection_cleans_nothing(besom, db):
    dead = {"name": "dead", "url": f"postgresql://127.0.0.1:{free_port()}/x"}
    run = besom.define(
        three(db), cleaner("a", {"target": "dead", "entity": "x"}), targets=[dead]
    ).run()
    assert (run.status, [problem.target for problem in run.errors]) == ("error", ["dead"])
    assert cleaned(run) == [("a", False), ("x", False)]
    assert db.counts("a") == [2]


def test_an_error_at_the_second_table_leaves_the_first_empty_and_the_others_whole(besom, db):
    three(db).failing_deletes("b")
    run = besom.define(db, cleaner("a", "b", "c")).run()
    assert db.counts("a", "b", "c") == [0, 2, 2]
    assert cleaned(run) == [("a", True), ("b", False), ("c", False)]
    assert [(p.target, p.entity, p.message) for p in run.errors] == [("db", "b", "not this one")]
    assert run.status == "error" and "Traceback" in run.stack_trace and run.duration is not None


def test_a_misspelt_entity_cleans_nothing_and_gets_a_suggestion(besom, db):
    run = besom.define(family(db), cleaner("child", "parnet")).run()
    assert "Did you mean 'parent'?" in run.errors[0].message
    assert db.counts("child") == [3]
    assert besom.define(db, cleaner("CHILD")).run().deleted == 3


def test_a_misspelt_exception_or_protection_cleans_nothing(besom, db):
    assert besom.define(three(db), cleaner(ALL | {"except": ["aa"]})).run().status == "error"
    assert besom.define(db, cleaner(ALL), protected=["aa"]).run().status == "error"
    assert db.counts("a", "b", "c") == [2, 2, 2]


def test_all_spares_exceptions_and_protected_entities(besom, db):
    run = besom.define(three(db), cleaner(ALL | {"except": ["A"]}), protected=["c"]).run()
    assert (run.status, db.counts("a", "b", "c")) == ("success", [2, 0, 2])


@pytest.mark.parametrize(
    ("flags", "words"), [({"read_only": True}, "read-only"), ({"protected": ["b"]}, "protected")]
)
def test_flags_are_checked_before_the_first_write(besom, db, flags, words):
    run = besom.define(three(db), cleaner("a", "b"), **flags).run()
    assert words in run.errors[0].message
    assert db.counts("a", "b") == [2, 2]


def test_protection_holds_under_another_name_for_the_same_database(besom, db, tmp_path):
    if db.server:
        url = db.url.replace("127.0.0.1", "localhost")
    else:
        (tmp_path / "link.db").symlink_to(db.path)
        url = f"sqlite:///{tmp_path}/link.db"
    run = besom.define(
        three(db), cleaner("a"), targets=[{"name": "twin", "url": url, "protected": ["a"]}]
    ).run()
    assert "protected by target 'twin'" in run.errors[0].message
    assert db.counts("a") == [2]


def test_another_database_is_no_twin(besom, db, new_db):
    other = {"name": "other", "url": three(new_db(db.engine)).url, "protected": ["a"]}
    assert besom.define(three(db), cleaner("a"), targets=[other]).run().deleted == 2


@pytest.mark.parametrize("action", ["", "ON DELETE CASCADE", "ON DELETE SET NULL"])
def test_an_unlisted_table_is_never_changed(besom, db, action):
    before = family(db, action).contents()
    run = besom.define(db, cleaner("parent")).run()
    assert (
        "child(parent_id)" in run.errors[0].message
        and "List child before parent" in run.errors[0].message
    )
    assert db.contents() == before
    db.run("UPDATE child SET parent_id = NULL")
    assert (besom.run().status, db.counts("parent", "child")) == ("success", [0, 3])


def test_an_order_that_is_certain_to_fail_is_refused_before_the_first_write(besom, db):
    run = besom.define(family(three(db)), cleaner("a", "parent", "child")).run()
    assert "Move child before parent" in run.errors[0].message
    assert db.counts("a", "parent", "child") == [2, 2, 3]


def test_a_cascade_into_a_later_table_is_counted(besom, db):
    run = besom.define(family(db, "ON DELETE CASCADE"), cleaner("parent", "child")).run()
    assert {tally.entity: tally.deleted for tally in run.entities} == {"parent": 2, "child": 3}


def test_a_row_that_comes_after_the_check_is_not_cascaded_away(besom, db):
    family(three(db), "ON DELETE CASCADE").run("DELETE FROM child")
    late = "INSERT INTO child VALUES (old.id, 1)"
    db.run(
        sqlite=f"CREATE TRIGGER late AFTER DELETE ON a BEGIN {late}; END",
        postgresql=f"CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN {late}; RETURN old; END';"
        " CREATE TRIGGER late AFTER DELETE ON a FOR EACH ROW EXECUTE FUNCTION late()",
        mariadb=f"CREATE TRIGGER late AFTER DELETE ON a FOR EACH ROW {late}",
    )
    run = besom.define(db, cleaner("a", "parent")).run()
    assert "since the check" in run.errors[0].message
    assert "writes to child" in run.warnings[0]
    assert db.counts("parent", "child") == [2, 2]
    assert (
        "protected" in besom.define(db, cleaner("a"), protected=["child"]).plan().errors[0].message
    )


def test_declared_links_count_too(besom, db):
    three(db).run(
        "CREATE TABLE audit (kind varchar(9), object_id int); INSERT INTO audit VALUES ('b', 1)"
    )
    links = [
        {
            "entity": "audit",
            "columns": ["object_id"],
            "to": to,
            "references": ["id"],
            "where": f"kind = '{to}'",
        }
        for to in "ab"
    ]
    assert besom.define(db, cleaner("a"), links=links).run().status == "success"
    assert (
        "pointing to nothing" in besom.define(db, cleaner("b"), links=links).run().errors[0].message
    )


@pytest.mark.parametrize("null", ["NULL", "NOT NULL"])
@pytest.mark.parametrize("action", ["", "ON DELETE CASCADE", "ON DELETE RESTRICT"])
def test_a_long_chain_in_one_table(besom, db, null, action):
    # SQLite itself limits a cascade that NULL cannot cut.
    length = (
        500 if (db.engine, null, action) == ("sqlite", "NOT NULL", "ON DELETE CASCADE") else 1500
    )
    db.run(
        f"CREATE TABLE tree (id int PRIMARY KEY, up int {null}, FOREIGN KEY (up) REFERENCES tree (id) {action})"
    )
    db.insert("tree", [(n, max(1, n - 1)) for n in range(1, length + 1)])
    run = besom.define(db, cleaner("tree")).run()
    assert (run.errors, run.deleted, db.counts("tree")) == ((), length, [0])


def test_truncate_keeps_the_identity_unless_asked(besom, db):
    db.run(
        sqlite="CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, x int)",
        postgresql="CREATE TABLE t (id serial PRIMARY KEY, x int)",
        mariadb="CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, x int)",
    ).run("INSERT INTO t (x) VALUES (1), (2)")
    for mode, restart, expected in [
        ("truncate", False, 3),
        ("truncate", True, 1),
        ("delete", False, 2),
        ("delete", True, 1),
    ]:
        assert (
            besom.define(db, cleaner({"entity": "t", "mode": mode, "restart_identity": restart}))
            .run()
            .errors
            == ()
        )
        assert db.run("INSERT INTO t (x) VALUES (1)").ids("t") == [expected]


def test_truncate_never_cascades(besom, db):
    before = family(db, "ON DELETE SET NULL").contents()
    assert (
        besom.define(db, cleaner({"entity": "parent", "mode": "truncate"})).run().status == "error"
    )
    assert db.contents() == before


def test_truncating_a_parent_after_its_child(besom, db):
    run = besom.define(family(db), cleaner("child", {"entity": "parent", "mode": "truncate"})).run()
    if db.engine == "mariadb":
        assert "Use mode delete" in run.errors[0].message and db.counts("child") == [3]
    else:
        assert (run.deleted, db.counts("parent", "child")) == (5, [0, 0])


@pytest.mark.engines("sqlite", "postgresql")
def test_a_trigger_that_keeps_rows_is_an_error(besom, db):
    three(db).run(
        sqlite="CREATE TRIGGER keep BEFORE DELETE ON a WHEN old.id = 1 BEGIN SELECT RAISE(IGNORE); END",
        postgresql="CREATE RULE keep AS ON DELETE TO a WHERE old.id = 1 DO INSTEAD NOTHING",
    )
    assert "still has rows" in besom.define(db, cleaner("a")).run().errors[0].message
    assert db.counts("a") == [2]


def test_odd_names_stay_names(besom, db):
    name = "[/x] %s ? ' `\"; --"
    quoted = '"' + name.replace('"', '""') + '"'
    three(db).run(f"CREATE TABLE {quoted} (id int); INSERT INTO {quoted} VALUES (1)")
    assert besom.define(db, cleaner(name)).run().deleted == 1
    assert db.counts(quoted, "a") == [0, 2]


def test_a_held_lock_is_an_error_and_not_a_wait(besom, db):
    holder = three(db).connect()
    for statement in ("BEGIN", "UPDATE b SET id = id + 10"):
        holder.cursor().execute(statement)
    run = besom.define(db, cleaner("b"), lock_timeout="1 second").run()
    holder.close()
    assert "lock" in run.errors[0].message.lower()
    assert db.counts("b") == [2]


@pytest.mark.engines("postgresql", "mariadb")
def test_a_missing_right_is_found_before_the_first_write(besom, db):
    everything = "ALL TABLES IN SCHEMA public" if db.engine == "postgresql" else f"{db.name}.*"
    url = three(db).account("secret", [f"SELECT ON {everything}", "DELETE ON a", "DELETE ON c"])
    assert "denied" in besom.define(url, cleaner("a", "b")).run().errors[0].message
    assert (
        "right"
        in besom.define(url, cleaner("a", {"entity": "c", "mode": "truncate"}))
        .run()
        .errors[0]
        .message
    )
    assert db.counts("a") == [2]
    assert besom.define(url, cleaner("a")).run().deleted == 2


@pytest.mark.engines("mariadb")
@pytest.mark.parametrize("more", [[], ["PROCESS ON *.*"]])
def test_a_cascade_that_the_account_cannot_see_is_not_set_off(besom, db, more):
    url = family(db, "ON DELETE CASCADE").account("secret", ["SELECT, DELETE ON parent", *more])
    assert "cannot see" in besom.define(url, cleaner("parent")).run().errors[0].message
    assert db.counts("child") == [3]


def test_a_preview_bounds_the_run(besom, shop):
    plan = besom.define(shop, cleaner(ALL)).plan()
    shop.run("CREATE TABLE fresh (id int); INSERT INTO fresh VALUES (1)")
    assert "fresh, which the preview did not name" in besom.run(approved=[plan]).errors[0].message
    plan = besom.plan()
    assert (
        "changed after the preview"
        in besom.define(shop, cleaner("line")).run(approved=[plan]).errors[0].message
    )
    assert shop.counts("line", "fresh") == [4, 1]


@pytest.mark.parametrize("seed", range(8))
def test_random_schemas_lose_the_listed_tables_or_nothing(besom, db, seed):
    dice = random.Random(seed)
    names = [f"t{n}" for n in range(5)]
    links = {
        (c, p): dice.choice(["", "ON DELETE CASCADE", "ON DELETE SET NULL"])
        for c in names
        for p in names
        if dice.random() < 0.22
    }
    for name in names:
        own = [(p, action) for (c, p), action in links.items() if c == name]
        inline = [f"FOREIGN KEY (to_{p}) REFERENCES {p} (id) {action}" for p, action in own] * (
            db.engine == "sqlite"
        )
        db.run(
            f"CREATE TABLE {name} ({', '.join(['id int PRIMARY KEY', *(f'to_{p} int' for p, _ in own), *inline])})"
        )
    db.run("; ".join(f"INSERT INTO {name} (id) VALUES (1), (2)" for name in names))
    for (child, parent), action in links.items():
        if db.server:
            db.run(
                f"ALTER TABLE {child} ADD FOREIGN KEY (to_{parent}) REFERENCES {parent} (id) {action}"
            )
        db.run(f"UPDATE {child} SET to_{parent} = 1")
    before, listed = db.contents(), dice.sample(names, dice.randint(3, 5))
    run = besom.define(db, cleaner(*listed)).run()
    if any(parent in listed and child not in listed for child, parent in links):
        assert run.status == "error"
    assert db.contents() == (before if run.errors else before | {name: [] for name in listed})
    assert run.deleted == (0 if run.errors else 2 * len(listed))
    assert (besom.define(db, cleaner(ALL)).run().errors, db.counts(*names)) == ((), [0] * 5)
