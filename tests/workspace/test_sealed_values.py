"""Values from filters and rows are never in the workspace in clear, and `forget` erases them."""

import json
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest
import sqlalchemy as sa

from besom.core.archive.key import Key
from besom.core.model.errors import BesomError, Refused
from besom.core.runs import local
from besom.core.store import sealing, tables
from besom.core.store import store as store_module
from besom.core.store.sealed import Sealed, unseal
from besom.core.store.store import Store, put_setting, setting
from besom.core.workspace import Workspace
from besom.core.workspace.operations import move_store
from besom.tui.dialogs.log import LogDialog
from support.app import opened
from support.besom import COMMAND, Besom, counts, purge, route
from support.released import RELEASES
from support.servers import PostgreSQLServer

JANE = "jane@marked.example"
JANES_FILTER = f"email = '{JANE}'"
MARK = "marked"

both_stores = pytest.mark.parametrize(
    "store",
    [
        pytest.param("sqlite", marks=pytest.mark.file_store),
        pytest.param("postgresql", marks=pytest.mark.store),
    ],
)


@pytest.fixture
def people(besom, db):
    db.run(
        f"""CREATE TABLE tenant (id int PRIMARY KEY, name varchar(40));
        CREATE TABLE person (id int PRIMARY KEY, tenant_id int, email varchar(40) UNIQUE,
            FOREIGN KEY (tenant_id) REFERENCES tenant (id));
        INSERT INTO tenant VALUES (1, 'marked-acme'), (2, 'marked-bolt');
        INSERT INTO person SELECT n, 1, 'p' || n || '@marked.example' FROM {db.numbers(40)};
        INSERT INTO person VALUES (41, 2, '{JANE}')"""
    )
    besom.package(db, tenancy={"column": "tenant_id", "label": "name"})
    return db


def one_off(besom, where, **keys):
    service = besom.workspace.one_off
    task, unsaved = service.prepare({"target": "db", "entity": "person", "where": where, **keys})
    return besom.finish(lambda: service.start(task, unsaved))[0]


def refuse(people, event, row):
    """Add a PostgreSQL trigger whose error quotes the row."""
    people.run(
        f"""CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql
            AS $$ BEGIN RAISE 'Not %', {row}; END $$;
        CREATE TRIGGER refuse BEFORE {event} ON person FOR EACH ROW EXECUTE FUNCTION refuse()"""
    )


def fail_to_undo(besom, people, run):
    refuse(people, "INSERT", "NEW")
    undo = besom.undo(run, status="error")
    people.run("DROP FUNCTION refuse CASCADE")
    assert JANE in undo.model_dump_json()
    return undo


def contents(besom):
    """Return the bytes of every file in the workspace, and of a dump of a PostgreSQL store."""
    paths = [path for path in besom.path.rglob("*") if path.is_file()]
    # Another process reads them, since closing a file here would drop SQLite's locks on it.
    by_name = {str(path): subprocess.check_output(["cat", path]) for path in paths}
    url = besom.environment.get("BESOM_STORE_URL")
    if url:
        by_name["dump"] = subprocess.check_output([PostgreSQLServer.tool("pg_dump"), url])
        assert b"COPY besom_store.runs" in by_name["dump"]
    return by_name


def in_clear(besom, text=MARK):
    return [name for name, content in contents(besom).items() if text.encode() in content]


def under_the_key(besom, text):
    """Return the sealed values, live or not, in which the workspace's key finds the text."""
    key = Key((besom.path / "key").read_bytes())
    matches = []
    for content in contents(besom).values():
        for sealed in re.findall(rb"sealed:[A-Za-z0-9+/]+=*", content):
            with suppress(Refused):  # The end of a page has cut it.
                if text in json.dumps(unseal(sealed.decode(), key)):
                    matches.append(sealed)
    return matches


def stored_with(besom, text):
    """Return TABLE.COLUMN for each column that has the text once it is decrypted."""
    with store_of(besom).reading() as connection:
        return {
            str(column)
            for table in tables.metadata.sorted_tables
            for column in table.columns
            if text in str(connection.scalars(sa.select(column)).all())
        }


def store_of(besom):
    return besom.workspace.history._directory.store


def do_everything(besom, people, new_db):
    """Leave marked values in every place where the store keeps any."""
    shop = new_db("sqlite").run("CREATE TABLE person (id int PRIMARY KEY, email text)")
    ends = {
        "source": {"target": "db", "entity": "person"},
        "destination": {"target": "shop", "entity": "person"},
        "columns": {"id": "id", "email": "email"},
    }
    tasks = [route("send", where=f"email <> '{JANE}'", **ends), purge("person", where=JANES_FILTER)]
    besom.define(people, tasks, targets=[{"name": "shop", "url": shop.url}])
    assert besom.succeed("p/send").filter == f"email <> '{JANE}'"
    fail_to_undo(besom, people, besom.succeed("p/t"))
    draft = besom.workspace.one_off.prepare({"target": "db", "entity": "person", "where": "id = 0"})
    besom.workspace.processes.save_task(
        "p", draft[0].replace(name="draft", description="marked draft"), "s1"
    )
    besom.workspace.preferences.put("unsaved", {"where": JANES_FILTER})
    one_off(besom, JANES_FILTER)
    suspended = one_off(besom, "email like '%marked%'")
    besom.workspace.notices.discard(suspended.notice.id, "marked reason")
    assert one_off(besom, "email like 'p%marked%'").status == "suspended"
    return besom.export(tenant="marked-acme")


def everything_shown(besom):
    workspace = besom.workspace
    return [
        workspace.history.page(),
        workspace.history.page("(export)/k tenant marked-acme"),
        workspace.notices.latest(),
        workspace.people.audit_log(),
        workspace.definitions.dump(),
        workspace.preferences.get("unsaved"),
    ]


def store_in_clear(besom):
    """Rewrite the store as release 0.1.0 would have written it."""
    with store_of(besom).writing() as connection:
        runs, tasks = tables.runs, tables.tasks
        for run in connection.execute(sa.select(runs)).all():
            run.about.pop("filter", None)
            job = run.about.pop("task", None)
            connection.execute(runs.update().where(runs.c.id == run.id).values(about=run.about))
            if job:
                update = tasks.update().where(tasks.c.id == run.of_task)
                connection.execute(update.values(name=job.partition("/")[2]))
        for table in tables.metadata.sorted_tables:
            sealed = [column for column in table.columns if isinstance(column.type, Sealed)]
            for row in connection.execute(sa.select(table)).mappings().all() if sealed else ():
                plain = {c: sa.literal(row[c.name], c.type.impl_instance) for c in sealed}
                is_row = [column == row[column.name] for column in table.primary_key]
                connection.execute(table.update().where(*is_row).values(plain))
        person = besom.workspace.history._directory.person
        put_setting(connection, f"{person}/unsaved", {"where": JANES_FILTER})
        put_setting(connection, "sealing", None)
    (besom.path / "locks" / "left-behind").write_text(f"ValueError: {JANE}\n")


def reopen(besom):
    besom.workspace.close()
    besom.workspace = Workspace(besom.path)


@pytest.mark.engines("postgresql")
@both_stores
def test_no_value_is_in_clear_and_those_of_the_first_release_are_sealed_despite_kills(
    besom, people, new_db, monkeypatch, store
):
    export = do_everything(besom, people, new_db)
    assert (export.task, export.filter) == ("(export)/k tenant marked-acme", "tenant marked-acme")
    assert in_clear(besom) == []
    shown = everything_shown(besom)
    assert shown[1] == [export]

    store_in_clear(besom)
    assert len(in_clear(besom)) >= 2
    monkeypatch.setattr(sealing, "_ROWS_AT_ONCE", 3)
    writing, allowed, kills = Store.writing, [], 0

    def writing_until_killed(self):
        allowed.pop()
        return writing(self)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "writing", writing_until_killed)
        while True:  # Each opening gets a few transactions further than the one before.
            allowed[:] = range(1 + 4 * kills)
            with suppress(IndexError):
                Workspace(besom.path).close()
                break
            kills += 1
    assert kills > 3
    reopen(besom)
    assert in_clear(besom) == []
    assert everything_shown(besom) == shown
    assert JANE in local.dead_worker_output(besom.workspace.history._directory, "left-behind")


@pytest.fixture
def released(tmp_path):
    """A copy of the workspace that release 0.1.0 wrote, with a deleted value in its free pages."""
    path = shutil.copytree(RELEASES / "0.1.0" / "workspace", tmp_path / "released")
    with closing(sqlite3.connect(path / "store.db", isolation_level=None)) as connection:
        connection.executescript(
            f"""PRAGMA secure_delete = OFF;
            UPDATE runs SET log = json_set(log, '$.stack_trace', '{JANE}') WHERE id = 19;
            INSERT INTO settings VALUES ('gone', '"{JANE * 5000}"');
            DELETE FROM settings WHERE key = 'gone'"""
        )
    return path


@pytest.mark.file_store
def test_several_commands_open_a_store_of_the_first_release_at_once(released):
    command = [COMMAND, "--workspace", released, "log", "19", "--json"]
    commands = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert [json.load(started.stdout)["stack_trace"] for started in commands] == [JANE] * 3
    assert [started.communicate() and started.returncode for started in commands] == [0] * 3
    besom = Besom(released)
    run = besom.workspace.history.get(18)
    assert run.filter
    assert in_clear(besom) + in_clear(besom, run.filter) + in_clear(besom, '"where"') == []
    besom.workspace.close()


@pytest.mark.file_store
@pytest.mark.parametrize("moved_by", ["this release", "the first release"])
def test_a_move_leaves_no_value_in_the_old_file(released, new_db, monkeypatch, moved_by):
    old_file = (released / "store.db").read_bytes()
    monkeypatch.setenv("BESOM_STORE_URL", new_db("postgresql").url)
    assert move_store(released)["runs"] == 22
    if moved_by == "the first release":
        (released / "store.db").write_bytes(old_file)
        with closing(sqlite3.connect(released / "store.db")) as connection:
            connection.executescript(
                """INSERT INTO settings VALUES ('moved', 'true');
                CREATE TRIGGER moved_settings_INSERT BEFORE INSERT ON settings
                BEGIN SELECT RAISE(ABORT, 'moved'); END"""
            )
    besom = Besom(released)
    assert besom.workspace.history.get(19).stack_trace == JANE
    assert in_clear(besom) == []
    besom.workspace.undo.forget(18)
    assert under_the_key(besom, JANE) == []
    besom.workspace.close()


@pytest.mark.engines("postgresql")
@both_stores
def test_forget_erases_a_one_off_filter_and_the_rows_in_a_failed_undo(besom, people, store):
    run = one_off(besom, JANES_FILTER)
    undo = fail_to_undo(besom, people, run)
    later = one_off(besom, "id < 40")
    assert JANE in "".join(later.notice.edit.diff)
    assert besom.guest("ann", "execution_read").history.get(run.id).filter == JANES_FILTER
    assert under_the_key(besom, JANE)

    assert besom.workspace.undo.forget(run.id)
    assert stored_with(besom, JANE) == set()
    assert under_the_key(besom, JANE) + in_clear(besom) == []
    forgotten = besom.get(run)
    assert (forgotten.filter, counts(forgotten)) == (None, {"person": 1})
    assert forgotten.forgotten_at
    assert besom.get(undo).entities == undo.entities
    assert {error.message for error in besom.get(undo).errors} == {
        "The text of this error was erased with 'forget'."
    }
    assert not besom.workspace.undo.forget(run.id)
    with pytest.raises(Refused, match="erased"):
        besom.undo(run)
    assert counts(besom.release(later.notice)) == {"person": 39}


@pytest.mark.engines("sqlite")
def test_forgetting_a_release_covers_its_suspension_and_names_runs_with_the_same_filter(
    besom, people
):
    where = "email like '%@marked.example'"
    released = besom.release(one_off(besom, where).notice)
    again = one_off(besom, where)
    assert re.search(f"Filter +{where}", besom.cli("log", released.id).stdout)
    assert besom.json("forget", released.id, "--yes")["same_filter"] == [again.id]
    assert [run.filter for run in besom.workspace.history.page()] == [where, None, None]
    besom.workspace.undo.forget(again.id)
    assert (stored_with(besom, MARK), under_the_key(besom, MARK)) == (set(), [])


@pytest.mark.engines("sqlite")
def test_forgetting_a_suspended_one_off_run_withdraws_its_notice(besom, people):
    run = one_off(besom, "email like '%@marked.example'")
    besom.workspace.undo.forget(run.id)
    assert stored_with(besom, MARK) == set()
    with pytest.raises(Refused, match="withdrawn"):
        besom.release(run.notice)
    assert one_off(besom, "id < 3").status == "suspended"  # The guard still knows those rows.


@pytest.mark.engines("sqlite")
def test_a_saved_task_keeps_its_filter_and_its_notice(besom, people):
    run = besom.define(people, purge("person", where="id < 41", guard={})).run()
    assert besom.workspace.undo.forget(run.id)
    assert besom.get(run).filter == "id < 41"
    assert besom.workspace.notices.get(run.notice.id).sample is None
    assert counts(besom.release(run.notice)) == {"person": 40}


@pytest.mark.engines("postgresql")
def test_a_waiting_notification_is_sealed_and_loses_the_row_that_it_quotes(besom, people):
    refuse(people, "DELETE", "OLD")
    process = {"notify": [{"url_env": "BESOM_TEST_UNSET_PAGER"}]}
    run = besom.define(people, purge("person", where="id = 41"), process=process).run()
    assert (stored_with(besom, JANE), in_clear(besom)) == ({"runs.log", "notifications.body"}, [])
    besom.workspace.undo.forget(run.id)
    assert (stored_with(besom, JANE), under_the_key(besom, JANE)) == (set(), [])


@pytest.mark.engines("sqlite")
def test_an_undo_shows_its_filter_and_is_forgotten_with_its_run(besom, people):
    run = besom.define(people, purge("person", where="id > 39")).succeed()
    people.run("ALTER TABLE person ADD COLUMN region text")
    undo = besom.undo(run, where=JANES_FILTER, fill=["person.region=marked-north"])
    assert people.column("SELECT region FROM person WHERE id > 39") == ["marked-north"]
    assert (undo.filter, in_clear(besom)) == (JANES_FILTER, [])
    besom.workspace.undo.forget(run.id)
    assert (stored_with(besom, MARK), under_the_key(besom, MARK)) == (set(), [])


@pytest.mark.engines("sqlite")
def test_only_the_audit_log_keeps_the_tenant_of_a_forgotten_export(besom, people):
    run = besom.export(tenant="marked-acme")
    besom.workspace.undo.forget(run.id)
    assert stored_with(besom, MARK) == {"audit.subject"}
    assert counts(besom.get(run), "written") == {"tenant": 1, "person": 40}
    assert besom.export(tenant="marked-acme").task == run.task


@pytest.mark.engines("sqlite")
@pytest.mark.file_store
def test_forget_says_so_while_a_reader_keeps_the_old_pages(besom, people, monkeypatch):
    run = one_off(besom, JANES_FILTER)
    monkeypatch.setattr(store_module, "_SQLITE_PRAGMAS", ("busy_timeout = 50",))
    reopen(besom)
    with store_of(besom).reading() as reader:
        setting(reader, "key")
        with pytest.raises(BesomError, match=f"Finish it with: besom forget {run.id}"):
            besom.workspace.undo.forget(run.id)
    besom.workspace.undo.forget(run.id)
    assert under_the_key(besom, JANE) == []
    assert (besom.path / "store.db-wal").stat().st_size == 0


CRASHING_WORKER = """
import sys
from pathlib import Path
from besom.core.tasks.base import WorkerInput
from besom.core.workspace import worker

def crash(*_):
    raise ValueError("jane@" + "marked.example")

worker.work = crash
worker.main(Path(sys.argv[1]), sys.argv[2], WorkerInput())
"""


@pytest.mark.engines("sqlite")
def test_what_a_crashing_worker_prints_is_sealed_and_reaches_the_log(besom, people, monkeypatch):
    def spawn(directory, arguments, output, _worker_input):
        command = [sys.executable, "-c", CRASHING_WORKER, directory.path, *arguments]
        subprocess.run(command, stdout=output, stderr=output)

    monkeypatch.setattr(local, "_spawn", spawn)
    run = besom.define(people, purge("person", where="id = 1")).start()
    assert (besom.path / "locks" / run.parent_task_id).stat().st_size
    assert in_clear(besom) == []
    assert besom.get(run).stack_trace.endswith(f"ValueError: {JANE}\n")


@pytest.mark.engines("sqlite")
async def test_the_app_shows_the_filter_of_a_one_off_run_and_forgets_it(besom, people):
    run = one_off(besom, JANES_FILTER)
    async with opened(besom) as user:
        await user.app.push_screen(LogDialog(run))
        await user.sees("Filter", JANES_FILTER)
        await user.press("F")
        await user.sees("loses its filter")
        await user.click("[ Erase ]")
        await user.sees("Forgotten")
        assert JANE not in user.text
