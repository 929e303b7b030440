"""What one target declares read-only cannot be changed through another."""

import pytest

from support.besom import cleaner, load, purge, route
from support.servers import PgBouncer

JOBS = (
    "CREATE TABLE job (id int PRIMARY KEY, status varchar(9)); INSERT INTO job VALUES (1, 'done')"
)


def prod(url, **keys):
    return {"name": "prod", "url": url, "read_only": True, **keys}


def assert_refused(run):
    assert run.status == "error"
    assert "Target 'prod'" in run.errors[0].message
    assert "read_only: false" in run.errors[0].message


def test_no_task_changes_a_read_only_database_under_another_address(besom, db, shop, tmp_path):
    if db.server:
        alias = db.url.replace("127.0.0.1", "localhost")
    else:
        (tmp_path / "alias.db").hardlink_to(db.path)
        alias = f"sqlite:///{tmp_path}/alias.db"
    db.run(JOBS)
    ends = {
        "source": {"target": "shop", "entity": "job"},
        "destination": {"target": "db", "entity": "job"},
    }
    tasks = [
        cleaner("job", name="a"),
        purge(name="b"),
        load("job", "clear", name="c"),
        route("d", **ends),
    ]
    besom.define(alias, tasks, targets=[prod(db.url), {"name": "shop", "url": shop.run(JOBS).url}])
    for name in "abcd":
        assert_refused(besom.run(f"p/{name}"))
    besom.package(alias, entities=["job"]).export()
    assert_refused(besom.import_("db", status="error"))
    assert db.ids("job") == [1]


def test_another_database_of_the_server_stays_writable(besom, db, new_db):
    other = new_db(db.engine).run(JOBS)
    besom.define(db.run(JOBS), cleaner("job"), targets=[prod(other.url)]).succeed()
    assert (db.ids("job"), other.ids("job")) == ([], [1])


@pytest.mark.engines("mariadb")
def test_a_qualified_name_does_not_reach_into_a_read_only_database(besom, db, new_db):
    other = new_db("mariadb").run(JOBS)
    run = besom.define(db, cleaner(f"{other.name}.job"), targets=[prod(other.url)]).run()
    assert "target 'prod'" in run.errors[0].message
    assert other.ids("job") == [1]


@pytest.mark.engines("postgresql", "mariadb")
def test_it_holds_while_the_read_only_target_cannot_be_reached(besom, db, new_proxy, monkeypatch):
    monkeypatch.setenv("PROD_PASSWORD", "")
    twin = prod(new_proxy(db).url, password_env="PROD_PASSWORD")
    besom.define(db.run(JOBS), cleaner("job"), targets=[twin]).workspace.targets.entities("prod")
    monkeypatch.delenv("PROD_PASSWORD")
    assert_refused(besom.run())


@pytest.mark.engines("postgresql")
def test_it_holds_under_a_pooler_s_name_for_the_database(besom, db, start_server):
    pooled = start_server(PgBouncer, db.server, {"app": f"dbname={db.name}"}).url("app")
    db.run(JOBS)
    assert_refused(besom.define(pooled, cleaner("job"), targets=[prod(db.url)]).run())
    besom.define(db, cleaner("job"), targets=[prod(pooled)]).workspace.targets.entities("prod")
    assert_refused(besom.run())


@pytest.mark.parametrize(
    ("url", "name", "entity", "content"),
    [
        ("csv:///{}", "a.csv", "a.csv", "id\n1\n"),
        ("rdf:///{}/a.trig", "a.trig", "default", "<urn:a> <urn:b> <urn:c> .\n"),
    ],
)
def test_read_only_files_stay_so_under_another_path(besom, tmp_path, url, name, entity, content):
    for folder in ("real", "other"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / name).write_text(content)
    (tmp_path / "alias").symlink_to(tmp_path / "real")
    targets = [prod(url.format(tmp_path / "real"))]
    alias = url.format(tmp_path / "alias")
    assert_refused(besom.define(alias, cleaner(entity), targets=targets).run())
    assert (tmp_path / "real" / name).read_text() == content
    besom.define(url.format(tmp_path / "other"), cleaner(entity), targets=targets).succeed()


def test_a_read_only_endpoint_is_sent_nothing_under_another_name(besom, shop, new_web):
    web = new_web()
    task = route(source={"target": "db", "entity": "line"}, destination={"target": "shop"})
    targets = [prod(web.url), {"name": "shop", "url": web.url}]
    assert_refused(besom.define(shop, task, targets=targets).run())
