"""A URL is not a database: what happens when the same URL leads elsewhere, or a new one here."""

import sqlite3
from contextlib import closing

import pytest

from besom.core.model.definitions.target import Target
from besom.core.model.errors import Forbidden, Refused, TargetError, Untrusted
from besom.core.runs.planner import fingerprint
from besom.core.targets.connections import Connections
from support.besom import COMMAND, cleaner, counts, load, purge, route
from support.databases import Db
from support.proxy import Proxy
from support.servers import MariaDBServer, PostgreSQLServer
from support.terminal import Terminal

JOBS = (
    "CREATE TABLE job (id int PRIMARY KEY, status varchar(9));"
    "INSERT INTO job VALUES (1, 'done'), (2, 'done'), (3, 'new')"
)
PRICES = "CREATE TABLE price (id int PRIMARY KEY); INSERT INTO price VALUES (1), (2), (3)"
on_servers = pytest.mark.engines("postgresql", "mariadb")
# On MariaDB a database is nothing but its name, so two of them cannot swap names.
where_names_can_swap = pytest.mark.engines("sqlite", "postgresql")


@pytest.fixture(scope="session")
def second_server(start_server):
    kinds, started = {"postgresql": PostgreSQLServer, "mariadb": MariaDBServer}, {}

    def get(engine):
        if engine not in started:
            started[engine] = start_server(kinds[engine])
        return started[engine]

    return get


class Tunnel:
    """One URL, which leads to `first` until it is switched to `second`, a namesake elsewhere."""

    def __init__(self, first, second_server, folder):
        self.first, self._proxy = first, None
        if first.server:
            self.second = Db(first.engine, second_server(first.engine), name=first.name)
            self._proxy = Proxy(first)
            self.url = self._proxy.url
        else:
            self.second = Db("sqlite", folder=folder)
            self._link = folder / "current.db"
            self._link.symlink_to(first.path)
            self.url = f"sqlite:///{self._link}"

    def lead_to(self, db):
        if self._proxy:
            self._proxy.lead_to(db.server)
        else:
            self._link.unlink()
            self._link.symlink_to(db.path)

    def switch(self):
        self.lead_to(self.second)

    def close(self):
        self.second.drop()
        if self._proxy:
            self._proxy.close()


@pytest.fixture
def tunnel(db, second_server, tmp_path):
    with closing(Tunnel(db, second_server, tmp_path)) as made:
        made.first.run(JOBS)
        made.second.run(JOBS)
        yield made


def trust(besom, name="db"):
    besom.workspace.trust.accept(besom.workspace.trust.examine(name))


def swap_names(one, other):
    """Afterwards each object still has its URL, and so stands for the other's database."""
    for db in (one, other):
        db.connection.close()
    if one.server:
        with one.server.connect() as admin:
            for old, new in [(one.name, "aside"), (other.name, one.name), ("aside", other.name)]:
                admin.execute(f"ALTER DATABASE {old} RENAME TO {new}")
    else:
        aside = one.path.rename(one.path.with_name("aside"))
        other.path.rename(one.path)
        aside.rename(other.path)
    for db in (one, other):
        db.connection = db.connect()


def new_url_of(db, new_proxy):
    """Return another URL of the same database. A file is moved for that."""
    if db.server:
        return new_proxy(db).url
    db.connection.close()
    db.path = db.path.rename(db.path.with_name("moved.db"))
    db.connection = db.connect()
    return f"sqlite:///{db.path}"


def message(outcome):
    return outcome.errors[0].message


# A target remembers its server


def test_a_task_is_refused_on_another_server_until_it_is_trusted(besom, tunnel):
    assert not besom.define(tunnel.url, cleaner("job")).plan().errors
    tunnel.switch()
    for outcome in (besom.plan(), besom.run()):
        assert "besom trust db" in message(outcome)
        assert "pin: false" in message(outcome)
        assert outcome.errors[0].untrusted == "db"
    assert tunnel.second.counts("job") == [3]

    trust(besom)
    besom.succeed()
    assert (tunnel.first.counts("job"), tunnel.second.counts("job")) == ([3], [0])
    tunnel.lead_to(tunnel.first)
    assert "besom trust db" in message(besom.run())


@pytest.mark.engines("postgresql")
def test_every_kind_of_task_is_refused_on_another_server(besom, tunnel, shop):
    shop.run(JOBS)
    ends = {
        "source": {"target": "db", "entity": "job"},
        "destination": {"target": "shop", "entity": "job"},
    }
    tasks = [purge(name="a"), route("b", **ends), load("job", ("shop", "job"), name="c")]
    besom.define(tunnel.url, tasks, targets=[{"name": "shop", "url": shop.url}])
    besom.package(tunnel.url, entities=["job"]).export()
    tunnel.switch()

    one_off = besom.workspace.one_off
    task, unsaved = one_off.prepare({"target": "db", "entity": "job", "where": "id = 1"})
    outcomes = [
        *(besom.run(f"p/{name}") for name in "abc"),
        *one_off.plan(task, unsaved),
        *besom.finish(lambda: one_off.start(task, unsaved)),
        besom.import_("db", status="error"),
    ]
    assert [outcome.errors[0].untrusted for outcome in outcomes] == ["db"] * 6
    with pytest.raises(Refused, match="besom trust db"):
        besom.export()
    with pytest.raises(Untrusted):
        besom.workspace.targets.entities("db")
    assert tunnel.second.counts("job") == shop.counts("job") == [3]


@pytest.mark.engines("postgresql")
def test_all_connections_of_a_task_reach_one_database(tunnel):
    target = Target(name="db", url=tunnel.url, pin=False)
    with Connections({"db": target}, lambda path: False) as connections:
        connections.open("db")
        tunnel.switch()
        with pytest.raises(TargetError, match="another database"):
            connections.open_another("db")


@pytest.mark.engines("sqlite")
def test_an_unpinned_target_follows_its_url(besom, tunnel):
    besom.define(tunnel.url, cleaner("job"), pin=False).plan()
    tunnel.switch()
    besom.succeed()
    assert tunnel.second.counts("job") == [0]


@pytest.mark.engines("sqlite")
def test_only_a_new_url_trusts_anew(besom, tunnel):
    besom.define(tunnel.url, cleaner("job")).plan()
    tunnel.switch()
    targets = besom.workspace.targets
    assert besom.define(tunnel.url, cleaner("job"), lock_timeout="9 seconds").plan().errors
    targets.test(Target(name="db", url=tunnel.url, pin=False))
    targets.save(Target(name="renamed", url=tunnel.url), replacing="db")
    assert "besom trust renamed" in message(besom.plan())
    targets.save(Target(name="renamed", url=tunnel.second.url), replacing="renamed")
    besom.succeed()


def test_a_database_that_is_created_again_needs_no_new_trust(besom, db, tmp_path):
    run = besom.define(db.run(JOBS), purge()).succeed()
    db.drop()
    if not db.server:
        db.path.unlink()
    db.connection = Db(db.engine, db.server, tmp_path, db.name).connection
    db.run(JOBS)
    assert counts(besom.succeed()) == {"job": 2}
    if db.engine != "mariadb":
        assert "is not the one" in message(besom.undo(run, "error"))


@on_servers
def test_trust_and_undo_outlast_a_restart_and_need_no_rights(besom, tunnel):
    db = tunnel.second
    rights = "ALL ON job" if db.engine == "postgresql" else f"ALL ON {db.name}.*"
    run = besom.define(db.account("secret", [rights]), purge()).succeed()
    db.connection.close()
    db.server.stop()
    db.server.start()
    db.connection = db.connect()
    besom.undo(run)
    assert db.ids("job") == [1, 2, 3]


@pytest.mark.engines("postgresql")
def test_an_account_that_may_not_read_the_system_identifier_can_work(besom, db):
    db.run(f"{JOBS}; REVOKE EXECUTE ON FUNCTION pg_control_system() FROM PUBLIC")
    besom.define(db.account("secret", ["ALL ON job"]), purge()).round_trip(db)
    assert "may not read" in besom.workspace.targets.all()[0].reached.server


@pytest.mark.store
@pytest.mark.engines("sqlite")
def test_a_store_in_postgresql_remembers_too(besom, tunnel):
    besom.define(tunnel.url, cleaner("job")).plan()
    tunnel.switch()
    assert besom.plan().errors
    trust(besom)
    assert not besom.plan().errors


@pytest.mark.file_store
@pytest.mark.engines("sqlite")
def test_what_is_trusted_moves_with_the_store(besom, tunnel, new_db, monkeypatch):
    besom.define(tunnel.url, cleaner("job")).plan()
    tunnel.switch()
    monkeypatch.setenv("BESOM_STORE_URL", new_db("postgresql").url)
    assert besom.cli("store", "move").returncode == 0
    assert "besom trust db" in besom.json("plan", "p", status=2)["error"]


# Trusting


@pytest.mark.engines("sqlite")
def test_the_command_shows_what_changed_and_is_audited(besom, tunnel):
    besom.define(tunnel.url, cleaner("job")).plan()
    tunnel.switch()
    unasked = besom.cli("trust", "db")
    assert unasked.returncode == 2
    assert all(text in unasked.stderr for text in (tunnel.first.name, tunnel.second.name, "--yes"))
    assert besom.plan().errors

    trusted = besom.json("trust", "db", "--yes")
    assert (trusted["changed"], trusted["now"]["database"]) == (True, str(tunnel.second.path))
    assert not besom.plan().errors
    trust(besom)  # This changes nothing, so it is not audited.
    (line,) = [line for line in besom.json("audit") if line["action"] == "trusted"]
    assert line["subject"] == "target db"
    assert tunnel.first.name in line["detail"]


@pytest.mark.engines("sqlite")
def test_trust_takes_the_permission_and_covers_only_what_was_shown(besom, tunnel):
    besom.define(tunnel.url, cleaner("job")).plan()
    tunnel.switch()
    request = besom.guest("ann", "predef_target_management").trust.examine("db")
    with pytest.raises(Forbidden):
        besom.guest("bob", "execution_full", "editing").trust.accept(request)
    tunnel.lead_to(tunnel.first)
    besom.workspace.trust.accept(request)
    assert besom.plan().errors
    besom.define(tunnel.first, cleaner("job"))
    with pytest.raises(Refused, match="changed meanwhile"):
        besom.workspace.trust.accept(request)


@pytest.mark.engines("sqlite")
def test_trust_withdraws_the_notice_about_the_other_database(besom, tunnel):
    tunnel.first.insert("job", [(number, "done") for number in range(4, 40)])
    assert besom.define(tunnel.url, purge(guard={})).run().notice
    tunnel.switch()
    trust(besom)
    assert besom.workspace.notices.waiting() == []


# Archives and transmitted keys belong to the exact database


@on_servers
def test_an_undo_does_not_follow_a_tunnel_even_once_that_is_trusted(besom, tunnel):
    run = besom.define(tunnel.url, purge()).succeed()
    tunnel.second.run("DELETE FROM job")
    tunnel.switch()
    assert "besom trust db" in message(besom.undo(run, "error"))
    trust(besom)
    assert "--target" in message(besom.undo(run, "error"))
    assert tunnel.second.ids("job") == []
    besom.undo(run, into="db")
    assert tunnel.second.ids("job") == [1, 2]


@where_names_can_swap
def test_an_undo_is_refused_after_two_databases_swapped_names(besom, db, new_db):
    other = new_db(db.engine).run(f"{JOBS}; DELETE FROM job")
    run = besom.define(db.run(JOBS), purge()).succeed()
    swap_names(db, other)
    assert "is not the one" in message(besom.undo(run, "error"))
    assert db.ids("job") == []
    besom.define(other, purge()).undo(run)
    assert (db.ids("job"), other.ids("job")) == ([], [1, 2, 3])


def test_an_undo_finds_its_database_under_a_new_url(besom, db, new_proxy):
    run = besom.define(db.run(JOBS), purge()).succeed()
    besom.define(new_url_of(db, new_proxy), purge()).undo(run)
    assert db.ids("job") == [1, 2, 3]


@pytest.fixture
def in_doubt(besom, tunnel):
    """A run whose commit went through unanswered, just before its tunnel was switched."""

    def lose_commit_and_switch():
        tunnel._proxy.lose_next_commit()
        tunnel.switch()

    besom.define(tunnel.url, purge(), pin=False).when("before_commit", lose_commit_and_switch)
    run = besom.run()
    assert "Only that database can tell" in run.warnings[-1]
    assert f"besom undo {run.id} --target" in message(besom.run())
    assert tunnel.second.ids("job") == [1, 2, 3]
    return run


@on_servers
def test_only_its_own_database_settles_a_batch_in_doubt(besom, tunnel, in_doubt):
    gone = 3 - tunnel.first.counts("job")[0]
    besom.define(tunnel.first, purge()).undo(in_doubt)
    assert besom.get(in_doubt).deleted == gone > 0
    assert tunnel.first.ids("job") == [1, 2, 3]


@pytest.mark.engines("postgresql")
def test_a_batch_in_doubt_is_kept_for_the_database_that_a_person_names(besom, tunnel, in_doubt):
    tunnel.second.run("DELETE FROM job")
    besom.undo(in_doubt, into="db")
    assert sorted(tunnel.first.ids("job") + tunnel.second.ids("job")) == [1, 2, 3]
    assert besom.get(in_doubt).deleted == 0


def define_route(besom, source, url):
    targets = [{"name": "shop", "url": url, "pin": False}]
    return besom.define(source, route(guard="none"), targets=targets)


def test_a_route_cleans_up_only_in_the_database_that_it_sent_to(besom, tunnel, shop):
    tunnel.first.run(f"{PRICES}; DELETE FROM price")
    tunnel.second.run(PRICES)
    define_route(besom, shop.run(PRICES), tunnel.url).succeed()
    shop.run("DELETE FROM price WHERE id = 3")
    tunnel.switch()
    run = besom.succeed()
    assert tunnel.second.ids("price") == [1, 2, 3]
    if tunnel.first.server:  # A link to another file is another location too.
        assert "cleanup is refused" in run.warnings[0]
    tunnel.lead_to(tunnel.first)
    assert counts(besom.succeed()) == {"price": 1}
    assert tunnel.first.ids("price") == [1, 2]


@where_names_can_swap
def test_a_route_cleans_up_nothing_after_two_databases_swapped_names(besom, db, new_db, shop):
    other = new_db(db.engine).run(PRICES)
    define_route(besom, shop.run(PRICES), db.run(f"{PRICES}; DELETE FROM price").url).succeed()
    shop.run("DELETE FROM price WHERE id = 3")
    swap_names(db, other)
    assert "cleanup is refused" in besom.succeed().warnings[0]
    assert db.ids("price") == other.ids("price") == [1, 2, 3]


def test_a_route_finds_its_rows_under_a_new_url(besom, db, shop, new_proxy):
    define_route(besom, shop.run(PRICES), db.run(f"{PRICES}; DELETE FROM price").url).succeed()
    shop.run("DELETE FROM price WHERE id = 3")
    assert not define_route(besom, shop, new_url_of(db, new_proxy)).succeed().warnings
    assert db.ids("price") == [1, 2]


@pytest.mark.engines("sqlite")
def test_a_file_stays_the_same_database_through_a_vacuum(besom, db):
    run = besom.define(db.run(JOBS), purge()).succeed()
    with closing(sqlite3.connect(db.path)) as connection:
        connection.execute("VACUUM")
    besom.undo(run)
    assert db.ids("job") == [1, 2, 3]


# Production


def test_the_new_keys_leave_a_fingerprint_as_it_was(besom, shop):
    (task,) = (
        besom.define(shop, cleaner("line")).workspace.definitions.active().processes[0].ordered
    )
    plain = Target(name="db", url=shop.url)
    assert plain.to_dict() == {"name": "db", "url": shop.url}
    marked = plain.replace(production=True, pin=False)
    assert fingerprint(task, {"db": plain}) == fingerprint(task, {"db": marked})


def test_a_plan_names_only_the_production_targets_that_it_changes(besom, shop, new_db):
    other = new_db("sqlite").run(PRICES)
    steps = [route("out"), cleaner("line", name="clean")]
    targets = [{"name": "shop", "url": other.url}]
    besom.define(shop.run(PRICES), steps, targets=targets, production=True)
    assert (besom.plan("p/out").production, besom.plan("p/clean").production) == ((), ("db",))
    one_off = besom.workspace.one_off
    by_url = one_off.prepare({"target": shop.url, "entity": "line", "where": "id = 1"})
    assert one_off.plan(*by_url)[0].production == ("db",)


@pytest.mark.engines("sqlite")
def test_the_command_line_marks_production_in_red(besom, jobs):
    notice = besom.define(jobs(40), purge(guard={}), production=True).run().notice
    for arguments in (["run", "p"], ["decide", str(notice.id), "release"]):
        with Terminal([COMMAND, *arguments], besom.environment, 120, 60) as terminal:
            terminal.expect("Type yes")
            line = terminal.text.splitlines().index("PRODUCTION: this changes db.".ljust(120))
            assert terminal.screen.buffer[line][0].fg == "red"
