"""TLS, `~/.my.cnf`, and the settings with which a MySQL or MariaDB server is started."""

import subprocess

import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.target import Target
from besom.core.model.errors import BesomError
from support.besom import cleaner, purge
from support.databases import Db
from support.mysql import global_setting
from support.servers import MariaDBServer, program


def connect(workspace, url):
    return workspace.targets.test(validate(Target, {"name": "db", "url": url}))


class UnusualServer(MariaDBServer):
    """It has a binary log, ignores letter case, and has a certificate for `localhost` alone."""

    def initialising(self):
        request = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes"]
        request += ["-keyout", self.folder / "key.pem", "-out", self.folder / "cert.pem"]
        request += ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"]
        subprocess.run(request, check=True, capture_output=True, **self._as)
        return [*super().initialising(), "--lower-case-table-names=1"]

    def serving(self):
        tls = [f"--ssl-key={self.folder}/key.pem", f"--ssl-cert={self.folder}/cert.pem"]
        return [*super().serving(), *tls, "--lower-case-table-names=1", "--log-bin=binlog"]


@pytest.fixture(scope="module")
def unusual(start_server):
    return start_server(UnusualServer)


@pytest.mark.parametrize("option", ["ssl_mode=verify_identity", "ssl_verify_identity=true"])
def test_the_host_name_is_checked_against_the_systems_store(besom, unusual, monkeypatch, option):
    other_name = f"{Db('mariadb', unusual).url}?{option}"
    right_name = other_name.replace("127.0.0.1", "localhost")
    with pytest.raises(BesomError, match="certificate"):
        connect(besom.workspace, right_name)
    monkeypatch.setenv("SSL_CERT_FILE", str(unusual.folder / "cert.pem"))
    assert "0 entities" in connect(besom.workspace, right_name)
    with pytest.raises(BesomError, match="mismatch"):
        connect(besom.workspace, other_name)


def test_a_log_of_statements_is_refused_in_the_checks(besom, unusual):
    db = Db("mariadb", unusual).run("CREATE TABLE job (id int); INSERT INTO job VALUES (1)")
    besom.define(db, cleaner("job"))
    with global_setting(db, "binlog_format", "STATEMENT"):
        assert "Set binlog_format to MIXED or ROW" in besom.plan().errors[0].message
    with global_setting(db, "binlog_format", "MIXED"):
        assert besom.succeed().deleted == 1


def test_names_in_any_case_work_on_a_server_that_ignores_case(besom, unusual, new_db):
    db = Db("mariadb", unusual, name="Shop")
    source = new_db("sqlite").run(
        """CREATE TABLE Job (id int PRIMARY KEY, status text); INSERT INTO Job VALUES (1, 'done');
        CREATE TABLE Note (job_id int NOT NULL REFERENCES Job (id)); INSERT INTO Note VALUES (1)"""
    )
    url = db.account("secret", ["ALL ON Shop.*", "PROCESS ON *.*"])
    besom.package(source, {"to": url}).export()
    besom.import_()
    _, left = besom.define(url, purge("JOB", related={"Note": "delete"})).round_trip(db)
    assert left == {"job": [], "note": []}


# The option file


@pytest.fixture
def login(new_db, tmp_path, monkeypatch):
    """Return a database, an account's name, and a function that writes its `~/.my.cnf`."""
    db = new_db("mariadb").run("CREATE TABLE job (id int)")
    url = db.account("se#c ret", [f"ALL ON {db.name}.*"])
    user = url.split("//")[1].partition(":")[0]
    monkeypatch.setenv("HOME", str(tmp_path))

    def write(*lines):
        own = [f"user = {user}", 'password = "se#c ret"  # rotated', *lines]
        text = ["!includedir /nowhere", "[client]", *own, "[mysqldump]", "password = other"]
        (tmp_path / ".my.cnf").write_text("\n".join(text))

    return db, user, write


def test_the_option_file_supplies_what_the_url_leaves_out(besom, login):
    db, user, write = login
    write()
    assert "1 entity" in connect(besom.workspace, db.url_as(user))
    assert "1 entity" in connect(besom.workspace, db.url_as(user).replace(f"{user}@", ""))
    assert "1 entity" in connect(besom.workspace, db.url)  # Another user is sent no password.
    write("host = 127.0.0.1", f"port = {db.server.port}")
    besom.define(f"mysql:///{db.name}", cleaner("job")).succeed()


@pytest.mark.parametrize(
    ("line", "option"),
    [
        ("host = db.invalid", ""),
        ("port = 1", ""),
        ("", "?my_cnf=false"),
        ("", "?unix_socket={folder}/socket"),
    ],
)
def test_the_password_goes_to_no_server_that_the_file_is_not_about(besom, login, line, option):
    db, user, write = login
    write(line)
    with pytest.raises(BesomError, match="using password: NO"):
        connect(besom.workspace, db.url_as(user) + option.format(folder=db.server.folder))


def test_the_files_demand_for_tls_comes_with_its_password(besom, login):
    db, user, write = login
    write("ssl-verify-server-cert")
    with pytest.raises(BesomError, match="SSL"):
        connect(besom.workspace, db.url_as(user))


def test_a_guest_cannot_direct_the_owners_password(besom, login):
    db, user, write = login
    write()
    guest = besom.guest("ann", "predef_target_management")
    for option in ("", "?my_cnf=true", "?my_cnf=false&my-cnf=true"):
        with pytest.raises(BesomError, match="using password: NO"):
            connect(guest, db.url_as(user) + option)

    # She may edit a target that the owner has made, but a new address loses the password.
    besom.define(db.url_as(user), cleaner("job"))
    same = validate(Target, {"name": "db", "url": db.url_as(user), "lock_timeout": "2 seconds"})
    guest.targets.save(same, replacing="db", password_of="db")
    besom.succeed()
    moved = same.replace(url=same.url.replace("127.0.0.1", "localhost"))
    guest.targets.save(moved, replacing="db", password_of="db")
    assert "using password: NO" in besom.run().errors[0].message


@pytest.mark.parametrize("scheme", ["mysql+pymysql", "mysql+mysqldb", "mariadb+mariadbconnector"])
def test_a_url_may_name_a_python_library(besom, new_db, scheme):
    assert "0 entities" in connect(besom.workspace, new_db("mariadb").url.replace("mysql", scheme))
