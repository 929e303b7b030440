"""Tasks that travel between workspaces."""

import pytest

from besom.core.model.errors import Refused
from support.besom import Besom, cleaner, load

pytestmark = pytest.mark.file_store


@pytest.fixture
def elsewhere(tmp_path):
    other = Besom(tmp_path / "elsewhere")
    yield other
    other.workspace.close()


@pytest.mark.parametrize("password", [None, "pw"])
def test_a_cleaner_travels_with_its_targets_and_passwords_only_under_a_password(
    besom, elsewhere, password
):
    besom.define(
        "postgresql://ann:hunter22@db.invalid/app",
        [cleaner("a", name="first"), cleaner("b", after=["first"])],
    )
    task_exports, theirs = besom.workspace.task_exports, elsewhere.workspace.task_exports
    parcel, notes = task_exports.prepare_export("p/t", with_targets=True, encrypted=bool(password))
    task_exports.write(parcel, str(besom.file), password)
    assert "stays behind" in notes[0] and ("left out" in notes[-1]) != bool(password)
    assert (
        theirs.import_task(theirs.read(str(besom.file), password), "q", "s", "copy", activate=True)[
            0
        ]
        == "q/copy"
    )
    (target,) = elsewhere.workspace.targets.all()
    assert (target.definition.url, target.has_password) == (
        "postgresql://ann@db.invalid/app",
        bool(password),
    )
    assert not elsewhere.workspace.history.page()


def test_an_imported_task_never_overwrites_a_target_or_trusts_its_name(
    besom, elsewhere, shop, new_db
):
    production = new_db("sqlite")
    besom.define(shop, cleaner("line")).json(
        "task", "export", "p/t", "-o", besom.file, "--with-targets"
    )
    elsewhere.define(production, cleaner("x", name="own"), process={"schedule": {"every": "1 day"}})
    assert (
        "paused"
        in elsewhere.json("task", "import", besom.file, "--process", "p", "--step", "s1")[
            "warnings"
        ][-1]
    )
    active = elsewhere.workspace.definitions.active()
    assert {t.name: t.url for t in active.targets} == {"db": production.url, "db-copy": shop.url}
    assert active.processes[0].task("t").targets == ("db-copy",)
    assert (
        "already a task"
        in elsewhere.json("task", "import", besom.file, "--process", "p", "--step", "s", status=2)[
            "error"
        ]
    )
    assert (
        "besom task import"
        in elsewhere.json("import", besom.file, "--target", "db", "--yes", status=2)["error"]
    )
    assert shop.counts("line") == [4]


def test_a_task_without_its_targets_is_mapped_to_those_here(besom, elsewhere, shop):
    besom.define(shop, load("a", ("db", "line"), name="first"), load("b", {"task": "first"}))
    parcel, _ = besom.workspace.task_exports.prepare_export(
        "p/t", with_targets=False, encrypted=False
    )
    theirs = elsewhere.package(shop, {"test": shop}).workspace.task_exports
    with pytest.raises(Refused, match="no target 'nope' here"):
        theirs.import_task(parcel, "q", "s", mapping={"db": "nope"})
    theirs.import_task(parcel, "q", "s", mapping={"db": "test"}, activate=True)
    assert (
        elsewhere.workspace.definitions.active().processes[0].task("t").summary
        == "Loads test.b: writes test.a"
    )
