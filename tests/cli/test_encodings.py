"""Files and JSON are UTF-8, whatever the environment says."""

import json
import subprocess

import pytest

from support.besom import COMMAND, purge

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


@pytest.fixture
def towns(besom, new_db):
    db = new_db("sqlite").run(
        "CREATE TABLE town (id int PRIMARY KEY, name text);"
        "INSERT INTO town VALUES (1, 'Łódź'), (2, 'Bonn')"
    )
    besom.define(db, purge("town", where="name <> 'Łódź'"))
    return db


@pytest.mark.parametrize("environment", [ASCII_LOCALE, {"PYTHONIOENCODING": "utf-16"}])
def test_a_dump_that_is_applied_again_spares_the_same_rows(besom, towns, tmp_path, environment):
    def output(*arguments):
        done = subprocess.run(
            [COMMAND, *arguments], env=besom.environment | environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.decode("utf-8")

    dump = output("dump")
    assert "Łódź" in dump
    (tmp_path / "dump.yaml").write_bytes(dump.encode())
    assert json.loads(output("apply", tmp_path / "dump.yaml", "--json"))["changes"] == []
    besom.succeed()
    assert towns.column("SELECT name FROM town") == ["Łódź"]


def test_a_detached_worker_reads_its_input_under_any_encoding(besom, towns, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "utf-16")
    assert besom.wait(besom.start()).deleted == 1
