"""CSV files as people really save them, and replacing them."""

import csv
import io
import random

import pytest

from besom.core.model.definitions.target import Target
from besom.core.model.lines import rows_of
from besom.core.targets.csv import reading
from besom.core.targets.csv.writing import to_csv
from support.besom import cleaner, counts, load, route

CLEAN = 'id,name,note\n1,Zoë,"a, b; ""c"""\n2,,"two\nlines"\n3,5" disk,""\n'
ROWS = [(1, "Zoë", 'a, b; "c"'), (2, None, "two\nlines"), (3, '5" disk', "")]


def parted(separator):
    return CLEAN.replace(",", separator).replace(f"a{separator} b", "a, b")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "drop").mkdir()
    return tmp_path / "drop"


@pytest.fixture
def define(besom, new_db, folder):
    db = new_db("sqlite").run("CREATE TABLE t (id int PRIMARY KEY, name text, note text)")

    def define(*steps, **keys):
        return besom.define(
            db, *steps, targets=[{"name": "drop", "url": f"csv:///{folder}", **keys}]
        )

    define.db = db
    return define


@pytest.mark.parametrize(
    ("content", "keys"),
    [
        (CLEAN.encode(), {}),
        (parted(";").encode("utf-8-sig"), {}),
        (parted("\t").encode(), {}),
        (parted("|").rstrip("\n").encode(), {}),
        (("sep=;\n" + parted(";")).encode(), {}),
        (CLEAN.replace("\n", "\r\n").replace("two\r\n", "two\n").encode(), {}),
        (CLEAN.replace("\n", "\r").replace("two\r", "two\n").encode(), {}),
        (("\n,,\n" + CLEAN.replace('\n2', '\n\n,,\n  \n2') + "\n\n").encode(), {}),
        (CLEAN.replace("id,name,note", '"ID", Name ,NOTE').encode(), {}),
        (CLEAN.replace("\n", ",,\n").replace("two,,", "two").encode(), {}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (b"\xfe\xff" + CLEAN.encode("utf-16-be"), {"encoding": "UTF16"}),
        (parted("~").encode(), {"separator": "~"}),
    ],
)  # fmt: skip
def test_it_reads_as_the_clean_file_and_keeps_its_header_and_dialect(define, folder, content, keys):
    (file := folder / "in.csv").write_bytes(content)
    reader = load("t", "clear", ("drop", "IN.csv"))
    define(reader, **keys).succeed()
    assert define.db.rows("SELECT * FROM t") == ROWS
    define(
        load("in.csv", {"target": "db", "entity": "t", "where": "id = 2"}, target="drop"), **keys
    ).succeed()
    assert file.read_bytes().startswith(content)
    assert define(cleaner({"target": "drop", "entity": "in.csv"}), **keys).succeed().deleted == 4
    header = file.read_bytes()
    assert content.startswith(header)
    assert "note" in header.decode(keys.get("encoding", "utf-8")).lower()
    define(load("in.csv", "clear", ("db", "t"), target="drop"), **keys).succeed()
    assert file.read_bytes().startswith(header)
    define(reader, **keys).succeed()
    assert define.db.rows("SELECT * FROM t") == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"id;name,note\n1;2,3\n", "commas and semicolons"),
        (b'id,name,note\n1,"open,x\n2,b,c\n', "row 1: a quote is never closed"),
        (b'id,name,note\n1,a,b\n2,"a"b,c\n', "row 2: text follows a closing quote"),
        (b"id,name,note\n1,a,b,c\n2,a\n", "row 1 (1,a,b,c): it has 4 fields"),
        (b"id,name,Name\n", "names 'name' twice"),
        (b"id,,note\n", "column 2 has no name"),
        (b"id,nmae\n", "Did you mean 'name'"),
        (CLEAN.encode("cp1252"), "Set the target's 'encoding'"),
        (CLEAN.encode("utf-16"), "Set the target's 'encoding'"),
        (b"id,name\n1;5,a\n", "The row with id = 1;5 does not fit"),
        (b"", "it has no header"),
    ],
)
def test_what_is_ambiguous_is_refused_by_name(define, folder, content, message):
    (folder / "in.csv").write_bytes(content)
    define.db.run("INSERT INTO t VALUES (9, 'old', '')")
    assert message in define(load("t", "clear", ("drop", "in.csv"))).run().errors[0].message
    assert define.db.ids("t") == [9]


@pytest.mark.parametrize("seed", range(30))
def test_it_reads_and_writes_as_the_standard_library_does_in_any_block_size(
    folder, monkeypatch, seed
):
    rng, width = random.Random(seed), 1 + seed % 4
    pieces = ["a", "é", ",", ";", "\t", '"', "\n", "\r\n", "\\", "\\N", " ", "x" * 40]
    rows = [
        [str(n), *("".join(rng.choices(pieces, k=rng.randint(0, 4))) for _ in range(width))]
        for n in range(60)
    ]
    text, quoting = io.StringIO(), rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(text, delimiter=rng.choice(",;\t"), quoting=quoting).writerows(
        [[f"c{n}" for n in range(width + 1)], *rows]
    )
    (file := folder / "f.csv").write_bytes(text.getvalue().encode())
    header = reading.read_header(file, Target(name="t", url="csv:///x"))
    monkeypatch.setattr(reading, "BLOCK_BYTES", rng.choice([1, 7, 64, 1000]))
    blank = "" if quoting == csv.QUOTE_ALL else None
    assert list(rows_of(reading.read_rows(file, header))) == [
        [value or blank for value in row] for row in rows
    ]
    written = b"".join(
        to_csv(chunk, header.names, header) for chunk in reading.read_rows(file, header)
    ).decode()
    assert list(csv.reader(io.StringIO(written, newline=""), delimiter=header.separator)) == rows


def test_a_file_keeps_its_mode_and_its_links_and_no_name_leaves_the_folder(
    define, folder, tmp_path
):
    (real := folder / "real.csv").write_bytes(b'"two\nlines",b\n1,2\n')
    real.chmod(0o640)
    (folder / "link.csv").symlink_to(real)
    define(cleaner({"target": "drop", "entity": "link.csv"})).succeed()
    assert (real.read_bytes(), real.stat().st_mode & 0o777, (folder / "link.csv").is_symlink()) == (
        b'"two\nlines",b\n',
        0o640,
        True,
    )
    (outside := tmp_path / "outside.csv").write_text("a\n1\n")
    (folder / "out.csv").symlink_to(outside)
    for name in ("../outside.csv", str(outside), "out.csv"):
        for task in (
            cleaner({"target": "drop", "entity": name}),
            load(name, "clear", ("db", "t"), target="drop"),
        ):
            assert "cannot leave its folder" in define(task).run().errors[0].message
    assert outside.read_text() == "a\n1\n"
    assert sorted(path.name for path in folder.iterdir()) == ["link.csv", "out.csv", "real.csv"]


def test_protection_holds_under_another_name_and_all_passes_it_by(besom, define, folder):
    for name in ("a.csv", "b.csv", "c.csv", "notes.txt"):
        (folder / name).write_text("x\n1\n")
    (folder / "alias.csv").symlink_to("a.csv")
    assert (
        "protected"
        in define(cleaner({"target": "drop", "entity": "alias.csv"}), protected=["a.csv"])
        .run()
        .errors[0]
        .message
    )
    run = define(
        cleaner({"target": "drop", "all": True, "except": ["b.csv"]}), protected=["a.csv"]
    ).succeed()
    assert counts(run) == {"c.csv": 1}


def test_filters_compare_numbers_as_numbers_and_refuse_what_is_none(define, folder):
    (folder / "in.csv").write_text("id,name,note\n9,007,2020-01-01\n10,7,2999-01-01\n")
    for where, ids in (
        ("id > 9", [10]),
        ("name = '007'", [9]),
        ("note < now()", [9]),
        ("id > name", [9, 10]),
    ):
        define(load("t", "clear", {"target": "drop", "entity": "in.csv", "where": where})).succeed()
        assert define.db.ids("t") == ids
    (folder / "in.csv").write_text("id;name;note\n1;1,5;\n")
    run = define(
        load("t", "clear", {"target": "drop", "entity": "in.csv", "where": "name > 1"})
    ).run()
    assert "compares '1,5' with a number" in run.errors[0].message


def test_a_file_is_a_routes_source(define, folder):
    (file := folder / "in.csv").write_text(CLEAN)
    besom = define(
        route(
            source={"target": "drop", "entity": "in.csv"},
            destination={"target": "db", "entity": "t"},
            key=["id"],
        )
    )
    besom.succeed()
    assert define.db.rows("SELECT * FROM t") == ROWS
    file.write_text(CLEAN[: CLEAN.index("lines")])
    assert besom.run().status == "error"
    file.write_text(CLEAN[: CLEAN.index("3,5")])
    assert (besom.succeed().deleted, define.db.ids("t")) == (1, [1, 2])


def test_all_covers_the_files_that_the_process_creates(define, folder):
    define.db.run("INSERT INTO t VALUES (1, 'a', 'b')")
    fill = load("n.csv", ("db", "t"), name="fill", target="drop")

    def left(*spared, ordered):
        wipe = cleaner({"target": "drop", "all": True, "except": list(spared)}, name="wipe")
        besom = define(fill, wipe) if ordered else define([fill, wipe])
        runs = besom.run_all(approved=besom.workspace.runs.plan("p"))
        assert [run.status for run in runs] == ["success"] * 2, [run.errors for run in runs]
        assert (
            any("no order between" in warning for run in runs for warning in run.warnings)
            != ordered
        )
        rows = (folder / "n.csv").read_text().splitlines()[1:]
        (folder / "n.csv").unlink()
        return rows

    assert [left(ordered=False), left(ordered=True), left("n.csv", ordered=True)] == [
        ["1,a,b"],
        [],
        ["1,a,b"],
    ]


def test_the_file_of_another_target_is_no_csv_file(besom, folder):
    (folder / "g.ttl").write_text(content := "@prefix : <http://x/> .\n:a :b :c .\n")
    targets = [{"name": "kg", "url": f"rdf:///{folder}/g.ttl", "protected": ["default"]}]
    run = besom.define(f"csv:///{folder}", cleaner("g.ttl"), targets=targets).run()
    assert "the file of target 'kg'" in run.errors[0].message
    assert (folder / "g.ttl").read_text() == content


@pytest.mark.parametrize("columns", [["name"], ["name", "note"]])
def test_a_row_of_nulls_is_warned_of(define, columns):
    define.db.run("INSERT INTO t VALUES (1, 'a', 'b'), (2, NULL, NULL)")
    source = {"target": "db", "entity": "t", "columns": {name: name for name in columns}}
    run = define(load("n.csv", source, target="drop")).succeed()
    assert "rows of nothing but NULL" in run.warnings[-1]


def test_a_loop_of_links_is_named(define, folder):
    (folder / "loop.csv").symlink_to("loop.csv")
    run = define(load("loop.csv", ("db", "t"), target="drop")).run()
    assert "symbolic links" in run.errors[0].message


def test_a_route_reads_a_file_that_the_process_creates(define, folder):
    define.db.run(
        "INSERT INTO t VALUES (1, 'a', 'b'); CREATE TABLE u (id int PRIMARY KEY, name text, note text)"
    )
    sync = {
        "source": {"target": "drop", "entity": "n.csv"},
        "destination": {"target": "db", "entity": "u"},
    }
    besom = define(
        load("n.csv", ("db", "t"), target="drop"),
        {"name": "sync", "kind": "route", "key": ["id"], "on_missing": "delete", **sync},
    )
    runs = besom.run_all(approved=besom.workspace.runs.plan("p"))
    assert [run.status for run in runs] == ["success"] * 2, [run.errors for run in runs]
    assert define.db.ids("u") == [1]


def test_an_unknown_column_is_said_to_be_missing_from_the_file(define, folder):
    (folder / "n.csv").write_text(CLEAN)
    run = define(load("t", {"target": "drop", "entity": "n.csv", "where": "nope = 1"})).run()
    assert "no column 'nope' in 'n.csv'" in run.errors[0].message
