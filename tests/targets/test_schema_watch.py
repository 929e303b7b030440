"""A table may be altered between a task's reading of the catalog and its first fingerprint."""

from contextlib import closing

import pytest

from besom.core.model.definitions.target import Target
from besom.core.model.errors import Refused
from besom.core.targets.connections import Connections
from besom.core.writes.schema_watch import SchemaWatch


@pytest.fixture
def read_catalog(db):
    db.run("CREATE TABLE job (id int PRIMARY KEY); CREATE TABLE step (job_id int)")
    connections = Connections({"db": Target(name="db", url=db.url)}, lambda path: False)
    with closing(connections.open("db")) as database:
        job = database.catalog.entity("job")
        assert database.catalog.table(job).key == ("id",) and not database.catalog.links_into(job)
        yield lambda: SchemaWatch().watch(database, [job])


def test_a_column_that_came_since_is_noticed(db, read_catalog):
    read_catalog()
    db.run("ALTER TABLE job ADD more int")
    with pytest.raises(Refused, match="of job was changed"):
        read_catalog()


@pytest.mark.engines("mariadb")
def test_a_cascade_that_came_since_is_noticed_where_the_audit_could_not_see_it(db, read_catalog):
    db.run("CREATE TABLE unrelated (id int)")
    read_catalog()
    db.run("ALTER TABLE step ADD FOREIGN KEY (job_id) REFERENCES job (id) ON DELETE CASCADE")
    with pytest.raises(Refused, match="of job was changed"):
        read_catalog()
