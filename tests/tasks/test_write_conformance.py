"""The same awkward tables, for every operation that changes rows, on every engine.

Whatever a trigger, a constraint or another session does, a run has to end with the right status,
report true counts, and leave exactly the expected rows. The operations are listed in
support/operations.py. Each awkward thing happens to item 2, while item 3 could be changed as usual.
"""

import re
import threading
from collections import Counter

import pytest
from conftest import ENGINES

from support.operations import OPERATIONS, Job, item_counts

RELEASE_SECONDS = 0.1
"""How long after a run's checks another session gives up its lock."""


def cases(applies=lambda operation, engine: True):
    """Run a test for each pair of an operation and an engine in which its scenario can exist."""
    pairs = [
        pytest.param((operation, engine), id=f"{operation.name}-{engine}")
        for operation in OPERATIONS
        for engine in ENGINES
        if applies(operation, engine)
    ]
    return pytest.mark.parametrize("job", pairs, indirect=True)


def named(*beginnings):
    """Run a test on every engine, for the operations whose names begin like that."""
    return cases(lambda operation, engine: operation.name.startswith(beginnings))


@pytest.fixture
def job(request, besom, new_db):
    operation, engine = request.param
    return Job(operation, besom, new_db(engine))


# What a run may come to


def succeeds(job, rows=None):
    """Check that the next run makes the whole change, and leaves these rows."""
    operation = job.operation
    run = job.run("success")
    assert job.items() == (operation.after if rows is None else rows)
    assert item_counts(run) == {operation.count: len(operation.changed_ids) - job.rows_put_back}
    return run


def changes_nothing(job):
    """Check that the next run fails, and changes no table. Return its message."""
    before = job.db.contents()
    run = job.run("error")
    assert job.db.contents() == before
    assert not run.removed and not run.total("written") and not run.total("relinked")
    assert item_counts(run) == {}
    return message_of(run)


def fails_on_item_2(job):
    """Check that the next run fails, and leaves item 2 as it is. Return its message.

    An undo puts back all the rows that it can. Every other run leaves the items as they were.
    """
    operation = job.operation
    if operation.kind != "undo":
        return changes_nothing(job)
    rows = job.items()
    run = job.run("error")
    if operation.event == "insert":
        assert job.items() == sorted([*rows, *(item for item in operation.after if item.id != 2)])
    else:
        restored = {item.id: item for item in operation.after if item.id != 2}
        assert job.items() == [restored.get(item.id, item) for item in rows]
    written = len(operation.changed_ids) - 1 - job.rows_put_back
    assert Counter(item_counts(run)) == Counter({operation.count: written, "skipped": 1})
    job.rows_put_back += written
    return message_of(run)


def message_of(run):
    message = " ".join(problem.message for problem in run.errors)
    assert "Error:" not in message, run.stack_trace  # That would be a crash.
    return message


def with_item_2(items, **values):
    return [item._replace(**values) if item.id == 2 else item for item in items]


# Triggers


def row_of(event):
    return "OLD" if event == "delete" else "NEW"


def create_trigger(db, event, timing, statement, result="NULL", condition="1 = 1"):
    """Create the trigger `awkward` on `item`. `result` is what it returns on PostgreSQL."""
    head = f"CREATE TRIGGER awkward {timing} {event} ON item FOR EACH ROW"
    db.run(
        sqlite=f"{head} WHEN {condition} BEGIN {statement}; END",
        postgresql=f"CREATE OR REPLACE FUNCTION awkward() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {statement}; RETURN {result}; END$$;"
        f" {head} WHEN ({condition}) EXECUTE FUNCTION awkward()",
        mariadb=f"{head} BEGIN IF {condition} THEN {statement}; END IF; END",
    )


def drop_trigger(db):
    db.run("DROP TRIGGER awkward ON item" if db.engine == "postgresql" else "DROP TRIGGER awkward")


def swallow(job):
    """Make a trigger skip item 2. On MariaDB it can only keep an update's old value."""
    event, column = job.operation.event, job.operation.column
    statement = {
        "sqlite": "SELECT RAISE(IGNORE)",
        "postgresql": "NULL",
        "mariadb": f"SET NEW.{column} = OLD.{column}",
    }[job.db.engine]
    create_trigger(job.db, event, "BEFORE", statement, condition=f"{row_of(event)}.id = 2")


def rewrite(job, column, value, event=None):
    """Make a trigger store another value in item 2 than the statement gave it."""
    timing, statement = {
        "sqlite": ("AFTER", f"UPDATE item SET {column} = {value!r} WHERE id = 2"),
        "postgresql": ("BEFORE", f"NEW.{column} := {value!r}"),
        "mariadb": ("BEFORE", f"SET NEW.{column} = {value!r}"),
    }[job.db.engine]
    create_trigger(job.db, event or job.operation.event, timing, statement, "NEW", "NEW.id = 2")


def can_be_swallowed(operation, engine):
    """On MariaDB, keeping a routed value looks just like rewriting it, which a route accepts."""
    if engine != "mariadb":
        return True
    return operation.event == "update" and operation.name != "route updating"


@cases(can_be_swallowed)
def test_a_swallowed_change_is_an_error_and_is_made_once_the_trigger_is_gone(job):
    swallow(job.prepare())
    assert "awkward" in fails_on_item_2(job)
    drop_trigger(job.db)
    succeeds(job)


@cases(lambda operation, engine: (operation.name, engine) == ("route updating", "mariadb"))
def test_a_route_warns_of_a_kept_value_and_writes_it_once_the_trigger_is_gone(job):
    swallow(job.prepare())
    run = succeeds(job, with_item_2(job.operation.after, code="b"))
    assert "(awkward) stores other values" in " ".join(run.warnings)
    drop_trigger(job.db)
    assert item_counts(job.run("success")) == {"written": 1}
    assert job.items() == job.operation.after


@named("load streamed", "load staged", "route inserting")
def test_a_load_or_a_route_accepts_a_value_that_is_rewritten_on_insert(job):
    rewrite(job.prepare(), "code", "other")
    succeeds(job, with_item_2(job.operation.after, code="other"))


@named("route updating")
def test_a_route_accepts_a_value_that_is_rewritten_on_update_and_warns_each_time(job):
    rewrite(job.prepare(), "code", "other")
    rows = with_item_2(job.operation.after, code="other")
    first, second = succeeds(job, rows), job.run("success")
    assert (job.items(), item_counts(second)) == (rows, {"written": 1})
    for run in (first, second):
        assert "(awkward) stores other values" in " ".join(run.warnings)


@named("load streamed", "load staged")
def test_a_load_accepts_a_rewritten_key(job):
    rewrite(job.prepare(), "id", 7)
    succeeds(job, sorted(with_item_2(job.operation.after, id=7)))


def columns_that_must_be_exact(operation):
    """Return the columns in which a trigger may not store another value, if there are any."""
    if operation.event == "delete" or operation.kind == "load":
        return []
    if operation.kind == "route":
        return ["id", "active"]
    return ["id", operation.column] if operation.column else ["id"]


@cases(lambda operation, engine: columns_that_must_be_exact(operation))
def test_a_rewritten_key_or_mark_or_link_is_an_error(job):
    job.prepare()
    for column in columns_that_must_be_exact(job.operation):
        rewrite(job, column, 7)
        assert "awkward" in fails_on_item_2(job), column
        drop_trigger(job.db)
    succeeds(job)


@named("import", "undo inserting")
def test_a_value_that_is_rewritten_on_insert_is_restored_exactly(job):
    rewrite(job.prepare(), "code", "other")
    succeeds(job)


@named("import", "undo inserting")
def test_a_trigger_that_insists_on_its_value_is_bypassed_or_is_an_error(job):
    job.prepare().db.run(
        sqlite="""CREATE TRIGGER inserting AFTER INSERT ON item WHEN NEW.id = 2 BEGIN UPDATE item SET code = 'other' WHERE id = 2; END""",
        postgresql="""CREATE FUNCTION inserting() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.code := 'other'; RETURN NEW; END$$;
        CREATE TRIGGER inserting BEFORE INSERT ON item FOR EACH ROW WHEN (NEW.id = 2) EXECUTE FUNCTION inserting()""",
        mariadb="CREATE TRIGGER inserting BEFORE INSERT ON item FOR EACH ROW SET NEW.code = IF(NEW.id = 2, 'other', NEW.code)",
    )
    rewrite(job, "code", "other", "update")
    if job.db.engine != "postgresql":  # There, a superuser can switch triggers off.
        assert "insists on changing code" in fails_on_item_2(job)
        drop_trigger(job.db)
    succeeds(job)


@cases()
def test_a_trigger_may_write_an_audit_table_but_not_cascade_to_a_protected_one(job):
    db, event = job.prepare().db, job.operation.event
    db.run(
        """CREATE TABLE audit (id int); CREATE TABLE mid (id int PRIMARY KEY); INSERT INTO mid VALUES (1);
        CREATE TABLE ledger (id int, FOREIGN KEY (id) REFERENCES mid (id) ON DELETE CASCADE); INSERT INTO ledger VALUES (1)"""
    )
    job.define(protected=["ledger"])
    create_trigger(db, event, "AFTER", "DELETE FROM mid")
    assert "awkward changes ledger, which is protected" in changes_nothing(job)

    drop_trigger(db)
    create_trigger(db, event, "AFTER", f"INSERT INTO audit VALUES ({row_of(event)}.id)")
    run = succeeds(job)
    assert (db.ids("audit"), db.ids("ledger")) == (job.operation.changed_ids, [1])
    assert f"awkward fires on {event}, and writes to audit" in " ".join(run.warnings)


# Constraints


def can_meet_a_conflict_clause(operation, engine):
    """A deleted row conflicts with nothing, and neither does the NULL of an unlinked one."""
    return engine == "sqlite" and operation.event != "delete" and operation.count != "unlinked"


@cases(can_meet_a_conflict_clause)
@pytest.mark.parametrize("clause", ["REPLACE", "IGNORE"])
def test_a_conflict_clause_neither_replaces_a_row_nor_drops_one(job, clause):
    job.prepare(f"UNIQUE (code, owner_id, active) ON CONFLICT {clause}")
    job.db.run("INSERT OR IGNORE INTO owner VALUES (2)")  # A purge may have deleted it.
    job.db.insert("item", [job.operation.after[1]._replace(id=9)])
    assert re.search("UNIQUE constraint failed|a different row", fails_on_item_2(job))
    job.db.run("DELETE FROM item WHERE id = 9")
    succeeds(job)


CHAIN = {"near": ("item", "CASCADE"), "mid": ("near", "CASCADE"), "far": ("mid", "SET NULL")}
"""For each table of a chain of links: the table that it points to, and its ON UPDATE rule."""


def create_chain(job):
    """Make the tables of `CHAIN` follow the column that the operation updates."""
    column = job.operation.column
    column_type = "varchar(9)" if column == "code" else "int"
    job.db.run(f"CREATE UNIQUE INDEX followed ON item (id, {column})")
    for table, (parent, rule) in CHAIN.items():
        job.db.run(
            f"""CREATE TABLE {table} (id int, {column} {column_type}, UNIQUE (id, {column}),
                FOREIGN KEY (id, {column}) REFERENCES {parent} (id, {column}) ON UPDATE {rule});
            INSERT INTO {table} SELECT id, {column} FROM item WHERE id = 2"""
        )


@cases(lambda operation, engine: operation.column in ("code", "active"))
def test_on_update_rules_never_reach_a_protected_table_and_the_plan_names_the_others(job):
    create_chain(job.prepare())
    for table in CHAIN:
        message = changes_nothing(job.define(protected=[table]))
        assert f"{table}(id, {job.operation.column}), which is protected" in message

    warnings = " ".join(job.define().plan().warnings)
    for table, (_, rule) in CHAIN.items():
        assert f"changes {table}(id, {job.operation.column}) too: ON UPDATE {rule}" in warnings
    succeeds(job)
    followed = (2, getattr(job.operation.after[1], job.operation.column))
    rows = [job.db.rows(f"SELECT * FROM {table}") for table in CHAIN]
    assert rows == [[followed], [followed], [(None, None)]]


@named("purge unlinking", "undo relinking")
def test_a_link_that_a_protected_table_follows_is_neither_cut_nor_restored(job):
    create_chain(job.prepare())
    assert "(id, owner_id)" in changes_nothing(job.define(protected=["far"]))


# Locks


@cases()
def test_a_lock_is_waited_for_and_changes_nothing_if_it_outlasts_the_timeout(job):
    other = job.prepare().db.connect()
    holder = other.cursor()
    holder.execute("BEGIN")
    if job.operation.event == "insert":
        holder.execute("INSERT INTO item (id) VALUES (2)")
    else:
        holder.execute("UPDATE item SET code = 'held' WHERE id = 2")
    # MariaDB waits a whole second at least, so there the undo stands for all in giving up.
    # faults/test_faults.py has the other kinds of run give up on a locked table.
    if job.db.engine != "mariadb" or job.operation.kind == "undo":
        assert "lock" in changes_nothing(job.define(lock_timeout="10 milliseconds"))

    release = threading.Timer(RELEASE_SECONDS, holder.execute, ["ROLLBACK"])
    job.define(lock_timeout="20 seconds").besom.when("after_checks", release.start)
    succeeds(job)
    release.join()
    other.close()
