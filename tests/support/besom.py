"""Besom as tests use it: through the workspace, or through the installed command."""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from besom.core.model.base import validate
from besom.core.model.definitions.file import Definitions
from besom.core.runs import local
from besom.core.workspace import Workspace, worker

from .moments import Moments

COMMAND = str(Path(sys.executable).with_name("besom"))


def until(condition, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.02)
    return found


def cleaner(*entities, name="t", **keys):
    rows = [
        {"target": "db"} | (row if isinstance(row, dict) else {"entity": row}) for row in entities
    ]
    return {"name": name, "kind": "cleaner", "entities": rows, **keys}


def purge(entity="job", name="t", **keys):
    """Unguarded, unless a test is about the guard."""
    chosen = {} if {"where", "older_than"} & keys.keys() else {"where": "status = 'done'"}
    return {
        "name": name,
        "kind": "purge",
        "target": "db",
        "entity": entity,
        "guard": "none",
        **chosen,
        **keys,
    }


def route(name="t", **keys):
    """From the table price of target db to that of target shop."""
    ends = {
        "source": {"target": "db", "entity": "price"},
        "destination": {"target": "shop", "entity": "price"},
    }
    return {"name": name, "kind": "route", **ends, "on_missing": "delete", **keys}


def load(entity, *inputs, name="t", target="db", **keys):
    """An input is "clear", (target, entity), or its keys."""
    listed = [
        dict(zip(("target", "entity"), each, strict=True)) if isinstance(each, tuple) else each
        for each in inputs
    ]
    return {
        "name": name,
        "kind": "load",
        "target": target,
        "entity": entity,
        "inputs": listed,
        **keys,
    }


def counts(outcome, *names):
    """By entity, without those where all are zero."""
    found = {
        t.entity: tuple(getattr(t, name) for name in names or ["deleted"]) for t in outcome.entities
    }
    return {
        entity: values if len(values) > 1 else values[0]
        for entity, values in found.items()
        if any(values)
    }


class Besom:
    """Its one process is `p`, and its first target is `db`."""

    def __init__(self, path):
        self.path = path
        self.workspace = Workspace(path)
        self._moments = Moments()

    def when(self, moment, action):
        """Call `action` once, when a run in this process next reaches that moment.

        The moments are the methods of `RunObserver`, such as "after_checks" or "before_commit".
        """
        self._moments.add(moment, action, always=False)
        return self

    def whenever(self, moment, action):
        """Call `action` each time that a run in this process reaches that moment."""
        self._moments.add(moment, action, always=True)
        return self

    def define(self, db, *steps, targets=(), process=None, **target):
        """A step is a task or a list of them."""
        steps = [
            {"name": f"s{n}", "tasks": s if isinstance(s, list) else [s]}
            for n, s in enumerate(steps, 1)
        ]
        first = {"name": "db", "url": getattr(db, "url", db), **target}
        data = {
            "targets": [first, *targets],
            "processes": [{"name": "p", "steps": steps, **(process or {})}],
        }
        self.workspace.definitions.apply(validate(Definitions, data))
        return self

    def guest(self, name, *permissions):
        self.workspace.people.change_permissions(name, grant=permissions)
        return Workspace(self.path, name)

    def plan(self, job="p"):
        return self.workspace.runs.plan(job)[0]

    def finish(self, start):
        """The real worker code, but in this process, which saves the start of an interpreter."""
        with _in_process(self._moments):
            runs = start()
        return self.workspace.history.get_many([run.id for run in runs])

    def run_all(self, job="p", approved=None):
        return self.finish(lambda: self.workspace.runs.start(job, approved))

    def run(self, job="p", approved=None):
        return self.run_all(job, approved)[0]

    def succeed(self, job="p"):
        run = self.run(job)
        assert run.status == "success", (run.errors, run.notice, run.stack_trace)
        return run

    def undo(self, run, status="success", **options):
        (undone,) = self.finish(lambda: self.workspace.undo.start(run.id, **options))
        assert undone.status == status, (undone.errors, undone.stack_trace)
        return undone

    def undo_as_planned(self, run, status="success", **options):
        """Undo a run, and check that a dry run foresaw its counts and changed no file."""
        files = sorted((self.path / "archives").rglob("*"))
        plan = self.workspace.undo.plan(run.id, **options)
        assert sorted((self.path / "archives").rglob("*")) == files
        undone, names = (
            self.undo(run, status, **options),
            ("written", "relinked", "present", "skipped"),
        )
        assert counts(plan, *names) == counts(undone, *names), (plan.errors, plan.stack_trace)
        foreseen = " ".join([*plan.warnings, *map(str, plan.errors)])
        for problem in undone.errors:
            assert f"{str(problem).partition(' could not')[0]} cannot be put back" in foreseen
        return undone

    def round_trip(self, db):
        """Plan, purge and undo. Returns the run, and the tables as the purge left them."""
        before, plan = db.contents(), self.plan()
        assert not plan.errors, plan.stack_trace
        assert db.contents() == before
        run, names = self.succeed(), ("deleted", "unlinked", "held", "undated", "spared")
        assert counts(run, *names) == counts(plan, *names)
        left = {
            table: db.rows(f"SELECT * FROM {table} ORDER BY 1")
            for table in before
            if table != "every_type"
        }
        undone = self.undo(run)
        assert counts(undone, "written") == counts(run)
        assert db.contents() == before
        repeat = self.undo(run)
        assert counts(repeat, "written", "relinked") == {}
        restored = counts(undone, "written", "relinked")
        assert counts(repeat, "present") == {table: sum(both) for table, both in restored.items()}
        assert db.contents() == before
        return run, left

    def package(self, db, targets=None, **keys):
        """The package `k` on the target `db`. `targets` are further databases, by name."""
        others = [
            {"name": name, "url": getattr(each, "url", each)}
            for name, each in (targets or {}).items()
        ]
        first = {"name": "db", "url": getattr(db, "url", db), **keys.pop("target", {})}
        data = {"targets": [first, *others], "packages": [{"name": "k", "target": "db", **keys}]}
        self.workspace.definitions.apply(validate(Definitions, data))
        return self

    def chosen(self, tenant=None, provider=None, custom=None):
        service = self.workspace.packages
        return service.prepare_export(
            service.get("k"), tenant, provider, custom, all_tenants=tenant is None
        )

    @property
    def file(self):
        return self.path.with_name("k.besom")

    def export(self, password=None, status="success", **choice):
        (run,) = self.finish(
            lambda: self.workspace.packages.start_export(
                self.chosen(**choice), str(self.file), password
            )
        )
        assert run.status == status, (run.errors, run.stack_trace)
        return run

    def import_(
        self, target="to", password=None, on_conflict="fail", status="success", preview=False
    ):
        """With `preview`, the run must do just what the plan said."""
        service = self.workspace.packages
        request = service.prepare_import(str(self.file), password, target, on_conflict)
        plan = service.plan(request, password) if preview else None
        (run,) = self.finish(lambda: service.start_import(request, password, plan))
        assert run.status == status, (plan and plan.errors, run.errors, run.stack_trace)
        assert not plan or plan.entities == run.entities
        return run

    def release(self, notice, reason=None):
        return self.finish(lambda: self.workspace.notices.release(notice.id, reason))[0]

    def start(self, job="p"):
        return self.workspace.runs.start(job)[0]

    def get(self, run):
        return self.workspace.history.get(run.id)

    def wait(self, run):
        until(lambda: not self.get(run).status.active, 120)
        return self.get(run)

    def worker_pid(self, run):
        """The process that holds the run's lock file as its output."""
        lock = str(self.workspace.path / "locks" / run.parent_task_id)

        def holder():
            for output in Path("/proc").glob("[0-9]*/fd/1"):
                if os.path.realpath(output) == lock:
                    return int(output.parts[2])
            return None

        return until(holder)

    @property
    def environment(self):
        return os.environ | {"BESOM_WORKSPACE": str(self.path), "TERM": "xterm-256color"}

    def cli(self, *arguments, **options):
        command = [COMMAND, *map(str, arguments)]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, input="", **options
        )

    def json(self, *arguments, status=0):
        done = self.cli(*arguments, "--json")
        assert done.returncode == status, done.stdout + done.stderr
        return json.loads(done.stdout)


@contextmanager
def _in_process(observer):
    launching = local.launching

    @contextmanager
    def here(folder, parent_task_id, worker_input=None):
        with launching(folder, parent_task_id):
            yield lambda: worker.work(
                folder, parent_task_id, worker_input=worker_input, observer=observer
            )

    with mock.patch.object(local, "launching", here):
        yield
