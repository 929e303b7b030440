"""MySQL does not say which table changed, so every form of write must be found in the text."""

import pytest

from support.besom import counts, purge

pytestmark = pytest.mark.engines("mariadb")

TABLES = """CREATE TABLE job (id int PRIMARY KEY, status varchar(10));
    CREATE TABLE note (id int PRIMARY KEY, job_id int); CREATE TABLE trail (job_id int, what text);
    INSERT INTO job VALUES (1, 'done'), (2, 'running'); INSERT INTO note VALUES (1, 1), (2, 2);
    CREATE VIEW inner_view AS SELECT * FROM note; CREATE VIEW v AS SELECT * FROM inner_view;
    CREATE FUNCTION blank() RETURNS int BEGIN UPDATE note SET job_id = NULL; RETURN 1; END"""


def tidy(db, body, table="job", event="DELETE"):
    return db.run(
        f"DROP TRIGGER IF EXISTS on_{table}; CREATE TRIGGER on_{table} AFTER {event} ON {table}"
        f" FOR EACH ROW BEGIN {body}; END"
    )


def refusal(besom):
    return " ".join(error.message for error in besom.plan().errors)


def test_no_form_of_write_reaches_a_protected_table(besom, db):
    besom.define(db.run(TABLES), purge(), protected=["note"])
    for body in [
        "DELETE n FROM note n WHERE n.job_id = old.id",
        "DELETE t.*, n.* FROM trail t JOIN note AS n USING (job_id)",
        "DELETE LOW_PRIORITY FROM n USING trail, note n",
        f"DELETE FROM `{db.name}` . `note`",
        "UPDATE trail t JOIN note n ON (1 = 1) SET t.what = 1, n.job_id = NULL",
        "UPDATE (trail, note) SET id = id + 10",
        "UPDATE IGNORE /* all */ note SET job_id = NULL",
        "INSERT note VALUES (9, 9)",
        "REPLACE note VALUES (1, 9)",
        "UPDATE v SET job_id = NULL",
        "SET @a = 'it''s'; UPDATE note SET job_id = NULL; SET @a = 'it\\'s'",
        "SET @a = '#'; SET @b = blank()",
        "SET @a = 'it''s #'; UPDATE note SET job_id = NULL",
    ]:
        tidy(db, body)
        assert "changes note, which is protected" in refusal(besom), body


def test_a_trigger_may_read_a_protected_table(besom, db):
    url = db.run(TABLES).account(
        "secret-1", [f"SELECT, DELETE, TRIGGER, CREATE TEMPORARY TABLES ON {db.name}.*"]
    )
    tidy(
        db,
        """DECLARE day DATETIME(6) DEFAULT now(6); DECLARE word varchar(9); -- update note set id = 1
        DELETE t FROM trail t JOIN note n ON n.id = t.job_id;
        UPDATE trail t, note n SET t.what = REPLACE(n.id, 'a', 'b') WHERE n.id = t.job_id;
        INSERT INTO trail (job_id, what) SELECT count(*), concat('DELETE', user()) FROM v;
        IF (old.id IN (1, 2)) THEN INSERT trail VALUE (1, coalesce(CAST(1 AS char(3)), '')); END IF""",
    )
    assert counts(besom.define(url, purge(), protected=["note"]).succeed()) == {"job": 1}


def test_what_the_account_cannot_read_might_change_a_protected_table(besom, db):
    url = db.run(TABLES).account(
        "secret-1",
        [f"SELECT, INSERT, DELETE, CREATE TEMPORARY TABLES ON {db.name}.*", "TRIGGER ON job"],
    )
    besom.define(url, purge(), protected=["note"])
    tidy(db, "UPDATE note SET job_id = NULL", "trail", "INSERT")
    for body in ["SET @a = blank()", "UPDATE v SET job_id = 0", "INSERT trail VALUES (1, '')"]:
        tidy(db, body)
        assert "might change note" in refusal(besom), body


def test_a_listed_side_effect_does_not_cover_a_deletion_from_another_table(besom, db):
    tidy(db.run(TABLES), "DELETE FROM trail; DELETE n FROM note n WHERE n.job_id = old.id")
    run = besom.define(db, purge(), side_effects=["trail"]).run()
    assert "side_effects: [trail, note]" in run.errors[0].message
    assert db.counts("job", "note") == [2, 2]


def test_a_trigger_writes_to_the_tables_of_its_own_database_only(besom, db, new_db):
    twin = {"name": "prod", "url": new_db("mariadb").run(TABLES).url, "read_only": True}
    tidy(db.run(TABLES), "DELETE FROM note WHERE job_id = old.id")
    besom.define(db, purge(), side_effects=["note"], targets=[twin]).succeed()
    assert db.ids("note") == [2]


def test_the_word_delete_in_a_replaced_row_is_no_deletion(besom, db):
    db.run(TABLES).run(
        "CREATE TABLE latest (id int PRIMARY KEY, op varchar(9), n int UNIQUE);"
        " INSERT INTO latest VALUES (1, 'insert', 1)"
    )
    tidy(db, "REPLACE INTO latest VALUES (1, 'delete', 1)")
    assert counts(besom.define(db, purge()).succeed()) == {"job": 1}


def test_an_account_that_may_only_delete_is_told_to_get_select(besom, db):
    url = db.run(TABLES).account("secret-1", [f"DELETE ON {db.name}.*"])
    assert "SELECT" in refusal(besom.define(url, purge()))
