"""Puts numbers, times and untrusted text into words, alike for every front end and message."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

# These are the C0 and C1 controls other than the line feed, the bidirectional overrides, the line
# separators, and the surrogates that stand for undecodable bytes.
_UNSAFE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)
_CONTROL_PICTURES = 0x2400
"""The start of the Unicode block that has a symbol, such as ␛, for each C0 control."""
_TIME_FORMAT = "%Y-%m-%d %H:%M:%S"
_SECONDS_PER_UNIT = {"d": 86400, "h": 3600, "min": 60}


def visible(text: str, *, lines: bool = False) -> str:
    """Return the text with everything that a terminal would act on spelled out.

    With `lines`, line feeds stay as they are and tabs become spaces.
    """

    def spell(match: re.Match[str]) -> str:
        character = match[0]
        if character == "\t" and lines:
            return "    "
        if character < " ":
            return chr(_CONTROL_PICTURES + ord(character))
        return f"\\u{ord(character):04x}"

    text = _UNSAFE.sub(spell, text)
    return text if lines else text.replace("\n", "␊")


def counted(number: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, such as '1 row' or '1,200 rows'."""
    if number != 1:
        noun = plural or f"{noun}s"
    return f"{number:,} {noun}"


def listed(names: Sequence[str], most: int = 5) -> str:
    """Join at most `most` names with commas, and say how many more there are."""
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def elapsed(seconds: float | None) -> str:
    """Return a length of time, such as '0.25 s' or '3 min 5 s', or "" for None."""
    if seconds is None:
        return ""
    if seconds < 1:
        return f"{seconds:.2f} s"
    if seconds < 60:
        return f"{seconds:.1f} s"
    minutes = int(seconds // 60)
    if minutes < 60:
        return f"{minutes} min {int(seconds % 60)} s"
    return f"{minutes // 60} h {minutes % 60} min"


def absolute(instant: datetime | None, *, zone: bool = True) -> str:
    """Return the date and time in this machine's zone, or "" for None."""
    if instant is None:
        return ""
    return instant.astimezone().strftime(f"{_TIME_FORMAT} %Z" if zone else _TIME_FORMAT)


def in_utc(instant: datetime | None) -> str:
    """Return the date and time in UTC, or "" for None."""
    if instant is None:
        return ""
    return instant.astimezone(UTC).strftime(f"{_TIME_FORMAT} UTC")


def relative(instant: datetime | None, now: datetime) -> str:
    """Say how far an instant is from now, such as '3 h ago' or 'in 2 d', or return "" for None.

    It is no finer than minutes, so that a screen at rest stays still.
    """
    if instant is None:
        return ""
    seconds_ago = (now - instant).total_seconds()
    for unit, unit_seconds in _SECONDS_PER_UNIT.items():
        if seconds_ago >= unit_seconds:
            return f"{int(seconds_ago // unit_seconds)} {unit} ago"
        if -seconds_ago >= unit_seconds:
            return f"in {round(-seconds_ago / unit_seconds)} {unit}"
    return "just now" if seconds_ago >= 0 else "in <1 min"


def size(number: float) -> str:
    """Return a number of bytes in a decimal unit, such as '1.5 MB'."""
    for unit in ("B", "kB", "MB", "GB"):
        if number < 1000:
            decimals = 0 if unit == "B" or number >= 10 else 1
            return f"{number:.{decimals}f} {unit}"
        number /= 1000
    return f"{number:,.1f} TB"
