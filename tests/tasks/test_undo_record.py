"""An undo goes by its record of what is back in each database, and a dry run foresees it."""

import pytest

from besom.core.archive.manifest import MANIFEST_VERSION
from besom.core.archive.rowfile import reading
from besom.core.archive.undo import Archive
from besom.core.runs.workspace_directory import WorkspaceDirectory
from besom.core.selection import windows
from besom.core.tasks.registry import kind_named
from support.besom import cleaner, counts, purge, route

JOBS = "CREATE TABLE job (id int PRIMARY KEY, status varchar(9))"
NOTES = "CREATE TABLE note (id int PRIMARY KEY, job_id int, FOREIGN KEY (job_id) REFERENCES job (id) ON DELETE SET NULL)"
PRICES = "CREATE TABLE price (id int PRIMARY KEY, active boolean)"


def headline(outcome):
    return kind_named("undo").wording.headline(outcome)


def archive_of(besom):
    (manifest,) = (besom.path / "archives").glob("*/manifest")
    return Archive(manifest.parent, WorkspaceDirectory(besom.path, create=False).key)


def rows_in(archive, batch):
    with reading(batch.path, archive.key) as reader:
        return sum(chunk.count(b"\n") for _, content in reader.parts() for chunk in content)


def task_files(besom):
    """The guard's keys and the routes' ledgers."""
    return sorted((besom.path / "archives").glob("*/*.keys"))


def done_jobs(db, count):
    return db.run(f"{JOBS}; INSERT INTO job SELECT n, 'done' FROM {db.numbers(count)}")


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 2)


def test_a_rehearsal_on_a_copy_leaves_the_real_undo_and_the_guard_alone(besom, db, new_db):
    copy = new_db(db.engine).run(JOBS)
    besom.define(done_jobs(db, 100), purge(), targets=[{"name": "copy", "url": copy.url}])
    run = besom.succeed()
    before = task_files(besom)

    rehearsal = besom.undo_as_planned(run, into="copy")
    assert (rehearsal.total("written"), copy.counts("job"), db.counts("job")) == (100, [100], [0])
    assert "rehearsal" in rehearsal.warnings[0] and task_files(besom) == before

    assert (besom.undo_as_planned(run).total("written"), db.counts("job")) == (100, [100])
    assert task_files(besom) != before
    assert counts(besom.undo(run, into="copy"), "written", "present") == {"job": (0, 100)}


@pytest.mark.engines("sqlite")
def test_a_rehearsal_leaves_the_guard_s_history_and_the_route_s_ledger(besom, db, new_db):
    shop, copy = new_db("sqlite").run(PRICES), new_db("sqlite").run(PRICES)
    db.run(f"{PRICES}; INSERT INTO price SELECT n, true FROM {db.numbers(50)}")
    others = [{"name": "shop", "url": shop.url}, {"name": "copy", "url": copy.url}]
    besom.define(db, route(), targets=others).succeed()
    db.run("DELETE FROM price WHERE id = 1")
    run = besom.succeed()

    def cleanups():
        directory = WorkspaceDirectory(besom.path, create=False)
        with directory.store.reading() as connection:
            return [
                cleanup.run
                for cleanup in directory.definitions(connection).guard_history(1).cleanups
            ]

    before = task_files(besom)
    besom.undo(run, into="copy")
    assert (copy.ids("price"), task_files(besom)) == ([1], before) and run.id in cleanups()
    besom.undo(run)
    assert len(task_files(besom)) == len(before) + 2 and run.id not in cleanups()


@pytest.mark.engines("sqlite")
def test_a_copy_that_has_the_rows_gets_no_second_row_without_a_key(besom, db, new_db):
    done_jobs(db, 2).run(
        "CREATE TABLE tag (job_id int NOT NULL REFERENCES job (id)); INSERT INTO tag VALUES (1), (1)"
    )
    copy = new_db("sqlite")
    db.connection.backup(copy.connection)
    run = besom.define(db, purge(), targets=[{"name": "copy", "url": copy.url}]).succeed()
    assert counts(besom.undo_as_planned(run, into="copy"), "written", "present") == {
        "job": (0, 2),
        "tag": (0, 2),
    }
    assert copy.counts("job", "tag") == [2, 2]


def test_a_second_undo_writes_only_what_was_still_missing(besom, jobs):
    db = jobs().run(f"{NOTES}; INSERT INTO note VALUES (1, 1), (3, 3)")
    run = besom.define(db, cleaner("log")).succeed()
    db.run("INSERT INTO log VALUES (9, 2)")
    assert counts(besom.undo_as_planned(run, "error"), "written", "skipped") == {"log": (23, 1)}
    db.run("DELETE FROM log WHERE id IN (4, 9); UPDATE log SET step_id = 7 WHERE id = 5")

    second = besom.undo_as_planned(run)

    assert counts(second, "written", "present") == {"log": (1, 23)}
    assert db.rows("SELECT * FROM log WHERE id IN (4, 5, 9) ORDER BY id") == [(5, 7), (9, 4)]
    assert headline(besom.undo(run)) == f"0 rows of run {run.id} put back, 24 back already"


@pytest.mark.engines("mariadb")
def test_a_link_that_was_put_back_and_cut_by_the_application_stays_cut(besom, db):
    done_jobs(db, 2).run(f"{NOTES}; INSERT INTO note VALUES (1, 1), (2, 2)")
    run = besom.define(db, purge()).succeed()
    db.run("INSERT INTO job VALUES (2, 'stranger')")
    besom.undo_as_planned(run, "error")
    db.run("UPDATE note SET job_id = NULL; DELETE FROM job WHERE id = 2")
    assert counts(besom.undo_as_planned(run), "relinked", "present")["note"] == (1, 1)
    assert db.rows("SELECT * FROM note ORDER BY id") == [(1, None), (2, 2)]


def test_a_link_that_a_later_run_cut_again_waits_for_that_run(besom, db):
    done_jobs(db, 2).run(f"{NOTES}; INSERT INTO note VALUES (1, 1), (2, 1)")
    first = besom.define(db, purge(where="id = 1")).succeed()
    db.run("UPDATE note SET job_id = 2 WHERE id = 1")
    second = besom.define(db, purge(where="id = 2")).succeed()

    refused = besom.undo_as_planned(first, "error")

    assert f"Undo run {second.id} first" in refused.errors[0].message
    assert db.rows("SELECT * FROM note ORDER BY id") == [(1, None), (2, 1)]
    besom.undo(second)
    assert "left alone" in besom.undo_as_planned(first).warnings[0]
    assert db.rows("SELECT * FROM note ORDER BY id") == [(1, 2), (2, 1)]


@pytest.mark.engines("sqlite")
def test_a_row_that_a_later_run_deactivated_again_waits_for_that_run(besom, db, new_db):
    shop = new_db("sqlite").run(PRICES)
    db.run("CREATE TABLE price (id int PRIMARY KEY); INSERT INTO price VALUES (1), (2)")
    marking = route(on_missing={"deactivate": {"column": "active", "value": False}}, guard="none")
    besom.define(db, marking, targets=[{"name": "shop", "url": shop.url}])
    runs = []
    for change in ("DELETE FROM price WHERE id = 1", "INSERT INTO price VALUES (1)") * 2:
        runs.append(besom.succeed())
        db.run(change)
    assert (
        f"Undo run {runs[3].id} first" in besom.undo_as_planned(runs[1], "error").errors[0].message
    )
    assert shop.column("SELECT id FROM price WHERE NOT active") == [1]


@pytest.mark.engines("sqlite")
def test_a_later_run_counts_as_undone_only_where_it_was(besom, jobs, new_db):
    db, copy = jobs(), new_db("sqlite")
    tasks = [purge("step", "a", where="job_id = 1"), purge("job", "b", where="id = 1")]
    steps, job = besom.define(db, *tasks, targets=[{"name": "copy", "url": copy.url}]).run_all()
    db.connection.backup(copy.connection)
    db.run("INSERT INTO job VALUES (1, 'stranger')")
    besom.undo(job, into="copy")
    besom.undo(steps, into="copy")
    assert f"run {job.id} has since removed" in besom.undo(steps, "error").errors[0].message
    assert (copy.counts("step"), db.counts("step")) == ([12], [10])


def add_check(db, condition):
    db.run(
        sqlite=f"DROP TABLE job; {JOBS[:-1]}, CONSTRAINT rule CHECK ({condition} /* ) */))",
        **dict.fromkeys(
            ["postgresql", "mariadb"], f"ALTER TABLE job ADD CONSTRAINT rule CHECK ({condition})"
        ),
    )


def test_a_new_check_that_refuses_half_the_rows_lets_the_others_back(besom, db):
    run = besom.define(done_jobs(db, 6000), purge()).succeed()
    add_check(db, "id % 2 = 0 AND status <> 'it''s'")
    undone = besom.undo_as_planned(run, "error")
    assert counts(undone, "written", "skipped") == {"job": (3000, 3000)}
    assert "fail the check rule" in undone.errors[0].message
    assert db.ids("job") == list(range(2, 6001, 2))


@pytest.mark.engines("sqlite", "postgresql")
def test_a_trigger_that_refuses_half_the_rows_lets_the_others_back(besom, db):
    run = besom.define(done_jobs(db, 440), cleaner("job")).succeed()
    db.run(
        sqlite="CREATE TRIGGER t BEFORE INSERT ON job WHEN new.id % 2 BEGIN SELECT RAISE(ABORT, 'no'); END",
        postgresql="CREATE FUNCTION even(n int) RETURNS boolean VOLATILE LANGUAGE sql AS 'SELECT n % 2 = 0';"
        " ALTER TABLE job ADD CHECK (even(id))",
    )
    assert besom.workspace.undo.plan(run.id).total("written") == 440  # Only the insert can tell.
    assert counts(besom.undo(run, "error"), "written", "skipped") == {"job": (220, 220)}
    assert db.ids("job") == list(range(2, 441, 2))


@pytest.mark.engines("sqlite")
def test_a_check_on_a_column_with_a_collation_refuses_no_valid_row(besom, db):
    db.run(
        "CREATE TABLE job (id integer PRIMARY KEY, status text COLLATE NOCASE CHECK (status IN ('DONE')))"
    )
    besom.define(db.run("INSERT INTO job VALUES (1, 'done')"), purge()).round_trip(db)


def test_a_dry_run_foresees_refusals_across_batches(besom, jobs):
    db = jobs().run(
        "ALTER TABLE job ADD code int; UPDATE job SET code = CASE WHEN id = 6 THEN 5 ELSE id END"
    )
    run = besom.define(db, cleaner({"all": True})).succeed()
    db.run("CREATE UNIQUE INDEX code ON job (code); INSERT INTO job VALUES (1, 'stranger', 0)")
    before = db.contents()
    plan = besom.workspace.undo.plan(run.id)
    assert headline(plan) == f"puts back 28 rows of run {run.id}, 14 cannot come back"
    assert db.contents() == before and not plan.errors
    besom.undo_as_planned(run, "error")


@pytest.mark.engines("sqlite")
def test_a_dry_run_foresees_links_of_rows_that_the_run_deleted_later(besom, db, small_batches):
    db.run(f"{JOBS[:-1]}, up int, FOREIGN KEY (up) REFERENCES job (id) ON DELETE SET NULL)").insert(
        "job", [(n, "done", n - 1 or None) for n in range(1, 8)]
    )
    before, run = db.contents(), besom.define(db, purge()).succeed()
    assert besom.undo_as_planned(run).total("relinked") > 0
    assert db.contents() == before


@pytest.mark.engines("postgresql", "mariadb")
def test_a_column_that_is_not_null_now_keeps_only_its_null_rows_out(besom, db):
    run = besom.define(
        done_jobs(db, 3).run("UPDATE job SET status = NULL WHERE id = 2"), cleaner("job")
    ).succeed()
    db.run(
        postgresql="ALTER TABLE job ALTER status SET NOT NULL",
        mariadb="ALTER TABLE job MODIFY status varchar(9) NOT NULL",
    )
    assert "NOT NULL now" in besom.undo_as_planned(run, "error").errors[0].message
    assert db.ids("job") == [1, 3]


@pytest.mark.engines("sqlite")
@pytest.mark.parametrize("open_batch_is_back", [True, False])
def test_marks_become_a_record_once(besom, db, small_batches, open_batch_is_back):
    db.run("CREATE TABLE job (id int, status text)").insert("job", [(1, "done")] * 12)
    run = besom.define(db, purge()).succeed()
    archive = archive_of(besom)
    *_, unsure, restored = archive.batches()
    back = rows_in(archive, restored) + (rows_in(archive, unsure) if open_batch_is_back else 0)
    restored.mark("restored")
    unsure.mark("open")
    db.insert("job", [(1, "done")] * back)

    assert counts(besom.undo_as_planned(run), "written", "present") == {"job": (12 - back, back)}
    assert db.counts("job") == [12]
    db.run("DELETE FROM job")
    assert (besom.undo(run).total("present"), db.counts("job")) == (12, [0])


@pytest.mark.engines("sqlite")
def test_the_record_is_small_and_goes_with_the_archive(besom, db):
    run = besom.define(done_jobs(db, 5000), cleaner("job")).succeed()
    besom.undo(run)
    (entry,) = archive_of(besom).path.glob("back-*")
    assert entry.stat().st_size < 600
    besom.workspace.undo.forget(run.id)
    assert not entry.parent.exists()


@pytest.mark.engines("sqlite")
def test_an_archive_of_a_newer_besom_is_refused(besom, db):
    run = besom.define(done_jobs(db, 1), purge()).succeed()
    archive = archive_of(besom)
    archive.write_manifest({"version": MANIFEST_VERSION + 1, "unheard_of": True})
    assert "written by a newer Besom" in besom.undo(run, "error").errors[0].message
