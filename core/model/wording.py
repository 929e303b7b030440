"""Numbers, times and foreign text, as every front end and message words them."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

# C0 and C1 controls but for the line feed, bidirectional overrides, line separators, and undecodable bytes.
_UNSAFE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
)


def visible(text: str, *, lines: bool = False) -> str:
    """`text` with everything that a terminal would act on spelled out."""

    def spell(match: re.Match[str]) -> str:
        code = ord(match[0])
        return (
            "    " if code == 9 and lines else chr(0x2400 + code) if code < 32 else f"\\u{code:04x}"
        )

    text = _UNSAFE.sub(spell, text)
    return text if lines else text.replace("\n", "␊")


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def elapsed(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 60:
        return f"{seconds:.{2 if seconds < 1 else 1}f} s"
    minutes = int(seconds // 60)
    return (
        f"{minutes} min {int(seconds % 60)} s"
        if minutes < 60
        else f"{minutes // 60} h {minutes % 60} min"
    )


def absolute(instant: datetime | None, *, zone: bool = True) -> str:
    return instant.astimezone().strftime("%Y-%m-%d %H:%M:%S" + " %Z" * zone) if instant else ""


def in_utc(instant: datetime | None) -> str:
    return instant.astimezone(UTC).strftime("%Y-%m-%d %H:%M:%S UTC") if instant else ""


def relative(instant: datetime | None, now: datetime) -> str:
    """No finer than minutes, so that a screen at rest stays still."""
    if instant is None:
        return ""
    seconds = (now - instant).total_seconds()
    for size, unit in ((86400, "d"), (3600, "h"), (60, "min")):
        if abs(seconds) >= size:
            return (
                f"{int(seconds // size)} {unit} ago"
                if seconds > 0
                else f"in {round(-seconds / size)} {unit}"
            )
    return "just now" if seconds >= 0 else "in <1 min"


def size(number: float) -> str:
    """Bytes."""
    for unit in ("B", "kB", "MB", "GB"):
        if number < 1000:
            return f"{number:.{0 if unit == 'B' or number >= 10 else 1}f} {unit}"
        number /= 1000
    return f"{number:,.1f} TB"
