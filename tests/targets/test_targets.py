import socket
import subprocess
import time

import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.target import Target
from besom.core.model.errors import BesomError, Invalid
from support.besom import cleaner
from support.databases import Db
from support.servers import MariaDBServer, PostgreSQLServer, program


def target(url, **keys):
    return validate(Target, {"name": "db", "url": url, **keys})


def links_of(besom, entity):
    _, links = besom.workspace.targets.describe("db", entity)
    return [
        (link.child.name, link.columns, link.parent.name, link.references, link.on_delete)
        for link in links
    ]


def test_entities_columns_keys_and_estimates(besom, db):
    db.run(
        "CREATE TABLE t (a int NOT NULL, b varchar(5) NOT NULL, at date, PRIMARY KEY (b, a)); CREATE VIEW v AS SELECT 1"
    )
    db.run(
        "INSERT INTO t VALUES (1, 'x', NULL), (2, 'x', NULL)",
        postgresql="ANALYZE t",
        mariadb="ANALYZE TABLE t",
    )
    targets = besom.define(db).workspace.targets
    assert [
        (entity.name, bool(entity.estimate)) for entity in targets.entities("db") if entity.in_all
    ] == [("t", True)]
    table, _ = targets.describe("db", "T")
    assert table.key == ("b", "a")
    assert [(c.name, c.kind, c.nullable) for c in table.columns] == [
        ("a", "integer", False),
        ("b", "text", False),
        ("at", "date", True),
    ]


@pytest.mark.engines("sqlite")
def test_sqlite_links_as_they_are_written(besom, db):
    db.run(
        "CREATE TABLE Par (Id INTEGER PRIMARY KEY); CREATE TABLE kid (p REFERENCES PAR ON DELETE CASCADE)"
    )
    assert links_of(besom.define(db), "par") == [("kid", ("p",), "Par", ("Id",), "cascade")]


@pytest.mark.engines("sqlite")
def test_a_full_text_index_survives_all(besom, db):
    db.run("CREATE VIRTUAL TABLE ft USING fts5(body); INSERT INTO ft VALUES ('old words')")
    assert [tally.entity for tally in besom.define(db, cleaner({"all": True})).run().entities] == [
        "ft"
    ]
    assert db.run("INSERT INTO ft VALUES ('new words')").column("SELECT body FROM ft('words')") == [
        "new words"
    ]


def test_a_mistyped_path_creates_no_database(besom, tmp_path):
    run = besom.define(f"sqlite:///{tmp_path}/typo.db", cleaner({"all": True})).run()
    assert "There is no file" in run.errors[0].message
    assert not (tmp_path / "typo.db").exists()


@pytest.mark.file_store
def test_the_store_cannot_be_a_target(besom, tmp_path):
    with pytest.raises(Invalid, match="own files"):
        besom.define(f"sqlite:///{besom.path}/../workspace/store.db")
    besom.define(f"sqlite:///{tmp_path}/later.db", cleaner({"all": True}))
    (tmp_path / "later.db").hardlink_to(besom.path / "store.db")
    assert "own files" in besom.run().errors[0].message


@pytest.mark.engines("postgresql")
def test_partitions_count_as_their_table(besom, db):
    db.run(
        """CREATE TABLE p (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE p1 PARTITION OF p FOR VALUES FROM (0) TO (5); CREATE TABLE p2 PARTITION OF p DEFAULT;
        CREATE TABLE c (p_id int REFERENCES p); INSERT INTO p VALUES (1), (9)"""
    )
    assert links_of(besom.define(db, cleaner("p1")), "p") == [
        ("c", ("p_id",), "p", ("id",), "no action")
    ]
    assert "is a partition" in besom.run().errors[0].message
    assert "protected" in besom.define(db, cleaner("p"), protected=["p2"]).run().errors[0].message
    assert besom.define(db, cleaner({"all": True})).run().deleted == 2


@pytest.mark.engines("postgresql")
@pytest.mark.parametrize("mode", ["delete", "truncate"])
def test_a_table_that_inherits_is_its_own(besom, db, mode):
    db.run(
        "CREATE TABLE p (id int); CREATE TABLE heir () INHERITS (p); INSERT INTO p VALUES (1); INSERT INTO heir VALUES (1)"
    )
    run = besom.define(db, cleaner({"entity": "p", "mode": mode})).run()
    assert (run.deleted, db.counts("heir")) == (1, [1])
    assert "heir" in run.warnings[0]


@pytest.mark.engines("postgresql", "mariadb")
def test_a_cascade_into_another_schema_is_seen(besom, db, new_db):
    other = "o" if db.engine == "postgresql" else new_db("mariadb").name
    here = "public" if db.engine == "postgresql" else db.name
    db.run(postgresql="CREATE SCHEMA o").run(
        f"""CREATE TABLE cust (id int PRIMARY KEY); CREATE TABLE {other}.cust (id int PRIMARY KEY);
        CREATE TABLE {other}.kid (c int, FOREIGN KEY (c) REFERENCES {here}.cust (id) ON DELETE CASCADE);
        INSERT INTO cust VALUES (1); INSERT INTO {other}.cust VALUES (1); INSERT INTO {other}.kid VALUES (1)"""
    )
    assert f"{other}.kid(c)" in besom.define(db, cleaner("cust")).run().errors[0].message
    assert besom.define(db, cleaner(f"{other}.kid", f"{here}.cust")).run().deleted == 2
    # On MySQL, all never leaves the URL's database.
    assert besom.define(db, cleaner({"all": True})).run().deleted == (db.engine == "postgresql")


@pytest.mark.engines("postgresql")
def test_rows_hidden_by_a_policy_are_an_error(besom, db):
    db.run(
        "CREATE TABLE t (id int); INSERT INTO t VALUES (1), (2); ALTER TABLE t ENABLE ROW LEVEL SECURITY"
    )
    url = db.run("CREATE POLICY one ON t USING (id = 1)").account("secret", ["ALL ON t"])
    assert "row-level security" in besom.define(url, cleaner("t")).run().errors[0].message
    assert db.counts("t") == [2]


@pytest.mark.parametrize("scheme", ["postgresql", "mysql"])
def test_a_server_that_never_answers_times_out(besom, scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        started = time.monotonic()
        with pytest.raises(BesomError):
            besom.workspace.targets.test(
                target(f"{scheme}://127.0.0.1:{silent.getsockname()[1]}/x", connect_timeout="1 s")
            )
        assert time.monotonic() - started < 9  # The default is ten seconds.


@pytest.mark.engines("postgresql", "mariadb")
def test_tls_options_pass_through_the_url(besom, engine, start_server, tmp_path):
    server = start_server(PostgreSQLServer if engine == "postgresql" else MariaDBServer)
    for name in ("right", "wrong"):
        files = ["-keyout", server.folder / f"{name}.key", "-out", server.folder / f"{name}.pem"]
        subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1"]
        request = [
            program("openssl"),
            "req",
            "-x509",
            "-newkey",
            "rsa:2048",
            "-nodes",
            *files,
            *subject,
        ]
        subprocess.run(request, check=True, capture_output=True, **server._as)
    url = Db(engine, server).url
    verify = "sslmode=verify-full&sslrootcert" if engine == "postgresql" else "ssl_ca"
    with pytest.raises(BesomError, match="SSL"):
        besom.workspace.targets.test(target(f"{url}?{verify}={server.folder}/right.pem"))
    key, certificate = server.folder / "right.key", server.folder / "right.pem"
    server.options = {
        "postgresql": ("ssl=on", f"ssl_key_file={key}", f"ssl_cert_file={certificate}"),
        "mariadb": (f"ssl-key={key}", f"ssl-cert={certificate}"),
    }[engine]
    server.stop()
    server.start()
    assert "0 entities" in besom.workspace.targets.test(target(f"{url}?{verify}={certificate}"))
    with pytest.raises(BesomError, match="certificate"):
        besom.workspace.targets.test(target(f"{url}?{verify}={server.folder}/wrong.pem"))
