"""These forms edit the groups of keys in a task's definition, such as `guard` and `older_than`.

Each `edit_` function takes the group as plain data, and returns its new value, or None if the user
cancels. An empty dict means that the definition leaves the group out.
"""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from ...core.model.base import NONE, Definition, validate
from ...core.model.definitions.guard import Guard
from ...core.model.definitions.purge import KeepLast, OlderThan, Pace
from ...core.model.definitions.task import AUTO, WEEK
from ...core.model.numeric_dates import EPOCHS, FORMATS, Reading
from ...core.model.schema import NUMBERS, TIMES, Column
from ...core.model.units import now
from ..view import View
from ..widgets.form import Choice, Field, Input, Toggle
from .entities import ChosenEntity
from .form import FormDialog
from .picker import Option, Picker, options

PlainData = dict[str, Any]
"""This is a definition, or a part of one, as the keys and values that its YAML would have."""

_USUAL_UNDO_PERIODS = ("1 day", "7 days", "30 days", "90 days")


def strip_strings(entries: Mapping[str, Any]) -> PlainData:
    """Return a form's entries without the spaces around their strings."""
    return {
        name: value.strip() if isinstance(value, str) else value for name, value in entries.items()
    }


def without_blanks(entries: Mapping[str, Any]) -> PlainData:
    """Return a form's entries with their strings stripped, and without those left blank."""
    stripped = strip_strings(entries)
    return {name: value for name, value in stripped.items() if value not in ("", None, [], {})}


def text_field(old: PlainData, name: str, label: str, placeholder: str, hint: str = "") -> Field:
    """Return a field in which the key `name` is typed. It starts with the key's value in `old`."""
    return Field(name, label, Input(str(old.get(name, "")), placeholder), hint)


async def _edit_optional_group(
    view: View[Any],
    title: str,
    model: type[Definition],
    fields: Iterable[Field],
    main_keys: tuple[str, ...],
) -> PlainData | None:
    """Show the form of a group that is left out if all of its `main_keys` are blank."""

    async def submit(entries: PlainData) -> PlainData:
        keys = without_blanks(entries)
        if not any(name in keys for name in main_keys):
            return {}
        return validate(model, keys).to_dict()

    return await view.dialog(FormDialog(title, fields, submit, "Keep"))


def _dates_first(column: Column) -> tuple[bool, bool]:
    """Sort dates and times first, and then the columns that might hold one."""
    return column.kind not in TIMES, column.kind not in (*NUMBERS, "text", "any")


def _reading_choice(
    view: View[Any], title: str, readings: Mapping[str, Reading], current: str
) -> Choice:
    """Return a choice of ways to read a number as a date. Each is shown with its number for now."""

    async def pick(chosen: str) -> str | None:
        present = now()
        choices = [Option("", "none")]
        for name, reading in readings.items():
            choices.append(Option(name, name, f"now is {int(reading.number_at(present))}"))
        return await view.dialog(Picker(title, choices, chosen))

    return Choice(current, pick, empty="none")


async def edit_older_than(
    view: View[Any], subject: ChosenEntity, old: PlainData
) -> PlainData | None:
    """Edit a purge's cutoff. If it has no column yet, ask for the column first."""
    column = old.get("column")
    if not column:
        column = await subject.pick_column(None, "The column that tells a row's age", _dates_first)
    if not column:
        return None

    epoch_choice = _reading_choice(view, "What the numbers count", EPOCHS, old.get("epoch", ""))
    format_choice = _reading_choice(view, "The date's digits", FORMATS, old.get("format", ""))
    age_hint = "Months and years follow the calendar. Clear this and the next field for no cutoff."
    column_choice = Choice(column, partial(subject.pick_column, order=_dates_first))
    fields = [
        text_field(old, "age", "Older than", "e.g. 12 months", age_hint),
        text_field(
            old, "before", "Or before", "e.g. 2026-01-01", "A fixed cutoff, in place of an age."
        ),
        Field("column", "Column", column_choice, "Rows with no readable date stay."),
        Field("epoch", "Epoch", epoch_choice, "For numbers such as 1799064000."),
        Field("format", "Or format", format_choice, "For numbers such as 20270104."),
        text_field(
            old,
            "timezone",
            "Time zone",
            "UTC or the server's",
            "Of values that have none, such as Europe/Berlin.",
        ),
    ]
    return await _edit_optional_group(view, "Age", OlderThan, fields, ("age", "before"))


async def edit_keep_last(
    view: View[Any], subject: ChosenEntity, old: PlainData
) -> PlainData | None:
    """Edit which of the newest rows a purge spares."""
    count_hint = "These rows stay, whatever their age. Leave it blank to spare none."
    per = Choice(old.get("per", []), subject.pick_columns, ", ".join, "the whole table")
    by = Choice(old.get("by"), subject.pick_column, empty="the age's column")
    where = Choice(old.get("where", ""), subject.edit_filter, empty="all rows")
    fields = [
        text_field(old, "count", "Spare the last", "e.g. 1", count_hint),
        Field("per", "Of each", per, "Such as a job's id."),
        Field("by", "In the order of", by),
        Field("where", "Among", where),
    ]
    return await _edit_optional_group(view, "Keep last", KeepLast, fields, ("count",))


async def edit_guard(view: View[Any], old: PlainData | str) -> PlainData | str | None:
    """Edit the guard's limits. A guard that is switched off is the string `NONE`."""
    limits = old if isinstance(old, dict) else {}

    async def submit(entries: PlainData) -> PlainData | str:
        if not entries["on"]:
            return NONE
        new_limits = {name: value for name, value in entries.items() if name != "on"}
        return validate(Guard, without_blanks(new_limits)).to_dict()

    share_hint = "Of all rows, unless that much is usual for this task."
    min_rows_hint = "Fewer rows pass, unless they are all there are."
    max_rows_hint = "More rows than this always wait for a person."
    switch = Toggle(old != NONE, "suspend a conspicuous cleanup")
    fields = [
        text_field(limits, "share", "Ask from", "20%", share_hint),
        text_field(limits, "min_rows", "And at least", "10", min_rows_hint),
        text_field(limits, "max_rows", "Always above", "no limit", max_rows_hint),
        Field("on", "Guard", switch, "Without it, nothing ever asks."),
    ]
    return await view.dialog(FormDialog("Guard", fields, submit, "Keep"))


def guard_label(keys: PlainData | str) -> str:
    """Say in one line when the guard asks."""
    if not isinstance(keys, dict):
        return "off: never asks"
    guard = validate(Guard, keys)
    label = f"asks from {guard.share}"
    if guard.max_rows is not None:
        label += f" or {guard.max_rows:,} rows"
    return label


async def edit_pace(view: View[Any], targets: Iterable[str], old: PlainData) -> PlainData | None:
    """Edit a purge's pace. `targets` names the targets that can be marked as replicas.

    Both `old` and the result also carry `temporary_indexes`, which is a key of the purge itself.
    """

    async def submit(entries: PlainData) -> PlainData:
        pace = {name: value for name, value in entries.items() if name != "temporary_indexes"}
        keys = validate(Pace, without_blanks(pace)).to_dict()
        if entries["temporary_indexes"]:
            keys["temporary_indexes"] = True
        return keys

    async def pick_replicas(current: list[str]) -> list[str] | None:
        empty = "Add each replica as a target."
        picker = Picker("Replicas", options(targets), current, several=True, empty=empty)
        return await view.dialog(picker)

    runtime_hint = "It then ends cleanly, and the next run goes on."
    replicas = Choice(old.get("replicas", []), pick_replicas, ", ".join)
    indexes = Toggle(old.get("temporary_indexes", False), "index unindexed links for the run")
    indexes_hint = "They are dropped after the run, or after a crash."
    fields = [
        text_field(old, "workers", "Workers", "1", "Connections that delete side by side."),
        text_field(old, "pause", "Pause", "e.g. 200 ms", "Between batches."),
        text_field(old, "max_runtime", "End after", "e.g. 2 hours", runtime_hint),
        Field("replicas", "Replicas", replicas, "It waits while one of them lags."),
        text_field(old, "max_lag", "Most lag", "5 seconds", "Of those replicas."),
        Field("temporary_indexes", "Indexes", indexes, indexes_hint),
    ]
    return await view.dialog(FormDialog("Pace", fields, submit, "Keep"))


def keys_label(keys: PlainData) -> str:
    """Describe a group of keys in one line. A `count` at the start is shown as its number alone."""
    parts: list[str] = []
    for name, value in keys.items():
        label = name.replace("_", " ")
        if value is True:
            parts.append(label)
        elif isinstance(value, list):
            parts.append(f"{label} {', '.join(value)}")
        else:
            parts.append(f"{label} {value}")
    return ", ".join(parts).removeprefix("count ")


async def pick_undo(view: View[Any], current: str, *, with_auto: bool = False) -> str | None:
    """Ask how long undo archives are kept. Return a period or a word, or None if cancelled."""
    periods = dict.fromkeys([*_USUAL_UNDO_PERIODS, current])
    choices = options(period for period in periods if period not in (NONE, AUTO))
    if with_auto:
        choices.insert(0, Option(AUTO, AUTO, f"{WEEK}, wherever that is possible"))
    choices.append(Option(NONE, NONE, "no way back, and faster"))
    return await view.dialog(
        Picker("Keep an undo archive for", choices, current, typed_note="as typed")
    )
