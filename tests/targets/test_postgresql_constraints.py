"""The kinds of constraints, partitions and triggers that PostgreSQL's catalog can hold."""

import pytest

from support.besom import cleaner, counts, purge
from support.postgresql import assert_purges_as, needs_version, package_all

pytestmark = pytest.mark.engines("postgresql")

PARENTS = "CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1), (2);"
DELETE = "DELETE FROM p WHERE id = 1"


def purge_first(**keys):
    return purge("p", where="id = 1", **keys)


def posts(db, rule, tenant="int"):
    """A post's tenant is in two links: to the tenant itself, and with its author to p."""
    return db.run(
        f"""CREATE TABLE tenant (id int PRIMARY KEY); INSERT INTO tenant VALUES (7);
        CREATE TABLE p (tenant_id int, id int, PRIMARY KEY (tenant_id, id));
        CREATE TABLE post (id int PRIMARY KEY, tenant_id {tenant}, author_id int DEFAULT 2,
            FOREIGN KEY (tenant_id, author_id) REFERENCES p {rule});
        INSERT INTO p VALUES (7, 1), (7, 2); INSERT INTO post VALUES (1, 7, 1), (2, 7, 2)"""
    )


@pytest.mark.parametrize(
    "rule, tenant",
    [
        ("ON DELETE SET NULL (author_id)", "int"),
        ("ON DELETE SET DEFAULT (author_id)", "int NOT NULL"),
        ("ON DELETE SET NULL", "int REFERENCES tenant"),
        ("MATCH FULL ON DELETE SET NULL", "int REFERENCES tenant"),
    ],
)
def test_an_unlink_sets_the_columns_that_the_foreign_key_sets(besom, db, rule, tenant):
    if "(" in rule:
        needs_version(db, 15)
    besom.define(posts(db, rule, tenant), purge_first())
    assert_purges_as(besom, db, DELETE)


def test_a_match_full_link_is_cut_in_all_columns_or_not_at_all(besom, db):
    posts(db, "MATCH FULL", "int REFERENCES tenant")
    run = besom.define(db, purge_first(related={"post": "unlink"})).succeed()
    assert db.rows("SELECT * FROM post WHERE id = 1") == [(1, None, None)]
    besom.undo(run)
    db.run("ALTER TABLE post ALTER tenant_id SET NOT NULL")
    assert "cannot be unlinked" in besom.run().errors[0].message


def test_an_import_does_not_widen_a_rule_to_all_columns(besom, db, new_db):
    needs_version(db, 15)
    to = new_db("postgresql")
    package_all(besom, posts(db, "ON DELETE SET NULL (author_id)"), to).export()
    besom.import_()
    assert to.column("SELECT confdeltype FROM pg_constraint WHERE contype = 'f'") == ["a"]


def test_domains_supply_defaults_and_forbid_nulls_at_any_depth(besom, db):
    db.run(
        f"""{PARENTS} CREATE DOMAIN given AS int NOT NULL DEFAULT 2; CREATE DOMAIN ref AS given;
        CREATE TABLE c (id int PRIMARY KEY, p_id ref REFERENCES p ON DELETE SET DEFAULT);
        CREATE TABLE d (p_id ref REFERENCES p); INSERT INTO c VALUES (1, 1); INSERT INTO d VALUES (1)"""
    )
    assert_purges_as(besom.define(db, purge_first()), db, f"DELETE FROM d; {DELETE}")


def test_deferred_keys_and_links_are_purged_and_restored(besom, db):
    db.run(
        f"""{PARENTS} CREATE TABLE c (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED,
            p_id int REFERENCES p ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED);
        INSERT INTO c VALUES (1, 1), (2, 2)"""
    )
    assert_purges_as(besom.define(db, purge_first()), db, DELETE)


# Foreign keys on some partitions

PAYMENTS = """CREATE TABLE pay (id int, p_id int NOT NULL) PARTITION BY LIST (id);
CREATE TABLE pay_1 PARTITION OF pay FOR VALUES IN (1); CREATE TABLE pay_2 PARTITION OF pay FOR VALUES IN (2);
CREATE TABLE pay_3 PARTITION OF pay DEFAULT; ALTER TABLE pay_1 ADD FOREIGN KEY (p_id) REFERENCES p ON DELETE CASCADE;"""
PAID = "INSERT INTO pay VALUES (1, 1), (2, 1), (3, 1), (3, 2);"


@pytest.mark.parametrize("second", ["", "ALTER TABLE pay_2 ADD FOREIGN KEY (p_id) REFERENCES p"])
def test_a_foreign_key_of_some_partitions_holds_for_the_whole_table(besom, db, second):
    besom.define(db.run(PARENTS + PAYMENTS + PAID + second), purge_first())
    plan = assert_purges_as(besom, db, f"DELETE FROM pay WHERE p_id = 1; {DELETE}")
    assert any("pay_3. The link is followed in the whole table" in text for text in plan.warnings)


def test_a_declared_filter_decides_for_the_partitions_without_the_foreign_key(besom, db):
    link = {"entity": "pay", "columns": ["p_id"], "to": "p", "references": ["id"]}
    db.run(PARENTS + PAYMENTS + PAID)
    besom.define(db, purge_first(), links=[link | {"where": "id = 2"}])
    assert_purges_as(besom, db, f"DELETE FROM pay_2; {DELETE}")


def test_a_partition_without_the_foreign_key_holds_roots_too(besom, db):
    db.run(f"{PARENTS} {PAYMENTS} INSERT INTO pay VALUES (3, 1)")
    assert counts(besom.define(db, purge_first(), protected=["pay"]).succeed(), "held") == {"p": 1}
    assert "pay(p_id)" in besom.define(db, cleaner("p")).run().errors[0].message


def test_an_undo_restores_an_orphan_of_a_partition_without_the_foreign_key(besom, db):
    db.run(f"{PARENTS} {PAYMENTS} INSERT INTO pay VALUES (3, 99)")
    assert_purges_as(besom.define(db, purge("pay", where="id = 3")), db, "DELETE FROM pay")


def test_all_partitions_are_exported_and_imported_after_their_parents(besom, db, new_db):
    schema = (PARENTS + PAYMENTS).replace("pay", "a_pay")
    to = new_db("postgresql").run(f"{schema} DELETE FROM p")
    package_all(besom, db.run(schema + PAID.replace("pay", "a_pay")), to, ("p", "id = 1"))
    assert "followed in the whole table" in besom.export(custom="one").warnings[0]
    besom.import_()
    assert to.ids("a_pay") == [1, 2, 3]


def test_partitions_that_point_to_different_tables_keep_their_own_links(besom, db, new_db):
    schema = f"""{PARENTS} {PAYMENTS} CREATE TABLE q (id int PRIMARY KEY); INSERT INTO q VALUES (1);
        ALTER TABLE pay_2 ADD FOREIGN KEY (p_id) REFERENCES q;"""
    plan = assert_purges_as(besom.define(db.run(schema + PAID), purge_first()), db, DELETE)
    assert any("It is not followed there" in warning for warning in plan.warnings)

    to = new_db("postgresql").run(f"{schema} DELETE FROM p; DELETE FROM q")
    package_all(besom, db, to).export()
    besom.import_()
    assert to.contents() == db.contents()


def test_an_index_on_every_partition_serves_the_link(besom, db):
    def lacks_index():
        return any("has no index" in warning for warning in besom.plan().warnings)

    besom.define(db.run(PARENTS + PAYMENTS), purge_first())
    db.run("CREATE INDEX ON pay_1 (p_id); CREATE INDEX ON pay_2 (p_id)")
    db.run("CREATE INDEX ON pay_3 (p_id) WHERE id IS NOT NULL")
    assert lacks_index()
    db.run("CREATE INDEX ON pay_3 (p_id) WHERE p_id IS NOT NULL")
    assert not lacks_index()


def test_a_trigger_that_is_enabled_on_one_partition_is_reported(besom, db):
    db.run(
        f"""{PARENTS} {PAYMENTS} CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN old; END';
        CREATE TRIGGER noted AFTER DELETE ON pay FOR EACH ROW EXECUTE FUNCTION f();
        ALTER TABLE pay DISABLE TRIGGER noted; ALTER TABLE pay_2 ENABLE TRIGGER noted"""
    )
    assert (
        "pay: the trigger noted fires on delete." in besom.define(db, purge_first()).plan().warnings
    )


# Links that the server does not check


def test_a_foreign_key_whose_triggers_are_off_is_followed_and_may_have_orphans(besom, db):
    db.run(
        f"""{PARENTS} CREATE TABLE c (id int PRIMARY KEY, p_id int REFERENCES p ON DELETE CASCADE);
        ALTER TABLE c DISABLE TRIGGER ALL; INSERT INTO c VALUES (1, 1), (2, 99)"""
    )
    plan = assert_purges_as(besom.define(db, purge_first()), db, DELETE)
    assert any("c_p_id_fkey on c(p_id) are switched off" in text for text in plan.warnings)
    assert_purges_as(besom.define(db, purge("c", where="id > 0")), db, "DELETE FROM c")


def test_a_foreign_key_that_is_not_enforced_counts_as_declared(besom, db):
    needs_version(db, 18)
    db.run(
        f"""{PARENTS} CREATE TABLE c (id int PRIMARY KEY, p_id int REFERENCES p ON DELETE CASCADE NOT ENFORCED);
        INSERT INTO c VALUES (1, 1), (2, 99)"""
    )
    assert "nullable, declared" in besom.define(db, purge_first()).run().errors[0].message
    assert_purges_as(besom.define(db, purge("c", where="id > 0")), db, "DELETE FROM c")


# What came with PostgreSQL 18

PERIODS = """CREATE EXTENSION btree_gist;
CREATE TABLE p (id int, k int, during int4range, PRIMARY KEY (k, during WITHOUT OVERLAPS));
CREATE TABLE c (id int PRIMARY KEY, k int NOT NULL, during int4range NOT NULL,
    FOREIGN KEY (k, PERIOD during) REFERENCES p (k, PERIOD during));"""
IN_PERIODS = """INSERT INTO p VALUES (1, 7, '[0,10)'), (2, 7, '[10,20)'), (3, 7, '[20,30)');
INSERT INTO c VALUES (1, 7, '[5,15)')"""


def test_a_period_link_holds_every_parent_that_it_overlaps(besom, db):
    needs_version(db, 18)
    db.run(PERIODS + IN_PERIODS)
    assert "c(k, during): keep" in besom.define(db, purge_first()).run().errors[0].message
    besom.define(db, purge_first(related={"c": "delete"}))
    assert "is a PERIOD foreign key" in besom.run().errors[0].message
    besom.define(db, purge("p", where="id > 0", related={"c": "keep"}))
    assert_purges_as(besom, db, "DELETE FROM p WHERE id = 3")
    assert_purges_as(besom.define(db, purge("c", where="id = 1")), db, "DELETE FROM c")


@pytest.mark.parametrize("schema", [PERIODS, ""], ids=["existing tables", "new tables"])
def test_a_row_with_a_period_link_is_exported_and_imported(besom, db, new_db, schema):
    needs_version(db, 18)
    to = new_db("postgresql").run(schema)
    package_all(besom, db.run(PERIODS + IN_PERIODS), to, ("c", "id = 1")).export(custom="one")
    besom.import_()
    assert (to.ids("p"), to.ids("c")) == ([1, 2], [1])


def test_rows_that_break_an_unvalidated_not_null_are_purged(besom, db):
    needs_version(db, 18)
    db.run(
        """CREATE TABLE p (id int, k int UNIQUE); CREATE TABLE c (k int REFERENCES p (k) ON DELETE CASCADE);
        INSERT INTO p VALUES (1, NULL), (1, 5), (2, NULL); INSERT INTO c VALUES (5);
        ALTER TABLE p ADD CONSTRAINT given NOT NULL k NOT VALID"""
    )
    run = besom.define(db, purge_first()).succeed()
    assert (db.ids("p"), db.counts("c")) == ([2], [0])
    assert any("given is NOT VALID" in warning for warning in run.warnings)


def test_virtual_columns_are_left_to_the_server(besom, db, new_db):
    needs_version(db, 18)
    schema = "CREATE TABLE p (id int, twice int GENERATED ALWAYS AS (2 * id) VIRTUAL NOT NULL);"
    db.run(f"{schema} INSERT INTO p VALUES (1), (2)")
    assert_purges_as(besom.define(db, purge("p", where="twice = 2")), db, DELETE)
    to = new_db("postgresql").run(schema)
    package_all(besom, db, to).export()
    besom.import_()
    assert to.contents() == db.contents()


# What is refused


@pytest.mark.parametrize(
    "change, message",
    [
        ("contype = 'z' WHERE conname = 'positive'", "constraint positive is of a kind"),
        ("confdeltype = 'z' WHERE conname = 'owner'", "owner has an ON DELETE or ON UPDATE rule"),
        ("confmatchtype = 'p' WHERE conname = 'owner'", "owner has a kind of MATCH"),
    ],
)
def test_a_constraint_of_a_later_release_is_refused_by_name(besom, db, change, message):
    db.run(
        f"""{PARENTS} CREATE TABLE c (p_id int CONSTRAINT owner REFERENCES p CONSTRAINT positive CHECK (p_id > 0));
        UPDATE pg_constraint SET {change}"""
    )
    besom.define(db, purge_first(related={"c": "delete"}))
    assert message in besom.run().errors[0].message
    assert db.counts("p") == [2]


def test_a_table_with_a_foreign_partition_is_not_changed(besom, db):
    db.run(
        """CREATE FOREIGN DATA WRAPPER nothing; CREATE SERVER far FOREIGN DATA WRAPPER nothing;
        CREATE TABLE p (id int) PARTITION BY LIST (id); CREATE TABLE near PARTITION OF p FOR VALUES IN (1);
        CREATE FOREIGN TABLE away PARTITION OF p FOR VALUES IN (2) SERVER far; INSERT INTO near VALUES (1)"""
    )
    for task in (purge_first(), cleaner("p")):
        assert "partition away is a foreign table" in besom.define(db, task).run().errors[0].message
    assert db.counts("near") == [1]
