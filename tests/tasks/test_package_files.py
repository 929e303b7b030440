"""Files from elsewhere: damaged, forged, too large or too new."""

import io
import json
import random
import subprocess
from contextlib import suppress

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from besom.core.archive.rowfile import MAGIC, ArchiveError, Reader, Writer
from besom.core.model.errors import BesomError, PasswordNeeded
from support.besom import COMMAND, cleaner


def forge(path, heading, *parts):
    with path.open("wb") as file:
        writer = Writer(file, None)
        writer.write_part(heading)
        writer.end(
            {
                "rows": [
                    writer.write_part({"table": n}, [rows] * bool(rows))
                    for n, rows in enumerate(parts)
                ]
            }
        )


def layout(driver, table="t", **column):
    columns = [{"name": "a", "type": "text", "kind": "text", **column}]
    start = {
        "format": "package",
        "version": 1,
        "package": "k",
        "engine": "x",
        "exported_at": "2026-01-01T00:00:00Z",
    }
    return start | {
        "driver": driver.replace("mariadb", "mysql"),
        "tables": [{"place": {"table": table}, "columns": columns}],
    }


def test_no_change_to_a_file_goes_unseen(besom, shop):
    besom.package(shop).export()
    good = besom.file.read_bytes()
    for place in range(len(good)):
        for damaged in (
            good[:place],
            good[:place] + bytes([good[place] ^ 4]) + good[place + 1 :],
            good + b"\n",
        ):
            with pytest.raises(BesomError):
                list(Reader(io.BytesIO(damaged), None, "f", 10**6, 10**6).parts())


def test_each_refusal_names_its_cause(besom, shop, new_db):
    to = new_db("sqlite")
    besom.package(shop, {"to": to}).export(password="right")
    good, start = besom.file.read_bytes(), MAGIC + b"\1\0" + bytes(16)
    assert b"customer" not in good
    bomb = b"H" + zstandard.compress(bytes(50_000_000))
    for content, password, why in [
        (good, "wrong", "or the password is wrong"),
        (good, None, "needs its password"),
        (good[:-20], "right", "cut short"),
        (good[:-3] + b"abc", "right", "is damaged[.]"),
        (MAGIC + b"\2" + good[len(MAGIC) + 1 :], "right", "newer Besom"),
        (start + b"\xff" * 9, None, "over the limit"),
        (start + len(bomb).to_bytes(4) + bomb, None, "over the limit of 8.0 MB"),
        (b"id,name\n", None, "not a file that Besom wrote"),
    ]:
        besom.file.write_bytes(content)
        with pytest.raises((ArchiveError, PasswordNeeded), match=why):
            besom.import_(password=password)
    forge(besom.file, layout("sqlite") | {"version": 2, "more": 1}, b"")
    with pytest.raises(ArchiveError, match="newer Besom"):
        besom.import_()
    assert not to.tables() and len(besom.workspace.history.page()) == 1


def test_names_and_types_stay_names_and_types(besom, db):
    besom.package(db.run("CREATE TABLE keep (id int); INSERT INTO keep VALUES (1)"))
    row = b"t';--\n" if db.engine == "sqlite" else b"';--\n"
    for n, column in enumerate([
        {"type": "text); DROP TABLE keep; --"},
        {"type": "text, more int"},
        {"type": "varchar(9) DEFAULT (sleep(9))"},
        {"collation": "x; DROP TABLE keep"},
        {"type": "enum('''; DROP TABLE keep; --', ''';--')", "kind": "enum", "choices": ["'); DROP TABLE keep; --", "';--"]},
        {"type": "mood", "kind": "enum", "choices": ["'); DROP TABLE keep; --", "';--"]},
        {"name": 'a`" %s int); DROP TABLE keep; --'},
    ]):  # fmt: skip
        forge(besom.file, layout(db.engine, f'{n}`"; DROP TABLE keep', **column), row)
        besom.import_("db", preview=True)
        assert db.rows(f'SELECT * FROM "{n}`""; DROP TABLE keep"') == [("';--",)]
    for rows in (b"\\'); DROP TABLE keep; -- \n", b"a\tb\n", b"\\.\n", b"a"):
        forge(besom.file, layout(db.engine), rows)
        with pytest.raises(ArchiveError, match="a row of t cannot be read"):
            besom.import_("db")
    assert db.ids("keep") == [1]


@pytest.mark.engines("mariadb")
def test_a_file_cannot_reach_another_database(besom, db, new_db):
    other = new_db("mariadb").run("CREATE TABLE t (a text)")
    heading = layout("mysql")
    heading["tables"][0]["place"]["namespace"] = other.name
    forge(besom.file, heading, b"x\n")
    besom.package(db).import_("db")
    assert other.counts("t") == [0] and db.tables() == [f"{other.name}.t"]


JUNK = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.text(max_size=6)
    | st.sampled_from(["id", "orders", "integer", "\0", "\ud800"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["name", "table", "kind"]), inner, max_size=2)
    ),
    max_leaves=3,
)


def mutated(data, chance, junk):
    if not isinstance(data, dict | list) or not data or chance.random() < 0.08:
        return junk
    data = data.copy()
    key = chance.choice(list(data) if isinstance(data, dict) else range(len(data)))
    key = next((each for each in ("tables", "task") if each in data and chance.random() < 0.7), key)
    data[key] = mutated(data[key], chance, junk)
    return data


def test_a_fuzzed_file_is_refused_or_imported_but_never_crashes(besom, shop, new_db):
    besom.define(shop, cleaner("line")).package(
        shop, {"to": new_db("sqlite"), "pg": new_db("postgresql")}
    ).export()
    with besom.file.open("rb") as file:
        (heading, _), *parts = [
            (heading, b"".join(rows)) for heading, rows in Reader(file, None, "f").parts()
        ]
    service, task_exports = besom.workspace.packages, besom.workspace.task_exports
    exported, _ = task_exports.prepare_export("p/t", True, False)
    task = {"format": "task", "version": 1} | exported.model_dump(
        mode="json", exclude_defaults=True
    )

    @settings(max_examples=250)
    @given(st.integers(), JUNK, st.binary(max_size=3))
    def read(seed, junk, noise):
        chance, rows = random.Random(seed), [rows for _, rows in parts]
        if in_rows := seed % 4 == 0:
            place = chance.randrange(len(rows[0]))
            rows[0] = rows[0][:place] + noise + rows[0][place + 1 :]
        broken = heading if in_rows else mutated(task if seed % 4 == 1 else heading, chance, junk)
        forge(besom.file, broken if isinstance(broken, dict) else {}, *rows * (seed % 4 != 1))
        with suppress(BesomError):
            if seed % 4 == 1:
                task_exports.suggest_targets(task_exports.read(str(besom.file), None))
            else:
                plan = service.plan(
                    service.prepare_import(str(besom.file), None, chance.choice(["to", "pg"]))
                )
                assert not plan.errors or "\nbesom.core." in plan.stack_trace, plan.stack_trace

    read()


def test_a_file_goes_through_a_pipe_and_its_password_is_stored_nowhere(besom, shop, new_db):
    to = new_db("sqlite")
    besom.package(shop, {"to": to})
    secret = besom.environment | {"BESOM_FILE_PASSWORD": "open sesame"}
    done = subprocess.run(
        [COMMAND, "export", "k", "-o", "-", "--json"], env=secret, capture_output=True, check=True
    )
    assert json.loads(done.stderr)["runs"][0]["task"] == "(export)/k"
    besom.file.write_bytes(done.stdout)
    assert (
        "BESOM_FILE_PASSWORD"
        in besom.json("import", besom.file, "--target", "to", "--yes", status=2)["error"]
    )
    subprocess.run(
        [COMMAND, "import", besom.file, "--target", "to", "--yes"], env=secret, check=True
    )
    assert to.contents() == shop.contents()
    assert not any(
        b"sesame" in path.read_bytes() for path in besom.path.rglob("*") if path.is_file()
    )
    assert [
        t["written"] for t in besom.json("export", "k", "--overview")["runs"][0]["entities"]
    ] == [2, 4, 3]
    besom.json("undo", "2", "--yes")
    assert not any(to.contents().values())
