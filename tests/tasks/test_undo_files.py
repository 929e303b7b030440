"""Cleaners and loads keep the old bytes of CSV and RDF files, and an undo puts them back."""

import multiprocessing
import os
import shutil
import signal
import tracemalloc
from pathlib import Path

import pytest

from besom.core.display.confirmation import question
from besom.core.display.outcomes import headline, tally_grid
from besom.core.model.errors import Forbidden, Refused
from besom.core.runs import local, tidying
from besom.core.runs.recovery import recover
from support.besom import Besom, cleaner, counts, load, route
from support.servers import OxigraphServer

OLD = b'\xef\xbb\xbfid;name\r\n1;"Zo\xc3\xab"\r\n\r\n2;unmistakable'
HEADER = b"\xef\xbb\xbfid;name\r\n"
GRAPHS = b"""# A comment, which no serializer keeps.
@prefix x: <urn:x:> .
x:a { x:s x:p 1, 2 }
x:b { [] x:p 3 }
x:c { x:s x:p 4 }
"""


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "drop"
    folder.mkdir()
    (folder / "a.csv").write_bytes(OLD)
    (folder / "new.csv").write_text("id,name\n7,x\n8,y\n9,z\n")
    return folder


@pytest.fixture
def trig(tmp_path):
    path = tmp_path / "kg.trig"
    path.write_bytes(GRAPHS)
    return path


def undo_plan(besom, run, **options):
    return besom.workspace.undo.plan(run.id, **options)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def batch_files(besom):
    return sorted((besom.path / "archives").glob("*/[0-9]*"))


def test_a_cleared_file_comes_back_byte_for_byte_with_its_mode_and_link(besom, folder):
    file = folder / "a.csv"
    file.chmod(0o640)
    (folder / "link.csv").symlink_to("a.csv")
    besom.define(f"csv:///{folder}", cleaner("link.csv"))
    assert question([besom.plan()]).endswith("It can be undone for 7 days.")
    run = besom.succeed()
    assert not any(b"unmistakable" in batch.read_bytes() for batch in batch_files(besom))
    assert counts(undo_plan(besom, run), "written") == {"link.csv": 2}
    assert file.read_bytes() == HEADER

    assert headline(besom.undo(run)) == f"2 rows of run {run.id} put back"
    assert (file.read_bytes(), file.stat().st_mode & 0o777) == (OLD, 0o640)
    assert names_in(folder) == ["a.csv", "link.csv", "new.csv"]
    assert (folder / "link.csv").is_symlink()

    file.write_bytes(HEADER)
    repeat = besom.undo(run)
    assert counts(repeat, "written", "present") == {"link.csv": (0, 2)}
    assert "has been put back already" in repeat.warnings[0]
    assert file.read_bytes() == HEADER


@pytest.mark.parametrize("clear", [["clear"], []])
def test_a_load_is_undone_whether_it_cleared_or_appended(besom, folder, clear):
    run = besom.define(f"csv:///{folder}", load("a.csv", *clear, ("db", "new.csv"))).succeed()
    expected = {"a.csv": (3, 2 if clear else 0)}
    assert counts(undo_plan(besom, run), "deleted", "written") == expected
    undone = besom.undo(run)
    assert counts(undone, "deleted", "written") == expected
    assert headline(undone).startswith(f"3 rows of run {run.id} removed")
    assert (folder / "a.csv").read_bytes() == OLD


def test_a_file_that_the_run_created_is_not_archived_and_is_removed(besom, folder):
    (folder / "new.csv").write_text("id\n" + "".join(f"{hash(str(n))}\n" for n in range(2000)))
    run = besom.define(f"csv:///{folder}", load("made.csv", ("db", "new.csv"))).succeed()
    assert batch_files(besom)[0].stat().st_size < 1000
    assert counts(besom.undo(run)) == {"made.csv": 2000}
    assert counts(besom.undo(run)) == {}
    assert names_in(folder) == ["a.csv", "new.csv"]


def test_a_changed_file_is_left_alone_and_the_rest_comes_back(besom, folder, shop):
    rows = [{"target": "drop", "entity": name} for name in ("a.csv", "new.csv")]
    targets = [{"name": "drop", "url": f"csv:///{folder}"}]
    before = shop.contents()
    run = besom.define(shop, cleaner(rows[0], "line", rows[1]), targets=targets).succeed()
    (folder / "a.csv").write_bytes(HEADER + b"5;later\r\n")
    plan = undo_plan(besom, run)
    undone = besom.undo(run, status="error")
    assert f"a.csv has changed since run {run.id}" in undone.errors[0].message
    assert counts(undone, "written", "skipped") == counts(plan, "written", "skipped")
    assert counts(undone, "skipped") == {"a.csv": 2}
    assert (folder / "a.csv").read_bytes() == HEADER + b"5;later\r\n"
    assert (folder / "new.csv").read_text().count("\n") == 4
    assert shop.contents() == before

    (folder / "a.csv").write_bytes(HEADER)
    assert counts(besom.undo(run), "written") == {"a.csv": 2}
    assert (folder / "a.csv").read_bytes() == OLD


def test_a_write_during_the_undo_is_not_overwritten(besom, folder):
    file = folder / "a.csv"
    run = besom.define(f"csv:///{folder}", cleaner("a.csv")).succeed()
    besom.when("before_commit", lambda: file.write_bytes(b"id\n5\n"))
    assert counts(besom.undo(run, status="error"), "written") == {}
    assert file.read_bytes() == b"id\n5\n"


def test_graphs_of_one_file_come_back_together_and_later_runs_first(besom, trig):
    besom.define(f"rdf:///{trig}", cleaner("urn:x:a", "urn:x:b"), cleaner("urn:x:c", name="u"))
    first, second = besom.run_all()
    assert f"Undo run {second.id} first." in undo_plan(besom, first).errors[0].message
    besom.undo(first, status="error")
    assert counts(besom.undo(second), "written") == {"urn:x:c": 1}
    assert counts(besom.undo(first), "written") == {"urn:x:a": 2, "urn:x:b": 1}
    assert trig.read_bytes() == GRAPHS


def test_a_load_into_a_graph_is_undone(besom, trig):
    run = besom.define(f"rdf:///{trig}", load("urn:x:c", "clear", ("db", "urn:x:a"))).succeed()
    assert counts(besom.undo(run), "deleted", "written") == {"urn:x:c": (2, 1)}
    assert trig.read_bytes() == GRAPHS


def test_another_folder_is_written_to_only_when_it_is_named(besom, folder, shop):
    run = besom.define(f"csv:///{folder}", cleaner("a.csv")).succeed()
    copy = shutil.copytree(folder, folder.with_name("copy"))
    others = [{"name": "copy", "url": f"csv:///{copy}"}, {"name": "sql", "url": shop.url}]
    besom.define(f"csv:///{folder}", cleaner("a.csv"), targets=others)
    assert "another driver" in undo_plan(besom, run, into="sql").errors[0].message
    assert "put back whole" in undo_plan(besom, run, where="id = 1").errors[0].message
    assert "rehearsal" in besom.undo(run, into="copy").warnings[0]
    assert [(place / "a.csv").read_bytes() for place in (folder, copy)] == [HEADER, OLD]

    moved = folder.rename(folder.with_name("moved"))
    besom.define(f"csv:///{moved}", cleaner("a.csv"))
    assert "--target" in besom.undo(run, status="error").errors[0].message
    assert not besom.undo(run, into="db").warnings
    assert (moved / "a.csv").read_bytes() == OLD


@pytest.mark.parametrize(
    "keys, message", [({"read_only": True}, "read-only"), ({"protected": ["a.csv"]}, "protected")]
)
def test_an_undo_respects_what_has_been_protected_since(besom, folder, keys, message):
    run = besom.define(f"csv:///{folder}", cleaner("a.csv")).succeed()
    twin = {"name": "twin", "url": f"csv:///{folder}", **keys}
    besom.define(f"csv:///{folder}", cleaner("new.csv"), targets=[twin])
    assert message in besom.undo(run, status="error").errors[0].message
    assert (folder / "a.csv").read_bytes() == HEADER


def test_archives_of_files_are_limited_forgotten_and_need_the_right_to_run(besom, folder):
    besom.define(f"csv:///{folder}", cleaner("a.csv"))
    runs = []
    for _ in range(3):
        (folder / "a.csv").write_bytes(OLD)
        runs.append(besom.succeed())
    runs.append(besom.succeed())  # This run changes nothing, so it displaces no archive.
    assert [bool(besom.get(run).undo_until) for run in runs] == [False, True, True, False]
    with pytest.raises(Forbidden):
        besom.guest("gil", "execution_read").undo.start(runs[2].id)
    for run in runs[1:3]:
        besom.workspace.undo.forget(run.id)
    with pytest.raises(Refused, match="no undo archive"):
        besom.workspace.undo.start(runs[2].id)
    besom.define(f"csv:///{folder}", cleaner("new.csv", undo="none")).succeed()
    assert batch_files(besom) == []


def test_memory_does_not_grow_with_the_file(besom, folder):
    besom.define(f"csv:///{folder}", cleaner("a.csv"))
    besom.undo(besom.succeed())  # This imports all that is needed.
    (folder / "a.csv").write_bytes(b"text\n" + (b"x" * 9999 + b"\n") * 6000)
    tracemalloc.start()
    try:
        undone = besom.undo(besom.succeed())
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert counts(undone, "written") == {"a.csv": 6000}
    assert peak < 20_000_000


def die_at_swap(path, name, happens, undoes):
    """Run the job, or an undo, in this process, and kill it just before or after the swap."""
    rename = Path.replace

    def dying(temporary, file):
        if file.name != name:
            return rename(temporary, file)
        if happens:
            rename(temporary, file)
        os.kill(os.getpid(), signal.SIGKILL)

    Path.replace = dying
    besom = Besom(path)
    if undoes:
        besom.undo(undoes)
    besom.run()


def killed(besom, monkeypatch, *arguments):
    """Return the run that was killed, once it has been cleared up after."""
    child = multiprocessing.get_context("spawn").Process(
        target=die_at_swap, args=(besom.path, *arguments)
    )
    child.start()
    child.join()
    assert child.exitcode == -signal.SIGKILL
    monkeypatch.setattr(local, "launch_tidying", lambda directory: tidying.tidy(directory))
    recover(besom.workspace.undo._directory)
    undoes = arguments[-1]
    return besom.workspace.history.get(undoes.id + 1 if undoes else 1)


@pytest.mark.parametrize("happens", [False, True])
def test_a_kill_around_the_swap_of_a_run_or_its_undo_is_reconciled(
    besom, folder, monkeypatch, happens
):
    file = folder / "a.csv"
    besom.define(f"csv:///{folder}", cleaner("a.csv"))
    run = killed(besom, monkeypatch, "a.csv", happens, None)
    assert (run.status, run.deleted, bool(run.undo_until)) == ("error", 2 * happens, happens)
    assert file.read_bytes() == (HEADER if happens else OLD)
    if not happens:
        run = besom.succeed()

    undo = killed(besom, monkeypatch, "a.csv", happens, run)
    assert undo.total("written") == 2 * happens
    again = besom.undo(run)
    assert counts(again, "written", "present") == {"a.csv": (0, 2) if happens else (2, 0)}
    assert file.read_bytes() == OLD
    assert names_in(folder) == ["a.csv", "new.csv"]


def test_the_question_names_what_cannot_be_brought_back(besom, shop):
    shop.run("CREATE TABLE log (id int); INSERT INTO log VALUES (1)")
    plan = besom.define(shop, cleaner({"entity": "log", "mode": "truncate"}, "line")).plan()
    assert question([plan]).endswith(
        "For db.log this cannot be undone. The rest can be undone for 7 days."
    )
    plan = besom.define(shop, cleaner("log", "line", undo="none")).plan()
    assert question([plan]).endswith("so nothing brings back the rows of db.log, db.line.")
    assert [row[-1] for row in tally_grid(plan).rows] == ["none", "none"]


@pytest.mark.parametrize("task", [cleaner("urn:x:a"), load("urn:x:a", "clear")])
def test_a_sparql_endpoint_has_no_undo_and_is_refused_if_one_is_asked_for(
    besom, start_server, task
):
    server = start_server(OxigraphServer)
    server.put(GRAPHS)
    keys = dict(server.target)
    url = keys.pop("url")
    plan = besom.define(url, task, **keys).plan()
    assert (plan.undo, tally_grid(plan).rows[0][-1]) == (None, "none")
    assert question([plan]).endswith("so nothing brings back the rows of db.urn:x:a.")
    plan = besom.define(url, task | {"undo": "7 days"}, **keys).plan()
    assert "No undo can be kept" in plan.errors[0].message


def test_the_plan_and_the_question_name_an_http_destination(besom, new_db, new_web):
    db = new_db("sqlite").run("CREATE TABLE price (id int PRIMARY KEY)")
    db.insert("price", [(number,) for number in range(30)])
    shop = {"name": "shop", "url": new_web().url}
    besom.define(db, route(guard="none"), targets=[shop]).succeed()
    db.run("DELETE FROM price WHERE id = 3")
    plan = besom.plan()
    assert tally_grid(plan).rows[0][-1] == "none"
    assert question([plan]).endswith("so nothing brings back the rows of shop.price.")
