"""Before each commit, the database's own counts must equal what Besom meant to change."""

import pytest

from besom.core.targets.base.catalog import Catalog
from support.besom import cleaner, counts, load, purge, route

COUNT_BY_TABLE = ("sqlite", "postgresql")


@pytest.fixture
def tables(db):
    """Jobs 1 and 2 are done. Nothing declares that notes belong to jobs."""
    return db.run(
        """CREATE TABLE job (id int PRIMARY KEY, status varchar(10));
        CREATE TABLE note (id int PRIMARY KEY, job_id int); CREATE INDEX note_job ON note (job_id);
        CREATE TABLE trail (job_id int); CREATE TABLE counter (id int PRIMARY KEY, n int);
        INSERT INTO job VALUES (1, 'done'), (2, 'done'), (3, 'running');
        INSERT INTO note VALUES (1, 1), (2, 1), (3, 2), (4, 3); INSERT INTO counter VALUES (1, 3)"""
    )


def trigger(db, *statements, on="DELETE", table="job", name="tidy"):
    body = "; ".join(statements)
    return db.run(
        sqlite=f"CREATE TRIGGER {name} AFTER {on} ON {table} BEGIN {body}; END",
        postgresql=f"CREATE FUNCTION {name}() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body}; RETURN NULL; END$$;"
        f" CREATE TRIGGER {name} AFTER {on} ON {table} FOR EACH ROW EXECUTE FUNCTION {name}()",
        mariadb=f"CREATE TRIGGER {name} AFTER {on} ON {table} FOR EACH ROW BEGIN {body}; END",
    )


def hidden_delete(db, victim):
    """The trigger's own text does not name the table that it deletes from."""
    db.run(
        sqlite=f"CREATE VIEW inbox AS SELECT 1 AS id; CREATE TRIGGER inner_step INSTEAD OF INSERT ON inbox BEGIN DELETE FROM {victim} WHERE job_id = new.id; END",
        postgresql=f"CREATE FUNCTION inner_step(int) RETURNS void LANGUAGE plpgsql AS $$BEGIN EXECUTE 'DEL' || 'ETE FROM {victim} WHERE job_id = $1' USING $1; END$$",
        mariadb=f"CREATE PROCEDURE inner_step(x int) DELETE FROM {victim} WHERE job_id = x",
    )
    calls = {
        "sqlite": "INSERT INTO inbox VALUES (old.id)",
        "postgresql": "PERFORM inner_step(old.id)",
        "mariadb": "CALL inner_step(old.id)",
    }
    return trigger(db, calls[db.engine])


def effects(run):
    return {each.entity: (each.inserted, each.updated, each.deleted) for each in run.side_effects}


def fails_whole(besom, db):
    before = db.contents()
    run = besom.run()
    assert run.status == "error" and not run.deleted and not run.side_effects
    assert db.contents() == before
    return run.errors[0].message


@pytest.mark.parametrize(
    "task",
    [purge(), purge(undo="none"), cleaner("job"), load("job", "clear")],
    ids=lambda task: task["kind"],
)
def test_rows_that_a_trigger_deletes_uncounted_roll_the_transaction_back(besom, tables, task):
    message = fails_whole(besom.define(hidden_delete(tables, "note"), task), tables)
    assert "from note" in message and "side_effects: [note]" in message and "link" in message


def test_a_trigger_cannot_reach_a_protected_table_through_a_second_function(besom, tables):
    besom.define(hidden_delete(tables, "note"), purge(), protected=["note"], side_effects=["note"])
    assert "note, which is protected" in fails_whole(besom, tables)


def test_a_trigger_cannot_reach_a_table_that_except_spares(besom, tables):
    besom.define(hidden_delete(tables, "note"), cleaner({"all": True, "except": ["note"]}))
    assert "note, which 'except' spares" in besom.run().errors[0].message
    assert tables.counts("job", "note") == [3, 4]


def test_a_declared_link_has_the_triggers_rows_counted_and_archived(besom, tables):
    link = {"entity": "note", "columns": ["job_id"], "to": "job", "references": ["id"]}
    besom.define(hidden_delete(tables, "note"), purge(related={"note": "delete"}), links=[link])
    run, _ = besom.round_trip(tables)
    assert counts(run) == {"job": 2, "note": 3} and not run.side_effects


def test_listed_side_effects_are_committed_and_reported(besom, tables):
    trigger(tables, "DELETE FROM note WHERE job_id = old.id")
    assert "side_effects: [note]" in " ".join(besom.define(tables, purge()).plan().warnings)
    besom.define(tables, purge(), side_effects=["note"])
    assert "No undo brings those back" in " ".join(besom.plan().warnings)
    run = besom.succeed()
    assert counts(run) == {"job": 2} and effects(run) == {"note": (0, 0, 3)}
    assert tables.ids("note") == [4]


@pytest.mark.engines("sqlite")
def test_side_effects_are_in_the_json_and_the_log(besom, tables):
    besom.define(trigger(tables, "INSERT INTO trail VALUES (old.id)"), purge())
    assert "trail: 2 inserted" in besom.cli("run", "p", "--yes").stdout
    assert besom.json("log", 1)["side_effects"] == [
        {"target": "db", "entity": "trail", "inserted": 2, "updated": 0, "deleted": 0}
    ]
    assert "Undo does not reverse these" in besom.cli("log", 1).stdout


@pytest.mark.engines("sqlite")
def test_a_mistyped_side_effect_is_an_error(besom, tables):
    assert "side_effects" in fails_whole(
        besom.define(tables, purge(), side_effects=["nte"]), tables
    )


def test_audit_and_counter_triggers_keep_working(besom, tables):
    trigger(tables, "INSERT INTO trail VALUES (old.id)", "UPDATE counter SET n = n - 1")
    run = besom.define(tables, purge()).succeed()
    assert tables.counts("job", "trail") == [1, 2]
    assert tables.column("SELECT n FROM counter") == [1]
    if not getattr(tables.server, "mysqld", None):
        assert effects(run) == {"trail": (2, 0, 0), "counter": (0, 2, 0)}


@pytest.mark.engines("sqlite", "mariadb")
def test_a_counter_that_replaces_its_row_is_no_deletion(besom, tables):
    tables.run("CREATE UNIQUE INDEX counter_n ON counter (n)")
    trigger(tables, "REPLACE INTO counter VALUES (1, old.id)")
    assert counts(besom.define(tables, purge()).succeed()) == {"job": 2}


@pytest.mark.parametrize("undo", ["7 days", "none"])
def test_a_cleaner_archives_a_listed_table_before_a_trigger_deletes_from_it(besom, tables, undo):
    before = hidden_delete(tables, "note").contents()
    run = besom.define(tables, cleaner("job", "counter", "note", undo=undo)).succeed()
    assert counts(run) == {"job": 3, "counter": 1, "note": 4} and not run.side_effects
    if undo != "none":
        besom.undo(run)
        assert tables.contents() == before


def test_a_copy_that_triggers_keep_comes_back_once(besom, tables):
    tables.run("DELETE FROM note; INSERT INTO note SELECT id, id FROM job")
    trigger(tables, "DELETE FROM note WHERE id = old.id")
    trigger(tables, "INSERT INTO note VALUES (new.id, new.id)", on="INSERT", name="copying")
    before = tables.contents()
    run = besom.define(tables, cleaner("job", "note", undo="7 days")).succeed()
    assert counts(besom.undo(run), "written") == counts(run) == {"job": 3, "note": 3}
    assert tables.contents() == before


@pytest.mark.engines(*COUNT_BY_TABLE)
def test_a_trigger_that_takes_other_rows_of_the_same_table_is_stopped(besom, tables):
    trigger(tables, "DELETE FROM job WHERE id = 3")
    assert "1 more row from job" in fails_whole(besom.define(tables, purge()), tables)


@pytest.mark.engines(*COUNT_BY_TABLE)
def test_a_loaded_row_that_a_trigger_deletes_again_is_not_counted_as_written(besom, tables):
    trigger(tables, "DELETE FROM trail", on="INSERT", table="trail")
    source = {"target": "db", "entity": "note", "columns": {"job_id": "job_id"}}
    assert "from trail" in fails_whole(besom.define(tables, load("trail", source)), tables)


def test_a_route_and_an_undo_are_audited_too(besom, tables, new_db):
    run = besom.define(tables, purge()).succeed()
    trigger(tables, "DELETE FROM note WHERE job_id = new.id", on="INSERT")
    assert "from note" in besom.undo(run, "error").errors[0].message
    source = new_db("sqlite").run(
        "CREATE TABLE job (id int PRIMARY KEY); INSERT INTO job VALUES (1)"
    )
    ends = {
        "source": {"target": "in", "entity": "job"},
        "destination": {"target": "db", "entity": "job"},
    }
    besom.define(tables, route("r", **ends), targets=[{"name": "in", "url": source.url}])
    assert "from note" in fails_whole(besom, tables)


@pytest.mark.engines(*COUNT_BY_TABLE)
@pytest.mark.parametrize("children", [1, 2])
@pytest.mark.parametrize(
    "task", [purge(), purge(undo="none"), cleaner("job")], ids=lambda task: task["kind"]
)
def test_the_audit_alone_stops_a_cascade_that_the_catalog_is_blind_to(
    besom, tables, monkeypatch, task, children
):
    for number in range(children):
        tables.run(
            f"CREATE TABLE step{number} (job_id int REFERENCES job ON DELETE CASCADE);"
            f" INSERT INTO step{number} VALUES (1)"
        )
    monkeypatch.setattr(Catalog, "links_into", lambda catalog, entity: [])
    besom.define(tables, task)
    assert not besom.plan().warnings
    assert "deleted 1 row from step" in fails_whole(besom, tables)


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("statement", ["DELETE FROM note", "TRUNCATE note"])
def test_deferred_triggers_and_truncations_count(besom, tables, statement):
    tables.run(
        f"""CREATE FUNCTION late() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {statement}; RETURN NULL; END$$;
        CREATE CONSTRAINT TRIGGER late AFTER DELETE ON job INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION late()"""
    )
    assert "note, which Besom did not count" in fails_whole(besom.define(tables, purge()), tables)


@pytest.mark.engines("postgresql")
def test_a_row_that_moves_to_another_partition_is_no_deletion(besom, tables):
    tables.run(
        """CREATE TABLE run (id int, job_id int REFERENCES job ON DELETE SET NULL) PARTITION BY LIST (job_id);
        CREATE TABLE run_1 PARTITION OF run FOR VALUES IN (1); CREATE TABLE run_rest PARTITION OF run DEFAULT;
        INSERT INTO run VALUES (1, 1), (2, 2)"""
    )
    run = besom.define(tables, purge(undo="none")).succeed()
    assert counts(run, "unlinked") == {"run": 2} and not run.side_effects


@pytest.mark.engines("postgresql")
def test_a_server_that_counts_nothing_is_refused(besom, tables):
    tables.run(f"ALTER DATABASE {tables.name} SET track_counts = off")
    assert "track_counts" in fails_whole(besom.define(tables, purge()), tables)


@pytest.mark.engines("sqlite")
def test_the_upkeep_of_a_full_text_index_is_no_side_effect(besom, tables):
    tables.run(
        """CREATE VIRTUAL TABLE words USING fts5(status, content=job, content_rowid=id);
        INSERT INTO words (words) VALUES ('rebuild')"""
    )
    trigger(
        tables, "INSERT INTO words (words, rowid, status) VALUES ('delete', old.id, old.status)"
    )
    assert not besom.define(tables, purge()).succeed().side_effects
    assert tables.column("SELECT rowid FROM words WHERE words MATCH 'done OR running'") == [3]


@pytest.mark.engines("mariadb")
def test_a_partitioned_table_with_an_audit_trigger_is_counted_once(besom, tables):
    own_files = "TABLESPACE innodb_file_per_table" if tables.server.mysqld else ""
    tables.run(f"ALTER TABLE job {own_files} PARTITION BY HASH (id) PARTITIONS 2")
    trigger(tables, "INSERT INTO trail VALUES (old.id)")
    assert counts(besom.define(tables, purge()).succeed()) == {"job": 2}


@pytest.mark.engines("mariadb")
def test_a_deletion_that_cannot_be_rolled_back_is_refused_beforehand(besom, tables):
    hidden_delete(tables.run("ALTER TABLE note ENGINE = MyISAM"), "note")
    assert "could not roll that back" in fails_whole(besom.define(tables, purge()), tables)


@pytest.mark.engines("mariadb")
def test_a_trigger_that_cannot_be_read_may_delete_nothing(besom, tables):
    url = hidden_delete(tables, "note").account(
        "secret-1", [f"SELECT, INSERT, DELETE, CREATE TEMPORARY TABLES ON {tables.name}.*"]
    )
    assert "another table" in fails_whole(besom.define(url, purge(), side_effects=["note"]), tables)


def test_a_triggers_update_cannot_cascade_into_a_protected_table(besom, tables):
    tables.run(
        """CREATE TABLE ledger (id int, FOREIGN KEY (id) REFERENCES counter (id) ON UPDATE CASCADE);
        INSERT INTO ledger VALUES (1)"""
    )
    trigger(tables, "UPDATE counter SET n = 0, id = id + 1")
    besom.define(tables, purge(), protected=["ledger"])
    assert "ledger, which is protected" in fails_whole(besom, tables)
