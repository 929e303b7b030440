"""What a purge does along links, and what it refuses."""

import pytest

from support.besom import counts, purge


def refusal(besom, db, task, **target):
    before = db.contents()
    run = besom.define(db, task, **target).run()
    assert run.status == "error"
    assert db.contents() == before
    return "\n".join(map(str, run.errors))


def pointing(db, table, rule="", null=""):
    return db.run(
        f"CREATE TABLE {table} (id int PRIMARY KEY, job_id int {null}, FOREIGN KEY (job_id) REFERENCES job (id) {rule})"
    )


def test_the_defaults(besom, jobs):
    db = pointing(jobs(), "note", "ON DELETE SET NULL").run(
        "INSERT INTO note VALUES (1, 1), (2, 2)"
    )
    run, left = besom.define(db, purge()).round_trip(db)
    assert counts(run, "deleted", "unlinked") == {
        "job": (3, 0),
        "step": (6, 0),
        "log": (12, 0),
        "note": (0, 1),
    }
    assert left["note"] == [(1, None), (2, 2)]


def test_a_link_with_no_safe_default_is_refused_with_the_line_to_add(besom, jobs):
    db = pointing(jobs(), "account").run("INSERT INTO account VALUES (1, 1)")
    assert "related:\n  account(job_id): unlink" in refusal(besom, db, purge())
    assert besom.plan().forecast.branches[0].action is None
    assert besom.define(db, purge(related={"ACCOUNT": "unlink"})).round_trip(db)[1]["account"] == [
        (1, None)
    ]


@pytest.mark.engines("sqlite", "postgresql")
def test_restrict_is_refused_and_set_default_unlinks(besom, jobs):
    db = pointing(
        pointing(jobs(), "hold", "ON DELETE RESTRICT", "NOT NULL"),
        "note",
        "ON DELETE SET DEFAULT",
        "NOT NULL DEFAULT 2",
    )
    db.run("INSERT INTO note VALUES (1, 1)")
    assert "hold(job_id): keep" in refusal(besom, db, purge())
    assert "NOT NULL" in refusal(besom, db, purge(related={"hold": "unlink"}))
    assert besom.define(db, purge(related={"hold": "keep"})).round_trip(db)[1]["note"] == [(1, 2)]


def test_a_choice_that_fits_no_link_is_refused(besom, jobs):
    db = jobs().run("CREATE TABLE legal_hold (job_id int)")
    assert "no link leads from 'legal_hold'" in refusal(
        besom, db, purge(related={"legal_hold": "keep"})
    )
    assert "Did you mean 'step'" in refusal(besom, db, purge(related={"stepp": "keep"}))


def test_keep_and_protection_hold_whole_families_and_the_plan_says_by_what(besom, jobs):
    db = pointing(jobs(8), "ledger", "ON DELETE CASCADE").run(
        """CREATE TABLE hold (log_id int NOT NULL, FOREIGN KEY (log_id) REFERENCES log (id));
        INSERT INTO hold VALUES (4), (12); INSERT INTO ledger VALUES (1, 5), (2, 2)"""
    )
    besom.define(db, purge(related={"hold": "keep", "ledger": "delete"}), protected=["ledger"])
    assert {b.link: b.held for b in besom.plan().forecast.branches if b.held} == {
        "hold(log_id)": 2,
        "ledger(job_id)": 1,
    }
    run, left = besom.round_trip(db)
    assert counts(run, "deleted", "held") == {"job": (1, 3), "step": (2, 0), "log": (4, 0)}
    assert 7 not in dict(left["job"])


def test_a_descendant_that_fails_the_filter_holds_its_root(besom, db):
    db.run(
        "CREATE TABLE job (id int PRIMARY KEY, status varchar(9), up int, FOREIGN KEY (up) REFERENCES job (id) ON DELETE CASCADE)"
    )
    db.insert(
        "job",
        [
            (1, "done", None),
            (2, "done", 1),
            (3, "running", 2),
            (4, "running", None),
            (5, "done", 4),
            (6, "done", 6),
        ],
    )
    run, left = besom.define(db, purge()).round_trip(db)
    assert [row[0] for row in left["job"]] == [1, 2, 3, 4]
    assert counts(run, "held") == {"job": 2}


def test_a_chain_deeper_than_any_engine_recurses(besom, db):
    db.run(
        "CREATE TABLE job (id int PRIMARY KEY, status varchar(9), up int, FOREIGN KEY (up) REFERENCES job (id) ON DELETE CASCADE)"
    )
    db.run("CREATE INDEX job_up ON job (up)").insert(
        "job", [(n, "done", n - 1 or None) for n in range(1, 1101)]
    )
    assert besom.define(db, purge()).round_trip(db)[1] == {"job": []}


def test_composite_and_unique_keys_match_whole_and_never_null(besom, db):
    db.run(
        """CREATE TABLE job (a int, b int, code varchar(5), status varchar(9), PRIMARY KEY (a, b), UNIQUE (code));
        CREATE TABLE step (a int NOT NULL, b int NOT NULL, FOREIGN KEY (a, b) REFERENCES job (a, b));
        CREATE TABLE tag (n int, code varchar(5), FOREIGN KEY (code) REFERENCES job (code) ON DELETE CASCADE);
        INSERT INTO job VALUES (1, 1, 'x', 'done'), (2, 2, NULL, 'done'), (1, 2, 'y', 'new'), (2, 1, NULL, 'new');
        INSERT INTO step SELECT a, b FROM job; INSERT INTO step SELECT a, b FROM job;
        INSERT INTO tag VALUES (1, 'x'), (1, 'x'), (2, 'y'), (3, NULL)"""
    )
    _, left = besom.define(db, purge()).round_trip(db)
    assert (left["step"], left["tag"]) == ([(1, 2), (1, 2), (2, 1), (2, 1)], [(2, "y"), (3, None)])


def test_a_declared_link_applies_only_where_it_says(besom, jobs):
    db = jobs().run(
        "CREATE TABLE audit (kind varchar(9), object_id int NOT NULL); INSERT INTO audit VALUES ('job', 1), ('user', 1)"
    )
    link = {
        "entity": "audit",
        "columns": ["object_id"],
        "to": "job",
        "references": ["id"],
        "where": "kind = 'job'",
    }
    assert besom.define(db, purge(), links=[link]).round_trip(db)[1]["audit"] == [("user", 1)]


def test_a_link_to_columns_that_are_not_unique_is_refused(besom, jobs):
    db = jobs().run("CREATE TABLE label (status varchar(10) NOT NULL)")
    link = {"entity": "label", "columns": ["status"], "to": "job", "references": ["status"]}
    assert "not unique" in refusal(besom, db, purge(), links=[link])


def test_orphans_go_only_where_this_run_took_their_last_referrer(besom, db):
    db.run(
        """CREATE TABLE file (id int PRIMARY KEY); INSERT INTO file VALUES (1), (2), (3);
        CREATE TABLE job (id int PRIMARY KEY, status varchar(9), file_id int, FOREIGN KEY (file_id) REFERENCES file (id));
        INSERT INTO job VALUES (1, 'done', 1), (2, 'done', 1), (3, 'done', 2), (4, 'new', 2)"""
    )
    assert besom.define(db, purge(orphans=["file"])).round_trip(db)[1]["file"] == [(2,), (3,)]


def test_a_trigger_that_keeps_rows_rolls_the_batch_back(besom, jobs, engine):
    db = jobs().run(
        sqlite="CREATE TRIGGER t BEFORE DELETE ON job BEGIN SELECT RAISE(IGNORE); END",
        postgresql="CREATE RULE t AS ON DELETE TO job DO INSTEAD NOTHING",
        mariadb="CREATE TRIGGER t BEFORE DELETE ON job FOR EACH ROW SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'a trigger'",
    )
    assert "trigger" in refusal(besom, db, purge())
    assert any("the trigger t fires on delete" in warning for warning in besom.plan().warnings)
    assert not list((besom.path / "archives").glob("*/*"))


def test_rows_are_archived_before_a_trigger_alters_them(besom, jobs):
    change = "UPDATE job SET status = 'touched' WHERE id = {}.job_id"
    db = jobs()
    for event, row in (("DELETE", "old"), ("INSERT", "new")):
        db.run(
            sqlite=f"CREATE TRIGGER on_{event} AFTER {event} ON step BEGIN {change.format(row)}; END",
            postgresql=f"CREATE FUNCTION on_{event}() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {change.format(row)}; RETURN NULL; END$$;"
            f" CREATE TRIGGER on_{event} AFTER {event} ON step FOR EACH ROW EXECUTE FUNCTION on_{event}()",
            mariadb=f"CREATE TRIGGER on_{event} AFTER {event} ON step FOR EACH ROW {change.format(row)}",
        )
    assert counts(besom.define(db, purge()).round_trip(db)[0])["job"] == 3


@pytest.mark.engines("sqlite", "postgresql")
def test_an_unindexed_link_is_named_and_can_be_indexed_for_the_run(besom, jobs):
    db = jobs().run("DROP INDEX step_job")
    structure = db.structure()
    (warning,) = besom.define(db, purge()).plan().warnings
    db.run(warning.partition("run: ")[2])
    assert not besom.plan().warnings
    db.run("DROP INDEX step_job_id_idx")
    seen = "SELECT count(*) FROM sqlite_schema WHERE name LIKE 'besom_tmp%'"
    db.run(
        "CREATE TABLE seen (n int)",
        sqlite=f"CREATE TRIGGER t AFTER DELETE ON job BEGIN INSERT INTO seen {seen}; END",
        postgresql="CREATE RULE t AS ON DELETE TO job DO ALSO INSERT INTO seen SELECT count(*) FROM pg_class WHERE relname LIKE 'besom_tmp%'",
    )
    besom.define(db, purge(temporary_indexes=True)).succeed()
    assert min(db.column("SELECT n FROM seen")) > 0
    assert (
        db.run(
            "DROP TABLE seen" + " CASCADE" * bool(db.server), sqlite="DROP TRIGGER t"
        ).structure()
        == structure
    )


@pytest.mark.engines("sqlite")
def test_sqlite_keys(besom, db):
    """A parent's collation, NULL in a text key, a column named rowid, and a table without one."""
    db.run(
        """CREATE TABLE job (k text COLLATE NOCASE PRIMARY KEY, status text, rowid int);
        CREATE TABLE step (k text REFERENCES JOB ON DELETE CASCADE, n int, PRIMARY KEY (k, n)) WITHOUT ROWID;
        INSERT INTO job VALUES ('ABC', 'done', 1), (NULL, 'done', 1), (NULL, 'done', 1), (NULL, 'new', 1), ('b', 'new', 1);
        INSERT INTO step VALUES ('abc', 1), ('B', 1)"""
    )
    _, left = besom.define(db, purge()).round_trip(db)
    assert left == {"job": [(None, "new", 1), ("b", "new", 1)], "step": [("B", 1)]}


@pytest.mark.engines("postgresql")
def test_partitions_inheritance_and_other_schemas(besom, jobs):
    db = jobs().run(
        """CREATE SCHEMA o; CREATE TABLE o.job (id int PRIMARY KEY); INSERT INTO o.job VALUES (1);
        CREATE TABLE o.part (job_id int NOT NULL REFERENCES public.job) PARTITION BY LIST (job_id);
        CREATE TABLE o.one PARTITION OF o.part FOR VALUES IN (1); CREATE TABLE o.two PARTITION OF o.part DEFAULT;
        INSERT INTO o.part VALUES (1), (2);
        CREATE TABLE heir (extra int) INHERITS (job); INSERT INTO heir VALUES (1, 'done', 7)"""
    )
    run = besom.define(db, purge(temporary_indexes=True)).succeed()
    assert (db.column("SELECT job_id FROM o.part"), db.counts("heir", "o.job")) == ([2], [1, 1])
    besom.undo(run)
    besom.define(db, purge("o.part", where="job_id = 2")).succeed()
    assert db.column("SELECT job_id FROM o.part") == [1]  # Both rows have the same ctid.


@pytest.mark.engines("postgresql")
def test_rows_that_a_policy_hides_are_an_error(besom, jobs):
    db = jobs().run(
        "ALTER TABLE log ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON log USING (id % 2 = 0)"
    )
    run = besom.define(db.account("secret-1", ["ALL ON job, step, log"]), purge()).run()
    assert "row-level security" in run.errors[0].message
    assert db.counts("log") == [24]


@pytest.mark.engines("postgresql")
def test_a_constraint_that_is_not_valid_is_warned_of(besom, jobs):
    db = jobs().run(
        "CREATE TABLE u (id int PRIMARY KEY); ALTER TABLE step ADD u int DEFAULT 1; ALTER TABLE step ADD FOREIGN KEY (u) REFERENCES u NOT VALID"
    )
    warnings = "\n".join(besom.define(db, purge()).plan().warnings)
    assert "step(u) is NOT VALID" in warnings
    assert "points to nothing in 6 rows" in warnings


@pytest.mark.engines("postgresql")
def test_a_commit_that_fails_counts_nothing(besom, jobs):
    db = jobs().run(
        """CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'not at commit'; END$$;
        CREATE CONSTRAINT TRIGGER t AFTER DELETE ON job INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION no()"""
    )
    assert "not at commit" in refusal(besom, db, purge())
    assert besom.workspace.history.get(1).deleted == 0


@pytest.mark.engines("mariadb")
def test_mariadb_engines_and_stamps(besom, jobs):
    db = jobs().run("CREATE TABLE old (status text) ENGINE = MyISAM")
    assert "cannot roll back" in refusal(besom, db, purge("old"))
    db.run(
        """CREATE TABLE note (id int PRIMARY KEY, job_id int, at timestamp DEFAULT '2020-01-01' ON UPDATE now(),
            FOREIGN KEY (job_id) REFERENCES job (id) ON DELETE SET NULL); INSERT INTO note (id, job_id) VALUES (1, 1);
        CREATE TABLE kept (job_id int NOT NULL, FOREIGN KEY (job_id) REFERENCES job (id)) WITH SYSTEM VERSIONING"""
    )
    run, left = besom.define(db, purge()).round_trip(db)
    assert left["note"][0][2].year == 2020
    assert any("deleted rows stay in its history" in warning for warning in run.warnings)


@pytest.mark.engines("mariadb")
def test_a_cascade_into_another_database_is_planned(besom, jobs, new_db):
    db, other = jobs(), new_db("mariadb")
    other.run(
        f"CREATE TABLE far (job_id int, FOREIGN KEY (job_id) REFERENCES {db.name}.job (id) ON DELETE CASCADE); INSERT INTO far VALUES (1)"
    )
    run = besom.define(db, purge()).succeed()
    assert counts(run)[f"{other.name}.far"] == 1
    besom.undo(run)
    assert other.counts("far") == [1]


@pytest.mark.engines("postgresql", "mariadb")
def test_sakilas_rentals_come_back_with_their_dates(besom, db):
    db.load("sakila")
    related = {"payment": "delete"} if db.engine == "postgresql" else {}
    task = purge(
        "rental",
        older_than={"column": "rental_date", "before": "2005-07-01"},
        related=related,
        temporary_indexes=True,
    )
    assert counts(besom.define(db, task).round_trip(db)[0])["rental"] == 3467


def test_the_plan_shows_ages_samples_and_sql(besom, db):
    db.run("CREATE TABLE job (id int PRIMARY KEY, at date, status varchar(9))")
    db.insert("job", [(n, f"2020-{n:02}-01", "new" if n == 2 else "done") for n in range(1, 13)])
    plan = besom.define(
        db, purge(older_than={"column": "at", "before": "2020-06-15"}, where="status = 'done'")
    ).plan()
    old, new = ([b for b in plan.forecast.histogram if b.old == side] for side in (True, False))
    assert [sum(b.rows for b in old), sum(b.roots for b in old), sum(b.rows for b in new)] == [
        6,
        5,
        6,
    ]
    assert new[0].since == plan.cutoff
    assert plan.forecast.sample.rows[1] == ("3", "2020-03-01", "done")
    assert 0 < plan.forecast.archive_bytes < 1000
    assert plan.sql[0].startswith("DELETE FROM")


def test_names_in_mixed_case(besom, db):
    db.run(
        """CREATE TABLE "Job" ("Id" int PRIMARY KEY, status varchar(9)); INSERT INTO "Job" VALUES (1, 'done'), (2, 'new');
        CREATE TABLE "Job Step" ("JobId" int NOT NULL, FOREIGN KEY ("JobId") REFERENCES "Job" ("Id"));
        INSERT INTO "Job Step" VALUES (1), (2)"""
    )
    before, run = db.contents(), besom.define(db, purge("Job")).succeed()
    assert counts(run) == {"Job": 1, "Job Step": 1}
    besom.undo(run)
    assert db.contents() == before
