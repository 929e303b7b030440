"""This module remembers the day of the month on which each calendar schedule began.

The due time alone cannot tell it: a schedule that is due on 28 February may belong on the 31st.
"""

import sqlalchemy as sa

from .store import put_setting, setting

_SETTING = "schedule days"


def schedule_day(connection: sa.Connection, process: str) -> int | None:
    """Return the day of the month that the process's schedule keeps, if one is remembered."""
    return (setting(connection, _SETTING) or {}).get(process)


def put_schedule_day(connection: sa.Connection, process: str, day: int | None) -> None:
    """Remember the day of the month that the process's schedule keeps. None forgets it."""
    days = setting(connection, _SETTING) or {}
    if days.pop(process, None) == day:
        return
    if day is not None:
        days[process] = day
    put_setting(connection, _SETTING, days or None)
