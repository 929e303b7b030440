import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from besom.core.archive.key import Key
from besom.core.model.base import validate
from besom.core.model.definitions.process import Process
from besom.core.model.errors import Refused
from besom.core.model.results.run import Status, Tally
from besom.core.store import tables
from besom.core.store.definitions import DefinitionStore
from besom.core.store.request import RunRequest
from besom.core.store.runs import NewRun, Runs
from besom.core.store.store import Store, migrate
from support.besom import cleaner

pytestmark = pytest.mark.engines("sqlite", "postgresql")


@pytest.fixture
def url(db):
    return db.url.replace("postgresql:", "postgresql+psycopg:")


def test_the_migrations_add_up_to_the_tables(url):
    with sa.create_engine(url, poolclass=sa.NullPool).begin() as connection:
        migrate(connection)
        context = MigrationContext.configure(connection)
        assert compare_metadata(context, tables.metadata) == []
        assert context.get_current_revision() == tables.VERSION


def test_a_store_from_a_newer_release_is_refused(db, url):
    Store(url).close()
    db.run(f"UPDATE {'besom_store.' * bool(db.server)}alembic_version SET version_num = '9999'")
    with pytest.raises(Refused, match="newer Besom"):
        Store(url)


def test_a_run_is_queued_once_claimed_once_and_ended_once(url):
    store, key = Store(url), Key.generate()
    store.unlock(key)
    process = validate(Process, {"name": "p", "steps": [{"name": "s", "tasks": [cleaner("x")]}]})
    with store.writing() as connection:
        definitions, runs = DefinitionStore(connection, key, "ann"), Runs(connection)
        definitions.put_draft("p", None, {})
        definitions.activate("p", process, {})
        assert definitions.processes()["p"].active == process
        (task,) = definitions.task_records()
        texts = dict.fromkeys(("kind", "step", "parent_task_id", "requested_by", "host"), "x")
        new = NewRun(of_task=task.id, snapshot_id=task.snapshot_id, request=RunRequest(), **texts)
        run_id = runs.queue(new)
        with pytest.raises(Refused, match="already"):
            runs.queue(new)
        assert [runs.claim(run_id, "a"), runs.claim(run_id, "b")] == [True, False]
        assert runs.save(run_id, {}, {0: Tally(target="db", entity="x", order=1, deleted=5)})
        assert [
            runs.finish(run_id, Status.RUNNING, each) for each in (Status.SUCCESS, Status.ERROR)
        ] == [True, False]
        assert not runs.save(run_id, {}, {})
        assert [(run.task, run.status, run.deleted) for run in runs.page([task.id], None, 10)] == [
            ("p/t", "success", 5)
        ]
    store.close()
