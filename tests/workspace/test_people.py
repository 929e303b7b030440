"""Permissions, the audit log, and two people editing one definition."""

import inspect

import pytest

from besom.core.model.base import validate
from besom.core.model.definitions.file import Definitions
from besom.core.model.definitions.process import Task
from besom.core.model.definitions.revisions import EditBasis, EditConflict
from besom.core.model.definitions.target import Target
from besom.core.model.errors import Forbidden, Refused
from besom.core.workspace import Workspace
from besom.core.workspace.service import Service
from support.app import opened
from support.besom import cleaner, purge

pytestmark = pytest.mark.engines("sqlite")


@pytest.fixture
def notice(besom, jobs):
    return besom.define(jobs(40), purge(guard={})).run().notice


def methods(workspace):
    for subject, service in vars(workspace).items():
        for name, method in (
            inspect.getmembers(service, inspect.ismethod) if isinstance(service, Service) else ()
        ):
            if not name.startswith("_"):
                yield f"{subject}.{name}", method


def test_every_service_checks_at_each_call(besom):
    ann = besom.guest("ann", "execution_read")
    besom.workspace.people.change_permissions("ann", revoke=["execution_read"])
    found = list(methods(ann))
    assert len(found) > 70
    for _, method in found:
        with pytest.raises(Forbidden):
            method()
    with pytest.raises(Forbidden, match="no permission"):
        Workspace(besom.path, "ann")


def test_a_reader_can_call_only_what_reads(besom):
    allowed = set()
    for name, method in methods(besom.guest("ann", "execution_read")):
        with pytest.raises((Forbidden, TypeError)) as raised:
            method(*[None] * 9)
        allowed |= {name} if raised.type is TypeError else set()
    assert {name for name in allowed if not name.startswith(("history.", "preferences."))} == {
        *(
            "definitions.active",
            "definitions.dump",
            "definitions.read_file",
            "processes.overview",
            "processes.draft_diff",
        ),
        *(
            "targets.all",
            "snapshots.for_task",
            "snapshots.compare",
            "snapshots.removed",
            "runs.check",
            "runs.check_draft",
            "runs.plan",
        ),
        *(
            "notices.get",
            "notices.latest",
            "notices.waiting",
            "packages.all",
            "packages.get",
            "packages.prepare_export",
        ),
        *(
            "task_exports.prepare_export",
            "task_exports.write",
            "people.my_permissions",
            "operations.health",
        ),
        *("files.get", "files.list_files", "files.read_text", "files.remove", "files.save_text"),
    }


def test_a_reader_sees_a_notice_but_no_row(besom, notice):
    reader, operator = besom.guest("ann", "execution_read"), besom.guest("bob", "execution_full")
    assert (
        reader.notices.get(notice.id).sample is None and operator.notices.get(notice.id).sample.rows
    )
    (plan,), (full,) = reader.runs.plan("p"), operator.runs.plan("p")
    assert (
        plan.deleted == full.deleted
        and full.forecast.sample.rows
        and "done" not in plan.model_dump_json(exclude={"sql": True, "notice": {"scope"}})
    )
    assert (
        besom.finish(lambda: operator.notices.release(notice.id, "fine"))[0].requested_by == "bob"
    )


def definitions(**data):
    return validate(Definitions, data)


def process(*tasks, **keys):
    return {"name": "p", "steps": [{"name": "s1", "tasks": list(tasks)}], **keys}


def test_a_change_needs_what_its_effects_need(besom, shop):
    besom.define(shop, cleaner("line"))
    editor, daily = besom.guest("ed", "editing"), {"every": "1 day"}
    editor.definitions.apply(
        definitions(
            targets=[{"name": "db", "url": shop.url}], processes=[process(cleaner("orders"))]
        )
    )
    before = besom.workspace.definitions.dump()
    for data, permission in [
        ({"processes": [process(cleaner("orders"), schedule=daily)]}, "execution_full"),
        (
            {"processes": [process(cleaner("orders"), notify=[{"url_env": "SECRET"}])]},
            "predef_target_management",
        ),
        (
            {"targets": [{"name": "db", "url": shop.url, "read_only": True}]},
            "predef_target_management",
        ),
        (
            {"targets": [{"name": "x", "url": "mysql://db.invalid/x", "password_env": "SECRET"}]},
            "predef_target_management",
        ),
        ({"settings": {"keep_history": "1 day"}}, "administration"),
    ]:
        for dry_run in (False, permission != "execution_full"):
            with pytest.raises(Forbidden, match=permission):
                editor.definitions.apply(definitions(**data), dry_run=dry_run)
    with pytest.raises(Forbidden, match="predef"):
        editor.runs.plan("p", definitions(targets=[{"name": "db", "url": "mysql://db.invalid/x"}]))
    with pytest.raises(Forbidden, match="predef"):
        editor.task_exports.prepare_export("p/t", with_targets=True, encrypted=True)
    assert besom.workspace.definitions.dump() == before

    besom.workspace.definitions.apply(
        definitions(
            processes=[
                process(cleaner("line"), schedule=daily),
                process(cleaner("x", name="u")) | {"name": "q"},
            ]
        )
    )
    editor.processes.save_task("p", validate(Task, cleaner("customer")), "s1", "t")
    parcel, _ = editor.task_exports.prepare_export("q/u", with_targets=False, encrypted=False)
    for way in (
        lambda: editor.processes.activate("p", "t"),
        lambda: editor.processes.activate("p"),
        lambda: editor.processes.move("q", "s1", "u", "p", "s1"),
        lambda: editor.task_exports.import_task(parcel, "p", "s1", activate=True),
    ):
        with pytest.raises(Forbidden, match="which is scheduled"):
            way()


def test_a_one_off_purge_needs_more_than_running(besom, shop):
    besom.define(shop, cleaner("line"))
    keys = {"target": "db", "entity": "line", "where": "id = 1"}
    with pytest.raises(Forbidden, match="editing"):
        besom.guest("bob", "execution_full").one_off.prepare(keys)
    with pytest.raises(Forbidden, match="predef"):
        besom.guest("bob", "editing").one_off.prepare(keys | {"target": "mysql://db.invalid/x"})


def test_a_guest_names_no_file_outside_their_folder(besom, shop, tmp_path):
    besom.package(shop)
    root = besom.guest("ann", "administration")
    (root.files.save_text("mine", "x").parent / "way-out").symlink_to(tmp_path)
    for name in (str(shop.path), "../bob/x", "../../key", "way-out/x"):
        for way in (
            root.definitions.read_file,
            root.files.read_text,
            root.files.remove,
            lambda name: root.packages.start_export(besom.chosen(), name),
        ):
            with pytest.raises(Forbidden, match="outside your exchange folder"):
                way(name)
    for url in (
        shop.url,
        f"csv:///{tmp_path}",
        "rdf:///../x.ttl",
        "postgresql://h/d?passfile=/root/.pgpass",
        "mysql://h/d?ssl_key=/k",
    ):
        with pytest.raises(Forbidden, match="outside your exchange folder"):
            root.targets.save(Target(name="new", url=url))
    root.targets.save(Target(name="db", url=shop.url, read_only=True), "db", "db")
    root.targets.save(Target(name="new", url="csv:///."))
    for name in ("", "../x", "a b"):
        with pytest.raises(Refused, match="name is up to"):
            Workspace(besom.path, name)


def test_the_audit_log_says_who_did_what(besom, notice):
    bob = besom.guest("bob", "execution_full", "editing")
    (release,) = besom.finish(lambda: bob.notices.release(notice.id, "checked"))
    besom.finish(lambda: bob.undo.start(release.id))
    bob.undo.forget(release.id)
    bob.notices.discard(besom.finish(lambda: bob.runs.start("p"))[0].notice.id)
    bob.processes.save_task("p", validate(Task, purge()), "s1", "t")
    bob.processes.activate("p")
    bob.task_exports.write(bob.task_exports.prepare_export("p/t", False, False)[0], "t.besom", None)
    besom.workspace.people.change_permissions("bob", revoke=["editing"])
    events = besom.json("audit")[::-1]
    assert [(e["action"], e["subject"]) for e in events if e["person"] == "bob"] == [
        *((action, "p/t") for action in ("released", "undid", "erased", "ran", "discarded")),
        *(("edited", "p/t"), ("activated", "p/t"), ("exported", "task t")),
    ]
    assert [(e["action"], e["detail"]) for e in events if e["subject"] == "bob"] == [
        ("granted", "editing, execution_full"),
        ("revoked", "editing"),
    ]
    assert "checked" in next(e["detail"] for e in events if e["action"] == "released")


def test_the_second_save_is_told_and_keeps_both_changes(besom, shop):
    besom.define(shop, cleaner("line"))
    ann, bob, opened_ = (
        besom.guest("ann", "editing"),
        besom.guest("bob", "editing"),
        {"step": "s1"} | validate(Task, cleaner("line")).to_dict(),
    )
    ann.processes.save_task(
        "p", validate(Task, cleaner("line", description="Ann's")), "s2", "t", EditBasis(opened_)
    )
    besom.guest("cy", "editing").processes.save_task(
        "p", validate(Task, cleaner("x", name="other")), "s1"
    )
    mine = validate(Task, cleaner("line", "orders"))
    with pytest.raises(EditConflict, match="ann changed it") as told:
        bob.processes.save_task("p", mine, "s1", "t", EditBasis(opened_))
    assert "+description: Ann's" in told.value.diff and not told.value.clashing
    bob.processes.save_task("p", mine, "s1", "t", EditBasis(opened_, told.value.diff))
    assert ann.processes.overview().processes[0].definition.task("t") == mine.replace(
        description="Ann's"
    )
    assert ann.processes.overview().processes[0].definition.step_of("t") == "s2"


async def test_in_the_app_the_second_save_shows_the_difference(besom, shop):
    besom.define(shop, cleaner("line"))
    async with opened(besom) as user:
        await user.press("e", "down", *"mine")
        besom.guest("ann", "editing").processes.save_task(
            "p", validate(Task, cleaner("line", "orders", description="hers")), "s1", "t"
        )
        await user.press("ctrl+s")
        await user.sees("ann changed it", "You both changed description", "orders")
        await user.press("enter")
        await user.sees("mine")
        await user.press("ctrl+s", "right", "enter")
        await user.sees("Activate p/t?")
    task = besom.workspace.processes.overview().processes[0].definition.task("t")
    assert (task.description, len(task.entities)) == ("mine", 2)


async def test_a_revocation_reaches_an_open_app(besom, notice):
    besom.guest("ann", "execution_full", "execution_read")
    async with opened(besom, guest="ann") as user:
        await user.press("enter")
        await user.sees("Decide")
        await user.press("d")
        await user.sees("Affected rows")
        besom.workspace.people.change_permissions("ann", revoke=["execution_full"])
        await user.sees("permissions have changed", "Operational information")
        await user.press("d")
        await user.sees("It needs execution_full", "Cleanup suspended")
        await user.pilot.pause(0.8)
        assert "Decide" not in user.text and "Affected rows" not in user.text


async def test_people_are_managed_in_the_app(besom):
    async with opened(besom) as user:
        await user.press("U", "n", *"ann", "down", "down", "space", "ctrl+s")
        await user.sees("✓ too", "✓ yes")
        await user.press("escape", "A")
        await user.sees("granted ann", "execution_full")
    assert besom.json("user", "list") == [{"name": "ann", "permissions": ["execution_full"]}]
