"""Links that appear during a run on MySQL or MariaDB, or that the account cannot see."""

import threading
from contextlib import contextmanager

import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.target import Target
from besom.core.targets.connections import Connections
from support.besom import cleaner, purge, route, until
from support.mysql import global_setting

pytestmark = pytest.mark.engines("mariadb")

CASCADE = "FOREIGN KEY (job_id) REFERENCES {}.job (id) ON DELETE CASCADE"


@pytest.fixture
def job(db):
    return db.run(
        """CREATE TABLE job (id int PRIMARY KEY, status varchar(10));
        INSERT INTO job VALUES (1, 'done'), (2, 'done'), (3, 'done'), (4, 'done')"""
    )


def with_notes(db, link=""):
    return db.run(
        f"CREATE TABLE note (job_id int, KEY (job_id) {link and ','} {link});"
        " INSERT INTO note VALUES (4)"
    )


def account(db, *grants):
    return db.account("secret", [f"ALL ON {db.name}.*", *grants])


def user_of(url):
    return url.split("//")[1].partition(":")[0]


def assert_stopped_after_one_batch(run, db):
    assert "was changed during the run" in run.errors[0].message
    assert db.ids("job") == [2, 3, 4]


# Changes during a run


@contextmanager
def fingerprint_reader(url):
    """Yield a function that reads the fingerprint of `job`, as a batch does before its commit."""
    target = validate(Target, {"name": "db", "url": url})
    with Connections({"db": target}, lambda path: False) as connections:
        database = connections.open("db")
        entities = [database.catalog.entity("job")]

        def read():
            with database.transaction():
                database.execute("UPDATE job SET status = status")
                return database.catalog.fingerprints(entities)

        yield read, database


def searches_nothing(read, database):
    selects = database.rows("SHOW SESSION STATUS LIKE 'Com_select'")
    read()
    return database.rows("SHOW SESSION STATUS LIKE 'Com_select'") == selects


def test_a_new_link_is_seen_among_many_tables(besom, job):
    job.run(";".join(f"CREATE TABLE t{n} (id int) ENGINE = MEMORY" for n in range(301)))
    besom.define(account(with_notes(job)), purge())
    besom.when("after_commit", lambda: job.run(f"ALTER TABLE note ADD {CASCADE.format(job.name)}"))
    assert_stopped_after_one_batch(besom.run(), job)
    assert job.counts("note") == [1]


def test_the_catalog_is_not_searched_while_no_definition_changes(job):
    with fingerprint_reader(account(with_notes(job, CASCADE.format(job.name)))) as (read, database):
        first = read()
        assert until(lambda: searches_nothing(read, database), seconds=20)
        assert read() == first


@pytest.mark.parametrize("right", ["SELECT ON {}.*", "PROCESS ON *.*"])
def test_a_new_link_from_another_database_is_seen(besom, job, new_db, right):
    other = with_notes(new_db("mariadb"))
    besom.define(account(job, right.format(other.name)), purge())
    besom.when(
        "after_commit", lambda: other.run(f"ALTER TABLE note ADD {CASCADE.format(job.name)}")
    )
    assert_stopped_after_one_batch(besom.run(), job)
    assert other.counts("note") == [1]


def test_a_link_is_seen_whose_alter_table_was_under_way_before(job):
    if job.server.mysqld:
        pytest.skip("MySQL proper locks the parent while a link is added")
    with_notes(job)
    with (
        job.connect() as reader,
        job.connect() as alterer,
        fingerprint_reader(account(job)) as (read, database),
    ):
        reader.begin()
        reader.cursor().execute("SELECT * FROM note")
        alterer.query("SET foreign_key_checks = 0")
        alter = f"ALTER TABLE note ADD {CASCADE.format(job.name)}"
        thread = threading.Thread(target=alterer.query, args=[alter])
        thread.start()
        until(lambda: "metadata lock" in str(job.rows("SHOW PROCESSLIST")))
        until(lambda: searches_nothing(read, database))
        before = read()
        reader.rollback()
        thread.join()
        assert read() != before


@pytest.mark.parametrize("more", [[], ["PROCESS ON *.*"]])
@pytest.mark.parametrize(
    "change",
    [
        "CREATE TRIGGER late AFTER DELETE ON job FOR EACH ROW UPDATE note SET other = 9",
        """ALTER TABLE note DROP FOREIGN KEY to_job; ALTER TABLE note
            ADD CONSTRAINT to_job FOREIGN KEY (job_id) REFERENCES job (id) ON UPDATE CASCADE""",
        """ALTER TABLE note DROP FOREIGN KEY to_job; ALTER TABLE note
            ADD CONSTRAINT to_job FOREIGN KEY (other) REFERENCES job (id)""",
    ],
    ids=["trigger", "on update", "columns"],
)
def test_a_new_trigger_or_a_changed_link_ends_the_run(besom, job, change, more):
    job.run(
        """CREATE TABLE note (job_id int NOT NULL, other int, KEY (job_id), KEY (other),
            CONSTRAINT to_job FOREIGN KEY (job_id) REFERENCES job (id))"""
    )
    besom.define(account(job, *more), purge(related={"note": "keep"}))
    assert_stopped_after_one_batch(besom.when("after_commit", lambda: job.run(change)).run(), job)


@pytest.mark.parametrize("more", [[], ["PROCESS ON *.*"]])
def test_a_change_to_an_unrelated_table_does_not_end_the_run(besom, job, more):
    with_notes(job, CASCADE.format(job.name))
    besom.define(account(job, *more), purge())
    besom.when("after_commit", lambda: job.run("CREATE TABLE other (id int PRIMARY KEY)")).succeed()
    assert job.counts("job", "note") == [0, 0]


# Hidden children


def assert_refused(besom, url, db):
    for task in (cleaner("job"), purge()):
        message = besom.define(url, task).run().errors[0].message
        assert "cannot see" in message
    assert db.counts("job") == [4]


def test_a_partial_revoke_hides_children(besom, job):
    if not job.server.mysqld:
        pytest.skip("only MySQL proper has partial revokes")
    with_notes(job, CASCADE.format(job.name))
    with global_setting(job, "partial_revokes", 1):
        url = job.account("secret", ["SELECT ON *.*"])
        try:
            job.run(f"REVOKE SELECT ON {job.name}.* FROM {user_of(url)}")
            job.run(f"GRANT SELECT, DELETE ON job TO {user_of(url)}")
            # With partial revokes, a wildcard is an ordinary character.
            job.run(f"GRANT SELECT ON `{job.name[:5]}%`.* TO {user_of(url)}")
            assert_refused(besom, url, job)
        finally:
            job.run(f"DROP USER {user_of(url)}")
    assert job.counts("note") == [1]


@pytest.mark.parametrize(
    "grants",
    [
        ["DELETE, CREATE TEMPORARY TABLES ON {name}.*"],
        ["SELECT ON `t%`.*", "CREATE TEMPORARY TABLES ON {name}.*"],
    ],
    ids=["a right that shows no columns", "a pattern that a closer grant overrides"],
)
def test_a_grant_that_does_not_show_the_links_is_not_enough(besom, job, grants):
    if grants[0].startswith("DELETE") and not job.server.mysqld:
        pytest.skip("MariaDB shows a table's links to an account with any right on it")
    with_notes(job, CASCADE.format(job.name))
    grants = [grant.format(name=job.name) for grant in grants]
    assert_refused(besom, job.account("secret", ["SELECT, DELETE ON job", *grants]), job)
    assert job.counts("note") == [1]


def test_a_grant_on_every_database_is_no_right_on_the_server(besom, job):
    with_notes(job, CASCADE.format(job.name))
    besom.define(job.account("secret", ["ALL ON `%`.*"]), purge()).succeed()
    assert job.counts("job", "note") == [0, 0]


def test_the_rights_of_a_role_count(besom, job):
    with_notes(job, CASCADE.format(job.name))
    url, role = job.account("secret", []), f"r{job.name}"
    job.run(f"CREATE ROLE {role}; GRANT ALL ON {job.name}.* TO {role}")
    job.run(f"GRANT {role} TO {user_of(url)}")
    job.run(f"SET DEFAULT ROLE {role} {'TO' if job.server.mysqld else 'FOR'} {user_of(url)}")
    besom.define(url, purge()).succeed()
    assert job.counts("job", "note") == [0, 0]


@pytest.mark.parametrize("name", ["bücher", "a@b", "x#sql/y"])
def test_a_hidden_child_is_found_whatever_its_name(besom, job, new_db, name):
    other = new_db("mariadb")
    other.run(f"CREATE TABLE `{name}` (job_id int, {CASCADE.format(job.name)})")
    url = account(job, "PROCESS ON *.*")
    message = besom.define(url, purge()).run().errors[0].message
    assert f"{other.name}.{name} points to it, but the account cannot see" in message
    job.run(f"GRANT ALL ON {other.name}.* TO {user_of(url)}")
    besom.succeed()


def test_a_hidden_child_is_found_whatever_its_parent_is_called(besom, db, new_db):
    db.run("CREATE TABLE `prüf-1` (id int PRIMARY KEY)")
    with_link = f"FOREIGN KEY (id) REFERENCES {db.name}.`prüf-1` (id) ON DELETE CASCADE"
    new_db("mariadb").run(f"CREATE TABLE note (id int, {with_link})")
    run = besom.define(account(db, "PROCESS ON *.*"), cleaner("prüf-1")).run()
    assert "note points to it, but the account cannot see" in run.errors[0].message


@pytest.mark.parametrize("more", [[], ["PROCESS ON *.*"]])
def test_a_route_does_not_update_what_a_hidden_child_follows(besom, db, new_db, more):
    table = "CREATE TABLE price (id int PRIMARY KEY, code int UNIQUE, amount int);"
    source = new_db("sqlite").run(f"{table} INSERT INTO price VALUES (1, 20, 5)")
    db.run(
        f"""{table} INSERT INTO price VALUES (1, 10, 4);
        CREATE TABLE note (code int, FOREIGN KEY (code) REFERENCES price (code) ON UPDATE CASCADE);
        INSERT INTO note VALUES (10)"""
    )
    grants = ["ALL ON price", f"CREATE TEMPORARY TABLES ON {db.name}.*", *more]
    shop = [{"name": "shop", "url": db.account("secret", grants)}]
    keys = {"on_missing": "keep", "guard": "none"}
    assert "cannot see" in besom.define(source, route(**keys), targets=shop).run().errors[0].message
    besom.define(source, route(columns={"id": "id", "amount": "amount"}, **keys), targets=shop)
    besom.succeed()
    assert db.rows("SELECT price.*, note.code FROM price, note") == [(1, 10, 5, 10)]
