"""Throwaway database servers on free loopback ports. No test touches a server that it did not start."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import psycopg
import pymysql
from pymysql.constants import CLIENT


class MissingProgram(Exception):
    pass


def program(name, *folders):
    found = shutil.which(
        name, path=os.pathsep.join([*map(str, folders), os.environ["PATH"], "/usr/sbin"])
    )
    if not found:
        raise MissingProgram(f"{name} is not installed")
    return found


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """Neither engine runs as root, so there they run as nobody."""

    stop_signal = signal.SIGTERM

    def __init__(self, *options, durable=False):
        self.options, self.durable = options, durable
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="besom-test-"))
        self.data = self.folder / "data"
        self._as = {"user": "nobody", "cwd": self.folder} if os.geteuid() == 0 else {}
        if self._as:
            shutil.chown(self.folder, "nobody")
        try:
            subprocess.run(self.initialising(), check=True, capture_output=True, **self._as)
        except BaseException:
            shutil.rmtree(self.folder)
            raise
        self.start()

    def start(self):
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(self.serving(), stdout=log, stderr=log, **self._as)
        deadline = time.monotonic() + 90
        while True:
            try:
                self.connect().close()
                return
            except (psycopg.Error, pymysql.Error):
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError((self.folder / "log").read_text()) from None
                time.sleep(0.05)

    def stop(self):
        self.process.send_signal(self.stop_signal)
        self.process.wait()

    def remove(self):
        self.stop()
        shutil.rmtree(self.folder)


class PostgreSQLServer(Server):
    """With BESOM_TEST_POSTGRESQL_BIN naming a folder of programs, that version runs."""

    scheme, admin = "postgresql", "postgres"
    stop_signal = signal.SIGQUIT

    @staticmethod
    def tool(name):
        if folder := os.environ.get("BESOM_TEST_POSTGRESQL_BIN"):
            return str(Path(folder) / name)
        return program(name, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))

    def initialising(self):
        return [
            self.tool("initdb"),
            "-D",
            self.data,
            "-U",
            self.admin,
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale=C",
            "-N",
        ]

    def serving(self):
        # Accounts that a test creates must give their password.
        (self.data / "pg_hba.conf").write_text(
            "host all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        settings = [
            "listen_addresses=127.0.0.1",
            "password_encryption=scram-sha-256",  # Before version 14 the default is md5.
            "unix_socket_directories=",
            *([] if self.durable else ["fsync=off"]),
        ]
        settings += self.options
        return [
            self.tool("postgres"),
            "-D",
            self.data,
            "-p",
            str(self.port),
            *(f"--{each}" for each in settings),
        ]

    def replica(self):
        copying = [
            self.tool("pg_basebackup"),
            "-h",
            "127.0.0.1",
            "-p",
            str(self.port),
            "-U",
            self.admin,
            "-RN",
            "-cfast",
        ]

        class Replica(PostgreSQLServer):
            def initialising(self):
                return [*copying, "-D", self.data]

        return Replica()

    def connect(self, database="postgres"):
        return psycopg.connect(
            host="127.0.0.1", port=self.port, user=self.admin, dbname=database, autocommit=True
        )


class MariaDBServer(Server):
    """With BESOM_TEST_MYSQLD naming a mysqld, MySQL proper runs in MariaDB's place."""

    scheme, admin = "mysql", "root"
    stop_signal = signal.SIGKILL
    mysqld = os.environ.get("BESOM_TEST_MYSQLD")

    def initialising(self):
        if self.mysqld:
            return [self.mysqld, "--no-defaults", "--initialize-insecure", f"--datadir={self.data}"]
        options = [
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
            "--skip-name-resolve",
        ]
        return [
            program("mariadb-install-db"),
            "--no-defaults",
            f"--datadir={self.data}",
            f"--tmpdir={self.folder}",
            *options,
        ]

    def serving(self):
        quick = [
            "innodb-flush-log-at-trx-commit=2",
            "innodb-doublewrite=0",
            "innodb-file-per-table=0",
        ]
        settings = [
            f"datadir={self.data}",
            f"tmpdir={self.folder}",
            f"socket={self.folder}/socket",
            f"port={self.port}",
        ]
        settings += [
            "bind-address=127.0.0.1",
            "character-set-server=utf8mb4",
            *([] if self.durable else quick),
        ]
        settings += ["mysqlx=0", "skip-log-bin"] if self.mysqld else []
        return [
            self.mysqld or program("mariadbd"),
            "--no-defaults",
            *(f"--{each}" for each in (*settings, *self.options)),
        ]

    def connect(self, database=None):
        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user=self.admin,
            database=database,
            autocommit=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
            init_command="SET SESSION sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES'), time_zone = '+00:00'",
        )


class OxigraphServer:
    def __init__(self, *options):
        self.port = free_port()
        command = [
            program("oxigraph", Path(sys.executable).parent),
            "serve",
            "--bind",
            f"127.0.0.1:{self.port}",
            *options,
        ]
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        self.base = f"http://127.0.0.1:{self.port}"
        self.target = {"url": f"sparql+{self.base}/query", "update_url": f"{self.base}/update"}
        for _ in range(600):
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", self.port)):
                    return
            time.sleep(0.05)
        raise RuntimeError("Oxigraph did not start")

    def put(self, trig):
        httpx.put(
            f"{self.base}/store", content=trig, headers={"Content-Type": "application/trig"}
        ).raise_for_status()

    def quads(self):
        return httpx.get(f"{self.base}/store", headers={"Accept": "application/n-quads"}).content

    def remove(self):
        self.process.kill()
        self.process.wait()


class _Daemon:
    def serve(self, command, **options):
        self.process = subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=(self.folder / "log").open("a"), **options
        )
        for _ in range(600):
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", self.port)):
                    return
            assert self.process.poll() is None, (self.folder / "log").read_text()
            time.sleep(0.02)
        raise RuntimeError(f"{command[0]} did not start")

    def remove(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


class RedisServer(_Daemon):
    def __init__(self):
        command, self.port = program("redis-server"), free_port()
        self.folder, self.url = (
            Path(tempfile.mkdtemp(prefix="besom-test-")),
            f"redis://:s3cret@127.0.0.1:{self.port}/0",
        )
        self.serve(
            [
                command,
                "--bind",
                "127.0.0.1",
                "--port",
                str(self.port),
                "--save",
                "",
                "--dir",
                self.folder,
                "--requirepass",
                "s3cret",
            ]
        )


class PgBouncer(_Daemon):
    """A pooler in front of a `PostgreSQLServer`. `pools` maps names to their connection strings."""

    def __init__(self, server, pools, *settings):
        command, self.port = program("pgbouncer"), free_port()
        self.folder = Path(tempfile.mkdtemp(prefix="besom-test-"))
        self.folder.chmod(0o755)
        (self.folder / "users").write_text(f'"{server.admin}" ""\n')
        lines = [
            "[databases]",
            *(f"{name} = host=127.0.0.1 port={server.port} {pool}" for name, pool in pools.items()),
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = trust",
            f"auth_file = {self.folder}/users",
            f"admin_users = {server.admin}",
            *settings,
        ]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")
        self._account = server.admin
        as_nobody = {"user": "nobody"} if os.geteuid() == 0 else {}  # It does not run as root.
        self.serve([command, self.folder / "pgbouncer.ini"], **as_nobody)

    def url(self, pool):
        return f"postgresql://{self._account}@127.0.0.1:{self.port}/{pool}"

    def connect(self, pool):
        return psycopg.connect(self.url(pool), autocommit=True, prepare_threshold=None)

    def set(self, setting):
        """Change a setting while it runs, as in "pool_mode = 'transaction'"."""
        with self.connect("pgbouncer") as console:
            console.execute(f"SET {setting}")


class SshServer(_Daemon):
    """It lets in this account alone, by the lines of its own `authorized`."""

    def __init__(self):
        command, self.port, _ = program("sshd"), free_port(), program("ssh")
        self.folder = Path(tempfile.mkdtemp(prefix="besom-test-"))
        self.authorized = self.folder / "authorized_keys"
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        self.new_key("host")
        settings = [
            f"Port={self.port}",
            "ListenAddress=127.0.0.1",
            f"HostKey={self.folder}/host",
            "PidFile=none",
        ]
        settings += [
            f"AuthorizedKeysFile={self.authorized}",
            "StrictModes=no",
            "AuthenticationMethods=publickey",
        ]
        self.serve([command, "-D", "-e", "-f", "/dev/null", *(f"-o{each}" for each in settings)])

    def new_key(self, name):
        (self.folder / name).unlink(missing_ok=True)
        subprocess.run(
            [program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", self.folder / name],
            check=True,
        )
        return self.folder / f"{name}.pub"

    def client(self, name, *options):
        trust = [
            "StrictHostKeyChecking=no",
            "UserKnownHostsFile=/dev/null",
            "LogLevel=ERROR",
            "IdentitiesOnly=yes",
            "BatchMode=yes",
        ]
        return [
            "ssh",
            "-F",
            "/dev/null",
            "-p",
            str(self.port),
            "-i",
            str(self.folder / name),
            *(f"-o{each}" for each in trust),
            *options,
            "--",
            "127.0.0.1",
        ]
