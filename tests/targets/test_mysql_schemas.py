"""Tables and settings that only MySQL or MariaDB has, and relations that are no tables."""

import pytest

from support.besom import cleaner, purge, route
from support.mysql import global_setting

mysql_only = pytest.mark.engines("mariadb")
JOB = """CREATE TABLE job (id int PRIMARY KEY, status varchar(10));
    INSERT INTO job VALUES (1, 'done'), (2, 'running');"""


def needs_mysql(db, version=8):
    if not db.server.mysqld or int(db.column("SELECT version()")[0].split(".")[0]) < version:
        pytest.skip(f"it needs MySQL {version} or later")


def needs_mariadb(db):
    if db.server.mysqld:
        pytest.skip("it needs MariaDB")


def test_a_view_is_refused_as_a_view(besom, db):
    db.run(f"{JOB} CREATE VIEW done AS SELECT * FROM job WHERE status = 'done'")
    for task in (cleaner("done"), purge("DONE")):
        assert "'done' is a view" in besom.define(db, task).plan().errors[0].message


@pytest.mark.engines("postgresql", "mariadb")
def test_a_view_is_not_taken_for_the_table_in_another_letter_case(besom, db):
    db.run(f"""{JOB} CREATE VIEW "Job" AS SELECT * FROM job WHERE status = 'done'""")
    assert "'Job' is a view" in besom.define(db, cleaner("Job")).run().errors[0].message
    assert db.counts("job") == [2]


@mysql_only
def test_a_sequence_is_no_entity(besom, db):
    needs_mariadb(db)
    db.run(f"{JOB} CREATE SEQUENCE ids")
    assert "'ids' is a sequence" in besom.define(db, cleaner("ids")).plan().errors[0].message


@mysql_only
def test_truncating_a_system_versioned_table_is_refused_before_anything_goes(besom, db):
    db.run(f"{JOB} CREATE TABLE kept (id int) WITH SYSTEM VERSIONING")
    besom.define(db, cleaner("job", {"entity": "kept", "mode": "truncate"}, undo="none"))
    assert "kept is system-versioned" in besom.run().errors[0].message
    assert db.counts("job") == [2]


@mysql_only
def test_a_merge_table_does_not_empty_the_tables_behind_it(besom, db):
    db.run(
        """CREATE TABLE ledger (id int) ENGINE = MyISAM; INSERT INTO ledger VALUES (1);
        CREATE TABLE whole (id int) ENGINE = MERGE UNION = (ledger)"""
    )
    besom.define(db, cleaner("whole", undo="none"), protected=["ledger"])
    assert "MERGE table" in besom.run().errors[0].message
    besom.define(db, cleaner({"all": True, "except": ["ledger"]}, undo="none")).run()
    assert db.counts("ledger") == [1]


@mysql_only
def test_every_kind_of_task_works_where_tables_need_a_primary_key(besom, db, jobs, new_db):
    jobs().run(
        "CREATE TABLE price (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES price (id))"
    )
    db.run("INSERT INTO price VALUES (1, NULL), (2, 1)")
    shop = new_db("mariadb").run("CREATE TABLE price (id int PRIMARY KEY, up int)")
    copy = new_db("mariadb")
    setting = "sql_require_primary_key" if db.server.mysqld else "innodb_force_primary_key"
    with global_setting(db, setting, 1):
        _, left = besom.define(db, purge()).round_trip(db)
        assert len(left["log"]) == 12
        besom.define(db, purge("price", where="id = 1", related={"price": "delete"})).round_trip(db)
        besom.define(db, route(guard="none"), targets=[{"name": "shop", "url": shop.url}]).succeed()
        db.run("DELETE FROM price WHERE id = 2")
        besom.succeed()
        assert shop.ids("price") == [1]
        besom.package(db, {"to": copy}).export()
        besom.import_()
        assert copy.contents() == db.contents()


@mysql_only
def test_a_generated_primary_key_comes_back_even_if_the_server_hides_it(besom, db):
    needs_mysql(db)
    db.run(
        f"""{JOB} SET sql_generate_invisible_primary_key = ON;
        CREATE TABLE note (job_id int NOT NULL, FOREIGN KEY (job_id) REFERENCES job (id));
        INSERT INTO note VALUES (1), (1), (2)"""
    )
    with (
        global_setting(db, "show_gipk_in_create_table_and_information_schema", 0),
        global_setting(db, "sql_generate_invisible_primary_key", 1),
    ):
        besom.define(db, purge(related={"note": "delete"})).round_trip(db)
    assert db.column("SELECT my_row_id FROM note ORDER BY 1") == [1, 2, 3]


@mysql_only
def test_an_invisible_column_that_the_account_may_not_read_is_not_lost(besom, db):
    db.run(f"{JOB} ALTER TABLE job ADD secret int INVISIBLE")
    url = db.account("secret", ["SELECT (id, status), DELETE ON job", "PROCESS ON *.*"])
    assert "SELECT right" in besom.define(url, purge()).run().errors[0].message
    assert db.counts("job") == [2]


@mysql_only
def test_a_link_into_an_invisible_index_works(besom, db):
    invisible = "INVISIBLE" if db.server.mysqld else "IGNORED"
    db.run(
        f"""CREATE TABLE job (id int PRIMARY KEY, code int, UNIQUE KEY code (code));
        CREATE TABLE note (id int, code int INVISIBLE, FOREIGN KEY (code) REFERENCES job (code));
        ALTER TABLE job ALTER INDEX code {invisible};
        INSERT INTO job VALUES (1, 10); INSERT INTO note (id, code) VALUES (1, 10)"""
    )
    before = db.contents()
    run = besom.define(db, cleaner("note", "job", undo="7 days")).succeed()
    assert db.counts("job", "note") == [0, 0]
    besom.undo(run)
    assert db.contents() == before


@mysql_only
def test_a_link_may_spell_its_parents_column_in_another_case(besom, db):
    db.run(
        f"""SET foreign_key_checks = 0;
        CREATE TABLE note (job_id int, FOREIGN KEY (job_id) REFERENCES job (ID) ON DELETE CASCADE);
        {JOB} INSERT INTO note VALUES (1), (2)"""
    )
    _, left = besom.define(db, purge()).round_trip(db)
    assert left["note"] == [(2,)]


@mysql_only
def test_set_default_sets_no_default_since_innodb_does_not(besom, db):
    db.run(
        f"""{JOB} CREATE TABLE note (id int PRIMARY KEY, job_id int DEFAULT 2,
            FOREIGN KEY (job_id) REFERENCES job (id) ON DELETE SET DEFAULT);
        INSERT INTO note VALUES (1, 1)"""
    )
    assert "Choose what happens" in besom.define(db, purge()).run().errors[0].message
    assert db.rows("SELECT * FROM note") == [(1, 1)]


@mysql_only
def test_a_link_to_a_key_that_is_not_unique_is_not_followed(besom, db):
    if db.server.mysqld:
        db.run("SET restrict_fk_on_non_standard_key = OFF")
    db.run(
        f"""{JOB} ALTER TABLE job ADD team int DEFAULT 1, ADD KEY (team);
        CREATE TABLE note (team int, FOREIGN KEY (team) REFERENCES job (team) ON DELETE CASCADE);
        INSERT INTO note VALUES (1)"""
    )
    assert "not unique" in besom.define(db, purge()).run().errors[0].message
    assert db.counts("job", "note") == [2, 1]


@mysql_only
@pytest.mark.parametrize(
    ("ending", "needs"),
    [
        ("PRIMARY KEY (name(5)))", None),
        ("PRIMARY KEY (id)) PARTITION BY HASH (id) PARTITIONS 2", None),
        ("UNIQUE KEY ((lower(status)), id))", needs_mysql),
        ("PERIOD FOR valid (s, e), PRIMARY KEY (id, valid WITHOUT OVERLAPS))", needs_mariadb),
    ],
    ids=["prefix", "partitions", "expression", "period"],
)
def test_a_table_with_an_unusual_key_is_purged_restored_and_routed(
    besom, db, new_db, ending, needs
):
    if needs:
        needs(db)
    table = f"""CREATE TABLE price (id int NOT NULL, name text NOT NULL, status varchar(10),
        s date NOT NULL, e date NOT NULL, {ending}"""
    db.run(
        f"""{table}; INSERT INTO price VALUES (1, 'first name', 'done', '2020-01-01', '2021-01-01'),
        (2, 'second name', 'running', '2021-01-01', '2022-01-01')"""
    )
    _, left = besom.define(db, purge("price")).round_trip(db)
    assert [row[0] for row in left["price"]] == [2]
    shop = new_db("mariadb").run(table)
    task = route(guard="none", key=["name"])
    besom.define(db, task, targets=[{"name": "shop", "url": shop.url}]).succeed()
    db.run("DELETE FROM price WHERE id = 1")
    besom.succeed()
    assert shop.contents() == db.contents()


@mysql_only
def test_vectors_are_purged_restored_routed_and_imported(besom, db, new_db):
    needs_mysql(db, 9)
    table = "CREATE TABLE price (id int PRIMARY KEY, embedding vector(2));"
    db.run(
        f"""{table} CREATE TABLE keyless (embedding vector(2));
        INSERT INTO price VALUES (1, string_to_vector('[1.5, -2]')), (2, NULL), (3, x'0a095c000d27003f');
        INSERT INTO keyless SELECT embedding FROM price"""
    )
    before = db.contents()
    for task in (purge("price", where="id > 0"), purge("keyless", where="embedding IS NOT NULL")):
        assert not besom.define(db, task).plan().errors
        run = besom.succeed()
        assert run.deleted == {"price": 3, "keyless": 2}[task["entity"]]
        besom.undo(run)
        assert db.contents() == before
    shop, copy, other = new_db("mariadb").run(table), new_db("mariadb"), new_db("sqlite")
    besom.define(db, route(), targets=[{"name": "shop", "url": shop.url}]).succeed()
    db.run("UPDATE price SET embedding = string_to_vector('[3, 4]') WHERE id = 2")
    besom.succeed()
    assert shop.contents()["price"] == db.contents()["price"]
    besom.package(db, {"to": copy, "other": other}).export()
    besom.import_()
    besom.import_("other")
    assert copy.contents() == db.contents()
    assert "vector(2)" in copy.rows("SHOW CREATE TABLE price")[0][1]
    as_bytes = db.rows("SELECT id, CAST(embedding AS BINARY) FROM price")
    assert other.rows("SELECT * FROM price") == as_bytes
