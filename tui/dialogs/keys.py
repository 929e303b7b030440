"""Forms for the groups of keys that tasks have. Each answers with plain data, in which {} means "left out"."""

from collections.abc import Iterable, Mapping
from typing import Any

from ...core.model.base import NONE, Definition, validate
from ...core.model.definitions.guard import Guard
from ...core.model.definitions.purge import KeepLast, OlderThan, Pace
from ...core.model.schema import NUMBERS, TIMES, Column
from ..view import View
from ..widgets.form import Choice, Field, Input, Toggle
from .entities import Subject
from .form import FormDialog
from .picker import Option, Picker, options

Plain = dict[str, Any]


def given(entries: Mapping[str, Any]) -> Plain:
    """Without what was left blank."""
    trimmed = {
        name: value.strip() if isinstance(value, str) else value for name, value in entries.items()
    }
    return {name: value for name, value in trimmed.items() if value not in ("", None, [], {})}


def _input(old: Plain, name: str, label: str, placeholder: str, hint: str) -> Field:
    return Field(name, label, Input(str(old.get(name, "")), placeholder), hint)


async def _edit(
    view: View[Any],
    title: str,
    shape: type[Definition],
    fields: Iterable[Field],
    needed: tuple[str, ...],
) -> Plain | None:
    async def submit(entries: Plain) -> Plain:
        keys = given(entries)
        return validate(shape, keys).to_dict() if not needed or keys.keys() & set(needed) else {}

    return await view.dialog(FormDialog(title, fields, submit, "Keep"))


def _dates_first(column: Column) -> tuple[bool, bool]:
    return column.kind not in TIMES, column.kind not in (*NUMBERS, "text", "any")


async def edit_older_than(view: View[Any], subject: Subject, old: Plain) -> Plain | None:
    column = old.get("column") or await subject.pick_column(
        None, "The column that tells a row's age", _dates_first
    )
    if not column:
        return None
    units = [Option("", "no, times"), *options(["seconds", "milliseconds"])]
    fields = [
        _input(
            old,
            "age",
            "Older than",
            "e.g. 12 months",
            "Months and years follow the calendar. Clear this and the next field for no cutoff.",
        ),
        _input(
            old, "before", "Or before", "e.g. 2026-01-01", "A fixed cutoff, in place of an age."
        ),
        Field(
            "column",
            "Column",
            Choice(column, lambda now: subject.pick_column(now, order=_dates_first)),
            "Rows with no readable date stay.",
        ),
        Field(
            "epoch",
            "Holds numbers",
            Choice(
                old.get("epoch", ""),
                lambda now: view.dialog(Picker("Numbers since 1970", units, now)),
                empty="no, times",
            ),
            "Needed for a column of numbers.",
        ),
        _input(
            old, "timezone", "Time zone", "UTC", "Of values that have none, such as Europe/Berlin."
        ),
    ]
    return await _edit(view, "Age", OlderThan, fields, ("age", "before"))


async def edit_keep_last(view: View[Any], subject: Subject, old: Plain) -> Plain | None:
    fields = [
        _input(
            old,
            "count",
            "Spare the last",
            "e.g. 1",
            "These rows stay, whatever their age. Leave it blank to spare none.",
        ),
        Field(
            "per",
            "Of each",
            Choice(old.get("per", []), subject.pick_columns, ", ".join, "the whole table"),
            "Such as a job's id.",
        ),
        Field(
            "by",
            "In the order of",
            Choice(old.get("by"), subject.pick_column, empty="the age's column"),
        ),
        Field(
            "where", "Among", Choice(old.get("where", ""), subject.edit_filter, empty="all rows")
        ),
    ]
    return await _edit(view, "Keep last", KeepLast, fields, ("count",))


async def edit_guard(view: View[Any], old: Plain | str) -> Plain | str | None:
    keys = old if isinstance(old, dict) else {}

    async def submit(entries: Plain) -> Plain | str:
        rest = {name: value for name, value in entries.items() if name != "on"}
        return validate(Guard, given(rest)).to_dict() if entries["on"] else NONE

    fields = [
        _input(
            keys,
            "share",
            "Ask from",
            "20%",
            "Of all rows, unless that much is usual for this task.",
        ),
        _input(
            keys,
            "min_rows",
            "And at least",
            "10",
            "Fewer rows pass, unless they are all there are.",
        ),
        _input(
            keys,
            "max_rows",
            "Always above",
            "no limit",
            "More rows than this always wait for a person.",
        ),
        Field(
            "on",
            "Guard",
            Toggle(old != NONE, "suspend a conspicuous cleanup"),
            "Without it, nothing ever asks.",
        ),
    ]
    return await view.dialog(FormDialog("Guard", fields, submit, "Keep"))


def guard_label(keys: Plain | str) -> str:
    if not isinstance(keys, dict):
        return "off: never asks"
    guard = validate(Guard, keys)
    return f"asks from {guard.share}" + (
        f" or {guard.max_rows:,} rows" if guard.max_rows is not None else ""
    )


async def edit_pace(view: View[Any], targets: Iterable[str], old: Plain) -> Plain | None:
    """With `temporary_indexes` among its keys."""

    async def submit(entries: Plain) -> Plain:
        rest = {name: value for name, value in entries.items() if name != "temporary_indexes"}
        return validate(Pace, given(rest)).to_dict() | (
            {"temporary_indexes": True} if entries["temporary_indexes"] else {}
        )

    def pick(now: list[str]) -> Any:
        return view.dialog(
            Picker(
                "Replicas",
                options(targets),
                now,
                several=True,
                empty="Add each replica as a target.",
            )
        )

    indexes = Toggle(old.get("temporary_indexes", False), "index unindexed links for the run")
    fields = [
        _input(old, "workers", "Workers", "1", "Connections that delete side by side."),
        _input(old, "pause", "Pause", "e.g. 200 ms", "Between batches."),
        _input(
            old,
            "max_runtime",
            "End after",
            "e.g. 2 hours",
            "It then ends cleanly, and the next run goes on.",
        ),
        Field(
            "replicas",
            "Replicas",
            Choice(old.get("replicas", []), pick, ", ".join),
            "It waits while one of them lags.",
        ),
        _input(old, "max_lag", "Most lag", "5 seconds", "Of those replicas."),
        Field(
            "temporary_indexes",
            "Indexes",
            indexes,
            "They are dropped after the run, or after a crash.",
        ),
    ]
    return await view.dialog(FormDialog("Pace", fields, submit, "Keep"))


def keys_label(keys: Plain) -> str:
    def one(name: str, value: Any) -> str:
        shown = ", ".join(value) if isinstance(value, list) else value
        return name.replace("_", " ") + ("" if value is True else f" {shown}")

    return ", ".join(one(*pair) for pair in keys.items()).removeprefix("count ")


async def pick_undo(view: View[Any], current: str) -> str | None:
    usual = dict.fromkeys(["1 day", "7 days", "30 days", "90 days", current])
    choices = [
        *(Option(each, each) for each in usual if each != NONE),
        Option(NONE, NONE, "no way back, and faster"),
    ]
    return await view.dialog(Picker("Keep an undo archive for", choices, current, typed="as typed"))
