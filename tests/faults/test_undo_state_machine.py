"""Purges, an application's writes, kills and undos in any order, against a naive model.

No row is lost, doubled or resurrected, and every reported count is true.
"""

import os
from collections import Counter
from contextlib import nullcontext
from itertools import count
from typing import NamedTuple

import pytest
from hypothesis import Phase, note, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from besom.core.runs import local, tidying
from besom.core.runs.workspace_directory import WorkspaceDirectory
from besom.core.selection import windows
from support.besom import Besom, purge
from support.deaths import MOMENTS, Death
from support.undo_model import (
    DEPENDANTS,
    KEYED,
    SCHEMA,
    TABLES,
    Row,
    Shadow,
    purge_counts,
    undo_counts,
)

EXAMPLES = int(os.environ.get("BESOM_TEST_EXAMPLES", "3"))
STEPS = 30
PARENTS = 8
COLUMNS = "id, parent_id, value"
CHANGES = ("deleted", "unlinked", "written", "relinked")
COUNTS = (*CHANGES, "present", "skipped")
KINDS_OF_STEP = {
    *("purge", "kill at a later commit", "insert", "insert of a purged key", "update", "delete"),
    *("change of a restored row", "undo", "repeated undo", "filtered undo", "dry run", "rehearsal"),
    *("killed purge", "killed undo", "recovery by tidying", "recovery by an undo"),
    *MOMENTS,
    *COUNTS,
}

DICE = st.randoms(use_true_random=True)
"""Hypothesis favours small values, which in so few examples would make most steps do nothing."""


class Filter(NamedTuple):
    column: str
    values: list[int]

    @classmethod
    def matching_some(cls, rows, dice):
        column = dice.choice(["id", "value"])
        values = sorted({getattr(row, column) for row in rows}) or [0]
        return cls(column, dice.sample(values, dice.randint(1, (len(values) + 1) * 2 // 3)))

    def matches(self, row):
        return getattr(row, self.column) in self.values

    def __str__(self):
        return " or ".join(f"{self.column} = {value}" for value in self.values)


def first_rows(dice):
    def value():
        return dice.randrange(3)

    def parent():
        return dice.randint(1, PARENTS)

    rows = [Row("parent", key, None, value()) for key in range(1, PARENTS + 1)]
    for key in range(1, 11):
        rows += [Row("child", key, parent(), value()), Row("note", key, parent(), value())]
        rows += [Row("tag", 0, parent(), value())] * dice.randint(1, 2)
        rows += [Row("event", key % 2, None, value())]
    return rows


def literal(value):
    return "NULL" if value is None else str(value)


def read_rows(db):
    query = " UNION ALL ".join(f"SELECT '{table}', {COLUMNS} FROM {table}" for table in TABLES)
    return Counter(Row(*row) for row in db.rows(query))


def fill(db, rows):
    db.run("; ".join(f"DELETE FROM {table}" for table in reversed(TABLES)))
    for table in TABLES:
        db.insert(f"{table} ({COLUMNS})", [row[1:] for row in rows if row.table == table])
    return Shadow(rows)


def reported(outcome, names=COUNTS):
    return +Counter(
        {(tally.entity, name): getattr(tally, name) for tally in outcome.entities for name in names}
    )


class UndoMachine(RuleBasedStateMachine):
    def __init__(self, path, db, copy, seen):
        super().__init__()
        self.besom = Besom(path)
        self.databases = {None: db, "copy": copy}
        """By the target that an undo names."""
        self.shadows = {}
        self.purges = {}
        """The families that each run took, by its id."""
        self.undone = []
        self.steps = []
        self.moments = []
        self.seen = seen
        """How often each kind of step has happened, in all examples."""

    def teardown(self):
        self.besom.workspace.close()

    @property
    def db(self):
        return self.databases[None]

    @property
    def shadow(self):
        return self.shadows[None]

    @initialize(dice=DICE)
    def start(self, dice):
        self.first_rows = first_rows(dice)
        self.shadows[None] = fill(self.db, self.first_rows)
        while not self.purges:
            self._purge(dice)

    @rule(dice=DICE)
    def take_a_step(self, dice):
        """Deal from a shuffled deck. Given many rules, hypothesis leaves most out of an example."""
        if not self.steps:
            self.steps = [self.insert, self.update, self.delete, self.take_purged_keys] * 2
            self.steps += [self.purge, self.killed_purge, self.killed_undo] * 2
            self.steps += [self.undo, self.repeated_undo, self.filtered_undo, self.rehearsal]
            dice.shuffle(self.steps)
        self.steps.pop()(dice)

    @invariant()
    def tables_are_as_in_the_model(self):
        for target, shadow in self.shadows.items():
            rows = read_rows(self.databases[target])
            lost, extra = shadow.rows - rows, rows - shadow.rows
            assert not lost and not extra, (target, lost, extra)

    # The application

    def _families(self):
        return [family for families in self.purges.values() for family in families]

    def _pick_live_row(self, dice):
        """Prefer a row that an undo has put back, or that has the key of a purged one."""
        rows = [row for table in TABLES for row in self.shadow.of(table)]
        lost_keys = {loss.row[:2] for family in self._families() for loss in family}
        involved = [row for row in rows if row[:2] in lost_keys]
        row = dice.choice(involved if involved and dice.random() < 0.8 else rows)
        if any(loss.row == row for loss in self.shadow.back):
            self.seen["change of a restored row"] += 1
        return row

    def _insert(self, row):
        is_taken = row.table in KEYED and self.shadow.get(row.table, row.id)
        if is_taken or (row.parent_id and not self.shadow.get("parent", row.parent_id)):
            return False
        note(f"  insert {row}")
        self.db.insert(f"{row.table} ({COLUMNS})", [row[1:]])
        self.shadow.replace(None, row)
        return True

    def _delete(self, row):
        """Delete the row, and any that are identical to it."""
        columns = zip(Row._fields[1:], row[1:], strict=True)
        same = " AND ".join(f"{name} = {value}" for name, value in columns if value is not None)
        self.db.run(f"DELETE FROM {row.table} WHERE {same}")
        del self.shadow.rows[row]

    def _some_parent(self, row, dice):
        parents = [parent.id for parent in self.shadow.of("parent")]
        if row.table == "note":
            return dice.choice([None, dice.choice([None, *parents])])
        return dice.choice(parents) if parents and row.table in DEPENDANTS else row.parent_id

    def insert(self, dice):
        for row in dice.sample(self.first_rows, 4):
            key = dice.randint(1, 14) if row.table in KEYED else row.id
            row = row._replace(id=key, parent_id=self._some_parent(row, dice))
            self.seen["insert"] += self._insert(row)

    def take_purged_keys(self, dice):
        """The new rows may be identical to the purged ones, or be strangers."""
        for loss in dice.choice(self._families()):
            row = loss.row
            if dice.random() < 0.4:
                row = row._replace(value=row.value + 1, parent_id=self._some_parent(row, dice))
            if dice.random() < 0.8 and self._insert(row) and row.table in KEYED:
                self.seen["insert of a purged key"] += 1

    def update(self, dice):
        if not self.shadow.rows:
            return
        old = self._pick_live_row(dice)
        new = old._replace(parent_id=self._some_parent(old, dice), value=dice.randrange(4))
        note(f"  update {old} to {new}")
        same = f"id = {old.id} AND value = {old.value}"
        self.db.run(
            f"UPDATE {old.table} SET parent_id = {literal(new.parent_id)}, value = {new.value}"
            f" WHERE {same} AND coalesce(parent_id, 0) = {old.parent_id or 0}"
        )
        for _ in range(self.shadow.rows[old]):
            self.shadow.replace(old, new)
        self.seen["update"] += 1

    def delete(self, dice):
        if not self.shadow.rows:
            return
        row = self._pick_live_row(dice)
        note(f"  delete {row}")
        family = self.shadow.family_of(row)
        self.shadow.remove([loss for loss in family if loss.is_link])
        for loss in reversed(family):
            if not loss.is_link:
                self._delete(loss.row)
        self.seen["delete"] += 1

    # Purges

    def purge(self, dice):
        self._purge(dice)

    def killed_purge(self, dice):
        self._purge(dice, self._next_death(dice))

    def _purge(self, dice, death=None):
        table = dice.choice(["parent"] * 4 + list(TABLES))
        filter_ = Filter.matching_some(self.shadow.of(table), dice)
        note(f"  purge {table} where {filter_}, {death and vars(death)}")
        copy = {"name": "copy", "url": self.databases["copy"].url}
        self.besom.define(self.db, purge(table, where=str(filter_)), targets=[copy])
        roots = [row for row in self.shadow.of(table) if filter_.matches(row)]
        with death.awaiting(undo=False) if death else nullcontext():
            run = self.besom.run()
        was_killed = bool(death and death.has_happened)
        if was_killed:
            # Besom chooses the batches. Whichever selected rows went, their whole families must.
            gone = self.shadow.rows - read_rows(self.db)
            roots = list((Counter(roots) & gone).elements())
            self._check_death(death, "killed purge", changed=bool(roots))
        else:
            assert run.status == "success", (run.errors, run.stack_trace)
            self.seen["purge"] += 1
        families = [self.shadow.family_of(root) for root in roots]
        for family in families:
            self.shadow.remove(family)
        note(f"  run {run.id} took {roots}")
        if families:
            self.purges[run.id] = families
        if was_killed and families and dice.random() < 0.3:
            self._undo(run.id)
            self.seen["recovery by an undo"] += 1
        elif was_killed:
            self._tidy()
        self._check_counts(self.besom.get(run), purge_counts(families))

    # Undos

    def undo(self, dice):
        self._undo(self._pick_run(dice), dry_run=dice.random() < 0.5)

    def repeated_undo(self, dice):
        if not self.undone:
            self.undo(dice)
        self._undo(dice.choice(self.undone), dry_run=dice.random() < 0.5)
        self.seen["repeated undo"] += 1

    def filtered_undo(self, dice):
        run_id = self._pick_run(dice)
        self._undo(run_id, self._pick_filter(run_id, dice), dry_run=dice.random() < 0.5)
        self.seen["filtered undo"] += 1

    def rehearsal(self, dice):
        self._make_copy(dice)
        self._undo(self._pick_run(dice), into="copy", dry_run=dice.random() < 0.5)
        self.seen["rehearsal"] += 1

    def killed_undo(self, dice):
        run_id, death = self._pick_run(dice), self._next_death(dice)
        into = self._make_copy(dice) if dice.random() < 0.2 else None
        filter_ = self._pick_filter(run_id, dice) if dice.random() < 0.2 else None
        shadow, outlooks = self.shadows[into], self._outlooks(run_id, filter_, into)
        note(f"  undo {run_id} where {filter_} into {into}, {vars(death)}")
        with death.awaiting(undo=True):
            undo = self._start_undo(run_id, filter_, into)
        if not death.has_happened:
            self._check_undo(undo, outlooks, shadow)
            return

        # Besom chooses the batches. A family must have come back whole, or not at all.
        added = read_rows(self.databases[into]) - shadow.rows
        restored = []
        for outlook in outlooks:
            rows = shadow.rows_after(outlook)
            if rows and rows <= added:
                added -= rows
                shadow.restore(outlook)
                restored.append(outlook)
        self._check_death(death, "killed undo", changed=bool(restored))
        # The tables do not show which rows it had found and recorded. A repeat records them all.
        if any(outlook.found for outlook in outlooks) or dice.random() < 0.3:
            self._undo(run_id, filter_, into)
            self.seen["recovery by an undo"] += 1
        else:
            self._tidy()
        writes = Counter({key: n for key, n in undo_counts(restored).items() if key[1] in CHANGES})
        assert reported(self.besom.get(undo), CHANGES) == writes

    def _pick_run(self, dice):
        """Prefer a run of which something is still missing."""
        unfinished = [
            run_id
            for run_id, families in self.purges.items()
            if any(family[0] not in self.shadow.back for family in families)
        ]
        return dice.choice(unfinished if unfinished and dice.random() < 0.8 else [*self.purges])

    def _pick_filter(self, run_id, dice):
        roots = [family[0].row for family in self.purges[run_id]]
        return Filter.matching_some(roots, dice)

    def _make_copy(self, dice):
        """Fill the copy once, as a backup from before all purges or from now."""
        if "copy" not in self.shadows:
            rows = dice.choice([self.first_rows, *[list(self.shadow.rows.elements())] * 2])
            note(f"  copy {rows}")
            self.shadows["copy"] = fill(self.databases["copy"], rows)
        return "copy"

    def _outlooks(self, run_id, filter_, into):
        later = [families for other_id, families in self.purges.items() if other_id > run_id]
        return [
            self.shadows[into].outlook(family, later)
            for family in self.purges[run_id]
            if filter_ is None or filter_.matches(family[0].row)
        ]

    def _start_undo(self, run_id, filter_, into):
        where = filter_ and str(filter_)
        (undo,) = self.besom.finish(
            lambda: self.besom.workspace.undo.start(run_id, into, where=where)
        )
        return undo

    def _undo(self, run_id, filter_=None, into=None, *, dry_run=True):
        note(f"  undo {run_id} where {filter_} into {into}")
        outlooks = self._outlooks(run_id, filter_, into)
        if dry_run:
            plan = self.besom.workspace.undo.plan(run_id, into, where=filter_ and str(filter_))
            self.tables_are_as_in_the_model()
            self._check_counts(plan, undo_counts(outlooks))
            self.seen["dry run"] += 1
        self._check_undo(self._start_undo(run_id, filter_, into), outlooks, self.shadows[into])
        if into is None:
            self.undone.append(run_id)
            self.seen["undo"] += 1

    def _check_undo(self, undo, outlooks, shadow):
        for outlook in outlooks:
            shadow.restore(outlook)
        self._check_counts(undo, undo_counts(outlooks))
        has_skipped = any(outlook.skipped for outlook in outlooks)
        assert undo.status == ("error" if has_skipped else "success"), undo.errors
        assert not undo.stack_trace

    # Deaths and counts

    def _next_death(self, dice):
        """Each moment keeps its turn until a worker has died at it."""
        self.moments = self.moments or dice.sample(MOMENTS, len(MOMENTS))
        return Death(self.moments[-1], commit=dice.choice([1, 1, 2, 3]))

    def _check_death(self, death, kind, *, changed):
        if (death.moment, death.commit) == ("before the commit", 1):
            assert not changed
        self.moments.pop()
        self.seen["kill at a later commit"] += death.commit > 1
        self.seen.update([kind, death.moment])

    def _tidy(self):
        directory = WorkspaceDirectory(self.besom.path, create=False)
        tidying.tidy(directory)
        directory.store.close()
        self.seen["recovery by tidying"] += 1

    def _check_counts(self, outcome, expected):
        assert reported(outcome) == expected, (outcome.errors, outcome.warnings)
        self.seen.update({name for _, name in expected})


@pytest.mark.timeout(60 * EXAMPLES)
def test_no_row_is_lost_doubled_or_resurrected_and_every_count_is_true(
    db, new_db, tmp_path, monkeypatch
):
    monkeypatch.setattr(windows, "ROWS_PER_WINDOW", 3)
    monkeypatch.setattr(local, "launch_tidying", lambda directory: None)
    copy = new_db(db.engine).run(SCHEMA)
    db.run(SCHEMA)
    seen, numbers = Counter(), count()

    def new_machine():
        return UndoMachine(tmp_path / f"workspace-{next(numbers)}", db, copy, seen)

    run_state_machine_as_test(
        new_machine,
        settings=settings(
            max_examples=EXAMPLES, stateful_step_count=STEPS, phases=[Phase.generate]
        ),
    )
    assert KINDS_OF_STEP - set(+seen) == set()
