"""A fresh database on any engine, reached with the plain driver and never through Besom."""

import gzip
import re
import sqlite3
import subprocess
import uuid
from pathlib import Path

import pytest

from .servers import program

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"


def _for_mysql_proper(sql):
    """It has none of these types, and no PERSISTENT."""
    if "SYSTEM VERSIONING" in sql:
        pytest.skip("MySQL proper has no system versioning")
    return re.sub(r"(?i)\b(uuid|inet6)\b(?![(_])", "varchar(45)", sql).replace(
        "PERSISTENT", "STORED"
    )


class Db:
    def __init__(self, engine, server=None, folder=None, name=None):
        self.engine, self.server = engine, server
        self.name = name or f"t{uuid.uuid4().hex[:12]}"
        if server:
            with server.connect() as admin:
                admin.cursor().execute(f"CREATE DATABASE {self.name}")
            self.url = self.url_as(server.admin)
        else:
            self.path = folder / f"{self.name}.db"
            self.path.touch()
            self.url = f"sqlite:///{self.path}"
        self.connection = self.connect()

    def url_as(self, account):
        return f"{self.server.scheme}://{account}@127.0.0.1:{self.server.port}/{self.name}"

    def connect(self):
        if self.server:
            return self.server.connect(self.name)
        connection = sqlite3.connect(
            self.path, isolation_level=None, timeout=30, check_same_thread=False
        )
        connection.execute("PRAGMA synchronous = OFF")
        connection.execute("PRAGMA foreign_keys = ON")
        return connection

    def run(self, script="", **by_engine):
        """`script` on every engine, then the one given for this engine."""
        for sql in filter(None, (script, by_engine.get(self.engine))):
            sql = _for_mysql_proper(sql) if getattr(self.server, "mysqld", None) else sql
            cursor = self.connection.cursor()
            cursor.executescript(sql) if self.engine == "sqlite" else cursor.execute(sql)
            while self.server and cursor.nextset():
                pass
        return self

    def rows(self, query):
        cursor = self.connection.cursor()
        cursor.execute(query)
        return [tuple(row) for row in cursor.fetchall()]

    def column(self, query):
        return [row[0] for row in self.rows(query)]

    def ids(self, table):
        return self.column(f"SELECT id FROM {table} ORDER BY id")

    def counts(self, *tables):
        return [self.column(f"SELECT count(*) FROM {table}")[0] for table in tables]

    def insert(self, table, rows):
        if rows := list(rows):
            marks = ", ".join(["?" if self.engine == "sqlite" else "%s"] * len(rows[0]))
            self.run("BEGIN") if self.server else self.connection.execute("BEGIN")
            self.connection.cursor().executemany(f"INSERT INTO {table} VALUES ({marks})", rows)
            self.connection.cursor().execute("COMMIT")

    def numbers(self, count):
        """A table expression with the column n, from 1."""
        if self.engine == "postgresql":
            return f"generate_series(1, {count}) AS numbers (n)"
        digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
        places = range(len(str(count - 1)))
        total = " + ".join(f"p{place}.d * {10**place}" for place in places)
        tables = ", ".join(f"({digits}) p{place}" for place in places)
        return f"(SELECT n FROM (SELECT 1 + {total} AS n FROM {tables}) x WHERE n <= {count} ORDER BY n) AS numbers"

    def tables(self):
        return self.column(
            {
                "sqlite": "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY 1",
                "postgresql": "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1",
                "mariadb": "SELECT table_name FROM information_schema.tables"
                " WHERE table_schema = database() AND table_type = 'BASE TABLE' ORDER BY 1",
            }[self.engine]
        )

    def contents(self):
        """Every value of every table, exactly."""
        return {table: sorted(self.rows(self._exact(table)), key=repr) for table in self.tables()}

    def _exact(self, table):
        def quoted(name):
            mark = "`" if self.engine == "mariadb" else '"'
            return mark + name.replace(mark, mark * 2) + mark

        if self.engine == "postgresql":
            return f"SELECT besom_row::text FROM ONLY {quoted(table)} besom_row"
        if self.engine == "sqlite":
            names = map(quoted, self.column(f"SELECT name FROM pragma_table_xinfo('{table}')"))
            parts = [
                f"typeof({c}), CASE typeof({c}) WHEN 'text' THEN hex({c}) ELSE {c} END"
                for c in names
            ]
        else:
            columns = self.rows(
                "SELECT column_name, data_type FROM information_schema.columns"
                f" WHERE table_schema = database() AND table_name = '{table}' ORDER BY ordinal_position"
            )
            parts = [
                f"CAST({quoted(c)} AS DOUBLE)"
                if kind == "float"
                else f"HEX(CAST({quoted(c)} AS BINARY))"
                for c, kind in columns
            ]
        return f"SELECT {', '.join(parts)} FROM {quoted(table)}"

    def structure(self):
        """Constraints and triggers, with whether they are on."""
        queries = {
            "sqlite": ["SELECT sql FROM sqlite_schema ORDER BY name"],
            "postgresql": [
                "SELECT conname, pg_get_constraintdef(oid), convalidated FROM pg_constraint ORDER BY oid",
                "SELECT tgname, tgenabled FROM pg_trigger ORDER BY oid",
                "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1",
            ],
            "mariadb": [
                "SELECT table_name, constraint_name FROM information_schema.table_constraints"
                " WHERE table_schema = database() ORDER BY 1, 2",
                "SELECT trigger_name FROM information_schema.triggers WHERE trigger_schema = database() ORDER BY 1",
                "SELECT table_name, index_name FROM information_schema.statistics"
                " WHERE table_schema = database() ORDER BY 1, 2",
            ],
        }
        return [self.rows(query) for query in queries[self.engine]]

    def load(self, sample):
        """Chinook or Sakila, from the folder beside the checkout."""
        path = (
            SHARED_DATA
            / sample
            / f"{ {'postgresql': 'postgres', 'mariadb': 'mysql'}.get(self.engine, 'sqlite') }.sql.gz"
        )
        if not path.exists():
            pytest.skip(f"the public sample {sample} is not in ../shared/data")
        script = gzip.decompress(path.read_bytes())
        if not self.server:
            return self.run(script.decode("utf-8-sig"))
        where = ["-h", "127.0.0.1"]
        if self.engine == "postgresql":
            command = [
                self.server.tool("psql"),
                "-Xq",
                *where,
                "-p",
                str(self.server.port),
                "-U",
                "postgres",
                self.name,
            ]
        else:
            command = [
                program("mariadb"),
                "--no-defaults",
                *where,
                "-P",
                str(self.server.port),
                "-u",
                "root",
                self.name,
            ]
        subprocess.run(command, input=script, check=True, capture_output=True)
        return self

    def account(self, password, grants):
        """A new account with those rights alone. Returns a URL with its password."""
        name = f"u{uuid.uuid4().hex[:12]}"
        self.run(
            postgresql=f"CREATE ROLE {name} LOGIN PASSWORD '{password}'",
            mariadb=f"CREATE USER {name} IDENTIFIED BY '{password}'",
        )
        for grant in grants:
            self.run(f"GRANT {grant} TO {name}")
        return self.url_as(f"{name}:{password}")

    def slow_deletes(self, table, seconds):
        """Each deleted row takes about that long."""
        busy = f"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < {int(seconds * 6e6)})"
        self.run(
            sqlite=f"CREATE TRIGGER slow_{table} BEFORE DELETE ON {table} BEGIN SELECT ({busy} SELECT max(n) FROM c); END",
            postgresql=f"CREATE FUNCTION slow_{table}() RETURNS trigger LANGUAGE plpgsql AS"
            f" 'BEGIN PERFORM pg_sleep({seconds}); RETURN old; END';"
            f" CREATE TRIGGER slow BEFORE DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION slow_{table}()",
            mariadb=f"CREATE TRIGGER slow_{table} BEFORE DELETE ON {table} FOR EACH ROW SET @slept = SLEEP({seconds})",
        )

    def failing_deletes(self, table, message="not this one"):
        self.run(
            sqlite=f"CREATE TRIGGER fail_{table} BEFORE DELETE ON {table} BEGIN SELECT RAISE(ABORT, '{message}'); END",
            postgresql=f"CREATE FUNCTION fail_{table}() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE '{message}'; END$$;"
            f" CREATE TRIGGER fail BEFORE DELETE ON {table} FOR EACH ROW EXECUTE FUNCTION fail_{table}()",
            mariadb=f"CREATE TRIGGER fail_{table} BEFORE DELETE ON {table} FOR EACH ROW"
            f" SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = '{message}'",
        )

    def drop(self):
        self.connection.close()
        if self.engine == "postgresql":
            with self.server.connect() as admin:
                admin.execute(f"DROP DATABASE {self.name} WITH (FORCE)")
        elif self.server:
            with self.server.connect() as admin:
                admin.cursor().execute(f"SET foreign_key_checks = 0; DROP DATABASE {self.name}")
